"""Divide a frame into partitions that are slices of it, with no use of the disk."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wattcast.errors import BadInput
from wattcast.fleet.partitions.index import partition_rows
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.sources.frame import FleetFrame


@dataclass(frozen=True, eq=False)
class FramePartitions:
    """Has what a run needs of `Partitions`."""

    fleet: FleetFrame
    parts: list[Rows]
    nameless: int  # rows with no id, which are in no part

    @classmethod
    def of(cls, fleet: FleetFrame, slow_work: bool) -> "FramePartitions":
        rows = Rows.gathered(fleet.frame.select(fleet.columns), fleet.meter_column, 0)
        if rows.ids.n_unique() < len(rows.ids) or "" in rows.ids:
            rows = rows.by_meter()  # which puts the rows with no id first
        ids, run_starts = rows.runs["meter"], np.r_[0, rows.runs["count"].to_numpy().cumsum()]
        firsts = (ids.ne_missing(ids.shift()) & (ids != "")).arg_true().to_numpy()  # each meter's first run
        if not len(firsts):
            raise BadInput("file", f"No row has a meter's id in {fleet.meter_column!r}.")
        size = partition_rows(rows.cells.height, slow_work)
        edges = [*firsts[np.unique(run_starts[firsts] // size, return_index=True)[1]].tolist(), len(ids)]
        parts = [
            Rows(rows.runs[first:stop], rows.cells[int(run_starts[first]) : int(run_starts[stop])])
            for first, stop in pairwise(edges)
        ]
        return cls(fleet, parts, int(run_starts[edges[0]]))

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def rows(self) -> int:
        return self.fleet.frame.height - self.nameless

    def rows_in(self, partition: int) -> int:
        return self.nameless if partition < 0 else self.parts[partition].cells.height

    def meters_in(self, partition: int) -> int:
        return len(self.parts[partition].ids)

    def load(self, partition: int) -> Rows:
        return self.parts[partition]

    def check_unchanged(self) -> None:
        """Unlike files, a frame cannot change."""
