"""Say of each change and outage what kind it is, when it was, and how much energy it made."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

import numpy as np

from wattcast.forecasting.checking.alarms import DAYTIME, Daily, base_before
from wattcast.forecasting.checking.changes import FOLLOWED_DAYS, STILL_ON, Change
from wattcast.forecasting.checking.expected import Expected
from wattcast.forecasting.checking.outages import Outage, OutageKind
from wattcast.forecasting.checking.record import known_median
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Integers
from wattcast.units import HOURLY

Kind = Literal["left_on", "not_shut_down", "high_use", "base_load"] | OutageKind

WORKING_HOURS = range(9, 17)
SHUT_DOWN_SHARE = 2 / 3  # a site that shuts down falls below this share of its working load
LEFT_ON_NIGHT_HOURS = 2


@dataclass(frozen=True)
class Finding:
    kind: Kind
    start: datetime
    end: datetime
    hours: float  # that the figures are for
    actual: float | None
    usual: float | None
    alarm_dates: tuple[date, ...]  # the days whose own check would have raised the alarm
    ongoing: bool  # when the last day ended
    daily_until: datetime | None = None  # if it came back at the same hours: when it ended the first time
    became_usual: bool = False  # it outlasted the days for which a change is followed

    @property
    def excess(self) -> float | None:
        return None if self.actual is None or self.usual is None else self.actual - self.usual

    @property
    def excess_kw(self) -> float | None:
        return None if self.excess is None else self.excess / self.hours

    @property
    def lasting(self) -> bool:
        return self.end - self.start > timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Describer:
    expected: Expected
    site: Site  # with its raw readings, at the step that times are given in

    def outage(self, outage: Outage) -> Finding:
        record, hours = self.expected.record, np.arange(outage.start, outage.stop)
        actual = self.site.at(HOURLY).load[hours]
        counted = np.isnan(actual) == (outage.kind == "no_readings")
        usual = self.expected.usual(record.day_of(outage.start), hours)
        return Finding(
            outage.kind,
            self._time(outage.start * self.site.step.per_hour),
            self._time(outage.stop * self.site.step.per_hour),
            int(counted.sum()),
            _known(actual[counted].sum()),
            _known(usual[counted].sum()),
            (record.date_of(outage.alarm_day),),
            outage.stop == len(record.load),
        )

    def change(self, change: Change) -> Finding:
        record, per_hour = self.expected.record, self.site.step.per_hour
        if change.comes_back or change.is_base:
            span = np.arange(change.start, max(change.stop, record.hours_of(change.last_day).stop))
            own = change.covers(record.clock, span)
            steps, is_daily = (span[own, None] * per_hour + np.arange(per_hour)).ravel(), not own.all()
        else:
            steps, is_daily = self._exact_steps(change), False
        counted = steps[~np.isnan(record.load[steps // per_hour])]
        actual, hours = float(self.site.load[counted].sum()), len(counted) / per_hour
        usual = float(self.expected.usual(change.origin, counted // per_hour).sum()) / per_hour
        return Finding(
            "base_load" if change.is_base else self._kind(change),
            self._time(steps[0]),
            self._time(steps[-1] + 1),
            hours,
            actual,
            actual - hours * self._base_rise(change) if change.is_base else usual,
            tuple(map(record.date_of, change.alarm_days)),
            change.is_open and (change.comes_back or change.stop == len(record.load)),
            self._time(change.stop * per_hour) if is_daily else None,
            not change.is_open and change.last_day == change.origin + FOLLOWED_DAYS - 1,
        )

    def _base_rise(self, change: Change) -> float:
        daily = Daily.of(self.expected)
        days = slice(self.expected.record.day_of(change.start - 1) + 1, change.last_day + 1)
        return known_median(daily.base[days]) - known_median(base_before(self.expected, daily, change.origin))

    def _kind(self, change: Change) -> Kind:
        record, hours = self.expected.record, np.arange(change.start, change.stop)
        at_night = ~np.isin(record.clock[hours], DAYTIME)
        working, usual = self._working_load(change.start), self.expected.usual(change.origin, hours).min()
        nearly_working = usual + SHUT_DOWN_SHARE * (working - usual)
        ran_on = record.load[change.start - 1] >= nearly_working
        opened = record.is_off[change.origin] and np.isin(record.clock[hours], WORKING_HOURS).any()
        is_working = nearly_working <= known_median(record.load[hours]) <= working / SHUT_DOWN_SHARE
        if usual < SHUT_DOWN_SHARE * working and is_working and (ran_on or opened):
            return "not_shut_down"
        return "left_on" if at_night.sum() >= LEFT_ON_NIGHT_HOURS else "high_use"

    def _working_load(self, hour: int) -> float:
        record = self.expected.record
        before = record.hours_before(hour)
        is_off = np.r_[True, record.is_off].repeat(np.diff(record.midnights, prepend=0))[before]
        return known_median(record.load[before][~is_off & np.isin(record.clock[before], WORKING_HOURS)])

    def _exact_steps(self, change: Change) -> Integers:
        """The steps of its hours on end. The hours on both sides of each edge may be partly high."""
        per_hour, record = self.site.step.per_hour, self.expected.record

        def high_steps(hour: int) -> int:
            if not record.hours_of(change.origin).start <= hour < len(record.load):
                return 0
            power = self.site.load[hour * per_hour : (hour + 1) * per_hour] * per_hour
            excess = power - self.expected.usual(change.origin, np.array([hour]))
            return int((excess >= STILL_ON * change.rise).sum())

        start = (change.start + 1) * per_hour - high_steps(change.start) - high_steps(change.start - 1)
        stop = (change.stop - 1) * per_hour + high_steps(change.stop - 1) + high_steps(change.stop)
        if per_hour == 1 or start >= stop:
            start, stop = change.start * per_hour, change.stop * per_hour
        return np.arange(start, stop)

    def _time(self, step: int) -> datetime:
        return datetime.fromtimestamp(self.site.second_of(int(step)), self.site.zone)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
