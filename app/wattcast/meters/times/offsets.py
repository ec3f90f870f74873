"""Zones and their offsets from UTC, for many times at once."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from tzlocal import get_localzone

from wattcast.errors import BadInput, option
from wattcast.meters.tables.cells import SAMPLE_SIZE, sample_rows
from wattcast.runtime.tensors import Integers
from wattcast.units import MS_PER_DAY, MS_PER_MINUTE

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# Tried first, so that offsets get a well-known name.
_COMMON_ZONES = """Europe/Berlin Europe/London Europe/Helsinki America/New_York America/Chicago America/Denver
    America/Los_Angeles America/Halifax Australia/Sydney Australia/Adelaide Pacific/Auckland"""


def moment(time: int | np.integer, zone: tzinfo) -> datetime:
    return (_EPOCH + int(time) * _MILLISECOND).astimezone(zone)


def offset_at(zone: tzinfo, time: int | np.integer) -> int:
    return (moment(time, zone).utcoffset() or timedelta()) // _MILLISECOND


def clock_changes(zone: tzinfo, first: int, last: int) -> tuple[Integers, Integers]:
    """When the offset changes, and the offsets: before the first change, then after each."""
    days = range(first // MS_PER_DAY * MS_PER_DAY - 2 * MS_PER_DAY, last + 3 * MS_PER_DAY, MS_PER_DAY)
    times, offsets = [], [offset_at(zone, days[0])]
    for day in days:
        if (offset := offset_at(zone, day)) != offsets[-1]:
            quarters = range(day - MS_PER_DAY, day + 1, 15 * MS_PER_MINUTE)
            times.append(next(time for time in quarters if offset_at(zone, time) == offset))
            offsets.append(offset)
    return np.array(times, np.int64), np.array(offsets, np.int64)


def on_clock(times: Integers, zone: tzinfo) -> Integers:
    """What the zone's clocks showed at these times."""
    changes, offsets = clock_changes(zone, int(times.min()), int(times.max()))
    return times + offsets[np.searchsorted(changes, times, side="right")]


def from_clock(walls: Integers, zone: tzinfo) -> Integers:
    """When the clocks showed these times: at first, where they are repeated, and later, where skipped."""
    changes, offsets = clock_changes(zone, int(walls.min()), int(walls.max()))
    settled = changes + np.maximum(offsets[:-1], offsets[1:])
    return walls - offsets[np.searchsorted(settled, walls, side="right")]


def offsets_of(zone: tzinfo, first: int, last: int) -> str:
    """Name the offsets that a zone had in a period, such as "UTC+01:00 and UTC+02:00"."""
    return " and ".join(str(_fixed(offset)) for offset in np.unique(clock_changes(zone, first, last)[1]))


def machine_zone() -> tzinfo:
    try:
        return get_localzone()
    except (LookupError, ValueError, OSError) as error:
        raise BadInput(
            "timezone", f"The times have no offset and this machine names no zone. Give {option('timezone')}."
        ) from error


def zone_of_offsets(times: Integers, offsets: Integers) -> tzinfo | None:
    """Find a zone that fits the stamps, or else take their last offset. None if they are all in UTC."""
    if not offsets.any():
        return None
    order = np.argsort(times, kind="stable")
    times, offsets = times[order], offsets[order]
    changes = np.flatnonzero(np.diff(offsets))[:SAMPLE_SIZE]
    rows = np.r_[changes, changes + 1, sample_rows(len(times))]
    # One offset fits dozens of zones, and a guess would bring clock changes that the site may not have.
    zones = _all_zones() if len(changes) else []
    return _first_agreeing(zones, times[rows], offsets[rows]) or _fixed(offsets[-1])


def zone_with_seasons(january_offset: int, july_offset: int) -> tzinfo | None:
    if january_offset == july_offset:
        return _fixed(january_offset) if january_offset else None
    probes = np.array(["2024-01-15", "2024-07-15"], "datetime64[ms]").astype(np.int64)
    return _first_agreeing(_all_zones(), probes, np.array([january_offset, july_offset])) or _fixed(
        min(january_offset, july_offset)
    )


def _all_zones() -> Iterable[tzinfo]:
    yield from map(ZoneInfo, _COMMON_ZONES.split())
    yield from map(ZoneInfo, sorted(name for name in available_timezones() if "/" in name))


def _first_agreeing(zones: Iterable[tzinfo], times: Integers, offsets: Integers) -> tzinfo | None:
    pairs = list(zip(times, offsets, strict=True))
    return next(
        (zone for zone in zones if all(offset_at(zone, time) == offset for time, offset in pairs)), None
    )


def _fixed(offset: int) -> tzinfo:
    return timezone(int(offset) * _MILLISECOND)
