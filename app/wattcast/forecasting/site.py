"""All that is known of one site, however long its record."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from wattcast.errors import BadInput, quoted
from wattcast.forecasting.history import Values, check_temperature_count, place_start
from wattcast.runtime.tensors import MAX_HORIZON_HOURS, Floats

# Over one hour, mean power and energy are the same number.
KWH_PER_UNIT = {"Wh": 1e-3, "kWh": 1.0, "MWh": 1e3, "W": 1e-3, "kW": 1.0, "MW": 1e3}


@dataclass(frozen=True, eq=False)
class Site:
    load: Floats  # consecutive elapsed hours, NaN where missing
    start: datetime | None = None
    zone: tzinfo | None = None
    country: str | None = None
    temperature_c: Floats | None = None  # from the same first hour; may stop early or run on
    unit: str | None = None
    size_error: float = 0  # where the load is scaled up from a sample: its standard error, as a share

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


def site_of_readings(
    readings: Values,
    start: datetime | None,
    zone: tzinfo | None,
    country: str | None,
    temperature_c: Values | None,
    unit: str | None,
) -> Site:
    """A site from plain hourly values, in kWh where their unit is given."""
    load = np.array(readings, np.float64)
    if unit is not None:
        if unit not in KWH_PER_UNIT:
            raise BadInput("unit", f"Unknown unit {quoted(unit)}. Use one of {', '.join(KWH_PER_UNIT)}.")
        load = load.clip(-1e300, 1e300) * KWH_PER_UNIT[unit]
    if temperature_c is not None:
        check_temperature_count(len(temperature_c), len(load), MAX_HORIZON_HOURS)
        temperature_c = np.array(temperature_c, np.float64)
    return Site(load, start and place_start(start, zone), zone, country, temperature_c, unit and "kWh")
