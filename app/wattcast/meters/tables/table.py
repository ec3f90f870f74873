"""The one shape that every format is brought to: named columns of text, and what stood above them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property

import numpy as np
import polars as pl

from wattcast.meters.tables.cells import Kind, sample, usual_kind
from wattcast.meters.types import DecimalMark, Ints

Row = Sequence[str | None]
UNNAMED = "column"
SECTION = "section"  # the column that says which sheet a row came from, or which heading it stood under


@dataclass(frozen=True, eq=False)
class Table:
    cells: pl.DataFrame  # text, null where empty
    title: Sequence[Row] = ()
    step: int | None = None  # the length of a numbered interval, where the format states it
    stamp_zone: tzinfo | None = None  # the clock of stamps with no offset, where the format fixes it
    site_zone: tzinfo | None = None
    names_site_zone: bool = True  # False where the format gives only offsets, which several zones share
    usual_mark: DecimalMark | None = None  # settles 1,234 where nothing else does
    file_starts: tuple[int, ...] = (0,)  # the first row of each file that was stacked into this table

    @cached_property
    def samples(self) -> dict[str, list[str]]:
        return {column.name: sample(column) for column in self.cells}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: usual_kind(cells) for name, cells in self.samples.items()}

    def columns_of(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def file_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.file_starts, rows, side="right")


def stack(tables: Sequence[Table]) -> Table:
    """Tables with the same columns as one, so that an hour or a counter can run from one into the next."""
    if len(tables) == 1:
        return tables[0]
    starts = np.cumsum([0, *(table.cells.height for table in tables[:-1])])
    cells = pl.concat([table.cells for table in tables])
    return replace(tables[0], cells=cells, file_starts=tuple(starts.tolist()))


def unique_names(labels: Row) -> list[str]:
    names = [" ".join((label or "").split()) or f"{UNNAMED} {at}" for at, label in enumerate(labels, 1)]
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        # Polars would take ^...$ or * for a pattern of names.
        name = names[at] = name.lstrip("^*") or UNNAMED
        while seen[names[at]]:
            seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
        seen[names[at]] += 1
    return names


def tidy(cells: pl.DataFrame) -> pl.DataFrame:
    """Text without padding, or the marks that keep it text in a spreadsheet; null where nothing is left."""
    text = pl.all().cast(pl.String).str.replace_many({"\xa0": " ", "\u202f": " "})
    return cells.select(text.str.strip_chars(" \t\n\0\ufeff'\"=").replace("", None))
