"""`wattcast forecast`"""

from functools import cache, partial
from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.messages import progress_bar, say
from wattcast.cli.options import models_option, with_options
from wattcast.cli.output import Destination, plot_option, report_destination
from wattcast.errors import BadInput
from wattcast.meters import MeterHours
from wattcast.options import FleetOptions, ForecastOptions
from wattcast.reports.chart import titled_chart
from wattcast.reports.planners import PLANNERS, plan_input
from wattcast.reports.plot import save_plot
from wattcast.runtime.catalog import Catalog


@click.command()
@meter_files
@with_options(ForecastOptions, "options")
@models_option
@with_options(FleetOptions, "fleet")
@report_destination(*PLANNERS, folders=True)
@click.option(
    "--days-output", type=click.Path(path_type=Path), help="Write each day's total and peak here too."
)
@plot_option("it")
def forecast(
    source: MeterSource,
    fleet: FleetOptions,
    destination: Destination,
    options: ForecastOptions,
    models: Path | None,
    days_output: Path | None,
    plot: Path | None,
) -> None:
    """Forecast the hours after a meter file's last reading. FILE may be - for standard input.

    A file or a folder of Parquet or CSV with a column of meter ids is a fleet: each meter is forecast.
    """
    days, catalog = destination.beside(days_output, "days_output"), Catalog(models)
    model, for_planner = catalog[options.model], destination.asked in PLANNERS
    found = source.meter_or_fleet(fleet)
    if isinstance(found, MeterHours):
        days = days and days.as_one_file()
        meter, site, totals = found, service.site_of(found, options), None
    elif (plot or for_planner) and (fleet.group_by or not fleet.total):
        raise BadInput("format", "A plot or a planner's format holds one forecast. Give --total or --meter.")
    else:
        from wattcast.fleet import run_forecast  # here, so that one meter does not wait for it

        days, destination = days and days.for_fleet(found), destination.for_fleet(found)
        rows, day_rows = destination.as_fleet_output(), days.as_fleet_output() if days else None
        if not found.adds_up:
            run_forecast.forecast_meters(found, options, rows, models, say, progress_bar, day_rows)
            return
        totals = run_forecast.forecast_totals(found, options, rows, models, say, progress_bar)
        meter, site = None, totals.first.outlook.site
        options = options.model_copy(update={"location": None})  # the total has its weather
    report = cache(partial(service.forecast, site, catalog, options, meter))  # a planner's input needs none
    if for_planner:
        plan, notes = plan_input(destination.form, site, model, options, remote=False)
        destination.send(plan, dict.fromkeys([*(totals.notes if totals else ()), *notes]))
    else:
        destination.send(totals or report(), (totals or report().outlook.answer).notes)
    if days:
        days.send((totals or report()).days())
    if plot:
        save_plot(titled_chart(report()), plot)
