"""All that is known of one site, however long its record."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from wattcast.runtime.tensors import Floats


@dataclass(frozen=True, eq=False)
class Site:
    load: Floats  # consecutive elapsed hours, NaN where missing
    start: datetime | None = None
    zone: tzinfo | None = None
    country: str | None = None
    temperature_c: Floats | None = None  # from the same first hour; may stop early or run on
    unit: str | None = None

    def time_of(self, hour: int) -> datetime | None:
        """When the hour with this index begins, in local time where that is known."""
        if self.start is None:
            return None
        moment = self.start.astimezone(UTC) + timedelta(hours=hour)
        return moment.astimezone(self.zone or self.start.tzinfo)

    @property
    def end(self) -> datetime | None:
        return self.time_of(len(self.load))

    def temperature_through(self, hours_ahead: int) -> Floats | None:
        """One temperature for each reading and each hour ahead, NaN where unknown."""
        if self.temperature_c is None:
            return None
        length = len(self.load) + hours_ahead
        known = self.temperature_c[:length]
        return np.pad(known, (0, length - len(known)), constant_values=np.nan)
