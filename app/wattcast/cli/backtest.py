"""`wattcast backtest`"""

from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.messages import progress_bar, say
from wattcast.cli.options import models_option, with_options
from wattcast.cli.output import Destination, plot_option, report_destination
from wattcast.errors import BadInput
from wattcast.meters import MeterHours
from wattcast.options import BacktestOptions, FleetOptions
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.plot import save_plot
from wattcast.runtime.catalog import Catalog

_PATH = click.Path(path_type=Path)


@click.command()
@meter_files
@with_options(BacktestOptions, "options")
@models_option
@with_options(FleetOptions, "fleet")
@report_destination(folders=True)
@click.option("--forecasts", type=_PATH, help="Write every forecast here, beside what happened.")
@click.option("--days-output", type=_PATH, help="Write each forecast's day total and peak here.")
@plot_option("the error over time and the worst day")
def backtest(
    source: MeterSource,
    fleet: FleetOptions,
    destination: Destination,
    options: BacktestOptions,
    models: Path | None,
    forecasts: Path | None,
    days_output: Path | None,
    plot: Path | None,
) -> None:
    """Show how the models and the baselines would have done on a meter's or a fleet's own past.

    To replay a daily routine, give it as in: --day tomorrow --issued 10:00 --delay 24
    """
    named = {
        "forecasts": destination.beside(forecasts, "forecasts"),
        "days": destination.beside(days_output, "days_output"),
    }
    others = {name: it for name, it in named.items() if it}
    if sum(it.path is None for it in others.values()) > 1:
        raise BadInput("days_output", "Standard output can take only one of --forecasts and --days-output.")
    catalog, found = Catalog(models), source.meter_or_fleet(fleet)
    if isinstance(found, MeterHours):
        destination = destination.as_one_file()
        others = {name: it.as_one_file() for name, it in others.items()}
        report = BacktestReport(service.backtest(service.site_of(found, options), catalog, options), found)
        destination.send(report, report.backtest.notes)
        for name, other in others.items():
            other.send(report.forecast_rows(days=name == "days"))
    elif plot and (fleet.group_by or not fleet.total):
        raise BadInput("plot", "A plot holds one backtest. Give --total or --meter.")
    else:
        from wattcast.fleet.run_backtest import backtest_fleet  # here, so that one meter does not wait for it

        destination = destination.for_fleet(found)
        outputs = {name: it.for_fleet(found).as_fleet_output() for name, it in others.items()}
        totals = backtest_fleet(
            found, options, destination.as_fleet_output(), models, say, progress_bar, outputs
        )
        if isinstance(totals, BacktestReport):
            return
        destination.send(totals.pieces(destination.form), totals.notes)
        report = totals.first
    if plot:
        save_plot(report.chart(), plot)
