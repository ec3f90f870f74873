"""`wattcast score`"""

from pathlib import Path

import click

from wattcast import service
from wattcast.cli.file_options import STANDARD_INPUT, MeterSource, load_file
from wattcast.cli.messages import progress_bar, say
from wattcast.cli.options import with_options
from wattcast.cli.output import Destination, plot_option, report_destination
from wattcast.errors import BadInput
from wattcast.meters import MeterHours
from wattcast.options import FleetOptions, ReadOptions, ScoreOptions, SiteOptions
from wattcast.reports.plot import save_plot
from wattcast.reports.score import ScoreReport
from wattcast.scoring import forecast_files
from wattcast.writing import lies_in

_PATH = click.Path(exists=True, allow_dash=True, path_type=Path)


@click.command()
@click.argument("issued_in", metavar="FORECASTS", type=_PATH)
@click.argument("readings", metavar="READINGS...", nargs=-1, required=True, type=_PATH)
@with_options(ScoreOptions, "options")
@with_options(ReadOptions, "reading")
@with_options(FleetOptions, "fleet")
@report_destination(folders=True)
@plot_option("the error over time and the worst day")
def score(
    issued_in: Path,
    readings: tuple[Path, ...],
    options: ScoreOptions,
    reading: ReadOptions,
    fleet: FleetOptions,
    destination: Destination,
    plot: Path | None,
) -> None:
    """Show how good forecasts were that were really issued, by wattcast or by anyone.

    FORECASTS is a file or a folder. READINGS are a meter's or a fleet's files.
    The --forecast-... options are about the forecasts, and the other reading options about the readings.
    """
    if plot and fleet.group_by:
        raise BadInput("plot", "A plot holds one total or one meter. Leave out --group-by.")
    if issued_in == STANDARD_INPUT and STANDARD_INPUT in readings:
        raise BadInput("file", "Standard input can hold the forecasts or the readings, but not both.")
    if destination.path and lies_in(destination.path, issued_in):
        raise BadInput("output", "The output would lie among the forecasts, and be read next time. Move it.")
    forecasts = forecast_files(issued_in, readings) if issued_in.is_dir() else [load_file(issued_in)]
    found = MeterSource(readings, reading).meter_or_fleet(fleet)
    if isinstance(found, MeterHours):
        report = service.score(service.site_of(found, SiteOptions()), forecasts, options, found)
        destination.as_one_file().send(report, report.notes)
    else:
        from wattcast.fleet.run_score import score_fleet  # here, so that one meter does not wait for it

        destination = destination.for_fleet(found)
        result = score_fleet(found, forecasts, options, destination.as_fleet_output(), say, progress_bar)
        if not isinstance(result, ScoreReport):
            destination.send(result, result.notes)
        report = result if isinstance(result, ScoreReport) else result.first
    if plot:
        save_plot(report.chart(), plot)
