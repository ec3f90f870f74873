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
from wattcast.runtime.tensors import Floats

Kind = Literal["left_on", "not_shut_down", "high_use", "base_load"] | OutageKind

WORKING_HOURS = range(9, 17)
SHUT_DOWN_SHARE = 2 / 3  # a site that shuts down falls below this share of its working load
LEFT_ON_HOURS, LEFT_ON_NIGHT_HOURS = 8, 3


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
        record, hours = self.expected.record, slice(outage.start, outage.stop)
        per_hour = self.site.step.per_hour
        actual = self.site.load[outage.start * per_hour : outage.stop * per_hour].sum()
        usual = self.expected.usual(record.day_of(outage.start), hours).sum()
        return Finding(
            outage.kind,
            self._time(outage.start),
            self._time(outage.stop),
            outage.stop - outage.start,
            _known(actual),
            _known(usual),
            (record.date_of(outage.alarm_day),),
            outage.stop == len(record.load),
        )

    def change(self, change: Change) -> Finding:
        record = self.expected.record
        stop = max(change.stop, record.hours_of(change.last_day).stop if change.comes_back else 0)
        hours = slice(change.start, stop)
        own = change.covers(record.clock, hours)
        stop = change.start + int(np.flatnonzero(own)[-1]) + 1
        counted = own & ~np.isnan(record.load[hours])
        actual, usual = record.load[hours][counted], self.expected.usual(change.origin, hours)[counted]
        kind: Kind = "base_load" if change.is_base else self._kind(change)
        if change.is_base:
            usual = actual - self._base_rise(change)
        is_daily = not own.all()
        start, end = (change.start, stop) if change.comes_back or change.is_base else self._exact(change)
        return Finding(
            kind,
            self._time(start),
            self._time(end),
            len(actual),
            float(actual.sum()),
            float(usual.sum()),
            tuple(map(record.date_of, change.alarm_days)),
            change.is_open and (change.comes_back or stop == len(record.load)),
            self._time(change.stop) if is_daily else None,
            not change.is_open and change.last_day == change.origin + FOLLOWED_DAYS - 1,
        )

    def _base_rise(self, change: Change) -> float:
        daily = Daily.of(self.expected)
        days = slice(self.expected.record.day_of(change.start - 1) + 1, change.last_day + 1)
        return known_median(daily.base[days]) - known_median(base_before(self.expected, daily, change.origin))

    def _kind(self, change: Change) -> Kind:
        record, hours = self.expected.record, slice(change.start, change.stop)
        at_night = ~np.isin(record.clock[hours], DAYTIME)
        working, usual = self._working_load(change.start), self.expected.usual(change.origin, hours).min()
        nearly_working = usual + SHUT_DOWN_SHARE * (working - usual)
        ran_on = record.load[change.start - 1] >= nearly_working
        opened = record.is_off[change.origin] and np.isin(record.clock[hours], WORKING_HOURS).any()
        is_working = nearly_working <= known_median(record.load[hours]) <= working / SHUT_DOWN_SHARE
        if usual < SHUT_DOWN_SHARE * working and is_working and (ran_on or opened):
            return "not_shut_down"
        is_long = len(at_night) >= LEFT_ON_HOURS or at_night.sum() >= LEFT_ON_NIGHT_HOURS
        return "left_on" if is_long else "high_use"

    def _working_load(self, hour: int) -> float:
        record = self.expected.record
        before = record.hours_before(hour)
        is_off = np.r_[True, record.is_off].repeat(np.diff(record.midnights, prepend=0))[before]
        return known_median(record.load[before][~is_off & np.isin(record.clock[before], WORKING_HOURS)])

    def _exact(self, change: Change) -> tuple[float, float]:
        """Its start and stop to the site's step, as hours. The hours around each may be partly high."""
        per_hour, record = self.site.step.per_hour, self.expected.record

        def high_share(hour: int) -> float:
            if not record.hours_of(change.origin).start <= hour < len(record.load):
                return 0
            usual: Floats = self.expected.usual(change.origin, slice(hour, hour + 1))
            power = self.site.load[hour * per_hour : (hour + 1) * per_hour] * per_hour
            return float((power - usual >= STILL_ON * change.rise).mean())

        start = change.start + 1 - high_share(change.start) - high_share(change.start - 1)
        stop = change.stop - 1 + high_share(change.stop - 1) + high_share(change.stop)
        return (start, stop) if per_hour > 1 and start < stop else (change.start, change.stop)

    def _time(self, hour: float) -> datetime:
        second = self.site.second_of(round(hour * self.site.step.per_hour))
        return datetime.fromtimestamp(second, self.site.zone)


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
