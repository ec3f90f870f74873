"""Run one task on every partition, and keep each partition's result as soon as it is there."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import polars as pl

from wattcast.errors import SPELLING, Spelling, spelling
from wattcast.fleet.fetched import Fetched
from wattcast.fleet.opening import Fleet, fingerprint
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.reading.meters import Meters, read_meters
from wattcast.fleet.weather import FleetWeather
from wattcast.progress import Advance
from wattcast.writing import write_errors

GROUP_BYTES = 16_000_000  # Polars holds a row group several times over while it writes

Tables = dict[str, pl.DataFrame]


class Task(Protocol):
    """What to do with a partition's meters. Its `repr` must name all else that its result depends on."""

    def __call__(self, meters: Meters) -> Tables: ...


@dataclass(frozen=True)
class Work:
    """All that a thread, a process or another machine needs to do a task on a partition's rows."""

    task: Task
    layout: Layout
    fetched: Fetched | None = None
    spell: Spelling = field(default_factory=SPELLING.get)

    def run(self, rows: Rows) -> Tables:
        with spelling(self.spell):
            meters = read_meters(rows, self.layout)
            meters.add_weather(self.fetched)
            tables = self.task(meters)
        failed = [(meters.ids[place], reason) for place, reason in sorted(meters.reasons.items())]
        notes = [("", len(meters.ids)), *(+meters.notes).items()]  # the first counts all meters
        return tables | {
            "failed": pl.DataFrame(failed, {"meter": pl.String, "reason": pl.String}, orient="row"),
            "notes": pl.DataFrame(notes, {"note": pl.String, "meters": pl.Int64}, orient="row"),
        }


@dataclass(frozen=True)
class Workers:
    """Somewhere to run work, and how many partitions at once keep it busy."""

    run: Callable[[Work, Rows], Tables]
    at_once: int
    stop: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Results:
    """The tables that a task gave for each partition. They stay on the disk, unless the fleet is a frame."""

    parts: Sequence[Path | Tables]  # a folder of tables, or the tables themselves
    folder: Path | None  # that holds those folders
    resumed: int  # partitions that an earlier run had finished

    def each(self, name: str) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield pl.read_parquet(_path(part, name).read_bytes()) if isinstance(part, Path) else part[name]

    def in_batches(self, name: str, rows: int) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            table = replace(self, parts=[part]).scan(name)
            for first in range(0, table.select(pl.len()).collect().item(), rows):
                yield table.slice(first, rows).collect()

    def scan(self, name: str) -> pl.LazyFrame:
        if paths := [_path(part, name) for part in self.parts if isinstance(part, Path)]:
            return pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        return pl.concat(self.each(name)).lazy()


def run_task(
    fleet: Fleet,
    task: Task,
    workers: Workers,
    advance: Advance,
    weather: FleetWeather | None = None,
) -> Results:
    """Run the task on each partition that is not done yet. `advance` is told the rows of each."""
    home = fleet.folder and fleet.folder / fingerprint(fleet.reading, task, weather and weather.lacks)
    partitions, work = range(len(fleet.partitions)), Work(task, fleet.layout)
    resumed = sum((home / str(at)).exists() for at in partitions) if home else 0

    def tables_of(partition: int) -> Tables:
        own = replace(work, fetched=weather.of_partition(partition)) if weather else work
        return workers.run(own, fleet.partitions.load(partition))

    def finish(partition: int) -> Path | Tables:
        if home is None:
            return tables_of(partition)
        if not (folder := home / str(partition)).exists():
            save_tables(tables_of(partition), folder)
        return folder

    with ThreadPoolExecutor(workers.at_once) as threads:
        try:
            futures = {threads.submit(finish, at): at for at in partitions}
            for done in as_completed(futures):
                done.result()  # raises a partition's error at once
                advance(fleet.partitions.rows_in(futures[done]))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            workers.stop()
            raise
    fleet.partitions.check_unchanged()
    return Results([future.result() for future in futures], home, resumed)


def _path(folder: Path, name: str) -> Path:
    return folder / f"{name}.parquet"


def save_tables(tables: Tables, folder: Path) -> None:
    """Save a partition's tables in a folder that appears whole or not at all."""
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    for name, table in tables.items():
        path = _path(unfinished, name)  # opened here, which is quicker than letting Polars do it
        with write_errors(path, pl.exceptions.ComputeError), path.open("wb") as file:
            rows = len(table) * GROUP_BYTES // max(int(table.estimated_size()), GROUP_BYTES) + 1
            table.write_parquet(file, compression="uncompressed", statistics=False, row_group_size=rows)
    unfinished.replace(folder)
