"""The Python calls on frames of many series."""

import io
import pickle
import tempfile
from datetime import datetime, time, timedelta
from uuid import UUID
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import wattcast
from wattcast.cli.main import main

ZONE = "Europe/Amsterdam"
HOURS = 21 * 24
IDS = (2, 7, 10)  # whose order as text differs


@pytest.fixture(scope="module")
def meters(home):
    times = pl.datetime_range(home.start, home.start + timedelta(hours=HOURS - 1), "1h", eager=True)
    return pl.concat(
        pl.DataFrame(
            {"meter_id": meter, "time": times, "kwh": home.energy_kwh[meter * 24 :][:HOURS]}
        ).with_columns(feeder=pl.lit("north" if meter < 10 else "south"))
        for meter in IDS
    )


def as_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def by_command(verb, frame, tmp_path, *options):
    frame.write_parquet(tmp_path / "fleet.parquet")
    done = CliRunner().invoke(main, [verb, str(tmp_path / "fleet.parquet"), "--format", "parquet", *options])
    assert done.exit_code == 0, done.output
    return pl.read_parquet(io.BytesIO(done.stdout_bytes))


def with_own_ids(rows):
    return rows.cast({"meter": pl.Int32}).sort("meter", maintain_order=True)


def texts_drawn(result):
    return "".join(ElementTree.fromstring(result._repr_mimebundle_()["image/svg+xml"]).itertext())


@pytest.mark.parametrize("layout", ["by meter", "shuffled and lazy"])
def test_a_frame_gives_the_commands_rows_with_its_own_ids(meters, tmp_path, layout, monkeypatch):
    expected = with_own_ids(by_command("forecast", meters, tmp_path, "--country", "NL", "--hours", "5"))
    data = meters if layout == "by meter" else meters.sample(fraction=1, shuffle=True, seed=0).lazy()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    assert_frame_equal(wattcast.forecast(data, country="NL", hours=5).to_polars(), expected)


def test_each_of_many_partitions_meters_gets_its_own_forecast(meters):
    one = meters.filter(meter_id=2).drop("meter_id")
    many = pl.DataFrame({"meter_id": range(150, 0, -1)}).join(one, how="cross", maintain_order="left_right")
    nameless = one.head(3).select(pl.lit(None, pl.Int64).alias("meter_id"), pl.all())
    for data in (many, pl.concat([many, nameless])):
        result = wattcast.forecast(data.with_columns(pl.col("kwh") * pl.col("meter_id")), hours=1)
        rows = result.to_polars()
        assert rows["meter"].to_list() == list(range(1, 151))
        np.testing.assert_allclose(rows["mean"] / rows["meter"], wattcast.forecast(one).mean[0], rtol=1e-3)
    assert "Left out 3 rows with no meter id." in result.notes


@pytest.mark.parametrize("ids", ["Int64", "str", "category", "uuid", "index", "series"])
def test_nixtlas_layout_joins_to_its_result(meters, ids):
    data = as_pandas(meters.select(unique_id="meter_id", ds="time", y="kwh", kwh=pl.col("kwh") * 9))
    data["ds"] = data["ds"].dt.tz_localize(None)
    if ids == "uuid":
        data["unique_id"] = [UUID(int=it) for it in data["unique_id"]]
    data = data if ids in ("uuid", "index", "series") else data.astype({"unique_id": ids})
    past = data[data["ds"] < data["ds"].max() - pd.Timedelta(hours=23)]
    past = {"index": past.set_index("unique_id"), "series": past.set_index(["unique_id", "ds"])["y"]}.get(
        ids, past
    )
    rows = wattcast.forecast(past, timezone=ZONE).to_pandas()
    assert list(rows) == ["meter", "time", "forecast", "mean", "baseline", "q0.1", "q0.9"]
    assert rows["meter"].dtype == data["unique_id"].dtype
    joined = rows.merge(data, left_on=["meter", "time"], right_on=["unique_id", "ds"])
    assert len(joined) == 3 * 24 and joined["mean"].sum() == pytest.approx(joined["y"].sum(), rel=0.4)


