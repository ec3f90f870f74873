"""Charts of many meters or groups, as Vega-Lite specifications."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from wattcast.forecasting.site import Site
from wattcast.reports.chart import BAND, CLOCK_AND_DAY, GREEN, LINES, MIN_HISTORY_HOURS, STYLE, Spec
from wattcast.reports.formats import time_column
from wattcast.reports.text import STEP_NAMES, band_of
from wattcast.units import Step

LOWEST_GAIN, GAIN_BIN = -0.5, 0.05

Panel = tuple[Site | None, pl.DataFrame]  # the history if there is any, and the forecast's rows


def panels_chart(panels: Mapping[str, Panel], step: Step, unit: str | None, title: str) -> Spec:
    """Draw each forecast after its latest readings, in a panel of its own."""
    history, forecast = LINES["history"], LINES["mean"]
    first = next(iter(panels.values()))[1]
    band = band_of(name[1:] for name in first.columns if name.startswith("q"))
    columns = {forecast.label: pl.col("mean")}
    if band:
        columns |= {"low": pl.col(f"q{band.low}"), "high": pl.col(f"q{band.high}")}
    y = {"type": "quantitative", "title": f"{unit or 'Use'} in each {STEP_NAMES[step]}"}
    colours = {"domain": [history.label, forecast.label], "range": [history.colour, forecast.colour]}
    area = {
        "mark": {"type": "area", "color": BAND.colour, "opacity": BAND.opacity},
        "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
    }
    lines = {
        "transform": [{"fold": colours["domain"], "as": ["series", "value"]}],
        "mark": "line",
        "encoding": {
            "y": y | {"field": "value"},
            "color": {"field": "series", "scale": colours, "legend": {"orient": "top", "title": None}},
        },
    }
    # Times are given as the site's clock shows them and drawn as UTC, so that no viewer's zone moves them.
    x: Spec = {"field": "time", "type": "temporal", "scale": {"type": "utc"}, "title": None}
    x["axis"] = {"tickCount": 4, "labelExpr": CLOCK_AND_DAY}
    return {
        "title": {"text": title, "subtitle": f"The shading is the {band.width} band." if band else ""},
        "config": STYLE,
        "padding": 16,
        "columns": 2,
        "concat": [
            {
                "title": {"text": name, "fontSize": 12, "offset": 4, "limit": 360},
                "data": {"values": _rows(site, rows.select("time", **columns), step)},
                "width": 360,
                "height": 160,
                "encoding": {"x": x},
                "layer": [area, lines] if band else [lines],
            }
            for name, (site, rows) in panels.items()
        ],
    }


def gains_chart(scores: pl.DataFrame, name: str, title: str) -> Spec:
    """Count the meters by how much less error a model had than repeating yesterday."""
    overall = scores.filter(pl.col("period").is_null()) if "period" in scores else scores
    gains = overall.filter(name=name)["gain"].drop_nulls().clip(LOWEST_GAIN)
    counts, edges = np.histogram(gains, np.arange(LOWEST_GAIN, 1.01, GAIN_BIN))
    bars = pl.DataFrame({"low": edges[:-1], "high": edges[1:], "meters": counts}).filter(counts > 0)
    x_title = f"Gain of {name} over repeating yesterday ({LOWEST_GAIN:.0%} stands for any less)"
    return {
        "title": {"text": "Over all meters:", "subtitle": title},
        "config": STYLE,
        "padding": 16,
        "width": 760,
        "height": 240,
        "data": {"values": bars.to_dicts()},
        "mark": {"type": "bar", "color": GREEN},
        "encoding": {
            "x": {
                "field": "low",
                "bin": "binned",
                "title": x_title,
                "scale": {"domain": [LOWEST_GAIN, 1]},
                "axis": {"format": ".0%"},
            },
            "x2": {"field": "high"},
            "y": {"field": "meters", "type": "quantitative", "title": "Meters", "axis": {"tickMinStep": 1}},
        },
    }


def _rows(site: Site | None, forecast: pl.DataFrame, step: Step) -> list[Spec]:
    parts = [forecast]
    if site is not None:
        site = site.at(step)
        load = site.load[-max(MIN_HISTORY_HOURS * step.per_hour, len(forecast)) :]
        seconds = pl.Series("time", site.second_of(len(site.load)) + np.arange(-len(load), 0) * step.seconds)
        times = time_column(seconds, site.zone).cast(forecast["time"].dtype)
        parts.append(pl.DataFrame({"time": times, LINES["history"].label: load}).fill_nan(None))
    clock = pl.col("time").dt.replace_time_zone(None).dt.epoch("ms")
    return pl.concat(parts, how="diagonal").with_columns(clock).to_dicts()
