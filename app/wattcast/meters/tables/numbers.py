"""Parse numbers that are written with a decimal point or comma, thousands marks, and a unit in the cell."""

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.phrases import counted, guessed
from wattcast.meters.tables.table import Table
from wattcast.meters.types import DecimalMark
from wattcast.meters.vocabulary import NO_READING
from wattcast.runtime.tensors import Floats, Integers

LARGEST = 1e15  # the world uses 3e12 Wh in an hour
PLACEHOLDERS = (-999.0, -999.9, -9999.0, -99999.0)
_SUFFIX = r"(?i)(?:[kmg]?wh?|[°º]?[cf])$"
_MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_OTHER: dict[DecimalMark, DecimalMark] = {"point": "comma", "comma": "point"}


def read_numbers(
    table: Table, name: str, rows: Integers, decimal: DecimalMark | None, notes: list[str]
) -> tuple[Floats, pl.Series | None]:
    """Read a column at some rows, given in rising order. Also returns any units typed in its cells."""
    mark = decimal or _decimal_mark(table, name, rows, notes)
    parts, suffixes = [], []
    for cells in table.blocks(pl.col(name), rows):
        text, suffix = _without_suffixes(cells)
        parts.append(_parse(text, mark))
        suffixes.append(suffix)
    values = np.concatenate(parts)
    values[find_no_readings(values, Segments.one(len(values)))] = np.nan
    _note_unread(table, name, rows[np.isnan(values)], notes)
    has_suffixes = any(suffix.count() for suffix in suffixes)
    return values, pl.concat(it.cast(pl.String) for it in suffixes) if has_suffixes else None


def find_no_readings(values: Floats, meters: Segments) -> Integers:
    """Find the rows with an impossible number, or with a placeholder where the meter never goes so low."""
    rows = np.flatnonzero((values < -100) | (values >= LARGEST))
    impossible, placeholder = np.abs(values[rows]) >= LARGEST, np.isin(values[rows], PLACEHOLDERS)
    goes_low = meters.tally(rows[~impossible & ~placeholder]) > 0
    return rows[impossible | (placeholder & ~goes_low[meters.owners(rows)])]


def _without_suffixes(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split cells into plainly written numbers and the units after them."""
    if not cells.str.contains(r"[^-0-9.,]|-$").any():
        return cells, pl.repeat(None, len(cells), eager=True).alias(cells.name)
    text = cells.str.normalize("NFKC").str.replace_all(r"^=|[\s'’]", "").str.replace("−", "-", literal=True)
    # Accountants write -1.5 as (1.5) or 1.5-.
    bare = text.str.replace(_SUFFIX, "").str.replace(r"^(?:\((.+)\)|([^-]+)-)$", "-${1}${2}")
    return bare, text.str.extract(rf"[0-9]({_SUFFIX})")


def _parse(text: pl.Series, mark: DecimalMark | None) -> Floats:
    if mark is not None:
        # Only a mark between groups of three is dropped, so that a stray 0.5 among 0,5s is not 5.
        grouping = _MARKS[_OTHER[mark]]
        grouped = text.str.contains(
            rf"^[-+]?[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+(?:[{_MARKS[mark]}]|$)"
        )
        if grouped.any():
            text = text.str.replace_all(grouping, "", literal=True).zip_with(grouped.fill_null(False), text)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()


def _note_unread(table: Table, name: str, rows: Integers, notes: list[str]) -> None:
    if not len(rows):
        return
    unread = pl.concat(table.blocks(pl.col(name).drop_nulls(), rows))
    unread = unread.filter(~unread.str.to_lowercase().is_in([*NO_READING, name.lower()]))
    if len(unread):
        notes.append(
            f"Took {counted(len(unread), 'cell')} of {quoted(name)} as missing, for holding no reading; "
            f"the first is {quoted(unread[0], 20)}."
        )


def proven_marks(text: pl.Series) -> list[DecimalMark]:
    """Find the marks that some cell proves to be decimal, as 0,123 and 1,5 and 1.000.000 do for the comma."""
    proven: list[DecimalMark] = []
    for name, mark in _MARKS.items():
        other = _MARKS[_OTHER[name]]
        proof = (
            rf"^[-+]?(?:0?|[0-9]{{4,}}|[0-9{other}]+[{other}][0-9]{{3}})[{mark}][0-9]+$"
            rf"|^[-+]?[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+[eE][-+]?[0-9]+)$"
            rf"|^[-+]?[0-9]{{1,3}}(?:[{other}][0-9]{{3}}){{2,}}$"
        )
        if text.str.contains(proof).any():
            proven.append(name)
    return proven


def _decimal_mark(table: Table, name: str, rows: Integers, notes: list[str]) -> DecimalMark | None:
    """Find a column's decimal mark. Returns None where nothing marks thousands, so that either will do."""
    proven: set[DecimalMark] = set()
    units: set[str] = set()
    doubtful = []
    for text, suffixes in map(_without_suffixes, table.blocks(pl.col(name), rows)):
        proven.update(proven_marks(text))
        units.update(suffixes.drop_nulls().unique())
        if not proven:
            doubtful.append(text)
    if len(units) > 1 or len(proven) > 1:  # 987 W beside 1.012 kW says nothing of thousands
        return None
    return proven.pop() if proven else _likely_mark(table, name, pl.concat(doubtful), notes)


def _likely_mark(table: Table, name: str, text: pl.Series, notes: list[str]) -> DecimalMark | None:
    """Judge, or ask, where every cell that has a mark looks like 1,234."""
    is_marked = text.str.contains(r"[0-9][.,][0-9]")
    if not is_marked.any():
        return None
    example = text.filter(is_marked)[0]
    seen: DecimalMark = "comma" if "," in example else "point"
    if seen == table.usual_mark == "point":
        return seen
    whole = text.filter(~is_marked).cast(pl.Float64, strict=False).drop_nulls().abs()
    beside = [cell for other in table.columns_of("number") for cell in table.samples[other]]
    elsewhere = proven_marks(pl.Series(beside, dtype=pl.String))
    if 2 * whole.is_between(100, 999).sum() > (whole > 0).sum() and len(whole) > len(text) // 100:
        mark = _OTHER[seen]  # 987 beside 1,012
    elif len(elsewhere) == 1:
        mark = elsewhere[0]
    elif seen == "point" and table.usual_mark is None:
        return seen
    elif seen == "point" or table.usual_mark == "comma":
        mark = seen
    else:
        raise BadInput(
            "decimal",
            f"In {quoted(name)}, the comma of {quoted(example, 20)} could mark decimals or thousands. "
            f"Give {option('decimal', 'comma')} if it marks decimals, or {option('decimal', 'point')}.",
            ("comma", "point"),
        )
    took = f"Took the {seen} in {quoted(example, 20)} to mark {'decimals' if mark == seen else 'thousands'}"
    notes.append(guessed(took, "decimal", _OTHER[mark]))
    return mark
