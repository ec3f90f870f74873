"""Backtest each meter of a partition, and pool the errors of all meters."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl

from wattcast import service
from wattcast.errors import BadInput
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.tasks.history import note_cut_histories, with_usual_history
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.workers.work import Results, Tables
from wattcast.forecasting.backtest import Backtest
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.scores import PARTS, Errors, Scorecard
from wattcast.options import BacktestOptions
from wattcast.reports.replayed import day_rows, step_rows
from wattcast.reports.scores import score_rows, score_schema
from wattcast.units import step_of

FORECAST_TABLES = {"forecasts": step_rows, "days": day_rows}
_FACTS = dict.fromkeys(("forecasts", "first", "last", "peak_minutes"), pl.Int64)
_POOLED: dict[str, Any] = {
    "part": pl.String,
    "name": pl.String,
    "first": pl.Int64,
    "sums": pl.List(pl.List(pl.Float64)),
}


@dataclass(frozen=True)
class BacktestEach:
    models: tuple[ModelName, ...]
    zone: tzinfo | None  # of the output's times, as meters can have zones of their own
    options: BacktestOptions
    others: tuple[str, ...] = ()  # those of `FORECAST_TABLES` that are wanted too

    def __call__(self, meters: Meters) -> Tables:
        models, options = [model.load() for model in self.models], with_usual_history(self.options)
        tested: dict[int, Backtest] = {}
        made: dict[str, dict[int, pl.DataFrame]] = {name: {} for name in self.others}
        for place, site in meters.sites(options):
            try:
                backtest = service.backtest_models(site, models, (), options)
            except BadInput as error:
                meters.reasons[place] = str(error)
                continue
            meters.notes.update(backtest.notes)
            tested[place] = replace(backtest, replayed=None)
            backtest = replace(backtest, first=backtest.first and backtest.first.astimezone(self.zone or UTC))
            for name, tables in made.items():
                tables[place] = FORECAST_TABLES[name](backtest).select(
                    pl.lit(meters.ids[place]).alias("meter"), pl.all()
                )
        note_cut_histories(meters, models, self.options)
        rows = [
            {"meter": meters.ids[place], "forecasts": backtest.forecasts} | row
            for place, backtest in sorted(tested.items())
            for row in score_rows(backtest.card)
        ]
        schema = {"meter": pl.String, "name": pl.String, "forecasts": pl.Int64} | score_schema(
            bool(options.by)
        )
        facts = [
            (it.forecasts, int(it.first.timestamp()), int(it.last.timestamp()), it.peak_step.minutes)
            for it in tested.values()
            if it.first and it.last and it.peak_step
        ]
        return {
            "rows": pl.DataFrame(rows, schema),
            "pooled": _as_table([it.card for it in tested.values()]),
            "facts": pl.DataFrame(facts, _FACTS, orient="row"),
        } | {name: _in_order(tables) for name, tables in made.items()}

    def of_all(self, results: Results, unit: str | None) -> Backtest:
        """Add up every meter's errors, so that large meters weigh most."""
        options = self.options
        card = reduce(add, (_as_card(table, options) for table in results.each("pooled") if len(table)))
        facts = results.scan("facts").select(
            pl.sum("forecasts"), pl.min("first"), pl.max("last", "peak_minutes")
        )
        count, *ends, peak_minutes = facts.collect().row(0)
        first, last = (datetime.fromtimestamp(second, self.zone or UTC) for second in ends)
        return Backtest(
            card, Schedule.of(options), count, first, last, unit, [], options.step, step_of(peak_minutes)
        )


def _in_order(tables: dict[int, pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(table for _, table in sorted(tables.items()))
        if tables
        else pl.DataFrame(schema={"meter": pl.String})
    )


def _as_table(cards: list[Scorecard]) -> pl.DataFrame:
    """The sum of the cards, in a form that can be saved."""
    parts = reduce(add, cards).parts if cards else {}
    rows = [
        (part, name, it.first, it.sums.tolist()) for part, own in parts.items() for name, it in own.items()
    ]
    return pl.DataFrame(rows, _POOLED, orient="row")


def _as_card(table: pl.DataFrame, options: BacktestOptions) -> Scorecard:
    parts: dict[str, dict[str, Errors]] = {part: {} for part in PARTS}
    for part, name, first, sums in table.rows():
        parts[part][name] = Errors(np.array(sums), first)
    return Scorecard(parts, options.by)
