"""The `wattcast` command."""

import os
import sys

import click

from wattcast.cli.group import CommandGroup

FILE_COMMANDS = ["read", "forecast", "backtest", "score", "check"]


class _Commands(CommandGroup):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in FILE_COMMANDS and sys.platform == "linux":
            # Polars reads this on import. Huge pages save a fleet a tenth, but a server would keep them.
            os.environ.setdefault("POLARS_THP", "1")
        return super().get_command(ctx, cmd_name)


main = _Commands(
    "wattcast.cli",
    ["serve", "example", *FILE_COMMANDS],
    help="Forecast electricity use from hourly readings or a meter file.",
)
