"""Find out when forecasts were issued: from a column, from how far ahead each row is, or from the file."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from itertools import permutations
from pathlib import PurePath

import numpy as np
import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.tables.cells import BEFORE_CLOCK, CLOCK, DATE, ZONE, kind_of, sample_rows
from wattcast.meters.tables.numbers import read_numbers
from wattcast.meters.tables.packed import in_blocks
from wattcast.meters.tables.table import Table
from wattcast.meters.tables.title import zone_in
from wattcast.meters.times.offsets import from_clock
from wattcast.meters.times.stamps import read_stamps
from wattcast.meters.times.time_columns import spell_out_times
from wattcast.meters.times.timeline import Timeline, find_timeline
from wattcast.meters.types import DateOrder
from wattcast.meters.words import says, unit_in
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Floats
from wattcast.units import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE

FILE_STAMP = "\0file stamp"  # the column of the time in each file's title or name; no file has this name
_DATE_IN_NAME = r"(?<!\d)(?:(20\d\d)[-_.]?(0\d|1[0-2])[-_.]?([0-3]\d)|([0-3]\d)\.(\d\d)\.(20\d\d))"
_CLOCK_IN_NAME = r"[T_ -]?([01]\d|2[0-3])[-:_h.]?([0-5]\d)?(?:[-:_.]?[0-5]\d)?(Z?)(?!\d)"


def with_file_stamp(table: Table, name: str) -> Table:
    """Give each row the time that the file's title or name bears.

    In a table with no dates, a date in the name is the day that is forecast.
    """
    stamp = _stamp_in_name(PurePath(name).stem)
    if stamp and not _has_dates(table):
        table, stamp = replace(table, cells=table.cells.with_columns(date=pl.lit(stamp[:10]))), None
    stated = pl.lit(_stamp_in_title(table) or stamp, pl.String)
    return replace(
        table, cells=table.cells.with_columns(stated.alias(FILE_STAMP)), own={FILE_STAMP: FILE_STAMP}
    )


def _has_dates(table: Table) -> bool:
    if any(kind_of(cell) == "date" for cell in next(in_blocks(table.cells)).row(0)):
        return True  # as most files show at once, of which there may be hundreds
    texts = spell_out_times(table)[0].values()
    return any(next(table.blocks(text)).head(5).str.contains(f"(?i){DATE}").any() for text in texts)


def _stamp_in_name(stem: str) -> str | None:
    if not (dates := list(re.finditer(_DATE_IN_NAME, stem))):
        return None
    first = dates[0]
    day = "-".join(first.group(1, 2, 3) if first[1] else first.group(6, 5, 4))
    clock = re.match(_CLOCK_IN_NAME, stem[first.end() : dates[1].start() if dates[1:] else None])
    return f"{day} {clock[1]}:{clock[2] or '00'}{clock[3]}" if clock else day


def _stamp_in_title(table: Table) -> str | None:
    for row in table.title:
        text = " ".join(filter(None, row)).lower()
        found = re.search(rf"{DATE}(?:{BEFORE_CLOCK}{CLOCK}{ZONE})?", text)
        if found and says(text[: found.start()], "issued"):
            return found[0]
    return None


def issue_columns(table: Table, date_order: DateOrder | None) -> list[str]:
    """Name the column that says when each row was issued, and then its time of day if that stands apart."""
    used = spell_out_times(table)[1]
    timed = [name for name in table.cells.columns if name in used or _holds_coded_issues(table, name)]
    dated = [name for name in timed if table.kinds[name] != "clock"]
    named = [name for name in dated if says(name, "issued")]
    first = named[0] if named and len(dated) > 1 else _earlier_column(table, date_order)
    if first is None:
        return []
    following = timed[timed.index(first) + 1 :][:1]
    clocks = [name for name in following if table.kinds[name] == "clock"]
    # A time of day that changes with every row is the one that is forecast.
    return [first, *(it for it in clocks if says(it, "issued") or 4 * _runs(table, it) < table.cells.height)]


def _holds_coded_issues(table: Table, name: str) -> bool:
    """Whether a column that is named for the issue holds Unix times or a spreadsheet's day numbers."""
    if table.kinds[name] != "number" or not says(name, "issued") or unit_in(name):
        return False
    return bool(spell_out_times(Table(pl.DataFrame({"time": table.samples[name]})))[1])


