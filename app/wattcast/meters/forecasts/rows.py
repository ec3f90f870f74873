"""Read one table of forecasts into rows with a time, an issue and values in kWh."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.meters.forecasts.columns import Forecaster, find_forecasters, is_own_table
from wattcast.meters.forecasts.issue_times import (
    FILE_STAMP,
    issue_columns,
    issued_by_lead,
    lead_columns,
    read_issue_times,
)
from wattcast.meters.hourly.intervals import commonest
from wattcast.meters.phrases import listed, spoken
from wattcast.meters.readings.channels import MOST_KINDS, Channel, names_meters, split_channels, value_columns
from wattcast.meters.readings.series import in_kilo, read_values
from wattcast.meters.readings.stamp_edges import find_edge
from wattcast.meters.tables.table import SECTION, Table
from wattcast.meters.times.clock import find_zones, to_utc
from wattcast.meters.times.offsets import on_clock
from wattcast.meters.times.timeline import Timeline, direction_of, find_timeline
from wattcast.meters.words import COMMON_UNITS, fold, says
from wattcast.options import ReadOptions
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import MS_PER_HOUR, MS_PER_SECOND

ROLES = ("forecast", "mean", "low", "high", "baseline")
ID_COLUMNS = ("meter", "group", "unique_id")


class Measured(NamedTuple):
    """What the readings tell about a table that does not say."""

    zone: tzinfo | None
    unit: str | None = None
    id_columns: Sequence[str] = ()  # that would name each row's meter or group
    guessed_zone: tzinfo | None = None  # the machine's, where the readings were taken to be in it
    model_columns: frozenset[str] = frozenset()  # that tell forecasters apart for other meters of a fleet


@dataclass(frozen=True, eq=False)
class ForecastTable:
    """The rows have `id`, `name`, `run`, `time`, `length`, `issued`, `file_stamp`, `is_date` and `ROLES`.

    A run is one series of times in one file. Times are the UTC starts, in milliseconds.
    """

    rows: pl.DataFrame
    id_column: str | None
    model_columns: frozenset[str]  # that tell its forecasters apart
    bands: dict[str, float | None]  # for each forecaster that has one
    zone: tzinfo | None
    read: str  # says what was understood
    lines_up: bool  # with the readings, whose zone may be a guess


def read_table(table: Table, options: ReadOptions, site: Measured, notes: list[str]) -> ForecastTable:
    id_column, issues = _id_column(table, site.id_columns), issue_columns(table, options.date_order)
    leads = lead_columns(table)
    aside = [*table.own, *issues, *leads, *filter(None, [id_column])]
    table = replace(table, own={name: name for name in aside})
    timeline = find_timeline(table, options, notes)
    if timeline is None:
        raise BadInput("file", "The forecasts have no times. Each value needs its date and time of day.")
    zones = find_zones(table, timeline, site.zone, notes)
    if timeline.edge is None:
        channels = [Channel(it, it, it, np.empty(0, int)) for it in value_columns(table, timeline)[:1]]
        timeline = replace(timeline, edge=find_edge(table, timeline, channels, zones.site, options, notes))
    keys = _keys(table, timeline, id_column)
    clock = timeline.zone or zones.site or zones.stamps  # of an issue with no offset
    stamp, stamp_is_date = read_issue_times(table, [FILE_STAMP], clock, options.date_order)
    issued, is_date = np.full(len(keys), np.nan), False
    if issues:
        issued, is_date = read_issue_times(table, issues, clock, options.date_order)
    elif leads:
        issued, is_date = issued_by_lead(table, leads[0], timeline, clock)
    keys = keys.with_columns(issued=pl.Series(issued, nan_to_null=True))
    channels, model_columns = _channels(table, timeline, keys, site.model_columns)
    forecasters = find_forecasters(channels, options.column, bool(model_columns), notes)

    parts, units = [], []
    for forecaster in forecasters:
        at = forecaster.series["forecast"].rows
        rows = _in_runs(keys[at])
        times = _placed(timeline, rows, at, zones.stamps, notes)
        rows = rows.with_columns(time=times, file_stamp=stamp[at], name=pl.lit(forecaster.name))
        rows = _with_lengths(rows.fill_nan(None), timeline, at)
        values, unit = _values(table, forecaster, keys, rows["length"].to_numpy(), options, site.unit, notes)
        parts.append(rows.with_columns(**values).fill_nan(None).drop_nulls(["time", "forecast"]))
        units.append(unit)
    rows = pl.concat(parts).with_columns(
        pl.col("time", "length", "issued", "file_stamp").cast(pl.Int64),
        is_date=pl.lit(is_date if issues or leads else stamp_is_date),
    )
    if rows.is_empty():
        raise BadInput("file", "The file holds no forecast with a time and a value.")
    if issues and says(issues[0], "last known"):  # the time of the last reading, which had ended
        rows = rows.with_columns(pl.col("issued") + pl.col("length") * (timeline.edge != "end"))
    read = (
        f"Read {listed(list(dict.fromkeys(it.series['forecast'].column for it in forecasters)))} as "
        f"forecasts{f' in {units[0]}' if units[0] else ''}, every "
        f"{spoken(commonest(rows['length'].to_numpy()) / MS_PER_SECOND)}, "
        f"stamped at the {timeline.edge or 'start'}"
        f"{''.join(f', issued as {quoted(name)} says' for name in (issues or leads)[:1])}."
    )
    bands = {it.name: it.band for it in forecasters if "low" in it.series and rows["low"].count()}
    is_own = any("baseline" in it.series for it in forecasters)
    lines_up = not site.guessed_zone or _shares_clock(timeline, zones.stamps, site.guessed_zone, is_own)
    rows = rows.drop("order", "sheet")
    return ForecastTable(rows, id_column, model_columns, bands, zones.site, read, lines_up)


def _shares_clock(timeline: Timeline, stamps: tzinfo, guessed: tzinfo, is_own: bool) -> bool:
    """Whether the forecasts are on the readings' clock, or give reason to trust the guess of its zone."""
    aware = ~np.isnan(timeline.wall + timeline.offset)
    if not aware.any():
        return timeline.zone is None and stamps is guessed
    wall, offset = timeline.wall[aware].astype(np.int64), timeline.offset[aware].astype(np.int64)
    # Servers and vendors both keep UTC, wherever the site is.
    return bool((on_clock(wall - offset, guessed) == wall).all() and (is_own or offset.any()))


