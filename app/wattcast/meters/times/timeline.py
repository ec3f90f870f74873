"""Which columns tell a row's time, and which end of its interval that is."""

from dataclasses import dataclass, replace
from datetime import date, tzinfo

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.limits import check_span
from wattcast.meters.phrases import counted, day_of, left_out
from wattcast.meters.tables.cells import SAMPLE_SIZE, sample_rows
from wattcast.meters.tables.day_rows import step_of_day
from wattcast.meters.tables.table import Table
from wattcast.meters.tables.title import title_zone, zone_in
from wattcast.meters.times.numbering import Numbering, find_numbering
from wattcast.meters.times.stamps import Written, read_stamps
from wattcast.meters.times.time_columns import spell_out_times
from wattcast.meters.types import Edge
from wattcast.meters.words import fold, says, unit_in
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Flags, Floats
from wattcast.units import EPOCH, MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE, MS_PER_SECOND

MOST_TIME_COLUMNS = 12
STRAY_DAYS = 3653  # a few rows that lie ten years from all the others come from a clock that was reset


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's time in milliseconds, on the file's own clock. NaN where a row has none."""

    label: str
    wall: Floats
    offset: Floats
    edge: Edge | None = None  # None where the file does not say
    length: Floats | None = None  # of each interval, from an end column or from numbering
    midnight: Floats | None = None  # for numbered intervals, which can count the hours of a 25-hour day
    zone: tzinfo | None = None  # the clock that the file names for stamps with no offset
    columns: frozenset[str] = frozenset()


def find_timeline(
    table: Table, options: ReadOptions, notes: list[str], noted: Flags | bool = True
) -> Timeline | None:
    """Find each row's time. Returns None for a table that has no times at all.

    Of the rows that are left out, the notes count only those that are `noted`.
    """
    texts, used = spell_out_times(table)
    wanted = [label for label in texts if not says(label, "bookkeeping")]
    if any(table.kinds.get(label) != "clock" for label in wanted):
        texts = {label: texts[label] for label in wanted}
    considered = list(texts)[:MOST_TIME_COLUMNS]
    written = {
        label: read_stamps(table.blocks(texts[label]), options.date_order, notes) for label in considered
    }
    numbering = find_numbering(table, used)
    candidates = _candidates(written, numbering) or _undated(written, options.last_day)
    if not candidates:
        _refuse_unread_times(table, written)
        return None

    main, end = _pick(candidates)
    if end is not None and main.length is None:
        main = replace(main, edge="start", length=_lengths(main, end))
    if main.length is not None and options.stamps == "end" and main.midnight is None:
        notes.append(f"The file gives both ends of each interval, so {option('stamps')} was not needed.")
    _check_rows(table, main, texts.get(main.label))
    notes += left_out(
        (np.isnan(main.wall) & noted).sum(), "row", "with no readable time, such as a total has"
    )
    main = _without_strays(main, notes, noted)
    has_counters = {"sum", "state"} & set(map(fold, table.cells.columns))
    if main.length is None and main.edge == "start" and has_counters:
        # A smart home's statistics bear an interval's start, and its counters as they stood at the end.
        gaps = np.diff(np.unique(main.wall[~np.isnan(main.wall)]))
        main = replace(main, length=np.full(len(main.wall), np.median(gaps) if len(gaps) else MS_PER_HOUR))
    elif main.length is None:
        main = replace(main, edge=options.stamps or main.edge)
    elif main.midnight is not None and table.step is None:
        notes.append(f"{quoted(main.label)} numbers each day's intervals; the first begins at midnight.")
    zone = zone_in(main.label) or table.stamp_zone or title_zone(table)
    return replace(main, zone=zone, columns=frozenset(used.union(numbering.columns if numbering else ())))


def _candidates(written: dict[str, Written], numbering: Numbering | None) -> list[Timeline]:
    dated = {label: it for label, it in written.items() if not np.isnan(it.day).all()}
    days = {label: it for label, it in dated.items() if not (it.clock > 0).any()}
    found = [
        _timeline(label, it.day, _clock_of(it), it.offset) for label, it in dated.items() if label not in days
    ]
    order = list(written)
    for label, it in written.items():
        if label in dated or not dated:
            continue
        nearest = min(
            days or dated,
            key=lambda day: (
                _edge(day) not in (None, _edge(label)),
                abs(order.index(label) - order.index(day)),
            ),
        )
        clock = np.where(it.clock < 0, np.nan, it.clock)
        both = label if _edge(label) else f"{nearest} {label}"
        found.append(_timeline(both, _filled_down(dated[nearest].day), clock, it.offset))
    if days and numbering and not found:
        found += _numbered(numbering, _filled_down(next(iter(days.values())).day))
    return found or [
        _timeline(label, it.day, np.maximum(it.clock, 0), it.offset) for label, it in days.items()
    ]


def _undated(written: dict[str, Written], last_day: date | None) -> list[Timeline]:
    """Date a column of times of day, by counting its midnights back from the last day."""
    label = next(
        (label for label, it in written.items() if len(np.unique(it.clock[it.clock >= 0])) > 1), None
    )
    if label is None:
        return []
    if last_day is None:
        message = f"The times have no dates. Give the last one's with {option('last_day')}, as in 2026-03-31."
        raise BadInput("last_day", message, code="no_dates")
    stamps = written[label]
    rows = np.flatnonzero(stamps.clock >= 0)  # a total has no time
    rows = rows[:: direction_of(stamps.clock[rows])]
    # In autumn the clocks go back by up to an hour within a day.
    days = np.r_[0, np.diff(stamps.clock[rows]) < -MS_PER_HOUR].cumsum()
    midnights = np.full(len(stamps.clock), np.nan)
    midnights[rows] = (days - days[-1] + (last_day - EPOCH).days) * MS_PER_DAY
    return [_timeline(label, midnights, stamps.clock, stamps.offset)]


def _clock_of(stamps: Written) -> Floats:
    """Take a date with no time as midnight, or as the day's total if the day has a row for midnight."""
    alone = np.flatnonzero(stamps.clock < 0)
    if not len(alone):
        return stamps.clock
    midnights = stamps.day[(stamps.clock == 0) | (stamps.clock == MS_PER_DAY)]
    clock = stamps.clock.copy()
    clock[alone] = np.where(np.isin(stamps.day[alone], midnights), np.nan, 0)
    return clock


