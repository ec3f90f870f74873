"""The forecast's chart, as a Vega-Lite specification.

The x axis counts elapsed steps, and its labels are written here. So the viewer's own zone cannot move
them, and the hour that comes twice in autumn takes two places. The line is the mean, which totals add up.
"""

import json
import math
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from wattcast.forecasting.outlook import Outlook
from wattcast.forecasting.site import Site
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.text import STEP_NAMES, Band, band_of, number_format, with_unit
from wattcast.units import HOURS_PER_DAY

Spec = dict[str, Any]

MIN_HISTORY_HOURS = 2 * HOURS_PER_DAY
TICK_SPACINGS_HOURS = (3, 6, 12, HOURS_PER_DAY, 2 * HOURS_PER_DAY, 4 * HOURS_PER_DAY)
PIXELS_PER_TICK = 52
NARROW_PIXELS = 440


class Series(NamedTuple):
    label: str
    colour: str  # a middle tone, which shows on white and on near black
    width: float
    dash: tuple[int, int] = (1, 0)
    opacity: float = 1


GREY, GREEN, ORANGE = "#7a889c", "#0e9c81", "#d97706"
LINES = {
    "history": Series("History", GREY, 1.6),
    "mean": Series("Forecast", GREEN, 2.6),
    "baseline": Series("Baseline", ORANGE, 1.6, (4, 3)),
}
BAND = Series("band", GREEN, 11, opacity=0.25)
CLOCK_AND_DAY = "split(utcFormat(datum.value, '%H:%M|%a %-d %b'), '|')"  # an axis label of two lines

STYLE: Spec = {
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": GREY,
        "gridOpacity": 0.2,
        "labelColor": "#526072",
        "labelFontSize": 12,
        "labelPadding": 8,
        "titleColor": "#526072",
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 10,
    },
    "legend": {"labelColor": "#1c2530", "labelFontSize": 12, "labelLimit": 200, "columnPadding": 18},
    "title": {
        "anchor": "start",
        "fontSize": 14,
        "offset": 14,
        "subtitlePadding": 6,
        "subtitleLineHeight": 16,
    },
}


