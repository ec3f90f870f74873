"""Text -> numbers, with a decimal point or comma, thousands marks, and a unit in the cell."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wattcast.errors import BadInput, quoted
from wattcast.meters.phrases import counted
from wattcast.meters.tables.table import Table
from wattcast.meters.types import DecimalMark, Floats, Ints
from wattcast.meters.vocabulary import NO_READING

LARGEST = 1e15  # the world uses 3e12 Wh in an hour
PLACEHOLDERS = (-999.0, -999.9, -9999.0, -99999.0)
_SUFFIX = r"(?i)(?:[kmg]?wh?|[°º]?[cf])$"
_MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_OTHER: dict[DecimalMark, DecimalMark] = {"point": "comma", "comma": "point"}


@dataclass(frozen=True)
class Numbers:
    values: Floats  # NaN where there is no reading
    suffixes: pl.Series | None  # the unit typed in each cell


def read_numbers(
    table: Table, name: str, rows: Ints, decimal: DecimalMark | None, notes: list[str]
) -> Numbers:
    cells = text = table.cells[name].gather(rows)
    suffixes = None
    if text.str.contains(r"[^-0-9.,]|-$").any():
        text = text.str.normalize("NFKC").str.replace_all(r"[\s'’]", "").str.replace("−", "-", literal=True)
        suffixes = text.str.extract(rf"[0-9]({_SUFFIX})")
        # Accountants write -1.5 as (1.5) or 1.5-.
        text = text.str.replace(_SUFFIX, "").str.replace(r"^(?:\((.+)\)|([^-]+)-)$", "-${1}${2}")
    # 987 W beside 1.012 kW says nothing of thousands.
    one_unit = suffixes is None or suffixes.drop_nulls().n_unique() < 2
    mark = decimal or (_decimal_mark(table, name, text, notes) if one_unit else None)
    if mark is not None:
        # Only a mark between groups of three is dropped, so that a stray 0.5 among 0,5s is not 5.
        grouping = _MARKS[_OTHER[mark]]
        grouped = text.str.contains(
            rf"^[-+]?[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+(?:[{_MARKS[mark]}]|$)"
        )
        if grouped.any():
            text = text.str.replace_all(grouping, "", literal=True).zip_with(grouped.fill_null(False), text)
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy(writable=True)
    values[~(np.abs(values) < LARGEST)] = np.nan

    placeholder = np.isin(values, PLACEHOLDERS)
    if placeholder.any() and not (values[~placeholder] < -100).any():
        values[placeholder] = np.nan
    unread = cells.filter(np.isnan(values)).drop_nulls()
    unread = unread.filter(~unread.str.to_lowercase().is_in([*NO_READING, name.lower()]))
    if len(unread):
        notes.append(
            f"Took {counted(len(unread), 'cell')} of {quoted(name)} as missing, for holding no reading; "
            f"the first is {quoted(unread[0], 20)}."
        )
    return Numbers(values, suffixes if suffixes is not None and suffixes.count() else None)


def _proven_marks(text: pl.Series) -> list[DecimalMark]:
    """The marks that some cell shows to be decimal, as 0,123 and 1,5 and 1.000.000 do for the comma."""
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


def _decimal_mark(table: Table, name: str, text: pl.Series, notes: list[str]) -> DecimalMark | None:
    """None where nothing marks thousands, so that either mark is a decimal one."""
    if proven := _proven_marks(text):
        return proven[0] if len(proven) == 1 else None
    is_marked = text.str.contains(r"[0-9][.,][0-9]")
    if not is_marked.any():
        return None

    # Every marked cell now looks like 1,234.
    example = text.filter(is_marked)[0]
    seen: DecimalMark = "comma" if "," in example else "point"
    if seen == table.usual_mark == "point":
        return seen
    whole = text.filter(~is_marked).cast(pl.Float64, strict=False).drop_nulls().abs()
    beside = [cell for other in table.columns_of("number") for cell in table.samples[other]]
    elsewhere = _proven_marks(pl.Series(beside, dtype=pl.String))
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
            "Give --decimal comma if it marks decimals, or --decimal point.",
            ("comma", "point"),
        )
    notes.append(
        f"Took the {seen} in {quoted(example, 20)} to mark {'decimals' if mark == seen else 'thousands'}; "
        f"if not, give --decimal {_OTHER[mark]}."
    )
    return mark
