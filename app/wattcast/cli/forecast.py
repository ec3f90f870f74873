"""`wattcast forecast`"""

from pathlib import Path

import click

from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.options import country_option, hours_option, models_option
from wattcast.cli.output import Destination, report_destination
from wattcast.forecasting.outlook import forecast_site
from wattcast.questions import site_of
from wattcast.reports.chart import forecast_chart
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.formats import write
from wattcast.reports.planners import PLANNERS, plan_input
from wattcast.reports.plot import check_plot_path, save_plot
from wattcast.runtime.catalog import DEFAULT_MODEL, Catalog


@click.command()
@meter_files
@hours_option
@click.option("--day", metavar="DAY", help="A local day instead: today, tomorrow or 2026-03-31.")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, metavar="NAME")
@models_option
@country_option
@report_destination(*PLANNERS)
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw it: .png, .svg, .pdf or .html."
)
def forecast(
    source: MeterSource,
    destination: Destination,
    hours: int | None,
    day: str | None,
    model: str,
    models: Path | None,
    country: str | None,
    plot: Path | None,
) -> None:
    """Forecast the hours after a meter file's last reading. FILE may be - for standard input."""
    destination.protect([*source.paths, source.temperature])
    if plot:
        check_plot_path(plot)
    chosen = Catalog(models)[model]
    meter = source.read()
    site = site_of(meter, country)
    outlook = forecast_site(site, chosen, hours, day)
    report = ForecastReport(outlook, meter)
    if destination.form in PLANNERS:
        destination.send(*plan_input(destination.form, site, chosen, hours, day))
    else:
        destination.send(write(report, destination.form), outlook.answer.notes)
    if plot:
        save_plot(forecast_chart(outlook) | {"title": report.summary()}, plot)
