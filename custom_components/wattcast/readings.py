"""Add the recorder's counters up into the house's own use, and leave out what they do not tell.

A counter that was not watched for a while books all that it missed in its next row. So each rule here finds
the moments at which a counter's value is in doubt, and a reading is kept only if neither of its ends is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, permutations
from statistics import median
from typing import NamedTuple

from .const import DAY_SECONDS, FIVE_MINUTES, HOUR_SECONDS, QUARTER_SECONDS
from .counters import Role

NEGLIGIBLE_KWH = 0.05
SILENT_SECONDS = 3 * DAY_SECONDS  # some utilities' statistics come two days late
HANDOVER_SECONDS = 7 * DAY_SECONDS  # how long a counter may run beside the one that replaces it
RETIRED_SECONDS = 30 * DAY_SECONDS
USUAL_OUTAGES, SECONDS_PER_OUTAGE = 3, 4 * DAY_SECONDS  # more standstills than that are a coarse meter's
LEAST_SHARE_IN_QUARTERS = 0.8
REST_SECONDS = 6 * HOUR_SECONDS  # a device that is away for less may just have lost its connection
MOST_SHARE_IN_USE = 1 / 3  # of the hours, for a device that is usually off
MOST_SHARE_BELOW_ZERO = 0.02  # more means that a source is not counted, which the service points out
PARTNERS = ((Role.SOLAR, Role.EXPORT), (Role.CHARGE, Role.DISCHARGE))  # one alone gives a wrong sum

Changes = dict[int, float]  # kWh by the Unix time at which each row starts, oldest first
IsDark = Callable[[int], bool]


class Reading(NamedTuple):
    start: int
    end: int
    kwh: float


@dataclass(frozen=True, eq=False)
class Counter:
    name: str
    role: Role
    hourly: Changes
    short_term: Changes

    @cached_property
    def start(self) -> int:
        return min(self.hourly)

    @cached_property
    def end(self) -> int:
        return max(self.hourly) + HOUR_SECONDS

    @cached_property
    def rises(self) -> list[float]:
        """The kWh of each hour in which it moved."""
        return [kwh for kwh in self.hourly.values() if kwh > NEGLIGIBLE_KWH]

    @cached_property
    def is_usually_off(self) -> bool:
        """Whether it is a device such as a car, whose counter may go away while there is nothing to count."""
        in_use = HOUR_SECONDS * len(self.rises)
        return self.role is Role.LEFT_OUT and in_use < MOST_SHARE_IN_USE * (self.end - self.start)


def house_readings(counters: Sequence[Counter], now: int, is_dark: IsDark) -> list[Reading]:
    """The known hours up to `now`, as quarters where the short-term statistics tell those."""
    own = [it for it in counters if ":" not in it.name]  # imported ones go on while the recorder is down
    doubts = {
        *(moment for counter in counters for moment in _unwatched(counter, counters, now, is_dark)),
        *_without_partner(counters, now),
        *_standstills([(it.role, it.hourly) for it in own or counters], HOUR_SECONDS),
        *_standstills([(it.role, it.short_term) for it in own], FIVE_MINUTES),
    }
    hourly = _signed_sum([(it.role, it.hourly) for it in counters], HOUR_SECONDS)
    quarterly = _signed_sum([(it.role, it.short_term) for it in counters], QUARTER_SECONDS)
    supplies = [it for it in counters if it.role is Role.SUPPLY]
    firsts = [it.start for it in supplies if not any(_replaces(it, old, now) for old in supplies)]
    hours = [
        Reading(start, start + HOUR_SECONDS, hourly[start])
        for start in range(max(firsts, default=now), now - HOUR_SECONDS + 1, HOUR_SECONDS)
        if start in hourly and doubts.isdisjoint((start, start + HOUR_SECONDS))
    ]
    hours = _without_mismatches(hours)
    for device in (it for it in counters if it.is_usually_off):
        hours = _without_unseen_use(hours, device, _due_until(device, counters, now))
    divided = {hour: parts for hour in hours if (parts := _quarters(hour, quarterly, doubts))}
    # A meter that reports once or twice an hour has real quarters only by chance.
    reach = min(quarterly, default=now)
    if len(divided) < LEAST_SHARE_IN_QUARTERS * sum(hour.start >= reach for hour in hours):
        return hours
    return [reading for hour in hours for reading in divided.get(hour, [hour])]


def silent_counters(counters: Sequence[Counter], now: int) -> list[str]:
    """Name the counters that have held the readings back for too long."""
    silent = (it for it in counters if it.end < now - SILENT_SECONDS and not it.is_usually_off)
    return [it.name for it in silent if _due_until(it, counters, now) == now]


def _signed_sum(parts: Sequence[tuple[Role, Changes]], seconds: int) -> Changes:
    total: Changes = defaultdict(float)
    for role, changes in parts:
        sign = role.sign
        for start, kwh in changes.items():
            total[start - start % seconds] += sign * kwh
    return total


def _quarters(hour: Reading, quarterly: Changes, doubts: set[int]) -> list[Reading]:
    starts = range(hour.start, hour.end, QUARTER_SECONDS)
    if not all(quarterly.get(start, 0) > 0 and start not in doubts for start in starts):
        return []
    parts = [Reading(start, start + QUARTER_SECONDS, quarterly[start]) for start in starts]
    # They differ if a counter has only hours, as imported ones do.
    return parts if abs(sum(it.kwh for it in parts) - hour.kwh) < 1e-6 else []


def _without_mismatches(hours: list[Reading]) -> list[Reading]:
    """No house uses less than nothing. A counter reported out of step, so the hours beside it are off too."""
    below = [it.start for it in hours if it.kwh < -NEGLIGIBLE_KWH]
    if len(below) > MOST_SHARE_BELOW_ZERO * len(hours):
        return hours
    spoilt = {start + shift for start in below for shift in (-HOUR_SECONDS, 0, HOUR_SECONDS)}
    return [it for it in hours if it.start not in spoilt]


def _without_unseen_use(hours: list[Reading], device: Counter, due: int) -> list[Reading]:
    """A device that is away counts as off, except in hours that are too high for the house alone."""
    seen = (it.kwh for it in hours if it.start in device.hourly)  # few, if it is there only while it runs
    most = max([median(device.rises or [0]) / 2, *seen])
    return [it for it in hours if it.kwh <= most or not device.start <= it.start < due]


def _unwatched(counter: Counter, counters: Sequence[Counter], now: int, is_dark: IsDark) -> Iterator[int]:
    """The moments at which the counter's value is unknown, told by the shortest rows that there are."""
    yield counter.start  # its first row counts from an unknown value
    first, last = min(counter.short_term, default=now), max(counter.short_term, default=now)
    stop = last - last % HOUR_SECONDS + HOUR_SECONDS
    if (due := _due_until(counter, counters, now)) < now:
        yield counter.end  # it was taken away during its last hour
    since_last = range(counter.end + HOUR_SECONDS, due + 1, HOUR_SECONDS)
    for gap in _unless_off(counter, counter.hourly, [*_gaps(counter.hourly, HOUR_SECONDS), since_last]):
        yield from _unless_asleep(counter, [it for it in gap if not first < it <= last], is_dark)
    for gap in _unless_off(counter, counter.short_term, [*_gaps(counter.short_term, FIVE_MINUTES)]):
        yield from _unless_asleep(counter, gap, is_dark)
    if counter.short_term and last + FIVE_MINUTES < stop <= now:
        yield from _unless_asleep(counter, range(last + FIVE_MINUTES, stop + 1, FIVE_MINUTES), is_dark)


