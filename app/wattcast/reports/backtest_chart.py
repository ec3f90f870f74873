"""A backtest's chart, as a Vega-Lite specification: the error over time, and under it the worst day."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np

from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.replayed import Numbers, Replayed
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.reports.chart import GREEN, GREY, ORANGE, STYLE, Spec
from wattcast.reports.text import STEP_NAMES
from wattcast.units import EPOCH

WIDTH, HEIGHT = 760, 200
SMOOTHED_DAYS = 7
MOST_TICKS = 8
REPEATING = "Repeating yesterday"


def backtest_chart(backtest: Backtest, unit: str | None, sentences: Sequence[str]) -> Spec:
    """Draw the first model beside repeating yesterday, under these sentences."""
    replayed, zone = backtest.replayed, backtest.zone if backtest.first else None
    assert replayed is not None, "the forecasts are kept where they are asked for"
    name, amount = next(iter(replayed.predictions)), f"{unit or 'Use'} in each {STEP_NAMES[replayed.step]}"
    colours = {name: GREEN, REPEATING: ORANGE, "Measured": GREY}
    scale = {"domain": list(colours), "range": list(colours.values())}
    colour = {
        "field": "series",
        "title": None,
        "scale": scale,
        "legend": {"orient": "top", "symbolOpacity": 1},
    }
    return {
        "title": {"text": sentences[-1], "subtitle": sentences[:-1]},
        "padding": 16,
        "spacing": 28,
        "config": STYLE,
        "vconcat": [
            _over_time(backtest, replayed, name, colour, f"MAE, {unit}" if unit else "MAE"),
            _worst_day(replayed, name, zone, colour, amount),
        ],
    }


def _over_time(backtest: Backtest, replayed: Replayed, name: str, colour: Spec, amount: str) -> Spec:
    rows = []
    for label, own in ((name, name), (REPEATING, PERSISTENCE)):
        days, errors = replayed.errors_by_day(own, backtest.zone)
        rows += [
            {
                "series": label,
                "day": str(EPOCH + timedelta(day)) if backtest.first else day + 1,
                "value": error,
            }
            | {"smoothed": float(errors[np.abs(days - day) <= SMOOTHED_DAYS // 2].mean())}
            for day, error in zip(days.tolist(), errors.tolist(), strict=True)
        ]
    x: Spec = {"field": "day", "type": "quantitative", "title": "Day of the readings"}
    if backtest.first:  # a bare date is read as UTC, so the viewer's zone must not move it
        x = {
            "field": "day",
            "type": "temporal",
            "title": None,
            "scale": {"type": "utc"},
            "axis": {"grid": False, "format": "%-d %b %Y", "tickCount": 6, "labelFlush": False},
        }
    y = {"type": "quantitative", "title": amount, "axis": {"tickCount": 4}}
    return {
        "title": {"text": f"Each day's error, and its mean over {SMOOTHED_DAYS} days", "fontSize": 13},
        "width": WIDTH,
        "height": HEIGHT,
        "data": {"values": rows},
        "encoding": {"x": x, "color": colour},
        "layer": [
            {
                "mark": {"type": "circle", "size": 14, "opacity": 0.35},
                "encoding": {"y": y | {"field": "value"}},
            },
            {"mark": {"type": "line", "strokeWidth": 2}, "encoding": {"y": y | {"field": "smoothed"}}},
        ],
    }


def _worst_day(replayed: Replayed, name: str, zone: tzinfo | None, colour: Spec, amount: str) -> Spec:
    """Draw the forecast whose misses add up to the most. Its x axis counts steps, as a forecast's does."""
    own, step = replayed.predictions[name], replayed.step
    row = int(np.nansum(np.abs(own.median - replayed.actual), axis=1).argmax())
    places = range(int(replayed.steps[row]))

    def rows_of(columns: Mapping[str, Numbers]) -> list[Spec]:
        values = {
            key: [None if it != it else it for it in each[row].tolist()] for key, each in columns.items()
        }
        return [{"step": at} | {key: each[at] for key, each in values.items()} for at in places]

    lines = {
        "Measured": replayed.actual,
        REPEATING: replayed.predictions[PERSISTENCE].median,
        name: own.median,
    }
    rows = [it | {"series": label} for label, values in lines.items() for it in rows_of({"value": values})]
    ticks = places[:: -(-len(places) // (step.per_hour * MOST_TICKS + step.per_hour)) * step.per_hour]
    title, labels = "The worst forecast", [str(at // step.per_hour) for at in ticks]
    if zone:
        issued, *times = (
            datetime.fromtimestamp(it, zone)
            for it in [int(replayed.issued[row]), *replayed.seconds[row, ticks].tolist()]
        )
        title = f"The worst day: {times[0]:%A %Y-%m-%d}, as forecast on {issued:%A at %H:%M}"
        labels = [f"{time:%a %H:%M}" for time in times]
    x = {
        "field": "step",
        "type": "quantitative",
        "title": f"Time ({zone})" if zone else "Hours ahead",
        "scale": {"nice": False},
        "axis": {
            "values": list(ticks),
            "labelExpr": f"{json.dumps(labels)}[datum.value / {ticks.step}]",
            "grid": False,
        },
    }
    y = {"type": "quantitative", "title": amount, "axis": {"tickCount": 4}}
    layers: list[Spec] = [
        {
            "data": {"values": rows},
            "mark": {"type": "line", "strokeWidth": 2},
            "encoding": {"y": y | {"field": "value"}, "color": colour},
        }
    ]
    if own.band:
        band = {
            "data": {"values": rows_of(dict(zip(("low", "high"), own.band, strict=True)))},
            "mark": {"type": "area", "color": GREEN, "opacity": 0.2},
            "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
        }
        layers, title = [band, *layers], f"{title}, with its 80% band"
    return {
        "title": {"text": title, "fontSize": 13},
        "width": WIDTH,
        "height": HEIGHT,
        "encoding": {"x": x},
        "layer": layers,
    }
