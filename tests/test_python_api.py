import pickle
import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import wattcast
from wattcast.python_api.inputs import DataOptions, read_data

ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="module")
def series(home):
    return pd.Series(
        home.energy_kwh, pd.date_range(home.start, periods=len(home.energy_kwh), freq="h"), name="kwh"
    )


@pytest.mark.parametrize("wrap", [list, tuple, np.array, pd.Series, pl.Series])
def test_plain_values_give_what_the_service_gives(server, home, wrap):
    readings = [*home.energy_kwh[:200].tolist(), None, 0.5]
    expected = server.post("/forecast", json={"readings": readings}).json()
    result = wattcast.forecast(wrap(readings))
    assert result.forecast.tolist() == pytest.approx(expected["forecast"])
    assert (result.baseline.tolist(), result.notes, result.unit) == (
        expected["baseline"],
        expected["notes"],
        None,
    )


@pytest.mark.parametrize("kind", ["series", "indexed frame", "frame", "polars", "quarter hours", "path"])
def test_anything_with_times_is_read_like_a_file(home, series, kind, tmp_path):
    frame = series.rename_axis("time").reset_index()
    frame.to_csv(tmp_path / "home.csv", index=False)
    quarters = pd.date_range(home.start, periods=4 * len(series), freq="15min")
    data = {
        "series": series.rename(None),
        "indexed frame": series.to_frame(),
        "frame": frame,
        "polars": pl.DataFrame({"time": series.index.to_pydatetime().tolist(), "kwh": home.energy_kwh}),
        "quarter hours": pd.Series(home.energy_kwh.repeat(4) * 1000, quarters, name="W"),
        "path": tmp_path / "home.csv",
    }[kind]
    result = wattcast.forecast(data, country="NL", **({"timezone": ZoneInfo(ZONE)} if kind == "path" else {}))
    expected = wattcast.forecast(home.energy_kwh, start=home.start, country="NL")
    np.testing.assert_allclose(result.forecast, expected.forecast, rtol=1e-4)
    assert result.times[0] == datetime(2026, 3, 2, tzinfo=ZoneInfo(ZONE))
    assert result.to_pandas()["time"][0] == result.to_polars()["time"][0] == result.times[0]


def test_temperature_goes_with_either_kind_of_data(home, series):
    weather = pd.Series(
        home.temperature_c, pd.date_range(home.start, periods=len(home.temperature_c), freq="h")
    )
    timed = wattcast.forecast(series, temperature=weather).forecast
    np.testing.assert_allclose(
        timed,
        wattcast.forecast(home.energy_kwh, start=home.start, temperature=home.temperature_c[:-144]).forecast,
        rtol=1e-4,
    )
    assert not np.allclose(timed, wattcast.forecast(series).forecast)


def test_a_backtest_turns_into_a_frame(series):
    result = wattcast.backtest(series, country="NL", model="gru")
    assert result.winner == "gru" and result.summary in str(result)
    overall = result.to_pandas().iloc[0]
    assert (overall["name"], overall["mae"]) == ("gru", result.scores["gru"].mae)


@pytest.mark.parametrize(
    ("data", "options", "field"),
    [
        (["a"] * 200, {}, "readings"),
        ([np.inf] * 200, {}, "readings"),
        (np.ones((200, 2)), {}, "readings"),
        (pl.Series([datetime(2026, 1, 1)] * 200), {}, "readings"),
        ("no such file.csv", {}, "file"),
        (pl.DataFrame({"kwh": [1] * 200}), {"stamps": "END"}, "stamps"),
        ([1] * 200, {"quantiles": 0.5}, "quantiles"),
        ([1] * 200, {"models": "no such folder"}, "models"),
        ([1] * 200, {"hours": 0}, "hours"),
        ([1] * 200, {"quantiles": [1]}, "quantiles"),
        ([1] * 200, {"contry": "NL"}, "contry"),
        ([1] * 200, {"temperature": [3] * 24}, "temperature"),
        ([1] * 200, {"start": "noon"}, "start"),
    ],
)
def test_bad_input_names_its_field(data, options, field):
    with pytest.raises(wattcast.BadInput) as caught:
        wattcast.forecast(data, **options)
    assert caught.value.field == field


def test_pandas_is_not_needed():
    code = "import sys; sys.modules['pandas'] = None; import wattcast as w; w.forecast([1] * 168).to_polars()"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_own_covariates_come_as_lists_by_name_or_as_columns(home, series):
    shifts = np.arange(len(series) + 24) % 24 > 7
    times = pd.date_range(home.start, periods=len(shifts), freq="h")
    frame = pd.DataFrame({"kwh": series, "in use": pd.Series(shifts, times)})
    as_column = wattcast.forecast(frame, covariates=["in use"])
    as_list = wattcast.forecast(home.energy_kwh, start=home.start, covariates={"in use": shifts.tolist()})
    assert as_column.forecast.tolist() == pytest.approx(as_list.forecast.tolist())
    assert as_column.notes[1:] == as_list.notes
    with pytest.raises(wattcast.BadInput, match="of the covariate 'in use'"):
        wattcast.forecast(home.energy_kwh, covariates={"in use": shifts[:50]})
    for data, covariates in ((frame, {"in use": shifts}), (home.energy_kwh, ["in use"])):
        with pytest.raises(wattcast.BadInput, match="names its columns"):
            wattcast.forecast(data, covariates=covariates)


def test_a_series_given_as_irradiance_is_not_taken_for_the_temperature(series):
    sun = pd.Series(np.arange(len(series)) % 24 * 20.0, series.index)
    (site, _), _ = read_data(series, DataOptions(), {"irradiance": sun})
    assert list(site.covariates) == ["irradiance"]
    np.testing.assert_array_equal(site.covariates["irradiance"], sun)


def test_days_are_those_of_the_readings_as_they_were_given_and_survive_a_pickle():
    readings = np.tile([0.3, 0.4, 0.9], 56)
    result = wattcast.forecast(readings)
    readings *= 100
    for each in (pickle.loads(pickle.dumps(result)), result):
        assert each.days[0]["total"] == pytest.approx(result.total, rel=1e-4)
        assert f"{result.total:.1f}" in each.summary
