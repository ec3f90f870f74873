"""Set forecasts that were really issued beside the readings, and beside baselines that knew as much."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.forecasters import BASELINES, baseline_forecasters
from wattcast.forecasting.replayed import Prediction, Replayed
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import Step

HISTORY_HOURS = BASELINES[PERSISTENCE].history_hours
CLOSE_SHARE = 0.02  # of the load: a baseline that lies this near a reading may be that reading, rounded


class Pasts(NamedTuple):
    """The readings of one or more sites, end to end, in the forecasts' steps. A NaN follows the last."""

    load: Floats
    actual: Floats  # the same, less what is not to be scored
    at: Integers  # where each site's begin
    length: Integers
    first_second: Integers

    @classmethod
    def of(cls, loads: list[Floats], actuals: list[Floats], first_seconds: list[int]) -> "Pasts":
        length = np.array([len(it) for it in loads], np.int64)
        load, actual = (np.concatenate([*each, [np.nan]]) for each in (loads, actuals))
        return cls(load, actual, length.cumsum() - length, length, np.array(first_seconds, np.int64))

    def take(self, sites: Integers) -> "Pasts":
        return self._replace(
            at=self.at[sites], length=self.length[sites], first_second=self.first_second[sites]
        )

    def window(self, values: Floats, first_second: Integers, count: int, step: Step) -> Floats:
        """Cut (sites, `count`) steps out of `load` or `actual`. NaN beyond each site's readings."""
        place = ((first_second - self.first_second) // step.seconds)[:, None] + np.arange(count)
        is_inside = (place >= 0) & (place < self.length[:, None])
        return values[np.where(is_inside, self.at[:, None] + place, -1)]


@dataclass(frozen=True)
class Issued:
    """A row for each forecast. Times are Unix times, and values are NaN where it says nothing."""

    owners: Integers  # the number of its meter or group
    issued: Integers
    is_assumed: Flags  # nothing told when it was issued
    first: Integers
    steps: Integers
    step: Step
    predictions: Mapping[str, Prediction]
    baseline: Floats  # "yesterday" as wattcast wrote it beside the forecast

    @property
    def is_own(self) -> Flags:
        """The forecasts that wattcast made."""
        return np.any(np.isfinite(self.baseline), axis=1)

    def take(self, rows: Integers) -> "Issued":
        arrays = {name: it[rows] for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        predictions = {name: it.cut(rows, 0) for name, it in self.predictions.items()}
        return Issued(step=self.step, predictions=predictions, **arrays)

    def steps_down(self, seconds: Integers) -> Integers:
        """Round each forecast's time down to the start of one of its steps."""
        return seconds - (seconds - self.first) % self.step.seconds


def traced_ends(forecasts: Issued, pasts: Pasts, latest: Integers) -> Integers:
    """Find where the readings of each of wattcast's forecasts ended: its baseline repeats their last day.

    `pasts` has a site for each forecast. Any other forecast gets `latest`.
    """
    step, day = forecasts.step, forecasts.step.per_day
    if not (is_own := forecasts.is_own).any():
        return latest
    latest = np.where(is_own, np.minimum(latest, forecasts.first), latest)
    count = MAX_HORIZON_HOURS * step.per_hour + day
    newest_first = pasts.window(pasts.load, latest - count * step.seconds, count, step)[:, ::-1]
    repeated = np.pad(forecasts.baseline[:, :day], ((0, 0), (0, day)), constant_values=np.nan)
    places = ((latest - forecasts.first)[:, None] // step.seconds - 1 - np.arange(count)) % day
    gaps = np.abs(newest_first - np.take_along_axis(repeated, places, axis=1))
    size = np.nansum(np.abs(repeated), axis=1, keepdims=True) / day
    differs = np.ceil(1000 * (gaps / (CLOSE_SHARE * size + 1e-12) - 1e-3).clip(0, 1))

    def over_a_day(values: Floats | Flags) -> Floats:
        sums = np.pad(np.nancumsum(values, axis=1, dtype=float), ((0, 0), (1, 0)))
        return sums[:, day:] - sums[:, :-day]

    cost, compared = over_a_day(differs), over_a_day(gaps == gaps)
    fits = cost < 500 * compared
    cost = np.where(fits, cost / compared.clip(1), np.inf)
    # Gaps and flat readings leave a choice. A routine has the same delay each day, which settles it.
    best = fits & (cost <= cost.min(axis=1, keepdims=True) + 1)
    usual = (best / best.sum(axis=1, keepdims=True).clip(1)).sum(axis=0).argmax()
    is_usual = best[:, usual] | (is_own & ~best.any(axis=1))  # as where those readings are not given
    lags = np.where(is_usual, usual, np.where(best, compared, 0).argmax(axis=1))
    return latest - lags * step.seconds


def beside_readings(forecasts: Issued, pasts: Pasts, known_until: Integers, zone: tzinfo) -> Replayed:
    """Add the readings and the baselines, which are NaN where less than a day of readings had come in."""
    step, width = forecasts.step, forecasts.baseline.shape[1]
    ahead = ((forecasts.first - known_until) // step.seconds)[:, None] + np.arange(width)
    own = {
        name: it._replace(median=np.where(ahead < 0, np.nan, it.median))
        for name, it in forecasts.predictions.items()
    }
    is_given = np.isfinite(next(iter(own.values())).median)
    actual = np.where(is_given, pasts.window(pasts.actual, forecasts.first, width, step), np.nan)
    count = HISTORY_HOURS * step.per_hour
    history = pasts.window(pasts.load, known_until - count * step.seconds, count, step)
    has_day, has_week = (
        np.any(np.isfinite(history[:, : 1 - it]), axis=1) for it in (step.per_day, step.per_week)
    )
    weeks = {
        name: forecaster.predict(Batch(history, step=step), step.per_week).median
        for name, forecaster in baseline_forecasters(step).items()
    }
    weeks["last week"] = np.where(has_week[:, None], weeks["last week"], weeks[PERSISTENCE])
    baselines = {
        name: Prediction(np.where(has_day[:, None], np.take_along_axis(it, ahead % step.per_week, 1), np.nan))
        for name, it in weeks.items()
    }
    return Replayed(
        issued=np.where(forecasts.is_assumed, np.minimum(known_until, forecasts.issued), forecasts.issued),
        first=forecasts.first,
        steps=forecasts.steps,
        step=step,
        actual=actual,
        predictions=own | baselines,
        day_steps=_day_steps(forecasts, zone),
        peaks=np.full(len(actual), np.nan),
    )


def _day_steps(forecasts: Issued, zone: tzinfo) -> Integers:
    """The steps whose total is scored: those of a forecast of one local day, or else the first 24 hours."""
    step, start = forecasts.step, int(forecasts.first.min())
    firsts = (forecasts.first - start) // step.seconds
    stops = firsts + forecasts.steps
    clock = Calendar(zone).wall_steps(start, int(stops.max()) + 1, step)
    is_day = (clock[firsts] % step.per_day == 0) & (clock[stops] - clock[firsts] == step.per_day)
    return np.where(is_day, forecasts.steps, step.per_day * (forecasts.steps >= step.per_day))
