"""Check a batch's readings before a model sees them: set faults aside, note doubts, refuse the hopeless."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from wattcast.errors import BadInput
from wattcast.forecasting.counters import find_counters
from wattcast.forecasting.faults import (
    extremes_at,
    find_false_zeros,
    find_glitches,
    has_no_glitch,
)
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURS_PER_WEEK, Step

MAX_READING = 1e30  # leaves room for a model's float32 sums
STUCK_HOURS = 36
DEAD_SHARE = 0.03  # of the site's usual busy reading
LISTED_GLITCHES = 3
ROUTINE_WEEKS = 4  # that a model takes the routine from
RISING_HOURS = 20  # so long without a fall suggests a stuck meter, or a counter that is reset each midnight
TOO_LARGE = f"The readings go beyond ±{MAX_READING:g}. Send them in a larger unit."
COUNTER = (
    "The readings add up, as a running counter's do. Give each hour's use, which is the difference between "
    "two of them, or give a file with times, which may hold a counter."
)


@dataclass(slots=True)
class Screened:
    load: Floats  # faults are missing, and refused rows are zero
    signed_rows: list[int] = field(default_factory=list)  # those with a negative reading
    has_gaps: bool = False
    notes: dict[int, list[str]] = field(default_factory=dict)
    refused: dict[int, BadInput] = field(default_factory=dict)

    def note(self, row: int, text: str) -> None:
        self.notes.setdefault(row, []).append(text)


def screen(load: Floats, step: Step, least_present: int) -> Screened:
    """A row needs `least_present` readings in its last week, and half of those since the first of them."""
    screened = Screened(load)
    ordered = load.copy()
    ordered.sort()  # NaN sorts last
    extremes = ordered.take(_extremes_at(load.shape[1]), 1)
    if len(load) == 1:  # on plain floats, which makes a lone request 7% quicker than on arrays
        doubtful = [] if _is_plainly_sound(load.item(0), load.item(-1), *extremes.tolist()[0]) else [0]
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            doubtful = np.flatnonzero(~_is_plainly_sound(load[:, 0], load[:, -1], *extremes.T)).tolist()
    if rows := sorted({*doubtful, *(rising := _rows_with_long_rise(load, step))}):
        screened.load = load.copy()
        _look_closer(screened, np.array(rows), step, least_present)
    if rising:
        _note_stuck(screened, [row for row in rising if row not in screened.refused], step)
    return screened


@cache
def _extremes_at(length: int) -> Integers:
    return np.array(extremes_at(length))


def _is_plainly_sound(first: Any, latest: Any, *extremes: Any) -> Any:
    """Whether a history is whole, above zero, alive and free of glitches. Takes floats, or arrays."""
    lowest, low, _, usual_high, high, highest = extremes
    # Unlike a net counter, which runs from one extreme to the other or stands high above its range.
    swings = (abs(latest - first) < 0.9 * (high - low)) & (high - low > 0.1 * high)
    in_range = (lowest > 0) & (highest <= MAX_READING) & (latest > DEAD_SHARE * usual_high)
    return swings & in_range & has_no_glitch(*extremes)


def _look_closer(screened: Screened, rows: Integers, step: Step, least_present: int) -> None:
    load = screened.load[rows]
    missing, false_zeros = np.isnan(load), find_false_zeros(load, step)
    kept = np.where(false_zeros, np.nan, load)
    last_week = ~np.isnan(kept[:, -step.per_week :])
    present = last_week.sum(axis=1)
    needed = np.maximum(least_present, (last_week.shape[1] - last_week.argmax(axis=1)) // 2)
    glitches = find_glitches(kept, step)
    kept[glitches] = np.nan
    too_large = np.fmax.reduce(np.abs(kept), axis=1) > MAX_READING
    too_few, counters = present < needed, find_counters(kept, step)
    refused = too_large | too_few | counters
    kept[refused] = 0
    screened.load[rows] = kept
    screened.signed_rows = rows[(kept < 0).any(axis=1)].tolist()
    screened.has_gaps = bool(missing.any())

    length, per_hour, numbers = load.shape[1], step.per_hour, rows.tolist()
    for at in np.flatnonzero(refused).tolist():
        cause, code = (TOO_LARGE, None) if too_large[at] else (COUNTER, "counter")
        if too_few[at]:
            code = "gaps"
            cause = (
                f"Only {present[at] // per_hour} of the last {min(length // per_hour, HOURS_PER_WEEK)} hours "
                f"have a reading; a forecast needs {needed[at] // per_hour}. Fill in more of that week, or "
                "end the history before the gap."
            )
        screened.refused[numbers[at]] = BadInput("readings", cause, code=code)
    for row, count, at_the_end in zip(numbers, missing.sum(axis=1).tolist(), missing[:, -1], strict=True):
        if count:
            latest = " The latest hour is among them." if at_the_end else ""
            share = f"{count / per_hour:g} of the last {length / per_hour:g} hours"
            screened.note(row, f"No reading for {share}.{latest}")
    earlier_weeks = missing[:, -ROUTINE_WEEKS * step.per_week : -6 * step.per_day]
    for row in rows[earlier_weeks.all(axis=1) & (length >= step.per_week)].tolist():
        screened.note(
            row, "The latest weeks hold under six days of readings, so the weekly routine is unsure."
        )
    for at in np.flatnonzero(false_zeros.any(axis=1)).tolist():
        screened.note(numbers[at], _on_false_zeros(load[at], np.flatnonzero(false_zeros[at]), step))
    for at in np.flatnonzero(glitches.any(axis=1)).tolist():
        screened.note(numbers[at], _on_glitches(load[at], np.flatnonzero(glitches[at]), step))
    for at, hours in _dead_hours(kept, step).items():
        screened.note(
            numbers[at],
            f"The readings have been next to nothing for the last {hours} hours, and are used as they are. "
            "If the meter is dead, mark those hours as missing.",
        )


def _on_false_zeros(load: Floats, places: Integers, step: Step) -> str:
    hours, ago = (load[places] == 0).sum() / step.per_hour, (len(load) - 1 - places[-1]) // step.per_hour
    if load[places[-1]] == 0:
        cause = "look like readings that have not come in, as the site is not at zero otherwise"
    else:
        cause = f"look like an outage, as a reading that ended {ago} h before the forecast catches up on them"
    return f"Zeros in {hours:g} h {cause}. The model treats them as missing."


def _on_glitches(load: Floats, places: Integers, step: Step) -> str:
    listed = [
        f"{load[at]:g} ({-((at - len(load)) // step.per_hour)} h before the forecast)"
        for at in places[-LISTED_GLITCHES:]
    ]
    more = f" and {len(places) - len(listed)} earlier" if len(places) > len(listed) else ""
    return f"The model treats as missing what lies far outside all other readings: {', '.join(listed)}{more}."


def _dead_hours(load: Floats, step: Step) -> dict[int, int]:
    """Find the rows that, unlike their past, end in a day or more of noise around zero, and its hours."""
    last_day = np.fmax.reduce(np.abs(load[:, -step.per_day :]), axis=1)
    found = {}
    is_faint = (last_day > 0) & (last_day <= DEAD_SHARE * np.fmax.reduce(load, axis=1))
    for row in np.flatnonzero(is_faint).tolist():
        size = np.abs(load[row])
        alive = np.flatnonzero(size > DEAD_SHARE * np.nanmedian(size[size > 2 * last_day[row]]))
        hours = (len(size) - 1 - alive[-1]) // step.per_hour
        was_always_on = len(alive) >= 0.95 * np.isfinite(size[: alive[-1] + 1]).sum()
        if was_always_on and hours * step.per_hour >= step.per_day:
            found[row] = hours
    return found


def _rows_with_long_rise(load: Floats, step: Step) -> list[int]:
    """The rows that do not fall for `RISING_HOURS` on end. A search in bytes is quicker than any in NumPy."""
    falls, width = (load[:, 1:] < load[:, :-1]).tobytes(), load.shape[1] - 1
    no_fall, rows, at = bytes(RISING_HOURS * step.per_hour - 1), [], 0
    while (found := falls.find(no_fall, at)) >= 0:
        row = found // width
        at = (row + 1) * width
        if found + len(no_fall) <= at:
            rows.append(row)
    return rows


def _note_stuck(screened: Screened, rows: list[int], step: Step) -> None:
    change = np.diff(screened.load[rows, -step.per_week :])
    place = np.arange(1, change.shape[1] + 1)
    run_began = np.maximum.accumulate(np.where(change == 0, 0, place), axis=1)
    same_hours = ((place - run_began).max(axis=1, initial=0) + 1) // step.per_hour
    for row, hours, always_rises in zip(rows, same_hours.tolist(), change.min(axis=1) > 0, strict=True):
        if always_rises:
            screened.note(
                row,
                "The readings keep rising, and are taken as a growing load. If they are a running counter, "
                "give each hour's use, which is the difference between two of them.",
            )
        elif hours >= STUCK_HOURS:
            screened.note(
                row,
                f"The reading stayed the same for {hours} hours in a row, and is used as it is. "
                "If the meter was stuck, mark those hours as missing.",
            )
