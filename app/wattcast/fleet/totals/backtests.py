"""Backtest a fleet's total, or each group's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from wattcast import service
from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.errors import BadInput
from wattcast.fleet.totals.arithmetic import BLOCK_HOURS
from wattcast.fleet.totals.ledger import Total
from wattcast.fleet.totals.moments import moments_of, sampled_issues
from wattcast.fleet.totals.passes import UNREADABLE
from wattcast.fleet.totals.portfolio import Portfolio, absent_in, gathered_notes
from wattcast.fleet.totals.report import TotalsReport
from wattcast.forecasting.backtest import Backtest, Rules, forecast_moments
from wattcast.forecasting.schedule import Issue, Schedule
from wattcast.forecasting.site import Site
from wattcast.options import BacktestOptions
from wattcast.reports.backtest import BacktestReport
from wattcast.runtime.model import Model
from wattcast.units import (
    HOURLY,
    HOURS_PER_WEEK,
    SECONDS_PER_HOUR,
    Step,
)

MOST_ORIGINS, FEWEST_ORIGINS = 200, 10
MOST_HOURS_SAMPLED = 2_700_000  # over all groups and origins
Keep = Callable[[str, Backtest], Backtest]


def backtest_each_total(
    portfolio: Portfolio, models: Sequence[Model], notes: Sequence[str], options: BacktestOptions, keep: Keep
) -> TotalsReport[BacktestReport]:
    """Make each total again at moments of the past, from only what was known then, and score it.

    Each group's backtest passes through `keep`, as many groups' forecasts would not fit in memory.
    """
    schedule = Schedule.of(options)
    portfolio.require(HOURS_PER_WEEK + schedule.reach_hours, "a backtest")
    site = portfolio.site(np.full(portfolio.hours, np.nan), {}, options, HOURLY)
    seen = portfolio.survey.scan("seen").group_by("model").max().collect().iter_rows()
    unseen = {name: max((second - site.second_of(0)) // SECONDS_PER_HOUR, 0) for name, second in seen}
    forecasters, first, notes = service.fair_test(site, models, unseen, notes, options)
    rules = Rules(
        forecasters, options.observed_temperature, options.step, service.peak_step(options, portfolio.finest)
    )
    issues = _issues(portfolio, site, schedule, rules.step, schedule.first_second(site, first))
    ahead = max(-((origin - it[-1].stop) // SECONDS_PER_HOUR) for origin, it in issues.items())
    tallies = portfolio.tallies(tuple(issues), max(rules.history_hours, BLOCK_HOURS), ahead)
    passes = [(tally, portfolio.run(tally)) for tally in tallies]
    absent = absent_in(passes[-1][1])

    def backtest(group: str, totals: Iterator[Total]) -> BacktestReport:
        own, known = portfolio.with_weather(site, group), list(islice(totals, 1))
        peak_step = service.peak_step(options, known[0].step if known else HOURLY)
        moments = moments_of(own, chain(known, totals), issues, rules, schedule.issued is None)
        found = Backtest.of(own, forecast_moments(moments, rules), schedule, notes, peak_step, options.by)
        return BacktestReport(keep(group, found))

    reports, failed = portfolio.each_total(backtest, passes)
    meters = {group: {"unreadable": absent[group][UNREADABLE]} for group in reports}
    said = gathered_notes({group: it.backtest.notes for group, it in reports.items()}, failed)
    return TotalsReport(portfolio.layout.group_column, reports, meters, said, failed)


def _issues(
    portfolio: Portfolio, site: Site, schedule: Schedule, step: Step, first_second: int
) -> dict[int, list[Issue]]:
    """The forecasts to test, by the time at which the total's history would have ended."""
    if schedule.issued is None:
        most = MOST_HOURS_SAMPLED // (portfolio.recent_hours * portfolio.group_count)
        sample = sampled_issues(site, schedule, first_second, min(max(most, FEWEST_ORIGINS), MOST_ORIGINS))
        return {issue.known_until: [issue] for issue in sample}
    issues = defaultdict(list)
    for issue in schedule.daily(site, step, first_second):
        origin = portfolio.end_as_known(issue.known_until)
        if issue.stop - origin <= MAX_HORIZON_HOURS * SECONDS_PER_HOUR:
            issues[origin].append(issue)
    if not issues:
        raise BadInput("readings", "The fleet's readings were too old for every forecast on this schedule.")
    return dict(sorted(issues.items()))
