"""Every benchmark finishes on a tiny made-up input. Nothing here depends on how long anything takes."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from wattcast.example import example_home

PLACE = {"country": "NL", "timezone": "Europe/Amsterdam"}
SERIES = {"kind": "household", "source": "made_up", "series": "007"}
END = datetime(2026, 3, 2, tzinfo=UTC)

needs_wrk = pytest.mark.skipif(not (shutil.which("wrk") or os.environ.get("CI")), reason="needs wrk")


@pytest.fixture
def run(monkeypatch):
    """Runs a script, and gives the lines that it printed."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")

    def lines(script, *words):
        result = CliRunner().invoke(import_module(script).main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert "nan" not in result.stdout.lower()
        return result.stdout.splitlines()

    return lines


def hours_of(days, series="007", seed=0):
    home = example_home(days, END, hours_ahead=0, seed=seed)
    times = pl.datetime_range(END - timedelta(days=days), END, "1h", closed="left", eager=True)
    return pl.DataFrame(
        {"series": series, "time": times, "load": home.energy_kwh, "temperature": home.temperature_c}
    )


def write_corpus(folder, days):
    (folder / "test").mkdir()
    hours = hours_of(days)
    hours.write_parquet(folder / "test/made_up.parquet")
    pl.DataFrame(SERIES | PLACE | {"split": "test", "measured": False}).write_csv(folder / "series.csv")
    return hours


def test_score_divides_the_error_by_the_rivals(run, server, tmp_path):
    hours = hours_of(29)
    readings, actual = hours["load"][:672].to_list(), hours["load"][672:].to_list()
    window = {"readings": readings, "actual": actual, "temperature": hours["temperature"].to_list()}
    window["start"] = hours["time"][0].isoformat()
    pl.DataFrame([SERIES | PLACE | window]).write_parquet(tmp_path / "windows.parquet")
    rival = [SERIES | {"setting": setting, "mae": 0.1, "pinball": 0.1} for setting in ("bare", "full")]
    pl.DataFrame(rival).write_csv(tmp_path / "chronos2.csv")
    headline = json.loads(run("score", tmp_path)[-1])
    forecast = server.post("/forecast", json={"readings": readings[-168:]}).json()["forecast"]
    mae = np.abs(np.subtract(actual, forecast)).mean()
    assert headline["bare"]["vs_chronos"] == pytest.approx(mae / 0.1, abs=1e-3)
    assert headline["full"]["vs_chronos"] != headline["bare"]["vs_chronos"]


def test_cases_has_a_ratio_for_each_rival(run, server, tmp_path):
    origin = write_corpus(tmp_path, 40)["time"][-30].isoformat()
    pl.DataFrame(SERIES | {"setting": "year", "origin": origin}).write_csv(tmp_path / "moments.csv")
    rivals = {"setting": "year", "by": ["chronos", "other"], "mae": [0.1, 0.2], "pinball": 0.1}
    pl.DataFrame(SERIES | rivals).write_csv(tmp_path / "rivals.csv")
    headline = json.loads(run("cases", "year", tmp_path, tmp_path, "--url", server.base_url)[-1])
    assert headline["vs_chronos"] == pytest.approx(2 * headline["vs_other"], abs=2e-3)


def test_accuracy_reaches_its_last_table(run, tmp_path):
    write_corpus(tmp_path, 36)
    assert run("accuracy", tmp_path / "test")[-1].startswith("| every input: 80% band held |")


def test_site_inputs_reaches_the_closed_days(run, tmp_path):
    write_corpus(tmp_path, 310)
    lines = run("site_inputs", tmp_path / "test", "--forecasts", 2)
    assert any(line.startswith("| 28 days | 1.000 |") for line in lines)
    assert lines[-1].startswith("| `closed`, with made-up closures |")


def test_accuracy_measures_tuning(run, tmp_path):
    write_corpus(tmp_path, 45)
    last = run("accuracy", tmp_path / "test", "--tune", "007", "--steps", 1)[-1]
    assert last.startswith("| made_up 007 | household | 45 |")


def test_days_reaches_the_chances_from_hourly_readings(run, tmp_path):
    write_corpus(tmp_path, 40)
    lines = run("days", tmp_path / "test", "--forecasts", 3)
    assert lines.count("| chance given | cases | its mean | passed the limit |") == 2


def test_alerts_gives_both_rates(run, tmp_path):
    write_corpus(tmp_path, 40)
    headline = json.loads(run("alerts", tmp_path / "test", "--trials", 2)[-1])
    assert headline == {"household_flagged": pytest.approx(0, abs=0.1), "household_night": 1}


def test_emhass_prints_our_own_column(run, tmp_path):
    """EMHASS is a separate install, so its columns are not run here."""
    write_corpus(tmp_path, 730)
    assert run("emhass", tmp_path)[-1].startswith("| Home `007` | 120 |")


def test_portfolio_scores_three_ways(run, tmp_path):
    pl.concat(hours_of(30, f"m{seed}", seed) for seed in range(10)).write_parquet(tmp_path / "fleet.parquet")
    options = ("--timezone", PLACE["timezone"], "--country", "NL", "--moments", 1)
    assert run("portfolio", tmp_path / "fleet.parquet", *options)[-1].startswith("| --total, with troubles |")


def test_rivals_scores_our_own_frame(run, tmp_path):
    """The rivals are a separate install, so their rows are not run here."""
    write_corpus(tmp_path, 40)
    name, household, overall = run("rivals", tmp_path / "test", "--series", 20, "--without-rivals")[-1].split(
        " | "
    )
    assert name == "| wattcast" and overall == f"{household} |" and 0.3 < float(household) < 1


def test_location_scores_a_heated_home(run, tmp_path):
    hours = write_corpus(tmp_path, 36)
    hours.with_columns(load=3 - 0.1 * pl.col("temperature")).write_parquet(tmp_path / "test/made_up.parquet")
    group, _, forecasts, observed, _ = run("location", "accuracy", tmp_path, "--moments", 3)[-1].split(" | ")
    assert (group, forecasts, float(observed) < 1) == ("| Heated sites", "3", True)


@needs_wrk
@pytest.mark.parametrize(("command", "last"), [("cost", "| 28 days |"), ("delay", "| p99 in ms, round 1 |")])
def test_location_reaches_its_timings(run, command, last):
    assert run("location", command, "--tiny")[-1].startswith(last)


def test_fleet_times_the_command_and_the_bare_calls(run):
    assert run("fleet", "--meters", 20, "--rounds", 1)[-1].startswith("| meters for each core and second |")


@needs_wrk
def test_speed_has_a_ratio_for_one_client_and_for_many(run):
    assert list(json.loads(run("speed", "--rounds", 1, "--seconds", 1)[-1])) == ["1 clients", "64 clients"]


@needs_wrk
def test_chronos_speed_times_our_own_requests(run):
    """Chronos-2 is a separate install, so its columns are not run here."""
    assert run("chronos_speed", "--without-chronos", "--tiny")[-1].startswith("| two years of hours |")


@needs_wrk
def test_timings_reaches_its_last_command(run):
    assert run("timings", "--tiny")[-1].startswith("| `wattcast example` |")


@needs_wrk
def test_endurance_reaches_the_memory(run):
    assert run("endurance", "--tiny")[-1].endswith(" MB |")
