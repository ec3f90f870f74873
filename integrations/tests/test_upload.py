"""What is sent to the service."""

from datetime import datetime, timedelta
from unittest.mock import patch

import pytest
from custom_components.wattcast import statistics
from custom_components.wattcast.counters import Role, find_counters
from homeassistant.components.recorder import get_instance
from homeassistant.core import SupportsResponse
from homeassistant.helpers import entity_registry
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.components.recorder.common import async_wait_recording_done
from recorded_home import (
    GRID,
    HOUR,
    METER,
    close_an_hour,
    get_forecast,
    record,
    set_dashboard,
    set_up,
    settle,
    this_hour,
)


def answer_with(hass, action, entity_id, answer):
    async def handle(call):
        return {entity_id: answer}

    hass.services.async_register(*action.split("."), handle, supports_response=SupportsResponse.ONLY)


async def test_the_dashboard_gives_the_houses_own_use_in_any_unit(service, hass, example_kwh):
    use = example_kwh[-61:]
    await record(hass, METER, [kwh + 1 for kwh in use])
    for name, value, unit in [
        ("sensor.export", 0.5, "kWh"),
        ("inverter:solar", 700, "Wh"),
        ("sensor.discharge", 0.0002, "MWh"),
        ("sensor.charge", 1.44, "MJ"),
        ("sensor.garage", 1, "kWh"),
        ("sensor.car", 0.9, "kWh"),
    ]:
        await record(hass, name, [value] * len(use), unit)
    await set_dashboard(
        hass,
        GRID | {"stat_energy_to": "sensor.export"},
        {"type": "solar", "stat_energy_from": "inverter:solar"},
        {"type": "battery", "stat_energy_from": "sensor.discharge", "stat_energy_to": "sensor.charge"},
        {"type": "gas", "stat_energy_from": "sensor.gas"},
        devices=[
            {"stat_consumption": "sensor.garage"},
            {"stat_consumption": "sensor.car", "included_in_stat": "sensor.garage"},
        ],
    )

    await set_up(hass, service.url, leave_out=["sensor.car", "sensor.garage"])

    sent = service.sent[0]
    assert sent.numbers() == pytest.approx(use[1:], abs=1e-4)
    assert datetime.fromisoformat(sent.column("end")[-1]).timestamp() == this_hour()
    assert (sent.query["timezone"], sent.query["country"]) == ("Europe/Amsterdam", "NL")
    assert "location" not in sent.query


async def test_a_battery_by_direction_and_a_meter_of_the_whole_house(service, hass):
    battery = {"type": "battery", "stat_energy_from_solar": "sensor.in", "stat_energy_to_home": "sensor.out"}
    await set_dashboard(hass, GRID, battery)
    expected = {METER: Role.SUPPLY, "sensor.in": Role.CHARGE, "sensor.out": Role.DISCHARGE}
    assert await find_counters(hass, {}) == expected

    await set_dashboard(hass, GRID, battery, {"type": "home", "stat_energy_to": "sensor.panel"})
    assert await find_counters(hass, {}) == {"sensor.panel": Role.SUPPLY}


@pytest.mark.parametrize("zone", ["Europe/Amsterdam", "Asia/Kolkata"])
async def test_short_term_statistics_give_the_service_quarters(service, hass, home, zone):
    await hass.config.async_set_time_zone(zone)
    shares = [0.4, 0.3, 0.2, 0.1]
    await record(
        hass, METER, [kwh * it / 3 for kwh in home[-48:] for it in shares for _ in range(3)], seconds=300
    )

    await set_up(hass, service.url)

    quarters = [kwh * share for kwh in home[-48:] for share in shares]
    assert service.sent[0].numbers() == pytest.approx(home[:-48] + quarters, abs=1e-4)
    assert hass.states.get("sensor.wattcast_peak_tomorrow").attributes["minutes"] == 15


async def test_the_hourly_refresh_reads_only_the_latest_days(service, hass, home):
    await set_up(hass, service.url)
    last_hour = dt_util.utc_from_timestamp(this_hour() - HOUR)
    get_instance(hass).async_adjust_statistics(METER, last_hour, 0.25, "kWh")
    await async_wait_recording_done(hass)

    with patch.object(
        statistics, "statistics_during_period", wraps=statistics.statistics_during_period
    ) as read:
        await close_an_hour(hass)

    assert min(call.args[1] for call in read.call_args_list) >= last_hour - timedelta(days=3)
    assert service.sent[-1].numbers() == pytest.approx([*home[:-1], home[-1] + 0.25])


async def test_own_weather_is_sent_in_celsius_and_may_fail(service, hass, home, open_meteo):
    calls = len(open_meteo.calls)
    await record(hass, "sensor.outside", [50] * 120, "°F")
    await set_up(hass, service.url, thermometer="sensor.outside", weather="weather.home")
    assert service.sent[-1].numbers("temperature (°C)", "temperature") == [10] * 120

    hours = [dt_util.utc_from_timestamp(this_hour() + at * HOUR).isoformat() for at in range(60)]
    outlook = {"forecast": [{"datetime": hour, "temperature": 41} for hour in hours]}
    hass.states.async_set("weather.home", "sunny", {"temperature_unit": "°F"})
    answer_with(hass, "weather.get_forecasts", "weather.home", outlook)
    assert any("temperature" in note for note in (await get_forecast(hass))["notes"])
    await close_an_hour(hass)

    assert service.sent[-1].numbers("temperature (°C)", "temperature") == [10] * 120 + [5] * 60
    assert not any("temperature" in note for note in (await get_forecast(hass))["notes"])
    assert len(open_meteo.calls) == calls


async def test_open_meteo_gets_a_rounded_position_and_its_credit(service, hass, home, open_meteo):
    await set_up(hass, service.url, open_meteo=True)

    assert service.sent[0].query["location"] == "52.09,5.12"
    assert open_meteo.calls[-1].places == [(52.09, 5.12)]
    assert "Open-Meteo" in hass.states.get("sensor.wattcast_load").attributes["attribution"]


async def test_whole_days_of_a_calendar_are_closed(service, hass, home):
    def day(days):
        return str(dt_util.now().date() + timedelta(days))

    events = [
        {"start": day(-4), "end": day(-3)},
        {"start": f"{day(-1)}T09:00:00", "end": f"{day(-1)}T17:00:00"},
        {"start": f"{day(0)}T18:00:00", "end": f"{day(2)}T23:59:00"},
    ]
    answer_with(hass, "calendar.get_events", "calendar.away", {"events": events})
    await set_up(hass, service.url, calendar="calendar.away")
    closed = [f"{day(-4)}/{day(-4)}", f"{day(1)}/{day(2)}"]
    assert service.sent[0].query.getall("closed") == closed

    hass.services.async_remove("calendar", "get_events")
    await close_an_hour(hass)
    assert service.sent[-1].query.getall("closed") == closed


async def test_a_renamed_sensor_is_followed(service, hass, home):
    registry = entity_registry.async_get(hass)
    registry.async_get_or_create("sensor", "meter", "1", suggested_object_id="grid_import")
    entry = await set_up(hass, service.url, statistics={"add": [METER]})

    registry.async_update_entity(METER, new_entity_id="sensor.house")
    await settle(hass)
    await async_wait_recording_done(hass)
    await close_an_hour(hass)

    assert entry.options == {"statistics": {"add": ["sensor.house"]}}
    assert entry.runtime_data.problem is None
