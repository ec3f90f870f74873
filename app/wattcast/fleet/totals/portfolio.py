"""Make a fleet's total, or each group's, into a site of its own, so that a model gives it its own band."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from wattcast import service
from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, quoted
from wattcast.fleet.notes import commonest_notes
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.totals.arithmetic import BLOCK_HOURS
from wattcast.fleet.totals.ledger import Total, open_ledger
from wattcast.fleet.totals.moments import moments_of, sampled_issues
from wattcast.fleet.totals.passes import GONE, LATE, UNREADABLE, Tally
from wattcast.fleet.totals.period import GONE_AFTER_DAYS, covered_hours
from wattcast.fleet.totals.report import WHOLE_FLEET, TotalsReport
from wattcast.fleet.weather import FleetWeather
from wattcast.fleet.workers.work import Results, Task
from wattcast.forecasting.backtest import Backtest, Rules, forecast_moments
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.schedule import Issue, Schedule
from wattcast.forecasting.site import Site, make_site
from wattcast.meters.phrases import counted, listed, minute_of
from wattcast.options import BacktestOptions, ForecastOptions, ModelOptions, SiteOptions
from wattcast.progress import Progress
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.chart import MIN_HISTORY_HOURS
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.formats import Report
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats
from wattcast.units import (
    HOURLY,
    HOURS_PER_WEEK,
    MS_PER_SECOND,
    SECONDS_PER_HOUR,
    Step,
    step_of,
)

MOST_ORIGINS, FEWEST_ORIGINS = 200, 10
MOST_HOURS_SAMPLED = 2_700_000  # over all groups and origins
MOST_BYTES_HELD = 60_000_000  # of sums, for one partition
STANDINGS = {  # each one's name in JSON, and its note
    LATE: ("estimated", "Counted at their usual load after their last reading"),
    UNREADABLE: ("unreadable", "Counted as an average meter, since they could not be read"),
    GONE: ("left_out", f"Left out, being no meter or silent for over {GONE_AFTER_DAYS} days"),
}
R = TypeVar("R", bound=Report)
Keep = Callable[[str, Backtest], Backtest]
Absent = dict[int, list[str]]  # ids, by standing


class Portfolio:
    def __init__(
        self,
        survey: Results,
        run: Callable[[Task], Results],
        layout: Layout,
        with_whole: bool,
        weather: FleetWeather | None,
        progress: Progress,
    ) -> None:
        self._with_weather = weather.on_total if weather else lambda site, group: site
        self.survey, self.run, self.layout, self.progress = survey, run, layout, progress
        groups = survey.scan("groups").unique().collect()["group"].sort()
        self.totals = [*(groups if layout.group_column else ()), *[WHOLE_FLEET] * with_whole]
        self.group_count = len(groups)
        minutes, names = survey.scan("kinds").unique().collect()
        known = {name for each in names for name in each}
        self.finest, self.coarsest = step_of(min(minutes)), step_of(max(minutes))
        in_order = dict.fromkeys([*COVARIATES, *layout.options.covariates])
        self.covariates = tuple(name for name in in_order if name in known)
        hours, reporters = survey.scan("hours").group_by("hour").sum().sort("hour").collect()
        self._reporting = hours.to_numpy(), reporters.to_numpy().astype(np.int64)
        self._phase_seconds = layout.phase // MS_PER_SECOND
        period = self._period()
        self.hours, self.end_second = len(period), self._end_of(period)
        self.start_second = self.end_second - self.hours * SECONDS_PER_HOUR

    def forecast(self, model: Model, options: ForecastOptions) -> TotalsReport[ForecastReport]:
        """Forecast each total."""
        now, options = datetime.now(UTC), options.model_copy(update={"daily": True})
        self._require(model.manifest.least_history_hours, "a forecast")

        def forecast(site: Site) -> tuple[ForecastReport, Sequence[str]]:
            outlook = forecast_site(site, model, options, now)
            if self.layout.group_column:  # many groups' whole histories would not fit in memory
                drawn = site.load[-MIN_HISTORY_HOURS * site.step.per_hour :].copy()
                first = site.second_of(len(site.load) - len(drawn))
                outlook = replace(outlook, site=replace(site, load=drawn, start_second=first, covariates={}))
            return ForecastReport(outlook), outlook.answer.notes

        return self.of_each_total(forecast, model, _history_hours([model], options), options)

    def of_each_total(
        self,
        make: Callable[[Site], tuple[R, Sequence[str]]],
        model: Model,
        history: int,
        options: SiteOptions,
    ) -> TotalsReport[R]:
        """Make a report and notes of each total's latest hours, as if today's meters had always reported."""
        manifest = model.manifest
        tally = self._tally((self.end_second,), history, manifest.horizon_hours, False, self.finest)
        results = self.run(tally)
        absent, sizes, said = _absent(results), {}, {}

        def report_on(group: str, totals: Iterator[Total]) -> R:
            if (total := next(totals, None)) is None:
                raise BadInput("readings", "None of its meters has a recent reading.")
            step, members, unread = total.step, sum(total.members.values()), len(absent[group][UNREADABLE])
            sizes[group] = members + unread
            least = manifest.least_history_hours * step.per_hour
            skipped = min(int(np.isnan(total.load).argmin()), len(total.load) - least)
            covariates = _only_known({name: each[skipped:] for name, each in total.covariates.items()})
            site = self._site(total.load[skipped:] * sizes[group] / members, covariates, options, step)
            site.size_error = total.doubt.share(unread)
            if len(total.members) > 1:
                coarse = f"{counted(total.members[step], 'meter')} of {members:,}"
                site.notes = [*site.notes, f"Added up in steps of {step.minutes} minutes, to suit {coarse}."]
            report, said[group] = make(self._with_weather(site, group))
            return report

        notes = [f"The total's history ends at {minute_of(self._moment(self.end_second))}."]
        notes += [
            f"{STANDINGS[standing][1]}: {counted(len(ids), 'meter')} ({listed(ids)})."
            for standing, ids in absent[WHOLE_FLEET].items()
            if ids
        ]
        reports = self._each_total(report_on, [(tally, results)], notes)
        meters = {
            group: {"counted": sizes[group]}
            | {STANDINGS[standing][0]: ids for standing, ids in absent[group].items()}
            for group in reports
        }
        notes += gathered_notes(said)
        return TotalsReport(self.layout.group_column, reports, meters, notes)

    def backtest(
        self, models: Sequence[Model], notes: Sequence[str], options: BacktestOptions, keep: Keep
    ) -> TotalsReport[BacktestReport]:
        """Make each total again at moments of the past, from only what was known then, and score it.

        Each group's backtest passes through `keep`, as many groups' forecasts would not fit in memory.
        """
        schedule = Schedule.of(options)
        self._require(HOURS_PER_WEEK + schedule.reach_hours, "a backtest")
        site = self._site(np.full(self.hours, np.nan), {}, options, HOURLY)
        seen = self.survey.scan("seen").group_by("model").max().collect().iter_rows()
        unseen = {name: max((second - site.second_of(0)) // SECONDS_PER_HOUR, 0) for name, second in seen}
        forecasters, first, notes = service.fair_test(site, models, unseen, notes, options)
        rules = Rules(
            forecasters, options.observed_temperature, options.step, service.peak_step(options, self.finest)
        )
        issues = self._issues(site, schedule, rules.step, schedule.first_second(site, first))
        ahead = max(-((origin - it[-1].stop) // SECONDS_PER_HOUR) for origin, it in issues.items())
        tallies = self._tallies(tuple(issues), max(rules.history_hours, BLOCK_HOURS), ahead)
        passes = [(tally, self.run(tally)) for tally in tallies]
        absent = _absent(passes[-1][1])

        def backtest(group: str, totals: Iterator[Total]) -> BacktestReport:
            own, known = self._with_weather(site, group), list(islice(totals, 1))
            peak_step = service.peak_step(options, known[0].step if known else HOURLY)
            moments = moments_of(own, chain(known, totals), issues, rules, schedule.issued is None)
            found = Backtest.of(own, forecast_moments(moments, rules), schedule, notes, peak_step, options.by)
            return BacktestReport(keep(group, found))

        said: list[str] = []
        reports = self._each_total(backtest, passes, said)
        meters = {group: {"unreadable": absent[group][UNREADABLE]} for group in reports}
        said += gathered_notes({group: it.backtest.notes for group, it in reports.items()})
        return TotalsReport(self.layout.group_column, reports, meters, said)

    def _issues(
        self, site: Site, schedule: Schedule, step: Step, first_second: int
    ) -> dict[int, list[Issue]]:
        """The forecasts to test, by the time at which the total's history would have ended."""
        if schedule.issued is None:
            most = MOST_HOURS_SAMPLED // (self._recent_hours * self.group_count)
            sample = sampled_issues(
                site, schedule, first_second, min(max(most, FEWEST_ORIGINS), MOST_ORIGINS)
            )
            return {issue.known_until: [issue] for issue in sample}
        issues = defaultdict(list)
        for issue in schedule.daily(site, step, first_second):
            origin = self._end_of(self._period(issue.known_until))
            if issue.stop - origin <= MAX_HORIZON_HOURS * SECONDS_PER_HOUR:
                issues[origin].append(issue)
        if not issues:
            raise BadInput(
                "readings", "The fleet's readings were too old for every forecast on this schedule."
            )
        return dict(sorted(issues.items()))

    def totals_at(
        self, origins: tuple[int, ...], hours_ahead: int, groups: Collection[str]
    ) -> Iterator[tuple[str, list[Total]]]:
        """Give each group's total at each origin, with its last four weeks and the hours that followed."""
        with ExitStack() as stack:
            tallies = self._tallies(origins, BLOCK_HOURS, hours_ahead)
            ledgers = [stack.enter_context(open_ledger(it, self.run(it), set(groups))) for it in tallies]
            for group in groups:
                yield group, [total for it in ledgers for total in it.totals(group)]

    def _tallies(self, origins: tuple[int, ...], history: int, ahead: int) -> Iterator[Tally]:
        """Share the origins among as few passes over the fleet as keep one partition's sums small."""
        whole = self._tally(origins, history, ahead, True, self.finest)
        room = MOST_BYTES_HELD // max(map(len, self.survey.each("groups")))
        room -= (whole.blocks - 1) * whole.record(True).itemsize
        at_once = max(room // whole.record(False).itemsize, 1)
        for some in np.array_split(origins, math.ceil(len(origins) / at_once)):
            yield self._tally(tuple(some.tolist()), history, ahead, True, self.finest)

    def _period(self, until_second: float = math.inf) -> range:
        """The hours that the total covers, going by the readings that had ended by this time."""
        hours, reporters = self._reporting
        count = np.searchsorted(hours, (until_second - self._phase_seconds) / SECONDS_PER_HOUR - 1, "right")
        return covered_hours(hours[:count], reporters[:count])

    def _end_of(self, period: range) -> int:
        return period.stop * SECONDS_PER_HOUR + self._phase_seconds

    def _each_total(
        self,
        make: Callable[[str, Iterator[Total]], R],
        passes: Sequence[tuple[Tally, Results]],
        notes: list[str],
    ) -> dict[str, R]:
        """A group that fails stops nothing, unless all do."""
        reports, errors = {}, []
        with self.progress("Totals", len(self.totals)) as advance, ExitStack() as stack:
            ledgers = [stack.enter_context(open_ledger(*each, set(self.totals))) for each in passes]
            for group in self.totals:
                try:
                    reports[group] = make(group, (total for it in ledgers for total in it.totals(group)))
                except BadInput as error:
                    errors = [BadInput(*error.args)]  # without its traceback, which holds the history
                    notes.append(f"Group {quoted(group)} failed: {error}")
                advance(1)
        if not reports:
            raise errors[-1]
        return reports

    def _require(self, hours: int, what: str) -> None:
        if self.hours < hours:
            message = f"The fleet's readings cover {self.hours} hours; {what} needs {hours}. Export more."
            raise BadInput("readings", message)

    @property
    def _recent_hours(self) -> int:
        return min(math.ceil(self.hours / HOURS_PER_WEEK) * HOURS_PER_WEEK, BLOCK_HOURS)

    def _tally(self, origins: tuple[int, ...], history: int, ahead: int, scored: bool, step: Step) -> Tally:
        hours = min(self.hours, history + (origins[-1] - origins[0]) // SECONDS_PER_HOUR)
        blocks = math.ceil(hours / BLOCK_HOURS) if history > BLOCK_HOURS else 1
        return Tally(origins, self._recent_hours, blocks, ahead, scored, step, self.covariates)

    def _site(self, load: Floats, covariates: dict[str, Floats], options: SiteOptions, step: Step) -> Site:
        start = self._moment(self.end_second - len(load) * step.seconds)
        site = make_site(load, start, self.layout.zone, options, covariates, self.layout.unit, step)
        return replace(site, zone_is_guessed=self.layout.zone_is_guessed)

    def _moment(self, second: int) -> datetime:
        return datetime.fromtimestamp(second, self.layout.zone or UTC)


def _history_hours(models: Sequence[Model], options: ModelOptions) -> int:
    return options.history_hours(max(model.manifest.history_hours for model in models))


def _absent(results: Results) -> dict[str, Absent]:
    absent: dict[str, Absent] = defaultdict(lambda: {standing: [] for standing in STANDINGS})
    for meter, group, standing in results.scan("absent").collect().iter_rows():
        for total in {group, WHOLE_FLEET}:
            absent[total][standing].append(meter)
    return absent


def _only_known(covariates: dict[str, Floats]) -> dict[str, Floats]:
    return {name: values for name, values in covariates.items() if not np.isnan(values).all()}


def gathered_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Merge the totals' notes, naming the groups of those that not all have."""
    groups_of = defaultdict(list)
    for group, said in notes.items():
        for note in said:
            groups_of[note].append(group)
    counts = {note: len(groups) for note, groups in groups_of.items()}
    return commonest_notes(counts, len(notes), lambda note: listed(groups_of[note]))
