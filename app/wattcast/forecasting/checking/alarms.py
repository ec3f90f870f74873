"""The two tests for too much use: hours that all lie well over the forecast, and days with a higher base.

The thresholds were chosen on the training corpus with benchmarks/alerts.py.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattcast.forecasting.checking.expected import Expected
from wattcast.forecasting.checking.record import USUAL_DAYS, known_median, known_quantile, runs_of
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURS_PER_DAY

# A margin is this share of the site's mean load, plus this share of the band's upper half.
MEAN_SHARE, BAND_SHARE = 0.12, 0.7
DAYTIME = range(6, 22)
DAYTIME_EXTRA = 1.4  # people come and go by day, and the band does not foresee all of that
# By the hours on end: how many margins each of them must lie over the forecast, or else their mean.
STEADY_MARGINS = {2: 8.0, 3: 3.0, 4: 1.6, 6: 1.0}
MEAN_MARGINS = {8: 4.5}

BASE_DAYS = 3  # on end, each over the high base of the weeks before
BASE_HIGH_LEVEL = 0.9
BASE_MEAN_SHARE, BASE_SPREAD_SHARE = 0.04, 0.25
FEWEST_BASES = 7


class Alarm(NamedTuple):
    origin: int  # the day at whose start the forecast was made
    start: int
    stop: int


class Daily(NamedTuple):
    """A figure for each day of the record."""

    base: Floats  # its second lowest hour, which a lone dropout does not move
    mean_before: Floats  # the mean absolute load of the weeks before it

    @classmethod
    def of(cls, expected: Expected) -> "Daily":
        record = expected.record
        known = ~np.isnan(record.load)
        sums, counts = (np.r_[0, it.cumsum()] for it in (np.where(known, np.abs(record.load), 0), known))
        stop = record.midnights[:-1]
        start = (stop - USUAL_DAYS * HOURS_PER_DAY).clip(0)
        mean = (sums[stop] - sums[start]) / (counts[stop] - counts[start]).clip(1)
        return cls(base_of(_from_each(record.load, stop, HOURS_PER_DAY)), mean)


def base_of(days: Floats) -> Floats:
    """(days, hours) -> (days,), NaN for a day that lacks over a quarter of its hours."""
    ordered = np.sort(days)
    return np.where(np.isnan(ordered[:, 3 * HOURS_PER_DAY // 4]), np.nan, ordered[:, 1])


def find_alarms(expected: Expected, daily: Daily) -> dict[int, list[Alarm]]:
    """The hours that were too high, by the day on which that could first be told.

    Hours on end are compared with the forecast from the midnight before their first, which had not seen them.
    """
    record, first, span = expected.record, expected.first_day, 2 * HOURS_PER_DAY
    origins, lengths = record.midnights[first:-1], np.diff(record.midnights[first:])[:, None]
    excess = _from_each(record.load, origins, span) - expected.median[:, :span]
    band = expected.high[:, :span] - expected.median[:, :span]
    by_day = np.isin(_from_each(record.clock.astype(float), origins, span), DAYTIME)
    margin = (MEAN_SHARE * daily.mean_before[first:, None] + BAND_SHARE * band) * (1 + DAYTIME_EXTRA * by_day)

    high = np.zeros((2, *excess.shape), bool)  # as told on the origin's day, and on the next
    for reduce, margins_by_hours in ((np.min, STEADY_MARGINS), (np.mean, MEAN_MARGINS)):
        for hours, margins in margins_by_hours.items():
            over, allowed = (sliding_window_view(it, hours, axis=1) for it in (excess, margin))
            passes: Flags = reduce(over, axis=2) > margins * allowed.mean(axis=2)
            for row, start in np.argwhere(passes & (np.arange(passes.shape[1]) < lengths)).tolist():
                high[int(start + hours > lengths[row, 0]), row, start : start + hours] = True
    alarms = defaultdict(list)
    for later, row in np.argwhere(high.any(axis=2))[::-1].tolist():  # those begun the day before come first
        midnight = int(origins[row])
        for start, stop in runs_of(high[later, row]):
            alarms[first + row + later].append(Alarm(first + row, midnight + start, midnight + stop))
    return alarms


def base_before(expected: Expected, daily: Daily, day: int) -> Floats:
    """The bases of the weeks before a day, leaving out those of closed days."""
    days = slice(max(day - USUAL_DAYS, 0), day)
    return daily.base[days][~expected.record.is_closed[days] & ~np.isnan(daily.base[days])]


def base_rise(expected: Expected, daily: Daily, day: int) -> float | None:
    """How far the base load rose, if it was too high on the `BASE_DAYS` that end with this one."""
    origin = day - BASE_DAYS  # the day before them, in the course of which it may have risen
    if origin < expected.first_day or len(before := base_before(expected, daily, origin)) < FEWEST_BASES:
        return None
    bases, floor = daily.base[origin + 1 : day + 1], BASE_MEAN_SHARE * daily.mean_before[origin]
    if not bases.min() > before.min() + floor:  # as on most days
        return None
    usual, high = known_median(before), known_quantile(before, BASE_HIGH_LEVEL)
    hours, rise = np.arange(*expected.record.midnights[[origin + 1, day + 1]]), known_median(bases) - usual
    # The forecast excuses a rise that the weather or the user's covariates explain.
    foreseen = base_of(expected.median[origin - expected.first_day].reshape(-1, HOURS_PER_DAY))[1:][
        :BASE_DAYS
    ]
    too_high = (bases > np.maximum(high, foreseen) + floor + BASE_SPREAD_SHARE * (high - usual)).all()
    all_the_time = min(bases.min() - usual, known_median(expected.excess(origin, hours))) >= rise / 2
    return rise if too_high and all_the_time else None


def _from_each(values: Floats, starts: Integers, count: int) -> Floats:
    """(starts, count), NaN past the end."""
    return sliding_window_view(np.pad(values, (0, count), constant_values=np.nan), count)[starts]
