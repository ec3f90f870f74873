"""Put a home into Home Assistant's recorder, and set the integration up for it."""

import time
from itertools import accumulate

from homeassistant.components.energy.data import async_get_manager
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.db_schema import Statistics, StatisticsShortTerm
from homeassistant.components.recorder.statistics import STATISTIC_UNIT_TO_UNIT_CONVERTER
from homeassistant.const import EVENT_RECORDER_HOURLY_STATISTICS_GENERATED
from homeassistant.util.dt import utc_from_timestamp
from pytest_homeassistant_custom_component.common import MockConfigEntry
from pytest_homeassistant_custom_component.components.recorder.common import async_wait_recording_done

KEY = "a-key-for-the-tests"
HOUR = 3600
METER = "sensor.grid_import"
GRID = {"type": "grid", "stat_energy_from": METER, "stat_energy_to": None}


def this_hour():
    return int(time.time()) // HOUR * HOUR


async def record(hass, name, values, unit="kWh", seconds=HOUR, end=None):
    """Import rows that end at `end`: a thermometer's means, or else each row's rise of a counter."""
    unit_class = STATISTIC_UNIT_TO_UNIT_CONVERTER[unit].UNIT_CLASS
    field = "mean" if unit_class == "temperature" else "sum"
    about = {
        "statistic_id": name,
        "source": name.partition(":")[0] if ":" in name else "recorder",
        "name": None,
        "unit_of_measurement": unit,
        "unit_class": unit_class,
        "has_sum": field == "sum",
        "mean_type": int(field == "mean"),
    }
    first = (end or this_hour()) - len(values) * seconds
    rows = [
        {"start": utc_from_timestamp(first + at * seconds), field: value}
        for at, value in enumerate(accumulate(values) if field == "sum" else values)
    ]
    table = Statistics if seconds == HOUR else StatisticsShortTerm
    get_instance(hass).async_import_statistics(about, rows, table)
    await async_wait_recording_done(hass)


async def set_dashboard(hass, *sources, devices=()):
    preferences = {"energy_sources": list(sources), "device_consumption": list(devices)}
    await (await async_get_manager(hass)).async_update(preferences)


async def settle(hass):
    await hass.async_block_till_done(wait_background_tasks=True)


async def set_up(hass, url, **options):
    entry = MockConfigEntry(domain="wattcast", data={"url": url, "api_key": KEY}, options=options)
    entry.add_to_hass(hass)
    assert await hass.config_entries.async_setup(entry.entry_id)
    await settle(hass)
    return entry


async def close_an_hour(hass):
    hass.bus.async_fire(EVENT_RECORDER_HOURLY_STATISTICS_GENERATED)
    await settle(hass)


async def get_forecast(hass, **fields):
    return await hass.services.async_call("wattcast", "get_forecast", fields, True, return_response=True)
