"""The forecast's chart, as a Vega-Lite specification."""

import math
from datetime import UTC
from typing import Any

import numpy as np

from wattcast.forecasting.outlook import Outlook
from wattcast.runtime.tensors import DAY

COLOURS = {"history": "#64748b", "forecast": "#0d8a72", "baseline": "#d97706"}


def forecast_chart(outlook: Outlook) -> dict[str, Any]:
    answer, site = outlook.answer, outlook.site
    levels = sorted(answer.quantiles, key=float)
    shown = min(max(2 * DAY, len(answer.mean)), len(site.load))
    rows = [_row(outlook, hour - shown, history=value) for hour, value in enumerate(site.load[-shown:])]
    for at in range(len(answer.mean)):
        band = (
            {"low": answer.quantiles[levels[0]][at], "high": answer.quantiles[levels[-1]][at]}
            if levels
            else {}
        )
        rows.append(
            _row(
                outlook,
                outlook.first_hour + at,
                forecast=answer.forecast[at],
                baseline=answer.baseline[at],
                **band,
            )
        )

    x: dict[str, Any] = {"field": "x", "type": "quantitative", "title": "hours ahead"}
    if site.start:
        # Wall-clock times posing as UTC, so that the viewer's own zone cannot move them.
        axis = {"format": {"hours": "%H:%M", "date": "%a %-d %b", "week": "%a %-d %b", "month": "%a %-d %b"}}
        x = {
            "field": "x",
            "type": "temporal",
            "scale": {"type": "utc"},
            "axis": axis,
            "title": f"{site.zone or 'UTC'} time",
        }
    y = {"type": "quantitative", "title": site.unit and f"{site.unit} in each hour"}
    series = {"field": "series", "type": "nominal", "title": None, "legend": {"orient": "top"}}
    return {
        "data": {"values": rows},
        "width": 760,
        "height": 320,
        "encoding": {"x": x},
        "layer": [
            {
                "mark": {"type": "area", "color": COLOURS["forecast"], "opacity": 0.18},
                "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
            },
            {
                "transform": [{"fold": list(COLOURS), "as": ["series", "value"]}],
                "mark": {"type": "line"},
                "encoding": {
                    "y": y | {"field": "value"},
                    "color": series | {"scale": {"domain": list(COLOURS), "range": list(COLOURS.values())}},
                    "strokeDash": series
                    | {"scale": {"domain": list(COLOURS), "range": [[1, 0], [1, 0], [4, 3]]}},
                },
            },
        ],
    }


def _row(outlook: Outlook, hours_ahead: int, **values: float | np.floating) -> dict[str, Any]:
    time = outlook.site.time_of(len(outlook.site.load) + hours_ahead)
    x = time.replace(tzinfo=UTC).timestamp() * 1000 if time else hours_ahead + 1
    return {"x": x} | {name: float(value) for name, value in values.items() if not math.isnan(value)}
