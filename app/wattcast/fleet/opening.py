"""Get a fleet ready to work on: divide it into partitions, and learn how to read its rows."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.partitions.dividing import divide
from wattcast.fleet.partitions.in_memory import FramePartitions
from wattcast.fleet.partitions.index import Partitions, partition_rows
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.as_file import read_as_file, with_time_columns
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.reading.sampling import learn_layout
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.sources.frame import FleetFrame
from wattcast.fleet.workers.memory import keep_freed_memory
from wattcast.meters import MeterFile, MeterHours
from wattcast.meters.phrases import counted
from wattcast.progress import Advance, ignore
from wattcast.runtime.tensors import Integers
from wattcast.units import HOURS_PER_DAY
from wattcast.zones import find_zone

CANDIDATE_PARTITIONS, CANDIDATES_EACH = 3, 8


@dataclass(frozen=True, eq=False)
class Fleet:
    partitions: Partitions | FramePartitions
    layout: Layout
    folder: Path | None  # for finished work that is not yet in the output; a frame's stays in memory
    reading: str  # changes with anything that changes how the rows are read
    notes: list[str]


@contextmanager
def open_fleet(
    files: FleetFiles,
    work: Path | None = None,
    advance: Advance = ignore,
    slow_work: bool = False,
) -> Iterator[Fleet]:
    """With `work`, what is finished stays in that folder after an interruption, for the next run."""
    keep_freed_memory()
    identity, weather = files.identity(), _weather(files)
    with ExitStack() as stack:
        partitions: Partitions | FramePartitions
        if isinstance(files, FleetFrame):
            folder, partitions = None, FramePartitions.of(files, slow_work)
        else:
            name = fingerprint(version("wattcast"), identity, slow_work)
            folder = stack.enter_context(_workplace(work, name))
            size_for = partial(partition_rows, slow_work=slow_work)
            partitions = divide(files, identity, folder / "rows", advance, size_for)
        notes: list[str] = []
        layout = learn_layout(*_candidates(partitions), _first_layout(files), weather, notes)
        if nameless := partitions.rows_in(-1):
            notes.append(f"Left out {counted(nameless, 'row')} with no meter id.")
        contents = [file.content for file in weather]
        reading = fingerprint(layout.options, layout.zone, layout.group_column, contents)
        yield Fleet(partitions, layout, folder, reading, notes)


def read_one(files: FleetFiles) -> MeterHours:
    """Read the meter that the options name, without holding the others in memory."""
    wanted = (files.inputs.options.meter or "").strip()
    parts = []
    for number, file in enumerate(files.files):
        for batch in file.batches(files.columns):
            runs = Rows.of(batch, files.meter_column, number).runs
            chosen = runs["meter"].str.to_lowercase() == wanted.lower()
            if chosen.any():
                mine = batch.filter(np.repeat(chosen.to_numpy(), runs["count"].to_numpy()))
                parts.append(Rows.of(mine, files.meter_column, number))
    if not parts:
        message = f"No meter {quoted(wanted)} in {files.meter_column!r}. Check {option('meter')}."
        raise BadInput("meter", message)
    rows = Rows.joined(parts).by_meter()
    rows = rows.meter(rows.ids.index_of(wanted) or 0)
    hours = read_as_file(rows, with_time_columns(_first_layout(files), rows), _weather(files))
    understood = replace(hours.understood, meter=rows.ids[0], meter_column=files.meter_column)
    return replace(hours, understood=understood)


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]


def spread(values: Integers, most: int) -> list[int]:
    """Pick evenly spaced values, the first and the last among them."""
    return np.unique(values[np.linspace(0, len(values) - 1, most).astype(np.int64)]).tolist()


def _first_layout(files: FleetFiles) -> Layout:
    options = files.inputs.options.model_copy(update={"meter": None})
    zone = find_zone(options.timezone) if options.timezone else None
    return Layout(options, files.csv, files.meter_column, files.options.group_by, zone=zone)


def _weather(files: FleetFiles) -> list[MeterFile]:
    return [*(MeterFile(it.name, it.read_bytes()) for it in files.inputs.temperature), *files.inputs.weather]


@contextmanager
def _workplace(work: Path | None, name: str) -> Iterator[Path]:
    if work is None:
        with TemporaryDirectory(prefix="wattcast-") as temporary:
            yield Path(temporary)
        return
    if not (work / name).exists():
        shutil.rmtree(work, ignore_errors=True)  # of other inputs
    try:
        yield work / name
    except BadInput:
        shutil.rmtree(work, ignore_errors=True)  # the same run would fail again
        raise
    shutil.rmtree(work)


def _candidates(partitions: Partitions | FramePartitions) -> tuple[list[Rows], list[Rows]]:
    """Pick meters from all over the fleet: those with at least the usual number of rows, and shorter ones."""
    full: list[tuple[int, Rows]] = []
    short: list[tuple[int, Rows]] = []
    for partition in spread(np.arange(len(partitions)), CANDIDATE_PARTITIONS):
        rows = partitions.load(partition).by_meter()
        is_full = rows.counts >= np.median(rows.counts)
        for found, chosen in ((full, is_full), (short, ~is_full & (rows.counts > HOURS_PER_DAY))):
            if chosen.any():
                found += enumerate(map(rows.meter, spread(np.flatnonzero(chosen), CANDIDATES_EACH)))
    return [rows for _, rows in sorted(full, key=lambda pair: pair[0])], [rows for _, rows in short]
