"""Where a report goes, and in which format."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wattcast.cli.group import as_flag
from wattcast.cli.messages import say
from wattcast.cli.options import Command
from wattcast.errors import BadInput, quoted
from wattcast.fleet.sources.files import FleetFiles
from wattcast.reports.formats import MEDIA_TYPES, Report, write
from wattcast.reports.plot import check_plot_path
from wattcast.runtime.catalog import Catalog
from wattcast.writing import claim, is_stream, replacing, same_file, write_errors

if TYPE_CHECKING:
    from wattcast.fleet.output import Output

STANDARD_OUTPUT = Path("-")
OTHER_OUTPUTS = ("plot", "days_output", "forecasts")
SUFFIX_FORMATS = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".txt": "table"}


@dataclass(frozen=True)
class Destination:
    asked: str | None  # --format
    path: Path | None
    is_folder: bool = False
    option: str = "output"  # that named the path

    @property
    def form(self) -> str:
        return self.asked or _format_of(self.path, self.option)

    def as_one_file(self) -> "Destination":
        """Refuse now a name that tells no format, which only a fleet could take for a folder."""
        return replace(self, asked=self.form)

    def for_fleet(self, files: FleetFiles) -> "Destination":
        """Settle a name with no suffix: it gets the input's format, and is a folder unless for totals."""
        if self.path is None or not _could_be_folder(self.path):
            return self
        if files.adds_up and self.path.is_dir():
            message = f"{self.path} is a folder, and totals are one file. Give a file's name."
            raise BadInput(self.option, message)
        form = self.asked or ("csv" if files.csv else "parquet")
        return replace(self, asked=form, is_folder=not files.adds_up and form in ("csv", "parquet"))

    def as_fleet_output(self) -> "Output":
        from wattcast.fleet.output import Output  # here, so that one meter does not wait for it

        return Output(self.path or sys.stdout.buffer, self.form, self.is_folder)

    def beside(self, path: Path | None, option: str) -> "Destination | None":
        """Where a second output leads. Its name tells its format; only one that does not takes --format."""
        if path is None:
            return None
        form = SUFFIX_FORMATS.get(path.suffix.lower(), self.asked if self.asked in MEDIA_TYPES else None)
        if path == STANDARD_OUTPUT and self.path is None:
            raise BadInput(option, "Standard output already takes the report. Give --output too.")
        other = Destination(form, None if path == STANDARD_OUTPUT else path, option=option)
        return other if _could_be_folder(path) else other.as_one_file()

    def send(self, result: Report | bytes | Iterator[bytes], notes: Iterable[str] = ()) -> None:
        if not isinstance(result, Iterator):
            result = iter([result if isinstance(result, bytes) else write(result, self.form)])
        say(*notes)
        if self.path:
            with replacing(self.path) as stream:
                stream.writelines(result)
        else:
            with write_errors("to standard output"):
                for piece in result:
                    click.echo(piece, nl=False)


def report_destination(*other_formats: str, folders: bool = False) -> Callable[[Command], Command]:
    """Give a command --format and --output, as the one parameter `destination: Destination`.

    With `folders`, a name that tells no format is refused only once the input proves to be one meter.
    """
    formats = click.Choice([*MEDIA_TYPES, *other_formats])

    def decorate(command: Command) -> Command:
        @click.option("--format", "form", type=formats, help="[default: table, or by --output's name]")
        @click.option("--output", type=click.Path(path_type=Path), help="Write here, not to standard output.")
        @wraps(command)
        def with_destination(*args: Any, form: str | None, output: Path | None, **given: Any) -> Any:
            output = None if output == STANDARD_OUTPUT else output
            if form == "parquet" and output is None and sys.stdout.isatty():
                raise BadInput("output", "Parquet cannot be shown in a terminal. Give --output.")
            if not (form or (folders and output and _could_be_folder(output))):
                _format_of(output)  # refuses a name that tells none, before any work is done
            claim_outputs(output=output, **{name: given.get(name) for name in OTHER_OUTPUTS})
            return command(*args, destination=Destination(form, output), **given)

        return with_destination

    return decorate


def plot_option(what: str) -> Callable[[Command], Command]:
    """Give a command --plot. A name that tells no format is refused before any work is done."""

    def checked(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        if path:
            check_plot_path(path)
        return path

    file = click.Path(dir_okay=False, path_type=Path)
    return click.option(
        "--plot", type=file, callback=checked, help=f"Draw {what}: .png, .svg, .pdf or .html."
    )


def claim_outputs(**outputs: Path | None) -> None:
    """Reserve the paths that these options name until the command ends. Refuses any that is also an input."""
    context = click.get_current_context()
    claimed: dict[Path, str] = {}
    for name, path in outputs.items():
        if path is None or path == STANDARD_OUTPUT or is_stream(path):
            continue
        flag, target = as_flag(name), Path(os.path.realpath(path))
        for other, other_flag in claimed.items():
            if target == other:
                raise BadInput(name, f"{flag} and {other_flag} name the same file. Give each its own.")
            if target.is_relative_to(other) or other.is_relative_to(target):
                raise BadInput(name, f"Of {flag} and {other_flag}, one lies in the other. Put them apart.")
        claimed[target] = flag
        if same_file(path, Path()):
            raise BadInput(name, f"{flag} {path} is the current folder. Name a file or a folder in it.")
        others = {key: value for key, value in context.params.items() if key not in outputs}
        for source in _inputs(others) if path.exists() else ():
            piped = source == Path("-")
            if same_file(path, 0 if piped else source) or (not piped and same_file(path, source.parent)):
                what = "standard input" if piped else source
                raise BadInput(name, f"{flag} would overwrite {what}, which is read. Choose another name.")
        context.with_resource(claim(path))


def _inputs(parameters: dict[str, Any]) -> Iterator[Path]:
    """Every file that the command may read: the models', and whatever else a parameter names."""
    yield from Catalog(parameters.get("models")).files()
    for name, value in parameters.items():
        for path in value if isinstance(value, tuple) else [value]:
            if isinstance(path, Path) and name != "models":
                yield from path.rglob("*") if path.is_dir() else [path]


def _could_be_folder(output: Path) -> bool:
    return output.is_dir() or not (output.suffix or output.exists())


def _format_of(output: Path | None, option: str = "output") -> str:
    if output is None:
        return "table"
    if output.is_dir():
        raise BadInput(option, f"{output} is a folder, and this is one report. Give a file's name.")
    if output.suffix.lower() not in SUFFIX_FORMATS:
        cure = f"End it in {', '.join(SUFFIX_FORMATS)}, or give --format."
        raise BadInput("format", f"The name {quoted(output.name)} tells no format. {cure}")
    return SUFFIX_FORMATS[output.suffix.lower()]
