"""`wattcast example`"""

import json
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

import click

from wattcast.example import COUNTRY, LABEL, ZONE, ExampleHome, example_home
from wattcast.runtime.tensors import DAY, MAX_HISTORY_HOURS


@click.command()
@click.option("--days", type=click.IntRange(7, 3660), help="How much history.  [default: 365; 28 as JSON]")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "json"]),
    default="csv",
    show_default=True,
    help="json is a body for POST /forecast.",
)
def example(days: int | None, form: str) -> None:
    """Print the readings of a synthetic home, up to the last whole hour."""
    home = example_home(days or (365 if form == "csv" else MAX_HISTORY_HOURS // DAY), datetime.now(UTC))
    click.echo(LABEL, err=True)
    click.echo(_csv(home) if form == "csv" else _request_body(home))


def _csv(home: ExampleHome) -> str:
    start = home.start.astimezone(UTC)
    rows = zip_longest(home.energy_kwh.tolist(), home.temperature_c.tolist(), fillvalue="")
    lines = (
        f"{(start + timedelta(hours=hour)).astimezone(ZONE).isoformat()},{energy_kwh},{temperature_c}"
        for hour, (energy_kwh, temperature_c) in enumerate(rows)
    )
    return "\n".join(["time,kwh,temperature", *lines])


def _request_body(home: ExampleHome) -> str:
    return json.dumps(
        {
            "readings": home.energy_kwh.tolist(),
            "start": home.start.isoformat(),
            "timezone": ZONE.key,
            "country": COUNTRY,
            "temperature": home.temperature_c.tolist(),
        }
    )
