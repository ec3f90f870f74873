"""A meter in a fleet gets the forecast that its own file gets from four weeks."""

from datetime import UTC, datetime
from uuid import UUID

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

ZONE = ("--timezone", "Europe/Amsterdam")
AUTUMN, SPRING = datetime(2025, 10, 15, tzinfo=UTC), datetime(2026, 3, 18, tzinfo=UTC)
ROW = pl.int_range(pl.len())
LOCAL = pl.col("time").dt.convert_time_zone("Europe/Amsterdam")


@pytest.fixture
def same_as_alone(saved, table_of, tmp_path):
    def check(fleet, suffix, *options, read_alone=0, days=False, **settings):
        def tables(rows, name):
            path = tmp_path / f"{name}-days.parquet"
            asked = ["--days-output", path] * days + ["--history-days", 28] * (name == "alone")
            found, said = table_of("forecast", saved(rows, f"{name}.{suffix}", **settings), *options, *asked)
            return [found, *([pl.read_parquet(path)] if days else [])], said

        together, said = tables(fleet, "fleet")
        for (meter,), rows in fleet.group_by("meter"):
            for table, alone in zip(together, tables(rows.drop("meter"), "alone")[0], strict=True):
                mine = table.filter(meter=meter).drop("meter")
                assert_frame_equal(mine, alone.cast(mine.schema), rel_tol=1e-4, abs_tol=1e-5)
        assert f"slower: {read_alone} meter" in said if read_alone else "slower" not in said

    return check


def untidy(rows_of, start):
    def rows(meter, minutes=15, hours=300):
        return rows_of(meter, hours, start, minutes)

    return pl.concat(
        [
            rows("plain"),
            rows("hourly", 60),
            rows("long", 30, 700),
            rows("ends before the change", 60, 255),
            rows("gaps").filter(ROW % 97 != 5, ~ROW.is_between(1050, 1062)),
            rows("partial hours").slice(1, 1197),
            rows("blanks").with_columns(kwh=pl.when(ROW % 50 != 7).then("kwh")),
            pl.concat([rows("repeats"), rows("repeats").slice(900, 9)]).sort("time"),
        ]
    )


def test_gaps_repeats_and_partial_hours_in_shuffled_rows(rows_of, same_as_alone):
    fleet = untidy(rows_of, AUTUMN).sample(fraction=1, shuffle=True, seed=0)
    same_as_alone(fleet, "parquet", *ZONE, "--country", "NL", "--hours", 40)


@pytest.mark.parametrize(
    "options",
    [
        ("--step", 15, "--limit", 1.5),
        ("--step", 30, "--day", "2025-10-26"),
        ("--quantiles", 0.25, "--hours", 40),
    ],
    ids=["quarters", "half hours of a long day", "hours"],
)
def test_steps_days_and_covariates(rows_of, same_as_alone, options):
    def rows(meter, minutes, readings, **changes):
        known = {"open": LOCAL.dt.hour() > 7, "price": (ROW / 9).sin(), "irradiance": ROW % 70 * 9.0}
        table = rows_of(meter, 300, AUTUMN, minutes).with_columns(**known | changes)
        return table.with_columns(pl.when(readings > ROW).then("kwh"))

    fleet = pl.concat(
        [
            rows("quarters", 15, 1000),
            rows("an hour has begun", 15, 1001),
            rows("never open or shut", 15, 1000, open=pl.lit(None, pl.Boolean)),
            rows("gaps", 5, 3008).filter(ROW % 401 != 7),
            rows("half hours", 30, 481),
            rows("hours", 60, 260),
        ]
    )
    known = ("--covariate", "open", "--covariate", "price", "--closed", "2025-10-20/2025-10-21")
    same_as_alone(fleet, "csv", *ZONE, *known, *options, days=True)


@pytest.mark.parametrize("start", [AUTUMN, SPRING], ids=["autumn", "spring"])
def test_wall_clock_text_across_a_clock_change(rows_of, same_as_alone, start):
    fleet = untidy(rows_of, start).sort("time", maintain_order=True)
    german = fleet.select(
        "meter", Datum=LOCAL.dt.strftime("%d.%m.%Y"), Zeit=LOCAL.dt.strftime("%H:%M"), kWh="kwh"
    )
    same_as_alone(german, "csv", *ZONE, separator=";", decimal_comma=True)


def test_power_stamped_at_the_end_in_a_zone_on_the_half_hour(rows_of, same_as_alone):
    fleet = pl.concat(rows_of(meter, 200, minutes=10) for meter in "ab")
    fleet = fleet.select("meter", end=pl.col("time").dt.replace_time_zone(None), W=pl.col("kwh") * 6000)
    same_as_alone(fleet, "parquet", "--timezone", "Asia/Kolkata")


