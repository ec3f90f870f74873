"""Clock hours, in steps of 15, 30 or 60 minutes, and how intervals are added up into them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wattcast.meters.limits import check_span
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HALF_HOURS, HOURLY, MS_PER_HOUR, QUARTERS, Step

ROWS_AT_ONCE = 16_384  # so few stay in the processor's cache
MOST_SAMPLED = 200_000  # intervals, to tell their step
SETTLED_AFTER = 12 * MS_PER_HOUR  # a step that is kept for this long is the meter's own
SHORT_SHARE = 0.4  # of a step; a reading no longer than this blurs it little by crossing its edge


@dataclass(frozen=True, eq=False)
class Hours:
    """Whole clock hours, as the mean over each step. A load is in kW, which for an hour is its kWh too."""

    first: int  # the start of the first hour
    values: Floats
    step: Step = HOURLY
    # Rows of (start, end): stretches whose steps were worked out from the reading at their end
    pending: tuple[Integers, ...] = ()

    @property
    def by_hour(self) -> Floats:
        """The values as (hours, steps)."""
        return self.values.reshape(-1, self.step.per_hour)

    @property
    def end(self) -> int:
        return self.first + len(self.by_hour) * MS_PER_HOUR

    def at(self, step: Step) -> "Hours":
        """Change the step. A longer one is missing if any part is; shorter ones are level."""
        if step == self.step:
            return self
        quarters = self.values.repeat(QUARTERS.per_hour // self.step.per_hour)
        while len(quarters) > len(self.by_hour) * step.per_hour:
            quarters = (quarters[::2] + quarters[1::2]) / 2
        return replace(self, values=quarters, step=step)

    def between(self, first: int, end: int) -> "Hours":
        """The hours from `first` to `end`, NaN beyond those that are held."""
        values = np.full(((end - first) // MS_PER_HOUR, self.step.per_hour), np.nan)
        skipped = round((first - self.first) / MS_PER_HOUR)
        held = self.by_hour[max(skipped, 0) : max(skipped + len(values), 0)]
        values[max(-skipped, 0) :][: len(held)] = held
        return replace(self, first=first, values=values.ravel())

    def trimmed(self) -> "Hours":
        """Drop the hours at either end of which nothing is known."""
        known = np.flatnonzero(~np.isnan(self.by_hour).all(axis=1))
        first, end = (int(known[0]), int(known[-1]) + 1) if len(known) else (0, 0)
        return replace(self, first=self.first + first * MS_PER_HOUR, values=self.by_hour[first:end].ravel())

    def mended(self, hourly: Floats) -> "Hours":
        """Set each hour's mean. An hour that changes becomes level."""
        changed = np.abs(hourly - self.at(HOURLY).values) > 0
        values, runs = np.where(changed[:, None], hourly[:, None], self.by_hour).ravel(), runs_of(changed)
        return replace(self, values=values, pending=(*self.pending, self.first + runs * MS_PER_HOUR))