def named_id_column(columns: Iterable[str], id_names: Sequence[str]) -> str | None:
    """Find the column that has one of these names, or a usual one for ids."""
    folded = {fold(name): name for name in columns}
    return next((folded[fold(name)] for name in (*id_names, *ID_COLUMNS) if fold(name) in folded), None)


def _id_column(table: Table, id_names: Sequence[str]) -> str | None:
    if named := named_id_column(table.columns_of("text", "number", "date", "clock"), id_names):
        return named
    values = value_columns(table, None)
    ids = [it for it in table.columns_of("text", "number") if names_meters(it) and it not in values]
    counts = {name: table.cells[name].n_unique() for name in ids if not says(name, "forecast", "issued")}
    return max(
        (it for it in counts if 2 * counts[it] <= table.cells.height), key=counts.__getitem__, default=None
    )


def _keys(table: Table, timeline: Timeline, id_column: str | None) -> pl.DataFrame:
    """What tells each row's forecast from the others, and an `order` that rises with its time."""
    nothing = pl.repeat("", table.cells.height, eager=True)
    return pl.DataFrame(
        {
            "id": table.cells[id_column].fill_null("") if id_column else nothing,
            "file": table.file_of(np.arange(table.cells.height)),
            "sheet": table.cells[SECTION] if SECTION in table.kinds else nothing,
            "order": timeline.wall - np.nan_to_num(timeline.offset),
        }
    )


