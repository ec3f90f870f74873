"""Forecast a fleet: each meter, or its totals."""

from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from wattcast.errors import BadInput, option
from wattcast.fleet.run import Sink, start
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.tasks.forecasts import ForecastEach, overview
from wattcast.fleet.tasks.history import with_usual_history
from wattcast.fleet.tasks.models import ModelName
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.report import TotalsReport
from wattcast.fleet.weather import Lacks
from wattcast.forecasting.span import date_meant
from wattcast.options import ForecastOptions
from wattcast.progress import Progress, Say, ignore, no_progress
from wattcast.reports.forecast import ForecastReport
from wattcast.runtime.catalog import Catalog


def forecast_fleet(
    files: FleetFiles,
    options: ForecastOptions,
    output: Sink,
    models: Path | None = None,
    say: Say = ignore,
    progress: Progress = no_progress,
    days: Sink | None = None,
) -> TotalsReport[ForecastReport] | None:
    """Write each meter's forecast to `output`, and its days to `days`; or return the totals, if asked for."""
    model = Catalog(models)[options.model]
    if not files.adds_up:
        options = _with_days(options, days, say)
    # A total and a day can need any of the model's hours ahead.
    ahead = model.manifest.horizon_hours if files.adds_up or options.day else options.hours_ahead
    in_effect = options if files.adds_up else with_usual_history(options)
    past = in_effect.history_hours(model.manifest.history_hours)
    lacks = Lacks.of(options, files.columns, model.spec.places, past, ahead)
    with (
        days.work_folder(files.inputs.paths) if days else nullcontext(),
        start(files, options, lacks, output, say, progress, slow_work=False) as run,
    ):
        layout = run.fleet.layout
        if files.adds_up:
            return run.portfolio(Survey()).forecast(model, options)
        if options.day is not None:  # once, so that midnight cannot split the fleet
            day = date_meant(options.day, datetime.now(layout.zone))
            options = options.model_copy(update={"day": str(day)})
        results = run.account_for(ForecastEach(ModelName.of(model, models), layout.zone, options), "Forecast")
        if output.form == "table":
            output.write(overview(results, layout.unit, options.step).encode())
        else:
            output.write_rows(results)
        if days:
            days.write_rows(results, "days")
    return None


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
