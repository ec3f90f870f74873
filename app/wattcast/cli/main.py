"""The `wattcast` command."""

from wattcast.cli.group import CommandGroup

main = CommandGroup(
    "wattcast.cli",
    ["serve", "example", "read", "forecast", "backtest", "score", "check"],
    help="Forecast electricity use from hourly readings or a meter file.",
)
