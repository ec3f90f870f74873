"""Backtest a fleet: each meter, or its totals."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl

from wattcast import service
from wattcast.errors import BadInput
from wattcast.fleet.run import Run, Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.backtests import FORECAST_TABLES, BacktestEach
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.backtests import backtest_each_total
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.portfolio import Portfolio
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.weather import Lacks
from wattcast.fleet.workers.work import Results, Tables
from wattcast.forecasting.backtest import Backtest
from wattcast.options import BacktestOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.backtest import BacktestReport
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.model import Model
from wattcast.writing import write_errors


def backtest_fleet(
    files: FleetFiles,
    options: BacktestOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
    others: Mapping[str, Sink] = {},
) -> TotalsReport[BacktestReport] | BacktestReport:
    """Write each meter's scores to `output` and return them pooled; or return the totals', if asked for.

    `others` take every forecast's rows, by their name among `FORECAST_TABLES`.
    """
    if any(it.form == "table" for it in others.values()):
        name = "forecasts" if "forecasts" in others and others["forecasts"].form == "table" else "days_output"
        raise BadInput(name, "A fleet's forecasts are too many to read. Write them as CSV, JSON or Parquet.")
    chosen, notes = service.models_to_test(Catalog(models), options)
    names = tuple(ModelName.of(model, models) for model in chosen)
    lacks = Lacks.of(options, files.columns, {channel for model in chosen for channel in model.spec.places})
    with ExitStack() as stack:
        for other in others.values():
            stack.enter_context(other.work_folder(files.inputs.paths))
        run = stack.enter_context(start(files, options, lacks, output, say, progress, not files.adds_up))
        if files.adds_up:
            return _backtest_totals(run, run.portfolio(Survey(names)), chosen, notes, options, others)
        for note in notes:
            say(note)
        task = BacktestEach(names, run.fleet.layout.zone, options, tuple(others))
        results = run.account_for(task, "Tested")
        pooled = BacktestReport(task.of_all(results, run.fleet.layout.unit))
        run.write_scores(results, pooled)
        tested = [
            part for part, facts in zip(results.parts, results.each("facts"), strict=True) if len(facts)
        ]
        for name, other in others.items():
            other.write_rows(replace(results, parts=tested), name)
    return pooled


def _backtest_totals(
    run: Run,
    portfolio: Portfolio,
    models: Sequence[Model],
    notes: Sequence[str],
    options: BacktestOptions,
    others: Mapping[str, Sink],
) -> TotalsReport[BacktestReport]:
    """Each group's forecasts wait in the fleet's work folder, if it has one, until all can be written."""
    parts: list[Path | Tables] = []
    folder, has_groups = run.fleet.folder and run.fleet.folder / "groups", bool(run.fleet.layout.group_column)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)  # an interrupted run's

    def keep(group: str, backtest: Backtest) -> Backtest:
        label = [pl.lit(group).alias("group")] * has_groups
        tables = {name: FORECAST_TABLES[name](backtest).select(*label, pl.all()) for name in others}
        if folder and tables:
            with write_errors(part := folder / str(len(parts)), pl.exceptions.ComputeError):
                part.mkdir(parents=True)
                for name, table in tables.items():
                    table.write_parquet(part / f"{name}.parquet")
        parts.append(part if folder and tables else tables)
        return replace(backtest, replayed=None) if has_groups and not options.forecasts else backtest

    report = backtest_each_total(portfolio, models, notes, options, keep)
    for name, other in others.items():
        other.write_rows(Results(parts, folder, 0), name)
    return report
