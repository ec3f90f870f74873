"""Turn many steady counters into energy at once, with the functions that one counter goes through."""

from functools import reduce

import numpy as np

from wattcast.fleet.histories import Stretches
from wattcast.fleet.reading.from_arrays import Choice
from wattcast.fleet.reading.grid import Grid, sums
from wattcast.fleet.reading.readings import LENGTH, Readings
from wattcast.meters.hourly.counter_detection import is_counter, seldom_fall
from wattcast.meters.hourly.counter_hours import counter_hours, without_repeated_hours
from wattcast.meters.hourly.counters import find_unit_changes
from wattcast.meters.hourly.hours import Hours
from wattcast.meters.hourly.intervals import Pace
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.readings.series import Series
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import MS_PER_HOUR, Step


def read_counters(readings: Readings, length: int, step: Step, choice: Choice) -> tuple[Stretches, Flags]:
    """Give the energy of meters that are read every `length`, and mark those that must be read alone."""
    meaning, pace = choice.meaning, Pace(length, regular=True)
    # A row for an interval shows the counter at its end.
    grid = Grid.of(readings, meaning.phase, length * (LENGTH in readings.columns))
    odd, parts = np.zeros(len(readings.counts), bool), []
    pending: tuple[Integers, ...] = ()
    for channel in choice.parts:
        series = Series(grid.times, readings.columns[channel.column])
        odd |= readings.tally(find_unit_changes(series, readings)[0]) > 0
        if meaning.values is None:  # as in `Layout.among_counters`
            as_use = sums(readings, series.values, length, step, meaning)
            for at in np.flatnonzero(~odd & ~seldom_fall(as_use.values, Segments(as_use.length + 1))):
                rows = slice(readings.starts[at], readings.stops[at])
                own = Series(readings.times[rows], series.values[rows])  # a net counter, or else use
                odd[at] = len(choice.parts) > 1 or not is_counter(own, meaning.is_named_counter)
        hours = counter_hours(series, pace, 0, [], readings).at(step).between(0, grid.size * MS_PER_HOUR)
        pending += hours.pending
        parts.append(hours.values if channel.sign > 0 else 0 - hours.values)
    if length < MS_PER_HOUR:
        odd |= _mostly_blank(readings, readings.columns[choice.parts[0].column], meaning.phase)
    hours = without_repeated_hours(Hours(0, reduce(np.add, parts), step, pending), [], grid.hours)
    return grid.stretches(hours.values / step.per_hour, step).with_pending(hours.pending), odd


def _mostly_blank(readings: Readings, values: Floats, phase: int) -> Flags:
    """Find the meters whose values keep a longer step than their rows do, for a while or throughout."""
    odd = readings.count(~np.isnan(values)) == 0
    blanks = np.flatnonzero(np.isnan(values))
    filled = readings.without_rows(blanks[~odd[readings.owners(blanks)]])
    return odd | filled.unsteady(phase) | (filled.steps != readings.steps)
