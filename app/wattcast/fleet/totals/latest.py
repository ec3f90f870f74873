"""Make each total's latest hours into a site of its own, to forecast or to check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np

from wattcast.errors import BadInput
from wattcast.fleet.totals.ledger import Total
from wattcast.fleet.totals.passes import UNREADABLE
from wattcast.fleet.totals.portfolio import STANDINGS, Portfolio, absent_in, gathered_notes
from wattcast.fleet.totals.report import WHOLE_FLEET, TotalsReport
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.site import Site
from wattcast.meters.phrases import counted, listed, minute_of
from wattcast.options import ForecastOptions, SiteOptions
from wattcast.reports.chart import MIN_HISTORY_HOURS
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.formats import Report
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats

R = TypeVar("R", bound=Report)


def forecast_each_total(
    portfolio: Portfolio, model: Model, options: ForecastOptions
) -> TotalsReport[ForecastReport]:
    now, options = datetime.now(UTC), options.model_copy(update={"daily": True})
    portfolio.require(model.manifest.least_history_hours, "a forecast")

    def forecast(site: Site) -> tuple[ForecastReport, Sequence[str]]:
        outlook = forecast_site(site, model, options, now)
        if portfolio.layout.group_column:  # many groups' whole histories would not fit in memory
            drawn = site.load[-MIN_HISTORY_HOURS * site.step.per_hour :].copy()
            first = site.second_of(len(site.load) - len(drawn))
            outlook = replace(outlook, site=replace(site, load=drawn, start_second=first, covariates={}))
        return ForecastReport(outlook), outlook.answer.notes

    history = options.history_hours(model.manifest.history_hours)
    return of_each_total(portfolio, forecast, model, history, options)


def of_each_total(
    portfolio: Portfolio,
    make: Callable[[Site], tuple[R, Sequence[str]]],
    model: Model,
    history: int,
    options: SiteOptions,
) -> TotalsReport[R]:
    """Make a report and notes of each total's latest hours, as if today's meters had always reported."""
    manifest = model.manifest
    tally = portfolio.tally((portfolio.end_second,), history, manifest.horizon_hours, False, portfolio.finest)
    results = portfolio.run(tally)
    absent, sizes, said = absent_in(results), {}, {}

    def report_on(group: str, totals: Iterator[Total]) -> R:
        if (total := next(totals, None)) is None:
            raise BadInput("readings", "None of its meters has a recent reading.")
        step, members, unread = total.step, sum(total.members.values()), len(absent[group][UNREADABLE])
        sizes[group] = members + unread
        least = manifest.least_history_hours * step.per_hour
        skipped = min(int(np.isnan(total.load).argmin()), len(total.load) - least)
        covariates = _only_known({name: each[skipped:] for name, each in total.covariates.items()})
        site = portfolio.site(total.load[skipped:] * sizes[group] / members, covariates, options, step)
        site.size_error = total.doubt.share(unread)
        if len(total.members) > 1:
            coarse = f"{counted(total.members[step], 'meter')} of {members:,}"
            site.notes = [*site.notes, f"Added up in steps of {step.minutes} minutes, to suit {coarse}."]
        report, said[group] = make(portfolio.with_weather(site, group))
        return report

    notes = [f"The total's history ends at {minute_of(portfolio.moment(portfolio.end_second))}."]
    notes += [
        f"{STANDINGS[standing][1]}: {counted(len(ids), 'meter')} ({listed(ids)})."
        for standing, ids in absent[WHOLE_FLEET].items()
        if ids
    ]
    reports, failed = portfolio.each_total(report_on, [(tally, results)])
    meters = {
        group: {"counted": sizes[group]}
        | {STANDINGS[standing][0]: ids for standing, ids in absent[group].items()}
        for group in reports
    }
    notes += gathered_notes(said, failed)
    return TotalsReport(portfolio.layout.group_column, reports, meters, notes, failed)


def _only_known(covariates: dict[str, Floats]) -> dict[str, Floats]:
    return {name: values for name, values in covariates.items() if not np.isnan(values).all()}
