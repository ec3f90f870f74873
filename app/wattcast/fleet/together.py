"""Read all of a partition's plain meters at once. The others are left for the meter reader."""

import numpy as np

from wattcast.errors import BadInput
from wattcast.fleet.cells import plain_numbers, plain_temperatures, rows_with_telling_labels
from wattcast.fleet.histories import Histories, Stretches
from wattcast.fleet.layout import Layout, Plain
from wattcast.fleet.readings import Readings
from wattcast.fleet.rows import Rows
from wattcast.fleet.stamps import place_rows
from wattcast.meters.hourly.temperature import LONGEST_STEP
from wattcast.meters.types import HOUR, SECOND, Flags, Floats, Ints


def read_together(rows: Rows, layout: Layout, plain: Plain) -> Histories | None:
    """The meters with a steady step and unremarkable cells; None where there are none.

    A meter that has no whole hour gets a stretch of no length.
    """
    try:
        readings, odd_rows = _readings(rows, layout, plain)
    except BadInput:
        return None
    readings, odd = readings.in_order().once_each()
    odd[rows.owners(odd_rows)] = True
    odd |= readings.unsteady(plain.phase)
    if plain.unit is None:
        odd |= readings.steps != HOUR
    if layout.options.values is None and not (plain.unit and plain.unit.is_power):
        odd |= readings.like_counters()
    return None if odd.all() else _into_hours(readings.without(odd), layout, plain)


def _readings(rows: Rows, layout: Layout, plain: Plain) -> tuple[Readings, Ints]:
    stamps = place_rows(rows, layout, plain)
    load, odd_loads = plain_numbers(rows.cells[plain.load_column], plain.marks[plain.load_column])
    columns, odd = {"load": load}, [stamps.odd, odd_loads, rows_with_telling_labels(rows.cells, plain)]
    if name := plain.temperature_column:
        columns["temperature_c"], odd_temperatures = plain_temperatures(rows.cells[name], plain.marks[name])
        odd.append(odd_temperatures)
    if stamps.lengths is not None:
        columns["length"] = stamps.lengths
    for values in columns.values():
        values[stamps.void] = np.nan
    return Readings(np.arange(len(rows.ids)), rows.counts, stamps.times, columns), np.concatenate(odd)


def _into_hours(readings: Readings, layout: Layout, plain: Plain) -> Histories:
    slot = readings.times - (plain.phase + plain.stamped_at_end)
    slot //= HOUR
    first_hour = slot[readings.starts]
    length = slot[readings.starts + readings.counts - 1] - first_hour + 1
    at = length.cumsum() - length
    slot += np.repeat(at - first_hour, readings.counts)
    first_second = (first_hour * HOUR + plain.phase) // SECOND

    load = _hourly_sums(slot, readings, length)
    if plain.unit and plain.unit.is_power:
        load *= np.repeat(readings.steps / HOUR, length)
    if plain.unit and plain.unit.kilo != 1:
        load *= plain.unit.kilo
    loads = _trimmed(Stretches(load, at, length, first_second))
    if "temperature_c" not in readings.columns:
        return Histories(readings.meters, layout.zone, loads, None)
    means = _hourly_means(slot, readings.columns["temperature_c"], len(load))
    histories = Histories(readings.meters, layout.zone, loads, Stretches(means, at, length, first_second))
    return histories.take(np.flatnonzero(~_needs_interpolation(means, at)))


def _hourly_sums(slot: Ints, readings: Readings, length: Ints) -> Floats:
    """NaN for an hour that lacks any of its readings."""
    if (readings.steps == HOUR).all():
        sums = np.full(length.sum(), np.nan)
        sums[slot] = readings.columns["load"]
        return sums
    is_whole = np.bincount(slot) == np.repeat(HOUR // readings.steps, length)
    return np.where(is_whole, np.bincount(slot, readings.columns["load"]), np.nan)


def _trimmed(loads: Stretches) -> Stretches:
    """Without the missing hours at either end."""
    edges = np.flatnonzero(np.diff(np.isnan(loads.values), prepend=True, append=True))
    begins, ends = np.r_[edges[::2], len(loads.values)], np.r_[0, edges[1::2]]  # of runs of readings
    stop = loads.at + loads.length
    at = np.maximum(loads.at, begins[np.searchsorted(ends[1:], loads.at, side="right")])
    stop = np.minimum(stop, ends[np.searchsorted(begins[:-1], stop)])
    first_second = loads.first_second + (at - loads.at) * (HOUR // SECOND)
    return Stretches(loads.values, at, (stop - at).clip(0), first_second)


def _hourly_means(slot: Ints, values: Floats, hours: int) -> Floats:
    known = values == values
    with np.errstate(invalid="ignore"):
        return np.bincount(slot[known], values[known], hours) / np.bincount(slot[known], minlength=hours)


def _needs_interpolation(means: Floats, at: Ints) -> Flags:
    """Meters whose temperature comes every few hours for a while."""
    filled = np.flatnonzero(means == means)
    gaps = np.diff(filled)
    steady = (gaps[1:] > 1) & (gaps[1:] == gaps[:-1]) & (gaps[1:] <= LONGEST_STEP // HOUR)
    return np.bincount(np.searchsorted(at, filled[1:-1][steady], side="right") - 1, minlength=len(at)) > 0
