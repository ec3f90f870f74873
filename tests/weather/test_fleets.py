"""`--location` for a fleet, its totals and tuning."""

import io
import json
import time

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from stand_in import DAY

from wattcast.fleet import run
from wattcast.weather.gathered import CREDIT
from wattcast.weather.pacing import gather_paced
from wattcast.weather.records import Want

ZONE = ("--timezone", "Europe/Amsterdam")
PLACES = {"a": (52.09, 5.12), "b": (52.09, 5.12), "near": (52.01, 5.18), "far": (-33.87, 151.21)}


def rows_of(meter, home, place):
    times = pl.from_epoch(pl.Series(home.seconds())).dt.replace_time_zone("UTC")
    columns = {"meter": meter, "time": times, "kwh": home.load, "Latitude": place[0], "Longitude": place[1]}
    return pl.DataFrame(columns, schema_overrides={"Latitude": pl.Float64, "Longitude": pl.Float64})


@pytest.fixture
def homes(heated):
    """Each feels the weather of its cell's commonest place."""
    return {meter: heated(place=PLACES["a" if meter == "near" else meter]) for meter in PLACES}


@pytest.fixture
def fleet(homes):
    return pl.concat(rows_of(meter, home, PLACES[meter]) for meter, home in homes.items())


@pytest.fixture
def command(wattcast, tmp_path):
    def command(verb, table, *options, form="parquet", **csv):
        path = tmp_path / ("fleet.csv" if csv else "fleet.parquet")
        (table.write_csv if csv else table.write_parquet)(path, **csv)
        done = wattcast(verb, path, *ZONE, *options, "--format", form)
        assert done.exit_code == 0, done.stderr
        result = json.loads(done.stdout) if form == "json" else pl.read_parquet(io.BytesIO(done.stdout_bytes))
        return result, done.stderr

    return command


@pytest.mark.parametrize("csv", [{}, {"separator": ";", "decimal_comma": True}], ids=["parquet", "csv"])
def test_each_meter_gets_its_cells_weather_from_one_call(meteo, command, fleet, homes, heated, csv):
    nowhere = [rows_of(name, heated(), place) for name, place in {"x": (None, 5), "y": (0, 0)}.items()]
    table, said = command("forecast", pl.concat([fleet, *nowhere]), "--location", "columns", **csv)
    assert [call.places for call in meteo.calls] == [[PLACES["far"], PLACES["a"]]]
    expected = {meter: home.forecast(location=home.place) for meter, home in homes.items()}
    for meter, alone in (expected | dict.fromkeys("xy", heated().forecast())).items():
        np.testing.assert_allclose(table.filter(meter=meter)["forecast"], alone.forecast, atol=1e-4)
    assert all(words in said for words in (CREDIT, "2 weather cells", "No weather for 2 meters"))


def test_one_place_serves_all_meters_and_only_their_gaps_are_fetched(meteo, command, fleet, homes):
    home = homes["a"]
    own = fleet.filter(pl.col("meter") != "far").with_columns(temperature=np.tile(home.temperature(0), 3))
    table, _ = command("forecast", own.with_columns(irradiance=0.0), "--location", "52.09,5.12")
    (call,) = meteo.calls
    assert call.days[0] == home.end // DAY
    alone = home.forecast(location=home.place, irradiance=np.zeros(len(home.load)))
    np.testing.assert_allclose(table.filter(meter="b")["forecast"], alone.forecast, atol=1e-4)


def test_a_fleets_backtest_in_other_processes_equals_each_meters_own(
    meteo, command, fleet, homes, monkeypatch
):
    monkeypatch.setattr(run, "PROCESS_WORTHY_ROWS", 0)
    table, said = command("backtest", fleet, "--location", "columns", "--model", "gru")
    assert len(meteo.calls) == 2
    alone = homes["far"].backtest(location=PLACES["far"]).scores["gru"].mae
    assert table.filter(meter="far", name="gru")["mae"].item() == pytest.approx(alone, rel=1e-4)
    assert "as it was forecast" in said


def test_a_total_gets_its_meters_weather_and_their_past_forecasts(meteo, command, fleet, homes):
    fleet, options = fleet.filter(pl.col("meter") != "far"), ("--total", "--location", "columns")
    total, _ = command("forecast", fleet, *options, form="json")
    alone = homes["a"].forecast(location=PLACES["a"])
    np.testing.assert_allclose(total["forecast"], 3 * alone.forecast, rtol=1e-3)
    assert CREDIT in total["notes"]
    honest, observed = (
        command("backtest", fleet, *options, "--model", "gru", *more, form="json")[0]
        for more in ([], ["--observed-temperature"])
    )
    assert honest["scores"][0]["bias"] - observed["scores"][0]["bias"] == pytest.approx(-0.3, abs=0.18)
    assert "as it was forecast" in " ".join(honest["notes"])


