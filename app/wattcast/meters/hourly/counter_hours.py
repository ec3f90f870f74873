"""Turn a running counter into hourly energy. Energy that cannot be placed in an hour is left missing."""

from dataclasses import replace

import numpy as np

from wattcast.meters.hourly.counters import counter_rises, share_out_repeats
from wattcast.meters.hourly.hours import Hours, crosses_an_hour, length_of, runs_of, sum_into_hours
from wattcast.meters.hourly.intervals import Pace, find_intervals, steps_in_force
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.hourly.state_logs import find_outages, log_edges, state_at
from wattcast.meters.readings.series import Series
from wattcast.runtime.tensors import Flags, Integers
from wattcast.units import HOURLY, HOURS_PER_DAY, MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE


def counter_hours(
    series: Series, pace: Pace, phase: int, notes: list[str], meters: Segments | None = None
) -> Hours:
    """Give one counter's hours, or those of many `meters` that follow each other on one line of time."""
    if series.lengths is not None:  # a row for an interval shows the counter at its end
        series = Series(find_intervals(series, pace, "start", notes)[1], series.values)
        series = series.take(np.r_[True, np.diff(series.times) > 0])
    meters = meters or Segments.one(len(series.times))
    rises, after_unknown = counter_rises(series, meters, holds=False, notes=notes)
    usable = ~np.isnan(rises)
    rises[after_unknown] = np.nan
    mended, meters = Series(series.times, rises).take(usable), meters.where(usable)
    mended.values[meters.starts[meters.counts > 0]] = np.nan  # no interval ends at a meter's first reading
    starts, ends, energy = mended.times[:-1], mended.times[1:], mended.values[1:]
    # A gap inside an hour hides nothing; across an hour's edge, nobody knows which side used the energy.
    long = np.flatnonzero(_too_long(ends - starts, pace))
    energy[long[crosses_an_hour(starts[long], ends[long], phase)]] = np.nan
    if pace.regular and 5 * MS_PER_MINUTE <= pace.step < MS_PER_HOUR:  # whole hours are mended once added up
        energy = share_out_repeats(mended.values, MS_PER_DAY // pace.step, notes, meters)[1:]
    hours = sum_into_hours(starts, ends, energy, phase)
    moved = np.abs(energy - np.diff(series.values[usable])) > 0
    return replace(hours, pending=(*hours.pending, mended.times[runs_of(moved)]))


def without_repeated_hours(hours: Hours, notes: list[str], meters: Segments | None = None) -> Hours:
    """Share out the energy of an hour that is doubled because the counter stood still in the one before."""
    means = hours.at(HOURLY).values
    shared = share_out_repeats(means, HOURS_PER_DAY, notes, meters)
    return hours if shared is means else hours.mended(shared)


def _too_long(gaps: Integers, pace: Pace) -> Flags:
    longest = steps_in_force(gaps, pace.step) if pace.regular and len(gaps) else pace.longest_gap
    return (gaps > longest) | (gaps > MS_PER_HOUR)


def logged_counter_hours(series: Series, until: int, phase: int, notes: list[str]) -> Hours:
    rises, after_unknown = counter_rises(series, Segments.one(len(series.times)), holds=True, notes=notes)
    is_told = np.isfinite(rises) & (np.isfinite(rises).sum() > 1)
    mended = replace(series, values=np.where(is_told, np.nancumsum(rises), np.nan))
    edges, step = log_edges(series, until, phase)
    hours = sum_into_hours(edges[:-1], edges[1:], np.diff(state_at(mended, edges)), phase, step)
    return _blank_steps(hours, mended, np.r_[after_unknown, find_outages(mended, notes)])


def _blank_steps(hours: Hours, series: Series, rows: Integers) -> Hours:
    """Make missing every step between each of the rows and the reading before it."""
    known = np.flatnonzero(~np.isnan(series.values))
    for before, row in zip(known[np.searchsorted(known, rows) - 1], rows, strict=True):
        first, last = (series.times[[before, row]] - [0, 1] - hours.first) // length_of(hours.step)
        hours.values[max(first, 0) : max(last + 1, 0)] = np.nan
    return hours
