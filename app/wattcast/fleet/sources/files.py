"""A fleet's Parquet or CSV files, as tables that are read a batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import polars.selectors as cs

from wattcast.errors import BadInput, option
from wattcast.fleet.sources.csv_file import CsvForm
from wattcast.meters import MeterFile
from wattcast.meters.phrases import listed
from wattcast.meters.refusals import refusing
from wattcast.meters.tables.numbers import proven_marks
from wattcast.meters.tables.table import unique_names
from wattcast.meters.words import LABEL_LENGTH, says, unit_in
from wattcast.options import FleetOptions, ReadOptions

SUFFIXES = (".parquet", ".pq", ".csv", ".tsv")
BATCH_ROWS = 250_000
UUID_BYTES = 16


@dataclass(frozen=True)
class FleetFile:
    path: Path
    csv: CsvForm | None  # None for Parquet
    columns: dict[str, str]  # each one's kind, in words

    @classmethod
    def open(cls, path: Path, like: "FleetFile | None" = None) -> "FleetFile":
        with path.open("rb") as stream, _refusing(path):
            magic = stream.read(4)
            if magic.startswith((b"\x1f\x8b", b"PK\x03\x04")):
                message = "A fleet cannot be compressed or a workbook. Unpack it, or save it as CSV."
                raise BadInput("file", message)
            if magic == b"PAR1":
                schema = pl.read_parquet_schema(path)
                kinds = ["a number" if t.is_numeric() or t == pl.Null else str(t) for t in schema.values()]
                return cls(path, None, dict(zip(unique_names(list(schema)), kinds, strict=True)))
            form = CsvForm.of(path, like.csv if like else None)
            return cls(path, form, dict.fromkeys(form.names.values(), form.description))

    @property
    def folder_keys(self) -> dict[str, str]:
        """The columns that folders such as `region=north` supply."""
        pairs = (part.partition("=") for part in self.path.parent.parts)
        return {key: unquote(value) for key, sign, value in pairs if sign and key not in self.columns}

    def batches(self, columns: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[pl.DataFrame]:
        """Read the columns in batches, of which none is empty. `rows` is their size, for Parquet only."""
        with _refusing(self.path):
            if self.csv:
                batches = (self._select(it.lazy(), columns).collect() for it in self.csv.batches(self.path))
                yield from filter(len, batches)
            else:
                yield from filter(len, self._select(self._parquet, columns).collect_batches(chunk_size=rows))

    def slice(self, columns: Sequence[str], first: int, count: int) -> pl.DataFrame:
        """Read some rows of a Parquet file."""
        with _refusing(self.path):
            return self._select(self._parquet, columns).slice(first, count).collect()

    def _select(self, table: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
        keys = [pl.lit(value).alias(key) for key, value in self.folder_keys.items()]
        return table.with_columns(keys).select(columns)

    @cached_property  # so that the footer is parsed once, not for each slice
    def _parquet(self) -> pl.LazyFrame:
        table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        schema = table.collect_schema()
        table = table.rename(dict(zip(schema, self.columns, strict=True)))
        # A file holds a repeated text once, but each row of a table gets its own copy.
        remarks = cs.by_name([it for it in self.columns if not says(it, "meter", "time")])
        table = table.with_columns(
            (remarks & cs.string()).str.slice(0, LABEL_LENGTH),
            (remarks & (cs.categorical() | cs.enum())).cat.slice(0, LABEL_LENGTH),
        )
        kinds = zip(self.columns, schema.values(), strict=True)
        return table.with_columns(_as_text(table, *it) for it in kinds if it[1] in (pl.Binary, pl.Duration))


@dataclass(frozen=True)
class Inputs:
    paths: tuple[Path, ...]  # files or folders
    options: ReadOptions = field(default_factory=ReadOptions)
    temperature: tuple[Path, ...] = ()  # weather files
    weather: tuple[MeterFile, ...] = ()  # more of them, already opened


@dataclass(frozen=True)
class FleetFiles:
    files: tuple[FleetFile, ...]
    meter_column: str
    inputs: Inputs
    options: FleetOptions

    def __post_init__(self) -> None:
        first = self.files[0]
        for file in self.files:
            if file.columns.keys() != first.columns.keys():
                message = f"{file.path} has other columns than {first.path}."
                raise BadInput("file", f"{message} A fleet's files must be alike; move the others elsewhere.")
            for column, kind in file.columns.items():
                if kind != (usual := first.columns[column]):
                    message = f"{column!r} is {kind} in {file.path}, but {usual} in {first.path}."
                    raise BadInput("file", f"{message} Write the files alike.")
            names = [*file.columns, *file.folder_keys]
            for asked, name in (("meter_column", self.meter_column), ("group_by", self.options.group_by)):
                if name is not None and name not in names:
                    cure = f"Give {option(asked)} as one of {listed(names)}."
                    raise BadInput(asked, f"{file.path} has no column {name!r}. {cure}", names)

    @property
    def adds_up(self) -> bool:
        return self.options.total or self.options.group_by is not None

    @property
    def csv(self) -> CsvForm | None:
        return self.files[0].csv

    @property
    def columns(self) -> list[str]:
        """The meter column comes first."""
        names = [self.meter_column, *self.files[0].columns, self.options.group_by]
        return list(dict.fromkeys(filter(None, names)))

    def with_numbers(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Parse a CSV's readings where they plainly have a decimal point, since text is slow to store."""
        if not self.csv or self.inputs.options.decimal == "comma":
            return cells
        for column in cells.select(cs.string()).drop(self.options.group_by or [], strict=False):
            if _names_readings(column.name) and proven_marks(column.head(1000)) == ["point"]:
                with suppress(pl.exceptions.InvalidOperationError):  # the meter reader judges other cells
                    cells = cells.with_columns(column.cast(pl.Float64))
        return cells

    def identity(self) -> object:
        """A value that changes when any file is added, removed or written."""
        stats = [(file.path.resolve(), file.path.stat()) for file in self.files]
        return self.columns, [(path, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for path, it in stats]


def open_files(paths: Sequence[Path]) -> tuple[FleetFile, ...]:
    largest = FleetFile.open(max(paths, key=lambda path: path.stat().st_size))  # it shows the form best
    return tuple(largest if path == largest.path else FleetFile.open(path, largest) for path in paths)


def list_files(path: Path) -> list[Path]:
    """List a folder's tables at any depth, less the empty, the hidden and a writer's `_SUCCESS`."""
    if not path.is_dir():
        return [path]
    found = sorted(
        each
        for each in path.rglob("*")
        if each.suffix.lower() in SUFFIXES and each.is_file() and each.stat().st_size
        if not any(part.startswith((".", "_")) for part in each.relative_to(path).parts)
    )
    if not found:
        message = f"The folder {path} holds no file with content that ends in {', '.join(SUFFIXES)}."
        raise BadInput("file", message)
    return found


def _names_readings(name: str) -> bool:
    is_amount = says(name, "consumption", "import", "export", "energy")
    return bool(unit_in(name)) or (
        is_amount and not says(name, "time", "hour", "meter", "register", "status")
    )


def _refusing(path: Path) -> AbstractContextManager[None]:
    return refusing([str(Path(*path.parts[-2:]))])  # a whole path could be cut short before the name


def _as_text(table: pl.LazyFrame, name: str, kind: pl.DataType) -> pl.Expr:
    """Spell out bytes that are a UUID, or an older writer's text. Other bytes and durations become null."""
    column, nothing = pl.col(name), pl.lit(None, pl.String).alias(name)
    if kind != pl.Binary:
        return nothing
    first = table.select(column).head(1000).collect().to_series().drop_nulls()
    with suppress(pl.exceptions.ComputeError):
        first.cast(pl.String)
        return column.cast(pl.String)
    if (first.bin.size() != UUID_BYTES).any():
        return nothing
    return column.bin.encode("hex").str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
