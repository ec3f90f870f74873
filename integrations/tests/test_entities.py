import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from custom_components.wattcast.diagnostics import async_get_config_entry_diagnostics
from homeassistant.components.recorder import get_instance, history
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry, issue_registry
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed
from pytest_homeassistant_custom_component.components.recorder.common import async_wait_recording_done
from recorded_home import (
    GRID,
    HOUR,
    KEY,
    METER,
    close_an_hour,
    get_forecast,
    record,
    set_dashboard,
    set_up,
    settle,
    this_hour,
)

LOAD = "sensor.wattcast_load"
PLACE = {"timezone": "Europe/Amsterdam", "country": "NL"}
INTEGRATION = Path(__file__).parents[2] / "custom_components" / "wattcast"


def plain_file(readings):
    starts = (dt_util.utc_from_timestamp(this_hour() + at * HOUR) for at in range(-len(readings), 0))
    rows = (f"{start.isoformat()},{kwh}" for start, kwh in zip(starts, readings, strict=True))
    return {"file": "\n".join(["time,kwh", *rows])}


def figures(hass, key):
    state = hass.states.get(f"sensor.wattcast_{key}")
    return [float(state.state), state.attributes["low"], state.attributes["high"]]


def repair(hass, name="no_forecast"):
    return issue_registry.async_get(hass).async_get_issue("wattcast", name)


async def let_pass(hass, freezer, **time):
    freezer.tick(timedelta(**time))
    async_fire_time_changed(hass)
    await settle(hass)


async def test_entities_hold_what_the_service_says_of_the_same_hours(service, hass, home):
    await set_up(hass, service.url, limit_kw=1.8)

    answer = await service.ask("/forecast/file", plain_file(home), hours=56, limit_kw=1.8, **PLACE)
    today, tomorrow = answer["days"][:2]
    load = hass.states.get(LOAD)
    assert float(load.state) == pytest.approx(1000 * answer["mean"][0], abs=0.1)
    expected = [tomorrow["total"], *tomorrow["total_quantiles"].values()]
    assert figures(hass, "energy_tomorrow") == pytest.approx(expected, abs=0.01)
    expected = [tomorrow["peak_kw"], *tomorrow["peak_quantiles"].values()]
    assert figures(hass, "peak_tomorrow") == pytest.approx(expected, abs=0.01)
    rest, low, high = figures(hass, "energy_rest_of_today")
    gone = answer["mean"][0] * (load.last_updated.timestamp() - this_hour()) / HOUR
    assert rest == pytest.approx(today["total"] - gone, abs=0.02)
    assert low <= rest <= high
    for name, day in {"today": today, "tomorrow": tomorrow}.items():
        chance = float(hass.states.get(f"sensor.wattcast_chance_over_limit_{name}").state)
        assert chance == pytest.approx(100 * day["chance_over_limit"], abs=0.6)
    plans = {
        form: await service.ask("/forecast/file", plain_file(home), hours=55, format=form, **PLACE)
        for form in ("emhass", "eos", "predbat")
    }
    assert load.attributes["emhass"] == plans["emhass"]["load_power_forecast"]
    assert load.attributes["predbat"] == plans["predbat"]
    assert {form: await get_forecast(hass, format=form) for form in plans} == plans
    assert (await get_forecast(hass))["mean"] == answer["mean"]
    assert hass.states.get("sensor.wattcast_error_last_week").state == "unknown"  # five days are too few


async def test_the_latest_days_are_reviewed_once_a_day(service, hass, example_kwh):
    use, midnight = list(example_kwh), -dt_util.now().hour or len(example_kwh)
    use[midnight - 24 : midnight - 12] = [kwh + 3 for kwh in use[midnight - 24 : midnight - 12]]
    await record(hass, METER, use)
    await set_dashboard(hass, GRID)

    await set_up(hass, service.url)
    await close_an_hour(hass)

    unusual = hass.states.get("binary_sensor.wattcast_unusual_use")
    assert (unusual.state, unusual.attributes["day"]) == ("on", str(dt_util.now().date() - timedelta(1)))
    week = {"day": "tomorrow", "issued": "12:00", "since": str(dt_util.now().date() - timedelta(7))}
    scores = (await service.ask("/backtest/file", plain_file(use[1:]), **week, **PLACE))["scores"]
    watts = {score["name"]: round(1000 * score["mae"]) for score in scores}
    error = hass.states.get("sensor.wattcast_error_last_week")
    assert (int(error.state), error.attributes["days"]) == (watts["gru"], 7)
    assert error.attributes["repeating_yesterday"] == watts["yesterday"]
    paths = [sent.path for sent in service.sent]
    assert (paths.count("/check/file"), paths.count("/backtest/file")) == (1, 1)


async def test_series_stay_out_of_the_recorder(service, hass, home):
    began = dt_util.utcnow()
    await set_up(hass, service.url)
    await async_wait_recording_done(hass)

    states = await get_instance(hass).async_add_executor_job(
        history.get_significant_states, hass, began, None, [LOAD]
    )

    assert {"issued", "emhass", "predbat"} & states[LOAD][-1].attributes.keys() == {"issued"}


