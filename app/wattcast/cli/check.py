"""`wattcast check`"""

from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.messages import progress_bar, say
from wattcast.cli.options import models_option, with_options
from wattcast.cli.output import Destination, plot_option, report_destination
from wattcast.meters import MeterHours
from wattcast.options import CheckOptions, FleetOptions
from wattcast.reports.check import CheckReport
from wattcast.reports.fleet_check import FleetCheckReport
from wattcast.reports.plot import save_plot
from wattcast.runtime.catalog import Catalog

UNUSUAL = 3  # as an exit status: 1 is an error, and 2 a wrong command line


@click.command()
@meter_files
@with_options(CheckOptions, "options")
@models_option
@with_options(FleetOptions, "fleet")
@report_destination()
@plot_option("the readings beside what was usual")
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
    catalog, found = Catalog(models), source.meter_or_fleet(fleet)
    report: CheckReport | FleetCheckReport
    if isinstance(found, MeterHours):
        report = service.check(service.site_of(found, options), catalog, options, found)
    else:
        from wattcast.fleet.run_check import check_fleet  # here, so that one meter does not wait for it

        report = check_fleet(found, options, destination.as_fleet_output(), models, say, progress_bar)
    destination.send(report, report.notes)
    if plot:
        save_plot(report.chart(), plot)
    if report.unusual:
        raise SystemExit(UNUSUAL)
