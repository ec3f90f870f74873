"""Divide a fleet into partitions, whatever the order of its rows."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.ahead import map_ahead
from wattcast.fleet.partitions.index import Partitions, save_chunk, scan_chunk
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.sources.files import FleetFiles
from wattcast.progress import Advance

CHUNK_ROWS = 2_000_000  # with more, rows in order of hour come near 1 GB
CHUNK_BYTES = 100_000_000
CHUNKS_AT_ONCE = 2  # more would take more memory
ID_BATCH_ROWS = 1_000_000
ROWS_PER_PROBE = 2_000  # the ids of these rows show where to divide
IN_PLACE_BYTES = 200_000  # smaller files are read faster once they are gathered into chunks
INDEX = "index.arrow"

Chunk = dict[int, list[pl.DataFrame]]  # batches of rows, by the number of their file
SizeFor = Callable[[int], int]  # a partition's rows, given the fleet's


def divide(
    fleet: FleetFiles, identity: object, folder: Path, advance: Advance, size_for: SizeFor
) -> Partitions:
    """Divide the fleet in `folder`, unless an earlier run has finished doing so."""
    if not (folder / INDEX).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        index = _in_place(fleet, folder, size_for)
        if index is None:
            index = _through_disk(fleet, folder, advance, size_for)
        index.sort("partition", "chunk").write_ipc(folder / "unfinished")
        (folder / "unfinished").replace(folder / INDEX)
    return Partitions(folder, pl.read_ipc((folder / INDEX).read_bytes()).rechunk(), fleet, identity)


def _in_place(fleet: FleetFiles, folder: Path, size_for: SizeFor) -> pl.DataFrame | None:
    """Index Parquet that has each meter's rows together, without copying it. None for any other fleet."""
    if fleet.csv or np.mean([file.path.stat().st_size for file in fleet.files]) < IN_PLACE_BYTES:
        return None
    parts: list[pl.DataFrame] = []
    for number, file in enumerate(fleet.files):
        for batch in file.batches([fleet.meter_column], ID_BATCH_ROWS):
            parts.append(Rows.of(batch, fleet.meter_column, number).runs)
            # Now and then, to end early.
            if len(parts).bit_count() == 1 and not _are_together(pl.concat(parts)):
                return None
    if not parts or not _are_together(runs := pl.concat(parts).rechunk()):
        return None
    for (number,), own in runs.group_by("file"):
        save_chunk(own, folder, number, "runs")
    count = pl.col("count")
    before = count.cum_sum() - count
    first_row = pl.when(pl.col("meter").ne_missing(pl.col("meter").shift())).then(before).forward_fill()
    size = size_for(int(runs["count"].sum()))
    return (
        runs.with_columns(
            partition=(first_row // size).rle_id().cast(pl.Int64),
            first_runs=pl.int_range(pl.len()).over("file"),
            first_rows=before.over("file"),
        )
        .group_by("partition", chunk="file")
        .agg(pl.min("first_runs", "first_rows"), runs=pl.len(), rows=count.sum())
    )


def _are_together(runs: pl.DataFrame) -> bool:
    ids = Rows(runs, pl.DataFrame()).ids
    return (ids.is_sorted() or ids.n_unique() == len(ids)) and "" not in ids


def _through_disk(fleet: FleetFiles, folder: Path, advance: Advance, size_for: SizeFor) -> pl.DataFrame:
    """Sort chunks of rows by meter, save them and index them. A range of ids is a slice of each chunk."""
    chunks = enumerate(_chunks(fleet, advance))
    probes = list(map_ahead(lambda chunk: _save(*chunk, fleet, folder), chunks, CHUNKS_AT_ONCE))
    if not any(map(len, probes)):
        raise BadInput("file", f"No row has a meter's id in {fleet.meter_column!r}. Export it again.")
    firsts = _first_ids(pl.concat(probes).sort(), size_for)
    return pl.concat(_slices(folder, chunk, firsts) for chunk in range(len(probes)))


def _chunks(fleet: FleetFiles, advance: Advance) -> Iterator[Chunk]:
    chunk: Chunk = {}
    filled = 0.0  # as a share of a chunk
    for number, file in enumerate(fleet.files):
        for batch in file.batches(fleet.columns):
            # A large file begins a chunk, since its own rows are often in order already.
            if filled >= (1 if number in chunk else 0.25):
                yield chunk
                chunk, filled = {}, 0
            chunk.setdefault(number, []).append(batch)
            filled += max(batch.height / CHUNK_ROWS, batch.estimated_size() / CHUNK_BYTES)
            advance(batch.height)
    if chunk:
        yield chunk


def _save(number: int, batches: Chunk, fleet: FleetFiles, folder: Path) -> pl.Series:
    """Sort a chunk and save it, emptying `batches` to free them. Gives the ids of evenly spaced rows."""
    tables = ((file, pl.concat(batches.pop(file), how="vertical_relaxed")) for file in list(batches))
    chunk = Rows.joined([Rows.gathered(table, fleet.meter_column, file) for file, table in tables]).by_meter()
    for kind, table in (("runs", chunk.runs), ("rows", fleet.with_numbers(chunk.cells))):
        save_chunk(table, folder, number, kind)
    ids = chunk.ids.gather(chunk.owners(np.arange(chunk.cells.height - 1, -1, -ROWS_PER_PROBE)))
    return pl.Series([meter for meter in ids if meter], dtype=pl.String)  # a copy, so the chunk is freed


def _first_ids(probes: pl.Series, size_for: SizeFor) -> pl.Series:
    """Choose the id at which each partition begins."""
    size = size_for(len(probes) * ROWS_PER_PROBE)
    return probes.gather_every(size // ROWS_PER_PROBE).unique(maintain_order=True).scatter(0, "\0")


def _slices(folder: Path, chunk: int, firsts: pl.Series) -> pl.DataFrame:
    runs = scan_chunk(folder, chunk, "runs").collect()
    run_edges = np.r_[0, runs["meter"].search_sorted(firsts, side="left").to_numpy(), runs.height]
    row_edges = np.r_[0, runs["count"].to_numpy().cumsum()][run_edges]
    slices = {
        "partition": np.arange(-1, len(firsts)),
        "chunk": chunk,
        "first_runs": run_edges[:-1],
        "runs": np.diff(run_edges),
        "first_rows": row_edges[:-1],
        "rows": np.diff(row_edges),
    }
    return pl.DataFrame(slices).filter(pl.col("rows") > 0)
