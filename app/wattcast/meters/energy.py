"""The readings of one or more tariffs -> hourly energy."""

from dataclasses import dataclass, replace

import numpy as np

from wattcast.errors import BadInput, quoted
from wattcast.meters.counters import is_counter, mend_counter
from wattcast.meters.hours import Hours, hour_edges, hour_start, side_by_side, sum_into_hours
from wattcast.meters.intervals import (
    Pace,
    commonest,
    find_intervals,
    find_pace,
    steps_in_force,
    without_jitter,
)
from wattcast.meters.phrases import counted
from wattcast.meters.series import Series
from wattcast.meters.state_logs import find_outages, held, restamp_statistics
from wattcast.meters.types import HOUR, Edge, Ints, ValueKind
from wattcast.meters.words import COMMON_UNITS, Unit, says


@dataclass(frozen=True)
class Meaning:
    """What the file and the options say about the readings."""

    name: str
    unit: Unit | None
    edge: Edge | None
    values: ValueKind | None
    is_log: bool  # a row is written only when the value changes
    catches_up: bool  # the row after a gap holds the whole gap's energy
    phase: int


@dataclass(frozen=True)
class Energy:
    hours: Hours
    step: int | None  # None for irregular readings
    counter: bool


def hourly_energy(parts: list[Series], meaning: Meaning, notes: list[str]) -> Energy:
    counter = _are_counters(parts, meaning)
    if meaning.is_log and (counter or meaning.unit is None or meaning.unit.is_power):
        return _from_logs(parts, counter, meaning, notes)
    parts = [without_jitter(part) for part in parts]
    if not counter and find_pace(together := _add_by_time(parts)).regular:
        parts = [together]
    paces = [find_pace(part) for part in parts]
    convert = _from_counter if counter else _from_intervals
    hours = [convert(part, pace, meaning, notes) for part, pace in zip(parts, paces, strict=True)]
    return Energy(_add(hours), paces[0].step if paces[0].regular else None, counter)


def _are_counters(parts: list[Series], meaning: Meaning) -> bool:
    is_power = meaning.unit is not None and meaning.unit.is_power
    if meaning.values == "counter" and is_power:
        raise BadInput(
            "unit", "A counter adds up energy, not power. Give --unit kWh, Wh or MWh.", COMMON_UNITS[:3]
        )
    if meaning.values or is_power or meaning.catches_up:
        return meaning.values == "counter"
    if meaning.is_log and meaning.unit is not None:
        return True
    named_so = meaning.is_log or says(meaning.name, "counter")
    if any(is_counter(part.values, named_so) for part in parts):
        return True
    for part in parts:
        levels = part.values[~np.isnan(part.values)]
        if named_so and len(levels) > 1 and np.median(levels) > 1000 * np.abs(np.diff(levels)).mean():
            raise BadInput(
                "values",
                f"{quoted(meaning.name)} looks like a running counter, but does not keep rising. "
                "Give --values counter, or --values interval if each row is the energy of its interval.",
                ("counter", "interval"),
            )
    return False


def _add(parts: list[Hours]) -> Hours:
    first, values = side_by_side(parts)
    return Hours(first, values.sum(axis=0))


def _add_by_time(parts: list[Series]) -> Series:
    """Tariffs either take turns or all have a value; a time with fewer values than usual is missing."""
    if len(parts) == 1:
        return parts[0]
    times, first, at = np.unique(
        np.concatenate([it.times for it in parts]), return_index=True, return_inverse=True
    )
    values = np.concatenate([part.values for part in parts])
    present = np.bincount(at, ~np.isnan(values)).astype(np.int64)
    usual = commonest(present[present > 0]) if present.any() else 1
    lengths = [part.lengths for part in parts if part.lengths is not None]
    total = np.where(present >= usual, np.bincount(at, np.nan_to_num(values)), np.nan)
    return Series(times, total, np.concatenate(lengths)[first] if lengths else None)


def _ask_for_unit(meaning: Meaning) -> BadInput:
    return BadInput(
        "unit",
        f"{quoted(meaning.name)} has no unit and is not hourly, so it could be power, which is averaged, "
        "or energy, which is added up. Give --unit, such as kWh or W.",
        COMMON_UNITS,
    )


