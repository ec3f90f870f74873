"""Forecasts that are too many to hold give the scores that they would if they fitted."""

from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wattcast
from wattcast.fleet.reading import forecasts as reading

pytestmark = pytest.mark.filterwarnings("ignore:.*failed; see")

METERS, DAYS = 48, 14
START = datetime(2026, 1, 5, tzinfo=UTC)
IS_FORECAST = pl.col("time") >= START + timedelta(8)


@pytest.fixture(scope="module")
def readings():
    """The meters are in no order, and each misses some hours."""
    random, times = np.random.default_rng(0), [START + timedelta(hours=at) for at in range(DAYS * 24)]
    meters = pl.DataFrame({"meter": [f"{at:03}" for at in random.permutation(METERS)]})
    rows = meters.join(pl.DataFrame({"time": times}), how="cross", maintain_order="left_right")
    return rows.with_columns(kwh=random.gamma(2, 0.3, len(rows)).round(3)).filter(
        random.random(len(rows)) > 0.01
    )


@pytest.fixture(scope="module")
def forecasts(readings):
    """In order of time. Meter n's are n Wh too high, and those before meter 20 have no band."""
    number = pl.col("meter").cast(int)
    return (
        readings.filter(IS_FORECAST)
        .select(
            "meter",
            "time",
            forecast=(pl.col("kwh") + number / 1000).round(3),
            p10=pl.when(number >= 20).then(pl.col("kwh") // 0.5 * 0.5),
            p90=pl.when(number >= 20).then(0.9),
        )
        .sort("time", "meter")
    )


@pytest.fixture
def both_ways(monkeypatch):
    """Make a call with the usual limits, and again with limits that these forecasts pass."""

    def run(call):
        whole = call()
        with monkeypatch.context() as patch:
            patch.setattr("wattcast.meters.limits.LEAST_ALLOWANCE", 1_300_000)
            patch.setattr(reading, "PART_ROWS", 2000)
            patch.setattr(reading, "read_forecasts", reads := Mock(wraps=reading.read_forecasts))
            patch.setattr("wattcast.fleet.partitions.forecasts.ROWS_AT_ONCE", 1500)
            in_parts = call()
        assert reads.call_count > 3
        return whole, in_parts

    return run


def daily_files(forecasts, folder):
    """Only the title tells when each was issued."""
    for (day,), rows in forecasts.group_by(pl.col("time").dt.date()):
        text = rows.write_csv(separator=";", decimal_comma=True, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        (folder / f"{day:%A}.csv").write_text(f"Issued: {day - timedelta(1)} 10:00\n{text}", "utf-8-sig")


def named_files(forecasts, folder):
    """Only the name tells when each was issued."""
    for (day,), rows in forecasts.group_by(pl.col("time").dt.date()):
        rows.write_parquet(folder / f"fc_{day - timedelta(1):%Y%m%d}_1000.parquet")


def one_file(forecasts, folder):
    issued = pl.col("time").dt.truncate("1d") - timedelta(hours=14)
    forecasts.with_columns(issued=issued).write_csv(folder / "all.csv")


@pytest.mark.parametrize("write", [daily_files, named_files, one_file])
def test_each_meters_scores(readings, forecasts, both_ways, tmp_path, write):
    (folder := tmp_path / "issued").mkdir()
    write(forecasts.filter(pl.col("meter") != "007"), folder)
    readings.filter(pl.col("meter") != "030").write_parquet(path := tmp_path / "readings.parquet")
    whole, in_parts = both_ways(lambda: wattcast.score(folder, path, by="week", timezone="UTC"))
    assert_frame_equal(in_parts.to_polars(), whole.to_polars())
    assert in_parts.failed == whole.failed == {"007": "It has no forecast."}
    assert in_parts.summary == whole.summary
    assert "Forecast, but with no readings: 1 meter ('030')." in in_parts.notes
    assert not any("Nothing tells the issue" in note for note in in_parts.notes)
    own = in_parts.to_polars().filter(name="forecast")
    assert own["bias"].to_list() == pytest.approx((own["meter"].cast(int) / 1000).to_list(), abs=1e-9)


@pytest.mark.parametrize("wanted", [None, "old", "new"])
def test_a_second_model_on_two_meters_is_kept_apart(readings, forecasts, both_ways, wanted):
    old = forecasts.select("meter", "time", "forecast", model=pl.lit("old"))
    new = old.filter(pl.col("meter") < "002").with_columns(pl.col("forecast") + 1, model=pl.lit("new"))
    expected = {(f"{at:03}", "old"): at / 1000 for at in range(METERS if wanted == "old" else 2)}
    expected |= {("000", "new"): 1, ("001", "new"): 1.001}
    for found in both_ways(lambda: wattcast.score(pl.concat([old, new]), readings, forecast_column=wanted)):
        own = found.to_polars().filter(pl.col("name").is_in(["old", "new"]))
        assert {(meter, name): bias for meter, name, bias in own["meter", "name", "bias"].rows()} == (
            pytest.approx({key: it for key, it in expected.items() if wanted in (None, key[1])}, abs=1e-9)
        )
        if wanted is None:
            assert found.failed["002"] == "It has no step that all of 'old', 'new' forecast."


def test_the_sum_of_a_frames_forecasts(readings, forecasts, both_ways):
    whole, in_parts = both_ways(lambda: wattcast.score(forecasts, readings, total=True, issued="10:00"))
    assert_frame_equal(in_parts.to_polars(), whole.to_polars())
    assert in_parts.scores["forecast"].bias == pytest.approx(sum(range(METERS)) / 1000)


def test_meters_whose_forecasts_all_come_before_since_are_listed(readings, forecasts, both_ways):
    some = forecasts.filter((pl.col("meter") > "020") | (pl.col("time") < START + timedelta(13)))
    whole, in_parts = both_ways(lambda: wattcast.score(some, readings, since="2026-01-18"))
    assert in_parts.failed == whole.failed and len(whole.failed) == 21


def test_a_format_that_cannot_be_divided_is_refused(readings, forecasts, both_ways, tmp_path):
    forecasts.write_json(path := tmp_path / "all.json")
    with pytest.raises(wattcast.BadInput, match=r"too many to hold.*Parquet or CSV") as refused:
        both_ways(lambda: wattcast.score(path, readings))
    assert (refused.value.field, refused.value.code) == ("forecasts", "too_large")