def test_a_day_after_readings_that_end_apart(rows_of, same_as_alone):
    fleet = pl.concat(rows_of(str(hours), hours, AUTUMN) for hours in (200, 240, 270))
    same_as_alone(fleet.with_columns(time=LOCAL), "parquet", "--day", "2025-10-26")


@pytest.mark.parametrize("options", [(), ZONE], ids=["no calendar", "calendar"])
def test_temperatures_that_run_on_are_missing_or_come_seldom(rows_of, same_as_alone, options):
    warmth = 5 + 8 * (ROW / 7).sin()
    kinds = {"all": warmth, "none": pl.lit(None), "seldom": pl.when(ROW % 3 == 0).then(warmth)}
    fleet = pl.concat(
        rows_of(meter, 224).with_columns(
            kwh=pl.when(ROW < 200).then("kwh"), temperature=kind.cast(pl.Float64)
        )
        for meter, kind in kinds.items()
    )
    same_as_alone(fleet, "parquet", *options, read_alone=1)


def test_one_temperature_file_serves_all(rows_of, same_as_alone, saved):
    weather = rows_of("", 300).select("time", temperature=(ROW / 5).sin() * 9)
    fleet = pl.concat([rows_of("a", 250).slice(40), rows_of("b", 200)])
    same_as_alone(fleet, "csv", *ZONE, "--temperature", saved(weather, "weather.csv"))


def test_odd_meters_go_through_the_reader(rows_of, same_as_alone):
    def rows(meter, hours=200, **given):
        return rows_of(meter, hours, **given).with_columns(status=pl.lit("ok"), unit=pl.lit("kWh"))

    def changed(meter, **columns):
        return rows(meter).with_columns(**columns)

    odd = [
        changed("counter", kwh=pl.col("kwh").cum_sum() + 5000),
        changed("flagged", status=pl.when(ROW == 190).then(pl.lit("invalid")).otherwise("status")),
        changed("in Wh", unit=pl.lit("Wh"), kwh=pl.col("kwh") * 1000),
        changed("placeholder", kwh=pl.when(ROW == 190).then(-9999).otherwise("kwh")),
        changed("off the hour", time=pl.col("time") + pl.duration(minutes=20)),
        pl.concat([rows("clash"), rows("clash", seed=1).slice(190, 2)]),
        pl.concat([rows("new step").head(100), rows("new step", minutes=15).slice(400)]),
    ]
    fleet = pl.concat([*odd, *(rows(f"plain {number}", 600) for number in range(8))]).rename({"kwh": "value"})
    same_as_alone(fleet, "parquet", *ZONE, read_alone=len(odd) - 1)  # a placeholder is only a blank


@pytest.mark.parametrize("counters", [False, True], ids=["use", "counters"])
def test_late_stamps_exports_and_use_written_as_negative_are_read_at_once(rows_of, same_as_alone, counters):
    def rows(meter, sign=1, less=0, seconds=0, minutes=15):
        use = sign * pl.col("kwh") - less
        kwh = (use.cum_sum() + 9000).round(3) if counters else use
        late = pl.col("time") + pl.duration(seconds=seconds)
        return rows_of(meter, 200, minutes=minutes).select("meter", time=late, consumption_kwh=kwh)

    sun = pl.col("time").dt.hour().is_between(9, 15) * 0.2
    fleet = [
        rows("jitter", seconds=ROW * 7 % 11 - 3),
        rows("late", seconds=40, minutes=60),
        rows("negative", sign=-1),
        rows("off the clock", seconds=200),
        rows("plain"),
        rows("solar", less=sun),
    ]
    same_as_alone(pl.concat(fleet), "parquet", *ZONE, read_alone=1)


def test_points_that_mark_thousands_are_not_taken_for_decimals(rows_of, same_as_alone):
    watts = (pl.col("kwh") * 600 + 300).cast(pl.Int64).cast(pl.String).str.replace(r"^(\d)(\d{3})$", "$1.$2")
    fleet = pl.concat(rows_of(meter, 200) for meter in "ab").select("meter", "time", W=watts)
    same_as_alone(fleet, "csv", *ZONE, read_alone=2)


def test_other_offsets_mean_another_zone(rows_of, same_as_alone):
    zones = {"a": "Europe/Berlin", "b": "Europe/Berlin", "c": "America/Chicago"}
    fleet = pl.concat(
        rows_of(meter, 200).with_columns(pl.col("time").dt.convert_time_zone(zone).dt.strftime("%+"))
        for meter, zone in zones.items()
    )
    same_as_alone(fleet, "csv", read_alone=1)


