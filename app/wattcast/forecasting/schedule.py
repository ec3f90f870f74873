"""When a backtest's forecasts are made, from which readings, and for which hours."""

import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.errors import BadInput, option
from wattcast.forecasting.site import Site
from wattcast.forecasting.span import RELATIVE_DAYS
from wattcast.options import BacktestOptions
from wattcast.units import HOURS_PER_DAY, HOURS_PER_WEEK, SECONDS_PER_HOUR, Step

USUAL_TIMES = {"today": time(0), "tomorrow": time(12)}


class Issue(NamedTuple):
    """One forecast of the past, in Unix time."""

    issued: int
    known_until: int  # the readings that had ended by then are known
    first: int  # it is for the steps that begin from `first`, and before `stop`
    stop: int
    is_day: bool = False  # those are a local day, rather than a number of hours


class Schedule(NamedTuple):
    issued: time | None = None  # each day at this local time; or else at a sample of all hours
    delay: float = 0  # the hours that a reading takes to arrive
    span: int | str = HOURS_PER_DAY  # the hours after it is issued, or today or tomorrow
    since: date | None = None  # the first local day that is forecast

    @classmethod
    def of(cls, options: BacktestOptions) -> "Schedule":
        if options.day and options.hours:
            raise BadInput("day", "Got both a day and a number of hours. Give one of them.")
        issued = options.issued or USUAL_TIMES.get(options.day or "")
        schedule = cls(issued, options.delay, options.day or options.hours_ahead, options.since)
        if schedule.reach_hours > MAX_HORIZON_HOURS:
            raise BadInput(
                "delay",
                f"These forecasts would end {schedule.reach_hours} hours after their last reading, and no "
                f"model reaches more than {MAX_HORIZON_HOURS}. Give a shorter {option('delay')}.",
            )
        return schedule

    @property
    def hours(self) -> int:
        """How long each forecast is, on a day with no clock change."""
        return self.span if isinstance(self.span, int) else min(self.reach_hours, HOURS_PER_DAY)

    @property
    def lead_hours(self) -> int:
        """How long after the start of the hour of its issue each forecast ends, on such a day."""
        if isinstance(self.span, int):
            return self.span
        return (RELATIVE_DAYS[self.span] + 1) * HOURS_PER_DAY - (self.issued.hour if self.issued else 0)

    @property
    def reach_hours(self) -> int:
        """How long after its last whole hour of readings each forecast ends, on such a day."""
        return self.lead_hours + math.ceil(self.delay - (self.issued.minute / 60 if self.issued else 0))

    def first_second(self, site: Site, from_step: int = 0) -> int:
        """When the first forecast may begin: from `since`, and not before the site's hour `from_step`."""
        earliest = site.second_of(0) + from_step * SECONDS_PER_HOUR
        if self.since is None:
            return earliest
        require_times(site, "since")
        if (midnight := _second(self.since, time(), site.zone)) >= site.second_of(len(site.load)):
            message = f"The readings end {site.end:%Y-%m-%d %H:%M}, before {self.since}."
            raise BadInput("since", f"{message} Give an earlier {option('since')}.")
        return max(earliest, midnight)

    def after_readings(self, known_until: int) -> Issue:
        """The forecast that is made as soon as the readings up to this whole hour have arrived."""
        issued = known_until + round(self.delay * SECONDS_PER_HOUR)
        first = issued - (issued - known_until) % SECONDS_PER_HOUR
        return Issue(issued, known_until, first, first + self.hours * SECONDS_PER_HOUR)

    def daily(self, site: Site, step: Step, first_second: int) -> list[Issue]:
        """Each day's forecast that has a week of the site's time before it, and ends within that time."""
        require_times(site, "day" if isinstance(self.span, str) else "issued")
        if site.calendar is None:
            message = (
                f"A time of day needs local time, and these readings are in UTC. Give {option('timezone')}."
            )
            raise BadInput("timezone", message)
        week_later, end = (
            site.second_of(0) + HOURS_PER_WEEK * SECONDS_PER_HOUR,
            site.second_of(len(site.load)),
        )
        issues = [
            issue
            for issue in self._every_day(site, step)
            if issue.known_until >= week_later and issue.first >= first_second and issue.stop <= end
        ]
        if not issues:
            cure = f"Give an earlier {option('since')}." if self.since else "Give more readings."
            raise BadInput(
                "readings",
                "No forecast on this schedule can be tested. Each needs a week of readings before it, and "
                f"must end by the last one, at {site.end:%Y-%m-%d %H:%M}. {cure}",
            )
        return issues

    def _every_day(self, site: Site, step: Step) -> Iterator[Issue]:
        assert self.issued is not None
        start, zone = site.second_of(0), site.zone
        first_day = datetime.fromtimestamp(start, zone).date()
        for day in (first_day + timedelta(at) for at in range(len(site.load) // site.step.per_day + 2)):
            issued = _second(day, self.issued, zone)
            known_until = issued - round(self.delay * SECONDS_PER_HOUR)
            if isinstance(self.span, int):
                first = issued - (issued - start) % step.seconds
                yield Issue(issued, known_until, first, first + self.span * SECONDS_PER_HOUR)
            else:
                wanted = day + timedelta(RELATIVE_DAYS[self.span])
                first, stop = (_second(wanted + timedelta(days), time(), zone) for days in (0, 1))
                yield Issue(issued, known_until, first, stop, is_day=True)


def require_times(site: Site, name: str) -> None:
    """Refuse an option that means nothing for readings with no times."""
    if site.start_second is None:
        raise BadInput(
            name, f"{option(name)} needs `start`, or a file with times. Add those, or leave it out."
        )


def _second(day: date, clock: time, zone: tzinfo) -> int:
    """A time that the clocks skip comes as much later as they moved, and one that they repeat comes first."""
    return int(datetime.combine(day, clock, zone).timestamp())
