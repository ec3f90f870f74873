"""Apply a rule to many meters at once, whose rows lie one after another in the same arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wattcast.runtime.tensors import Flags, Floats, Integers

Numbers = TypeVar("Numbers", Floats, Integers)


@dataclass(frozen=True, eq=False)
class Segments:
    """Divides rows into consecutive segments, usually one for each meter. A segment can be empty."""

    counts: Integers

    @staticmethod
    def one(count: int) -> "Segments":
        return Segments(np.array([count]))

    @cached_property
    def stops(self) -> Integers:
        return self.counts.cumsum()

    @cached_property
    def starts(self) -> Integers:
        return self.stops - self.counts

    def owners(self, rows: Integers) -> Integers:
        """Find the segment that each of these rows lies in."""
        return np.searchsorted(self.stops, rows, side="right")

    def tally(self, rows: Integers, weights: Integers | Floats | None = None) -> Integers:
        """Count the `rows` in each segment, or add up their weights."""
        return np.bincount(self.owners(rows), weights, len(self.counts))

    def count(self, marked: Flags) -> Integers:
        """Count each segment's marked rows. It is quicker than `tally` where many are marked."""
        found, filled = np.zeros_like(self.counts), self.counts > 0
        narrowest = np.min_scalar_type(self.counts.max(initial=0))  # which adds up the fastest
        found[filled] = np.add.reduceat(marked.view(np.uint8), self.starts[filled], dtype=narrowest)
        return found

    def where(self, kept: Flags) -> "Segments":
        """Give the segments of the rows that are `kept`."""
        return Segments(self.count(kept))

    def moves(self, values: Numbers, lag: int = 1) -> Numbers:
        """Give each value less the one `lag` rows before it, and zero where its segment has none."""
        return self._with_earlier(np.subtract, values, lag, np.empty_like(values))

    def turns(self, values: Numbers, lag: int = 1) -> tuple[Integers, Integers]:
        """Count each segment's values that are above the one `lag` rows before, and those that are below."""
        marks = np.empty(len(values), bool)
        rises, falls = (
            self.count(self._with_earlier(it, values, lag, marks)) for it in (np.greater, np.less)
        )
        return rises, falls

    def _with_earlier(self, compare: np.ufunc, values: Numbers, lag: int, out: NDArray[Any]) -> NDArray[Any]:
        compare(values[lag:], values[:-lag], out=out[lag:])
        out[consecutive(self.starts, np.minimum(self.counts, lag))] = 0
        return out

    def quantile(self, sizes: Numbers, level: float) -> Floats:
        """Give each segment's lower quantile of positive numbers, to seven digits. Zero if it is empty."""
        # The bits of a positive float sort as it does, so one sort of integers orders every segment.
        keys = np.repeat(np.arange(len(self.counts)) << 32, self.counts)
        keys |= sizes.astype(np.float32).view(np.int32)
        keys.sort()
        found, filled = np.zeros(len(self.counts)), self.counts > 0
        places = self.starts + (level * (self.counts - 1)).astype(np.int64)
        found[filled] = keys[places[filled]].astype(np.int32).view(np.float32)
        return found


def consecutive(starts: Integers, counts: Integers) -> Integers:
    """Join the ranges of `counts` numbers that begin at `starts`."""
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