def _edge(label: str) -> Edge | None:
    start, end = says(label, "start"), says(label, "end")
    return None if start == end else "start" if start else "end"


def _filled_down(day: Floats) -> Floats:
    """Repeat each date downwards, in a report that gives it on a day's first row only."""
    if 2 * np.isnan(day).sum() < len(day):
        return day
    return pl.Series(day, nan_to_null=True).forward_fill().to_numpy()


def direction_of(times: Floats) -> int:
    """-1 where most rows come latest first, else 1."""
    return -1 if (times[1:] < times[:-1]).sum() > (times[1:] > times[:-1]).sum() else 1


def _timeline(label: str, day: Floats, clock: Floats, offset: Floats) -> Timeline:
    # After 23:45, 00:00 on the same date is that day's end, in a file whose days do not open with it.
    onward = slice(None, None, direction_of(day + clock))
    same_day, midnight = np.diff(day[onward]) == 0, clock[onward] == 0
    closes = same_day & midnight[1:] & (clock[onward][:-1] >= MS_PER_DAY - MS_PER_HOUR)
    if closes.sum() > 10 * (~same_day & midnight[1:]).sum() and not midnight[0]:
        clock = np.where(clock == 0, MS_PER_DAY, clock)
    # Some write midnight as 23:59, among times that are otherwise round.
    unround = clock % (5 * MS_PER_MINUTE) > 0
    if unround.any() and clock[unround].min() >= MS_PER_DAY - MS_PER_MINUTE and not (clock == 0).any():
        clock = np.where(unround, MS_PER_DAY, clock)
    ends = (clock == MS_PER_DAY).sum() > (clock == 0).sum()
    # 00:14:59 and 00:59 name an interval's last second or minute.
    clocks = np.unique(clock)
    short_of_grid = np.unique(-clocks[~np.isnan(clocks)] % (5 * MS_PER_MINUTE))
    falls_short = short_of_grid.tolist() in ([MS_PER_SECOND], [MS_PER_MINUTE])
    if falls_short and np.nanmax(clock) > MS_PER_DAY - 2 * MS_PER_MINUTE:
        clock, ends = clock + short_of_grid[0], True
    # Days that end at 24:00 may number their hours, and so end at 23:00 or 25:00 when the clocks change.
    edge = _edge(label) or ("end" if ends else None)
    return Timeline(label, day + clock, offset, edge, midnight=day if ends else None)


def _numbered(numbering: Numbering, midnight: Floats) -> list[Timeline]:
    name, number = numbering.columns[0], numbering.numbers
    if np.isnan(number).all():
        return []
    no_offset = np.full(len(number), np.nan)
    first, last = np.nanmin(number), int(np.nanmax(number))
    if numbering.step is None and first == 0 and last < 24:
        return [Timeline(name, midnight + number * MS_PER_HOUR, no_offset, _edge(name))]
    step = (
        numbering.step
        or step_of_day(last + (first == 0))
        or (MS_PER_HOUR if says(name, "hour") and last < 24 else None)
    )
    if step is None:
        raise BadInput(
            "file",
            f"The intervals in {quoted(name)} are numbered up to {last}, which does not tell their length. "
            "Export at least one whole day.",
        )
    wall = midnight + (number - (first > 0 or numbering.step is not None)) * step
    return [Timeline(name, wall, no_offset, "start", np.full(len(number), float(step)), midnight)]