def test_a_later_file_corrects_an_earlier_one(rows_of, saved, table_of, tmp_path):
    first = pl.concat(rows_of(meter) for meter in "ab")
    correction = rows_of("a").tail(1).with_columns(kwh=1.5)
    saved(first, "in/1.parquet")
    saved(correction, "in/2.parquet")
    assert table_of("forecast", tmp_path / "in")[0].filter(meter="a")["baseline"][-1] == 1.5


def test_a_standing_counter_among_counters_uses_nothing(rows_of, saved, table_of):
    counters = [rows_of(meter).with_columns(pl.col("kwh").cum_sum() + 900) for meter in "abc"]
    forecasts, _ = table_of(
        "forecast", saved(pl.concat([*counters, rows_of("vacant").with_columns(kwh=7000.0)]))
    )
    assert np.allclose(forecasts.filter(meter="vacant")["mean"], 0, atol=1e-3)


def test_a_backtest_scores_each_meter_as_alone(rows_of, saved, table_of):
    path = saved(pl.concat([rows_of("a", 260), rows_of("b", 230).filter(ROW % 40 != 3), rows_of("new", 50)]))
    together, said = table_of("backtest", path, "--model", "gru", *ZONE)
    alone, _ = table_of("backtest", path, "--model", "gru", *ZONE, "--meter", "b")
    expected = alone.filter(pl.col("hour_ahead").is_null()).drop("hour_ahead")
    assert_frame_equal(together.filter(meter="b").drop("meter", "forecasts"), expected)
    assert "Tested 2 of 3 meters" in said and "Meter 'new' failed: Got 50 hourly readings" in said


def test_a_backtest_of_quarters_fails_only_the_hourly_meters(rows_of, saved, table_of):
    path = saved(pl.concat([rows_of("a", 200, minutes=15), rows_of("b", 200)]))
    options = ("--model", "gru", "--step", 15, *ZONE)
    together, said = table_of("backtest", path, *options)
    alone = table_of("backtest", path, *options, "--meter", "a")[0].filter(pl.col("hour_ahead").is_null())
    assert_frame_equal(together.drop("meter", "forecasts"), alone.drop("hour_ahead"))
    assert "Meter 'b' failed: Readings of 60 minutes cannot test steps of 15" in said


def test_one_unreadable_meter_of_two_stops_nothing(rows_of, saved, table_of):
    fleet = pl.concat([rows_of("a"), rows_of("b"), rows_of("b", seed=1)])
    forecasts, said = table_of("forecast", saved(fleet, "fleet.csv"))
    assert set(forecasts["meter"]) == {"a"} and "Meter 'b' failed" in said


def test_a_picked_meter_is_told_only_of_its_own_dropped_rows(rows_of, saved, table_of):
    wrong = {5: "garbage", 6: "garbage", 7: "1970-01-01 00:00", 205: "garbage"}
    time = ROW.replace_strict(wrong, default=LOCAL.dt.strftime("%F %R"))
    path = saved(pl.concat(rows_of(meter, 200) for meter in "abc").with_columns(time=time), "fleet.csv")
    a, b, c = (table_of("forecast", path, "--meter", meter, *ZONE)[1] for meter in "abc")
    assert "2 rows with no readable time" in a and "1 row dated far" in a
    assert "1 row with no readable time" in b and "dated far" not in b and "Left out" not in c


def test_meters_with_unreadable_times_are_counted(homes, saved, table_of):
    time = pl.when(ROW.is_in([450, 451, 1300])).then(pl.lit("garbage")).otherwise(LOCAL.dt.strftime("%F %R"))
    _, said = table_of("forecast", saved(homes.with_columns(time=time), "fleet.csv"), "--total", *ZONE)
    assert "left out for an unreadable or wrong time: 2 meters" in said


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("counters", [False, True], ids=["use", "counters"])
def test_a_few_meters_fill_other_columns(rows_of, same_as_alone, suffix, counters):
    def rows(meter, *columns):
        value = pl.col("kwh").cum_sum().round(3) + 900 if counters else pl.col("kwh")
        return rows_of(meter, 200).select("meter", "time", *(value.alias(name) for name in columns))

    usual = [rows(f"b{number}", "import_t1_kwh") for number in range(9)]
    others = [rows("b41", "import_t1_kwh", "import_t2_kwh"), rows("b42", "import_kwh")]
    same_as_alone(pl.concat(usual + others, how="diagonal"), suffix, *ZONE)


def test_a_meter_that_lacks_a_tariff_can_be_picked_from_a_small_file(rows_of, saved, table_of):
    counter = pl.col("kwh").cum_sum() + 900
    single = rows_of("a").select("meter", "time", t1_kwh=counter)
    double = rows_of("b").select("meter", "time", t1_kwh=counter, t2_kwh=counter)
    picked, _ = table_of("forecast", saved(pl.concat([single, double], how="diagonal")), "--meter", "a")
    assert_frame_equal(picked, table_of("forecast", saved(single))[0])


