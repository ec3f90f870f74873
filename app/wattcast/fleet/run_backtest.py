"""Backtest a fleet: each meter, or its totals."""

from pathlib import Path

from wattcast import service
from wattcast.errors import option
from wattcast.fleet.run import Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.backtests import BacktestEach
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.weather import Lacks
from wattcast.options import BacktestOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.formats import write
from wattcast.runtime.catalog import Catalog


def backtest_fleet(
    files: FleetFiles,
    options: BacktestOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
) -> TotalsReport[BacktestReport] | BacktestReport:
    """Write each meter's scores to `output` and return them pooled; or return the totals', if asked for."""
    chosen, notes = service.models_to_test(Catalog(models), options)
    names = tuple(ModelName.of(model, models) for model in chosen)
    lacks = Lacks.of(options, files.columns, {channel for model in chosen for channel in model.spec.places})
    with start(files, options, lacks, output, say, progress, slow_work=not files.adds_up) as run:
        if files.adds_up:
            return run.portfolio(Survey(names)).backtest(chosen, notes, options)
        for note in notes:
            say(note)
        task = BacktestEach(names, options)
        results = run.account_for(task, "Tested")
        pooled = BacktestReport(task.of_all(results, run.fleet.layout.unit))
        if output.form == "table":
            say(f"The errors of all meters together; {option('output')} gives each.")
            output.write(write(pooled, "table"))
        else:
            output.write_rows(results)
            say(f"Over all meters: {pooled.summary()}")
    return pooled
