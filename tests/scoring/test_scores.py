"""What is scored, against what, and what the baselines may know."""

from datetime import timedelta

import numpy as np
import pytest

from wattcast.reports.text import saving

FIRST = 14 * 24  # the hour at which 24 October begins


def table(steps):
    return ["time,kW", *(f"{t.isoformat()},{v}" for t, v in steps)]


def by_name(found):
    return {it["name"]: it for it in found["scores"]}


@pytest.mark.parametrize(
    ("options", "known_hours_before"),
    [((), 0), (("--issued", "10:00"), 14), (("--issued", "10:00", "--delay", 24), 38)],
)
def test_baselines_use_only_what_was_known_at_the_issue(plant, score, options, known_hours_before):
    found, end = by_name(score(table(plant.steps(24, 24)), *options)), FIRST - known_hours_before
    actual, hours = plant.hours[FIRST : FIRST + 24], np.arange(FIRST, FIRST + 24)
    latest = end - 24 + (hours - end) % 24
    week = np.mean([plant.hours[latest - 24 * back] for back in range(7)], axis=0)
    for name, guess in {
        "yesterday": plant.hours[latest],
        "last week": plant.hours[hours - 168],
        "seven-day mean": week,
    }.items():
        assert found[name]["mae"] == pytest.approx(np.abs(guess - actual).mean())
    assert found["forecast"]["gain"] == pytest.approx(1 - 0.5 / found["yesterday"]["mae"], abs=1e-3)


def test_a_long_table_is_a_forecast_for_each_day(plant, score):
    found = score(table(plant.steps(12, 25)))
    actual, before = plant.hours[48 : 16 * 24], plant.hours[24 : 15 * 24]
    assert found["forecasts"] == 14
    assert by_name(found)["yesterday"]["mae"] == pytest.approx(np.abs(actual - before).mean())


def test_hours_with_no_reading_are_counted_and_not_scored(plant, score):
    kept = [
        at
        for at in range((FIRST + 40) * 4)
        if at // 4 not in (FIRST + 3, FIRST + 4) and at != (FIRST + 9) * 4
    ]
    found = score(table(plant.steps(24, 25)), readings=plant.save("gappy.csv", plant.lines(kept)))
    assert (found["hours_scored"], found["hours_without_reading"]) == (37, 11)
    assert found["scores"][0]["mae"] == pytest.approx(0.5, abs=1e-3)
    assert "11 hours" in found["summary"]


def test_overlapping_forecasts_are_scored_by_how_far_ahead_they_were(plant, score):
    steps, rows = plant.steps(20, 24), []
    for start in range(0, 72, 12):
        issued = steps[start][0].isoformat()
        rows += [
            f"{issued},{t.isoformat()},{v - 0.5 + (at + 1) / 100}"
            for at, (t, v) in enumerate(steps[start : start + 48])
        ]
    with_issues = score(["issued,time,kW", *sorted(rows, key=lambda row: row.split(",")[1])])
    appended = score(["time,kW", *(row.split(",", 1)[1] for row in rows)])
    for found in (with_issues, appended):
        maes = [it["mae"] for it in found["scores"][0]["by_hour_ahead"]]
        assert maes == pytest.approx(np.arange(1, 49) / 100, abs=1e-3)
        assert (found["forecasts"], found["hours_scored"]) == (6, 108)


def test_hours_that_had_passed_at_the_issue_earn_nothing(plant, score):
    steps = plant.steps(24, 24)
    issued = steps[6][0] + timedelta(minutes=20)
    rows = [f"{issued.isoformat()},{t.isoformat()},{v - 0.5 * (t.hour < 6)}" for t, v in steps]
    found = score(["issued,time,kW", *rows])
    assert (found["hours_scored"], found["scores"][0]["mae"]) == (18, pytest.approx(0.5, abs=1e-3))


def test_worst_days_and_weeks(plant, score):
    steps = [(t, v + {22: 2, 28: -1.5}.get(t.day, 0)) for t, v in plant.steps(20, 29)]
    found = score(table(steps), "--by", "week", "--since", "2025-10-21")
    worst = [(it["date"], round(it["bias"], 2)) for it in found["worst_days"][:2]]
    assert worst == [("2025-10-22", 2.5), ("2025-10-28", -1)]
    weeks = {it["start"]: it["scores"][0]["bias"] for it in found["periods"]}
    assert weeks == pytest.approx({"2025-10-20": 0.5 + 48 / 145, "2025-10-27": 0}, abs=1e-3)


@pytest.mark.parametrize("last_day", [10, 20])
def test_readings_that_begin_with_the_forecasts(plant, score, wattcast, last_day):
    lines = table(plant.steps(10, last_day))
    found = score(lines, "--by", "week")
    assert (found["hours_scored"], found["scores"][0]["mae"]) == (
        (last_day - 9) * 24,
        pytest.approx(0.5, abs=1e-3),
    )
    if last_day == 10:
        assert (len(found["scores"]), found["scores"][0]["gain"]) == (1, None)
    else:
        naive = np.abs(plant.hours[24:264] - plant.hours[:240]).mean()
        assert found["scores"][0]["gain"] == pytest.approx(1 - 0.5 / naive, abs=1e-3)
    plot = plant.folder / "plot.svg"
    shown = wattcast(
        "score",
        plant.folder / "vendor.csv",
        plant.readings,
        "--by",
        "week",
        *["--plot", plot] * (last_day == 10),
    )
    assert "0.500 kWh too high" in shown.stdout


def test_the_output_never_joins_or_replaces_the_forecasts(plant, wattcast):
    issued = plant.save("issued/24.txt", table(plant.steps(24, 24)))
    for output in (issued, issued.with_name("scores.json")):
        assert wattcast("score", issued.parent, plant.readings, "--output", output).exit_code == 1
    earlier = plant.save("scores.json", ["{}"])
    assert wattcast("score", issued.parent, plant.readings, "--output", earlier).exit_code == 0
    assert [it.read_text()[:7] for it in issued.parent.iterdir()] == ["time,kW"]


def test_the_route_gives_the_commands_answer(plant, score, server):
    parts = [("forecasts", (f"{at}.csv", "\n".join(table(day)))) for at, day in enumerate(plant.days())]
    query = {"timezone": "Europe/Berlin", "issued": "10:00", "by": "month"}
    reply = server.post("/score/file", params=query, files=[*parts, ("file", plant.readings.read_bytes())])
    assert (
        reply.json()["scores"] == score(table(plant.steps()), "--issued", "10:00", "--by", "month")["scores"]
    )
    lacking = server.post("/score/file", content=plant.readings.read_bytes())
    assert (lacking.status_code, "parts named `forecasts`" in lacking.text) == (422, True)


@pytest.mark.parametrize(
    ("lower", "said"), [(0.9999, "under 1%"), (0.992, "under 1%"), (0.99, "1%"), (0, "100%")]
)
def test_a_narrow_win_is_not_called_zero_percent(lower, said):
    assert saving(lower, 1) == said
