"""What is fetched for one site, and where it goes among its readings."""

import logging
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from stand_in import DAY, HOUR, made_up

import wattcast as library
from wattcast.forecasting.site import Site
from wattcast.options import BacktestOptions, SiteOptions
from wattcast.units import step_of
from wattcast.weather.gathered import CREDIT
from wattcast.weather.open_meteo import ARCHIVE, FORECAST, PREVIOUS_RUNS, Server
from wattcast.weather.sites import with_past_weather

PLACE = (52.09, 5.12)
BOTH = ("temperature_c", "irradiance_w_m2")
JUNE_2019, JUNE_2025 = (int(datetime(year, 6, 1, tzinfo=UTC).timestamp()) for year in (2019, 2025))
NEW_YEAR_2024 = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())


def fetched(start, count, minutes=60, channels=BOTH):
    site = Site(np.ones(count), start, step=step_of(minutes))
    return with_past_weather(site, channels, SiteOptions(location=PLACE)).covariates


def test_a_location_gives_the_forecast_that_its_weather_would(meteo, heated):
    home = heated()
    located = home.forecast(location=PLACE)
    seconds = home.seconds(24)
    sun = made_up(PLACE, "shortwave_radiation", seconds + HOUR)
    carried = home.forecast(temperature=home.temperature(), irradiance=sun)
    np.testing.assert_allclose(located.forecast, carried.forecast, atol=1e-5)
    assert CREDIT in located.notes
    assert len(meteo.calls) == 1


def test_weather_halves_a_heated_homes_error_over_a_week(heated):
    errors = []
    for day in range(7):  # on some, the weather is too like yesterday's to help
        home = heated(end=NEW_YEAR_2024 + (40 + day) * DAY)
        actual = 2.6 - 0.1 * home.temperature()[-24:]
        both = home.forecast(temperature=home.temperature()), home.forecast()
        errors.append([np.abs(it.forecast - actual).mean() for it in both])
    with_weather, without = np.mean(errors, axis=0)
    assert with_weather < 0.5 * without


def test_temperature_is_from_an_hours_start_and_radiation_from_its_end(meteo):
    found, starts = fetched(JUNE_2019, 48), JUNE_2019 + HOUR * np.arange(48)
    np.testing.assert_allclose(found["temperature"], made_up(PLACE, "temperature_2m", starts), atol=1e-4)
    np.testing.assert_allclose(
        found["irradiance"], made_up(PLACE, "shortwave_radiation", starts + HOUR), atol=1e-4
    )
    assert [call.path for call in meteo.calls] == ["/v1/archive"]


