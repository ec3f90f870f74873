"""Whatever wattcast writes can be scored, and a backtest's forecasts give that backtest's figures."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

ZONE = ("--timezone", "Europe/Berlin")
ROUTINE = ("--day", "tomorrow", "--issued", "10:00", "--delay", 24)
MEASURES = ("mae", "rmse", "bias", "gain", "coverage_80", "mean_bias")


def figures(entries, *keys):
    keys = keys or ("name",)
    return {
        (*map(it.get, keys), name): it[name] for it in entries for name in MEASURES if it[name] is not None
    }


def assert_same(found, expected, *keys):
    assert figures(found, *keys) == pytest.approx(figures(expected, *keys), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("csv", (*ROUTINE, "--model", "gru", "--model", "lstm")),
        ("parquet", ("--day", "today", "--issued", "09:20", "--delay", 3, "--step", 15, "--model", "gru")),
        ("json", ("--hours", 30, "--delay", 5, "--since", "2025-10-29", "--model", "gru")),
        ("txt", (*ROUTINE, "--model", "gru")),
    ],
)
def test_a_backtests_forecasts_give_its_figures(plant, score, answer, suffix, options):
    gappy = plant.save("gappy.csv", plant.lines(at for at in range(len(plant.times)) if at // 30 % 17 != 8))
    path = plant.folder / f"replayed.{suffix}"
    tested = answer("backtest", gappy, *ZONE, *options, "--by", "week", "--forecasts", path)
    found = score(path, "--by", "week", readings=gappy)
    assert_same(found["scores"], tested["scores"])
    assert_same(found["periods"][-1]["scores"], tested["periods"][-1]["scores"])
    assert found["forecasts"] == tested["forecasts"]


@pytest.mark.parametrize(("suffix", "step"), [("csv", 30), ("json", 60), ("parquet", 60), ("txt", 15)])
def test_a_folder_of_each_mornings_forecast(plant, score, answer, wattcast, suffix, step):
    folder = plant.folder / "issued"
    folder.mkdir()
    for day in (25, 26):  # the readings end at 10:00, two days before
        known = plant.save("known.csv", plant.lines(range(((day - 12) * 24 + 10) * 4)))
        wanted = ("--day", f"2025-10-{day}", "--step", step, "--output", folder / f"{day}.{suffix}")
        assert wattcast("forecast", known, *ZONE, *wanted).exit_code == 0
    until = plant.save("until.csv", plant.lines(range((17 * 24 + 1) * 4)))
    tested = answer(
        "backtest", until, *ZONE, *ROUTINE, "--since", "2025-10-25", "--step", step, "--model", "gru"
    )
    found = score(folder)
    assert found["hours_scored"] == 49
    assert [it["mae"] for it in found["scores"]] == pytest.approx(
        [it["mae"] for it in tested["scores"]], rel=1e-3
    )
    assert found["scores"][0]["coverage_80"] == pytest.approx(tested["scores"][0]["coverage_80"], abs=0.011)


@pytest.mark.parametrize("planner", ["emhass", "eos", "predbat"])
def test_a_planners_input(plant, answer, wattcast, planner):
    now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    rows = [f"{(now + timedelta(hours=at - 400)).isoformat()},{v}" for at, v in enumerate(plant.hours)]
    known, whole = (
        plant.save("known.csv", ["time,kwh", *rows[:400]]),
        plant.save("all.csv", ["time,kwh", *rows]),
    )
    plan = wattcast("forecast", known, *ZONE, "--format", planner).stdout
    found = answer("score", plant.save("plan.json", [plan]), whole, *ZONE)
    first, count = (
        (datetime.fromisoformat(found["first"]) - now) // timedelta(hours=1),
        int(found["hours_scored"]),
    )
    assert first in (0, 1) and count >= 25  # the hour may have turned
    mean = answer("forecast", known, *ZONE, "--hours", first + count)["mean"][first:]
    assert found["scores"][0]["mae"] == pytest.approx(
        np.abs(mean - plant.hours[400 + first :][:count]).mean(), abs=1e-3
    )


@pytest.mark.parametrize("form", ["csv", "json", "table"])
def test_forecasts_appended_to_one_file(plant, score, wattcast, form):
    made = []
    for hours in (250, 274, 286):  # the second follows the first, and the third overlaps the second
        known = plant.save(
            "known.csv", ["time,kwh", *map("{},{}".format, plant.times[::4], plant.hours[:hours])]
        )
        made.append(wattcast("forecast", known, *ZONE, "--format", form).stdout)
    found = score(made)
    misses = [plant.hours[at : at + 24] - plant.hours[at - 24 : at] for at in (250, 274, 286)]
    assert (found["forecasts"], found["hours_scored"]) == (3, 60)
    assert found["scores"][1]["mae"] == pytest.approx(np.abs(misses).mean())


@pytest.mark.parametrize("models", [("--model", "gru"), ()])
def test_forecasts_back_from_a_database_with_capitals_for_names(plant, score, answer, models):
    path = plant.folder / "replayed.csv"
    tested = answer("backtest", plant.readings, *ZONE, *ROUTINE, *models, "--forecasts", path)
    header, *rows = path.read_text().splitlines()
    assert_same(score([header.upper(), *rows])["scores"], tested["scores"])


def test_forecasts_given_as_the_readings_are_refused(plant, wattcast):
    path = plant.save("own.csv", [wattcast("forecast", plant.readings, "--format", "csv").stdout])
    assert "Give the forecasts, and then" in wattcast("score", plant.readings, path).stderr


@pytest.fixture
def fleet(plant):
    hour = pl.int_range(pl.len())
    times = pl.Series("time", plant.times[::4]).dt.convert_time_zone("UTC")
    meters = [
        pl.DataFrame(
            {
                "meter": f"0{at}",
                "region": "ns"[at % 2],
                "time": times,
                "kwh": np.roll(plant.hours, 7 * at) * (at + 1),
            }
        )
        for at in range(4)
    ]
    meters[0] = meters[0].filter(~hour.is_between(400, 404))
    pl.concat(meters).write_parquet(path := plant.folder / "fleet.parquet")
    return path


def test_a_fleets_backtest_for_each_meter(fleet, answer):
    path = fleet.with_name("replayed.csv")
    tested = answer("backtest", fleet, *ZONE, *ROUTINE, "--model", "gru", "--by", "week", "--forecasts", path)
    found = answer("score", path, fleet, *ZONE, "--by", "week")
    assert_same(found, tested, "meter", "name", "period")
    assert {it["meter"]: it["hours_without_reading"] for it in found if not it["period"]} == {
        "00": 5,
        "01": 0,
        "02": 0,
        "03": 0,
    }
    alone = answer("score", path, fleet, *ZONE, "--meter", "02")
    assert_same(alone["scores"], [it for it in found if it["meter"] == "02" and not it["period"]])


def test_a_backtest_of_groups_and_the_total(fleet, answer):
    path, totals = fleet.with_name("replayed.csv"), (*ZONE, "--group-by", "region", "--total")
    tested = answer("backtest", fleet, *totals, *ROUTINE, "--model", "gru", "--forecasts", path)
    found = {it["group"]: it["scores"] for it in answer("score", path, fleet, *totals)["groups"]}
    assert list(found) == ["n", "s", "(total)"]
    for group in tested["groups"]:
        assert_same(found[group["group"]], group["scores"])


def test_a_vendors_forecasts_for_meters_and_for_their_sum(fleet, answer, wattcast):
    rows = pl.read_parquet(fleet).select(unique_id="meter", ds="time", Acme=pl.col("kwh") + 0.25)
    rows.filter(pl.col("unique_id") != "03").write_csv(some := fleet.with_name("some.csv"))
    shown = wattcast("score", some, fleet, *ZONE)
    assert "off by 0.250 kWh" in shown.stdout and "Meter '03' failed: It has no forecast." in shown.stderr
    assert "with no forecast: 1 meter ('03')" in wattcast("score", some, fleet, *ZONE, "--total").stderr

    rows.write_csv(every := fleet.with_name("every.csv"))
    rows.group_by("ds").agg(pl.sum("Acme"), pl.len()).filter(len=4).drop("len").write_csv(
        summed := fleet.with_name("sum.csv")
    )
    for path in (every, summed):
        found = answer("score", path, fleet, *ZONE, "--total")
        assert (found["hours_scored"], found["scores"][0]["bias"]) == (500, pytest.approx(1, abs=1e-4))
    assert "--total" in wattcast("score", summed, fleet, *ZONE).stderr
