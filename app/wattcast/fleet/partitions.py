"""A fleet in parts that fit in memory, each with all the rows of its meters."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.files import FleetFiles
from wattcast.fleet.rows import Rows

RECORD_ROWS = 16_384  # a slice of a chunk reads whole records
# The sizes depend on the fleet alone, so that any machine and any cluster make the same partitions.
SMALLEST_PARTITION_ROWS, LARGEST_PARTITION_ROWS = 20_000, 500_000
ENOUGH_PARTITIONS = 32


@dataclass(frozen=True, eq=False)
class Partitions:
    """Each is a slice of some chunks. A chunk is saved in `folder`, or is one of the fleet's own files."""

    folder: Path
    index: pl.DataFrame  # partition (-1 for rows with no id), chunk, first_runs, runs, first_rows, rows
    fleet: FleetFiles
    identity: object  # of the files, when they were divided

    def __len__(self) -> int:
        return int(self.index["partition"][-1]) + 1

    @property
    def rows(self) -> int:
        return int(self.index["rows"].sum()) - self.rows_in(-1)

    def rows_in(self, partition: int) -> int:
        return int(self._slices_of(partition)["rows"].sum())

    def meters_in(self, partition: int) -> int:
        return pl.concat(self._read(partition, "runs"))["meter"].n_unique()

    def load(self, partition: int) -> Rows:
        return Rows.joined(list(map(Rows, self._read(partition, "runs"), self._read(partition, "rows"))))

    def check_unchanged(self) -> None:
        if self.fleet.identity() != self.identity:
            raise BadInput("file", "The fleet's files changed while they were read. Run the command again.")

    def _slices_of(self, partition: int) -> pl.DataFrame:
        first, stop = np.searchsorted(self.index["partition"].to_numpy(), [partition, partition + 1]).tolist()
        return self.index[first:stop]

    def _read(self, partition: int, kind: str) -> list[pl.DataFrame]:
        def read(chunk: int, first: int, count: int) -> pl.DataFrame:
            if kind == "runs" or chunk_path(self.folder, chunk, kind).exists():
                return scan_chunk(self.folder, chunk, kind).slice(first, count).collect()
            return self.fleet.files[chunk].slice(self.fleet.columns[1:], first, count)

        return [
            read(*each) for each in self._slices_of(partition).select("chunk", f"first_{kind}", kind).rows()
        ]


def partition_rows(fleet_rows: int) -> int:
    return min(max(fleet_rows // ENOUGH_PARTITIONS, SMALLEST_PARTITION_ROWS), LARGEST_PARTITION_ROWS)


def chunk_path(folder: Path, chunk: int, kind: str) -> Path:
    return folder / f"{chunk}.{kind}.arrow"


def save_chunk(table: pl.DataFrame, folder: Path, chunk: int, kind: str) -> None:
    table.write_ipc(chunk_path(folder, chunk, kind), record_batch_size=RECORD_ROWS)


def scan_chunk(folder: Path, chunk: int, kind: str) -> pl.LazyFrame:
    return pl.scan_ipc(chunk_path(folder, chunk, kind), glob=False)
