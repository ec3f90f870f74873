"""Hand one meter's rows to the meter reader as a file of their own. This is slow, but takes any meter."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.sources.csv_file import CsvForm
from wattcast.meters import MeterFile, MeterHours, read_meter
from wattcast.meters.formats import load_table
from wattcast.meters.readings.own_columns import set_aside
from wattcast.meters.source import Source
from wattcast.meters.types import ValueKind
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURLY


def read_as_file(meter: Rows, layout: Layout, weather: Sequence[MeterFile] = ()) -> MeterHours:
    files = [_file(cells, layout) for cells in _by_delivery(meter, layout)]

    def read(values: ValueKind | None) -> tuple[MeterHours, bool, Floats]:
        hours = read_meter(files, layout.options.model_copy(update={"values": values}), weather)
        return hours, hours.understood.counter, hours.at(HOURLY).load

    hours = layout.among_counters(read)
    if hours.start is None:
        raise BadInput("file", "The readings have no times. A fleet needs a meter, a time and a number.")
    return hours


def source_of(meter: Rows, layout: Layout) -> Source | None:
    """Let the meter reader find a meter's columns. None if it cannot; reading the meter then tells why."""
    with suppress(BadInput, pl.exceptions.PolarsError):
        table = set_aside(load_table(_file(meter.cells, layout)), layout.options.covariates)
        return Source(table, layout.options, layout.zone, [])
    return None


def with_time_columns(layout: Layout, meter: Rows) -> Layout:
    if layout.time_columns or not (source := source_of(meter, layout)) or not source.timeline:
        return layout
    names = tuple(name for name in meter.cells.columns if name in source.timeline.columns)
    return replace(layout, time_columns=names)


def as_file(cells: pl.DataFrame, csv: CsvForm | None, name: str = "") -> MeterFile:
    """Write some of a fleet's rows as its own files are written: as `csv`, or else as Parquet."""
    if csv:
        return MeterFile(name, (csv.title + cells.write_csv(separator=csv.separator)).encode())
    content = io.BytesIO()
    cells.write_parquet(content, compression="uncompressed", statistics=False)
    return MeterFile(name, content.getvalue())


def _file(cells: pl.DataFrame, layout: Layout) -> MeterFile:
    return as_file(cells.drop(layout.group_column or [], strict=False), layout.csv)


def _by_delivery(meter: Rows, layout: Layout) -> list[pl.DataFrame]:
    """Split a meter's rows before each file that gives an earlier file's time again, and so corrects it."""
    if not layout.time_columns or meter.runs["file"].n_unique() == 1:
        return [meter.cells]
    files = np.repeat(meter.runs["file"].to_numpy(), meter.runs["count"].to_numpy())
    stamps = pl.DataFrame({"time": meter.cells.select(layout.time_columns).to_struct(), "file": files})
    correcting = stamps.filter(pl.col("file") > pl.col("file").min().over("time"))["file"].to_numpy()
    edges = [0, *np.searchsorted(files, np.unique(correcting)).tolist(), len(files)]
    return [meter.cells[first:stop] for first, stop in pairwise(edges)]
