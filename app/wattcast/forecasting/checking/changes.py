"""Follow each alarm for as long as its load stays on, so that a lasting change is one finding.

Days are taken in order, and none looks at a later one. So a check of each day in turn, with nothing kept
between runs, knows which alarms the earlier ones raised.
"""

from dataclasses import dataclass

import numpy as np

from wattcast.forecasting.checking.alarms import BASE_DAYS, Alarm, Daily, base_before, base_rise, find_alarms
from wattcast.forecasting.checking.expected import Expected
from wattcast.forecasting.checking.record import USUAL_DAYS, known_median
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURS_PER_DAY

FOLLOWED_DAYS = USUAL_DAYS  # after which a change is what is usual
STILL_ON = 0.5  # of its rise
MUCH_MORE = 1.6  # times its rise is news


@dataclass(eq=False)
class Change:
    """Use that rose, and stayed up for hours on end or came back in the same hours of the days after."""

    origin: int  # the day whose forecast says what would have been usual
    start: int
    stop: int  # of the hours on end
    rise: float  # in each hour
    alarm_days: list[int]
    last_day: int  # on which it was seen
    comes_back: bool = False
    is_base: bool = False
    is_open: bool = True

    def overlaps(self, hours: Integers) -> bool:
        return bool(((self.start <= hours) & (hours < self.stop)).any())

    def covers(self, clock: Integers, hours: Integers) -> Flags:
        """Which of these hours lie at its times of day."""
        own = np.zeros(HOURS_PER_DAY, bool)
        own[clock[self.start : self.stop]] = True
        return own[clock[hours]]


def find_changes(expected: Expected) -> list[Change]:
    """Every rise in use from the first day that was forecast."""
    watch = _Watch(expected, Daily.of(expected), [])
    alarms = find_alarms(expected, watch.daily)
    for day in range(expected.first_day, len(expected.record.dates)):
        for change in watch.open_changes():
            watch.follow(change, day)
        for alarm in alarms.get(day, ()):
            watch.add_alarm(alarm, day)
        if (rise := base_rise(expected, watch.daily, day)) is not None:
            watch.add_base_rise(rise, day)
    return watch.changes


@dataclass
class _Watch:
    expected: Expected
    daily: Daily
    changes: list[Change]

    def open_changes(self) -> list[Change]:
        return [change for change in self.changes if change.is_open]

    def follow(self, change: Change, day: int) -> None:
        """Extend a change into this day, or close it."""
        record, hours = self.expected.record, self.expected.record.hours_of(day)
        if day >= change.origin + FOLLOWED_DAYS:
            change.is_open = False
            return
        if change.is_base:
            level = self._base_excess(change, day)
        else:
            if change.stop == hours.start:
                change.stop = self._stop(change, hours.stop)
            if change.stop == hours.stop:
                change.last_day = day
                return
            rest = np.arange(max(change.stop, hours.start), hours.stop)
            own = rest[change.covers(record.clock, rest)]
            level = known_median(self.expected.excess(change.origin, own))
            if any(self._explains(it, own, day) for it in self.changes[: self.changes.index(change)]):
                level = 0
        if level >= STILL_ON * change.rise:
            change.last_day, change.comes_back = day, True
        else:
            skips_days_off = change.comes_back and record.is_off[day] and not record.is_off[change.last_day]
            change.is_open = bool(skips_days_off or np.isnan(record.load[hours]).mean() > 0.25)

    def add_alarm(self, alarm: Alarm, day: int) -> None:
        """Begin a change, unless one that is known accounts for these hours."""
        hours = np.arange(alarm.start, alarm.stop)
        excess = self.expected.excess(alarm.origin, hours)
        is_high = excess >= STILL_ON * _level(excess)
        hours, rise = hours[is_high], _level(excess[is_high])
        change = Change(alarm.origin, int(hours[0]), int(hours[-1]) + 1, rise, [day], day)
        midnight = self.expected.record.hours_of(day).start
        for known in self.changes:
            if known.alarm_days == [day] and known.overlaps(hours):
                known.stop = max(known.stop, change.stop)
                return
            if self._explains(known, hours, day):
                # A load left on overnight is told twice: in the evening, and in full once it is over.
                is_overnight = midnight < known.stop <= known.start + HOURS_PER_DAY
                if known.last_day < day and is_overnight:
                    known.alarm_days.append(day)
                return
        self._go_back(change)
        change.stop = self._stop(change, self.expected.record.hours_of(day).stop)
        self.changes.append(change)

    def add_base_rise(self, rise: float, day: int) -> None:
        """Begin a change of the base load. It takes in the alarms that were its first signs."""
        record, origin = self.expected.record, day - BASE_DAYS
        if any(it.is_base and rise <= MUCH_MORE * it.rise for it in self.open_changes()):
            return
        start = record.hours_of(origin).stop
        base = Change(origin, start, record.hours_of(day).stop, rise, [day], day, is_base=True)
        self._go_back(base)
        signs = [
            it
            for it in self.changes
            if it.last_day >= base.origin and rise / MUCH_MORE <= it.rise <= 2 * MUCH_MORE * rise
        ]
        if signs:
            first = min(signs, key=lambda it: it.start)
            base.alarm_days = sorted({each for it in signs for each in it.alarm_days})
            if first.start < base.start:
                base.origin, base.start = first.origin, first.start
        for smaller in self.open_changes():
            smaller.is_open = not smaller.is_base
        self.changes = [*(it for it in self.changes if it not in signs), base]

    def _explains(self, change: Change, hours: Integers, day: int) -> bool:
        """Whether a change was on in these hours of a day, and accounts for most of their excess."""
        if not change.overlaps(hours):
            if change.last_day < day:
                return False
            at_its_times = change.covers(self.expected.record.clock, hours).any()
            if not (at_its_times or self._base_excess(change, day) >= STILL_ON * change.rise):
                return False
        excess = self.expected.excess(change.origin, hours[hours >= change.start])
        return known_median(excess) <= MUCH_MORE * change.rise

    def _base_excess(self, change: Change, day: int) -> float:
        before = base_before(self.expected, self.daily, change.origin)
        return float(self.daily.base[day]) - known_median(before)

    def _stop(self, change: Change, most: int) -> int:
        """Where its hours on end stop. A single lower hour does not end them."""
        is_on = self.expected.excess(change.origin, np.arange(change.stop, most)) >= STILL_ON * change.rise
        bridged = is_on | (np.r_[is_on, False][1:] & np.r_[is_on, False, False][2:])
        return change.stop + int(np.r_[bridged, False].argmin())

    def _go_back(self, change: Change) -> None:
        """Move its start back over the high hours before it, as far as the day before."""
        record = self.expected.record
        for origin in range(change.origin, max(change.origin - 2, self.expected.first_day - 1), -1):
            midnight = record.hours_of(origin).start
            is_on = self.expected.excess(origin, np.arange(midnight, change.start)) >= STILL_ON * change.rise
            if count := int(np.r_[is_on[::-1], False].argmin()):
                change.origin, change.start = origin, change.start - count
            if change.start > midnight:
                return


def _level(excess: Floats) -> float:
    """How high some hours were, whether steadily or in bursts."""
    return max(known_median(excess), float(excess.mean()))
