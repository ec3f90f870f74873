"""Turn many meters' time columns into UTC. The meter reader sees each distinct stamp once."""

from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from threading import Lock

import numpy as np
import polars as pl
from cachetools import LRUCache, cached

from wattcast.bounds import FIRST_YEAR, LAST_YEAR
from wattcast.errors import BadInput
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.layout import Layout, Plain
from wattcast.meters.tables.table import Table, tidy
from wattcast.meters.times.clock import to_utc
from wattcast.meters.times.offsets import clock_changes
from wattcast.meters.times.timeline import Timeline, find_timeline
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR

EARLIEST, LATEST = ((year - 1970) * 365 * MS_PER_DAY for year in (FIRST_YEAR + 1, LAST_YEAR - 1))
AROUND_A_CHANGE = 2 * MS_PER_HOUR
NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Stamps:
    times: Integers  # milliseconds
    lengths: Floats | None  # where the file gives both ends; NaN beside a clock change
    void: Integers  # rows whose reading has no place in time
    odd: Integers  # rows that only the meter reader can place
    timeless: Integers  # those of them whose time is unreadable or impossible


def place_rows(rows: Rows, layout: Layout, plain: Plain) -> Stamps:
    cells = rows.cells.select(layout.time_columns)
    if cells.width == 1 and isinstance(kind := cells.dtypes[0], pl.Datetime):
        per_millisecond = {"ms": 1, "us": 10**3, "ns": 10**6}[kind.time_unit]
        column = cells.to_series().to_physical().fill_null(np.iinfo(np.int64).max)
        times = np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])  # far quicker than Polars
        times, odd = _within_limits(np.floor_divide(times, per_millisecond, out=times))
        stamps = Stamps(times, None, NO_ROWS, odd, odd)
        return stamps if kind.time_zone else _from_wall_clock(stamps, rows, plain)

    own, place = _number_distinct(cells)
    both = pl.concat([plain.stamps, own.cast({pl.Categorical: pl.String})], how="vertical_relaxed")
    distinct, among_both = _number_distinct(both)
    place = among_both[plain.stamps.height :][place]
    sampled, timeline = _timeline(plain.stamps, layout), _timeline(distinct, layout)
    # The same dates must be read alike in every partition, whatever others stand beside them.
    if not np.array_equal(timeline.wall[: plain.stamps.height], sampled.wall, equal_nan=True):
        raise BadInput("date_order", "The dates are written in more than one way.")
    naive = bool(np.isnan(timeline.offset).all())
    moments, odd = _within_limits(timeline.wall if naive else timeline.wall - timeline.offset)
    unsure = distinct.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy().copy()
    unsure[odd] = True
    if not naive and layout.options.timezone is None:  # other offsets mean a site in another zone
        changes, offsets = _changes(layout.zone or UTC, moments)
        unsure |= offsets[np.searchsorted(changes, moments, side="right")] != timeline.offset
    if naive and timeline.midnight is not None:  # numbered intervals can count a day of 25 hours
        for change in _changes(plain.stamp_zone, moments)[0]:
            unsure |= np.abs(moments - change) < 2 * MS_PER_DAY

    lengths = None if timeline.length is None else timeline.length[place]
    odd_rows = np.flatnonzero(unsure[place])
    stamps = Stamps(moments[place], lengths, NO_ROWS, odd_rows, odd_rows[np.isin(place[odd_rows], odd)])
    return _from_wall_clock(stamps, rows, plain) if naive else stamps


def _number_distinct(cells: pl.DataFrame) -> tuple[pl.DataFrame, Integers]:
    """Give the distinct rows in their order, and each row's place among them."""
    texts = cells.to_series()
    if cells.width == 1 and texts.dtype in (pl.String, pl.Categorical) and not texts.has_nulls():
        if texts.dtype == pl.String:  # coded, at a third of a join's cost
            texts = texts.cast(pl.Categorical(pl.Categories.random()))
        distinct = texts.unique(maintain_order=True)
        places = np.empty((codes := distinct.to_physical().to_numpy()).max() + 1, np.int64)
        places[codes] = np.arange(len(codes))
        return distinct.cast(pl.String).to_frame(), places.take(texts.to_physical().to_numpy())
    numbered = cells.unique(maintain_order=True).with_row_index("\0place")
    joined = cells.join(numbered, on=cells.columns, how="left", nulls_equal=True, maintain_order="left")
    return numbered.drop("\0place"), joined["\0place"].to_numpy().astype(np.int64)


