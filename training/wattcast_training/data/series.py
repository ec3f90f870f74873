"""One meter's hours, laid out as the service lays them out for a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wattcast.forecasting.calendar import Calendar, elapsed_index
from wattcast.meters import MeterHours
from wattcast.runtime.tensors import COVARIATES, TEMPERATURE, Float32s, Floats


@dataclass(frozen=True)
class Series:
    name: str
    source: str
    kind: str
    load: Float32s  # (wall-clock hours,), NaN where missing
    covariates: Float32s  # (covariates, wall-clock hours), NaN where unknown
    first_wall_hour: int = 0
    simulated: bool = False
    context_hours: int = 0  # the first hours serve as history only, and are never forecast

    def __len__(self) -> int:
        return len(self.load)

    def cut(self, begin: int, end: int) -> Self:
        return replace(
            self,
            load=self.load[begin:end],
            covariates=self.covariates[:, begin:end],
            first_wall_hour=self.first_wall_hour + begin,
        )

    @property
    def temperature_c(self) -> Float32s:
        return self.covariates[TEMPERATURE]

    @property
    def has_temperature(self) -> bool:
        return bool(np.isfinite(self.temperature_c).mean() > 0.5)


def lay_out(
    load: Floats, temperature_c: Floats | None, first_second: int, calendar: Calendar | None
) -> tuple[Float32s, Float32s, int]:
    """Elapsed hours -> a series' `load`, `covariates` and `first_wall_hour`."""
    if calendar is None:
        first, index = 0, np.arange(len(load))
        covariates = np.full((len(COVARIATES), len(load)), np.nan, np.float32)
    else:
        wall_hours = calendar.wall_hours(first_second, len(load))
        first, hours = int(wall_hours[0]), int(wall_hours[-1] - wall_hours[0]) + 1
        index = elapsed_index(wall_hours, first, hours)
        covariates = calendar.covariates(first, hours)
    if temperature_c is not None:
        covariates[TEMPERATURE] = temperature_c[index]
    return load[index].astype(np.float32), covariates, first


def meter_series(name: str, meter: MeterHours, calendar: Calendar | None) -> Series:
    temperature_c = meter.temperature_c
    if temperature_c is not None:
        temperature_c = np.pad(temperature_c, (0, len(meter.load)), constant_values=np.nan)
    first_second = int(meter.start.timestamp()) if meter.start else 0
    return Series(name, name, "site", *lay_out(meter.load, temperature_c, first_second, calendar))
