"""Convert a file's local times to UTC, through both clock changes."""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from wattcast.errors import Note, option
from wattcast.meters.phrases import counted, day_of, guessed
from wattcast.meters.tables.table import Table
from wattcast.meters.times.offsets import clock_changes, machine_zone, zone_of_offsets
from wattcast.meters.times.timeline import Timeline, direction_of
from wattcast.meters.types import ZoneOrigin
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_DAY, MS_PER_HOUR


@dataclass(frozen=True)
class Zones:
    stamps: tzinfo  # of the stamps that have no offset
    site: tzinfo | None
    origin: ZoneOrigin | None = None  # of the site's zone


def find_zones(table: Table, timeline: Timeline, given: tzinfo | None, notes: list[str]) -> Zones:
    dated = ~np.isnan(timeline.wall)
    aware = dated & ~np.isnan(timeline.offset)
    site = given or table.site_zone
    if site is None and aware.any():
        offsets = timeline.offset[aware].astype(np.int64)
        site = zone_of_offsets(timeline.wall[aware].astype(np.int64) - offsets, offsets)
    named = table.names_site_zone and table.site_zone
    origin: ZoneOrigin | None = "option" if given else "file" if named else "offsets" if site else None
    if origin == "offsets" and isinstance(site, ZoneInfo):
        text = f"The file names no time zone, but its clock changes fit {site}, so that is used"
        notes.append(guessed(text, "timezone"))
    if aware.sum() == dated.sum():
        return Zones(UTC, site, origin)
    if timeline.zone is not None:
        if given is not None and str(given) != str(timeline.zone):
            notes.append(f"The file gives its times in {timeline.zone}; they were converted to {given}.")
        if site is None and str(timeline.zone) not in ("UTC", "GMT"):
            site, origin = timeline.zone, "file"
        return Zones(timeline.zone, site, origin)
    if site is None:
        site, origin = machine_zone(), "machine"
        notes.append(
            guessed(f"The times have no offset, so this machine's zone, {site}, was used", "timezone")
        )
    return Zones(site, site, origin)


