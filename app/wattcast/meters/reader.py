"""Read one meter's files into its hours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from wattcast.errors import BadInput
from wattcast.meters.formats import load_table
from wattcast.meters.formats.archive import unpack
from wattcast.meters.hourly.hours import Hours
from wattcast.meters.joining import join_loads, phase_of_file
from wattcast.meters.limits import allowance
from wattcast.meters.meter_hours import MeterHours
from wattcast.meters.phrases import counted, minute_of
from wattcast.meters.places import place_of
from wattcast.meters.readings.own_columns import check_found, set_aside
from wattcast.meters.refusals import refusing
from wattcast.meters.source import Source
from wattcast.meters.tables.day_rows import unfold_days
from wattcast.meters.tables.table import Table, stack
from wattcast.meters.tables.title import title_unit, title_zone
from wattcast.meters.times.offsets import moment, offsets_of
from wattcast.meters.times.side_by_side import main_table
from wattcast.meters.types import MeterFile
from wattcast.meters.weather import meter_covariates
from wattcast.options import ReadOptions
from wattcast.units import HOURLY, MS_PER_HOUR, MS_PER_SECOND
from wattcast.zones import find_zone


def read_meter(
    files: Sequence[MeterFile], options: ReadOptions, weather: Sequence[MeterFile] = ()
) -> MeterHours:
    """Read one meter's files, and any weather files, at the finest of 15, 30 or 60 minutes that they allow.

    A refusal is a `BadInput` whose field is the option that settles it, or "file".
    """
    if not files:
        raise BadInput("file", "Give at least one meter file.")
    notes: list[str] = []
    zone: tzinfo | None = find_zone(options.timezone) if options.timezone else None
    sources, loads = [], []
    with allowance(sum(file.size for file in files)):
        tables = load_tables(files, options, notes)
    check_found([table for _, table in tables], options.covariates)
    for names, table in tables:
        with refusing(names):
            sources.append(source := Source(table, options, zone, notes))
            loads.append(source.load())
        zone = source.zones.site or zone
    dated = sources[0].timeline is not None
    if len(sources) > 1 and not all(source.timeline for source in sources):
        message = "A file with no times cannot be joined to others. Give it alone."
        raise BadInput("file", message, code="conflict")

    load, last = join_loads(loads, [names[0] for names, _ in tables], notes)
    load, hours = load.trimmed(), load.at(HOURLY).trimmed()
    if not len(hours.values):
        message = "No hour has all of its readings. Export a longer period, or one with fewer gaps."
        raise BadInput("file", message, code="gaps")
    with refusing():
        covariates = meter_covariates(sources, weather, zone, load, notes)

    site_zone = zone or UTC
    start, end = (moment(time, site_zone) for time in (hours.first, hours.end))
    understood = replace(last.understood, hours=len(hours.values))
    if dated:
        origins = [source.zones.origin for source in sources if source.zones.origin]
        is_inferred = isinstance(zone, ZoneInfo) and "offsets" in origins
        name = offsets_of(site_zone, hours.first, hours.end) if is_inferred else str(site_zone)
        origin = "option" if options.timezone else origins[0] if origins else None
        understood = replace(understood, zone=name, zone_from=origin, span=(start, end))
    notes += _remarks(hours, site_zone if dated else None)
    return MeterHours(
        load=load.values / load.step.per_hour,
        step=load.step,
        start=moment(load.first, site_zone) if dated else None,
        zone=zone,
        unit="kWh" if understood.unit else None,
        covariates=covariates,
        understood=understood,
        notes=list(dict.fromkeys(notes)),
        pending=np.concatenate(load.pending) // MS_PER_SECOND if dated and load.pending else None,
        place=next(filter(None, (place_of(it.table, it.meter.rows) for it in reversed(sources))), None),
    )


def load_tables(
    files: Sequence[MeterFile],
    options: ReadOptions,
    notes: list[str],
    load: Callable[[MeterFile], Table] = load_table,
) -> list[tuple[list[str], Table]]:
    """Load the files, and stack those with one layout into one table. Each comes with its files' names."""
    alike: dict[object, list[tuple[str, Table]]] = {}
    unpacked: list[MeterFile] = []
    for file in files:
        with refusing([file.name]):
            unpacked += unpack(file, notes)
    for file in unpacked:
        with refusing([file.name]):
            table = set_aside(load(file), options.covariates)
            table = unfold_days(main_table(table, options.date_order), options.stamps)
            stated = table.step, table.usual_mark, title_unit(table), title_zone(table)
            layout = (*table.cells.columns, *stated, phase_of_file(file.name))
        notes += table.notes
        alike.setdefault(layout, []).append((file.name, table))
    return [([name for name, _ in group], stack([table for _, table in group])) for group in alike.values()]


def _remarks(hours: Hours, zone: tzinfo | None) -> Iterator[str]:
    if missing := np.flatnonzero(np.isnan(hours.values)).tolist():
        time = hours.first + missing[0] * MS_PER_HOUR
        first = minute_of(moment(time, zone)) if zone else f"hour {missing[0] + 1}"
        yield f"Missing or incomplete: {counted(len(missing), 'hour')}, the first at {first}."
    if negative := (hours.values < 0).sum():
        yield f"Negative, as on a net meter that exports: {counted(negative, 'hour')}."