def _runs(table: Table, name: str) -> int:
    return len(table.cells[name].rle())


def _earlier_column(table: Table, date_order: DateOrder | None) -> str | None:
    """Find dates that lie before another column's, by more than a zone or an interval's length explains."""
    names, times = [it for it in table.columns_of("date") if not says(it, "start", "end")], {}
    rows = sample_rows(table.cells.height)
    for name in table.columns_of("date") if names and len(table.columns_of("date")) > 1 else ():
        with suppress(BadInput):
            written = read_stamps([table.cells[name].gather(rows)], date_order, [])
            times[name] = written.day, written.day + written.clock.clip(0)
    for name, other in permutations(times, 2):
        ahead = times[other][1] - times[name][1]
        ahead = ahead[~np.isnan(ahead)]
        is_its_day = np.array_equal(times[name][1], times[other][0], equal_nan=True)
        is_earlier = name in names and len(ahead) and ahead.min() >= -MS_PER_HOUR and not is_its_day
        if is_earlier and (np.ptp(ahead) > 2 * MS_PER_HOUR or ahead.min() >= MS_PER_DAY):
            return name
    return None


def read_issue_times(
    table: Table, columns: list[str], zone: tzinfo, date_order: DateOrder | None
) -> tuple[Floats, bool]:
    """Each row's time in UTC, or NaN. Also tells whether they are bare dates."""
    cells = pl.DataFrame(
        {label: table.cells[name] for label, name in zip(("date", "time"), columns, strict=False)}
    )
    distinct = cells.drop_nulls("date").unique(maintain_order=True)
    timeline = (
        find_timeline(Table(distinct), ReadOptions(date_order=date_order), []) if len(distinct) else None
    )
    if timeline is None:
        return np.full(len(cells), np.nan), False
    times = _in_utc(timeline.wall, timeline.offset, zone_in(columns[0]) or zone)
    found = cells.join(
        distinct.with_columns(utc=times), cells.columns, "left", nulls_equal=True, maintain_order="left"
    )
    has_clock = len(columns) > 1 or distinct["date"].str.contains(r"\d[:h]\d|^\d{9}").any()
    is_bare = not has_clock and not (timeline.wall % MS_PER_DAY > 0).any()
    return found["utc"].to_numpy(), is_bare


def _in_utc(walls: Floats, offsets: Floats, zone: tzinfo) -> Floats:
    naive = np.isnan(offsets) & ~np.isnan(walls)
    times = walls - offsets
    if naive.any():
        times[naive] = from_clock(walls[naive].astype(np.int64), zone)
    return times


def lead_columns(table: Table) -> list[str]:
    return [name for name in table.columns_of("number") if says(name, "lead") and _holds_leads(table, name)]


def _holds_leads(table: Table, name: str) -> bool:
    """Tell "hours ahead" from a column of forecasts that is called "day ahead"."""
    is_round = all(re.fullmatch(r"\d{1,4}([.,](0|25|5|75)0*)?", cell) for cell in table.samples[name])
    return (
        is_round and not unit_in(name) and "day ahead" not in name.lower().replace("_", " ").replace("-", " ")
    )


def issued_by_lead(table: Table, name: str, timeline: Timeline, zone: tzinfo) -> tuple[Floats, bool]:
    """Count back from each row's time, in the unit that gives the fewest different issues.

    Also tells whether they are bare dates, as they are for a lead in days.
    """
    leads = read_numbers(table, name, np.arange(len(timeline.wall)), None, [])[0]
    if says(name, "days"):
        return _in_utc((timeline.wall // MS_PER_DAY - leads) * MS_PER_DAY, leads * np.nan, zone), True
    times = _in_utc(timeline.wall, timeline.offset, zone)
    candidates = [times - leads * minutes * MS_PER_MINUTE for minutes in (60, 30, 15, 1)]
    return min(candidates, key=lambda issued: len(np.unique(issued))), False