@pytest.mark.parametrize("zone", [ZONE, "UTC", "+05:30"])
def test_a_pandas_series_has_the_forecast_that_it_has_alone(meters, zone):
    data = as_pandas(meters)
    data["time"] = data["time"].dt.tz_localize(None).dt.tz_localize(zone)
    rows = wattcast.forecast(data).to_pandas()
    alone = wattcast.forecast(data[data["meter_id"] == 7]).to_pandas()
    assert alone["time"].dt.tz == data["time"].dt.tz
    among = rows[rows["meter"] == 7].drop(columns="meter").reset_index(drop=True)
    pd.testing.assert_frame_equal(among, alone, check_dtype=False, rtol=1e-4)


def test_covariates_and_their_future_rows_reach_each_meter(meters):
    last = meters["time"].max() - timedelta(hours=24)
    data = meters.with_columns(guests=pl.col("kwh").round(), kwh=pl.when(pl.col("time") <= last).then("kwh"))
    weather = data.filter(meter_id=2).select("time", temperature=5 + pl.col("time").dt.hour() / 2)
    options = {"covariates": ["guests"], "temperature": weather}
    rows = wattcast.forecast(data, **options).to_polars().filter(meter=7)
    np.testing.assert_allclose(rows["mean"], wattcast.forecast(data, meter=7, **options).mean, rtol=1e-4)
    for name in options:
        assert not np.allclose(rows["mean"], wattcast.forecast(data, meter=7, **{name: options[name]}).mean)


def test_totals_and_groups_are_the_commands(meters, tmp_path):
    expected = by_command("forecast", meters, tmp_path, "--total", "--group-by", "feeder")
    groups, total = (wattcast.forecast(meters, total=True, group_by=it) for it in ("feeder", None))
    assert_frame_equal(groups.to_polars(), expected)
    assert list(groups) == ["north", "south", "(total)"]
    np.testing.assert_allclose(total.mean, groups["(total)"].mean, rtol=1e-4)
    assert groups.to_pandas(days=True)["total"].iloc[-1] == pytest.approx(total.days[0]["total"], rel=1e-4)
    assert "north" in texts_drawn(groups) and "Expected total" in texts_drawn(total)


def test_a_fleets_days_are_of_the_frame_as_it_was_given(meters):
    data = as_pandas(meters)
    result = wattcast.forecast(data)
    data.loc[:, "kwh"] *= 100
    sums = result.to_polars().group_by("meter").agg(pl.sum("mean")).sort("meter")
    for each in (pickle.loads(pickle.dumps(result)), result, wattcast.forecast(meters, limit_kw=2)):
        np.testing.assert_allclose(each.to_polars(days=True)["total"], sums["mean"], rtol=1e-4)
    assert "chance_over_limit" in each.to_pandas(days=True)


def test_a_failed_meter_warns_and_stops_nothing(meters):
    data = meters.filter((pl.col("meter_id") != 7) | (pl.int_range(pl.len()) % HOURS < 30))
    with pytest.warns(UserWarning, match="1 meter failed") as caught:
        result = wattcast.forecast(data)
    assert caught[0].filename == __file__
    assert list(result.failed) == [7] and "needs 48" in result.failed[7]
    assert result.to_polars()["meter"].unique().to_list() == [2, 10]


def test_a_backtest_has_each_meters_rows_and_pooled_scores(meters, tmp_path):
    result = wattcast.backtest(meters, model="gru", day="today")
    rows = result.to_polars()
    assert_frame_equal(
        rows, with_own_ids(by_command("backtest", meters, tmp_path, "--model=gru", "--day=today"))
    )
    assert result.scores["gru"].mae == pytest.approx(rows.filter(name="gru")["mae"].mean(), rel=0.01)


def test_a_replay_scored_again_has_the_same_errors(meters):
    routine = {"day": "tomorrow", "issued": time(10), "delay": timedelta(hours=24), "model": "gru"}
    data = as_pandas(meters)
    replay = wattcast.backtest(data, forecasts=True, by="week", **routine)
    issued = replay.to_pandas(forecasts=True)
    assert set(issued["meter"]) == set(IDS) and set(issued["issued"].dt.hour) == {10}
    scored = wattcast.score(issued, data, by="week")
    assert scored.scores["gru"].mae == pytest.approx(replay.scores["gru"].mae, rel=1e-5)
    assert list(scored.periods) == list(replay.periods) != []
    assert scored.to_polars()["meter"].unique(maintain_order=True).to_list() == list(IDS)
    assert "Gain of gru" in texts_drawn(replay) and "worst day" in texts_drawn(scored)


