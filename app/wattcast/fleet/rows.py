"""A fleet's rows as the files have them, with each meter's id held once for a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.tables.table import tidy
from wattcast.meters.types import Ints


@dataclass(frozen=True, eq=False)
class Rows:
    runs: pl.DataFrame  # meter, file, count
    cells: pl.DataFrame  # every other column

    @classmethod
    def of(cls, batch: pl.DataFrame, meter_column: str, file: int) -> "Rows":
        ids = batch[meter_column]
        starts = ids.ne_missing(ids.shift()).scatter(0, True).arg_true()
        counts = np.diff(starts.to_numpy(), append=len(ids)).astype(np.uint32)
        runs = tidy(ids.gather(starts).to_frame("meter")).fill_null("")
        return cls(runs.with_columns(file=pl.lit(file, pl.UInt32), count=counts), batch.drop(meter_column))

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        schemas = [part.cells.schema for part in parts]
        for name, kind in schemas[0].items():
            for other in {schema[name] for schema in schemas} - {kind}:
                if not ((kind.is_numeric() and other.is_numeric()) or pl.Null in (kind, other)):
                    message = f"{name!r} is {kind} in one file and {other} in another. Write them alike."
                    raise BadInput("file", message)
        cells = pl.concat([part.cells for part in parts], how="vertical_relaxed")
        return cls(pl.concat([part.runs for part in parts]), cells)

    def by_meter(self) -> "Rows":
        """In order of id. Each meter's rows keep their order, which tells a repeated hour's two apart."""
        if self.runs["meter"].is_sorted():
            return self
        counts = self.runs["count"].to_numpy().astype(np.int64)
        runs = self.runs.with_columns(start=counts.cumsum() - counts).sort("meter", maintain_order=True)
        order = consecutive(runs["start"].to_numpy(), runs["count"].to_numpy().astype(np.int64))
        return Rows(runs.drop("start"), self.cells[pl.Series(order.astype(np.uint32))])

    # The rest is for rows that are in order of id.

    @cached_property
    def _first_runs(self) -> Ints:
        ids = self.runs["meter"]
        return ids.ne_missing(ids.shift()).arg_true().to_numpy().astype(np.int64)

    @cached_property
    def ids(self) -> pl.Series:
        return self.runs["meter"].gather(self._first_runs)

    @cached_property
    def counts(self) -> Ints:
        return np.add.reduceat(self.runs["count"].to_numpy().astype(np.int64), self._first_runs)

    @cached_property
    def starts(self) -> Ints:
        return self.counts.cumsum() - self.counts

    def owners(self, rows: Ints) -> Ints:
        """The meter that each of these rows belongs to."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def meter(self, at: int) -> "Rows":
        first, stop = np.append(self._first_runs, self.runs.height)[at : at + 2].tolist()
        return Rows(self.runs[first:stop], self.cells.slice(int(self.starts[at]), int(self.counts[at])))


def consecutive(starts: Ints, counts: Ints) -> Ints:
    """The ranges that begin at `starts`, one after another."""
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
