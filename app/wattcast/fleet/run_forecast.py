"""Forecast a fleet: each meter, or its totals."""

from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from wattcast.errors import BadInput, option
from wattcast.fleet.run import Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.forecasts import SHOWN_METERS, ForecastEach, overview
from wattcast.fleet.tasks.history import with_usual_history
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.latest import forecast_each_total
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.weather import Lacks
from wattcast.forecasting.span import date_meant
from wattcast.options import ForecastOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.text import STEP_NAMES
from wattcast.runtime.catalog import Catalog
from wattcast.units import Step


def forecast_meters(
    files: FleetFiles,
    options: ForecastOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
    days: Sink | None = None,
) -> tuple[str | None, ForecastOptions]:
    """Write each meter's forecast to `output`, and its days to `days`.

    Returns their unit, and the options with a date in place of a day such as tomorrow.
    """
    model, options = Catalog(models)[options.model], _with_days(options, days, say)
    ahead = model.manifest.horizon_hours if options.day else options.hours_ahead
    past = with_usual_history(options).history_hours(model.manifest.history_hours)
    lacks = Lacks.of(options, files.columns, model.spec.places, past, ahead)
    with (
        days.work_folder(files.inputs.paths) if days else nullcontext(),
        start(files, options, lacks, output, say, progress, slow_work=False) as run,
    ):
        layout = run.fleet.layout
        if options.day is not None:  # once, so that midnight cannot split the fleet
            day = date_meant(options.day, datetime.now(layout.zone))
            options = options.model_copy(update={"day": str(day)})
        results = run.account_for(ForecastEach(ModelName.of(model, models), layout.zone, options), "Forecast")
        if output.form == "table":
            table = overview(results.scan("rows"), options.step)
            output.write(f"{table}\n\n{_where_the_rest_is(layout.unit, options.step)}\n".encode())
        else:
            output.write_rows(results)
        if days:
            days.write_rows(results, "days")
    return layout.unit, options


def forecast_totals(
    files: FleetFiles,
    options: ForecastOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
) -> TotalsReport[ForecastReport]:
    """Forecast the fleet's total, or each group's. `output` is given only the work and the failed meters."""
    model = Catalog(models)[options.model]
    past, ahead = options.history_hours(model.manifest.history_hours), model.manifest.horizon_hours
    lacks = Lacks.of(options, files.columns, model.spec.places, past, ahead)
    with start(files, options, lacks, output, say, progress, slow_work=False) as run:
        return forecast_each_total(run.portfolio(Survey()), model, options)


def _where_the_rest_is(unit: str | None, step: Step) -> str:
    return (
        f"Expected use{f' in {unit}' if unit else ''}, of at most {SHOWN_METERS} meters. "
        f"{option('output')} or {option('format', 'csv')} gives every {STEP_NAMES[step]} of every meter, "
        f"and {option('days_output')} each day's total and peak."
    )


def _with_days(options: ForecastOptions, days: Sink | None, say: Say) -> ForecastOptions:
    """Have each meter's days worked out only if they are written, since they take longer than its hours."""
    if days and days.form == "table":
        message = "A fleet's days are too many to read. Write them as CSV, JSON or Parquet."
        raise BadInput("days_output", message)
    if days:
        return options.model_copy(update={"daily": True})
    if options.limit_kw is not None or options.peak_minutes:
        say(f"Each meter's peaks, and their chance of passing a limit, need {option('days_output')}.")
    return options.model_copy(update={"daily": False, "limit_kw": None, "peak_minutes": None})
