"""`wattcast backtest`"""

from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.messages import progress_bar, say
from wattcast.cli.options import models_option, with_options
from wattcast.cli.output import Destination, report_destination
from wattcast.meters import MeterHours
from wattcast.options import BacktestOptions, FleetOptions
from wattcast.reports.backtest import BacktestReport
from wattcast.runtime.catalog import Catalog


@click.command()
@meter_files
@with_options(BacktestOptions, "options")
@models_option
@with_options(FleetOptions, "fleet")
@report_destination(folders=True)
def backtest(
    source: MeterSource,
    fleet: FleetOptions,
    destination: Destination,
    options: BacktestOptions,
    models: Path | None,
) -> None:
    """Show how the models and the baselines would have done on a meter's or a fleet's own past."""
    catalog = Catalog(models)
    found = source.meter_or_fleet(fleet)
    if isinstance(found, MeterHours):
        result = service.backtest(service.site_of(found, options), catalog, options)
        destination.send(BacktestReport(result, found), result.notes)
        return
    from wattcast.fleet.run_backtest import backtest_fleet  # here, so that one meter does not wait for it

    destination = destination.for_fleet(found)
    report = backtest_fleet(found, options, destination.as_fleet_output(), models, say, progress_bar)
    if not isinstance(report, BacktestReport):  # each meter's scores have been written
        destination.send(report, report.notes)
