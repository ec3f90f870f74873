"""What the second stage works from: a batch's last four weeks, and a model's forecast of its hours."""

from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wattcast.forecasting.batch import Batch
from wattcast.forecasting.detail.clock import PAST_DAYS, PAST_HOURS, hours_around
from wattcast.forecasting.quantiles import Levels, quantiles_at
from wattcast.forecasting.resample import energy_at
from wattcast.forecasting.screening import Screened
from wattcast.runtime.tensors import Flags, Float32s, Floats, Integers
from wattcast.units import HOURLY, HOURS_PER_DAY, Step

LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
LOW, MEDIAN, HIGH, MEAN = LEVELS.index(0.1), LEVELS.index(0.5), LEVELS.index(0.9), len(LEVELS)
SOME_LEVELS = np.array([0, LOW, 3, 7, HIGH, MEAN - 1, MEAN])  # enough to tell a network the distribution
SPIKE_MARGIN = 0.15  # in usual sizes
SPIKE_DAYS = 14  # with fewer, a lone high day may be one that comes every week
FARTHEST = 1e6  # in usual sizes; it keeps a glitch in the hour that has begun within float32


class Past(NamedTuple):
    """Readings at one step, on the wall clock. A missing hour is filled from the same time on another day."""

    power: Float32s  # (rows, PAST_HOURS, steps in an hour)
    known: Float32s  # (rows, PAST_HOURS): 1, or 0 where it was filled
    begun: Float32s  # (rows, the steps that have been read of the first forecast hour), NaN where missing


@dataclass(slots=True)
class Basis:
    """Loads are divided by each row's `size`, so that nothing depends on the unit."""

    batch: Batch
    size: Floats  # (rows,)
    signed: Flags  # (rows,): whether it has readings below zero
    hourly: Float32s  # (rows, LEVELS and the mean, hours ahead), in the load's unit
    forecast: Float32s  # the same, in sizes
    sound: Flags  # (rows, elapsed hours): those that passed screening
    clocks: list[tuple[tzinfo, int]]  # each row's zone, and the Unix time of its first forecast hour
    past_index: Integers  # (rows, PAST_HOURS) and (rows, hours ahead), as in `Hours`
    wall_ahead: Integers
    pasts: dict[Step, Past] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch, screened: Screened, hourly: Float32s, levels: Levels) -> "Basis":
        """`screened` holds the batch's hours, and `hourly` a model's `levels` and mean for those ahead."""
        if levels != LEVELS:
            hourly = np.concatenate([quantiles_at(hourly, levels, LEVELS), hourly[:, -1:]], axis=1)
        load, rows = screened.load[:, -PAST_HOURS:], len(hourly)
        sound, signed = load == load, np.zeros(rows, bool)
        signed[screened.signed_rows] = True
        size = np.where(sound, np.abs(load), 0).sum(axis=1) / np.maximum(sound.sum(axis=1), 1)
        size += np.abs(hourly[:, HIGH]).max(axis=1) / 2
        zones = [calendar.zone for calendar in batch.calendars] or [UTC] * rows
        origins = [origin - batch.begun * batch.step.seconds for origin in batch.origins] or [0] * rows
        clocks = list(zip(zones, origins, strict=True))
        past_index, wall_ahead = stacked([hours_around(*it, load.shape[1], hourly.shape[2]) for it in clocks])
        readings = replace(batch, covariates={}).latest(PAST_HOURS * batch.step.per_hour + batch.begun)
        return cls(
            readings, size, signed, hourly, in_sizes(hourly, size), sound, clocks, past_index, wall_ahead
        )

    def take(self, rows: Integers) -> "Basis":
        arrays: tuple[NDArray[Any], ...] = (self.size, self.signed, self.hourly, self.forecast, self.sound)
        size, signed, hourly, forecast, sound = (values[rows] for values in arrays)
        clocks, places = [self.clocks[row] for row in rows], (self.past_index[rows], self.wall_ahead[rows])
        return Basis(self.batch.take(rows), size, signed, hourly, forecast, sound, clocks, *places)

    def past(self, step: Step) -> Past:
        if step not in self.pasts:
            energy = energy_at(self.batch.from_whole_hour(self.batch.load), self.batch.step, step)
            power, (rows, length) = in_sizes(energy, self.size / step.per_hour), self.sound.shape
            hours = power[:, : length * step.per_hour].reshape(rows, length, -1)
            usable = self.sound if step == HOURLY else self.sound & ~_shared_out(hours)
            known = pick(usable, self.past_index) & (self.past_index >= 0)
            foreseen = self.forecast[:, HIGH].max(axis=1)
            filled = _filled(_without_lone_spike(pick(hours, self.past_index), known, foreseen), known)
            self.pasts[step] = Past(filled, known.astype(np.float32), power[:, length * step.per_hour :])
        return self.pasts[step]

    def in_load_unit(self, values: Float32s) -> Float32s:
        """Undo the division by `size` of (rows, m, n). Rows with no reading below zero do not go there."""
        values = values * self.size.astype(np.float32)[:, None, None]
        return np.where(self.signed[:, None, None], values, np.maximum(values, 0))


