"""Score the forecasts of a fleet's totals, against the totals as a backtest makes them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.run import Run
from wattcast.fleet.tasks.readout import Members
from wattcast.fleet.totals.ledger import Total
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.portfolio import Portfolio, gathered_notes
from wattcast.fleet.totals.report import WHOLE_FLEET, TotalsReport
from wattcast.forecasting.issued import Issued, Pasts
from wattcast.forecasting.resample import energy_at
from wattcast.meters.forecasts.reader import Forecasts
from wattcast.meters.phrases import counted, left_out, listed
from wattcast.options import ScoreOptions
from wattcast.reports.score import ScoreReport
from wattcast.runtime.tensors import Integers
from wattcast.scoring import Scorer
from wattcast.units import SECONDS_PER_HOUR

NO_READING = "It has no reading in the hours that were forecast."
UNFORECAST_SHARE = 0.01  # of a total's meters; with more, the sum of the others' forecasts says too little


def score_totals(run: Run, forecasts: Forecasts, options: ScoreOptions) -> TotalsReport[ScoreReport]:
    portfolio, layout = run.portfolio(Survey()), run.fleet.layout
    forecasts = _by_total(forecasts, run, portfolio.totals)
    scorer = Scorer(forecasts, options, portfolio.coarsest, portfolio.end_second, layout.unit)
    rows = scorer.side_by_side.whole().partition_by("id", as_dict=True)
    groups = {group: scorer.issued(rows[(group,)]) for group in portfolio.totals if (group,) in rows}
    known = {group: scorer.latest_known(issued) for group, issued in groups.items()}
    if traceable := {group: it for group, it in groups.items() if it.is_own.any()}:
        for group, pasts in _pasts(portfolio, traceable, dict(known), hours_ahead=1):
            known[group] = scorer.known_until(groups[group], pasts)
    reports = {}
    failed = {it: scorer.side_by_side.no_rows for it in portfolio.totals if it not in (*groups, WHOLE_FLEET)}
    reach = max(
        int((it.first + it.steps * it.step.seconds - known[group]).max()) for group, it in groups.items()
    )
    # An origin lies up to an hour before the readings' end.
    for group, pasts in _pasts(portfolio, groups, known, max(reach // SECONDS_PER_HOUR, 0) + 2):
        scorer.counts.clear()
        if scored := scorer.scored(scorer.replayed(groups[group], pasts, known[group]), groups[group].owners):
            reports[group] = ScoreReport(replace(scored, notes=scorer.notes_on(scored)))
        else:
            failed[group] = NO_READING
    if not reports:
        raise scorer.no_overlap(portfolio.start_second, portfolio.end_second)
    notes = gathered_notes({group: it.notes for group, it in reports.items()}, failed)
    unreadable = {"unreadable": portfolio.survey.scan("failed").collect()["meter"].to_list()}
    meters = {group: unreadable if group == WHOLE_FLEET else {} for group in reports}
    return TotalsReport(layout.group_column, reports, meters, notes, failed)


def _pasts(
    portfolio: Portfolio, groups: Mapping[str, Issued], known_until: Mapping[str, Integers], hours_ahead: int
) -> Iterator[tuple[str, Pasts]]:
    """For each forecast of each group: the total of the meters that it had then, before and after."""
    first_end = portfolio.start_second + SECONDS_PER_HOUR  # until then, no meter has a reading to join with
    origins = {
        group: np.maximum(known_until[group] - (known_until[group] - first_end) % SECONDS_PER_HOUR, first_end)
        for group in groups
    }
    wanted = tuple(np.unique(np.concatenate([*origins.values()])).tolist())
    for group, totals in portfolio.totals_at(wanted, hours_ahead, groups):
        step, found = groups[group].step, {it.origin_second: it for it in totals}
        own: list[Total | None] = [found.get(origin) for origin in origins[group].tolist()]
        loads = [energy_at(np.r_[it.load, it.actual], it.step, step) if it else np.empty(0) for it in own]
        starts = [it.origin_second - len(it.load) * it.step.seconds if it else 0 for it in own]
        yield group, Pasts.of(loads, loads, starts)


def _by_total(forecasts: Forecasts, run: Run, totals: list[str]) -> Forecasts:
    """Make each row's id the name of its total."""
    rows, layout = forecasts.rows, run.fleet.layout
    if forecasts.id_column is None:
        if WHOLE_FLEET not in totals:
            raise BadInput(
                "group_by",
                f"The forecasts name no group. For the whole fleet's, give {option('total', True)}.",
            )
        return replace(forecasts, rows=rows.with_columns(id=pl.lit(WHOLE_FLEET)))
    if forecasts.id_column not in ("group", layout.group_column):
        forecasts = _added_up(forecasts, run.do(Members()).scan("members").collect(), totals)
    elif not (ids := forecasts.ids()).is_in(totals).any():
        found = listed(ids.to_list())
        raise BadInput(
            "group_by",
            f"The forecasts are for the groups {found}. Give their column as {option('group_by')}.",
        )
    return replace(forecasts, rows=forecasts.rows.filter(pl.col("id").is_in(totals)))


def _added_up(forecasts: Forecasts, members: pl.DataFrame, totals: list[str]) -> Forecasts:
    """Add the meters' forecasts up, where all of a total's meters have one of the same issue."""
    is_forecast = members["meter"].is_in(forecasts.ids().implode())
    lacking, notes = members["meter"].filter(~is_forecast).to_list(), [*forecasts.notes]
    if lacking:
        problem = (
            f"Part of the total, but with no forecast: {counted(len(lacking), 'meter')} ({listed(lacking)})."
        )
        if len(lacking) > UNFORECAST_SHARE * len(members):
            raise BadInput(
                "forecasts", f"{problem} Leave their readings out, or give the total's own forecasts."
            )
        notes.append(problem)
    members = members.filter(is_forecast)
    members = pl.concat([members, members.with_columns(group=pl.lit(WHOLE_FLEET))]).filter(
        pl.col("group").is_in(totals)
    )
    rows = forecasts.rows.join(
        members.lazy().with_columns(size=pl.len().over("group")), left_on="id", right_on="meter"
    )
    sums = (
        rows.group_by("group", "name", "issued", "time", "length")
        .agg(
            forecast=pl.coalesce("mean", "forecast").sum(),
            baseline=pl.when(pl.count("baseline") == pl.len()).then(pl.sum("baseline")),
            is_assumed=pl.any("is_assumed"),
            is_whole=pl.len() == pl.first("size"),
        )
        .collect(engine="streaming")
    )
    whole = sums.filter("is_whole").with_columns(
        id="group", **dict.fromkeys(("mean", "low", "high"), pl.lit(None, pl.Float64))
    )
    if whole.is_empty():
        raise BadInput(
            "forecasts", "The meters' forecasts share no time and issue. Give the total's own forecasts."
        )
    notes.append(
        "The meters' forecasts are added up, using their means where they have them. A sum has no band."
    )
    for name in forecasts.names:
        whose = f"of {quoted(name)} " if len(forecasts.names) > 1 else ""
        partial = len(sums.filter(name=name, is_whole=False))
        notes += left_out(partial, "step", f"{whose}that not all of the total's meters have a forecast for")
    return replace(forecasts, rows=whole.lazy(), bands={}, notes=notes)