def to_utc(timeline: Timeline, rows: Integers, values: Floats, zone: tzinfo, notes: list[str]) -> Floats:
    """Convert the times of one channel's rows from one file. NaN for a row that cannot be placed."""
    wall, offset = timeline.wall[rows], timeline.offset[rows]
    naive = np.isnan(offset)
    if not naive.any():
        return np.subtract(wall, offset, out=offset)  # in place: ten years of minutes take 42 MB an array
    changes, offsets = clock_changes(zone, int(wall.min()), int(wall.max()))
    # Times in a skipped or a repeated hour get the earlier offset to begin with.
    settled = changes + np.maximum(offsets[:-1], offsets[1:])
    np.copyto(offset, offsets[np.searchsorted(settled, wall, side="right")], where=naive)
    times = np.subtract(wall, offset, out=offset)

    ends = timeline.edge == "end"
    days = wall if timeline.midnight is None else timeline.midnight[rows]
    is_near = np.isin(
        (days // MS_PER_DAY).astype(np.int32), np.r_[settled // MS_PER_DAY, settled // MS_PER_DAY - 1]
    )
    near = np.flatnonzero(naive & is_near)[:: direction_of(wall)]
    for change, before, after in zip(changes, offsets[:-1], offsets[1:], strict=True):
        low, high = change + min(before, after), change + max(before, after)
        if after < before and timeline.length is not None:
            # "02:00 to 01:15" gives its start on the clock that had just been put back.
            starts_late = near[(wall[near] == high) & (timeline.length[rows[near]] <= 0)]
            wall[starts_late] = low
        inside = near[(wall[near] >= low) & (wall[near] < high + (ends and after < before))]
        whole_day = near[days[near] // MS_PER_DAY == low // MS_PER_DAY]
        if timeline.midnight is not None and _counts_elapsed(wall[whole_day], low, after - before, ends):
            times[whole_day] = wall[whole_day] - before
        elif len(inside) and after > before:
            _place_skipped(times, near, inside, values, f"{day_of(low)} in {zone}", notes)
        elif len(inside):
            late = _second_pass(wall[inside], values[inside], high)
            if late is None:
                unplaced = inside[wall[inside] >= low + ends]
                times[unplaced] = np.nan
                text = (
                    f"The clocks went back on {day_of(low)} in {zone}, but the file has that hour once, "
                    f"so both hours are missing ({counted(len(unplaced), 'row')} left out)."
                )
                notes.append(_doubting_zone(text))
            else:
                times[inside] = wall[inside] - np.where(late, after, before)
                notes.append(
                    f"The clocks went back on {day_of(low)}; the repeated hour is read in the file's order."
                )
    wall = days = wall[naive]
    wall.sort()
    _note_foreign_changes(wall, changes, zone, notes)
    return times


def _doubting_zone(text: str) -> Note:
    advice = f"If the meter is in another time zone, set {option('timezone')}."
    steady = "A clock that stays one hour ahead of UTC all year is called Etc/GMT-1."
    return Note(f"{text} {advice} {steady}", "timezone")


def _counts_elapsed(wall: Floats, change: int, shift: int, ends: bool) -> bool:
    """Whether a day's intervals are numbered to 23 or 25 hours, rather than by the clock."""
    if not len(wall):
        return False
    last = wall.max() - ends - change // MS_PER_DAY * MS_PER_DAY
    return bool(last >= MS_PER_DAY if shift < 0 else last < MS_PER_DAY - shift and (wall == change).any())


def _place_skipped(
    times: Floats, near: Integers, inside: Integers, values: Floats, when: str, notes: list[str]
) -> None:
    """Move rows in the hour that the clocks skipped to the next hour, or drop them if that has its own."""
    others = times[np.setdiff1d(near, inside)]
    if not ((others >= times[inside].min()) & (others <= times[inside].max())).any():
        notes.append(f"The file lists a time that the clocks skipped on {when}; it is read as an hour later.")
        return
    times[inside] = np.nan
    text = f"Left out {counted(len(inside), 'row')} in the hour that the clocks skipped on {when}."
    notes.append(_doubting_zone(text) if np.nansum(np.abs(values[inside])) else text)


def _second_pass(wall: Floats, values: Floats, end: int) -> Flags | None:
    """Which rows of a repeated hour come after the clocks went back; None if it is not repeated."""
    turns = np.flatnonzero(np.diff(wall) <= 0)
    if len(turns) == 0:
        return None
    if len(turns) == 1:
        return np.arange(len(wall)) > turns[0]
    # Sorted by the clock, the two passes alternate. Beyond two rows for a time, equal ones are copies.
    rows, again = pl.len().over("wall"), ~pl.col("wall").is_first_distinct()
    differs = pl.col("value") != pl.col("value").first().over("wall")
    has_copies = (rows > 2) & differs.any().over("wall")
    late = pl.when(has_copies).then(differs).when(rows > 1).then(again).otherwise(pl.col("wall") == end)
    return np.asarray(pl.DataFrame({"wall": wall, "value": values}).select(late).to_series(), bool)


def _note_foreign_changes(wall: Floats, changes: Integers, zone: tzinfo, notes: list[str]) -> None:
    """Warn of an hour that is skipped or repeated like a clock change, when the zone had none."""
    gaps = np.diff(wall)
    if not (gaps > 0).any():
        return
    step = np.median(gaps[gaps > 0], overwrite_input=True)
    repeated = (gaps == 0) & ((gaps == 0).mean() < 0.1)
    odd = wall[1:][repeated | (gaps == MS_PER_HOUR + step)].astype(np.int64)
    month = odd.astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    sunday_night = (
        (odd // MS_PER_DAY % 7 == 3)
        & (odd % MS_PER_DAY >= MS_PER_HOUR)
        & (odd % MS_PER_DAY <= 4 * MS_PER_HOUR)
    )
    for time in odd[sunday_night & np.isin(month, (3, 4, 9, 10, 11))]:
        if not (np.abs(changes - time) < MS_PER_DAY).any():
            text = f"The file skips or repeats an hour on {day_of(time)} like a clock change, which {zone}"
            notes.append(Note(f"{text} did not have then. Check {option('timezone')}.", "timezone"))
            return
