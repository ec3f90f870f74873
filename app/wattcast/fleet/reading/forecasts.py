"""Read the forecasts that were issued for a fleet: at once if they fit, or else some meters at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.ahead import map_ahead
from wattcast.fleet.notes import commonest_notes
from wattcast.fleet.partitions.dividing import divide
from wattcast.fleet.partitions.index import Partitions
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.as_file import as_file
from wattcast.fleet.shelf import Shelf
from wattcast.fleet.sources.files import FleetFiles, Inputs, open_files
from wattcast.meters import MeterFile
from wattcast.meters.forecasts.reader import Forecasts, read_forecasts
from wattcast.meters.forecasts.rows import Measured, named_id_column
from wattcast.meters.phrases import left_out
from wattcast.options import FleetOptions, ReadOptions, ScoreOptions
from wattcast.progress import Progress
from wattcast.writing import write_errors

WHOLE_BYTES = 200_000_000  # larger files never fit
PART_ROWS = 400_000
PARTS_AT_ONCE = 2  # more would take more memory

Part = Forecasts | BadInput  # a refusal where these meters lack the forecast that was asked for


def read_fleet_forecasts(
    source: Sequence[MeterFile], options: ScoreOptions, site: Measured, shelf: Shelf, progress: Progress
) -> Forecasts:
    """The rows can be read until `shelf` is closed."""
    try:
        if sum(file.size for file in source) <= WHOLE_BYTES:
            return read_forecasts(source, options, site)
    except BadInput as error:
        if error.code != "too_large":
            raise
    with progress("Dividing the forecasts", None) as advance:
        files = _as_fleet(source, options, site, shelf)
        partitions = divide(files, files.identity(), shelf.new_folder(), advance, lambda _: PART_ROWS)
    parts = _PartReader(source, options, partitions, shelf, progress).read_all(site)
    partitions.check_unchanged()
    if not (found := [it for it in parts if isinstance(it, Forecasts)]):
        raise next(it for it in parts if isinstance(it, BadInput))
    return _joined(found, left_out(partitions.rows_in(-1), "row", "of forecasts with no meter id"))


@dataclass(frozen=True)
class _PartReader:
    """Reads each partition of the forecasts as files of its own, and puts its rows on the shelf."""

    source: Sequence[MeterFile]
    options: ScoreOptions
    partitions: Partitions
    shelf: Shelf
    progress: Progress

    def read_all(self, site: Measured) -> list[Part]:
        parts = dict(self._read_each(range(len(self.partitions)), site))
        # A second model may show in a few parts only. The others must then tell the models apart too.
        used = {at: it.model_columns for at, it in parts.items() if isinstance(it, Forecasts)}
        models = frozenset(chain(*used.values()))
        if models and (again := [at for at in parts if used.get(at) != models]):
            parts.update(self._read_each(again, site._replace(model_columns=models)))
        return list(parts.values())

    def _read_each(self, wanted: Sequence[int], site: Measured) -> Iterator[tuple[int, Part]]:
        with self.progress("Reading the forecasts", sum(map(self.partitions.rows_in, wanted))) as advance:
            for at, part in map_ahead(lambda at: (at, self._read(at, site)), wanted, PARTS_AT_ONCE):
                advance(self.partitions.rows_in(at))
                yield at, part

    def _read(self, partition: int, site: Measured) -> Part:
        try:
            files = list(_files_of(self.partitions.load(partition), self.partitions.fleet, self.source))
            part = read_forecasts(files, self.options, site)
        except BadInput as error:
            if error.field != "forecast_column" or self.options.forecast_column is None:
                raise
            return BadInput(error.field, error.message, error.choices)  # its traceback would keep the rows
        return replace(part, rows=self.shelf.put(part.rows.collect()))


def _as_fleet(source: Sequence[MeterFile], options: ScoreOptions, site: Measured, shelf: Shelf) -> FleetFiles:
    paths = tuple(_on_disk(file, shelf) for file in source)
    try:
        files = open_files(paths)
        if not (id_column := named_id_column(files[0].columns, site.id_columns)):
            raise BadInput("file", "Name their column of meter ids 'meter', or as in the readings.")
        reading = ReadOptions(decimal=options.forecast_decimal)
        return FleetFiles(files, id_column, Inputs(paths, reading), FleetOptions())
    except BadInput as error:
        message = f"The forecasts are too many to hold, so they must be read as a fleet is. {error}"
        raise BadInput("forecasts", message, code="too_large") from error


def _on_disk(file: MeterFile, shelf: Shelf) -> Path:
    if isinstance(file.content, Path):
        return file.content
    with write_errors(path := shelf.new_folder() / "forecasts"):
        path.write_bytes(file.content)
    return path


def _files_of(rows: Rows, fleet: FleetFiles, source: Sequence[MeterFile]) -> Iterator[MeterFile]:
    """Give some meters' share of each file, with its name and title, which may tell the time of issue."""
    runs = rows.runs[np.repeat(np.arange(rows.runs.height), rows.runs["count"].to_numpy())]
    cells = rows.cells.with_columns(runs["meter"].alias(fleet.meter_column))
    for (number,), own in sorted(dict(cells.group_by(runs["file"].alias("\0file"))).items()):
        file = fleet.files[number]
        yield as_file(own.select(*file.columns), file.csv, source[number].name)


def _joined(parts: Sequence[Forecasts], more_notes: Iterable[str]) -> Forecasts:
    counts = Counter(note for part in parts for note in part.notes)
    notes = commonest_notes(counts, len(parts), lambda _: "some of the meters")
    return replace(
        parts[0],
        rows=pl.concat(part.rows for part in parts),
        names=list(dict.fromkeys(name for part in parts for name in part.names)),
        bands={name: band for part in parts for name, band in part.bands.items()},
        notes=[*notes, *more_notes],
    )
