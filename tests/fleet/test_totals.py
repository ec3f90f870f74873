import json
import shutil
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.forecasting.seen import landmarks_of
from wattcast.forecasting.site import Site
from wattcast.runtime.catalog import bundled_folder
from wattcast.runtime.manifest import MANIFEST

HOUR = pl.int_range(pl.len()).over("meter")
NUMBER = pl.col("meter").cast(pl.Int64)


def test_a_complete_fleet_s_total_is_the_forecast_of_its_sum(homes, saved, table_of):
    total, _ = table_of("forecast", saved(homes), "--total")
    summed = homes.group_by("time").agg(pl.sum("kwh")).sort("time")
    assert_frame_equal(total, table_of("forecast", saved(summed))[0], rel_tol=1e-4)


@pytest.mark.parametrize(("minutes", "step"), [((15, 15, 5), 15), ((15, 30, 15), 30), ((15, 60, 30), 60)])
def test_a_total_has_the_days_of_its_sum_at_the_step_that_all_meters_allow(
    rows_of, saved, table_of, tmp_path, minutes, step
):
    fleet = pl.concat(rows_of(str(at), 200, minutes=each) for at, each in enumerate(minutes))
    summed = fleet.group_by(pl.col("time").dt.truncate(f"{step}m")).agg(pl.sum("kwh")).sort("time")
    options = ("--step", 15, "--limit", 3, "--timezone", "Europe/Oslo", "--days-output")
    total, said = table_of("forecast", saved(fleet), "--total", *options, tmp_path / "total.parquet")
    alone, _ = table_of("forecast", saved(summed), *options, tmp_path / "sum.parquet")
    assert_frame_equal(total, alone, rel_tol=1e-3)
    days = pl.read_parquet(tmp_path / "total.parquet")
    assert_frame_equal(days, pl.read_parquet(tmp_path / "sum.parquet"), rel_tol=1e-3, abs_tol=1e-3)
    assert set(days["peak_minutes"]) == {step}
    assert (f"steps of {step} minutes, to suit 1 meter of 3" in said) == (step > 15)


def test_each_group_has_the_steps_of_its_own_meters(rows_of, saved, table_of, tmp_path):
    kinds = {"a": ("new", 15), "b": ("new", 15), "c": ("old", 15), "d": ("old", 60)}
    fleet = pl.concat(
        rows_of(meter, 200, minutes=minutes).with_columns(feeder=pl.lit(feeder))
        for meter, (feeder, minutes) in kinds.items()
    )
    path, days = saved(fleet), tmp_path / "days.csv"
    _, said = table_of("forecast", path, "--group-by", "feeder", "--total", "--days-output", days)
    assert "For 'old': Added up in steps of 60 minutes, to suit 1 meter of 2." in said
    assert dict(pl.read_csv(days)["group", "peak_minutes"].rows()) == {"new": 15, "old": 60, "(total)": 60}

    options = ("--model", "gru", "--step", 15)
    tested, said = table_of("backtest", path, "--group-by", "feeder", *options)
    summed = fleet.filter(feeder="new").group_by("time").agg(pl.sum("kwh")).sort("time")
    assert_frame_equal(tested.drop("group"), table_of("backtest", saved(summed), *options)[0], abs_tol=1e-3)
    assert "Group 'old' failed: Not all meters have steps of 15 minutes" in said


def test_the_band_is_far_narrower_than_the_meters_bands_added_up(homes, saved, table_of):
    total, each = (table_of("forecast", saved(homes), *options)[0] for options in (["--total"], []))
    assert (total["q0.9"] - total["q0.1"]).sum() < 0.4 * (each["q0.9"] - each["q0.1"]).sum()


