"""Tables that stand beside each other, each with times of its own."""

import re
from dataclasses import replace
from itertools import pairwise

from wattcast.meters.phrases import listed
from wattcast.meters.tables.table import Table
from wattcast.meters.words import says


def main_table(table: Table, notes: list[str]) -> Table:
    """The fullest one that may be the load; one column of times would put the others' readings wrong."""
    names, dates = table.cells.columns, table.columns_of("date")
    firsts = [name for name in dates if re.sub(r" \(\d+\)$", "", name) == dates[0]]
    if not any((table.cells[name] != table.cells[firsts[0]]).any() for name in firsts[1:]):
        return table
    cuts = [*map(names.index, firsts), len(names)]
    groups = [names[start:end] for start, end in pairwise(cuts)]
    readings = [[name for name in group if table.kinds[name] == "number"] for group in groups]
    if not all(readings):
        return table

    def merit(at: int) -> tuple[bool, int]:
        is_use = not all(says(name, "export", "not load", "temperature") for name in readings[at])
        return is_use, table.cells[groups[at][0]].count()

    best = max(range(len(groups)), key=merit)
    left_out = [name for others in readings if others is not readings[best] for name in others]
    notes.append(f"Not read, for having times of their own: {listed(left_out)}.")
    return replace(table, cells=table.cells.select(*names[: cuts[0]], *groups[best]))
