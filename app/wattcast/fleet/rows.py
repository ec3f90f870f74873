"""A fleet's rows as the files have them, with each meter's id held once for a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np
import polars as pl

from wattcast.meters.tables.table import tidy
from wattcast.meters.types import Ints


@dataclass(frozen=True, eq=False)
class Rows:
    runs: pl.DataFrame  # meter, file, count
    cells: pl.DataFrame  # every other column

    @classmethod
    def of(cls, batch: pl.DataFrame, meter_column: str, file: int) -> "Rows":
        ids = batch[meter_column]
        starts = _run_starts(ids)
        return cls(runs_of(ids.gather(starts), np.diff(starts, append=len(ids)), file), batch.drop(meter_column))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        cells = pl.concat([part.cells for part in parts], how="vertical_relaxed")
        return cls(pl.concat([part.runs for part in parts]), cells)

    def by_meter(self) -> "Rows":
        """In order of id. Each meter's rows keep their order, which tells a repeated hour's two apart."""
        if self.runs["meter"].is_sorted():
            return self
        counts = self.runs["count"].to_numpy()
        runs = self.runs.select("meter", "file").with_row_index().rechunk().sort("meter", maintain_order=True)
        moved = runs["index"].to_numpy()
        order = _consecutive((counts.cumsum() - counts)[moved], counts[moved])
        firsts = _run_starts(runs["meter"], runs["file"])
        merged = runs.drop("index")[firsts].with_columns(count=np.add.reduceat(counts[moved], firsts))
        return Rows(merged, self.cells.rechunk()[order])

    # The rest is for rows that have each meter's together.

    @cached_property
    def _first_runs(self) -> Ints:
        return _run_starts(self.runs["meter"])

    @cached_property
    def ids(self) -> pl.Series:
        return self.runs["meter"].gather(self._first_runs)

    @cached_property
    def counts(self) -> Ints:
        return np.add.reduceat(self.runs["count"].to_numpy(), self._first_runs)

    @cached_property
    def starts(self) -> Ints:
        return self.counts.cumsum() - self.counts

    def owners(self, rows: Ints) -> Ints:
        """The meter that each of these rows belongs to."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def meter(self, at: int) -> "Rows":
        first, stop = np.append(self._first_runs, self.runs.height)[at : at + 2].tolist()
        return Rows(self.runs[first:stop], self.cells.slice(int(self.starts[at]), int(self.counts[at])))


def runs_of(ids: pl.Series, counts: Ints, file: int) -> pl.DataFrame:
    runs = tidy(ids.to_frame("meter")).fill_null("")
    return runs.with_columns(file=pl.lit(file, pl.UInt32), count=counts)


def _run_starts(*columns: pl.Series) -> Ints:
    changes = reduce(or_, (column[1:].ne_missing(column[:-1]) for column in columns))
    return np.r_[0, changes.arg_true().to_numpy().astype(np.int64) + 1]


def _consecutive(starts: Ints, counts: Ints) -> Ints:
    """The ranges that begin at `starts`, one after another."""
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
