"""A fleet's CSV file. The meter reader works out its form from its head, and Polars splits the rest."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.ahead import map_ahead
from wattcast.meters.formats.delimited import (
    SNIFFED_CHARACTERS,
    find_separator,
    has_quoted_lines,
    split_cells,
    unquote_lines,
)
from wattcast.meters.formats.text import find_encoding, text_blocks
from wattcast.meters.tables.header import find_table, refuse_moved_columns
from wattcast.meters.tables.table import tidy
from wattcast.meters.tables.title import title_unit, title_zone

BLOCKS_AT_ONCE = 3
_WITH_SECONDS = r":\d\d:(0[1-9]|[1-5]\d)"


@dataclass(frozen=True)
class CsvForm:
    encoding: str
    separator: str
    opening: str  # the lines before the readings, as they are written
    title: str  # the rows above the header, as CSV
    names: dict[int, str]  # of the columns, by their position
    repeating: tuple[int, ...]  # the positions of times in whole minutes, of which even years have few
    description: str  # what a fleet's files must agree on

    @classmethod
    def of(cls, path: Path, like: "CsvForm | None") -> "CsvForm":
        """A file that opens with the same lines as `like` need not be worked out again."""
        with path.open("rb") as stream:
            encoding = find_encoding(stream)
        first = next(_blocks(path, encoding)) + "\n"
        if like and like.opening and first.startswith(like.opening):
            return replace(like, encoding=encoding)
        if first.startswith(("{", "[", "<")):
            raise BadInput("file", "A fleet cannot be JSON or XML. Export it as Parquet or CSV.")
        head = first[: first.index("\n", min(SNIFFED_CHARACTERS, len(first) - 1))]
        separator = find_separator(head)
        cells = split_cells(head, separator)
        table = find_table(grid := tidy(cells))
        used = [at for at, column in enumerate(grid) if column.count()]
        above = grid[:, used].rows().index(table.cells.row(0)[: len(used)])
        above += sum(cell.count("\n") for row in cells.head(above).rows() for cell in row if cell)
        title = io.StringIO()
        csv.writer(title, delimiter=separator).writerows(table.title)
        names = dict(zip(used, table.cells.columns, strict=False))
        times = [at for at, name in names.items() if table.kinds.get(name) in ("date", "clock")]
        stated = filter(None, ((unit := title_unit(table)) and unit.name, title_zone(table)))
        return cls(
            encoding,
            separator,
            opening="".join(f"{line}\n" for line in head.split("\n")[:above]),
            title=title.getvalue(),
            names=names,
            repeating=tuple(at for at in times if not grid[:, at].str.contains(_WITH_SECONDS).any()),
            description=" in ".join([f"text divided by {separator!r}", *map(str, stated)]),
        )

    def batches(self, path: Path) -> Iterator[pl.DataFrame]:
        """All cells stay text, so that ids keep their zeros and the meter reader decides what is a number."""
        blocks = _blocks(path, self.encoding)
        first = self._split(next(blocks)[len(self.opening) :])  # alone, as a look at the head needs no more
        for grid in chain([first], map_ahead(self._split, blocks, BLOCKS_AT_ONCE)):
            cells = pl.DataFrame({name: grid[:, position] for position, name in self.names.items()})
            refuse_moved_columns(cells, self.names[min(self.repeating or self.names)])  # times are quickest
            may_have_blank_lines = all(column.has_nulls() for column in cells)
            yield cells.filter(pl.any_horizontal(pl.all().is_not_null())) if may_have_blank_lines else cells

    def _split(self, lines: str) -> pl.DataFrame:
        width = max(self.names) + 1
        with suppress(pl.exceptions.PolarsError):  # it is far quicker, but takes only well-formed rows
            schema = {str(at): pl.Categorical if at in self.repeating else pl.String for at in range(width)}
            quote = '"' if '"' in lines else None  # looking out for quotes takes a quarter of the time
            return pl.read_csv(
                lines.encode(), has_header=False, separator=self.separator, quote_char=quote, schema=schema
            )
        grid = split_cells(f"{self.separator * (width - 1)}\n{lines}", self.separator)
        if any(column.str.contains(r"^\d+$").any() for column in grid[:, width:]):
            raise BadInput("file", "Some rows have more cells than the header. Name every column.")
        return grid.select(pl.all().replace("", None))


def _blocks(path: Path, encoding: str) -> Iterator[str]:
    with path.open("rb") as stream:
        for lines in text_blocks(stream, encoding):
            yield unquote_lines(lines) if has_quoted_lines(lines) else lines
