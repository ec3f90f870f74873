"""A fleet's rows as the files have them, with each meter's id held once for a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wattcast.meters.hourly.segments import consecutive
from wattcast.meters.tables.table import tidy
from wattcast.runtime.tensors import Integers

HEAD_ROWS = 1000  # that show the order of a table


@dataclass(frozen=True, eq=False)
class Rows:
    runs: pl.DataFrame  # meter, file, count
    cells: pl.DataFrame  # every other column

    @classmethod
    def of(cls, batch: pl.DataFrame, meter_column: str, file: int) -> "Rows":
        counts, values = batch[meter_column].rle().struct.unnest()
        runs = tidy(values.cast(pl.String).to_frame("meter")).fill_null("")
        runs = runs.with_columns(file=pl.lit(file, pl.UInt32), count=counts.cast(pl.Int64))
        return cls(runs, batch.drop(meter_column))

    @classmethod
    def gathered(cls, table: pl.DataFrame, meter_column: str, file: int) -> "Rows":
        """Like `of`, but where meters take turns, first bring each one's rows together, in their order."""
        head = table[meter_column].head(HEAD_ROWS)
        if 2 * len(head.rle()) > len(head):
            rows = cls.of(_by_id(table, table[meter_column]), meter_column, file)
            if rows.runs["meter"].n_unique() == rows.runs.height:  # or else an id is spelled in two ways
                return rows
        return cls.of(table, meter_column, file)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        cells = pl.concat([part.cells for part in parts], how="vertical_relaxed")
        return cls(pl.concat([part.runs for part in parts]), cells)

    def by_meter(self) -> "Rows":
        """Sort by id. Each meter's rows keep their order, which tells a repeated hour's two apart."""
        if self.runs["meter"].is_sorted():
            return self
        counts = self.runs["count"].to_numpy()
        runs = self.runs.select("meter", "file").with_row_index().rechunk().sort("meter", maintain_order=True)
        moved = runs["index"].to_numpy()
        order = consecutive((counts.cumsum() - counts)[moved], counts[moved])
        meters, files = runs["meter"], runs["file"]
        changes = (meters[1:] != meters[:-1]) | (files[1:] != files[:-1])
        firsts = np.r_[0, changes.arg_true().to_numpy().astype(np.int64) + 1]
        merged = runs.drop("index")[firsts].with_columns(count=np.add.reduceat(counts[moved], firsts))
        return Rows(merged, self.cells.rechunk()[order])

    # The rest is for rows that have each meter's together.

    @cached_property
    def _meters(self) -> pl.DataFrame:
        return self.runs["meter"].rle().struct.unnest()

    @cached_property
    def _first_runs(self) -> Integers:
        runs = self._meters["len"].to_numpy().astype(np.int64)
        return runs.cumsum() - runs

    @cached_property
    def ids(self) -> pl.Series:
        return self._meters["value"].alias("meter")

    @cached_property
    def counts(self) -> Integers:
        return np.add.reduceat(self.runs["count"].to_numpy(), self._first_runs)

    @cached_property
    def starts(self) -> Integers:
        return self.counts.cumsum() - self.counts

    def owners(self, rows: Integers) -> Integers:
        """Find the meter that each of these rows belongs to."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def take(self, meters: Integers) -> "Rows":
        runs = consecutive(self._first_runs[meters], self._meters["len"].to_numpy().astype(np.int64)[meters])
        return Rows(self.runs[runs], self.cells[consecutive(self.starts[meters], self.counts[meters])])

    def meter(self, at: int) -> "Rows":
        first, stop = np.append(self._first_runs, self.runs.height)[at : at + 2].tolist()
        return Rows(self.runs[first:stop], self.cells.slice(int(self.starts[at]), int(self.counts[at])))


def _by_id(table: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Bring the rows of equal ids together, in their order. Ids such as 7 and 007 may be mixed."""
    numbers = ids.cast(pl.Int64, strict=False) if ids.dtype == pl.String or ids.dtype.is_integer() else ids
    # Ids are quick to sort only where long stretches of them are in order, and numbers are quicker than text.
    if numbers.dtype == pl.Int64 and not numbers.has_nulls() and numbers.head(HEAD_ROWS).is_sorted():
        return table[np.argsort(numbers.to_numpy(), kind="stable")]
    return table.sort(ids if ids.head(HEAD_ROWS).is_sorted() else ids.hash(), maintain_order=True)
