"""Forecasts of the past, beside the readings that followed them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wattcast.errors import BadInput
from wattcast.forecasting.calendar import Calendar
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import Step

Numbers = NDArray[np.floating]
_BY_FORECAST = ("issued", "first", "steps", "actual", "day_steps", "peaks")  # the arrays of a `Replayed`


class Prediction(NamedTuple):
    """Each is (forecasts, steps ahead). Baselines have a median only."""

    median: Numbers
    mean: Numbers | None = None
    band: tuple[Numbers, Numbers] | None = None  # the 0.1 and 0.9 quantiles
    quantiles: Mapping[str, Numbers] = {}  # those that the user asked for, by their column's name
    day: Mapping[str, Numbers] = {}  # (forecasts,) for the day that is scored, by column: `peak_kw` and so on
    refused: Mapping[int, BadInput] = {}  # by row; the numbers in these rows mean nothing

    @classmethod
    def joined(cls, parts: Sequence["Prediction"], join: Callable[[list[Any]], Numbers]) -> "Prediction":
        """Make each array from the same array of all parts."""
        first = parts[0]
        bands = [it.band for it in parts if it.band]
        return cls(
            join([it.median for it in parts]),
            None if first.mean is None else join([it.mean for it in parts]),
            (join([low for low, _ in bands]), join([high for _, high in bands])) if bands else None,
            {name: join([it.quantiles[name] for it in parts]) for name in first.quantiles},
            {name: join([it.day[name] for it in parts]) for name in first.day},
        )

    def cut(self, rows: Integers, first: int) -> "Prediction":
        """Only these rows, from the step `first` on."""
        return self.joined([self], lambda one: one[0][rows, first:] if one[0].ndim > 1 else one[0][rows])


@dataclass(frozen=True)
class Replayed:
    """A row for each forecast. Rows are whole hours wide, and are NaN after their own `steps`."""

    issued: Integers  # in Unix time
    first: Integers  # when the first step begins
    steps: Integers
    step: Step
    actual: Floats  # NaN where there is nothing to compare with
    predictions: Mapping[str, Prediction]  # the models', then the baselines'
    day_steps: Integers  # how many of the first steps are the day whose total and peak are scored; or 0
    peaks: Floats  # that day's real peak in kW, NaN unless all of it was measured
    notes: Sequence[str] = ()  # on what the forecasts knew, and on those that are left out

    @classmethod
    def joined(cls, parts: Sequence["Replayed"]) -> "Replayed":
        step = parts[0].step
        width = -(-max(it.actual.shape[1] for it in parts) // step.per_hour) * step.per_hour

        def join(arrays: list[Any]) -> Any:
            if arrays[0].ndim == 1:
                return np.concatenate(arrays)
            joined, at = np.full((sum(map(len, arrays)), width), np.nan, arrays[0].dtype), 0
            for each in arrays:
                joined[at : (at := at + len(each)), : each.shape[1]] = each
            return joined

        names = parts[0].predictions
        return cls(
            step=step,
            predictions={
                name: Prediction.joined([it.predictions[name] for it in parts], join) for name in names
            },
            **{name: join([getattr(it, name) for it in parts]) for name in _BY_FORECAST},
        )

    def take(self, rows: Integers) -> "Replayed":
        predictions = {name: it.cut(rows, 0) for name, it in self.predictions.items()}
        return replace(
            self, predictions=predictions, **{name: getattr(self, name)[rows] for name in _BY_FORECAST}
        )

    @property
    def seconds(self) -> Integers:
        """When each step begins, in Unix time."""
        return self.first[:, None] + np.arange(self.actual.shape[1]) * self.step.seconds

    @property
    def is_scored(self) -> Flags:
        """The forecasts that have any reading to compare with."""
        return np.any(np.isfinite(self.actual), axis=1)

    def dates(self, zone: tzinfo) -> Integers:
        """Each step's local day, as days since 1970."""
        start = int(self.first.min())
        places = (self.seconds - start) // self.step.seconds
        return Calendar(zone).wall_steps(start, places.max() + 1, self.step)[places] // self.step.per_day

    def day_totals(self, values: Numbers) -> Floats:
        """Add up each row's day. NaN where the row has no day, or lacks a part of it."""
        in_day = np.arange(values.shape[1]) < self.day_steps[:, None]
        return np.where(self.day_steps > 0, values.sum(axis=1, dtype=np.float64, where=in_day), np.nan)

    def errors_by_day(self, name: str, zone: tzinfo) -> tuple[Integers, Floats]:
        """The local days that have a reading, as days since 1970, and one forecaster's MAE on each."""
        known = np.isfinite(self.actual - self.predictions[name].median)
        days, places = np.unique(self.dates(zone)[known], return_inverse=True)
        misses = np.abs(self.predictions[name].median - self.actual)[known]
        return days, np.bincount(places, misses) / np.bincount(places)