def test_quarter_hours_and_indian_hours_lie_between_the_stamps(meteo):
    hours, quarters = fetched(JUNE_2019, 25), fetched(JUNE_2019, 96, 15)
    between = np.interp(np.arange(96) / 4, np.arange(25), hours["temperature"])
    np.testing.assert_allclose(quarters["temperature"], between, atol=1e-4)
    np.testing.assert_allclose(quarters["irradiance"], hours["irradiance"][:24].repeat(4))
    for name, values in fetched(JUNE_2019 + HOUR // 2, 24).items():
        np.testing.assert_allclose(values, (hours[name][:-1] + hours[name][1:]) / 2, atol=1e-4)


def test_only_what_the_model_reads_is_fetched(meteo):
    assert list(fetched(JUNE_2019, 24, channels=BOTH[:1])) == ["temperature"]
    assert fetched(JUNE_2025, 24, channels=()) == {}
    assert [call.variables for call in meteo.calls] == [["temperature_2m"]]


def test_only_what_the_request_lacks_is_fetched(meteo, heated):
    home = heated(end=JUNE_2025 + 12 * HOUR)
    own = {"temperature": home.temperature() + 1, "irradiance": np.zeros(29 * 24)}
    assert CREDIT not in home.forecast(location=PLACE, **own).notes
    assert not meteo.calls
    mixed = np.r_[own["temperature"][:-24], home.temperature()[-24:]]
    expected = home.forecast(**own | {"temperature": mixed})
    found = home.forecast(location=PLACE, **own | {"temperature": mixed[:-24]})
    np.testing.assert_allclose(found.forecast, expected.forecast, atol=1e-5)
    (call,) = meteo.calls
    assert (call.variables, call.days) == (["temperature_2m"], range(JUNE_2025 // DAY, JUNE_2025 // DAY + 2))


def test_history_days_and_the_day_set_the_dates(meteo, heated):
    heated(end=JUNE_2025).forecast(location=PLACE, history_days=10, day="2025-06-04")
    assert (meteo.calls[0].query["start_date"], meteo.calls[0].query["end_date"]) == (
        "2025-05-22",
        "2025-06-04",
    )


def test_only_rounded_coordinates_and_dates_leave_the_machine(meteo, heated):
    heated().forecast()
    assert not meteo.calls
    heated().forecast(location=(52.094321, -0.001))
    (call,) = meteo.calls
    assert (call.query["latitude"], call.query["longitude"]) == ("52.09", "0.00")
    assert call.headers.keys() == {"Host", "Accept", "Accept-Encoding", "Connection", "User-Agent"}


@pytest.mark.parametrize("failure", [None, 400, 403, "hang up", "redirect"])
def test_the_key_is_sent_in_a_header_and_shown_nowhere(meteo, heated, monkeypatch, caplog, tmp_path, failure):
    monkeypatch.setenv("WATTCAST_WEATHER_KEY", "s3cret\n")
    meteo.failure = failure
    with caplog.at_level(logging.DEBUG):
        notes = heated().forecast(location=PLACE).notes
    assert [call.headers["X-Api-Key"] for call in meteo.calls] == ["s3cret"]
    assert "HTTP Request" in caplog.text
    stored = b"".join(path.read_bytes() for path in (tmp_path / "cache/wattcast").iterdir())
    assert "s3cret" not in f"{caplog.text} {notes} {stored}"


def test_a_key_picks_the_paid_addresses(monkeypatch):
    monkeypatch.setenv("WATTCAST_WEATHER_URL", "")  # nothing is called here
    assert Server().origin(FORECAST) == "https://api.open-meteo.com"
    assert Server().origin(PREVIOUS_RUNS) == "https://previous-runs-api.open-meteo.com"
    monkeypatch.setenv("WATTCAST_WEATHER_KEY", "key")
    assert Server().origin(ARCHIVE) == "https://customer-archive-api.open-meteo.com"


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [("URL", "off", "is off"), ("URL", "meteo:8080", "http://"), ("KEY", "s3\ncret", "Copy it again")],
)
def test_a_location_is_refused_where_the_server_is_off_or_misspelt(
    meteo, heated, monkeypatch, variable, value, words
):
    monkeypatch.setenv(f"WATTCAST_WEATHER_{variable}", value)
    with pytest.raises(library.BadInput, match=words):
        heated().forecast(location=PLACE)


def test_a_location_needs_times(meteo, heated):
    with pytest.raises(library.BadInput, match="needs `start`"):
        library.forecast(heated().load, location=PLACE)


def test_start_up_imports_neither_the_client_nor_the_cache():
    code = "import sys, wattcast.cli.main, wattcast.api.server, wattcast.service; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "wattcast.weather.sites" in modules
    assert {"httpx", "cachetools", "platformdirs"}.isdisjoint(modules)


def test_each_day_ahead_comes_from_a_forecast_older_than_the_origin(meteo):
    origin, options = JUNE_2025 + 200 * HOUR, BacktestOptions(location=PLACE, hours=60)
    site = with_past_weather(Site(np.ones(400), JUNE_2025), BOTH, options)
    ages = np.repeat([1, 2, 3], 24)[:60]
    for name, values in site.covariates.items():
        foreseen = site.foreseen(name, [origin], 60, site.step)
        np.testing.assert_allclose(foreseen[0] - values[200:260], ages, atol=1e-3)


def test_a_backtest_uses_past_forecasts_unless_told_to_use_what_happened(meteo, heated):
    home = heated(end=JUNE_2025)
    observed = home.backtest(location=PLACE, observed_temperature=True)
    assert not any("previous" in call.query["hourly"] for call in meteo.calls)
    honest = home.backtest(location=PLACE)
    assert observed.scores["gru"].mae < honest.scores["gru"].mae < home.backtest().scores["gru"].mae
    # The stand-in's forecasts are a degree too warm, which saves this home 0.1 kWh.
    assert honest.scores["gru"].bias - observed.scores["gru"].bias == pytest.approx(-0.1, abs=0.06)
    assert "flatters" in " ".join(observed.notes)
    assert {CREDIT, "The hours ahead had the weather as it was forecast at the time."} <= {*honest.notes}


def test_a_backtest_from_before_the_past_forecasts_has_none(meteo, heated):
    home = heated(end=JUNE_2019)
    found = home.backtest(location=PLACE)
    assert found.scores["gru"].mae == pytest.approx(home.backtest().scores["gru"].mae)
    assert "had no weather forecast" in " ".join(found.notes)
    assert "from 2024 on" in " ".join(found.notes)
    notes = heated(end=NEW_YEAR_2024 + 10 * DAY).backtest(location=PLACE).notes
    assert any(note.startswith("In 51% of the forecasts") for note in notes)