def _pick(candidates: list[Timeline]) -> tuple[Timeline, Timeline | None]:
    """Choose the column of times to go by, and the column that ends its intervals, if any."""
    rows = sample_rows(len(candidates[0].wall))
    variety = {it: len(np.unique(it.wall[rows])) for it in candidates}
    # A date that hardly changes is the period of the whole export.
    changing = [it for it in candidates if 2 * variety[it] >= max(variety.values())]
    changing.sort(
        key=lambda it: (
            np.isnan(it.offset).all() and not zone_in(it.label),
            it.edge is None,
            not (np.abs(it.offset) > 0).any(),
        )
    )
    main = min(changing, key=lambda it: it.edge == "end")
    ends = [it for it in changing if it.edge == "end" and zone_in(it.label) == zone_in(main.label)]
    return main, ends[0] if ends and main.edge != "end" else None


def _lengths(start: Timeline, end: Timeline) -> Floats:
    length = end.wall - start.wall - np.nan_to_num(end.offset - start.offset)
    length[length < 2 * MS_PER_HOUR - MS_PER_DAY] += MS_PER_DAY  # 23:45 to 00:00 beside one date
    # 00:00 to 00:59 and 00:00:00 to 00:14:59 name their last minute or second.
    length[length % MS_PER_MINUTE == MS_PER_MINUTE - MS_PER_SECOND] += MS_PER_SECOND
    length[length % (5 * MS_PER_MINUTE) == 4 * MS_PER_MINUTE] += MS_PER_MINUTE
    return length


def _check_rows(table: Table, timeline: Timeline, text: pl.Expr | None) -> None:
    unread = np.isnan(timeline.wall)
    numeric = [
        pl.col(name).str.contains("^[-+.,]?[0-9]").fill_null(False) for name in table.columns_of("number")
    ]
    lost = unread.copy()
    if unread.any():
        lost &= np.any([pl.concat(table.blocks(column)).to_numpy() for column in numeric], axis=0)
    if unread.all() or lost.sum() > max(len(lost) // 10, 3):
        rows = np.flatnonzero(unread)
        example = None if text is None else pl.concat(table.blocks(text.drop_nulls().head(1), rows)).first()
        raise BadInput(
            "file",
            f"Cannot read the time of {counted(unread.sum(), 'row')} in {quoted(timeline.label)}"
            f"{f', such as {quoted(example)}' if example else ''}. Write times as 2024-01-31 13:00.",
            code="unreadable_times",
        )


def _without_strays(timeline: Timeline, notes: list[str], noted: Flags | bool) -> Timeline:
    """Take the time from rows with a date such as 1970-01-01 or 9999-12-31, if they are few."""
    wall = timeline.wall
    if np.nanmax(wall) - np.nanmin(wall) > STRAY_DAYS * MS_PER_DAY:
        days, counts = np.unique((wall[~np.isnan(wall)] // MS_PER_DAY).astype(np.int32), return_counts=True)
        era = np.r_[0, np.diff(days) > STRAY_DAYS].cumsum()
        kept = days[era == np.bincount(era, counts).argmax()].astype(np.int64) * MS_PER_DAY
        stray = (wall < kept[0]) | (wall >= kept[-1] + MS_PER_DAY)
        if 0 < stray.sum() <= counts.sum() // 10:
            if len(dates := wall[stray & noted]):
                notes += left_out(
                    len(dates), "row", f"dated far from all the others, such as {day_of(dates[0])}"
                )
            wall = np.where(stray, np.nan, wall)
    check_span(int(np.nanmin(wall)), int(np.nanmax(wall)))
    return replace(timeline, wall=wall)


def _refuse_unread_times(table: Table, written: dict[str, Written]) -> None:
    """Refuse rows with times that were not understood, which would pass for consecutive hours."""
    for name in table.columns_of("text", "date", "clock", "number"):
        cells = table.samples[name]
        first = table.cells[name].head(SAMPLE_SIZE)
        names_each_row = (first != first.shift()).sum() > 0.8 * (len(first) - 1)  # such as months or weekdays
        if table.kinds[name] == "number":
            is_time = says(name, "time", "minute") or (names_each_row and says(name, "month", "year", "week"))
            suspect = is_time and not unit_in(name) and table.cells.width > 1
        else:
            has_digits = len(set(cells)) > 1 and any(map(str.isdigit, cells[-1]))
            suspect = name in written or has_digits or names_each_row
        if suspect:
            raise BadInput(
                "file",
                f"Cannot read {quoted(cells[0 if names_each_row else -1], 30)} in {quoted(name)} as a "
                "date and time. "
                "Export hourly readings or finer ones, with times such as 2024-01-31 13:00.",
                code="unreadable_times",
            )
