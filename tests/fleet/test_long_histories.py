"""Meters are forecast from four weeks unless more is asked for. Totals read everything."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.fleet.output import Output
from wattcast.fleet.run_backtest import backtest_fleet
from wattcast.fleet.run_forecast import forecast_totals
from wattcast.fleet.sources.detection import find_fleet
from wattcast.fleet.sources.files import Inputs
from wattcast.fleet.totals import backtests
from wattcast.options import BacktestOptions, FleetOptions, ForecastOptions, ReadOptions
from wattcast.runtime.manifest import MANIFEST

CLASSIC = Path(__file__).parents[1] / "runtime/format-1/classic"
HOURS = 3000
HOUR = ((pl.col("time") - pl.col("time").min()).dt.total_minutes() // 60).alias("hour")
SEASON = 2 + (HOUR / 500).cos()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder with the model `long`, a small network that is told to read two years."""
    shutil.copytree(CLASSIC, folder := tmp_path_factory.mktemp("models") / "long")
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"history_hours": 17_520}))
    return folder.parent


@pytest.fixture(scope="module")
def seasonal(rows_of):
    fleet = pl.concat(rows_of(meter, HOURS + 24) for meter in "abcd")
    return fleet.with_columns(
        kwh=pl.when(HOUR < HOURS).then(SEASON * (1 + pl.col("kwh") / 4)), guests=pl.col("kwh") * 10
    )


@pytest.fixture
def total_of(saved, models, tmp_path):
    def run(fleet, job=forecast_totals, options=ForecastOptions):
        inputs = Inputs((saved(fleet),), ReadOptions(covariates=["guests"]))
        files = find_fleet(inputs, FleetOptions(total=True))
        (report,) = job(files, options(model="long"), Output(tmp_path / "out"), models).reports.values()
        return report

    return run


def by_hour(fleet):
    return fleet.group_by("time").agg(pl.sum("kwh"), pl.mean("guests")).sort("time")


def test_meters_are_cut_to_four_weeks_unless_told(rows_of, saved, table_of, models):
    path = saved(pl.concat([rows_of("long", 1000).filter(HOUR != 100), rows_of("short", 672)]))

    def forecast(*options):
        table, said = table_of("forecast", path, "--models", models, "--model", "long", *options)
        return table.head(24).drop("meter", strict=False), said

    (usual, said), (told, said_if_told) = forecast(), forecast("--history-days", 730)
    assert "only the latest 28 days, to be quick: 1 meter. --history-days 730" in said
    assert "28 days" not in said_if_told and "With gaps" in said_if_told and "With gaps" not in said
    alike = {"check_dtypes": False, "rel_tol": 1e-4, "abs_tol": 1e-5}
    assert_frame_equal(usual, forecast("--meter", "long", "--history-days", 28)[0], **alike)
    assert_frame_equal(told, forecast("--meter", "long")[0], **alike)


def test_a_total_has_all_the_past_of_the_meters_that_are_left_and_their_mean_covariate(seasonal, total_of):
    site = total_of(seasonal.filter((pl.col("meter") != "d") | (HOUR < 2000))).outlook.site
    expected = by_hour(seasonal.filter(pl.col("meter") != "d"))
    np.testing.assert_allclose(site.load, expected["kwh"][:HOURS], rtol=1e-5)
    np.testing.assert_allclose(site.covariates["guests"][: HOURS + 24], expected["guests"], rtol=1e-5)


@pytest.mark.parametrize("lacking", [HOUR < 2000, HOUR >= HOURS - 100], ids=["new", "late"])
def test_what_a_meter_lacks_follows_the_season(seasonal, total_of, lacking):
    load = total_of(seasonal.filter(~((pl.col("meter") == "d") & lacking))).outlook.site.load
    expected = by_hour(seasonal)["kwh"][:HOURS].to_numpy()
    np.testing.assert_allclose(*(it.reshape(-1, 100).sum(axis=1) for it in (load, expected)), rtol=0.12)


def test_a_backtest_gives_each_moment_the_past_of_the_meters_it_had(seasonal, total_of, monkeypatch):
    real_moments, sites = backtests.moments_of, []

    def watched(*given):
        for moment in real_moments(*given):
            sites.append(moment.known)
            yield moment

    monkeypatch.setattr(backtests, "moments_of", watched)
    monkeypatch.setattr(backtests, "MOST_ORIGINS", 10)
    total_of(seasonal.filter((pl.col("meter") != "d") | (HOUR < 1500)), backtest_fleet, BacktestOptions)
    known = {int(site.end.timestamp() - seasonal["time"][0].timestamp()) // 3600: site.load for site in sites}
    before, after = max(it for it in known if it <= 1500), max(known)
    for hours, meters in ((before, "abcd"), (after, "abc")):
        expected = by_hour(seasonal.filter(pl.col("meter").is_in(list(meters))))["kwh"][:hours]
        np.testing.assert_allclose(known[hours][-hours:], expected, rtol=1e-5)
    assert before > 1000 and after > 2900
