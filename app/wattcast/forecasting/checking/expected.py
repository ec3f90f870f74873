"""What a model would have forecast at each midnight, for the week after it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wattcast.forecasting.checking.record import Record
from wattcast.forecasting.detail.wanted import Detail
from wattcast.forecasting.predict import Forecasts, forecast_batch
from wattcast.forecasting.replay import replay
from wattcast.forecasting.site import Site
from wattcast.options import DEFAULT_LEVELS
from wattcast.runtime.model import Model
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, HOURS_PER_WEEK, Step


@dataclass(frozen=True, eq=False)
class Expected:
    """A record beside its forecasts. A day that could not be forecast has NaN."""

    record: Record
    first_day: int
    median: Floats  # (days from the first, the hours of a week)
    high: Floats  # the top of the 80% band

    def usual(self, day: int, hours: Integers) -> Floats:
        """What was forecast for these hours when `day` began. Past a week, the week repeats."""
        if day < self.first_day:
            return np.full(len(hours), np.nan)
        ahead = hours - self.record.midnights[day]
        return np.take(self.median[day - self.first_day], ahead, mode="wrap")

    def excess(self, day: int, hours: Integers) -> Floats:
        return self.record.load[hours] - self.usual(day, hours)


@dataclass(frozen=True, eq=False)
class Past:
    """Forecasts a site from moments of its past, with its covariates as they turned out."""

    site: Site  # begins on a whole hour
    skipped_hours: int  # of the record, before `site` begins
    model: Model
    history_hours: int

    def expected(self, record: Record, first_day: int) -> Expected:
        found, _ = self.forecast(record.midnights[first_day:-1], HOURS_PER_WEEK, HOURLY)
        return Expected(record, first_day, found[:, 1], found[:, 2])

    def forecast(self, origins: Integers, hours: int, step: Step) -> tuple[Floats, list[str]]:
        """(origins, the band's bottom, the median and the band's top, steps), and notes on covariates."""
        rows = []
        notes: list[str] = []
        for found in self._forecasts(origins, hours, step):
            rows.append(np.stack([found.quantiles[:, 0], found.median, found.quantiles[:, 1]], axis=1))
            rows[-1][list(found.refused)] = np.nan
            notes += found.covariate_notes
        return np.concatenate(rows, dtype=np.float64), list(dict.fromkeys(notes))

    def _forecasts(self, origins: Integers, hours: int, step: Step) -> Iterator[Forecasts]:
        per_hour = self.site.step.per_hour
        site = replace(self.site, load=np.pad(self.site.load, (0, hours * per_hour), constant_values=np.nan))
        steps = (origins - self.skipped_hours) * per_hour
        for known, _ in replay(site, site.load, steps, self.history_hours * per_hour, hours * per_hour):
            yield forecast_batch(self.model, known, hours * step.per_hour, DEFAULT_LEVELS, Detail(step))