def forecast_chart(outlook: Outlook) -> Spec:
    """Build the chart. Each row of its data has its `step`, and its values in words as `hover`.

    A viewer may set the parameter `picked` to a step, to mark it. `first` is the earliest step drawn:
    a narrow chart shows less history, to leave room for the forecast.
    """
    site, band = outlook.site.at(outlook.step), band_of(outlook.answer.quantiles)
    rows = _rows(outlook, site, band)
    steps = range(rows[0]["step"], rows[-1]["step"] + 1)
    first_when_narrow = max(steps[0], 1 - max(site.step.per_day, len(outlook.answer.mean) // 2))
    title = f"{site.unit or 'Use'} in each {STEP_NAMES[site.step]}"
    y = {"type": "quantitative", "title": title, "axis": {"tickCount": 5}}
    return {
        "data": {"values": rows},
        "params": [
            {"name": "picked", "value": None},
            {"name": "first", "expr": f"width < {NARROW_PIXELS} ? {first_when_narrow} : {steps[0]}"},
            {"name": "labels", "value": _labels(site, steps)},
        ],
        "transform": [{"filter": "datum.step >= first"}],
        "width": 760,
        "height": 320,
        "padding": 16,
        "config": STYLE,
        "encoding": {"x": _x(site, steps)},
        "layer": [
            *([_band_layer(y, len(outlook.answer.mean))] if band else []),
            _end_of_readings_layer(),
            _lines_layer(y, band),
            _hover_layer(),
        ],
    }


def titled_chart(report: ForecastReport) -> Spec:
    """The chart to stand alone, under the sentences on its totals and peaks."""
    total, *days = report.sentences()
    return forecast_chart(report.outlook) | {"title": {"text": total, "subtitle": days}}


def _rows(outlook: Outlook, site: Site, band: Band | None) -> list[Spec]:
    """Give a row for each step of the recent history and of the answer. The last reading is step 0."""
    answer = outlook.answer
    history = outlook.recent(max(MIN_HISTORY_HOURS, -(-len(answer.mean) // site.step.per_hour)))
    last_day = slice(-site.step.per_day, None)
    glitches = site.load[last_day][np.isnan(history[last_day])]  # which the baseline repeats
    baseline = np.where(np.isin(answer.baseline, glitches), np.nan, answer.baseline)
    columns: dict[str, Any] = {"forecast": answer.forecast, "mean": answer.mean, "baseline": baseline}
    if band:
        columns |= {"low": answer.quantiles[band.low], "high": answer.quantiles[band.high]}
    rows: list[Spec] = [
        {"step": step, "history": _known(value)} for step, value in enumerate(history, 1 - len(history))
    ]
    rows += [
        {"step": outlook.span.first + at + 1} | {name: _known(values[at]) for name, values in columns.items()}
        for at in range(len(answer.mean))
    ]
    number = number_format(float(np.abs(answer.mean).max()))
    return [row | {"hover": _hover(site, row, band, number)} for row in rows]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _hover(site: Site, row: Spec, band: Band | None, number: Callable[[float], str]) -> dict[str, str]:
    def amount(name: str) -> str:
        return "missing" if row[name] is None else with_unit(number(row[name]), site.unit)

    time, place = _time(site, row["step"]), f"{STEP_NAMES[site.step].capitalize()} {row['step']}"
    title = f"{time:%a} {time.day} {time:%b %Y, %H:%M %Z}" if time else place
    if "history" in row:
        return {"title": title, "Reading": amount("history")}
    return (
        {"title": title, "Forecast": amount("mean")}
        | ({f"{band.width} band": f"{number(row['low'])} to {amount('high')}"} if band else {})
        | {"Median": amount("forecast"), "Baseline": amount("baseline")}
    )


def _time(site: Site, step: int) -> datetime | None:
    return site.time_of(len(site.load) + step - 1)


def _begins_day(site: Site, step: int) -> bool:
    """Whether a local day begins with this step. Some zones skip 00:00 in spring."""
    time, before = _time(site, step), _time(site, step - 1)
    return time is not None and before is not None and time.date() > before.date()


def _is_tick(site: Site, step: int, spacing_hours: int) -> bool:
    time = _time(site, step)
    if time is None:
        return step % (spacing_hours * site.step.per_hour) == 0
    if _begins_day(site, step):
        return time.toordinal() % max(spacing_hours // HOURS_PER_DAY, 1) == 0
    return time.hour % spacing_hours == 0 and time.minute < site.step.minutes and not time.fold


def _labels(site: Site, steps: range) -> dict[str, list[str]]:
    """The lines of text under each step that can be a tick."""

    def label(step: int) -> list[str]:
        time = _time(site, step)
        if time is None:
            return [str(step // site.step.per_hour)]
        return [f"{time:%a}", f"{time.day} {time:%b}"] if _begins_day(site, step) else [f"{time:%H:%M}"]

    return {str(step): label(step) for step in steps if _is_tick(site, step, TICK_SPACINGS_HOURS[0])}


def _x(site: Site, steps: range) -> Spec:
    ticks = "[]"  # grows into an expression that takes the closest spacing with room for its labels
    for hours in reversed(TICK_SPACINGS_HOURS):
        pixels = f"width * {hours * site.step.per_hour} / ({steps.stop} - first)"
        spaced = json.dumps([step for step in steps if _is_tick(site, step, hours)])
        ticks = f"{pixels} >= {PIXELS_PER_TICK} ? {spaced} : {ticks}"
    return {
        "field": "step",
        "type": "quantitative",
        "title": f"Time ({site.zone})" if site.end else "Hours after the last reading",
        "scale": {"domain": [{"expr": "first - 0.5"}, steps[-1] + 0.5], "nice": False, "zero": False},
        "axis": {
            "values": {"expr": ticks},
            "labelExpr": "labels[toString(datum.value)]",
            "labelFlush": False,
            "labelOverlap": False,
            "gridOpacity": {"expr": "length(labels[toString(datum.value)]) > 1 ? 0.35 : 0"},
        },
    }


def _band_layer(y: Spec, forecast_steps: int) -> Spec:
    # An area needs two steps to have any width.
    mark: Spec = {"type": "area"} if forecast_steps > 1 else {"type": "rule", "strokeWidth": BAND.width}
    return {
        "transform": [{"filter": "datum.step > 0"}],
        "mark": mark | {"color": BAND.colour, "opacity": BAND.opacity, "aria": False},
        "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
    }


def _end_of_readings_layer() -> Spec:
    return {
        "data": {"values": [{"step": 0.5}]},
        "mark": {"type": "rule", "color": GREY, "strokeDash": [2, 3], "aria": False},
    }


def _lines_layer(y: Spec, band: Band | None) -> Spec:
    history, forecast, baseline = LINES.values()
    # The band is listed as a wide, faint line, so that one legend holds everything.
    listed = [history, forecast, *([BAND._replace(label=f"{band.width} band")] if band else []), baseline]
    legend = {
        "orient": "top",
        "symbolType": "stroke",
        "symbolSize": 320,
        "clipHeight": 16,
        "columns": {"expr": f"width < {NARROW_PIXELS} ? 2 : {len(listed)}"},
    }

    def by_series(look: str) -> Spec:
        labels, looks = zip(*((each.label, getattr(each, look)) for each in listed), strict=True)
        scale = {"type": "ordinal", "domain": labels, "range": looks}
        return {"field": "series", "type": "ordinal", "title": None, "scale": scale, "legend": legend}

    line = {
        "mark": {"type": "line", "strokeJoin": "round", "aria": False},
        "encoding": {
            "strokeDash": by_series("dash"),
            "strokeWidth": by_series("width"),
            "opacity": by_series("opacity"),
        },
    }
    return {
        "transform": [
            *({"calculate": f"datum.{name}", "as": each.label} for name, each in LINES.items()),
            {"fold": [each.label for each in LINES.values()], "as": ["series", "value"]},
        ],
        "encoding": {"y": y | {"field": "value"}, "color": by_series("colour")},
        "layer": [line, _dots_layer()],
    }


def _dots_layer() -> Spec:
    """A reading between two gaps makes no line, so it gets a dot, as the picked step does."""
    neighbours = [{"op": op, "field": "value", "as": op} for op in ("lag", "lead")]
    marked = "datum.step === picked || !(isValid(datum.lag) || isValid(datum.lead))"
    return {
        "transform": [
            {"window": neighbours, "groupby": ["series"], "sort": [{"field": "step"}]},
            {"filter": "isValid(datum.value)"},
        ],
        "mark": {"type": "circle", "size": 44, "opacity": {"expr": f"{marked} ? 1 : 0"}, "aria": False},
    }


def _hover_layer() -> Spec:
    return {
        "transform": [
            {"calculate": "datum.step - 0.5", "as": "left"},
            {"calculate": "datum.step + 0.5", "as": "right"},
        ],
        "mark": {
            "type": "rect",
            "color": GREY,
            "opacity": {"expr": "datum.step === picked ? 0.2 : 0"},
            "tooltip": {"expr": "datum.hover"},
            "aria": False,
        },
        "encoding": {"x": {"field": "left", "type": "quantitative"}, "x2": {"field": "right"}},
    }
