"""Find a table's meters and channels. A channel is one column of numbers, for one kind of row."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wattcast.errors import BadInput, Note, option, quoted
from wattcast.meters.limits import MAX_CHANNELS
from wattcast.meters.phrases import left_out, listed
from wattcast.meters.tables.numbers import read_numbers
from wattcast.meters.tables.table import SECTION, UNNAMED, Table, free_name
from wattcast.meters.times.timeline import Timeline
from wattcast.meters.words import fold, says, unit_in
from wattcast.runtime.tensors import Integers

MOST_KINDS = 200  # a column with more distinct texts than this holds remarks, not kinds of row
COMPARED_ROWS = 2000
_METER_AND_TARIFF = r"^(?P<meter>.*[0-9])(?P<flow>g?)[-_ (]+(?P<tariff>[A-Za-z][^0-9]*)$"


@dataclass(frozen=True)
class Channel:
    name: str  # what the column option takes
    label: str  # every word that describes it
    column: str
    rows: Integers = field(compare=False)
    sensor: str | None = None  # a smart home's id, which the meter option takes
    sign: int = field(default=1, compare=False)  # -1 where the column option subtracts it


@dataclass(frozen=True)
class Meter:
    name: str | None
    others: tuple[str, ...]
    rows: Integers  # those that have a time
    column: str | None = None  # that holds its name


def value_columns(table: Table, timeline: Timeline | None) -> list[str]:
    used = timeline.columns if timeline else ()
    return [
        name for name in table.columns_of("number") if name not in used and not _is_descriptive(table, name)
    ]


def _is_descriptive(table: Table, name: str) -> bool:
    """Whether a column's numbers name a meter or a register, or flag a reading."""
    if unit_in(name) or not all(
        re.fullmatch(r"\d+(\.0)?|\d[.,]\d+[eE]\+?1\d", cell) for cell in table.samples[name]
    ):
        return False
    few = 4 * len(set(table.samples[name])) <= len(table.samples[name]) + 4
    long = min(map(len, table.samples[name])) > 9
    measured = says(name, "consumption", "import", "export", "energy", "covariate")
    # A code with no name that we know, beside a column that does vary.
    code = len(set(table.samples[name])) <= (4 if name.startswith(UNNAMED) else 1) and any(
        len(set(table.samples[other])) > 12 for other in table.columns_of("number")
    )
    return few and (long or ((code or says(name, "meter", "register", "status")) and not measured))


def _describing_columns(table: Table, timeline: Timeline | None) -> list[str]:
    skipped = {*value_columns(table, timeline), *(timeline.columns if timeline else ())}
    return [name for name in table.columns_of("text", "number") if name not in skipped]


def names_meters(name: str) -> bool:
    return (
        says(name, "meter")
        and not says(name, "entity", "register", "unit", "status")
        and "type" not in fold(name)
    )


def split_meter_names(table: Table, wanted: str | None) -> Table:
    """Move the tariff in names such as "Meter 12 - Off-Peak" to a column of its own.

    A `g` after the number marks that meter's generation.
    """
    for name in filter(names_meters, table.columns_of("text")):
        found = [re.fullmatch(_METER_AND_TARIFF, cell) for cell in set(table.samples[name])]
        if all(it and says(it["tariff"], "tariff") for it in found) and not (
            wanted and wanted in table.cells[name]
        ):
            parts = table.cells[name].str.extract_groups(_METER_AND_TARIFF).struct.unnest()
            register = parts["flow"].replace({"g": "export "}) + parts["tariff"]
            label = free_name("register", table.cells.columns)
            meter = parts["meter"].fill_null(table.cells[name])
            return replace(table, cells=table.cells.with_columns(meter.alias(name), register.alias(label)))
    return table


