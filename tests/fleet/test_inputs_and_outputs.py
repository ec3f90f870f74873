import gzip
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wattcast.cli.file_options import MeterSource
from wattcast.fleet.partitions import dividing
from wattcast.fleet.partitions import index as partitions
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.sites import fleet_sites
from wattcast.options import ReadOptions, SiteOptions


def test_a_file_for_each_day_in_many_chunks_gives_the_same(homes, saved, table_of, tmp_path, monkeypatch):
    expected, _ = table_of("forecast", saved(homes))
    for (day,), rows in homes.sort("time").group_by(pl.col("time").dt.date()):
        saved(rows, f"days/{day}.parquet")
    (tmp_path / "days/_SUCCESS").touch()
    monkeypatch.setattr(dividing, "CHUNK_ROWS", 2500)
    monkeypatch.setattr(dividing, "ROWS_PER_PROBE", 100)
    monkeypatch.setattr(partitions, "SMALLEST_PARTITION_ROWS", 3000)
    assert_frame_equal(table_of("forecast", tmp_path / "days")[0], expected, abs_tol=1e-5)
    assert expected["meter"].unique(maintain_order=True).to_list() == [f"{n:04}" for n in range(30)]


@pytest.mark.parametrize("padded", [False, True], ids=["plain ids", "some padded"])
@pytest.mark.parametrize("descending", [False, True], ids=["ids in order", "ids out of order"])
@pytest.mark.parametrize("spellings", [["m{:04}"], ["{}"], ["{:04}", "{:05}"]], ids=str)
def test_meters_that_take_turns_keep_their_rows_in_order(spellings, descending, padded):
    meters = [it.format(at) for at in range(1200 // len(spellings)) for it in spellings]
    meters = meters[::-1] if descending else meters
    ids = [meter + " " * (padded and hour % 2) for hour in range(4) for meter in meters]
    rows = Rows.gathered(
        pl.DataFrame({"meter": ids, "hour": np.arange(4).repeat(1200)}), "meter", 0
    ).by_meter()
    assert rows.ids.to_list() == sorted(meters)
    assert rows.cells["hour"].to_list() == [0, 1, 2, 3] * 1200


@pytest.mark.parametrize("layout", ["together", "one meter apart"])
def test_large_parquet_gives_the_same_where_it_lies(homes, saved, table_of, tmp_path, monkeypatch, layout):
    expected, _ = table_of("forecast", saved(homes))
    rows = homes.reverse() if layout == "together" else pl.concat([homes.slice(300), homes.head(300)])
    for number, part in enumerate(rows.iter_slices(4100)):
        saved(part, f"parts/{number}.parquet")
    monkeypatch.setattr(dividing, "IN_PLACE_BYTES", 0)
    monkeypatch.setattr(partitions, "SMALLEST_PARTITION_ROWS", 3000)
    found, _ = table_of("forecast", tmp_path / "parts")
    assert_frame_equal(found.sort("meter", "time"), expected, abs_tol=1e-5)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_output_folder_takes_the_input_s_format(wattcast, homes, saved, tmp_path, suffix):
    saved(homes, f"in/all.{suffix}")
    for _ in range(2):
        assert wattcast("forecast", tmp_path / "in", "--output", tmp_path / "out").exit_code == 0
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == [f"part-00000.{suffix}"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_ids_stay_text_and_run_no_formula(wattcast, rows_of, saved):
    path = saved(pl.concat(rows_of(meter) for meter in ("007", "07", "+1")), "fleet.csv")
    lines = wattcast("forecast", path, "--format", "csv", "--hours", 1).stdout.splitlines()
    assert [line.split(",")[0] for line in lines] == ["meter", "'+1", "007", "07"]
    records = json.loads(wattcast("forecast", path, "--format", "json", "--hours", 1).stdout)
    assert [record["meter"] for record in records] == ["+1", "007", "07"]


def test_failed_meters_are_listed_and_stop_nothing(wattcast, homes, rows_of, saved, tmp_path):
    failing = [
        rows_of("new", 30),
        rows_of("dead").with_columns(kwh=pl.lit(None, pl.Float64)),
        rows_of("sparse").filter(~pl.int_range(pl.len()).is_between(250, 390)),
        rows_of("daily", minutes=1440),
        rows_of("nameless", 3).with_columns(meter=pl.lit(None, pl.String)),
    ]
    output = tmp_path / "out.csv"
    result = wattcast("forecast", saved(pl.concat([homes, *failing])), "--output", output)
    assert result.exit_code == 0
    assert "Forecast 30 of 34 meters" in result.stderr and "3 rows with no meter id" in result.stderr
    reasons = dict(pl.read_csv(tmp_path / "out.csv.failed.csv").rows())
    starts = {
        "new": "Got 30 hourly",
        "dead": "No hour has",
        "sparse": "Only 27 of",
        "daily": "The file has a",
    }
    assert {meter: reason[: len(starts[meter])] for meter, reason in reasons.items()} == starts
    assert pl.read_csv(output).height == 30 * 24

    wattcast("forecast", saved(homes), "--output", output)
    assert not (tmp_path / "out.csv.failed.csv").exists()


def test_the_table_has_a_line_for_each_meter(wattcast, homes, saved):
    lines = wattcast("forecast", saved(homes)).stdout.splitlines()
    assert lines[1].split()[:5] == ["0000", "2026-01-21", "16:00", "UTC", "24"]
    assert len(lines) == 1 + 30 + 2


def test_meter_picks_one_from_a_folder(homes, saved, table_of, tmp_path):
    saved(homes.head(1300), "in/1.csv")
    saved(homes.slice(1300), "in/2.csv")
    picked, _ = table_of("forecast", tmp_path / "in", "--meter", "0003")
    assert_frame_equal(picked, table_of("forecast", saved(homes.filter(meter="0003"), "one.csv"))[0])


def test_folder_names_can_hold_the_ids(rows_of, saved, table_of, tmp_path):
    for meter in ("01", "02"):
        saved(rows_of(meter).drop("meter"), f"in/meter_id={meter}/0.parquet")
    assert set(table_of("forecast", tmp_path / "in")[0]["meter"]) == {"01", "02"}


def test_a_replaced_meter_and_numbered_rows_are_one_site(rows_of, saved, table_of):
    rows = pl.concat([rows_of("old").head(200), rows_of("new").slice(200)])
    assert "meter" not in table_of("forecast", saved(rows))[0].columns
    numbered = rows.select("time", "kwh", id=pl.int_range(pl.len()))
    assert "meter" not in table_of("forecast", saved(numbered))[0].columns


def test_readings_and_titles_that_are_named_like_ids_make_no_fleet(rows_of, saved, table_of, tmp_path):
    rows = rows_of("one")
    household = saved(rows.select("time", household_energy=(pl.col("kwh") * 20).cast(pl.Int64)), "home.csv")
    assert "meter" not in table_of("forecast", household)[0].columns
    dated = rows.select(date=pl.col("time").dt.date(), at=pl.col("time").dt.strftime("%R"), kwh="kwh")
    (tmp_path / "titled.csv").write_text("Meter,12345,\n" + dated.write_csv())
    assert "meter" not in table_of("forecast", tmp_path / "titled.csv")[0].columns


def test_a_smart_home_s_sensors_are_no_fleet(wattcast, rows_of, saved):
    rows = pl.concat(rows_of(f"sensor.{name}") for name in ("oven", "washer"))
    path = saved(rows.select(entity_id="meter", state="kwh", last_changed="time"), "history.csv")
    assert "Choose one with --meter" in wattcast("forecast", path, "--unit", "kW").stderr
    assert "--meter-column" in wattcast("forecast", path, "--unit", "kW", "--total").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "in/out.csv"], "lie in the fleet's folder"),
        (["--output", "."], "the current folder"),
        (["--output", "nowhere/out.csv"], "no folder"),
        (["--group-by", "feeder"], "no column 'feeder'"),
        (["--meter", "9"], "No meter '9'"),
        (["--meter", "0001", "--total"], "picks one meter"),
        (["--plot", "chart.svg"], "Give --total or --meter"),
        (["--day", "2026-01-22"], "Give --timezone"),
        (["--country", "XX"], "Unknown country"),
    ],
)
def test_refusals_say_what_to_do(wattcast, homes, saved, tmp_path, monkeypatch, options, message):
    saved(homes, "in/all.parquet")
    monkeypatch.chdir(tmp_path)
    result = wattcast("forecast", "in", *options)
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Unit,Wh\n\nmeter,time,kwh\n" + 9 * b"a,2026-01-05T00:00Z,1\n", "Write the files alike"),
        (b"meter,time,kwh\na,2026-01-05T00:00Z,1,5\n", "more cells than the header"),
        (b"meter,time,cost\na,2026-01-05T00:00Z,1\n", "other columns"),
        (b"PAR1 cut short", "damaged"),
    ],
)
def test_a_file_that_does_not_fit_is_named(wattcast, homes, saved, tmp_path, content, message):
    saved(homes, "in/1.csv")
    (tmp_path / "in/2.csv").write_bytes(content)
    result = wattcast("forecast", tmp_path / "in")
    assert result.exit_code == 1 and "2.csv" in result.stderr and message in result.stderr


