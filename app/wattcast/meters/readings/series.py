"""Turn a channel's cells into readings in one unit, sorted by time, with no time twice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wattcast.errors import BadInput, Note, option, quoted
from wattcast.meters.phrases import ONE_METER_ADVICE, counted, day_of, guessed, left_out, listed
from wattcast.meters.readings.channels import Channel, neighbour
from wattcast.meters.readings.flags import without_invalid
from wattcast.meters.tables.numbers import read_numbers
from wattcast.meters.tables.table import Table
from wattcast.meters.tables.title import title_unit
from wattcast.meters.times.clock import to_utc
from wattcast.meters.times.timeline import Timeline
from wattcast.meters.words import COMMON_UNITS, find_unit, says, unit_in
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, Unit

MOST_UNITS = 50


@dataclass(frozen=True, eq=False)
class Series:
    times: Integers  # UTC
    values: Floats  # NaN where missing
    lengths: Floats | None = None  # of the interval that starts at each time, where the file states it

    def take(self, rows: Integers | Flags) -> "Series":
        if rows.dtype == bool and rows.all():
            return self
        return Series(
            self.times[rows], self.values[rows], None if self.lengths is None else self.lengths[rows]
        )


def read_values(
    table: Table, channel: Channel, options: ReadOptions, notes: list[str], flagged: bool = True
) -> tuple[Floats, pl.Series | None]:
    """The channel's numbers, and each one's unit where the rows name it.

    `flagged` says that the rows' flags are about this channel.
    """
    values, suffixes = read_numbers(table, channel.column, channel.rows, options.decimal, notes)
    values = without_invalid(table, channel, values, notes) if flagged else values
    unit_columns = [
        name
        for name in table.columns_of("text")
        if says(name, "unit") or all(len(cell) < 4 and unit_in(cell) for cell in set(table.samples[name]))
    ]
    column = neighbour(table, channel.column, unit_columns)
    if suffixes is not None or column is None:
        return values, suffixes
    return values, table.cells[column].gather(channel.rows)


def in_kilo(
    table: Table,
    channel: Channel,
    values: Floats,
    row_units: pl.Series | None,
    given: str | None,
    notes: list[str],
) -> tuple[Floats, Unit | None]:
    """Convert the values to kW or kWh. Also returns the unit that they had."""
    names: list[str] = []
    if row_units is not None:
        names = row_units.drop_nulls().unique(maintain_order=True).head(MOST_UNITS).to_list()
    by_row = {name: unit for name in names if (unit := unit_in(name))}
    if unit_in(channel.column) and row_units is not None and row_units.name != channel.column:
        by_row = {}  # a unit column can be about another column
    stated = next(iter(by_row.values()), None) or unit_in(channel.column) or unit_in(channel.label)
    if given is not None:
        unit = find_unit(given)
        if stated is not None and stated != unit:
            text = f"The file says {stated.name}, but it is read as {unit.name}, as {option('unit')} asks."
            notes.append(Note(text, "unit"))
        return values * unit.kilo, unit
    if row_units is not None and len(set(by_row.values())) > 1:
        if len({unit.is_power for unit in by_row.values()}) > 1:
            raise BadInput(
                "file", f"{quoted(channel.name)} mixes {listed(list(by_row))}. Export one of them."
            )
        scales = row_units.replace_strict({name: it.kilo for name, it in by_row.items()}, default=None)
        return values * scales.to_numpy(), stated
    if stated is None and len(names) and says(names[0], "not load"):
        message = f"The readings are in {quoted(names[0])}, which is not electricity."
        raise BadInput("unit", f"{message} Check, or give {option('unit')}.", COMMON_UNITS)
    if stated is None and (stated := title_unit(table)):
        notes.append(guessed(f"The unit, {stated.name}, comes from the text above the table", "unit"))
    return values * (stated.kilo if stated else 1), stated


def place_in_time(
    table: Table, timeline: Timeline | None, channel: Channel, values: Floats, zone: tzinfo, notes: list[str]
) -> Series:
    if timeline is None:
        return Series(np.arange(len(values)) * MS_PER_HOUR, values, np.full(len(values), float(MS_PER_HOUR)))
    cuts = np.setdiff1d(np.searchsorted(channel.rows, table.file_starts), [0, len(values)])
    times = np.concatenate(
        [
            to_utc(timeline, rows, part, zone, notes)
            for rows, part in zip(np.split(channel.rows, cuts), np.split(values, cuts), strict=True)
        ]
    )
    lengths = None if timeline.length is None else timeline.length[channel.rows]
    if lengths is not None and (lengths <= MS_PER_HOUR).any():
        totals = lengths >= MS_PER_DAY - MS_PER_HOUR
        times[totals] = np.nan
        notes += left_out(totals.sum(), "row", "for a day or longer, such as a total has")
    if (times[1:] > times[:-1]).all() and not np.isnan(times[:1]).any():
        return Series(times.astype(np.int64), values, lengths)
    # Among rows with one time, those with a value come last, and of those the latest file's. NaN sorts last.
    by_file = [_file_ranks(times, values, cuts)] if len(cuts) else []
    order = np.lexsort((*by_file, ~np.isnan(values), times))[: np.count_nonzero(~np.isnan(times))]
    times = times[order].astype(np.int64)
    series = Series(times, values[order], None if lengths is None else lengths[order])
    if (times[1:] > times[:-1]).all():
        return series
    return _once_each(series, table.file_of(channel.rows[order]), channel, notes)


def oldest_first(files: Sequence[tuple[float, float, Floats]]) -> list[int]:
    """Order a meter's files, each a first time, a last time and values, so that the newest comes last.

    What they hold decides: how far they reach, and then how many readings have come in. The order in which
    they are given counts only for files that are alike in both, and for a short file of corrections.
    """
    keys, (begin, end, most) = [], (np.inf, -np.inf, 0)
    for first, last, values in files:
        count = int(np.count_nonzero(np.nan_to_num(values)))
        corrects = begin < first and last <= end and 2 * len(values) < most
        keys.append((np.inf, 0, 0) if corrects else (last, first, count))
        begin, end, most = min(begin, first), max(end, last), max(most, len(values))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _file_ranks(times: Floats, values: Floats, cuts: Integers) -> NDArray[np.int32]:
    """For each row, its file's place from the earliest to the latest. The files begin at the `cuts`."""
    files = list(zip(np.split(np.nan_to_num(times), cuts), np.split(values, cuts), strict=True))
    order = oldest_first([(when.min(), when.max(), readings) for when, readings in files])
    ranks = np.argsort(order).astype(np.int32)
    return ranks.repeat([len(when) for when, _ in files])


