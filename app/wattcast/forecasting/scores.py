"""How far forecasts were from what happened."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, tzinfo
from math import isnan
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from wattcast.forecasting.replayed import Numbers, Prediction, Replayed
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import HOURLY, Step

PERSISTENCE = "yesterday"
PARTS = ("hours", "totals", "peaks", "periods")
Period = Literal["week", "month"]
Measures = dict[str, Floats]  # the fields of many a `Score`, with NaN for None
_FIRST_MONDAY = np.datetime64("1969-12-29")


@dataclass(frozen=True, slots=True)
class Score:
    mae: float
    rmse: float
    bias: Annotated[float, Field(description="Forecast minus actual.")]
    gain: Annotated[float | None, Field(description="1 - MAE / persistence's MAE, unless that is zero.")]
    coverage_80: Annotated[float | None, Field(description="The share of steps in the band from 0.1 to 0.9.")]
    mean_bias: Annotated[float | None, Field(description="The bias of `mean`, which totals use.")]
    relative_mae: Annotated[float | None, Field(description="MAE / the mean size of what happened.")]


@dataclass(frozen=True, slots=True)
class Errors:
    """Sums for each hour ahead, or each period, so that those of several meters can be added."""

    # (7, columns): count, absolute, squared, signed, inside the band, the mean's signed, the actual's size
    sums: Floats
    first: int = 0  # the number of the first column

    @classmethod
    def of(cls, prediction: Prediction, actual: Floats, step: Step = HOURLY) -> "Errors":
        """A column for each hour ahead."""
        hours = np.arange(actual.shape[1]) // step.per_hour
        return cls.in_columns(prediction, actual, np.broadcast_to(hours, actual.shape))

    @classmethod
    def in_columns(cls, prediction: Prediction, actual: Floats, columns: Integers) -> "Errors":
        """`columns` has the number of the one that each step counts for."""
        known = np.isfinite(actual) & np.isfinite(prediction.median)
        first, last = int(columns.min()), int(columns.max())
        miss, unknown = prediction.median - actual, np.full(actual.shape, np.nan)
        inside = unknown if prediction.band is None else _inside(actual, *prediction.band)
        mean_miss = unknown if prediction.mean is None else prediction.mean - actual
        terms = (known, np.abs(miss), miss * miss, miss, inside, mean_miss, np.abs(actual))
        places = columns[known] - first
        return cls(np.array([np.bincount(places, it[known], last + 1 - first) for it in terms], float), first)

    def __add__(self, other: "Errors") -> "Errors":
        first, stop = min(self.first, other.first), max(it.first + it.sums.shape[1] for it in (self, other))
        sums = np.zeros((len(self.sums), stop - first))
        for each in (self, other):
            sums[:, each.first - first :][:, : each.sums.shape[1]] += each.sums
        return Errors(sums, first)

    def measures(self, persistence: "Errors", columns: slice | None) -> Measures:
        """Score some columns together or, with None, each one apart."""
        sums, naive = (
            it.sums if columns is None else it.sums[:, columns].sum(1, keepdims=True)
            for it in (self, persistence)
        )
        mae, squared, bias, inside, mean_bias, _ = _ratio(sums[1:], sums[0])
        return {
            "mae": mae,
            "rmse": squared**0.5,
            "bias": bias,
            "gain": 1 - _ratio(sums[1], naive[1]),
            "coverage_80": inside,
            "mean_bias": mean_bias,
            "relative_mae": _ratio(sums[1], sums[-1]),
        }


@dataclass(frozen=True, slots=True)
class Scorecard:
    """Every forecaster's errors. A score is left out where there was no reading to compare with."""

    parts: Mapping[str, Mapping[str, Errors]]  # by each of `PARTS`, and then by forecaster
    by: Period | None = None

    @classmethod
    def of(cls, replayed: Replayed, zone: tzinfo, by: Period | None = None) -> "Scorecard":
        parts: dict[str, dict[str, Errors]] = {part: {} for part in PARTS}
        actual, totals = replayed.actual, replayed.day_totals(replayed.actual)
        periods = period_numbers(replayed.dates(zone), by) if by else None
        for name, it in replayed.predictions.items():
            parts["hours"][name] = Errors.of(it, actual, replayed.step)
            expected = replayed.day_totals(it.median if it.mean is None else it.mean)
            parts["totals"][name] = _day_errors(expected, it.day, "total", totals)
            if "peak_kw" in it.day:
                parts["peaks"][name] = _day_errors(it.day["peak_kw"], it.day, "peak", replayed.peaks)
            if periods is not None:
                parts["periods"][name] = Errors.in_columns(it, actual, periods)
        return cls(parts, by)

    def __add__(self, other: "Scorecard") -> "Scorecard":
        """A forecaster that only one of them has cannot be compared with the rest, and is dropped."""
        parts = {
            part: {
                name: it + other.parts[part][name] for name, it in own.items() if name in other.parts[part]
            }
            for part, own in self.parts.items()
        }
        return Scorecard(parts, self.by)

    @property
    def scores(self) -> dict[str, Score]:
        return self.scores_of("hours")

    def scores_for(self, hours_ahead: slice) -> dict[str, Score]:
        return self.scores_of("hours", hours_ahead)

    @property
    def hours(self) -> int:
        """The length of the longest forecast."""
        return int(self.parts["hours"][PERSISTENCE].sums.shape[1])

    @property
    def totals(self) -> dict[str, Score]:
        return self.scores_of("totals")

    @property
    def peaks(self) -> dict[str, Score]:
        return self.scores_of("peaks")

    @property
    def days(self) -> int:
        """How many days' totals were scored."""
        return int(max(it.sums[0].sum() for it in self.parts["totals"].values()))

    @property
    def by_period(self) -> list[tuple[date, dict[str, Score]]]:
        """Each week's or month's first day, and its scores."""
        if self.by is None:
            return []
        errors = next(iter(self.parts["periods"].values()))
        return [
            (first_day(errors.first + at, self.by), self.scores_of("periods", slice(at, at + 1)))
            for at in np.flatnonzero(errors.sums[0]).tolist()
        ]

    def scores_of(self, part: str, columns: slice = slice(None)) -> dict[str, Score]:
        scores = {}
        for name, measures in self.measures_of(part, columns).items():
            found: dict[str, Any] = {
                key: None if isnan(it := each.item()) else it for key, each in measures.items()
            }
            if found["mae"] is not None:
                scores[name] = Score(**found)
        return scores

    def measures_of(self, part: str, columns: slice | None) -> dict[str, Measures]:
        errors = self.parts[part]
        return {name: it.measures(errors[PERSISTENCE], columns) for name, it in errors.items()}


def _ratio(amount: Floats, base: Floats) -> Floats:
    return amount / np.where(base, base, np.nan)


def _day_errors(forecast: Numbers, day: Mapping[str, Numbers], stem: str, actual: Floats) -> Errors:
    low, high = day.get(f"{stem}_q0.1"), day.get(f"{stem}_q0.9")
    band = None if low is None or high is None else (low[:, None], high[:, None])
    return Errors.of(Prediction(forecast[:, None], band=band), actual[:, None])


def period_numbers(days: Integers, by: Period) -> Integers:
    dates = days.astype("datetime64[D]")
    return (dates.astype("datetime64[M]") if by == "month" else (dates - _FIRST_MONDAY) // 7).astype(np.int64)


def first_day(number: int, by: Period) -> date:
    day = np.datetime64(number, "M").astype("datetime64[D]") if by == "month" else _FIRST_MONDAY + 7 * number
    return date.fromisoformat(str(day))


def _inside(actual: Floats, low: Numbers, high: Numbers) -> Flags:
    slack = 1e-6 * np.abs(actual)  # a model's float32 cannot hit a flat meter's reading exactly
    return (low - slack <= actual) & (actual <= high + slack)
