"""Where each partition's rows lie, and how to load them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.sources.files import FleetFiles
from wattcast.writing import write_errors

GROUP_ROWS = 32_768  # a slice of a chunk reads whole row groups
# The sizes depend on the fleet and the work alone, so that any machine or cluster makes the same partitions.
SMALLEST_PARTITION_ROWS, LARGEST_PARTITION_ROWS = 20_000, 1_500_000
ENOUGH_PARTITIONS = 32
MOST_ROWS = 8_000_000  # in a partition, which only a single meter's rows can stretch so far


@dataclass(frozen=True, eq=False)
class Partitions:
    """A partition is a slice of each of some chunks: tables saved in `folder`, or the fleet's own files."""

    folder: Path
    index: pl.DataFrame  # partition (-1 for rows with no id), chunk, first_runs, runs, first_rows, rows
    fleet: FleetFiles
    identity: object  # of the files, when they were divided
    _scans: dict[tuple[int, str], pl.LazyFrame] = field(default_factory=dict)  # each has parsed its footer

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
        if self.rows_in(partition) > MOST_ROWS:
            raise BadInput("file", f"A meter has over {MOST_ROWS:,} rows. Export it at a longer step.")
        return Rows.joined(list(map(Rows, self._read(partition, "runs"), self._read(partition, "rows"))))

    def check_unchanged(self) -> None:
        if self.fleet.identity() != self.identity:
            raise BadInput("file", "The fleet's files changed while they were read. Run the command again.")

    def _slices_of(self, partition: int) -> pl.DataFrame:
        first, stop = np.searchsorted(self.index["partition"].to_numpy(), [partition, partition + 1]).tolist()
        return self.index[first:stop]

    def _read(self, partition: int, kind: str) -> list[pl.DataFrame]:
        slices = self._slices_of(partition).select("chunk", f"first_{kind}", kind).rows()
        if not chunk_path(self.folder, slices[0][0], kind).exists():  # the rows were left in their files
            return [self.fleet.files[file].slice(self.fleet.columns[1:], *rows) for file, *rows in slices]
        for chunk, *_ in slices:
            if (chunk, kind) not in self._scans:
                self._scans[chunk, kind] = scan_chunk(self.folder, chunk, kind)
        return pl.collect_all(self._scans[chunk, kind].slice(*rows) for chunk, *rows in slices)


def partition_rows(fleet_rows: int, slow_work: bool) -> int:
    """Slow work, such as a backtest of each meter, gets the smallest, so that its progress shows."""
    largest = SMALLEST_PARTITION_ROWS if slow_work else LARGEST_PARTITION_ROWS
    return min(max(fleet_rows // ENOUGH_PARTITIONS, SMALLEST_PARTITION_ROWS), largest)


def chunk_path(folder: Path, chunk: int, kind: str) -> Path:
    return folder / f"{chunk}.{kind}.parquet"


def save_chunk(table: pl.DataFrame, folder: Path, chunk: int, kind: str) -> None:
    # Parquet keeps a repeated text once, which makes a CSV's chunks a twentieth of Arrow's.
    path = chunk_path(folder, chunk, kind)
    with write_errors(path, pl.exceptions.ComputeError):
        table.write_parquet(path, compression="uncompressed", statistics=False, row_group_size=GROUP_ROWS)


def scan_chunk(folder: Path, chunk: int, kind: str) -> pl.LazyFrame:
    return pl.scan_parquet(chunk_path(folder, chunk, kind), glob=False, hive_partitioning=False)