@pytest.mark.parametrize("verb", ["forecast", "backtest"])
def test_a_meter_of_quarter_hours_gets_the_same_weather_when_it_is_picked(meteo, command, fleet, verb):
    later = pl.col("time") + pl.duration(minutes="minute")
    quarters = fleet.filter(pl.col("meter") >= "b").join(
        pl.DataFrame({"minute": [0, 15, 30, 45]}), how="cross"
    )
    quarters = quarters.with_columns(time=later, kwh=pl.col("kwh") / 4).drop("minute")
    options, column = ("--location", "columns", "--model", "gru"), {"backtest": "mae"}.get(verb, verb)
    together = command(verb, quarters, *options)[0].filter(meter="far")
    picked, _ = command(verb, quarters, *options, "--meter", "far")
    if verb == "backtest":
        picked = picked.filter(pl.col("hour_ahead").is_null())
    np.testing.assert_allclose(together[column], picked[column], rtol=1e-4)


def test_a_picked_meter_with_no_place_is_refused(meteo, wattcast, fleet, tmp_path):
    fleet.with_columns(pl.when(pl.col("meter") != "b").then("Latitude")).write_csv(tmp_path / "fleet.csv")
    said = wattcast("forecast", tmp_path / "fleet.csv", "--location", "columns", "--meter", "b").stderr
    assert "needs this site's place in the columns" in said and not meteo.calls


def test_an_outage_costs_a_fleet_only_its_weather(meteo, command, fleet):
    meteo.failure = 503
    table, said = command("forecast", fleet, "--location", "columns")
    assert table.equals(command("forecast", fleet)[0])
    assert "HTTP 503" in said


def test_a_fleet_without_coordinates_is_refused(meteo, wattcast, fleet, tmp_path):
    fleet.drop("Longitude").write_parquet(tmp_path / "fleet.parquet")
    said = wattcast("forecast", tmp_path / "fleet.parquet", "--location", "columns").stderr
    assert "--location columns needs the columns latitude and longitude" in said


@pytest.mark.parametrize("key", ["", "paid"])
def test_the_free_plans_limits_are_kept_and_announced(meteo, monkeypatch, wait, key):
    monkeypatch.setenv("WATTCAST_WEATHER_KEY", key)
    monkeypatch.setattr("wattcast.weather.pacing.FREE_CALLS_AN_HOUR", 1300)
    sleep, today = time.sleep, int(time.time() // DAY)
    monkeypatch.setattr(time, "sleep", lambda seconds: wait(seconds) if seconds > 1 else sleep(seconds))
    wants = [Want((number / 100, 5.0), "temperature_2m", range(today, today + 1)) for number in range(1500)]
    said = []
    weather = gather_paced(wants, lambda line: said.append((line, len(meteo.calls))))
    assert [("cannot cover" in line, calls) for line, calls in said] == [(not key, 0)]
    assert len(meteo.calls) == (15 if key else 13)
    assert ("too few calls" in weather.notes(wants)[0]) == (not key)
    busiest = max(sum(it.cost for it in meteo.calls if 0 <= it.at - call.at < 60) for call in meteo.calls)
    assert busiest == 600 if not key else busiest > 600
    gather_paced(wants)
    assert sum(call.cost for call in meteo.calls) == 1500


@pytest.mark.parametrize("location", ["52.09,5.12", "columns"])
def test_tuning_learns_from_the_fetched_weather(meteo, fleet, homes, monkeypatch, tmp_path, location):
    from wattcast_training.cli import tune

    given, tune_network = {}, tune.tune_network
    monkeypatch.setattr(tune, "tune_network", lambda *it: given.update(it[1]) or tune_network(*it))
    meter = "far" if location == "columns" else "a"
    (fleet if location == "columns" else fleet.filter(meter=meter)).write_parquet(tmp_path / "in.parquet")
    words = [tmp_path / "in.parquet", *ZONE, "--location", location, "--steps", 1, "--out", tmp_path / "out"]
    assert CREDIT in CliRunner().invoke(tune.tune, list(map(str, words))).stderr
    site = given[meter if location == "columns" else "site"]
    np.testing.assert_allclose(site.covariates["temperature"], homes[meter].temperature(0), atol=1e-4)