def test_each_group_keeps_its_replayed_forecasts(meters):
    groups = wattcast.backtest(meters, group_by="feeder", day="today", model="gru")
    alone = wattcast.backtest(meters.filter(meter_id=10), day="today", model="gru")
    rows = groups.to_polars(forecasts=True).filter(group="south").drop("group")
    assert_frame_equal(
        rows.select("time", "actual"), alone.to_polars(forecasts=True).select("time", "actual")
    )
    assert "feeder: south" in texts_drawn(groups.plot(groups=["south"]))


@pytest.mark.parametrize("many", [True, False])
def test_results_of_forecast_are_scored_where_they_have_readings(meters, many):
    data, end = meters if many else meters.filter(meter_id=7), meters["time"].max()
    results = [wattcast.forecast(data.filter(pl.col("time") <= end - timedelta(hours=it))) for it in (44, 20)]
    scored = wattcast.score(results, data)
    keys = {"left_on": ["meter", "time"], "right_on": ["meter_id", "time"]} if many else {"on": "time"}
    joined = pl.concat(it.to_polars() for it in results).join(data, **keys)
    assert (scored.hours_scored, scored.hours_without_reading) == (len(joined), len(joined) / 11)
    assert next(iter(scored.scores.values())).mae == pytest.approx(
        (joined["forecast"] - joined["kwh"]).abs().mean()
    )


def test_nixtlas_forecasts_are_scored_by_model(meters):
    data = meters.select(unique_id="meter_id", ds=pl.col("time").dt.replace_time_zone(None), y="kwh")
    theirs = data.group_by("unique_id").tail(24).select("unique_id", "ds", MSTL=pl.col("y") + 0.25, Naive=0.3)
    scored = wattcast.score(as_pandas(theirs), as_pandas(data), timezone=ZONE)
    assert (scored.scores["MSTL"].mae, scored.scores["MSTL"].bias) == pytest.approx((0.25, 0.25))


def test_check_finds_the_meter_that_was_left_on(meters):
    night = (pl.col("time").dt.date() == meters["time"].max().date()) & (pl.col("time").dt.hour() < 6)
    data = meters.with_columns(pl.col("kwh") + 3 * (night & (pl.col("meter_id") == 7)))
    many, one = wattcast.check(as_pandas(data)), wattcast.check(data, meter=7)
    assert many.unusual and one.unusual and many.findings[0] == {"meter": 7} | one.findings[0]
    assert one.findings[0]["excess"] == pytest.approx(18, rel=0.15)
    assert many.summary in texts_drawn(many) and not wattcast.check(meters, meter=7).unusual
    assert "7: left on" in texts_drawn(many)


def test_a_chart_draws_the_chosen_meters_and_keeps_ids_as_text(meters, tmp_path):
    data = meters.with_columns(pl.format("<b>{}</b>", "meter_id").alias("meter_id"))
    result = wattcast.forecast(data, step_minutes=30)
    chart = result.plot(tmp_path / "chart.svg", meters=["<b>7</b>"])
    (panel,) = chart.spec["concat"]
    drawn = pl.DataFrame(panel["data"]["values"], infer_schema_length=None).sort("time")
    assert drawn["time"].diff().drop_nulls().unique().to_list() == [30 * 60_000]
    assert (
        drawn["Forecast"].drop_nulls().to_list()
        == result.to_polars().filter(meter="<b>7</b>")["mean"].to_list()
    )
    assert drawn["History"].sum() == pytest.approx(meters.filter(meter_id=7)["kwh"].tail(48).sum())
    assert "<b>7</b>" in "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    with pytest.raises(wattcast.BadInput, match="has no '8'"):
        result.plot(meters=[8])


def test_a_folder_is_a_fleet_and_starts_no_process(meters, tmp_path, monkeypatch):
    """A process would import the caller's script, and so run it again."""
    meters.write_csv(tmp_path / "all.csv")
    monkeypatch.setattr("wattcast.fleet.run.PROCESS_WORTHY_ROWS", 0)
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 2)
    monkeypatch.delattr("wattcast.fleet.workers.local.process_pool")
    rows = wattcast.backtest(tmp_path, model="gru", day="today").to_polars()
    assert set(rows["meter"]) == {"2", "7", "10"}


