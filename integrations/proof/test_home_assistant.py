import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from household import CAR, THERMOMETER
from programs import KEY, LOAD, WATTCAST_URL, eventually, tool

from wattcast.example import COUNTRY, ZONE

PACKAGE = "template: [{sensor: [{name: Wattcast load, unique_id: wattcast_load, state: '500'}]}]"


def local_day(days):
    return str(datetime.now(ZONE).date() + timedelta(days))


def command(verb, table, *options):
    words = [tool("wattcast", "wattcast"), verb, "-", "--timezone", ZONE.key, "--country", COUNTRY, *options]
    return json.loads(subprocess.run(words, input=table.encode(), stdout=subprocess.PIPE).stdout)


def figures(home_assistant, key):
    sensor = home_assistant.state(f"sensor.wattcast_{key}")
    return [float(sensor["state"]), sensor["attributes"]["low"], sensor["attributes"]["high"]]


def test_the_forms_say_what_is_wrong(home_assistant, wattcast):
    def problem(*forms):
        return home_assistant.fill_in("wattcast", *forms)["errors"]["base"]

    assert problem({"url": "http://127.0.0.1:8001"}) == "cannot_connect"
    assert problem({"url": home_assistant.url}) == "not_wattcast"
    assert problem({"url": WATTCAST_URL, "api_key": "wrong"}) == "invalid_auth"
    assert (
        problem({"url": WATTCAST_URL, "api_key": KEY}, {"statistics": {"add": [THERMOMETER]}}) == "not_energy"
    )


def test_entities_agree_with_the_command_on_the_same_hours(home_assistant, household, set_up):
    set_up(limit_kw=2)

    table = household.plain_csv()
    answer = command("forecast", table, "--hours", "100", "--limit", "2", "--format", "json")
    (tomorrow,) = (day for day in answer["days"] if day["date"] == local_day(1))
    expected = [tomorrow["total"], *tomorrow["total_quantiles"].values()]
    assert figures(home_assistant, "energy_tomorrow") == pytest.approx(expected, abs=0.01)
    expected = [tomorrow["peak_kw"], *tomorrow["peak_quantiles"].values()]
    assert figures(home_assistant, "peak_tomorrow") == pytest.approx(expected, abs=0.01)
    chance = float(home_assistant.state("sensor.wattcast_chance_over_limit_tomorrow")["state"])
    assert chance == pytest.approx(100 * tomorrow["chance_over_limit"], abs=0.6)
    hours = dict(zip(map(datetime.fromisoformat, answer["times"]), answer["mean"], strict=True))
    today = [kwh for hour, kwh in hours.items() if hour >= household.now and str(hour.date()) == local_day(0)]
    assert sum(today[1:]) - 0.01 <= figures(home_assistant, "energy_rest_of_today")[0] <= sum(today)
    load = home_assistant.state()
    assert float(load["state"]) == pytest.approx(1000 * today[0], abs=0.2)
    emhass, predbat = (
        command("forecast", table, "--hours", "55", "--format", it) for it in ("emhass", "predbat")
    )
    assert load["attributes"]["emhass"] == pytest.approx(emhass["load_power_forecast"], abs=0.2)
    assert load["attributes"]["predbat"] == pytest.approx(predbat, abs=0.002)


def test_the_reviews_agree_with_the_commands(home_assistant, household, set_up):
    set_up()

    check = command("check", household.plain_csv(), "--format", "json")
    unusual = home_assistant.state("binary_sensor.wattcast_unusual_use")
    assert (unusual["state"] == "on", unusual["attributes"]["summary"]) == (
        check["unusual"],
        check["summary"],
    )
    week = ["--day", "tomorrow", "--issued", "12:00", "--since", local_day(-7), "--model", "gru"]
    (score, *_) = command("backtest", household.plain_csv(), *week, "--format", "json")["scores"]
    error = float(home_assistant.state("sensor.wattcast_error_last_week")["state"])
    assert error == pytest.approx(1000 * score["mae"], abs=0.6)


def test_options_add_weather_and_days_away_without_a_restart(home_assistant, household, set_up):
    entry = set_up()
    issued = home_assistant.issued()
    home_assistant.fill_in("local_calendar", {"calendar_name": "Away"})
    eventually(lambda: home_assistant.state("calendar.away").get("state"))
    away = {"summary": "Away", "start_date": local_day(1), "end_date": local_day(2)}
    home_assistant.call("calendar.create_event", entity_id="calendar.away", **away)
    options = {"thermometer": THERMOMETER, "weather": "weather.fahrenheit", "calendar": "calendar.away"}

    home_assistant.fill_in(entry, options | {"leave_out": [CAR]}, flow="options/flow")

    eventually(lambda: home_assistant.issued() not in (issued, None))
    # Home Assistant rounds a weather forecast to whole degrees Fahrenheit.
    table = household.plain_csv(coming_c=[round(1.8 * hour) / 1.8 for hour in range(60)])
    expected = command("forecast", table, "--hours", "55", "--closed", local_day(1), "--format", "emhass")
    assert home_assistant.state()["attributes"]["emhass"] == pytest.approx(
        expected["load_power_forecast"], abs=2
    )


def test_a_weather_entity_without_hours_costs_only_the_weather(home_assistant, set_up):
    set_up(thermometer=THERMOMETER, weather="weather.no_hourly_forecast")
    assert "Forecasting without news from weather.no_hourly_forecast" in home_assistant.log.read_text()


def test_the_forecast_outlasts_the_service_and_a_restart_until_it_is_stale(home_assistant, wattcast, set_up):
    entry = set_up()
    held = home_assistant.state()["attributes"]
    wattcast.stop()
    try:
        home_assistant.restart()
        assert home_assistant.state()["attributes"] == held
        assert home_assistant.repairs() == {}

        path = home_assistant.folder / ".storage" / "wattcast"
        stored = json.loads(path.read_text())
        stored["data"]["issued"] = (datetime.now(UTC) - timedelta(hours=6)).isoformat()
        path.write_text(json.dumps(stored))
        home_assistant.restart()
        assert "Nothing answers" in eventually(home_assistant.repairs)["no_forecast"]["reason"]
        assert home_assistant.state()["state"] == "unavailable"
        diagnostics = home_assistant.client.get(f"/api/diagnostics/config_entry/{entry}").text
        assert "cannot_connect" in diagnostics
        assert KEY not in diagnostics
    finally:
        wattcast.start()

    home_assistant.call("homeassistant.reload_config_entry", entry_id=entry)
    eventually(home_assistant.issued)
    assert home_assistant.repairs() == {}


def test_the_sensor_of_a_deleted_yaml_package_is_taken_over(home_assistant, set_up):
    package = home_assistant.folder / "packages" / "wattcast.yaml"
    package.write_text(PACKAGE)
    home_assistant.call("template.reload")
    assert eventually(lambda: home_assistant.state().get("state") == "500")
    set_up(sensor=f"{LOAD}_2")
    assert "package_installed" in home_assistant.repairs()

    package.unlink()
    home_assistant.restart()

    eventually(home_assistant.issued)
    assert "state" not in home_assistant.state(f"{LOAD}_2")
    assert home_assistant.repairs() == {}


def test_home_assistant_has_no_complaint_of_the_integration(home_assistant):
    complaint = r".*(?:Detected blocking|Unexpected error|custom_components/wattcast|exceed maximum).*"
    assert not re.findall(complaint, home_assistant.log.read_text())
