"""The `wattcast` command."""

from contextlib import nullcontext

import click

from wattcast.cli.group import CommandGroup
from wattcast.cli.start_up import quick_imports

FILE_COMMANDS = ["read", "forecast", "backtest", "score", "check"]
MODEL_COMMANDS = ["forecast", "backtest", "check"]


class _Commands(CommandGroup):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        with quick_imports(args[0] in MODEL_COMMANDS) if args[0] in FILE_COMMANDS else nullcontext():
            return super().resolve_command(ctx, args)


main = _Commands(
    "wattcast.cli",
    ["serve", "example", *FILE_COMMANDS],
    help="Forecast electricity use from hourly readings or a meter file.",
)
