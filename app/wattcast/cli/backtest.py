"""`wattcast backtest`"""

from pathlib import Path

import click

from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.cli.options import country_option, hours_option, models_option
from wattcast.cli.output import Destination, report_destination
from wattcast.questions import backtest_models, site_of
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.formats import write
from wattcast.runtime.catalog import Catalog
from wattcast.runtime.tensors import DAY


@click.command()
@meter_files
@hours_option
@click.option("--model", "names", multiple=True, metavar="NAME", help="Test this model.  [default: all]")
@models_option
@country_option
@click.option(
    "--observed-temperature",
    is_flag=True,
    help="Let the observed temperature stand in for a weather forecast.",
)
@report_destination()
def backtest(
    source: MeterSource,
    destination: Destination,
    hours: int | None,
    names: tuple[str, ...],
    models: Path | None,
    country: str | None,
    observed_temperature: bool,
) -> None:
    """Show how the models and the baselines would have done on a meter file's own past."""
    destination.protect([*source.paths, source.temperature])
    meter = source.read()
    result = backtest_models(
        site_of(meter, country), Catalog(models), names, hours or DAY, observed_temperature
    )
    destination.send(write(BacktestReport(result, meter), destination.form), result.notes)
