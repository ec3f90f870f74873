"""Turn many meters' cells into arrays, and find the meters whose cells are not plain enough for that."""

from contextlib import suppress

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.fleet.reading.readings import LENGTH, NO_GAP, Readings
from wattcast.fleet.reading.stamps import place_rows
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.readings.channels import MOST_KINDS
from wattcast.meters.readings.own_columns import own_value
from wattcast.meters.tables.numbers import find_no_readings
from wattcast.meters.times.timeline import STRAY_DAYS
from wattcast.meters.types import DecimalMark
from wattcast.meters.vocabulary import NO_READING
from wattcast.meters.words import says, unit_in
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR


def plain_readings(rows: Rows, layout: Layout, plain: Plain) -> tuple[Readings, Flags, Flags]:
    """Give all meters' readings in order of time.

    Marks the meters that must be read as a file instead, and those of them that have a wrong time.
    """
    stamps = place_rows(rows, layout, plain)
    columns, odd = {}, [stamps.odd, _rows_with_telling_labels(rows.cells, plain)]
    for name, mark in plain.marks.items():
        cells = rows.cells[name]
        if layout.counter and cells.dtype == pl.Float32:  # its differences need the decimals that were meant
            cells = cells.cast(pl.String).cast(pl.Float64)
        columns[name], unread = _numbers(cells, mark)
        blanks = find_no_readings(columns[name], Segments(rows.counts))
        if name in plain.own_columns:
            unread = _read_words(cells, columns[name], np.r_[unread, blanks])
        else:
            columns[name][blanks] = np.nan
        odd.append(unread)
    for channel, unit in plain.loads.items():
        if unit and unit.kilo != 1:
            columns[channel.column] *= unit.kilo
    if stamps.lengths is not None:
        columns[LENGTH] = stamps.lengths
        odd.append(np.flatnonzero(stamps.lengths > MS_PER_HOUR))  # perhaps a total
    readings = Readings(rows.counts, np.arange(len(rows.ids)), stamps.times, columns)
    is_odd = (readings.tally(np.concatenate(odd)) > 0) | (readings.tally(stamps.void) == rows.counts)
    mistimed = readings.tally(stamps.timeless) > 0
    readings = readings.without_rows(stamps.void[~is_odd[readings.owners(stamps.void)]])
    readings, clashes = readings.in_order().once_each()
    far = STRAY_DAYS * MS_PER_DAY
    if (is_long := readings.spans > far).any():
        mistimed |= readings.have((readings.gaps > far) & (readings.gaps != NO_GAP))
    return readings, is_odd | clashes | is_long, mistimed


def _numbers(cells: pl.Series, mark: DecimalMark | None) -> tuple[Floats, Integers]:
    """Also gives the rows that hold anything but a bare number or a blank."""
    unread = np.empty(0, np.int64)
    if not cells.dtype.is_numeric():
        text = cells.cast(pl.String)
        if mark == "comma":
            cells = text.str.replace(",", ".", literal=True)
        cells = cells.cast(pl.String).cast(pl.Float64, strict=False)
        doubtful = cells.is_null() & text.is_not_null()
        if mark != "point":
            doubtful |= text.str.contains(".", literal=True).fill_null(False)
        rows = doubtful.arg_true()
        if doubtful.any() and (padded := text.str.starts_with(" ")).any() and padded.drop_nulls().all():
            return _numbers(text.str.strip_chars(), mark)
        is_blank = text.gather(rows).str.strip_chars().str.to_lowercase().is_in(list(NO_READING))
        unread = rows.filter(~is_blank).to_numpy().astype(np.int64)
    return cells.cast(pl.Float64).to_numpy(writable=True), unread


def _read_words(cells: pl.Series, values: Floats, unread: Integers) -> Integers:
    """Fill in the yes and no of one of the user's own columns. Gives the rows that are still unread."""
    words, meanings = cells.gather(unread).cast(pl.String), {}
    for word in words.unique(maintain_order=True).head(MOST_KINDS):
        with suppress(BadInput):
            meanings[word] = own_value(word, cells.name)
    values[unread] = words.replace_strict(meanings, default=None, return_dtype=pl.Float64).to_numpy()
    return unread[np.isnan(values[unread])]


def _rows_with_telling_labels(cells: pl.DataFrame, plain: Plain) -> Integers:
    """Find the rows with another flag, unit or direction than the sampled meters had."""
    found = [np.empty(0, np.int64)]
    for name, usual in plain.usual_labels.items():
        others = [label for label in cells[name].unique().cast(pl.String) if label != usual]
        if says(name, "unit") or unit_in(usual or ""):
            telling = others
        elif says(name, "status", "invalid"):
            telling = [label for label in others if label and not says(label, "estimated")]
        elif len(others) <= MOST_KINDS:
            concepts = ("invalid", "import", "export", "net", "not load")
            telling = [label for label in others if label and (says(label, *concepts) or unit_in(label))]
        else:
            continue
        if telling:
            labels = cells[name].cast(pl.String)
            matches = labels.is_in(pl.Series(telling, dtype=pl.String).implode(), nulls_equal=True)
            found.append(matches.arg_true().to_numpy().astype(np.int64))
    return np.concatenate(found)