def _from_intervals(series: Series, pace: Pace, meaning: Meaning, notes: list[str]) -> Hours:
    starts, ends = find_intervals(series, pace, meaning.edge or "start", notes)
    values, lengths = series.values, ends - starts
    if meaning.unit is None and (pace.step != HOUR or (lengths % HOUR).any()):
        raise _ask_for_unit(meaning)
    if meaning.catches_up:
        after_gap = np.r_[False, (starts[1:] > ends[:-1]) | np.isnan(values[:-1])] & ~np.isnan(values)
        if after_gap.any():
            values = np.where(after_gap, np.nan, values)
            notes.append(
                f"Took {counted(after_gap.sum(), 'change')} as missing, for holding the gap before it too."
            )
    if pace.regular and ((starts - meaning.phase) % HOUR + lengths > HOUR).any():
        notes.append("Some intervals cross the start of a clock hour; their energy is shared out by time.")
    energy = values * (lengths / HOUR) if meaning.unit and meaning.unit.is_power else values
    return sum_into_hours(starts, ends, energy, meaning.phase)


def _from_counter(series: Series, pace: Pace, meaning: Meaning, notes: list[str]) -> Hours:
    if series.lengths is not None:  # a row for an interval shows the counter at its end
        series = Series(np.maximum.accumulate(find_intervals(series, pace, "start", notes)[1]), series.values)
        series = series.take(np.r_[True, np.diff(series.times) > 0])
    levels, after_unknown = (
        (series.values, np.empty(0, np.int64))
        if says(meaning.name, "net") and _runs_back(series)
        else mend_counter(series, False, notes)
    )
    rows = np.flatnonzero(~np.isnan(levels))
    times, energy = series.times[rows], np.diff(levels[rows])
    starts, ends = times[:-1], times[1:]
    longest = steps_in_force(ends - starts, pace.step) if pace.regular and len(starts) else pace.longest_gap
    # A gap inside an hour hides nothing; across an hour's edge, nobody knows which side used the energy.
    inside = (starts - meaning.phase) // HOUR == (ends - 1 - meaning.phase) // HOUR
    energy[~inside & (ends - starts > np.minimum(longest, HOUR))] = np.nan
    hours = sum_into_hours(starts, ends, energy, meaning.phase)
    return _blank_steps(hours, series, after_unknown, meaning.phase)


def _runs_back(series: Series) -> bool:
    """A net counter does so whenever the site exports."""
    moves = np.diff(series.values[~np.isnan(series.values)])
    return bool(((moves[1:] < 0) & (moves[:-1] < 0)).any())


def _blank_steps(hours: Hours, series: Series, rows: Ints, phase: int) -> Hours:
    """Make missing every hour between each of the rows and the reading before it."""
    known = np.flatnonzero(~np.isnan(series.values))
    for before, row in zip(known[np.searchsorted(known, rows) - 1], rows, strict=True):
        first, last = (
            hour_start(time, phase) - hours.first for time in (series.times[before], series.times[row] - 1)
        )
        hours.values[max(first // HOUR, 0) : max(last // HOUR + 1, 0)] = np.nan
    return hours


def _from_logs(parts: list[Series], counter: bool, meaning: Meaning, notes: list[str]) -> Energy:
    if not counter and meaning.unit is None and any((part.times % HOUR).any() for part in parts):
        raise _ask_for_unit(meaning)
    parts = [restamp_statistics(part, counter, meaning.edge, notes) for part in parts]
    until = max(int(part.times[-1]) for part in parts)  # a tariff that is not in use stays silent
    hours = []
    for part in parts:
        if counter:
            levels, after_unknown = mend_counter(part, True, notes)
            mended = replace(part, values=levels)
            edges = hour_edges(part.times[0], until, meaning.phase)
            energy = np.diff(levels[np.searchsorted(part.times, edges, side="right") - 1])
            unknown = np.r_[after_unknown, find_outages(mended, notes)]
            found = sum_into_hours(edges[:-1], edges[1:], energy, meaning.phase)
            hours.append(_blank_steps(found, mended, unknown, meaning.phase))
        else:
            times, power = held(part, until, meaning.phase)
            hours.append(
                sum_into_hours(times[:-1], times[1:], power[:-1] * np.diff(times) / HOUR, meaning.phase)
            )
    return Energy(_add(hours), None, counter)
