"""The options that `forecast` and `backtest` have for a fleet."""

from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from wattcast.cli.file_options import MeterSource
from wattcast.cli.output import Command
from wattcast.errors import BadInput
from wattcast.fleet.detection import find_fleet
from wattcast.fleet.files import FleetFiles
from wattcast.meters import MeterHours

_OPTIONS = [
    click.option("--total", is_flag=True, help="For a fleet: the sum of its meters, with a band of its own."),
    click.option("--group-by", metavar="COLUMN", help="For a fleet: a total for each value of this column."),
    click.option("--meter-column", metavar="COLUMN", help="For a fleet: the column of meter ids."),
    click.option("--cluster", metavar="ADDRESS", help="For a fleet: work on this Dask scheduler's workers."),
]


@dataclass(frozen=True)
class FleetOptions:
    total: bool = False
    group_by: str | None = None
    meter_column: str | None = None
    cluster: str | None = None

    @property
    def adds_up(self) -> bool:
        return self.total or self.group_by is not None

    def read(self, source: MeterSource) -> MeterHours | FleetFiles:
        """One meter's hours, or the files of a fleet."""
        required = self.adds_up or self.cluster is not None
        if required and source.options.meter is not None:
            raise BadInput("meter", "--meter picks one meter. Leave out --total, --group-by and --cluster.")
        files = find_fleet(source, self.meter_column, self.group_by, required)
        if files is None:
            return _one_meter(source)
        if source.options.meter is None:
            return files
        from wattcast.fleet.fleet import read_one

        hours = read_one(files, source)
        click.echo("\n".join([hours.understood.sentence(), *hours.notes]), err=True)
        return hours


def _one_meter(source: MeterSource) -> MeterHours:
    try:
        return source.read()
    except BadInput as error:
        if error.field != "meter" or source.options.meter is not None:
            raise
        cure = "A fleet needs Parquet, or UTF-8 CSV with its header on the first line; see --meter-column."
        raise BadInput("meter", f"{error} {cure}", error.choices) from error


def fleet_options(command: Command) -> Command:
    """Give a command these options, as the one parameter `fleet: FleetOptions`."""

    @wraps(command)
    def with_fleet(*args: Any, **given: Any) -> Any:
        chosen = FleetOptions(**{option.name: given.pop(option.name) for option in fields(FleetOptions)})
        return command(*args, fleet=chosen, **given)

    for option in reversed(_OPTIONS):
        option(with_fleet)
    return with_fleet
