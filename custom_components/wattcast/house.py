"""Gather what Home Assistant knows of the house into an upload for the service."""

import logging
from collections.abc import Mapping
from typing import Any

from astral.sun import elevation
from homeassistant.core import HomeAssistant
from homeassistant.helpers.sun import get_astral_observer
from homeassistant.util import dt as dt_util
from homeassistant.util.unit_conversion import TemperatureConverter

from .client import Upload
from .const import (
    CONF_CALENDAR,
    CONF_HOLIDAYS,
    CONF_OPEN_METEO,
    CONF_THERMOMETER,
    CONF_WEATHER,
    DAY_SECONDS,
    HISTORY_SECONDS,
    HOUR_SECONDS,
)
from .counters import find_counters
from .errors import NoForecast
from .readings import Counter, Reading, house_readings, silent_counters
from .statistics import StatisticsCopy, lacking_statistics, require_energy
from .surroundings import DaysAway, coming_temperatures

_LOGGER = logging.getLogger(__name__)
LEAST_HOURS = 48
SHORT_TERM_SECONDS = 28 * DAY_SECONDS  # the service learns quarters and peaks from no more
DARK_BELOW_DEGREES = 6  # under a lower sun, panels give next to nothing and inverters may sleep


class House:
    def __init__(self, hass: HomeAssistant, options: Mapping[str, Any]) -> None:
        self._hass, self._options = hass, options
        self._hourly = StatisticsCopy(hass, "hour", "change", HISTORY_SECONDS, 3 * DAY_SECONDS)
        self._short_term = StatisticsCopy(hass, "5minute", "change", SHORT_TERM_SECONDS, HOUR_SECONDS)
        self._thermometer = StatisticsCopy(hass, "hour", "mean", HISTORY_SECONDS, 3 * DAY_SECONDS)
        calendar = options.get(CONF_CALENDAR)
        self._days_away = DaysAway(hass, calendar) if calendar else None

    async def upload(self) -> Upload:
        now = int(dt_util.utcnow().timestamp()) // HOUR_SECONDS * HOUR_SECONDS
        roles = await find_counters(self._hass, self._options)
        await require_energy(self._hass, roles)
        hourly, short_term = await self._hourly.read(roles, now), await self._short_term.read(roles, now)
        counters = [Counter(it, role, hourly[it], short_term[it]) for it, role in roles.items() if hourly[it]]
        readings = await self._hass.async_add_executor_job(self._readings, counters, now)
        temperatures = await self._temperatures(now)
        files = await self._hass.async_add_executor_job(_tables, readings, temperatures)
        return Upload(files, await self._query(), readings[-1].end)

    def _readings(self, counters: list[Counter], now: int) -> list[Reading]:
        observer = get_astral_observer(self._hass)

        def is_dark(second: int) -> bool:
            return elevation(observer, dt_util.utc_from_timestamp(second)) < DARK_BELOW_DEGREES

        readings = house_readings(counters, now, is_dark)
        if silent := silent_counters(counters, now):
            raise NoForecast("silent", statistics=", ".join(silent))
        if (hours := sum(it.end - it.start for it in readings) // HOUR_SECONDS) < LEAST_HOURS:
            raise NoForecast("too_little_history", hours=str(hours), needed=str(LEAST_HOURS))
        return readings

    async def _temperatures(self, now: int) -> dict[int, float]:
        thermometer, weather = self._options.get(CONF_THERMOMETER), self._options.get(CONF_WEATHER)
        if self._options.get(CONF_OPEN_METEO) or not thermometer:
            return {}
        if await lacking_statistics(self._hass, [thermometer], TemperatureConverter):
            _LOGGER.warning("Forecasting without %s, which has no statistics of temperature", thermometer)
            return {}
        past = (await self._thermometer.read([thermometer], now))[thermometer]
        return (await coming_temperatures(self._hass, weather) if weather else {}) | past

    async def _query(self) -> dict[str, str | list[str]]:
        config = self._hass.config
        query: dict[str, str | list[str]] = {"timezone": config.time_zone, "values": "interval"}
        if country := self._options.get(CONF_HOLIDAYS) or config.country:
            query["country"] = country
        if self._options.get(CONF_OPEN_METEO):
            query["location"] = f"{config.latitude:.2f},{config.longitude:.2f}"
        if self._days_away:
            query["closed"] = await self._days_away.spans()
        return query


def _tables(readings: list[Reading], temperatures: dict[int, float]) -> dict[str, str]:
    rows = [f"{_stamp(start)},{_stamp(end)},{kwh:.5f}" for start, end, kwh in readings]
    tables = {"file": "\n".join(["start,end,kwh", *rows])}
    if temperatures:
        rows = [f"{_stamp(start)},{degrees:.2f}" for start, degrees in sorted(temperatures.items())]
        tables["temperature"] = "\n".join(["start,temperature (°C)", *rows])
    return tables


def _stamp(second: int) -> str:
    return dt_util.utc_from_timestamp(second).isoformat()
