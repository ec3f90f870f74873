"""Work out the step of the readings, and the interval that each one covers."""

from dataclasses import dataclass, replace

import numpy as np

from wattcast.errors import BadInput
from wattcast.meters.hourly.hours import SETTLED_AFTER
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.phrases import counted, spoken
from wattcast.meters.readings.series import Series
from wattcast.meters.types import Edge
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_HOUR, MS_PER_MINUTE, MS_PER_SECOND

USUAL_STEPS = np.array([1, 2, 5, 6, 10, 15, 20, 30, 60]) * MS_PER_MINUTE


@dataclass(frozen=True)
class Pace:
    step: int  # the usual time from one reading to the next
    regular: bool

    @property
    def longest_gap(self) -> int:
        """The longest gap between two readings that does not mean that some are missing."""
        return self.step if self.regular else int(np.clip(10 * self.step, 15 * MS_PER_MINUTE, MS_PER_HOUR))


def commonest(values: Integers) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def starts_of_runs(values: Integers | Floats) -> Flags:
    """Mark each value that differs from the one before, and the first."""
    return np.asarray(np.r_[True, values[1:] != values[:-1]][: len(values)])


def without_jitter(series: Series, meters: Segments | None = None) -> Series:
    """Round the times of a logger that writes a few seconds early or late, or of each of many `meters`."""
    times, meters = series.times, meters or Segments.one(len(series.times))
    jitters = (meters.counts >= 3) & (meters.count(times % MS_PER_MINUTE != 0) > 0)
    if not jitters.any():
        return series
    gaps = meters.moves(times)
    usual_gap = meters.where(gaps > 0).quantile(gaps[gaps > 0], 0.5)
    steps = USUAL_STEPS[np.abs(USUAL_STEPS - usual_gap[:, None]).argmin(axis=1)]
    step = steps.repeat(meters.counts)
    snapped = (times + step // 2) // step * step
    jitters &= meters.count(np.abs(times - snapped) > np.minimum(step // 10, MS_PER_MINUTE)) == 0
    jitters &= meters.turns(snapped)[0] == meters.counts - 1  # no two fall on one time
    return replace(series, times=np.where(jitters.repeat(meters.counts), snapped, times))


def find_pace(series: Series) -> Pace:
    gaps = np.diff(series.times)
    if series.lengths is not None and (series.lengths > 0).any():
        pace = Pace(commonest(series.lengths[series.lengths > 0].astype(np.int64)), regular=True)
    elif not len(gaps):
        message = "The file has a single reading, which does not tell how long it lasted. Export more."
        raise BadInput("file", message, code="too_short")
    else:
        step = commonest(gaps)
        short = gaps[gaps <= MS_PER_HOUR]
        # Missing rows and changes of step leave the stamps on a grid that hours are on too.
        grid = np.gcd.reduce(short) if len(short) else step
        mostly_multiples = grid >= 5 * MS_PER_MINUTE and 2 * (gaps % step == 0).sum() > len(gaps)
        on_grid = grid == step or (gaps == step).mean() >= 0.8 or mostly_multiples
        if step > MS_PER_HOUR and 10 * len(short) >= len(gaps):
            step = commonest(short)
        pace = Pace(step, True) if on_grid and step >= MS_PER_MINUTE else Pace(int(np.median(gaps)), False)
    if pace.step > MS_PER_HOUR + MS_PER_MINUTE:
        every = spoken(pace.step / MS_PER_SECOND)
        message = f"The file has a reading every {every}. Export hourly readings, or finer ones."
        raise BadInput("file", message, code="too_coarse")
    return pace


def steps_in_force(gaps: Integers, step: int) -> Integers:
    """Find the step that holds at each gap, since a meter can change from hours to quarters."""
    firsts = np.flatnonzero(starts_of_runs(gaps))
    count, gap = np.diff(firsts, append=len(gaps)), gaps[firsts]
    lasting = ((count * gap >= SETTLED_AFTER) & (gap <= MS_PER_HOUR)) | ((count >= 3) & (gap <= step))
    if not lasting.any():
        return np.full(len(gaps), step)
    # Between two steps the shorter one holds: it can only make an hour missing, never too quiet.
    so_far, settled = lasting.cumsum(), gap[lasting]
    before, after = settled.take(so_far - 1, mode="clip"), settled.take(so_far - lasting, mode="clip")
    return np.repeat(np.minimum(before, after), count)


def find_intervals(series: Series, pace: Pace, edge: Edge, notes: list[str]) -> tuple[Integers, Integers]:
    """The start and the end of each reading. One that cannot be placed has no length."""
    times, gaps = series.times, np.diff(series.times)
    if series.lengths is not None:
        stated = np.where(series.lengths > 0, series.lengths, pace.step).astype(np.int64)
        # Across a clock change, 01:45 to 03:00 is a quarter of an hour.
        lengths = np.minimum(stated, np.r_[gaps, stated[-1]])
        if too_long := (lengths > MS_PER_HOUR).sum():
            notes.append(f"Took {counted(too_long, 'reading')} of more than an hour as missing.")
        return times, times + np.where(lengths > MS_PER_HOUR, 0, lengths)
    if pace.regular:
        steps = steps_in_force(gaps, pace.step)
        if len(changed := np.unique(steps[starts_of_runs(steps)])) > 1:
            both = " and every ".join(spoken(step / MS_PER_SECOND) for step in changed[:4])
            notes.append(f"The step changes within the file: there are readings every {both}.")
        outer = steps[-1 if edge == "start" else 0]
        lengths = np.minimum(gaps, steps, out=gaps)
        del steps
    else:
        lengths, outer = np.where(gaps <= pace.longest_gap, gaps, 0), min(pace.step, MS_PER_HOUR)
    if edge == "start":
        return times, times + np.r_[lengths, outer]
    return times - np.r_[outer, lengths], times
