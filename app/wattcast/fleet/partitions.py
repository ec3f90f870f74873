"""Divide a fleet into ranges of meter ids, through the disk, whatever the order of its rows.

Chunks of rows are sorted by meter and saved. A partition is then a slice of each chunk.
"""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.files import FleetFiles
from wattcast.fleet.rows import Rows

CHUNK_ROWS = 3_000_000
CHUNK_BYTES = 100_000_000
RECORD_ROWS = 16_384  # a slice of a chunk reads whole records
# The sizes depend on the fleet alone, so that any machine and any cluster make the same partitions.
SMALLEST_PARTITION_ROWS, LARGEST_PARTITION_ROWS = 20_000, 500_000
ENOUGH_PARTITIONS = 32
ROWS_PER_PROBE = 2_000  # the ids of these rows show where to divide
INDEX = "index.arrow"


@dataclass(frozen=True, eq=False)
class Partitions:
    folder: Path
    index: pl.DataFrame  # partition (-1 for rows with no id), chunk, first_runs, runs, first_rows, rows

    def __len__(self) -> int:
        return int(self.index["partition"].to_numpy().max()) + 1

    @property
    def rows(self) -> int:
        return int(self.index["rows"].sum()) - self.rows_in(-1)

    def rows_in(self, partition: int) -> int:
        return int(self.index.filter(partition=partition)["rows"].sum())

    def meters_in(self, partition: int) -> int:
        return pl.concat(self._read(partition, "runs"))["meter"].n_unique()

    def load(self, partition: int) -> Rows:
        return Rows.joined(list(map(Rows, self._read(partition, "runs"), self._read(partition, "rows"))))

    def _read(self, partition: int, kind: str) -> list[pl.DataFrame]:
        slices = self.index.filter(partition=partition).select("chunk", f"first_{kind}", kind)
        return [
            pl.scan_ipc(_path(self.folder, chunk, kind), glob=False).slice(first, count).collect()
            for chunk, first, count in slices.rows()
        ]


def divide(fleet: FleetFiles, folder: Path, advance: Callable[[int], object]) -> Partitions:
    """A division that was finished in `folder` before is used again."""
    if not (folder / INDEX).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        probes = [_save(chunk, folder, at) for at, chunk in enumerate(_chunks(fleet, advance))]
        if not any(map(len, probes)):
            raise BadInput("file", f"No row has a meter's id in {fleet.meter_column!r}. Export it again.")
        firsts = _first_ids(pl.concat(probes).sort())
        index = pl.concat(_slices(folder, chunk, firsts) for chunk in range(len(probes)))
        index.write_ipc(folder / "unfinished")
        (folder / "unfinished").replace(folder / INDEX)
    return Partitions(folder, pl.read_ipc((folder / INDEX).read_bytes()))


def _path(folder: Path, chunk: int, kind: str) -> Path:
    return folder / f"{chunk}.{kind}.arrow"


def _chunks(fleet: FleetFiles, advance: Callable[[int], object]) -> Iterator[Rows]:
    parts: list[Rows] = []
    rows = size = 0
    for number, file in enumerate(fleet.files):
        for batch in filter(len, file.batches(fleet.columns)):
            parts.append(Rows.of(batch, fleet.meter_column, number))
            advance(batch.height)
            rows, size = rows + batch.height, size + int(batch.estimated_size())
            if rows >= CHUNK_ROWS or size >= CHUNK_BYTES:
                yield Rows.joined(parts).by_meter()
                parts, rows, size = [], 0, 0
    if parts:
        yield Rows.joined(parts).by_meter()


def _save(chunk: Rows, folder: Path, number: int) -> pl.Series:
    """Gives the ids of evenly spaced rows."""
    for kind, table in (("runs", chunk.runs), ("rows", chunk.cells)):
        table.write_ipc(_path(folder, number, kind), record_batch_size=RECORD_ROWS)
    ids = chunk.ids.gather(chunk.owners(np.arange(chunk.cells.height - 1, -1, -ROWS_PER_PROBE)))
    return pl.Series([meter for meter in ids if meter], dtype=pl.String)  # a copy, so the chunk is freed


def _first_ids(probes: pl.Series) -> pl.Series:
    """The id at which each partition begins."""
    rows = len(probes) * ROWS_PER_PROBE
    size = min(max(rows // ENOUGH_PARTITIONS, SMALLEST_PARTITION_ROWS), LARGEST_PARTITION_ROWS)
    return probes.gather_every(size // ROWS_PER_PROBE).unique(maintain_order=True).scatter(0, "\0")


def _slices(folder: Path, chunk: int, firsts: pl.Series) -> pl.DataFrame:
    runs = pl.scan_ipc(_path(folder, chunk, "runs"), glob=False).collect()
    run_edges = np.r_[0, runs["meter"].search_sorted(firsts, side="left").to_numpy(), runs.height]
    row_edges = np.r_[0, runs["count"].to_numpy().astype(np.int64).cumsum()][run_edges]
    slices = {
        "partition": np.arange(-1, len(firsts)),
        "chunk": chunk,
        "first_runs": run_edges[:-1],
        "runs": np.diff(run_edges),
        "first_rows": row_edges[:-1],
        "rows": np.diff(row_edges),
    }
    return pl.DataFrame(slices).filter(pl.col("rows") > 0)
