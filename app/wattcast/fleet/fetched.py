"""The weather that was fetched for some of a fleet's meters, as it travels with their work."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wattcast.forecasting.resample import means_at
from wattcast.forecasting.site import Foreseen
from wattcast.options import Place
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, Step
from wattcast.weather.gathered import Weather


@dataclass(frozen=True, eq=False)
class Fetched:
    weather: Weather
    places: Mapping[int, Place]  # by a meter's number among the partition's ids
    names: tuple[str, ...]  # of the covariates
    foresees: bool  # it has the forecasts of the past too
    step: Step = HOURLY  # of the meters' readings; an hour's weather is the mean of its steps, as it is alone

    def fill(self, known: dict[str, Floats], meters: Integers, first_second: Integers, hours: int) -> None:
        """Fill the gaps in each covariate's (meters, hours), and add those that are absent."""

        @cache
        def observed(place: Place, name: str, first: int) -> Floats:
            steps = self.weather.observed(place, name, first, hours * self.step.per_hour, self.step)
            return means_at(steps, self.step, HOURLY)

        for name in self.names:
            values = np.full((len(meters), hours), np.nan)
            for row, (meter, first) in enumerate(zip(meters.tolist(), first_second.tolist(), strict=True)):
                if meter in self.places:
                    values[row] = observed(self.places[meter], name, first)
            known[name] = np.where(np.isnan(known[name]), values, known[name]) if name in known else values

    def foreseen(self, meters: Iterable[int]) -> Foreseen | None:
        """The past forecasts for one meter, or their mean for several."""
        weights = Counter(self.places[meter] for meter in meters if meter in self.places)

        def foreseen(name: str, origins: Sequence[int], ahead: int, step: Step) -> Floats:
            own = min(step, self.step)
            steps = self.weather.foreseen(weights, name, origins, ahead * step.minutes // own.minutes, own)
            return means_at(steps, own, step)

        return foreseen if self.foresees else None
