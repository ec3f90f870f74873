import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from wattcast.example import example_home

END = datetime(2026, 3, 1, 23, tzinfo=UTC)  # the end of a Sunday in Amsterdam
SITE = ("--timezone", "Europe/Amsterdam", "--country", "NL")


def readings(seed=0, night_kw=0, days_late=0):
    home = example_home(21, END, hours_ahead=0, seed=seed)
    home.energy_kwh[-24:-18] += night_kw
    times = pl.datetime_range(END - timedelta(days=21), END, "1h", closed="left", eager=True)
    return pl.DataFrame({"time": times, "kwh": home.energy_kwh}).head(24 * (21 - days_late))


def as_csv(frame, folder):
    frame.write_csv(folder / "readings.csv")
    return folder / "readings.csv"


def fleet_of(folder, **meters):
    named = [it.with_columns(meter_id=pl.lit(name), side=pl.lit(name[0])) for name, it in meters.items()]
    return as_csv(pl.concat(named), folder)


def test_an_old_file_with_nothing_unusual_exits_with_0(wattcast, tmp_path):
    result = wattcast("check", as_csv(readings(), tmp_path), *SITE)
    assert (result.exit_code, result.stdout) == (0, "Nothing unusual on Sun 2026-03-01.\n")


def test_an_alarm_exits_with_3_after_writing_its_outputs(wattcast, tmp_path):
    file, outputs = as_csv(readings(night_kw=2), tmp_path), (tmp_path / "found.csv", tmp_path / "found.svg")
    assert wattcast("check", file, *SITE, "--output", outputs[0], "--plot", outputs[1]).exit_code == 3
    (row,) = pl.read_csv(outputs[0]).to_dicts()
    assert (row["start"], row["end"]) == ("2026-03-01T00:00:00+01:00", "2026-03-01T06:00:00+01:00")
    assert (row["kind"], row["excess_kw"]) == ("left_on", pytest.approx(2, abs=0.2))
    assert "Something was unusual on Sun 2026-03-01." in outputs[1].read_text()


def test_the_route_answers_as_the_command_does(wattcast, server, tmp_path):
    file = as_csv(readings(night_kw=2), tmp_path)
    query = {"timezone": "Europe/Amsterdam", "country": "NL", "since": "2026-02-28"}
    answer = server.post("/check/file", params=query, content=file.read_bytes()).json()
    printed = json.loads(wattcast("check", file, *SITE, "--since", "2026-02-28", "--format", "json").stdout)
    assert answer["findings"] == printed["findings"]
    assert [(day["date"], day["unusual"]) for day in answer["days"]] == [
        ("2026-02-28", False),
        ("2026-03-01", True),
    ]
    assert answer["series"]["actual"] == pytest.approx(readings(night_kw=2)["kwh"][-48:].to_list())


@pytest.mark.parametrize("as_counter", [False, True])
def test_a_meter_that_died_is_found_though_a_forecast_sets_its_zeros_aside(wattcast, tmp_path, as_counter):
    kwh = pl.col("kwh") * (np.arange(24 * 21) < 24 * 21 - 14)
    frame = readings().with_columns(kwh)
    if as_counter:
        frame = frame.select(pl.col("time") + timedelta(hours=1), kwh=5000 + pl.col("kwh").cum_sum())
    result = wattcast("check", as_csv(frame, tmp_path), *SITE)
    assert result.exit_code == 3
    assert "Since Sun 2026-03-01, 10:00: no use for 14 h" in result.stdout


def test_a_fleet_lists_the_largest_excess_first_with_each_meters_own_findings(wattcast, tmp_path):
    meters = {"a1": readings(1), "a2": readings(2, night_kw=2), "b1": readings(3, night_kw=4)}
    file = fleet_of(tmp_path, **meters)
    result = wattcast("check", file, *SITE)
    alone = wattcast("check", file, *SITE, "--meter", "b1").stdout.splitlines()[1]
    summary, first, second = result.stdout.splitlines()
    assert (result.exit_code, summary) == (3, "Something was unusual at 2 of 3 meters on Sun 2026-03-01.")
    assert (first, second[:4]) == (f"b1: {alone}", "a2: ")


def test_totals_and_groups_are_checked_as_sites(wattcast, tmp_path):
    file = fleet_of(tmp_path, a1=readings(1), a2=readings(2), b1=readings(3, night_kw=4))
    total = json.loads(wattcast("check", file, *SITE, "--total", "--format", "json").stdout)
    assert [it["excess_kw"] for it in total["findings"]] == [pytest.approx(4, abs=0.5)]
    groups = wattcast("check", file, *SITE, "--group-by", "side", "--format", "csv")
    assert (groups.exit_code, pl.read_csv(io.StringIO(groups.stdout))["group"].to_list()) == (3, ["b"])


@pytest.mark.parametrize(("days_late", "status", "listed"), [(2, 0, 0), (3, 3, 1), (4, 0, 1)])
def test_a_meter_that_falls_silent_among_others_is_one_alarm(wattcast, tmp_path, days_late, status, listed):
    file = fleet_of(tmp_path, a1=readings(1), a2=readings(2), b1=readings(3, days_late=days_late))
    result = wattcast("check", file, *SITE, "--format", "json")
    found = [(it["meter"], it["kind"]) for it in json.loads(result.stdout)["findings"]]
    assert (result.exit_code, found) == (status, [("b1", "no_readings")] * listed)
