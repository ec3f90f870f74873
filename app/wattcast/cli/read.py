"""`wattcast read`."""

import click

from wattcast.cli.file_options import MeterSource, meter_files
from wattcast.meters import plain_csv


@click.command()
@meter_files
def read(source: MeterSource) -> None:
    """Print a meter file's hours as CSV.

    FILE is a utility's or a smart home's export, or - for standard input. What was understood, and
    every repair, goes to standard error.
    """
    click.echo(plain_csv(source.read()), nl=False)
