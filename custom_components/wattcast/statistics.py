"""Keep a copy of the recorder's statistics, so that each hour only their latest rows are read."""

from collections.abc import Iterable
from typing import Literal

from homeassistant.components.recorder.statistics import get_metadata, statistics_during_period
from homeassistant.const import UnitOfEnergy, UnitOfTemperature
from homeassistant.core import HomeAssistant
from homeassistant.helpers.recorder import get_instance
from homeassistant.util.dt import utc_from_timestamp
from homeassistant.util.unit_conversion import BaseUnitConverter, EnergyConverter, TemperatureConverter

from .const import DAY_SECONDS
from .errors import NoForecast

UNITS: dict[str, str] = {
    EnergyConverter.UNIT_CLASS: UnitOfEnergy.KILO_WATT_HOUR,
    TemperatureConverter.UNIT_CLASS: UnitOfTemperature.CELSIUS,
}

Rows = dict[str, dict[int, float]]  # by statistic, and the Unix time at which each row starts


class StatisticsCopy:
    """All is read again once a day, since old rows can be corrected or imported."""

    def __init__(
        self,
        hass: HomeAssistant,
        period: Literal["5minute", "hour"],
        field: Literal["change", "mean"],
        kept_seconds: int,
        recent_seconds: int,
    ) -> None:
        self._hass, self._period, self._field = hass, period, field
        self._kept_seconds, self._recent_seconds = kept_seconds, recent_seconds
        self._rows: Rows = {}
        self._read_at = self._read_whole_at = 0

    async def read(self, names: Iterable[str], now: int) -> Rows:
        return await get_instance(self._hass).async_add_executor_job(self._read, set(names), now)

    def _read(self, names: set[str], now: int) -> Rows:
        oldest = now - self._kept_seconds
        whole = names != self._rows.keys() or now - self._read_whole_at >= DAY_SECONDS
        since = oldest if whole else min(self._read_at, now) - self._recent_seconds
        found = statistics_during_period(
            self._hass, utc_from_timestamp(since), None, names, self._period, UNITS, {self._field}
        )
        self._rows = {
            name: {at: value for at, value in self._rows.get(name, {}).items() if oldest <= at < since}
            | {int(row["start"]): it for row in found.get(name, ()) if (it := row[self._field]) is not None}
            for name in names
        }
        self._read_at, self._read_whole_at = now, now if whole else self._read_whole_at
        return self._rows


async def lacking_statistics(
    hass: HomeAssistant, names: Iterable[str], quantity: type[BaseUnitConverter]
) -> list[str]:
    """Name those that have no statistics of this quantity. The recorder would give any unit unconverted."""
    wanted = set(names)
    found = await get_instance(hass).async_add_executor_job(lambda: get_metadata(hass, statistic_ids=wanted))
    sound = {
        name
        for name, (_, about) in found.items()
        if about["unit_of_measurement"] in quantity.VALID_UNITS
        and about["has_sum"] == (quantity is EnergyConverter)
    }
    return sorted(wanted - sound)


async def require_energy(hass: HomeAssistant, names: Iterable[str]) -> None:
    if lacking := await lacking_statistics(hass, names, EnergyConverter):
        raise NoForecast("not_energy", statistics=", ".join(lacking))
