"""Histories of one length that share a call of the model: many sites, or one site at many moments."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wattcast.forecasting.calendar import Calendar
from wattcast.forecasting.resample import energy_at, means_at
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, Step


@dataclass(slots=True, eq=False)
class Batch:
    load: Floats  # (rows, elapsed steps), NaN where missing
    origins: Sequence[int] = ()  # when each row's history ends, in Unix time; none if there are no times
    calendars: Sequence[Calendar] = ()  # one for each row, or none at all
    covariates: dict[str, Floats] = field(default_factory=dict)  # (rows, the history and the steps ahead)
    step: Step = HOURLY
    begun: int = 0  # as in `Site`, and the same for all rows
    size_errors: Floats | None = None  # as in `Site`, for each row
    lengths: Sequence[int] = ()  # where rows of four weeks or more are padded in front: each one's own

    @classmethod
    def of(cls, sites: Sequence[Site], length: int, ahead: int) -> "Batch":
        """The last `length` readings of sites that are alike in all but their values, times and calendars."""
        first, load = sites[0], np.array([site.load[-length:] for site in sites])
        batch = cls(load, step=first.step, begun=first.begun)
        if first.start_second is not None:
            batch.origins = [site.second_of(len(site.load)) for site in sites]
            batch.calendars = [site.calendar for site in sites if site.calendar]
        if first.size_error is not None:
            batch.size_errors = np.array([site.size_error for site in sites])
        for name in first.covariates:
            rows = [it.covariate(name, len(it.load) - length, len(it.load) + ahead) for it in sites]
            batch.covariates[name] = np.array(rows)
        return batch

    def latest(self, length: int) -> "Batch":
        """The same rows with at most `length` steps of history."""
        if (skipped := self.load.shape[1] - length) <= 0:
            return self
        covariates = {name: values[:, skipped:] for name, values in self.covariates.items()}
        return replace(self, load=self.load[:, skipped:], covariates=covariates)

    def take(self, rows: Integers) -> "Batch":
        return Batch(
            self.load[rows],
            self.origins and [self.origins[row] for row in rows],
            self.calendars and [self.calendars[row] for row in rows],
            {name: values[rows] for name, values in self.covariates.items()},
            self.step,
            self.begun,
            None if self.size_errors is None else self.size_errors[rows],
        )

    @property
    def hours(self) -> int:
        """The length of the history, without an hour that has only begun."""
        return -((self.begun - self.load.shape[1]) // self.step.per_hour)

    def steps_begun(self, step: Step) -> int:
        """How many whole steps of this length have been read of the hour that is under way."""
        return self.begun * self.step.minutes // step.minutes

    def from_whole_hour(self, values: Floats) -> Floats:
        """The load or a covariate, with its first value repeated back to the start of that hour."""
        lacking = (self.begun - self.load.shape[1]) % self.step.per_hour
        return np.concatenate([values[:, :1].repeat(lacking, axis=1), values], axis=1) if lacking else values

    def load_at(self, step: Step) -> Floats:
        """The readings in whole steps of another length. Longer ones are shared out evenly."""
        return self.load if step == self.step else energy_at(self.from_whole_hour(self.load), self.step, step)

    def in_hours(self, ahead: int) -> "Batch":
        """The same rows up to their last whole hour, with covariates for `ahead` hours after it."""
        if self.step == HOURLY:
            return self
        covariates, count = {}, (self.hours + ahead) * self.step.per_hour
        for name, given in self.covariates.items():
            values, known = np.full((len(given), count), np.nan), self.from_whole_hour(given)[:, :count]
            values[:, : known.shape[1]] = known
            covariates[name] = means_at(values, self.step, HOURLY)
        origins = [origin - self.begun * self.step.seconds for origin in self.origins]
        return Batch(self.load_at(HOURLY), origins, self.calendars, covariates)
