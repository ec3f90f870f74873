"""The `wattcast` command: parse, call, print."""
