"""Make a command's options from their one declaration in `wattcast.options`."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click
from pydantic.fields import FieldInfo

from wattcast.cli.group import as_flag
from wattcast.errors import BadInput
from wattcast.options import Options

Command = Callable[..., Any]

NO_FLAG = {"daily", "forecasts"}  # a command's report always has the days, and --forecasts takes a path


def with_options(kind: type[Options], parameter: str) -> Callable[[Command], Command]:
    """Give a command a flag for each field of `kind`, and their checked values as the one `parameter`."""
    fields = {name: field for name, field in kind.model_fields.items() if name not in NO_FLAG}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_checked(*args: Any, **given: Any) -> Any:
            try:
                options = kind.checked({name: given.pop(name) or None for name in fields})
            except BadInput as error:
                raise click.UsageError(str(error)) from None
            return command(*args, **given, **{parameter: options})

        for name, field in reversed(fields.items()):
            click.option(as_flag(name), name, help=field.description, **_shape(name, field))(with_checked)
        return with_checked

    return decorate


def _shape(name: str, field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"is_flag": True}
    choices = [it for part in get_args(field.annotation) for it in get_args(part) if isinstance(it, str)]
    metavar = f"[{'|'.join(choices)}]" if choices else (field.title or name).upper()
    return {"metavar": metavar, "multiple": isinstance(field.default, tuple)}


models_option = click.option(
    "--models",
    envvar="WATTCAST_MODELS",
    show_envvar=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of your own model folders.",
)
