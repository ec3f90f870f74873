"""Many meters' readings in flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wattcast.meters.hourly.hours import SETTLED_AFTER
from wattcast.meters.hourly.segments import Segments
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE

NO_GAP = np.iinfo(np.int64).max  # after a meter's last reading
LONGEST_SILENCE = 366 * MS_PER_DAY
TIME_BITS = 44  # three centuries of milliseconds
LENGTH = "\0length"  # no file's column has this name


@dataclass(frozen=True, eq=False)
class Readings(Segments):
    """Each meter is a segment, and has at least one row."""

    meters: Integers  # their places among the partition's ids
    times: Integers
    columns: dict[str, Floats]  # loads in kW or kWh, covariates, and `LENGTH` where the file gives it

    @cached_property
    def gaps(self) -> Integers:
        """The time from each reading to its meter's next."""
        gaps = np.empty_like(self.times)
        np.subtract(self.times[1:], self.times[:-1], out=gaps[:-1])
        gaps[self.stops - 1] = NO_GAP
        return gaps

    @cached_property
    def steps(self) -> Integers:
        return np.minimum.reduceat(self.gaps, self.starts)

    @property
    def spans(self) -> Integers:
        return self.times[self.stops - 1] - self.times[self.starts]

    def have(self, marked: Flags) -> Flags:
        """Which meters have any of the marked rows."""
        return np.logical_or.reduceat(marked, self.starts)

    def unsteady(self, phase: int) -> Flags:
        """Find the meters that do not keep one step, on the clock's grid, with few rows missing."""
        steps, all_gaps = self.steps, self.gaps
        odd = (steps < MS_PER_MINUTE) | (MS_PER_HOUR % steps != 0)
        odd |= (self.times[self.starts] - phase) % steps != 0
        step_of_row = steps[0] if (steps == steps[0]).all() else np.repeat(steps, self.counts)
        rows = np.flatnonzero(all_gaps != step_of_row)
        rows = rows[all_gaps[rows] != NO_GAP]
        gaps = all_gaps[rows]
        odd |= 5 * self.tally(rows) >= self.counts - 1
        odd |= self.tally(rows[(gaps % steps[self.owners(rows)] != 0) | (gaps > LONGEST_SILENCE)]) > 0
        lasting = (gaps <= MS_PER_HOUR) & (gaps == all_gaps[rows + 1])
        odd |= self.tally(rows[lasting], gaps[lasting]) >= SETTLED_AFTER - MS_PER_HOUR
        if (lengths := self.columns.get(LENGTH)) is not None:
            odd |= self.have((lengths != step_of_row) & ~np.isnan(lengths))
        return odd

    def without(self, dropped: Flags) -> "Readings":
        if not dropped.any():
            return self
        rows = self._take(np.repeat(~dropped, self.counts))
        return replace(rows, meters=self.meters[~dropped], counts=self.counts[~dropped])

    def without_rows(self, rows: Integers) -> "Readings":
        if not len(rows):
            return self
        kept = np.ones(len(self.times), bool)
        kept[rows] = False
        return replace(self._take(kept), counts=self.counts - self.tally(rows))

    def in_order(self) -> "Readings":
        if self.gaps.min() >= 0:
            return self
        owners = np.repeat(np.arange(len(self.counts), dtype=np.uint64) << TIME_BITS, self.counts)
        keys = owners | (self.times - self.times.min()).astype(np.uint64)
        return self._take(np.argsort(keys, kind="stable"))

    def once_each(self) -> tuple["Readings", Flags]:
        """Drop repeated rows. Also tells which meters have repeats that disagree."""
        repeated = np.flatnonzero(self.gaps == 0)
        if not len(repeated):
            return self, np.zeros(len(self.counts), bool)
        rows = np.union1d(repeated, repeated + 1)
        firsts = np.flatnonzero(np.r_[True, self.gaps[rows[:-1]] != 0])
        clashes = np.zeros(len(firsts), bool)
        for values in self.columns.values():
            highest = np.fmax.reduceat(values[rows], firsts)
            clashes |= highest > np.fmin.reduceat(values[rows], firsts)
            values[rows[firsts]] = highest
        return self.without_rows(repeated + 1), self.tally(rows[firsts[clashes]]) > 0

    def _take(self, rows: Integers | Flags) -> "Readings":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Readings(self.counts, self.meters, self.times[rows], columns)