def _once_each(series: Series, files: Integers, channel: Channel, notes: list[str]) -> Series:
    repeats = np.diff(series.times) == 0
    before, after = series.values[:-1], series.values[1:]
    clash = repeats & ~np.isnan(before) & ~np.isclose(before, after, rtol=1e-6, atol=0)
    clashing = np.unique(series.times[1:][clash])
    kept = series.take(np.r_[~repeats, True])
    if len(clashing) > max(len(kept.times) // 4, 4):
        raise BadInput(
            "file",
            f"{quoted(channel.name)} has different readings for the same time, {len(clashing):,} times from "
            f"{day_of(clashing[0])}, and nothing tells them apart. {ONE_METER_ADVICE}",
            code="conflict",
        )
    notes += left_out((repeats & ~clash).sum(), "row", "that repeated another")
    unsettled = np.unique(series.times[1:][clash & (np.diff(files) == 0)])
    if len(unsettled):
        notes.append(
            f"Took {counted(len(unsettled), 'time')} with two different readings as missing, the first "
            f"on {day_of(unsettled[0])}."
        )
    if settled := len(clashing) - len(unsettled):
        notes.append(f"The files disagree at {counted(settled, 'time')}; the later file is used.")
    return replace(kept, values=np.where(np.isin(kept.times, unsettled), np.nan, kept.values))
