"""Each local day's total and peak: as distributions for a batch, as columns, and as an answer's entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Annotated, NamedTuple, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict  # pydantic cannot describe Python 3.11's own

from wattcast.forecasting.detail.day_cases import DAY_LEVELS
from wattcast.forecasting.quantiles import Levels, chance_over, quantiles_at, widened
from wattcast.runtime.tensors import Float32s, Floats, Integers
from wattcast.units import EPOCH, UNITS, Step

_MEDIAN = DAY_LEVELS.index(0.5)


class Day(TypedDict):
    """A local day. Without `start`, days are runs of 24 hours, with no `date` and no `peak_time`."""

    date: date | None
    hours: Annotated[float, Field(description="How many of its hours are forecast, and counted below.")]
    total: Annotated[float, Field(description="The expected energy. Readings in W give Wh, and so on.")]
    total_quantiles: Annotated[dict[str, float], Field(description="That energy's own quantiles.")]
    peak_kw: Annotated[float, Field(description="The median of the highest mean power over `peak_minutes`.")]
    peak_quantiles: Annotated[dict[str, float], Field(description="That peak's quantiles, in kW.")]
    peak_time: Annotated[datetime | None, Field(description="When the peak most likely begins.")]
    peak_minutes: int
    chance_over_limit: NotRequired[Annotated[float, Field(description="That the peak passes `limit_kw`.")]]


class Days(NamedTuple):
    """Each is (rows, days) or (rows, DAY_LEVELS, days), in the load's unit of energy or that per hour."""

    dates: Integers  # days since 1970
    hours: Float32s  # how many are forecast; zero for a day that only other rows have
    total: Float32s
    total_levels: Float32s
    peak_levels: Float32s
    peak_seconds: Integers  # when the peak most likely begins, in Unix time

    def take(self, rows: slice) -> "Days":
        return Days._make(values[rows] for values in self)

    def widened(self, shares: Floats) -> "Days":
        """Widen each row's totals and peaks by an error of its own, as a share of their medians."""
        totals, peaks = (
            widened(it, DAY_LEVELS, it[:, _MEDIAN], it[:, _MEDIAN] * shares[:, None])
            for it in (self.total_levels, self.peak_levels)
        )
        return self._replace(total_levels=totals, peak_levels=peaks)

    def columns(self, levels: Levels, unit: str | None, limit_kw: float | None = None) -> "DayColumns":
        """What users are told. An unknown `unit` is taken for kWh."""
        totals, peaks = self.total_levels, self.peak_levels * np.float32(UNITS[unit or "kWh"].kilo)
        return DayColumns(
            self.dates,
            self.hours,
            self.total,
            quantiles_at(totals, DAY_LEVELS, levels),
            peaks[:, _MEDIAN],
            quantiles_at(peaks, DAY_LEVELS, levels),
            self.peak_seconds,
            None if limit_kw is None else chance_over(peaks, DAY_LEVELS, limit_kw),
        )


@dataclass(slots=True)
class DayColumns:
    """The fields of `Day` as arrays of (rows, days), or of (rows, levels, days)."""

    dates: Integers
    hours: Float32s
    total: Float32s
    total_quantiles: Float32s
    peak_kw: Float32s
    peak_quantiles: Float32s
    peak_seconds: Integers
    chance_over_limit: Floats | None

    def entries(self, row: int, levels: Levels, peak_step: Step, zone: tzinfo | None) -> Iterator[Day]:
        """`zone` is None where the readings have no times."""
        names = [str(level) for level in levels]
        for at in np.flatnonzero(self.hours[row]).tolist():
            hours = self.hours.item(row, at)
            day = Day(
                date=EPOCH + timedelta(self.dates.item(row, at)) if zone else None,
                hours=int(hours) if hours.is_integer() else hours,
                total=_plain(self.total[row, at]),
                total_quantiles=dict(zip(names, map(_plain, self.total_quantiles[row, :, at]), strict=True)),
                peak_kw=_plain(self.peak_kw[row, at]),
                peak_quantiles=dict(zip(names, map(_plain, self.peak_quantiles[row, :, at]), strict=True)),
                peak_time=datetime.fromtimestamp(self.peak_seconds.item(row, at), zone) if zone else None,
                peak_minutes=peak_step.minutes,
            )
            if self.chance_over_limit is not None:
                day["chance_over_limit"] = round(self.chance_over_limit.item(row, at), 4)
            yield day


def _plain(value: np.float32) -> float:
    """A Python float with no more digits than a float32 has."""
    return float(str(value))
