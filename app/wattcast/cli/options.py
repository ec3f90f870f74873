"""Options that several commands share."""

from pathlib import Path

import click

from wattcast.runtime.tensors import MAX_HORIZON_HOURS

country_option = click.option("--country", metavar="CODE", help="For weekends and holidays: NL, or DE-BY.")
hours_option = click.option(
    "--hours", type=click.IntRange(1, MAX_HORIZON_HOURS), help="How far ahead.  [default: 24]"
)
models_option = click.option(
    "--models",
    envvar="WATTCAST_MODELS",
    show_envvar=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of your own model folders.",
)
