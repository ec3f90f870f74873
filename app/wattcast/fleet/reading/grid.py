"""Lay many meters' hours end to end on one line of time, and add their readings up on it."""

from dataclasses import dataclass

import numpy as np

from wattcast.fleet.histories import Stretches
from wattcast.fleet.reading.readings import Readings
from wattcast.meters.hourly.energy import Meaning
from wattcast.meters.hourly.hours import length_of
from wattcast.meters.hourly.segments import Segments
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, MS_PER_HOUR, MS_PER_SECOND, Step


@dataclass(frozen=True, eq=False)
class Grid:
    hours: Segments  # each meter's, and a spare one after them
    first: Integers  # when each meter's first hour really begins
    times: Integers  # of the readings, on the line, which begins at zero

    @classmethod
    def of(cls, readings: Readings, phase: int, shift: int = 0) -> "Grid":
        """`shift` is added to each reading's time."""
        first, last = (
            (readings.times[rows] + (shift - phase)) // MS_PER_HOUR
            for rows in (readings.starts, readings.stops - 1)
        )
        hours, first = Segments(last - first + 2), first * MS_PER_HOUR + phase
        times = np.repeat(hours.starts * MS_PER_HOUR - first + shift, readings.counts)
        times += readings.times
        return cls(hours, first, times)

    @property
    def size(self) -> int:
        return int(self.hours.stops[-1])

    def stretches(self, energy: Floats, step: Step) -> Stretches:
        """Divide the line's steps among the meters."""
        places = self.hours.starts, self.hours.counts - 1, self.first // MS_PER_SECOND
        return Stretches.of_steps(energy, *places, step)


def sums(readings: Readings, values: Floats, length: int, step: Step, meaning: Meaning) -> Stretches:
    """Add up readings of one `length` into steps. A step that lacks any of its readings stays unknown."""
    grid = Grid.of(readings, meaning.phase, -length * (meaning.edge == "end"))
    slot = np.floor_divide(grid.times, length_of(step), out=grid.times)
    per_step, count = length_of(step) // length, grid.size * step.per_hour
    energy = np.full(count, np.nan)
    if per_step == 1:
        energy[slot] = values
    else:
        np.copyto(energy, np.bincount(slot, values, count), where=np.bincount(slot, None, count) == per_step)
    if meaning.is_power:
        energy /= per_step * step.per_hour
    return grid.stretches(energy, step)


def means(readings: Readings, values: Floats, ends: bool, phase: int) -> Stretches:
    """Give each hour's mean of the known values. With `ends`, one on the hour belongs to the hour before."""
    grid, known = Grid.of(readings, phase, -ends), values == values
    slot = grid.times[known] // MS_PER_HOUR
    totals, counts = (np.bincount(slot, weights, grid.size) for weights in (values[known], None))
    return grid.stretches(totals / np.where(counts, counts, np.nan), HOURLY)
