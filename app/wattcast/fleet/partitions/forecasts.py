"""Find the issued forecasts of each partition's meters, whatever order they came in."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from wattcast.fleet.shelf import Shelf

ROWS_AT_ONCE = 400_000
_PLACE = pl.col("place")


class PlacedForecasts:
    """The rows of the forecasts of `meters`, sorted in slices by their meter's place among those."""

    def __init__(self, rows: pl.LazyFrame, meters: pl.Series, shelf: Shelf) -> None:
        places, count = meters.to_frame("id").with_row_index("place"), rows.select(pl.len()).collect()
        slices = (rows.slice(at, ROWS_AT_ONCE).collect() for at in range(0, count.item(), ROWS_AT_ONCE))
        self.rows = pl.concat(shelf.put(each.join(places, "id").sort(_PLACE)) for each in slices)
        self._counts = self.rows.group_by(_PLACE).len().sort(_PLACE).collect(engine="streaming")

    def in_groups(self, first: int, stop: int) -> Iterator[tuple[slice, pl.LazyFrame]]:
        """Divide the meters at these places into groups, counted from `first`, whose rows can be held."""
        own = self._counts.filter(_PLACE.is_between(first, stop, "left"))
        starts = own.filter((pl.col("len").cum_sum() // ROWS_AT_ONCE).is_first_distinct())["place"]
        for low, high in pairwise([first, *starts[1:], stop]):
            yield slice(low - first, high - first), self.rows.filter(_PLACE.is_between(low, high, "left"))