def runs_of(marked: Flags) -> Integers:
    """(runs, 2): where each run of marks begins, and the place after it."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def hour_start(time: int, phase: int) -> int:
    """Round down to the site's hour, which begins `phase` past UTC's: 30 minutes in India."""
    return int((time - phase) // MS_PER_HOUR * MS_PER_HOUR + phase)


def phase_without_zone(times: Integers) -> int:
    """Tell where the site's hours begin from the readings alone, such as all at half past."""
    minutes = times % MS_PER_HOUR
    return int(minutes[0]) if (minutes == minutes[0]).all() and minutes[0] % (MS_PER_HOUR // 4) == 0 else 0


def length_of(step: Step) -> int:
    return MS_PER_HOUR // step.per_hour


def crosses_an_hour(starts: Integers, ends: Integers, phase: int) -> Flags:
    """Mark the intervals that have the start of an hour within them."""
    return ends > (starts - phase) // MS_PER_HOUR * MS_PER_HOUR + (phase + MS_PER_HOUR)


def finest_step(starts: Integers, ends: Integers, phase: int) -> Step:
    """The shortest step that the intervals tell for half a day, or for half of their time."""
    every = len(starts) // MOST_SAMPLED + 1
    starts, lengths = starts[::every], np.maximum(ends[::every] - starts[::every], 1)
    on_the_clock = (starts - phase) % lengths == 0
    for step in (QUARTERS, HALF_HOURS):
        fit = (on_the_clock & (length_of(step) % lengths == 0)) | (lengths <= SHORT_SHARE * length_of(step))
        if lengths[fit].sum() >= min(lengths.sum() / 2, SETTLED_AFTER / every):
            return step
    return HOURLY


def sum_into_hours(
    starts: Integers, ends: Integers, energy: Floats, phase: int, step: Step | None = None
) -> Hours:
    """Add up intervals that do not overlap, at the finest step that they allow unless one is given.

    One that covers several steps is shared out by time. A step that is not covered whole is NaN.
    """
    known = ~np.isnan(energy) & (ends > starts)
    if not known.any():
        return Hours(phase, np.empty(0))
    step = step or finest_step(starts, np.where(known, ends, starts), phase)
    first, size = hour_start(starts[known.argmax()], phase), length_of(step)
    count = ((ends.max(where=known, initial=first) - first) // MS_PER_HOUR + 1) * step.per_hour
    (covered, total), pending = np.zeros((2, count)), []
    for at in range(0, len(known), ROWS_AT_ONCE):
        rows = at + np.flatnonzero(known[at : at + ROWS_AT_ONCE])
        start, end, used = starts.take(rows), ends.take(rows), energy.take(rows)
        place = (start - first) // size
        while len(place):  # once for each step that the longest interval touches
            opens = first + place * size
            overlap = (np.minimum(end, opens + size) - np.maximum(start, opens)).astype(np.float64)
            np.add.at(covered, place, overlap)
            np.add.at(total, place, used * (overlap / (end - start)))
            runs_on = np.flatnonzero(end > opens + size)
            start, end, used, place = start[runs_on], end[runs_on], used[runs_on], place[runs_on] + 1
            pending.append(np.column_stack([start, end]))
    return Hours(first, np.where(covered == size, total * step.per_hour, np.nan), step, tuple(pending))


def side_by_side(parts: Sequence[Hours]) -> list[Hours]:
    """Give several series the same hours, and the finest step among them."""
    filled = [part for part in parts if len(part.values)] or parts
    first, end = min(part.first for part in filled), max(part.end for part in filled)
    check_span(first, end)
    return [part.at(min(it.step for it in filled)).between(first, end) for part in parts]


def added(parts: Sequence[Hours]) -> Hours:
    """The sum of several series, which is missing wherever one of them is."""
    parts = side_by_side(parts)
    pending = tuple(each for part in parts for each in part.pending)
    return replace(parts[0], values=np.sum([part.values for part in parts], axis=0), pending=pending)


def overlaid(earlier: Hours, later: Hours) -> tuple[Hours, Floats, Floats]:
    """Join two series hour by hour, the later winning. Also returns the hours that both know."""
    is_coarser = later.step > earlier.step
    earlier, later = side_by_side([earlier, later])
    old, new = (it.at(HOURLY).values for it in (earlier, later))
    keeps_old = np.isnan(new) & (~np.isnan(old) | np.isnan(later.by_hour).all(axis=1))
    values = np.where(keeps_old[:, None], earlier.by_hour, later.by_hour)
    if is_coarser:  # the finer steps still give their shape to the hours on which the two agree
        alike = np.isclose(old, new, rtol=0.05) & (old != 0)
        values[alike] = earlier.by_hour[alike] * (new[alike] / old[alike])[:, None]
    both = ~np.isnan(old + new)
    return (
        replace(later, values=values.ravel(), pending=earlier.pending + later.pending),
        old[both],
        new[both],
    )