TROUBLES = {
    "late": lambda homes: homes.filter((NUMBER >= 12) | (HOUR < 370)),
    "most are late": lambda homes: homes.filter((NUMBER >= 24) | (HOUR < 390)),
    "silent for ten days": lambda homes: homes.filter((NUMBER >= 12) | (HOUR < 160)),
    "new": lambda homes: homes.filter((NUMBER >= 12) | (HOUR >= 330)),
    "unreadable": lambda homes: homes.with_columns(kwh=pl.when(NUMBER >= 12).then("kwh")),
    "glitch": lambda homes: homes.with_columns(
        kwh=pl.when(NUMBER == 3, HOUR == 390).then(9000).otherwise("kwh")
    ),
    "clock ahead": lambda homes: homes.with_columns(pl.col("time") + pl.duration(days=400 * (NUMBER == 3))),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_total_does_not_dip(homes, saved, table_of, trouble):
    whole, troubled = (
        table_of("forecast", saved(it), "--total")[0] for it in (homes, TROUBLES[trouble](homes))
    )
    assert troubled["time"].equals(whole["time"])
    assert troubled["mean"].sum() == pytest.approx(whole["mean"].sum(), rel=0.05)


def test_a_meter_that_left_long_ago_is_not_counted(rows_of, saved, table_of):
    staying = pl.concat(rows_of(meter, 900) for meter in "ab")
    total, said = table_of("forecast", saved(pl.concat([staying, rows_of("gone", 200)])), "--total")
    assert_frame_equal(total, table_of("forecast", saved(staying), "--total")[0])
    assert "silent for over 10 days: 1 meter ('gone')" in said


def test_each_group_has_the_total_of_its_own_meters(wattcast, homes, saved, table_of):
    path = saved(
        homes.with_columns(postcode=pl.when(NUMBER < 28).then(pl.format("0{}", NUMBER % 2))), "fleet.csv"
    )
    groups, _ = table_of("forecast", path, "--group-by", "postcode", "--total")
    assert groups["group"].unique(maintain_order=True).to_list() == ["(none)", "00", "01", "(total)"]
    odd, _ = table_of("forecast", saved(homes.filter(NUMBER % 2 == 1, NUMBER < 28)), "--total")
    assert_frame_equal(groups.filter(group="01").drop("group"), odd, rel_tol=1e-4)
    tested = json.loads(wattcast("backtest", path, "--group-by", "postcode", "--format", "json").stdout)
    assert [group["group"] for group in tested["groups"]] == ["(none)", "00", "01"]


def test_the_backtest_finds_the_energy_and_the_band_right_as_meters_join(homes, saved, table_of):
    joining = homes.filter(HOUR >= 10 * NUMBER)
    scores, _ = table_of("backtest", saved(joining), "--total", "--model", "gru")
    (gru,) = scores.filter(pl.col("hour_ahead").is_null(), name="gru").to_dicts()
    assert abs(gru["mean_bias"]) < 0.05 * homes["kwh"].sum() / 400
    assert 0.65 < gru["coverage_80"] < 0.95
    assert gru["gain"] > 0


def test_the_band_allows_for_the_unknown_size_of_unreadable_meters(homes, saved, table_of):
    def band_and_median(fleet):
        total, _ = table_of("forecast", saved(fleet), "--total")
        return (total["q0.9"] - total["q0.1"]).sum() / total["mean"].sum(), total["forecast"]

    mixed = homes.with_columns(pl.mean("kwh").over("time") * (1 + 9 * (NUMBER % 2)))
    complete, median = band_and_median(mixed.filter(NUMBER < 10))
    partial, scaled_median = band_and_median(mixed.with_columns(kwh=pl.when(NUMBER < 10).then("kwh")))
    assert scaled_median.to_list() == pytest.approx((3 * median).to_list(), rel=1e-3)
    # Sizes of 1 and 10 leave the total of 30 meters uncertain by 22%, or 2.56 times that over the band.
    # They tell as much as six equal meters would, which adds half to the variance.
    assert (partial**2 - complete**2) ** 0.5 == pytest.approx(2.56 * 0.22 * 1.5**0.5, rel=0.1)


def test_the_band_allows_for_how_late_meters_may_have_changed(homes, saved, table_of):
    day = (HOUR // 24 + NUMBER) % 2  # so each day, half of the homes are up and the total stays level
    swinging = homes.with_columns(pl.mean("kwh").over("time") * (0.2 + 1.6 * day))
    late = swinging.filter((NUMBER >= 16) | (HOUR < 376))
    complete, partial = (table_of("forecast", saved(it), "--total")[0] for it in (swinging, late))
    widths = [(it["q0.9"] - it["q0.1"]).sum() / it["mean"].sum() for it in (complete, partial)]
    # 16 of 30 homes, each about 0.9 of its usual day up or down; the evening peak weighs on the scale.
    assert (widths[1] ** 2 - widths[0] ** 2) ** 0.5 == pytest.approx(2.56 * 4 * 0.9 / 30, rel=0.4)


def later(rows, hours):
    return rows.with_columns(pl.col("time") + pl.duration(hours=hours))


WRONG_DATES = {
    "tomorrow": (2, lambda rows: later(rows.tail(1), 30)),
    "a day of next year": (3, lambda rows: later(rows.tail(24), 8760)),
    "years ago": (10, lambda rows: later(rows.tail(1), -80_000)),
    "1970": (3, lambda rows: rows.tail(1).with_columns(time=datetime(1970, 1, 1, tzinfo=UTC))),
    "the year 2300": (3, lambda rows: later(rows.tail(1), 2_400_000)),
    "every meter's": (4, lambda rows: later(rows.filter(HOUR == 399), 700)),
}


@pytest.mark.parametrize("case", WRONG_DATES)
def test_a_wrong_date_moves_nothing(homes, saved, table_of, case):
    meters, wrong_rows = WRONG_DATES[case]
    few = homes.filter(meters > NUMBER)
    wrong = pl.concat([few, wrong_rows(few)])
    assert_frame_equal(*(table_of("forecast", saved(it), "--total")[0] for it in (wrong, few)))


def test_a_glitch_in_a_new_meter_does_not_reach_the_total(homes, saved, table_of):
    fleet = homes.filter((NUMBER > 0) | (HOUR >= 360))
    glitched, gap = (
        fleet.with_columns(kwh=pl.when((NUMBER > 0) | (HOUR != 20)).then("kwh").otherwise(it))
        for it in (65535, None)
    )
    assert_frame_equal(*(table_of("forecast", saved(it), "--total")[0] for it in (glitched, gap)))


def test_json_names_who_was_estimated_or_left_out(wattcast, homes, saved):
    fleet = homes.filter(NUMBER < 6, (NUMBER != 1) | (HOUR < 300), (NUMBER != 2) | (HOUR < 60))
    fleet = fleet.with_columns(kwh=pl.when(NUMBER != 3).then("kwh"))
    answer = json.loads(wattcast("forecast", saved(fleet), "--total", "--format", "json").stdout)
    assert answer["meters"] == {
        "counted": 5,
        "estimated": ["0001"],
        "unreadable": ["0003"],
        "left_out": ["0002"],
    }
    assert any(note.startswith("Left out") and "'0002'" in note for note in answer["notes"])


@pytest.mark.parametrize("observed", [[], ["--observed-temperature"]], ids=["past weather", "observed"])
def test_the_backtest_has_the_weather_and_the_caveats_of_the_sum_s(wattcast, homes, saved, observed):
    warmth = 5 + 8 * (HOUR / 17).sin()
    fleet = homes.filter(NUMBER < 3, HOUR < 230).with_columns(
        kwh=pl.col("kwh") + (15 - warmth) / 4, temperature=warmth
    )
    weather = saved(fleet.filter(NUMBER == 0).select("time", "temperature"), "weather.csv")
    options = [
        "--model",
        "gru",
        "--timezone",
        "Europe/Oslo",
        "--temperature",
        weather,
        "--format",
        "json",
        *observed,
    ]
    summed = saved(fleet.group_by("time").agg(pl.sum("kwh")).sort("time"), "sum.parquet")
    alone = json.loads(wattcast("backtest", summed, *options).stdout)
    total = json.loads(wattcast("backtest", saved(fleet.drop("temperature")), "--total", *options).stdout)
    assert total["notes"] == alone["notes"] and any("weather forecast" in note for note in total["notes"])
    assert total["scores"][0]["mae"] == pytest.approx(alone["scores"][0]["mae"], rel=1e-3)


def test_the_backtest_skips_the_hours_of_a_meter_that_a_model_was_trained_on(
    wattcast, homes, saved, tmp_path
):
    shutil.copytree(bundled_folder("gru"), folder := tmp_path / "models/ours")
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["training"]["seen"] = landmarks_of([Site(homes.filter(NUMBER == 1)["kwh"].head(300).to_numpy())])
    (folder / MANIFEST).write_text(json.dumps(manifest))
    options = ("--total", "--models", folder.parent, "--model", "ours", "--format", "json")
    answer = json.loads(wattcast("backtest", saved(homes.filter(NUMBER < 3)), *options).stdout)
    assert datetime.fromisoformat(answer["first"]) == homes["time"][300]