def _channels(
    table: Table, timeline: Timeline, keys: pl.DataFrame, model_columns: frozenset[str]
) -> tuple[list[Channel], frozenset[str]]:
    """Split the columns of numbers by the labels that tell rows of the same time apart, such as a model's.

    `model_columns` are known to do so. Also gives those that were used.
    """
    rows = np.flatnonzero(~np.isnan(timeline.wall))
    columns = [name for name in value_columns(table, timeline) if not _counts_rows(table, name)]
    quantiles = [name for name in columns if says(name, "level") and len(set(table.samples[name])) < 20]
    labels = [name for name in table.columns_of("text") if name not in (*timeline.columns, SECTION)]
    same = keys.select("id", "order", "issued")[rows]
    kinds: list[pl.Series] = []
    for name in sorted([*labels, *quantiles], key=lambda name: not says(name, "forecaster")):
        cells = table.cells[name].gather(rows)
        is_own_model = fold(name) == "model" and is_own_table(columns) and cells.n_unique() == 1
        finer = same.with_columns(cells.alias(f"by {name}"))
        is_few = cells.n_unique() <= MOST_KINDS and not says(name, "status", "issued")
        # A second model may cover only a few meters, so the commonest model's rows do not count.
        rivals = len(rows) - (cells.unique_counts().sort()[-1] if says(name, "forecaster") else 0)
        if (
            name in model_columns
            or is_own_model
            or (is_few and finer.n_unique() - same.n_unique() > rivals // 20)
        ):
            same, kinds = finer, [*kinds, cells]
    columns = [name for name in columns if name not in quantiles]
    used = frozenset(it.name for it in kinds if says(it.name, "forecaster"))
    if kinds:
        return split_channels(columns, pl.DataFrame(kinds).fill_null(""), rows), used
    return [Channel(name, name, name, rows) for name in columns], used


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column is an index, as pandas writes one."""
    first = table.cells[name].head(12).to_list()
    return len(first) > 3 and first in ([str(at + start) for at in range(len(first))] for start in (0, 1))


def _in_runs(keys: pl.DataFrame) -> pl.DataFrame:
    """Number the runs. Where times come again with no issue to tell them apart, a new one begins."""
    series, order = ["id", "file", "sheet", "issued"], pl.col("order")
    keys = keys.with_columns(run=pl.struct(series).rank("dense").cast(pl.Int64))
    step = order.diff().over("run") * direction_of(keys["order"].to_numpy())
    is_log = (pl.len() - order.n_unique() > 4).over("run")  # more than the hour of a clock change
    keys = keys.with_columns(restarts=((step < -MS_PER_HOUR) & is_log).fill_null(False))
    run = pl.struct("run", pl.col("restarts").cum_sum().over("run")).rank("dense").cast(pl.Int64)
    return keys.with_columns(run=run).drop("restarts")


def _placed(timeline: Timeline, rows: pl.DataFrame, at: Integers, zone: tzinfo, notes: list[str]) -> Floats:
    """Convert each run's times to UTC. Runs with the same times on the clock share the work."""
    times = rows["order"].to_numpy(writable=True)
    if not np.isnan(timeline.offset[at]).any():
        return times
    runs, known = rows["run"].to_numpy(), {}
    order = np.argsort(runs, kind="stable")
    for run in np.split(order, np.flatnonzero(np.diff(runs[order])) + 1):
        if (key := times[run].tobytes()) not in known:
            known[key] = to_utc(timeline, at[run], np.zeros(len(run)), zone, notes)
        times[run] = known[key]
    return times


def _with_lengths(rows: pl.DataFrame, timeline: Timeline, at: Integers) -> pl.DataFrame:
    """Give each row its run's step, and move a time that marks an end to the start."""
    gaps = pl.col("time").sort().diff()
    steps = rows.select(gaps.filter(gaps > 0).mode().min().over("run")).to_series()
    if timeline.length is not None:  # across a clock change, 01:45 to 03:00 is a quarter of an hour
        stated = pl.Series(timeline.length[at], nan_to_null=True)
        steps = (
            rows.select(pl.when(stated > 0).then(stated).mode().min().over("run"))
            .to_series()
            .fill_null(steps)
        )
    if not steps.count():  # each forecast is one row
        steps = rows.select(gaps.filter(gaps > 0).mode().min().fill_null(MS_PER_HOUR)).to_series()
    usual = commonest(steps.drop_nulls().cast(pl.Int64).to_numpy())
    if MS_PER_HOUR % usual:
        message = f"The file has a forecast every {spoken(usual / MS_PER_SECOND)}."
        raise BadInput("file", f"{message} Give forecasts of each hour, or of steps that divide it.")
    steps = steps if len(steps) == len(rows) else pl.repeat(usual, len(rows), eager=True)
    rows = rows.with_columns(length=pl.when(MS_PER_HOUR % steps == 0).then(steps).otherwise(usual))
    return rows.with_columns(pl.col("time") - pl.col("length") * (timeline.edge == "end"))


def _values(
    table: Table,
    forecaster: Forecaster,
    keys: pl.DataFrame,
    lengths: Floats,
    options: ReadOptions,
    usual_unit: str | None,
    notes: list[str],
) -> tuple[dict[str, Floats], str | None]:
    """Each role's energy at the forecast's rows, and the name of the forecast's unit."""
    point, is_own = forecaster.series["forecast"], is_own_table(table.cells.columns)
    found, units = dict.fromkeys(ROLES, np.full(len(point.rows), np.nan)), []
    for role, channel in forecaster.series.items():
        values, row_units = read_values(table, channel, options, notes, flagged=False)
        channel = replace(channel, label=point.label)  # a band has its forecast's unit, unless it names one
        values, unit = in_kilo(table, channel, values, row_units, options.unit, notes)
        if unit is None and usual_unit:
            values, unit = in_kilo(table, channel, values, None, usual_unit, notes)
        if not np.array_equal(channel.rows, point.rows):
            given = keys[channel.rows].with_columns(value=values).unique(keys.columns, keep="first")
            matched = keys[point.rows].join(
                given, keys.columns, "left", nulls_equal=True, maintain_order="left"
            )
            values = matched["value"].to_numpy()
        found[role] = values * lengths / MS_PER_HOUR if unit and unit.is_power else values
        units.append(unit)
    if units[0] is None and not is_own and (lengths != MS_PER_HOUR).any():
        raise BadInput(
            "unit",
            f"{quoted(point.name)} has no unit and is not hourly, so it could be power or energy. "
            f"Give {option('unit')}, such as kWh or kW.",
            COMMON_UNITS,
        )
    # Traders call P90 the value that is passed nine times in ten.
    found["low"], found["high"] = (
        np.minimum(found["low"], found["high"]),
        np.maximum(found["low"], found["high"]),
    )
    return found, units[0].name if units[0] else None