def test_times_with_and_without_a_zone_are_not_mixed(wattcast, rows_of, saved, tmp_path):
    saved(rows_of("a"), "in/1.parquet")
    saved(rows_of("b").with_columns(pl.col("time").dt.replace_time_zone(None)), "in/2.parquet")
    assert "Write the files alike" in wattcast("forecast", tmp_path / "in").stderr


def test_training_gets_whole_histories_from_all_over_the_fleet(homes, rows_of, saved):
    sites = fleet_sites(MeterSource((saved(homes),), ReadOptions()), SiteOptions(country="NL"), 3)
    assert list(sites) == ["0000", "0014", "0029"]
    assert sites["0014"].load.tolist() == homes.filter(meter="0014")["kwh"].to_list()
    assert fleet_sites(MeterSource((saved(rows_of("one")),), ReadOptions()), SiteOptions(), 3) is None


def test_the_table_shows_no_peak_and_says_where_to_get_it(wattcast, rows_of, saved):
    result = wattcast("forecast", saved(pl.concat(map(rows_of, "ab"))), "--step", 15, "--limit", 2)
    heading, *_ = lines = result.stdout.splitlines()
    assert heading.split() == ["meter", "from", "hours", "total", "baseline"]
    assert next(line for line in lines if line.startswith("a ")).split()[-3] == "24"
    assert "--days-output" in result.stdout and "need --days-output" in result.stderr


def test_days_go_to_a_folder_like_the_forecasts(wattcast, homes, saved, tmp_path):
    wattcast("forecast", saved(homes), "--output", tmp_path / "hours", "--days-output", tmp_path / "days")
    hours, days = (pl.read_parquet(tmp_path / name / "*.parquet") for name in ("hours", "days"))
    assert days["hours"].sum() == len(hours) == 30 * 24
    assert days["total"].sum() == pytest.approx(hours["mean"].sum(), rel=1e-5)


def test_a_compressed_fleet_is_told_to_be_unpacked(wattcast, homes, tmp_path):
    (path := tmp_path / "fleet.csv.gz").write_bytes(gzip.compress(homes.write_csv().encode()))
    assert "Unpack it" in wattcast("forecast", path, "--total").stderr