@pytest.mark.parametrize(
    ("data", "options", "field"),
    [
        ([1.0] * 200, {"total": True}, "total"),
        (None, {"group_by": "region"}, "group_by"),
        (None, {"meter_column": "site"}, "meter_column"),
        (None, {"meter": 7, "total": True}, "meter"),
        (None, {"meter": 8}, "meter"),
        (pl.DataFrame({"time": [datetime(2026, 1, 1)], "kwh": 1}), {"total": True}, "meter_column"),
        (pl.DataFrame(schema={"id": str, "time": datetime, "kwh": float}), {"meter_column": "id"}, "file"),
    ],
)
def test_a_wrong_choice_of_meters_names_its_field(meters, data, options, field):
    with pytest.raises(wattcast.BadInput) as caught:
        wattcast.forecast(meters if data is None else data, **options)
    assert caught.value.field == field


@pytest.mark.parametrize("call", [wattcast.forecast, wattcast.check])
def test_a_failed_group_warns_and_stops_nothing(meters, call):
    data = meters.filter((pl.col("feeder") == "north") | (pl.int_range(pl.len()) % HOURS < 8 * 24))
    with pytest.warns(UserWarning, match="^1 group failed.*'south'"):
        result = call(data, group_by="feeder")
    assert result.failed == {"south": "None of its meters has a recent reading."}


def test_a_replay_of_groups_is_scored_as_it_is(meters):
    replay = wattcast.backtest(meters, model="gru", day="today", group_by="feeder")
    scored = wattcast.score(replay, meters, group_by="feeder")
    for group in ("north", "south"):
        assert scored[group].scores["gru"].mae == pytest.approx(replay[group].scores["gru"].mae, rel=1e-4)
    with pytest.raises(wattcast.BadInput, match="holds no forecasts"):
        wattcast.score(scored, meters, group_by="feeder")


@pytest.mark.parametrize(
    "ids", [pl.col("meter_id"), pl.format("in {}x", "meter_id")], ids=["numbers", "text"]
)
def test_ids_of_an_unknown_name_lead_to_the_option_that_names_them(meters, ids, tmp_path):
    data = meters.select(ids.alias("shop"), "time", "kwh")
    with pytest.raises(wattcast.BadInput, match="`meter_column`"):
        wattcast.forecast(data)
    data.write_csv(tmp_path / "shops.csv")
    assert "--meter-column" in CliRunner().invoke(main, ["check", str(tmp_path / "shops.csv")]).stderr
    assert wattcast.forecast(data, meter_column="shop").to_polars()["meter"].n_unique() == 3


def test_one_sites_unclear_columns_are_not_taken_for_ids(meters):
    data = meters.filter(meter_id=2).select("time", a="kwh", b=pl.col("kwh").reverse())
    with pytest.raises(wattcast.BadInput, match="could be any") as refused:
        wattcast.forecast(data)
    assert "meter_column" not in str(refused.value)


def test_one_sites_forecasts_past_the_limit_are_refused_whatever_their_files_size(meters, monkeypatch):
    monkeypatch.setattr("wattcast.meters.limits.LEAST_ALLOWANCE", 50_000)
    site = meters.filter(meter_id=2).select("time", "kwh")
    with pytest.raises(wattcast.BadInput, match="too many to hold") as refused:
        wattcast.score(site.rename({"kwh": "forecast"}), site)
    assert (refused.value.field, refused.value.code) == ("forecasts", "too_large")


@pytest.mark.parametrize(
    "ids", [pl.col("meter_id"), pl.format("in {}x", "meter_id")], ids=["numbers", "text"]
)
def test_one_meter_is_scored_on_its_own_forecasts_whatever_the_ids_column_is_called(meters, ids):
    readings = meters.select(ids.alias("shop"), "time", "kwh")
    vendor = meters.select(ids.alias("shop"), "time", forecast=pl.col("kwh") + pl.col("meter_id"))
    result = wattcast.score(vendor, readings, meter_column="shop", meter=readings["shop"][HOURS])
    assert list(result.scores) == ["forecast", "yesterday", "last week", "seven-day mean"]
    assert result.scores["forecast"].mae == pytest.approx(7)
