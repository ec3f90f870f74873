"""Make a fleet's total, or each group's, into a site of its own, so that a model gives it its own band."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import TypeVar

import numpy as np

from wattcast import service
from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.notes import commonest_notes
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.totals.arithmetic import BLOCK_HOURS, size_error
from wattcast.fleet.totals.ledger import Ledger, Total, open_ledger
from wattcast.fleet.totals.passes import GONE, LATE, UNREADABLE, Tally
from wattcast.fleet.totals.period import GONE_AFTER_DAYS, covered_hours
from wattcast.fleet.totals.report import WHOLE_FLEET, TotalsReport
from wattcast.fleet.weather import FleetWeather
from wattcast.fleet.workers.work import Results, Task
from wattcast.forecasting.backtest import Moments, run_backtest
from wattcast.forecasting.batch import Batch
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.replay import READINGS_AT_ONCE, stride_from
from wattcast.forecasting.site import Site, make_site
from wattcast.meters.phrases import counted, listed, minute_of
from wattcast.options import BacktestOptions, ForecastOptions, ModelOptions, SiteOptions
from wattcast.progress import Progress
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.chart import MIN_HISTORY_HOURS
from wattcast.reports.forecast import ForecastReport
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
MOST_HOURS_HELD = 2_700_000  # over all groups and origins
STANDINGS = {  # each one's name in JSON, and its note
    LATE: ("estimated", "Counted at their usual load after their last reading"),
    UNREADABLE: ("unreadable", "Counted as an average meter, since they could not be read"),
    GONE: ("left_out", f"Left out, being no meter or silent for over {GONE_AFTER_DAYS} days"),
}
R = TypeVar("R", ForecastReport, BacktestReport)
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
        self.finest = step_of(min(minutes))
        in_order = dict.fromkeys([*COVARIATES, *layout.options.covariates])
        self.covariates = tuple(name for name in in_order if name in known)
        hours, reporters = survey.scan("hours").group_by("hour").sum().sort("hour").collect()
        period = covered_hours(hours.to_numpy(), reporters.to_numpy().astype(np.int64))
        self.hours = len(period)
        self.end_second = period.stop * SECONDS_PER_HOUR + layout.phase // MS_PER_SECOND

    def forecast(self, model: Model, options: ForecastOptions) -> TotalsReport[ForecastReport]:
        """Forecast each total, from a history as if all of today's meters had always reported."""
        manifest, now = model.manifest, datetime.now(UTC)
        self._require(manifest.least_history_hours, "a forecast")
        options = options.model_copy(update={"daily": True})
        origin, history = range(self.end_second, self.end_second + 1), _history_hours([model], options)
        tally = self._tally(origin, history, manifest.horizon_hours, False, self.finest)
        results = self.run(tally)
        absent, sizes = _absent(results), {}

        def forecast(group: str, ledger: Ledger) -> ForecastReport:
            if (total := next(ledger.totals(group), None)) is None:
                raise BadInput("readings", "None of its meters has a recent reading.")
            step, members, unread = total.step, sum(total.members.values()), len(absent[group][UNREADABLE])
            sizes[group] = members + unread
            least = manifest.least_history_hours * step.per_hour
            skipped = min(int(np.isnan(total.load).argmin()), len(total.load) - least)
            covariates = _only_known({name: each[skipped:] for name, each in total.covariates.items()})
            site = self._site(total.load[skipped:] * sizes[group] / members, covariates, options, step)
            site.size_error = size_error(total.sizes, members, unread)
            if len(total.members) > 1:
                coarse = f"{counted(total.members[step], 'meter')} of {members:,}"
                site.notes = [*site.notes, f"Added up in steps of {step.minutes} minutes, to suit {coarse}."]
            outlook = forecast_site(self._with_weather(site, group), model, options, now)
            if self.layout.group_column:  # many groups' whole histories would not fit in memory
                drawn = site.load[-MIN_HISTORY_HOURS * step.per_hour :].copy()
                first = site.second_of(len(site.load) - len(drawn))
                outlook = replace(outlook, site=replace(site, load=drawn, start_second=first, covariates={}))
            return ForecastReport(outlook)

        notes = [f"The total's history ends at {minute_of(self._moment(self.end_second))}."]
        notes += [
            f"{STANDINGS[standing][1]}: {counted(len(ids), 'meter')} ({listed(ids)})."
            for standing, ids in absent[WHOLE_FLEET].items()
            if ids
        ]
        reports = self._each_total(forecast, tally, results, notes)
        meters = {
            group: {"counted": sizes[group]}
            | {STANDINGS[standing][0]: ids for standing, ids in absent[group].items()}
            for group in reports
        }
        notes += _gathered({group: it.outlook.answer.notes for group, it in reports.items()})
        return TotalsReport(self.layout.group_column, reports, meters, notes)

    def backtest(
        self, models: Sequence[Model], notes: Sequence[str], options: BacktestOptions
    ) -> TotalsReport[BacktestReport]:
        """Make each total again at moments of the past, from only what was known then, and score it."""
        ahead = options.hours_ahead
        self._require(HOURS_PER_WEEK + ahead, "a backtest")
        site = self._site(np.full(self.hours, np.nan), {}, options, HOURLY)
        seen = self.survey.scan("seen").group_by("model").max().collect().iter_rows()
        unseen = {name: max((second - site.second_of(0)) // SECONDS_PER_HOUR, 0) for name, second in seen}
        forecasters, first, notes = service.fair_test(site, models, unseen, notes, options)
        history, step = max(_history_hours(models, options), BLOCK_HOURS), options.step
        tally = self._tally(self._origins(first, ahead), history, ahead, True, step)
        results = self.run(tally)
        absent = _absent(results)

        def backtest(group: str, ledger: Ledger) -> BacktestReport:
            own = replace(self._with_weather(site, group), step=step)
            moments = _moments(own, ledger.totals(group), history)
            observed = options.observed_temperature
            return BacktestReport(run_backtest(own, moments, forecasters, observed, notes, step))

        said: list[str] = []
        reports = self._each_total(backtest, tally, results, said)
        meters = {group: {"unreadable": absent[group][UNREADABLE]} for group in reports}
        said += _gathered({group: it.backtest.notes for group, it in reports.items()})
        return TotalsReport(self.layout.group_column, reports, meters, said)

    def _each_total(
        self, make: Callable[[str, Ledger], R], tally: Tally, results: Results, notes: list[str]
    ) -> dict[str, R]:
        """A group that fails stops nothing, unless all do."""
        reports, errors = {}, []
        with (
            self.progress("Totals", len(self.totals)) as advance,
            open_ledger(tally, results, set(self.totals)) as ledger,
        ):
            for group in self.totals:
                try:
                    reports[group] = make(group, ledger)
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

    def _tally(self, origins: range, history: int, ahead: int, scored: bool, step: Step) -> Tally:
        hours = min(self.hours, history + (origins[-1] - origins[0]) // SECONDS_PER_HOUR)
        blocks = math.ceil(hours / BLOCK_HOURS) if history > BLOCK_HOURS else 1
        return Tally(origins, self._recent_hours, blocks, ahead, scored, step, self.covariates)

    def _origins(self, first: int, ahead: int) -> range:
        room = self.hours - max(first, HOURS_PER_WEEK) - ahead
        most = MOST_HOURS_HELD // (self._recent_hours * self.group_count)
        most = min(max(most, FEWEST_ORIGINS), MOST_ORIGINS)
        stride = stride_from(room // most + 1)
        last, step = self.end_second - ahead * SECONDS_PER_HOUR, stride * SECONDS_PER_HOUR
        return range(last - room // stride * step, last + 1, step)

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


def _moments(site: Site, totals: Iterable[Total], history_hours: int) -> Iterator[Moments]:
    """Batch the totals whose histories are equally long."""
    step = site.step

    def length_of(total: Total) -> int:
        """A history begins with its first day that has a reading, as one site's does."""
        if total.step != step:
            raise BadInput(
                "step_minutes",
                f"Not all meters have steps of {step.minutes} minutes to test: the longest are "
                f"{total.step.minutes}. Leave those meters out, or give a longer {option('step_minutes')}.",
            )
        days = math.ceil((len(total.load) - np.isnan(total.load).argmin()) / step.per_day)
        return min(max(days * step.per_day, step.per_week), history_hours * step.per_hour)

    def latest(rows: Iterable[Floats], count: int) -> Floats:
        return np.array([np.r_[np.full(max(count - len(row), 0), np.nan), row[-count:]] for row in rows])

    for length, alike in groupby(totals, length_of):
        while some := list(islice(alike, READINGS_AT_ONCE // length + 1)):
            actual = np.array([it.actual for it in some])
            covariates = {
                name: latest((it.covariates[name] for it in some), length + actual.shape[1])
                for name in some[0].covariates
            }
            load, origins = latest((it.load for it in some), length), [it.origin_second for it in some]
            calendars = [site.calendar] * len(some) if site.calendar else ()
            yield Moments(Batch(load, origins, calendars, _only_known(covariates), step), actual)


def _only_known(covariates: dict[str, Floats]) -> dict[str, Floats]:
    return {name: values for name, values in covariates.items() if not np.isnan(values).all()}


def _gathered(notes: dict[str, list[str]]) -> list[str]:
    """Merge the totals' notes, naming the groups of those that not all have."""
    groups_of = defaultdict(list)
    for group, said in notes.items():
        for note in said:
            groups_of[note].append(group)
    counts = {note: len(groups) for note, groups in groups_of.items()}
    return commonest_notes(counts, len(notes), lambda note: listed(groups_of[note]))
