"""Options and inputs that the training commands share."""

from pathlib import Path
from typing import get_args

import click

from wattcast.cli.file_options import MeterSource
from wattcast.forecasting.history import choose_calendar
from wattcast.runtime.graph import DeviceChoice
from wattcast_training.data.series import Series, meter_series

out_option = click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="The model folder to write."
)
seed_option = click.option("--seed", default=0, type=click.IntRange(0, 2**31), show_default=True)
device_option = click.option(
    "--device", default="auto", type=click.Choice(get_args(DeviceChoice)), show_default=True
)
country_option = click.option("--country", metavar="CODE", help="For weekends and holidays: NL, or DE-BY.")


def read_series(source: MeterSource, country: str | None) -> Series:
    meter = source.read()
    notes: list[str] = []
    calendar = choose_calendar(meter.start, meter.zone, country, notes)
    for note in notes:
        click.echo(note, err=True)
    return meter_series(source.paths[0].name, meter, calendar)
