"""Ask Home Assistant's weather and calendar entities. The forecast goes on without one that fails."""

import asyncio
import logging
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

from homeassistant.const import UnitOfTemperature
from homeassistant.core import HomeAssistant
from homeassistant.util import dt as dt_util
from homeassistant.util.unit_conversion import TemperatureConverter

from .const import HISTORY_SECONDS, HOUR_SECONDS

_LOGGER = logging.getLogger(__name__)
ANSWER_SECONDS = 30
ONE_DAY, ONE_WEEK = timedelta(days=1), timedelta(days=7)


async def coming_temperatures(hass: HomeAssistant, weather: str) -> dict[int, float]:
    """°C by the Unix time of each hour."""
    answer = await _ask(hass, "weather", "get_forecasts", weather, type="hourly")
    if answer is None or (state := hass.states.get(weather)) is None:
        return {}
    unit = state.attributes["temperature_unit"]
    to_celsius = TemperatureConverter.converter_factory(unit, UnitOfTemperature.CELSIUS)
    return {
        int(dt_util.as_timestamp(row["datetime"])) // HOUR_SECONDS * HOUR_SECONDS: to_celsius(degrees)
        for row in answer["forecast"]
        if (degrees := row.get("temperature")) is not None
    }


class DaysAway:
    """The days that a calendar's events cover from midnight to midnight. Its past is read once a day."""

    def __init__(self, hass: HomeAssistant, calendar: str) -> None:
        self._hass, self._calendar = hass, calendar
        self._days: set[date] = set()
        self._read_on: date | None = None

    async def spans(self) -> list[str]:
        """The days as the service's `closed` takes them."""
        today = dt_util.now().date()
        first = today if today == self._read_on else today - timedelta(seconds=HISTORY_SECONDS)
        stop = today + ONE_WEEK + ONE_DAY
        period = {
            "start_date_time": dt_util.start_of_local_day(first),
            "end_date_time": dt_util.start_of_local_day(stop),
        }
        if answer := await _ask(self._hass, "calendar", "get_events", self._calendar, **period):
            found = {day for event in answer["events"] for day in _whole_days(event, first, stop)}
            self._days, self._read_on = {day for day in self._days if day < first} | found, today
        firsts = sorted(day for day in self._days if day - ONE_DAY not in self._days)
        lasts = sorted(day for day in self._days if day + ONE_DAY not in self._days)
        return [f"{first}/{last}" for first, last in zip(firsts, lasts, strict=True)]


def _whole_days(event: dict[str, str], first: date, stop: date) -> Iterator[date]:
    start, end = (dt_util.as_local(datetime.fromisoformat(event[edge])) for edge in ("start", "end"))
    day = max(first, (start - timedelta.resolution).date() + ONE_DAY)
    stop = min(stop, (end + timedelta(minutes=1)).date())  # people end a day at 23:59
    return (day + timedelta(days) for days in range((stop - day).days))


async def _ask(hass: HomeAssistant, domain: str, action: str, entity_id: str, **fields: Any) -> Any:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            answers = await hass.services.async_call(
                domain, action, {"entity_id": entity_id, **fields}, blocking=True, return_response=True
            )
    except Exception as error:  # another integration may raise anything
        _LOGGER.warning("Forecasting without news from %s: %r", entity_id, error)
        return None
    return (answers or {}).get(entity_id)
