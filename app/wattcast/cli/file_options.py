"""The FILE argument and its options, the same on every command that reads a meter's files."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from wattcast.cli.messages import say
from wattcast.cli.options import Command, with_options
from wattcast.fleet.sources.detection import find_fleet, suggesting_meter_column
from wattcast.fleet.sources.files import FleetFiles, Inputs
from wattcast.meters import MeterFile, MeterHours, read_meter
from wattcast.options import FleetOptions, ReadOptions

STANDARD_INPUT = Path("-")
_FILE = click.Path(exists=True, allow_dash=True, path_type=Path)


class MeterSource(Inputs):
    def read(self) -> MeterHours:
        """Read the files, and say on standard error what was understood and repaired."""
        weather = [load_file(path) for path in self.temperature]
        return _described(read_meter([load_file(path) for path in self.paths], self.options, weather))

    def meter_or_fleet(self, options: FleetOptions) -> MeterHours | FleetFiles:
        """Read one meter's hours, or open the files of a fleet."""
        files = find_fleet(self, options)
        if files is None:
            with suggesting_meter_column(self.paths):
                return self.read()
        if self.options.meter is None:
            return files
        from wattcast.fleet.opening import read_one  # here, so that one meter does not wait for it

        return _described(read_one(files))


def meter_files(command: Command) -> Command:
    """Give a command FILE... and the reading options, as the one parameter `source: MeterSource`."""

    @click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=_FILE)
    @with_options(ReadOptions, "reading")
    @click.option(
        "--temperature",
        metavar="FILE",
        type=_FILE,
        multiple=True,
        help="Give a weather file. Repeat it to merge several.",
    )
    @wraps(command)
    def with_source(
        *args: Any, paths: tuple[Path, ...], reading: ReadOptions, temperature: tuple[Path, ...], **given: Any
    ) -> Any:
        return command(*args, source=MeterSource(paths, reading, temperature), **given)

    return with_source


def _described(hours: MeterHours) -> MeterHours:
    say(hours.understood.sentence(), *hours.notes)
    return hours


def load_file(path: Path) -> MeterFile:
    if path != STANDARD_INPUT and path.is_file():
        return MeterFile(path.name, path)
    with click.open_file(path, "rb") as stream:
        return MeterFile("standard input" if path == STANDARD_INPUT else path.name, stream.read())
