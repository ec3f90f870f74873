"""Find the readings anywhere in a JSON document, as records, rows, columns or times with values."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import orjson
import polars as pl

from wattcast.errors import BadInput
from wattcast.meters.limits import BYTES_PER_NODE, LONGEST_CELL, MAX_JSON_DEPTH, reserve, reserve_table
from wattcast.meters.tables.cells import SAMPLE_SIZE, kind_of
from wattcast.meters.tables.header import HEAD_ROWS, find_table
from wattcast.meters.tables.table import Row, Table, tidy, unique_names
from wattcast.meters.words import says

Record = dict[str, Any]
Path = tuple[str, ...]


def json_table(text: str) -> Table:
    return document_table(parse_json(text))


def document_table(document: Any) -> Table:
    found = [(path, records) for path, records in _record_lists(document, ()) if records]
    if not found:
        raise BadInput("file", "Found no readings in the JSON. It needs a list of times with values.")
    longest = max((records for _, records in found), key=len)
    fields = _fields(longest)
    alike = [(path, rows) for path, rows in found if 2 * len(_fields(rows) & fields) > len(fields)]
    records = [record for _, rows in alike for record in rows]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    reserve_table(len(records), len(names))
    columns = [_column([record.get(name) for record in records]) for name in names]
    if any(path for path, _ in alike) and (len({path for path, _ in alike}) > 1 or "." in alike[0][0][-1]):
        # Lists side by side, or one under a sensor's id: their keys say what each one is.
        shared = set.intersection(*(set(path[:-1]) for path, _ in alike))
        labels = [" ".join(key[:LONGEST_CELL] for key in path if key not in shared) for path, _ in alike]
        names.append("series")
        columns.append(_column([it for it, (_, rows) in zip(labels, alike, strict=True) for _ in rows]))
    headers = unique_names([None if name.isdigit() and "0" in names else name for name in names])
    cells = tidy(pl.DataFrame(dict(zip(headers, columns, strict=True))))
    table = find_table(cells) if not any(names) or names[0] == "0" else Table(cells)
    return replace(table, title=list(islice(_scalars(document), HEAD_ROWS)), usual_mark="point")


def parse_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            return [orjson.loads(line) for line in text.splitlines() if line.strip()]  # a record a line
        except orjson.JSONDecodeError:
            where = f"line {error.lineno}, column {error.colno}"
            raise BadInput("file", f"The JSON is not valid at {where}. Export it again.") from error


def _record_lists(node: Any, path: Path, depth: int = 0) -> Iterator[tuple[Path, list[Record]]]:
    if depth > MAX_JSON_DEPTH:
        raise BadInput("file", f"The JSON is nested more than {MAX_JSON_DEPTH} deep. Flatten it.")
    if isinstance(node, dict):
        if records := _keyed_records(node, path) or _column_records(node):
            yield path, records
        for key, child in node.items() if not records else ():
            yield from _record_lists(child, (*path, key), depth + 1)
    elif isinstance(node, list) and node:
        if all(map(_is_scalar, node)):
            reserve(len(node) * BYTES_PER_NODE)
            yield path, [{path[-1] if path else "value": value} for value in node]
        elif all(isinstance(row, list) and all(map(_is_scalar, row)) for row in node):
            yield path, [{str(at): cell for at, cell in enumerate(row)} for row in node]
        elif all(isinstance(item, dict) for item in node) and not any(map(_holds_series, node[:SAMPLE_SIZE])):
            yield path, [_flat(item) for item in node]
        else:
            for item in node:  # days or sensors, each with a list of its own
                shared = _flat(item) if isinstance(item, dict) else {}
                for inner, records in _record_lists(item, path, depth + 1):
                    reserve(len(records) * len(shared) * BYTES_PER_NODE // 2)
                    yield inner, [shared | record for record in records]


def _keyed_records(node: Record, path: Path) -> list[Record]:
    """Read the layouts {time: value} and {time: record}."""
    keys = list(islice(node, SAMPLE_SIZE))
    if not all(kind_of(key) == "date" or (key.isdigit() and len(key) >= 10) for key in keys):
        return []
    return [
        {"time": key, **(_flat(value) if isinstance(value, dict) else {"value": value})}
        for key, value in node.items()
    ]


def _column_records(node: Record) -> list[Record]:
    """Read the layouts {name: [values]}, {name: {row: value}} and {"columns": ..., "data": ...}."""
    names, rows = node.get("columns"), node.get("data", node.get("values"))
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    lists = {
        name: list(it.values()) if isinstance(it, dict) and "0" in it else it for name, it in node.items()
    }
    columns = {name: it for name, it in lists.items() if isinstance(it, list) and all(map(_is_scalar, it))}
    if not any(says(name, "time", "start", "end") for name in columns) or len(columns) < 2:
        return []
    height = max(map(len, columns.values()))
    full = {name: cells for name, cells in columns.items() if len(cells) == height}
    return [dict(zip(full, row, strict=True)) for row in zip(*full.values(), strict=True)]


def _flat(record: Record) -> Record:
    """Flatten a record with the values one level down, as in {"interval": {"start": ...}}."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {
                f"{key[:LONGEST_CELL]} {name}": inner for name, inner in value.items() if _is_scalar(inner)
            }
        elif not isinstance(value, list):
            flat[key] = value
    return flat


def _holds_series(record: Record, depth: int = 0) -> bool:
    return depth < MAX_JSON_DEPTH and any(
        _holds_series(value, depth + 1)
        if isinstance(value, dict)
        else isinstance(value, list) and bool(value) and not isinstance(value[0], str)
        for value in record.values()
    )


def _scalars(node: Any, key: str = "", depth: int = 0) -> Iterator[Row]:
    """List the settings around the readings as rows of a title block."""
    if isinstance(node, dict) and depth < MAX_JSON_DEPTH:
        for name, child in islice(node.items(), HEAD_ROWS):
            yield from _scalars(child, name, depth + 1)
    elif type(node) in (str, int):
        yield key, str(node)


def _fields(records: list[Record]) -> set[str]:
    return set(chain.from_iterable(records[:SAMPLE_SIZE]))


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _column(values: list[Any]) -> pl.Series:
    cells = [str(it)[:LONGEST_CELL] if it is not None and _is_scalar(it) else None for it in values]
    reserve(sum(map(len, filter(None, cells))))
    return pl.Series(cells, dtype=pl.String)