# Most partitions have the very same stamps.
@cached(LRUCache(8), lambda stamps, layout: (stamps.hash_rows().to_numpy().tobytes(), layout), Lock())
def _timeline(stamps: pl.DataFrame, layout: Layout) -> Timeline:
    timeline = find_timeline(Table(tidy(stamps)), layout.options, [])
    if timeline is None:
        raise BadInput("file", "The time columns cannot be read apart from the readings.")
    return timeline


def _within_limits(times: Integers | Floats) -> tuple[Integers, Integers]:
    """Replace impossible times with a stand-in. Also gives their rows."""
    if times.min() > EARLIEST and times.max() < LATEST:
        return times.astype(np.int64, copy=False), NO_ROWS
    possible = (times > EARLIEST) & (times < LATEST)
    stand_in = times[possible.argmax()] if possible.any() else 0
    return np.where(possible, times, stand_in).astype(np.int64), np.flatnonzero(~possible)


def _changes(zone: tzinfo, times: Integers) -> tuple[Integers, Integers]:
    return clock_changes(zone, int(times.min()), int(times.max()))


def _from_wall_clock(stamps: Stamps, rows: Rows, plain: Plain) -> Stamps:
    """Convert local times to UTC. Those around a clock change go through the meter reader."""
    wall = stamps.times
    changes, offsets = _changes(plain.stamp_zone, wall)
    if not len(changes):
        return replace(stamps, times=wall - offsets[0])
    shown = changes + np.maximum(offsets[:-1], offsets[1:])  # by the clock, once the change is over
    edges = np.column_stack([shown - MS_PER_HOUR - AROUND_A_CHANGE, shown + AROUND_A_CHANGE]).ravel()
    period = np.searchsorted(edges, wall, side="right")  # odd numbers lie around a change
    times = wall - offsets[period // 2]
    near = np.flatnonzero(period & 1)
    if stamps.lengths is not None:
        stamps.lengths[near] = np.nan

    # Around a change most meters have the same stamps, so each sequence of them is placed once.
    owners = rows.owners(near)
    visits = pl.DataFrame({"meter": owners, "period": period[near], "wall": wall[near], "row": near})
    visits = visits.group_by("meter", "period").agg("wall", "row").group_by("wall").agg("row")
    void, odd = [NO_ROWS], [stamps.odd]
    for pattern, row_lists in zip(visits["wall"], visits["row"], strict=True):
        alike = row_lists.explode(empty_as_null=False).to_numpy().reshape(-1, len(pattern))
        placed = _place_pattern(pattern.to_numpy(), plain)
        if placed is None:
            odd.append(alike[:, 0])
        else:
            lost = np.isnan(placed)
            times[alike[:, ~lost]] = placed[~lost]
            void.append(alike[:, lost].ravel())
    backwards = np.add.reduceat(np.r_[np.diff(wall) < 0, False], rows.starts, dtype=np.int64)
    odd.append(near[(4 * backwards > rows.counts)[owners]])  # the reader goes by the rows' direction
    return replace(stamps, times=times, void=np.concatenate(void), odd=np.concatenate(odd))


def _place_pattern(wall: Integers, plain: Plain) -> Floats | None:
    """Place the stamps around a clock change. None if that depends on the readings or on other rows."""
    if np.unique(wall, return_counts=True)[1].max() > 2 or np.sign(np.diff(wall)).sum() < 0:
        return None
    unknown = np.full(len(wall), np.nan)
    timeline = Timeline("", wall.astype(np.float64), unknown, plain.edge)
    return to_utc(timeline, np.arange(len(wall)), np.zeros(len(wall)), plain.stamp_zone, [])