async def test_the_forecast_stands_for_six_hours_across_a_restart(service, hass, home, freezer):
    entry = await set_up(hass, service.url)
    watts = list(hass.states.get(LOAD).attributes["emhass"].values())
    quarters = await get_forecast(hass, format="emhass", step_minutes=15)
    assert len(quarters["load_power_forecast"]) >= 4 * 55
    service.is_down = True

    await let_pass(hass, freezer, hours=2)
    assert float(hass.states.get(LOAD).state) == watts[2]
    assert await hass.config_entries.async_reload(entry.entry_id)
    await let_pass(hass, freezer, hours=3)
    assert float(hass.states.get(LOAD).state) == watts[5]
    assert await get_forecast(hass, format="emhass", step_minutes=15) == quarters
    assert (await get_forecast(hass, format="eos", step_minutes=30))["interval"] == "1 hour"
    assert repair(hass) is None

    await let_pass(hass, freezer, hours=1)
    assert {state.state for state in hass.states.async_all()} == {"unavailable"}
    assert "Nothing answers at wattcast's address" in repair(hass).translation_placeholders["reason"]
    with pytest.raises(HomeAssistantError, match="Nothing answers"):
        await get_forecast(hass)

    service.is_down = False
    await let_pass(hass, freezer, minutes=6)
    assert datetime.fromisoformat(hass.states.get(LOAD).attributes["issued"]) == dt_util.now()
    assert repair(hass) is None


async def test_a_silent_meter_is_named_in_the_repair(service, hass, example_kwh):
    await record(hass, METER, example_kwh[-60:], end=this_hour() - 80 * HOUR)
    await set_dashboard(hass, GRID)
    entry = await set_up(hass, service.url)
    assert f"three days from {METER}" in repair(hass).translation_placeholders["reason"]

    assert await hass.config_entries.async_unload(entry.entry_id)
    assert repair(hass) is None
    with pytest.raises(HomeAssistantError, match="not set up"):
        await get_forecast(hass)


async def test_late_readings_still_give_the_current_hour_and_all_of_tomorrow(service, hass, example_kwh):
    await record(hass, METER, example_kwh[-100:], end=this_hour() - 40 * HOUR)
    await set_dashboard(hass, GRID)
    await set_up(hass, service.url)

    plain = await get_forecast(hass)
    assert float(hass.states.get(LOAD).state) == pytest.approx(1000 * plain["mean"][40], abs=0.1)
    tomorrow = str(dt_util.now().date() + timedelta(1))
    hours = [
        kwh for time, kwh in zip(plain["times"], plain["mean"], strict=True) if time.startswith(tomorrow)
    ]
    assert len(hours) >= 23
    assert figures(hass, "energy_tomorrow")[0] == pytest.approx(sum(hours), abs=0.01)


async def test_the_packages_sensor_is_taken_over_once_the_package_has_gone(service, hass, home):
    registry = entity_registry.async_get(hass)
    old = registry.async_get_or_create(
        "sensor", "template", "wattcast_load", suggested_object_id="wattcast_load"
    )
    hass.states.async_set(LOAD, "500")
    entry = await set_up(hass, service.url)
    assert (hass.states.get(LOAD).state, bool(repair(hass, "package_installed"))) == ("500", True)

    old.write_unavailable_state(hass)  # as a start without the package does
    assert await hass.config_entries.async_reload(entry.entry_id)
    await settle(hass)

    assert hass.states.get(LOAD).attributes["predbat"]
    assert (hass.states.get(f"{LOAD}_2"), repair(hass, "package_installed")) == (None, None)


async def test_diagnostics_hide_the_key_and_the_position(service, hass, home):
    entry = await set_up(hass, service.url, open_meteo=True)
    service.is_down = True
    await close_an_hour(hass)

    diagnostics = await async_get_config_entry_diagnostics(hass, entry)

    assert (diagnostics["problem"]["cause"], diagnostics["dashboard"]) == (
        "cannot_connect",
        {METER: "supply"},
    )
    assert all(diagnostics["forecast"].pop(it) for it in ("days", "issued"))  # digits may match by chance
    assert not [secret for secret in (KEY, service.url, "52.09", "5.12") if secret in json.dumps(diagnostics)]


def test_every_cause_reads_the_same_wherever_it_is_shown():
    texts = json.loads((INTEGRATION / "translations" / "en.json").read_text())
    in_forms, elsewhere = (
        texts["config"]["error"],
        {key: it["message"] for key, it in texts["exceptions"].items()},
    )
    assert in_forms == texts["options"]["error"]
    assert in_forms | elsewhere == elsewhere | in_forms
    source = "".join(path.read_text() for path in INTEGRATION.glob("*.py"))
    causes = {piece.partition('"')[0] for piece in source.split('NoForecast("')[1:]}
    assert causes == (in_forms | elsewhere).keys() - {"not_loaded"}
