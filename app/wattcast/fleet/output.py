"""Write a fleet's rows, which may be too many to hold, from its partitions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Final

import polars as pl
from polars.exceptions import ComputeError

from wattcast import writing
from wattcast.errors import BadInput
from wattcast.fleet.ahead import map_ahead
from wattcast.fleet.workers.work import Results
from wattcast.reports.formats import csv_bytes

COMPRESSION: Final = "snappy"  # forecasts hardly compress, so a quick codec loses little
TABLES_AT_ONCE = 3


@dataclass(frozen=True)
class Output:
    target: Path | BinaryIO
    form: str = "parquet"  # or csv, json or table
    is_folder: bool = False  # of a Parquet or CSV file for each partition

    def write(self, content: bytes) -> None:
        with self._open() as stream:
            stream.write(content)

    def write_rows(self, results: Results, name: str = "rows") -> None:
        if self.is_folder and self._path:
            _write_folder(results.each(name), self.form, self._path)
            return
        with self._open() as stream:
            if self.form == "parquet":
                results.scan(name).sink_parquet(stream, compression=COMPRESSION)
            elif self.form == "csv":
                tables = enumerate(results.each(name))
                stream.writelines(map_ahead(lambda it: csv_bytes(it[1], not it[0]), tables, TABLES_AT_ONCE))
            else:
                for at, table in enumerate(filter(len, results.each(name))):
                    stream.write(b"," if at else b"[")
                    stream.write(table.write_json().encode()[1:-1])
                stream.write(b"]\n")

    def list_failures(self, failed: pl.DataFrame) -> Path | None:
        """Write the failed meters to a file beside the output, if there are any, and give its name."""
        if self._path is None:
            return None
        listing = writing.free_name(self._path.parent / f"{self._path.name}.failed.csv")
        if not len(failed):
            writing.discard(listing)  # an earlier run's
            return None
        writing.write_file(listing, csv_bytes(failed), signed=True)
        return listing

    @contextmanager
    def work_folder(self, inputs: Sequence[Path]) -> Iterator[Path | None]:
        """Claim a folder beside the output, and check the output now rather than after hours of work."""
        if (path := self._path) is None:
            yield None
            return
        if any(writing.lies_in(path, folder) for folder in inputs):
            message = "The output would lie in the fleet's folder and be read next time. Move it."
            raise BadInput("output", message)
        if any(writing.same_file(path, each) for each in inputs):
            message = f"The output would overwrite {path}, which is read. Choose another name."
            raise BadInput("output", message)
        if self.is_folder:
            _earlier_output(path)
        with writing.claim(path) as folder:
            yield folder / "wattcast.work"

    @property
    def _path(self) -> Path | None:
        """The target, unless it is a stream, a pipe or a device."""
        return self.target if isinstance(self.target, Path) and not writing.is_stream(self.target) else None

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        target = self.target
        with (
            writing.write_errors(target if isinstance(target, Path) else "to standard output", ComputeError),
            writing.replacing(target) if isinstance(target, Path) else nullcontext(target) as stream,
        ):
            yield stream
            stream.flush()


def _write_folder(tables: Iterator[pl.DataFrame], form: str, folder: Path) -> None:
    """Write a file for each partition, in place of an earlier run's."""
    with writing.write_errors(folder, ComputeError), writing.staging(folder) as staged:
        for at, table in enumerate(filter(len, tables)):
            path = staged / f"part-{at:05}.{form}"
            if form == "parquet":
                table.write_parquet(path, compression=COMPRESSION)
            else:
                path.write_bytes(csv_bytes(table))
            writing.sign(path)
        writing.publish(staged, folder.resolve(), _earlier_output(folder))


def _earlier_output(folder: Path) -> list[Path]:
    """List the parts and receipts that an earlier run left. Refuses a folder that holds anything else."""
    signatures = writing.receipts(folder)
    parts = sorted(set(folder.glob("*")) - set(signatures))
    for path in parts:
        if not (path.name.startswith("part-") and writing.is_ours(path)):
            message = f"{folder} holds {path.name}, which is not a part as wattcast left it."
            cure = "Choose a new folder or, if version 0.2 wrote this one, empty it once."
            raise BadInput("output", f"{message} {cure}")
    return parts + signatures
