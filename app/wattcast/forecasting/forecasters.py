"""The models and the baselines, in the one form that a backtest calls."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wattcast.forecasting import baselines
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.days import Days
from wattcast.forecasting.detail.wanted import Detail
from wattcast.forecasting.predict import forecast_batch
from wattcast.forecasting.quantiles import Levels
from wattcast.forecasting.replayed import Numbers, Prediction
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.options import AnswerOptions, ModelOptions
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY, HOURS_PER_WEEK, UNITS, Step

BAND = (0.1, 0.9)
NO_OPTIONS = ModelOptions()
Rule = Callable[[Floats, int, Step], Floats]


class DayWanted(NamedTuple):
    """The day of a forecast whose total and peak are scored."""

    first: int  # in the forecast's steps
    stop: int
    step: Step
    peak_step: Step
    is_local: bool  # a local day that ends the forecast; or else 24 hours from `first`
    unit: str | None

    def peaks_kw(self, energy: Floats, minutes_early: int) -> Floats:
        """Each row's peak, from its energy in peak steps that begin so long before the forecast does."""
        first, stop = (minutes_early + it * self.step.minutes for it in (self.first, self.stop))
        in_day = energy[:, max(first, 0) // self.peak_step.minutes : -(-stop // self.peak_step.minutes)]
        return in_day.max(axis=1) * self.peak_step.per_hour * UNITS[self.unit or "kWh"].kilo


class Forecaster(NamedTuple):
    predict: Callable[[Batch, int], Prediction]  # from a batch, and the steps ahead at the test's step
    history_hours: int = 4 * HOURS_PER_WEEK  # the most that it reads
    predict_with_day: Callable[[Batch, int, DayWanted], Prediction] | None = None

    def __call__(self, batch: Batch, ahead: int, day: DayWanted | None) -> Prediction:
        known = batch.latest(self.history_hours * batch.step.per_hour + batch.begun)
        if day and self.predict_with_day:
            return self.predict_with_day(known, ahead, day)
        return self.predict(known, ahead)


def model_forecaster(model: Model, options: ModelOptions = NO_OPTIONS) -> Forecaster:
    asked = options if isinstance(options, AnswerOptions) else AnswerOptions()
    levels = (*BAND, *asked.quantiles)

    def predict(batch: Batch, ahead: int, day: DayWanted | None = None) -> Prediction:
        detail = Detail(options.step, day and day.peak_step)
        days_from = None if day is None or day.is_local else day.first
        found = forecast_batch(model, batch, ahead, levels, detail, days_from)
        low, high, *quantiles = found.quantiles.swapaxes(0, 1)
        return Prediction(
            found.median,
            found.mean,
            (low, high),
            {f"q{level}": values for level, values in zip(asked.quantiles, quantiles, strict=True)},
            _day_columns(found.days, day, levels, asked.limit_kw) if day and found.days else {},
            found.refused,
        )

    return Forecaster(predict, options.history_hours(model.manifest.history_hours), predict)


def _day_columns(days: Days, day: DayWanted, levels: Levels, limit_kw: float | None) -> dict[str, Numbers]:
    found = days.columns(levels, day.unit, limit_kw)
    places = np.count_nonzero(found.hours, axis=1) - 1 if day.is_local else (found.dates == 0).argmax(axis=1)
    columns: dict[str, Numbers] = {"total": found.total}
    columns |= {f"total_q{level}": found.total_quantiles[:, at] for at, level in enumerate(levels)}
    columns |= {"peak_kw": found.peak_kw}
    columns |= {f"peak_q{level}": found.peak_quantiles[:, at] for at, level in enumerate(levels)}
    columns |= (
        {} if found.chance_over_limit is None else {"chance_over_limit": found.chance_over_limit.round(4)}
    )
    return {name: values[np.arange(len(values)), places] for name, values in columns.items()}


def baseline_forecasters(step: Step) -> dict[str, Forecaster]:
    """A baseline's peak is the highest of its own steps, worked out at the peak's step."""

    def following(rule: Rule) -> Forecaster:
        def predict(batch: Batch, ahead: int) -> Prediction:
            return Prediction(rule(batch.load_at(step), ahead, step))

        def predict_with_day(batch: Batch, ahead: int, day: DayWanted) -> Prediction:
            fine, begun_minutes = day.peak_step, batch.begun * batch.step.minutes
            early = begun_minutes % fine.minutes - begun_minutes % step.minutes
            energy = rule(batch.load_at(fine), (ahead // step.per_hour + 2) * fine.per_hour, fine)
            return predict(batch, ahead)._replace(day={"peak_kw": day.peaks_kw(energy, early)})

        return Forecaster(predict, predict_with_day=predict_with_day)

    return {
        PERSISTENCE: following(baselines.yesterday),
        "last week": following(baselines.last_week),
        "seven-day mean": following(baselines.seven_day_mean),
    }


BASELINES = baseline_forecasters(HOURLY)
