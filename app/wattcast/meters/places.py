"""Read where meters are from their columns of latitude and longitude."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wattcast.meters.hourly.segments import Segments
from wattcast.meters.tables.table import Table, tidy
from wattcast.options import Place
from wattcast.runtime.tensors import Floats, Integers

COLUMN_NAMES = (("latitude", "lat"), ("longitude", "lon", "lng"))


def place_columns(columns: Sequence[str]) -> tuple[str, str] | None:
    latitude, longitude = (
        next((it for it in columns if it.lower() in names), None) for names in COLUMN_NAMES
    )
    return (latitude, longitude) if latitude and longitude else None


def place_of(table: Table, rows: Integers) -> Place | None:
    """Give the place of the meter that has these rows, if they tell it."""
    if not (names := place_columns(table.cells.columns)):
        return None
    columns = [pl.concat(table.blocks(pl.col(name), rows)) for name in names]
    latitude, longitude = last_places(columns, Segments.one(len(rows)))[:, 0].tolist()
    return None if np.isnan(latitude) else (latitude, longitude)


def last_places(columns: Sequence[pl.Series], meters: Segments) -> Floats:
    """(2, meters): the last valid latitude and longitude that each meter's rows give, rounded; or NaN."""
    degrees = np.array([_numbers(cells) for cells in columns])
    valid = (np.abs(degrees[0]) <= 90) & (np.abs(degrees[1]) <= 180)
    valid &= degrees.any(axis=0)  # exports write 0,0 for an unknown place
    last = np.maximum.reduceat(np.where(valid, np.arange(len(valid)), -1), meters.starts)
    return np.where(last >= 0, degrees[:, last].round(2) + 0.0, np.nan)


def _numbers(cells: pl.Series) -> Floats:
    counts, values = cells.rle().struct.unnest()
    text = tidy(values.to_frame()).to_series().str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False).to_numpy().repeat(counts.cast(pl.Int64).to_numpy())
