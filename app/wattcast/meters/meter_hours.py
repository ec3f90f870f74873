"""What the reader gives: a meter's energy and covariates, at its own step or another."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal

import numpy as np

from wattcast.meters.hourly.hours import Hours
from wattcast.meters.types import Understood
from wattcast.options import Place
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURLY, MS_PER_HOUR, Step


@dataclass(frozen=True, eq=False)
class MeterHours:
    """Clock hours, from the first to the last with a reading. What is known only as a whole is level."""

    load: Floats  # the energy of consecutive elapsed steps, NaN where missing
    step: Step
    start: datetime | None  # when the first hour begins; None for a bare column
    zone: tzinfo | None  # the site's; None where the stamps say nothing of local time
    unit: Literal["kWh"] | None
    covariates: dict[str, Floats]  # the means over the same steps; they may run past the load
    understood: Understood
    notes: list[str]
    pending: Integers | None = None  # as in `Site`
    place: Place | None = None  # from its columns of latitude and longitude

    def at(self, step: Step) -> "MeterHours":
        """Add the readings up to a longer step, or share them out evenly to a shorter one."""
        return self if step == self.step else self._with(self._power().at(step).trimmed())

    def as_history(self) -> "MeterHours":
        """Keep the first whole hour to the last, and then the unbroken steps of an unfinished hour."""
        power = self._power()
        whole = power.at(HOURLY).trimmed()
        kept = self._with(power.between(whole.first, whole.end + MS_PER_HOUR))
        last_hour = len(kept.load) - self.step.per_hour
        return replace(kept, load=kept.load[: last_hour + np.isnan(kept.load[last_hour:]).argmax()])

    def _power(self) -> Hours:
        return Hours(0, self.load * self.step.per_hour, self.step)

    def _with(self, power: Hours) -> "MeterHours":
        """Replace the load by one whose time counts from `start`."""
        step, skipped = power.step, timedelta(milliseconds=power.first)
        start = self.start and (self.start.astimezone(UTC) + skipped).astimezone(self.start.tzinfo)
        means = {name: Hours(0, values, self.step).at(step) for name, values in self.covariates.items()}
        covariates = {name: it.between(power.first, it.end).values for name, it in means.items()}
        return replace(self, load=power.values / step.per_hour, step=step, start=start, covariates=covariates)
