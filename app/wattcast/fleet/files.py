"""A fleet's Parquet or CSV files, as tables that are read a batch at a time."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.phrases import listed
from wattcast.meters.tables.table import unique_names

SUFFIXES = (".parquet", ".pq", ".csv", ".tsv")
SEPARATORS = ",;\t|"
LONGEST_HEADER = 65_536  # bytes
BATCH_ROWS = 250_000
UUID_BYTES = 16


@dataclass(frozen=True)
class FleetFile:
    path: Path
    separator: str | None  # None for Parquet
    columns: tuple[str, ...]
    kinds: tuple[str, ...]  # of Parquet's columns

    @classmethod
    def open(cls, path: Path) -> "FleetFile":
        with path.open("rb") as stream:
            first_line = stream.readline(LONGEST_HEADER)
        with _refusing_damage(path):
            if first_line.startswith(b"PAR1"):
                schema = pl.read_parquet_schema(path)
                separator, names = None, list(schema)
                kinds = [
                    "a number" if it.is_numeric() or it == pl.Null else str(it) for it in schema.values()
                ]
            else:
                header = first_line.decode("utf-8-sig")
                if header.lstrip().startswith(("{", "[", "<")):
                    raise ValueError("it is JSON or XML")
                separator = max(SEPARATORS, key=header.count)
                names = next(csv.reader([header], delimiter=separator, skipinitialspace=True), [])
                kinds = ["text"] * len(names)
        return cls(path, separator, tuple(unique_names(names)), tuple(kinds))

    @property
    def folder_keys(self) -> dict[str, str]:
        """What folders such as `region=north` say of every row."""
        pairs = (part.partition("=") for part in self.path.parent.parts)
        return {key: unquote(value) for key, sign, value in pairs if sign and key not in self.columns}

    def batches(self, columns: Sequence[str], rows: int = BATCH_ROWS) -> Iterator[pl.DataFrame]:
        with _refusing_damage(self.path):
            yield from self._table.select(columns).collect_batches(chunk_size=rows)

    def slice(self, columns: Sequence[str], first: int, count: int) -> pl.DataFrame:
        with _refusing_damage(self.path):
            return self._table.select(columns).slice(first, count).collect()

    @cached_property  # so that Parquet's footer is parsed once, not for each slice
    def _table(self) -> pl.LazyFrame:
        if self.separator is None:
            table = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        else:  # as text, so that ids keep their zeros and the meter reader decides what is a number
            table = pl.scan_csv(self.path, separator=self.separator, infer_schema=False, glob=False)
        schema = table.collect_schema()
        table = table.rename(dict(zip(schema, self.columns, strict=True)))
        kinds = dict(zip(self.columns, schema.values(), strict=True))
        table = table.with_columns(
            _as_text(table, name, kind) for name, kind in kinds.items() if kind in (pl.Binary, pl.Duration)
        )
        return table.with_columns(pl.lit(value).alias(key) for key, value in self.folder_keys.items())


@dataclass(frozen=True)
class FleetFiles:
    files: tuple[FleetFile, ...]
    meter_column: str
    group_column: str | None = None

    def __post_init__(self) -> None:
        first = self.files[0]
        for file in self.files:
            if (file.separator, set(file.columns)) != (first.separator, set(first.columns)):
                raise BadInput(
                    "file",
                    f"{file.path} has another format or other columns than {first.path}. "
                    "A fleet's files must be alike; move the others elsewhere.",
                )
            for column, kind in zip(file.columns, file.kinds, strict=True):
                if kind != (usual := first.kinds[first.columns.index(column)]):
                    message = f"{column!r} is {kind} in {file.path}, but {usual} in {first.path}."
                    raise BadInput("file", f"{message} Write the files alike.")
            names = [*file.columns, *file.folder_keys]
            for option, name in (("meter_column", self.meter_column), ("group_by", self.group_column)):
                if name is not None and name not in names:
                    flag = option.replace("_", "-")
                    message = f"{file.path} has no column {name!r}. Give --{flag} as one of {listed(names)}."
                    raise BadInput(option, message, names)

    @property
    def separator(self) -> str | None:
        return self.files[0].separator

    @property
    def columns(self) -> list[str]:
        """The meter column comes first."""
        names = [self.meter_column, *self.files[0].columns, self.group_column]
        return list(dict.fromkeys(filter(None, names)))

    def identity(self) -> object:
        """Changes when any file is added, removed or written."""
        stats = [(file.path.resolve(), file.path.stat()) for file in self.files]
        return self.columns, [
            (path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats
        ]


def list_files(path: Path) -> list[Path]:
    """A folder's tables at any depth, by name, less the empty, the hidden and a writer's `_SUCCESS`."""
    if not path.is_dir():
        return [path]
    found = sorted(
        each
        for each in path.rglob("*")
        if each.suffix.lower() in SUFFIXES and each.is_file() and each.stat().st_size
        if not any(part.startswith((".", "_")) for part in each.relative_to(path).parts)
    )
    if not found:
        raise BadInput(
            "file", f"The folder {path} holds no file with content that ends in {', '.join(SUFFIXES)}."
        )
    return found


def _as_text(table: pl.LazyFrame, name: str, kind: pl.DataType) -> pl.Expr:
    """Bytes are a UUID, or text from an older writer. Any others, and durations, are no reading."""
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


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, csv.Error) as error:
        raise BadInput(
            "file",
            f"{path} cannot be read as part of a fleet ({str(error).partition(chr(10))[0][:120]}). "
            "That needs Parquet, or CSV in UTF-8 with its header on the first line.",
        ) from error