def _gaps(changes: Changes, seconds: int) -> Iterator[range]:
    """The moments from one row's end to the next one's start, where the counter moved in between."""
    for before, after in pairwise(changes):
        if after - before > seconds and abs(changes[after]) > NEGLIGIBLE_KWH:
            yield range(before + seconds, after + 1, seconds)


def _unless_off(counter: Counter, changes: Changes, gaps: list[range]) -> list[range]:
    """Cut a device's long absences down to their end, unless it came back with more than its usual rise."""
    if not counter.is_usually_off:
        return gaps
    returns = {gap[-1] for gap in gaps if gap}
    usual = max((kwh for start, kwh in [*changes.items()][1:] if start not in returns), default=0)

    def doubted(gap: range) -> range:
        if len(gap) * gap.step < REST_SECONDS or changes.get(gap[-1], 0) > usual + NEGLIGIBLE_KWH:
            return gap
        return gap[-1:] if gap[-1] in changes else gap[:0]

    return list(map(doubted, gaps))


def _unless_asleep(counter: Counter, gap: Sequence[int], is_dark: IsDark) -> Sequence[int]:
    """An inverter misses nothing in the dark. What it missed by day still spoils its next row."""
    if counter.role is not Role.SOLAR:
        return gap
    by_day = [moment for moment in gap if not is_dark(moment)]
    comes_back = bool(by_day) and gap[-1] < counter.end
    return [*by_day, gap[-1]] if comes_back else by_day


def _replaces(new: Counter, old: Counter, now: int) -> bool:
    took_over = new.start > max(old.start + DAY_SECONDS, old.end - HANDOVER_SECONDS)
    return new.role is old.role and took_over and old.end < min(new.end, now - HOUR_SECONDS)


def _due_until(counter: Counter, counters: Sequence[Counter], now: int) -> int:
    """Until when the counter should have rows. People keep old ones on the dashboard for their history."""
    if successors := [it.start for it in counters if _replaces(it, counter, now)]:
        return max(min(successors), counter.end)
    is_retired = counter.role is not Role.SUPPLY and counter.end < now - RETIRED_SECONDS
    return counter.end if is_retired else now


def _without_partner(counters: Sequence[Counter], now: int) -> Iterator[int]:
    """The times in which, say, export was counted while the panels were not yet, or no longer."""
    for role, partner in (pair for partners in PARTNERS for pair in permutations(partners)):
        if not (own := [it for it in counters if it.role is role]):
            continue
        start, end = min(it.start for it in own), max(_due_until(it, counters, now) for it in own)
        moves = [at for it in counters if it.role is partner for at, kwh in it.hourly.items() if kwh]
        if moves:
            yield from range(min(moves), min(start, max(moves) + HOUR_SECONDS), HOUR_SECONDS)
            yield from range(max(end, min(moves)) + HOUR_SECONDS, max(moves) + HOUR_SECONDS + 1, HOUR_SECONDS)


def _standstills(parts: Sequence[tuple[Role, Changes]], seconds: int) -> set[int]:
    """The ends of the rows in which no counter moved, which is how the recorder fills its own downtime."""
    rows = {start for role, changes in parts if role is Role.SUPPLY for start in changes}
    still = rows - {start for _, changes in parts for start, kwh in changes.items() if kwh}
    outages = sum(start - seconds not in still for start in still)
    if outages > USUAL_OUTAGES + len(rows) * seconds / SECONDS_PER_OUTAGE:
        return set()
    return still | {start + seconds for start in still}
