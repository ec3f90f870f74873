"""A check's charts, as Vega-Lite specifications."""

from datetime import datetime
from typing import Any

import numpy as np

from wattcast.forecasting.checking.check import Check
from wattcast.reports.chart import BAND, CLOCK_AND_DAY, GREEN, GREY, ORANGE, STYLE, Spec
from wattcast.reports.text import STEP_NAMES

FRAME: Spec = {"width": 760, "padding": 16, "config": STYLE}
FORECAST = "Forecast from each midnight"  # not "usual", as it soon follows a load that stays on


def check_chart(check: Check, title: str) -> Spec:
    """Draw the readings over the forecast and its band, with each finding shaded."""
    steps, zone = check.steps, check.site.zone
    seconds = steps.first_second + steps.step.seconds * np.arange(len(steps.actual))
    columns = {"Reading": steps.actual, FORECAST: steps.usual, "low": steps.low, "high": steps.high}
    rows = [
        {"time": _on_the_clock(datetime.fromtimestamp(second, zone))}
        | {name: None if np.isnan(values[at]) else float(values[at]) for name, values in columns.items()}
        for at, second in enumerate(seconds.tolist())
    ]
    first, last = rows[0]["time"], rows[-1]["time"]
    spans = [{"time": _on_the_clock(it.start), "end": _on_the_clock(it.end)} for it in check.findings]
    x = {"field": "time", "type": "temporal", "title": f"Time ({zone})"}
    y: dict[str, Any] = {"type": "quantitative"}
    y["title"] = f"{check.site.unit or 'Use'} in each {STEP_NAMES[steps.step]}"
    colours = {"domain": ["Reading", FORECAST], "range": [GREY, GREEN]}
    shading = {
        "data": {"values": spans},
        "mark": {"type": "rect", "color": ORANGE, "opacity": 0.15, "clip": True},
        "encoding": {"x2": {"field": "end"}},
    }
    band = {
        "mark": {"type": "area", "color": BAND.colour, "opacity": BAND.opacity},
        "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
    }
    lines = {
        "transform": [{"fold": colours["domain"]}],
        "mark": "line",
        "encoding": {
            "y": y | {"field": "value"},
            "color": {"field": "key", "title": None, "scale": colours, "legend": {"orient": "top"}},
        },
    }
    x_axis = {
        "scale": {"type": "utc", "domain": [first, last]},
        "axis": {"labelExpr": CLOCK_AND_DAY, "tickCount": 10},
    }
    return FRAME | {
        "title": title,
        "height": 320,
        "data": {"values": rows},
        "encoding": {"x": x | x_axis},
        "layer": [shading, band, lines],
    }


def excess_chart(excess: dict[str, float], unit: str | None, title: str) -> Spec:
    """Draw a bar for each meter's excess, in the order given."""
    return FRAME | {
        "title": title,
        "data": {"values": [{"meter": meter, "excess": value} for meter, value in excess.items()]},
        "mark": {"type": "bar", "color": ORANGE},
        "encoding": {
            "y": {
                "field": "meter",
                "type": "nominal",
                "sort": None,
                "title": None,
                "axis": {"labelLimit": 360},
            },
            "x": {"field": "excess", "type": "quantitative", "title": f"{unit or 'Use'} more than usual"},
        },
    }


def _on_the_clock(time: datetime) -> int:
    """Local time as if it were UTC, in milliseconds, so that the viewer's own zone cannot move it."""
    return int(np.datetime64(time.replace(tzinfo=None), "ms").astype(int))
