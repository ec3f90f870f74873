"""Split a grid of cells into its title block, its header and its readings."""

from collections.abc import Sequence
from itertools import chain, groupby

import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.phrases import left_out, listed
from wattcast.meters.tables.cells import Kind, kind_of, sample_rows, usual_kind
from wattcast.meters.tables.day_rows import find_slots
from wattcast.meters.tables.headings import with_headings
from wattcast.meters.tables.packed import Cells, in_blocks, joined, opening_rows
from wattcast.meters.tables.table import UNNAMED, Row, Table, tidy, unique_names
from wattcast.meters.words import fold, says, unit_in

PER_AREA = (["per", "m2"], ["per", "cm2"])
HEAD_ROWS = 120  # the readings begin within these


def find_table(whole: Cells) -> Table:
    filled = {column.name for block in in_blocks(whole) for column in block if column.count()}
    names = [name for name in whole.columns if name in filled]
    blocks = in_blocks(whole, names)
    if len(names) > 1:  # in a bare column, an empty row is a missing hour
        blocks = (block.filter(pl.any_horizontal(pl.all().is_not_null())) for block in blocks)
    grid = opening_rows(blocks)
    head = grid.head(HEAD_ROWS).rows()
    # The later rows show what a reading looks like, whatever stands above them.
    later = grid.slice(min(grid.height // 2, HEAD_ROWS))
    kinds = [usual_kind(column) for column in later[sample_rows(later.height)]]
    first = _first_reading(head, kinds)
    above: list[Row] = [row for row in head[:first] if any(row)]
    openings = [row[0] for row in above if row[0]]
    if above and kind_of(above[-1][0]) == "date" and not any(above[-1][1:]):
        above.pop()  # the first day's heading
    labels = dict(zip(names, unique_names(_take_header(above, kinds)), strict=True))
    cells = joined(block.rename(labels) for block in chain(in_blocks(grid.slice(first)), blocks))
    refuse_moved_columns(cells, cells.columns[0])
    stranded = sum(list(map(kind_of, row)) == kinds and "number" in kinds for row in above)
    notes = left_out(stranded, "row", "above the readings, as part of the title")
    return with_headings(Table(cells, title=above, notes=notes), openings)


def refuse_moved_columns(cells: Cells, telltale: str) -> None:
    """Refuse a file that had another appended, whose header shows the same columns in other places.

    A header is known by its having any column's name in the column `telltale`.
    """
    names = [name for name in cells.columns if not name.startswith(UNNAMED)]
    if not any(block[telltale].is_in(names).any() for block in in_blocks(cells, [telltale])):
        return
    headers = pl.concat(block.filter(block[telltale].is_in(names)) for block in in_blocks(cells))
    for row in tidy(headers.unique(maintain_order=True)).rows(named=True):
        if set(names) <= set(row.values()) and any(row[name] != name for name in names):
            later = listed(list(filter(None, row.values())))
            cure = "Save each part as a file of its own, and give them all."
            raise BadInput(
                "file", f"The header comes again with its columns in another order: {later}. {cure}"
            )


def _first_reading(head: Sequence[Row], kinds: list[Kind]) -> int:
    """Find the first row of readings: title rows can hold dates and numbers too, but not in a long run."""
    fitting = [(at, _fits(row, kinds)) for at, row in enumerate(head) if any(row)]
    runs = [[at for at, _ in run] for fits, run in groupby(fitting, key=lambda pair: pair[1]) if fits]
    if not runs:
        raise BadInput("file", "Found no readings. A meter file needs rows with a time and a number.")
    if len(kinds) == 1:
        return runs[0][0]
    longest = max(map(len, runs))
    at = next(at for at, run in enumerate(runs) if 2 * len(run) >= longest)
    # A stray line or a repeated header among the first readings does not make a title of them.
    while at and _is_same_table(head, runs[at - 1], runs[at][0], kinds):
        at -= 1
    return runs[at][0]


def _is_same_table(head: Sequence[Row], run: list[int], resumes: int, kinds: list[Kind]) -> bool:
    """Whether a run of rows holds readings, with no new header between it and the next readings."""

    def names_columns(rows: Sequence[Row]) -> bool:
        labels = " ".join(cell for row in rows if _is_labels_row(row) for cell in row if cell)
        return says(labels, "time", "start", "end", "energy", "consumption") or bool(unit_in(labels))

    header, between = head[: run[0]][-1:], head[run[-1] + 1 : resumes]
    is_alike = all(list(map(kind_of, head[at])) == kinds for at in run)
    is_new = names_columns([row for row in between if row not in header])
    return is_alike and names_columns(header) and not is_new and len(run) > 1


def _fits(row: Row, kinds: list[Kind]) -> bool:
    matches = clashes = 0
    for cell, usual in zip(row, kinds, strict=True):
        kind = kind_of(cell)
        if kind == "empty" or usual in ("text", "empty"):
            matches += len(row) == 1 and kind == "empty"
        elif kind == usual:
            matches += 1
        elif usual == "date" and (says(cell or "", "time") or find_slots(row)):
            return False  # a header whose other labels are numbers
        else:
            clashes += 1
    # A record that opens the file can have dates and counts in the right places, but it stops short.
    return matches >= max(clashes, 1) and not (clashes and kinds[-1] == "number" and row[-1] is None)


def _take_header(above: list[Row], kinds: list[Kind]) -> Row:
    """Remove the header from the rows above the readings, and give one label for each column."""
    if not above or any(
        usual == kind_of(cell) == "date" for cell, usual in zip(above[-1], kinds, strict=True)
    ):
        return [None] * len(kinds)
    labels = above.pop()
    if find_slots(labels):
        return labels
    if above and _is_units_row(labels, above[-1], kinds):
        labels = _joined(above.pop(), labels)
    named = [label for label in labels if label]
    if above and len(set(named)) < len(named) and _is_labels_row(above[-1]):
        # A group's name stands over its first column only.
        groups = pl.Series(above.pop(), dtype=pl.String).forward_fill()
        labels = _joined(groups.to_list(), labels)
    return labels


def _is_labels_row(row: Row) -> bool:
    return sum(map(bool, row)) > 1 and all(kind_of(cell) in ("text", "empty") for cell in row)


def _is_units_row(row: Row, row_above: Row, kinds: list[Kind]) -> bool:
    """Whether a row holds units alone, under a row that names every column."""
    words = [fold(cell).split() for cell in row if cell]
    has_unit = any(not it or (len(it) == 1 and unit_in(it[0])) or it[1:] in PER_AREA for it in words)
    names_time = any(says(cell or "", "time", "start", "end") for cell in row)
    names_all = all(cell for cell, kind in zip(row_above, kinds, strict=True) if kind in ("date", "number"))
    return has_unit and not names_time and names_all


def _joined(upper: Row, lower: Row) -> Row:
    return [
        " ".join(cell for cell in pair if cell and cell != "-") for pair in zip(upper, lower, strict=True)
    ]
