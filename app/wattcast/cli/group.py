"""A command group that starts quickly and reports curable errors as one sentence."""

import shlex
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from wattcast.errors import WattcastError, spelling

_FLAG_NAMES = {"covariates": "covariate", "step_minutes": "step", "limit_kw": "limit"}


def as_flag(name: str, value: str | bool | None = None) -> str:
    """Spell an option as it is typed on the command line."""
    flag = f"--{_FLAG_NAMES.get(name, name).replace('_', '-')}"
    return f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag


class CommandGroup(click.Group):
    """Finds the command `name` in the module `package.name`, and imports only the one that is run."""

    def __init__(self, package: str, names: list[str], help: str) -> None:
        super().__init__(help=help, context_settings={"help_option_names": ["-h", "--help"]})
        self._package = package
        self._names = names
        click.version_option(package_name="wattcast")(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        command: click.Command = getattr(import_module(f"{self._package}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with spelling(as_flag):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on these
        except OSError as error:
            message = f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(message) from error
        except WattcastError as error:
            raise click.ClickException(str(error)) from error
        finally:
            _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Close a standard output that fails, or Python would report the same full disk again on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()