def in_sizes(values: NDArray[np.floating], size: Floats) -> Float32s:
    scaled = values.T / (size + (size == 0))
    return np.minimum(np.maximum(scaled, -FARTHEST), FARTHEST).T.astype(np.float32)


def pick(values: NDArray[Any], places: Integers) -> NDArray[Any]:
    """Each row's own places on the second axis: (rows, n, ...) and (rows, *shape) -> (rows, *shape, ...)"""
    if len(values) == 1:  # this makes a lone request 6% quicker
        return values[0].take(places, axis=0)
    return values[np.arange(len(values)).reshape((-1,) + (1,) * (places.ndim - 1)), places]


def stacked(rows: list[Any]) -> list[NDArray[Any]]:
    """From a tuple of arrays for each row, to an array for each of the tuples' fields."""
    return [np.array(field) for field in zip(*rows, strict=True)]


def _shared_out(hours: Float32s) -> Flags:
    """The hours before a meter turned to this step, whose longer readings were shared out in equal parts."""
    pairs, length = hours.reshape(len(hours), -1, 2), hours.shape[1]
    turned = (np.abs(pairs[..., 0] - pairs[..., 1]) > 0).argmax(axis=1, keepdims=True) * 2 // hours.shape[2]
    turned *= (turned >= HOURS_PER_DAY) & (turned <= length - HOURS_PER_DAY)
    return (np.arange(length) < turned) & (hours[..., 0] != 0)  # zeros are true at any step


def _without_lone_spike(hours: Float32s, known: Flags, foreseen: Float32s) -> Float32s:
    """Cut the highest day down to near the second highest, or to the load that the model has `foreseen`."""
    peaks = np.sort(np.where(known[..., None], hours, -np.inf).reshape(len(hours), PAST_DAYS, -1).max(axis=2))
    ceiling = np.maximum(peaks[:, -2], foreseen) + np.float32(SPIKE_MARGIN)
    return np.minimum(hours, np.where(peaks[:, -SPIKE_DAYS] > -np.inf, ceiling, np.inf)[:, None, None])


def _filled(hours: Float32s, known: Flags) -> Float32s:
    """Let the known days at each time of day, from the latest back, take turns to fill the others."""
    if known.all():
        return hours
    rows = len(hours)
    by_age = known.reshape(rows, PAST_DAYS, HOURS_PER_DAY)[:, ::-1]
    ages, count = np.arange(PAST_DAYS)[:, None], by_age.sum(axis=1, keepdims=True)
    stand_ins = np.take_along_axis(np.argsort(~by_age, axis=1, kind="stable"), ages % count.clip(1), axis=1)
    places = (PAST_DAYS - 1 - np.where(by_age, ages, stand_ins)) * HOURS_PER_DAY + np.arange(HOURS_PER_DAY)
    # A time of day that was never read gets the row's mean.
    mean = np.where(known[..., None], hours, 0).mean(axis=(1, 2)) / known.mean(axis=1, dtype=np.float32).clip(
        1e-6
    )
    return pick(np.where(known[..., None], hours, mean[:, None, None]), places[:, ::-1].reshape(rows, -1))