def pick_meter(table: Table, timeline: Timeline | None, wanted: str | None, notes: list[str]) -> Meter:
    rows = np.arange(table.cells.height) if timeline is None else np.flatnonzero(~np.isnan(timeline.wall))
    rows = rows.astype(np.int32)  # they are kept throughout
    described = _describing_columns(table, timeline)
    names = list(filter(names_meters, described))
    # A smart home's sensors can be the tariffs of one meter, so unless one is asked for they are channels.
    sensors = [name for name in described if says(name, "entity")]
    if wanted is not None:
        names += [*sensors, *_numbered_meters(table, timeline, rows, wanted)]
    elif sensors:
        names = []
    ids = {name: table.cells[name].gather(rows) for name in names}
    if names and wanted is None:  # a gas meter's rows are told apart by their label
        other_fuel = _says_other_fuel(table, described).gather(rows)
        ids = {name: column.set(other_fuel, None) for name, column in ids.items()}
    found = {name: column.drop_nulls().unique(maintain_order=True).to_list() for name, column in ids.items()}
    if wanted is not None:
        for name, meters in found.items():
            if matches := [meter for meter in meters if meter.casefold() == wanted.strip().casefold()]:
                others = tuple(meter for meter in meters if meter != matches[0])
                notes += left_out(ids[name].null_count(), "row", f"with no meter in {quoted(name)}")
                return Meter(matches[0], others, rows[ids[name].eq_missing(matches[0]).to_numpy()], name)
        if found and wanted not in table.cells.columns:
            meters = max(found.values(), key=len)
            message = f"No meter {quoted(wanted)}. Give {option('meter')} as one of {listed(meters)}."
            raise BadInput("meter", message, meters)
    for name, meters in found.items():
        if len(meters) < 2 or 2 * len(meters) > len(rows) + 2:  # an id for each row names no meter
            continue
        if timeline is None or _separates(timeline, rows, [], ids[name]):
            message = (
                f"The file holds {len(meters):,} meters: {listed(meters)}. Choose one with {option('meter')}."
            )
            raise BadInput("meter", message, meters)
        text = f"The meters {listed(meters)} follow each other and are read as one"
        notes.append(Note(f"{text}; {option('meter')} picks one.", "meter"))
    return Meter(None, (), rows)


def _numbered_meters(table: Table, timeline: Timeline | None, rows: Integers, wanted: str) -> list[str]:
    """Find ids that pass for readings, as many short numbers do, by their holding the one that is wanted."""
    names = [
        it for it in filter(names_meters, value_columns(table, timeline)) if wanted.strip() in table.cells[it]
    ]
    return [it for it in names if timeline and _tells_apart(timeline, rows, [], table.cells[it].gather(rows))]


def _says_other_fuel(table: Table, columns: list[str]) -> pl.Series:
    other = pl.repeat(False, table.cells.height, eager=True)
    for name in columns:
        if kinds := [cell for cell in set(table.samples[name]) if says(cell, "other fuel")]:
            other |= table.cells[name].is_in(kinds).fill_null(False)
    return other


def _separates(timeline: Timeline, rows: Integers, known: list[pl.Series], column: pl.Series) -> bool:
    return _tells_apart(timeline, rows, known, column) or (
        says(column.name, "meter") and _overlap_in_time(timeline, rows, column)
    )


def _tells_apart(timeline: Timeline, rows: Integers, known: list[pl.Series], column: pl.Series) -> bool:
    """Whether the column tells apart rows that have the same time, beyond the odd repeated hour."""
    keys = pl.DataFrame([pl.Series("", timeline.wall[rows]), *known])
    return keys.with_columns(column).n_unique() - keys.n_unique() > len(rows) // 20


def _overlap_in_time(timeline: Timeline, rows: Integers, column: pl.Series) -> bool:
    spans = (
        pl.DataFrame({"key": column, "time": timeline.wall[rows]})
        .drop_nulls()
        .group_by("key")
        .agg(first=pl.min("time"), last=pl.max("time"))
        .sort("first")
    )
    return bool((spans["first"].shift(-1) < spans["last"]).any())


def find_channels(table: Table, timeline: Timeline | None, meter: Meter, wanted: str | None) -> list[Channel]:
    columns = [name for name in value_columns(table, timeline) if name != meter.column]
    labels = [
        table.cells[name].gather(meter.rows)
        for name in _describing_columns(table, timeline)
        if not says(name, "status") and not names_meters(name)
    ]
    varying = [cells for cells in labels if cells.drop_nulls().n_unique() > 1]
    keys = [] if timeline is None else _kinds_of_row(timeline, meter.rows, varying, wanted)
    if keys := keys or [
        it for it in varying if any(_has_counter_per_tariff(table, name, meter.rows, it) for name in columns)
    ]:
        return split_channels(columns, pl.DataFrame(keys).fill_null(""), meter.rows)

    # With several columns, "Electric usage" on each row says nothing of any one of them.
    alone = sum(not says(name, "not load") for name in columns) == 1
    context = " ".join(map(_repeated_label, labels)) if alone else ""
    told = [
        name for name in columns if says(name, "import", "consumption", "export", "not load", "covariate")
    ]
    return [Channel(name, f"{name} {'' if name in told else context}", name, meter.rows) for name in columns]


