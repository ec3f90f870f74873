"""`wattcast check`"""

from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.options import models_option, with_options
from wattcast.cli.output import Destination, report_destination
from wattcast.meters import MeterHours
from wattcast.options import CheckOptions, FleetOptions
from wattcast.reports.plot import check_plot_path, save_plot
from wattcast.runtime.catalog import Catalog

UNUSUAL = 3  # as an exit status: 1 is an error, and 2 a wrong command line


@click.command()
@meter_files
@with_options(CheckOptions, "options")
@models_option
@with_options(FleetOptions, "fleet")
@report_destination()
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw it: .png, .svg, .pdf or .html."
)
def check(
    source: MeterSource,
    fleet: FleetOptions,
    destination: Destination,
    options: CheckOptions,
    models: Path | None,
    plot: Path | None,
) -> None:
    """Say what was unusual on a meter's or a fleet's last whole day.

    The exit status is 3 if there is a new alarm, and 0 if not.
    """
    if plot:
        check_plot_path(plot)
    catalog, found = Catalog(models), source.meter_or_fleet(fleet)
    if not isinstance(found, MeterHours):
        raise click.UsageError("Give one meter, with --meter.")
    report = service.check(service.site_of(found, options), catalog, options, found)
    destination.send(report, report.check.notes)
    if plot:
        save_plot(report.chart(), plot)
    if report.unusual:
        raise SystemExit(UNUSUAL)
