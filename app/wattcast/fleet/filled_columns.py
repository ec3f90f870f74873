"""Which of the columns that could hold the load each meter fills, as with one tariff or two."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from wattcast.fleet.rows import Rows
from wattcast.meters.choice import Rank, rank
from wattcast.meters.types import Flags


def possible_loads(columns: Sequence[str], chosen: Collection[str]) -> list[str]:
    return [name for name in columns if name in chosen or rank(name) >= Rank.ENERGY]


def filled_columns(rows: Rows, names: Sequence[str]) -> Flags:
    """(meters, columns): whether any of the meter's rows has a number there."""
    return np.column_stack(
        [np.logical_or.reduceat(_has_number(rows.cells[name]), rows.starts) for name in names]
    )


def _has_number(cells: pl.Series) -> Flags:
    found = (
        cells.cast(pl.Float64).is_finite()
        if cells.dtype.is_numeric()
        else cells.cast(pl.String).str.contains(r"\d")
    )
    return found.fill_null(False).to_numpy()