def _kinds_of_row(
    timeline: Timeline, rows: Integers, labels: list[pl.Series], wanted: str | None
) -> list[pl.Series]:
    """The columns that sort rows into series: import and export, tariffs, sensors."""
    keys: list[pl.Series] = []
    # Words are tried before codes, and units last, since the first column that will do names the series.
    for cells in sorted(labels, key=lambda cells: (not _has_directions(cells), says(cells.name, "unit"))):
        # A sensor's id is free text, so a column that gives its direction still adds something.
        directed = _has_directions(cells) and all(says(key.name, "entity") for key in keys)
        asked = wanted is not None and wanted in cells
        units = " ".join(cells.drop_nulls().unique().head(9)) if keys and says(cells.name, "unit") else ""
        is_telling = says(cells.name, "entity") or directed or asked or says(units, "not load")
        if is_telling or _separates(timeline, rows, keys, cells):
            keys.append(_one_spelling(cells))
    return keys


def _has_counter_per_tariff(table: Table, column: str, rows: Integers, tariffs: pl.Series) -> bool:
    """Whether a column holds a counter for each tariff: it runs one way within each, but not across them."""
    tariffs = tariffs.head(COMPARED_ROWS)
    if not all(says(tariff, "tariff") for tariff in tariffs.drop_nulls().unique()):
        return False
    values = read_numbers(table, column, rows[:COMPARED_ROWS], "point", [])[0]  # only their order matters
    readings = pl.DataFrame({"tariff": tariffs, "value": values}).drop_nans()
    move = pl.col("value").diff()
    within, across = readings.select(within=move.over("tariff"), across=move)
    runs_one_way = (within > 0).any() != (within < 0).any()
    return runs_one_way and (across > 0).any() and (across < 0).any() and len(values) > 12


def _has_directions(cells: pl.Series) -> bool:
    kinds = cells.drop_nulls().unique().head(MOST_KINDS + 1)
    if len(kinds) > MOST_KINDS or cells.name == SECTION or says(cells.name, "unit"):
        return False  # "Export" and "Export (2)" are common names for any sheet
    return len({says(kind, "export", "not load") for kind in kinds}) > 1


def _repeated_label(cells: pl.Series) -> str:
    """The text that a column repeats on every row, if it describes the readings: "Active import (kWh)"."""
    kinds = cells.drop_nulls().unique()
    if len(kinds) != 1 or says(cells.name, "unit"):
        return ""
    text: str = kinds[0]
    about_readings = says(text, "import", "export", "consumption", "net") or unit_in(text)
    return text if about_readings or says(cells.name, "entity") else ""


def _one_spelling(cells: pl.Series) -> pl.Series:
    """Merge labels that differ only in case or spacing."""
    first: dict[str, str] = {}
    kinds = cells.drop_nulls().unique(maintain_order=True).head(MAX_CHANNELS)
    return cells.replace(
        {kind: first.setdefault(" ".join(kind.casefold().rstrip(".").split()), kind) for kind in kinds}
    )


def split_channels(columns: list[str], keys: pl.DataFrame, rows: Integers) -> list[Channel]:
    if keys.n_unique() * len(columns) > MAX_CHANNELS:
        message = (
            f"The file holds more than {MAX_CHANNELS:,} series, by {listed(keys.columns)}. Export fewer."
        )
        raise BadInput("file", message)
    grouped = (
        pl.DataFrame({"key": keys.to_struct(), "row": rows}).group_by("key", maintain_order=True).agg("row")
    )
    channels = []
    for key, group in zip(grouped["key"], grouped["row"], strict=True):
        # A bare 1 or E1 means something only with its column's name, as in "tariff 1".
        kind = " ".join(
            f"{name} {cell}" if re.fullmatch(r"[A-Z]?\d+", cell) else cell
            for name, cell in key.items()
            if cell
        )
        sensor = next((cell for name, cell in key.items() if says(name, "entity")), None)
        for column in columns:
            name = kind if len(columns) == 1 and kind else f"{kind} {column}".strip()
            channels.append(Channel(name, f"{kind} {column}", column, group.to_numpy(), sensor))
    return channels


def neighbour(table: Table, column: str, candidates: list[str]) -> str | None:
    """The unit or status column that goes with a column of numbers: the next one, else the last before."""
    position = table.cells.get_column_index
    after = [name for name in candidates if position(name) > position(column)]
    return after[0] if after else candidates[-1] if candidates else None
