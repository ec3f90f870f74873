from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from household import HOURS, THERMOMETER
from programs import eventually

SENT = 672


def numbers(values):
    return np.array(values, float)


def test_package_sends_the_load_of_the_house_alone(home_assistant, household):
    request = home_assistant.refresh(country="NO")

    expected = household.load_kwh[-SENT:].copy()
    expected[[-30, -29, -28, -100]] = np.nan  # one sensor has no row
    expected[[-27, -99, -672]] = np.nan  # its next row holds the gap's energy
    np.testing.assert_allclose(numbers(request["readings"]), expected, atol=1e-4)
    assert datetime.fromisoformat(request["start"]) == household.time_of(HOURS - SENT)
    assert (request["timezone"], request["country"]) == ("Europe/Amsterdam", "NO")
    assert set(request["temperature"]) == {None}


def test_sensor_holds_what_the_service_answers(home_assistant, wattcast):
    before = datetime.now(UTC)
    request = home_assistant.refresh()

    sensor = home_assistant.sensor()
    watts = wattcast.post("/forecast?format=emhass", json=request).json()["load_power_forecast"]
    assert datetime.fromisoformat(sensor["attributes"]["issued"]) > before
    assert sensor["attributes"]["emhass"] == watts
    assert sensor["attributes"]["predbat"] == wattcast.post("/forecast?format=predbat", json=request).json()
    assert float(sensor["state"]) == next(iter(watts.values()))


def test_one_sensor_is_enough(home_assistant, household):
    request = home_assistant.refresh(add=["sensor.grid_import"], subtract=[])

    counter = [row["sum"] for row in household.statistics()[0]["stats"]]
    np.testing.assert_allclose(request["readings"], np.diff(counter)[-SENT:], atol=1e-4)


def test_fahrenheit_arrives_as_celsius(home_assistant, household, wattcast):
    request = home_assistant.refresh(thermometer=THERMOMETER, weather="weather.fahrenheit")

    temperature_c = numbers(request["temperature"])
    np.testing.assert_allclose(temperature_c[:SENT], household.temperature_c[-SENT:], atol=1e-3)
    # Home Assistant rounds a forecast to whole degrees Fahrenheit.
    np.testing.assert_allclose(temperature_c[SENT:], [*range(48), *[np.nan] * 8], atol=0.3)
    watts = wattcast.post("/forecast?format=emhass", json=request).json()["load_power_forecast"]
    assert home_assistant.sensor()["attributes"]["emhass"] == watts


@pytest.mark.parametrize("weather", ["weather.no_hourly_forecast", "weather.absent"])
def test_forecast_goes_on_without_its_weather(home_assistant, weather):
    before = datetime.now(UTC)
    request = home_assistant.refresh(thermometer=THERMOMETER, weather=weather)

    assert set(request["temperature"][SENT:]) == {None}
    assert datetime.fromisoformat(home_assistant.sensor()["attributes"]["issued"]) > before


def test_refusal_is_logged_and_keeps_the_last_forecast(home_assistant):
    home_assistant.refresh()
    held = home_assistant.sensor()["attributes"]

    request = home_assistant.refresh(subtract=["sensor.misspelt"])

    assert set(request["readings"]) == {None}
    assert home_assistant.sensor()["attributes"] == held
    assert "Only 0 of the last 168 hours have a reading" in home_assistant.log.read_text()


def test_sensor_turns_unavailable_after_six_hours_and_recovers(home_assistant):
    home_assistant.refresh()
    nearly_stale = datetime.now(UTC) - timedelta(hours=6) + timedelta(seconds=15)
    held = home_assistant.sensor()["attributes"] | {"issued": nearly_stale.isoformat()}
    home_assistant.post("/api/events/wattcast_forecast", **held)
    eventually(lambda: home_assistant.sensor()["attributes"].get("issued") == held["issued"], 10)

    eventually(lambda: home_assistant.sensor()["state"] == "unavailable", 90)

    assert "emhass" not in home_assistant.sensor()["attributes"]
    home_assistant.refresh()
    assert float(home_assistant.sensor()["state"]) > 0