def test_standing_counters_have_no_say_in_what_the_fleet_holds(rows_of, saved, table_of):
    vacant = [rows_of(f"a{number}").with_columns(kwh=1234.5) for number in range(6)]
    lived_in = [rows_of(meter).with_columns(pl.col("kwh").cum_sum() + 900) for meter in "bc"]
    forecasts, _ = table_of("forecast", saved(pl.concat(vacant + lived_in)))
    assert np.allclose(forecasts.filter(pl.col("meter") < "b")["mean"], 0, atol=1e-3)


def test_a_named_counter_that_stands_still_uses_nothing(rows_of, saved, table_of):
    alone = rows_of("a").select("time", register_kwh=1234.5)
    assert np.allclose(table_of("forecast", saved(alone))[0]["mean"], 0, atol=1e-3)


def test_uuids_odd_columns_and_empty_files(rows_of, saved, table_of, tmp_path):
    ids = [UUID(int=2**127 + number) for number in range(3)]
    fleet = pl.concat(rows_of(str(each)) for each in ids)
    odd = fleet.with_columns(
        meter=pl.Series([each.bytes for each in ids for _ in range(400)]),
        signature=pl.lit(b"\xff\x00"),
        delay=pl.duration(minutes=5),
    )
    saved(odd, "in/1.parquet").with_name("2.parquet").touch()
    assert_frame_equal(table_of("forecast", tmp_path / "in")[0], table_of("forecast", saved(fleet))[0])


def test_only_tariff_that_rests_each_day(rows_of, same_as_alone):
    fleet = pl.concat(rows_of(meter, 400, AUTUMN, 15) for meter in "ab").filter(LOCAL.dt.hour() < 14)
    same_as_alone(fleet.rename({"kwh": "Off-peak kWh"}), "parquet", *ZONE, read_alone=2)


def test_weather_files_are_merged_with_each_meter_s_own_column(rows_of, same_as_alone, saved):
    fleet = pl.concat(
        rows_of(meter, 200).with_columns(temperature=9 * (ROW / 5).sin() + at)
        for at, meter in enumerate("ab")
    )
    weather = rows_of("", 224).select("time", temperature=-4 * (ROW / 5).cos())
    files = (
        saved(weather[190:210], "soon.csv"),
        saved(weather[205:].with_columns(temperature=-9.0), "later.csv"),
    )
    same_as_alone(fleet, "parquet", *ZONE, "--temperature", files[0], "--temperature", files[1])


@pytest.mark.parametrize("stray", [0.0, 65535.0, 54000.0])
@pytest.mark.parametrize("minutes", [15, 60])
def test_an_idle_counter_with_a_stray_reading_uses_nothing(rows_of, saved, table_of, stray, minutes):
    counters = [rows_of(meter, 200).with_columns(pl.col("kwh").cum_sum() + 900) for meter in "abc"]
    idle = rows_of("idle", 200, minutes=minutes).with_columns(
        kwh=pl.when(ROW == 99).then(stray).otherwise(54321.0)
    )
    forecasts, _ = table_of("forecast", saved(pl.concat([*counters, idle])))
    assert np.allclose(forecasts.filter(meter="idle")["mean"].to_numpy()[:24], np.zeros(24), atol=1e-3)


def test_a_meter_with_no_readings_is_not_read_from_another_column(rows_of, saved, table_of):
    rows = pl.concat(rows_of(meter, 200) for meter in "abc").with_columns(export_kwh=pl.col("kwh") / 2)
    _, said = table_of("forecast", saved(rows.with_columns(kwh=pl.when(pl.col("meter") != "b").then("kwh"))))
    assert "Meter 'b' failed: It has no readings in 'kwh'" in said


def test_a_sum_that_subtracts_where_only_some_have_panels(rows_of, same_as_alone):
    def rows(meter, made):
        columns = {"inverter": made, "export": made / 3}
        return rows_of(meter).rename({"kwh": "import"}).with_columns(**columns)

    sun, none = (ROW % 24).is_between(9, 15) * (1.5 + (ROW * 2).sin()), pl.lit(None, pl.Float64)
    fleet = pl.concat([rows("a", none), rows("b", none), rows("c", sun)])
    same_as_alone(fleet, "parquet", *ZONE, "--column", "import + inverter - export")


def test_counters_that_are_subtracted(rows_of, same_as_alone):
    use = pl.col("kwh")
    counters = {"import": 9000 + use.cum_sum(), "export": 700 + use.reverse().cum_sum() / 2}
    fleet = pl.concat(rows_of(meter).with_columns(**counters).drop("kwh") for meter in "ab")
    same_as_alone(fleet, "parquet", *ZONE, "--column", "import - export")
