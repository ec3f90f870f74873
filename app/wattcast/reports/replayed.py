"""Every forecast of a backtest as rows, beside what happened."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.forecasters import BASELINES
from wattcast.forecasting.replayed import Numbers, Prediction
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.reports.formats import time_column
from wattcast.units import SECONDS_PER_HOUR, UNITS


@dataclass(frozen=True)
class ReplayedRows:
    rows: pl.DataFrame

    def frame(self) -> pl.DataFrame:
        return self.rows

    def document(self) -> dict[str, Any]:
        return {
            "forecasts": orjson.Fragment(self.rows.write_json())
        }  # a dict for each row would take far more memory

    def text(self) -> str:
        plain = {
            "tbl_formatting": "NOTHING",
            "tbl_hide_column_data_types": True,
            "tbl_hide_dataframe_shape": True,
        }
        with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=-1, **plain):  # type: ignore[arg-type]
            return str(self.rows)


def step_rows(backtest: Backtest) -> pl.DataFrame:
    """A row for each step of each model's forecasts, with the columns and the unit of `forecast`."""
    replayed = backtest.replayed
    assert replayed is not None, "the forecasts are kept where they are asked for"
    is_power = backtest.unit is not None and UNITS[backtest.unit].is_power
    scale, baseline = replayed.step.per_hour if is_power else 1, replayed.predictions[PERSISTENCE].median
    wanted = np.arange(replayed.actual.shape[1]) < replayed.steps[:, None]
    times = {"issued": replayed.issued.repeat(replayed.steps), "time": replayed.seconds[wanted]}

    def columns(it: Prediction) -> dict[str, Numbers]:
        named = {
            "forecast": it.median,
            "mean": it.mean,
            "baseline": baseline,
            **it.quantiles,
            "actual": replayed.actual,
        }
        return {name: values[wanted] * scale for name, values in named.items() if values is not None}

    return _table(backtest, times, {name: columns(it) for name, it in replayed.predictions.items()})


def day_rows(backtest: Backtest) -> pl.DataFrame:
    """A row for the total and the peak of each model's forecasts. `time` is when that day begins."""
    replayed = backtest.replayed
    assert replayed is not None, "the forecasts are kept where they are asked for"
    hours = replayed.day_steps / replayed.step.per_hour
    actual = {"actual_total": replayed.day_totals(replayed.actual), "actual_peak_kw": replayed.peaks}
    columns = {name: {"hours": hours, **it.day, **actual} for name, it in replayed.predictions.items()}
    return _table(backtest, {"issued": replayed.issued, "time": replayed.first}, columns).filter(
        pl.col("hours") > 0
    )


def _table(backtest: Backtest, seconds: dict[str, Any], numbers: dict[str, dict[str, Any]]) -> pl.DataFrame:
    """Readings with no times get the hours since the first of them."""
    issued, time = (
        time_column(pl.Series(name, it), backtest.zone)
        if backtest.first
        else pl.Series(name, it / SECONDS_PER_HOUR)
        for name, it in seconds.items()
    )
    tables = (
        pl.DataFrame(columns, nan_to_null=True).select(issued, pl.lit(name).alias("model"), time, pl.all())
        for name, columns in numbers.items()
        if name not in BASELINES
    )
    return pl.concat(tables).sort("issued", maintain_order=True)
