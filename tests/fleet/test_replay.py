"""A daily routine, replayed for each meter of a fleet, for its total and for its groups."""

import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.fleet.totals import portfolio

SITE = ("--timezone", "Europe/Amsterdam", "--model", "gru")
ROUTINE = (*SITE, "--day", "tomorrow", "--issued", "10:00", "--delay", 24, "--since", "2026-03-28")
KNOWN_UNTIL = datetime(2026, 3, 27, 9, tzinfo=UTC)  # for Sunday 29 March, which has 23 hours
SUNDAY = pl.col("time").dt.date() == date(2026, 3, 29)
CLOSE = {"check_dtypes": False, "abs_tol": 1e-5, "rel_tol": 1e-4}


@pytest.fixture(scope="module")
def street(rows_of):
    """Four homes on two feeders up to 1 April. One was late on Friday, and one moved in later."""
    start = datetime(2026, 2, 20, tzinfo=UTC)
    rows = pl.concat(rows_of(meter, 40 * 24, start, 30) for meter in "abcd")
    late = (pl.col("meter") == "b") & pl.col("time").is_between(
        KNOWN_UNTIL - timedelta(hours=5), KNOWN_UNTIL, "left"
    )
    absent = (pl.col("meter") == "d") & (pl.col("time") < KNOWN_UNTIL + timedelta(hours=3))
    return rows.filter(~late & ~absent).with_columns(
        feeder=pl.col("meter").replace({"a": "x", "b": "x", "c": "y", "d": "y"})
    )


@pytest.fixture
def replayed(saved, table_of, tmp_path):
    def run(rows, *words):
        scores, _ = table_of(
            "backtest", saved(rows), *ROUTINE, *words, "--forecasts", tmp_path / "all.parquet"
        )
        return scores, pl.read_parquet(tmp_path / "all.parquet")

    return run


@pytest.mark.parametrize("words", [(), ("--total",), ("--total", "--group-by", "feeder")])
def test_it_replays_what_forecast_gave_from_that_days_export(street, saved, table_of, replayed, words):
    _, forecasts = replayed(street, *words)
    export = saved(street.filter(pl.col("time") < KNOWN_UNTIL), "export.parquet")
    expected, _ = table_of("forecast", export, *SITE, "--day", "2026-03-29", *words)
    assert_frame_equal(forecasts.filter(SUNDAY).drop("issued", "model", "actual"), expected, **CLOSE)


def test_later_readings_and_meters_change_no_groups_forecast(street, replayed):
    later = pl.col("time") >= KNOWN_UNTIL
    changed = street.filter(~later | (pl.col("meter") != "d")).with_columns(
        kwh=pl.col("kwh") * (1 + 4 * later)
    )
    before, after = (replayed(it, "--total", "--group-by", "feeder")[1] for it in (street, changed))
    assert_frame_equal(before.filter(SUNDAY).drop("actual"), after.filter(SUNDAY).drop("actual"), **CLOSE)
    assert (before["forecast"] != after["forecast"]).any()


def test_many_groups_are_added_up_in_several_passes_to_the_same_scores(street, replayed, monkeypatch):
    at_once, _ = replayed(street, "--group-by", "feeder")
    monkeypatch.setattr(portfolio, "MOST_BYTES_HELD", 1)
    assert_frame_equal(replayed(street, "--group-by", "feeder")[0], at_once, **CLOSE)


def test_each_meter_is_scored_by_period_as_it_is_alone_and_all_are_pooled(street, saved, wattcast, replayed):
    scores, forecasts = replayed(street, "--by", "week")
    words = ("backtest", saved(street), *ROUTINE, "--by", "week")
    alone = json.loads(wattcast(*words, "--meter", "b", "--history-days", 28, "--format", "json").stdout)
    own = scores.filter(meter="b", name="gru")
    assert own["period"].to_list() == [None, date(2026, 3, 23), date(2026, 3, 30)]
    assert own["mae"].to_list() == pytest.approx(
        [it["scores"][0]["mae"] for it in (alone, *alone["periods"])]
    )
    assert own["peak_mae"][0] == pytest.approx(alone["scores"][0]["day_peak"]["mae"])
    last_week = forecasts.filter(pl.col("time").dt.date() >= date(2026, 3, 30))
    assert (
        f"2026-03-30    {(last_week['forecast'] - last_week['actual']).abs().mean():.3f}"
        in wattcast(*words).stdout
    )


def test_groups_get_the_same_scores_in_every_format(street, saved, wattcast, table_of):
    words = ("backtest", saved(street), *ROUTINE, "--group-by", "feeder")
    scores, _ = table_of(*words)
    assert_frame_equal(pl.read_csv(wattcast(*words, "--format", "csv").stdout_bytes), scores, **CLOSE)
    document = json.loads(wattcast(*words, "--format", "json").stdout)
    overall = scores.filter(pl.col("hour_ahead").is_null(), name="gru").select("group", "mae")
    assert [(it["group"], it["scores"][0]["mae"]) for it in document["groups"]] == overall.rows()
    assert document["group_by"] == "feeder" and "only 4 days" in document["notes"][-1]


@pytest.mark.parametrize("words", [(), ("--total",)])
def test_a_mended_counter_gives_nothing_of_its_next_reading_away(rows_of, replayed, words):
    """Meter b repeats its reading at the last known hour. So does c, whose odd row has it read alone."""
    rows = pl.concat(rows_of(meter, 12 * 24, datetime(2026, 3, 18, tzinfo=UTC)) for meter in "abc")
    level = (pl.col("kwh").clip(0.2, 0.3).cum_sum() + 5000).over("meter")
    repeats = (pl.col("time") == KNOWN_UNTIL) & (pl.col("meter") != "a")
    rows = rows.with_columns(kwh=pl.when(repeats).then(level.shift()).otherwise(level))
    rows = pl.concat([rows, rows.filter(meter="c")[5].with_columns(pl.col("time") + timedelta(minutes=1))])
    before, after = (
        replayed(rows.with_columns(pl.col("kwh") + more * (pl.col("time") > KNOWN_UNTIL)), *words)[1].filter(
            SUNDAY
        )
        for more in (0, 0.2)
    )
    assert_frame_equal(before, after, abs_tol=1e-6)
    assert len(before) == 23 * (1 if words else 3)
