"""However a vendor lays out forecasts that are 0.5 kW too high, that is what the score says."""

import json
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest
import xlsxwriter

HOUR = timedelta(hours=1)
HOURS = 5 * 24 + 1


def later(time, by):
    return (time.astimezone(UTC) + by).astimezone(time.tzinfo)


def issue_of(time):
    return (time - timedelta(days=1)).replace(hour=10, minute=0)


def assert_half_too_high(found, hours=HOURS, per_hour=1, name="forecast"):
    own = found["scores"][0]
    assert (own["name"], found["hours_scored"], found["step_minutes"]) == (name, hours, 60 // per_hour)
    assert (own["mae"], own["bias"]) == pytest.approx((0.5 / per_hour,) * 2, abs=1e-3)


def first_hour_ahead(found):
    return next(at for at, it in enumerate(found["scores"][0]["by_hour_ahead"], 1) if it)


LAYOUTS = {
    "plain": ("time,value", lambda t, v: f"{t.isoformat()},{v}"),
    "no header": ("", lambda t, v: f"{t.isoformat()},{v}"),
    "local times": ("Zeit;Prognose (kW)", lambda t, v: f"{t:%d.%m.%Y %H:%M};" + str(v).replace(".", ",")),
    "megawatts in UTC": (
        "Time (UTC),Load forecast MW",
        lambda t, v: f"{t.astimezone(UTC):%Y-%m-%d %H:%M},{v / 1000}",
    ),
    "ends": ("Interval end,kWh", lambda t, v: f"{later(t, HOUR).isoformat()},{v}"),
    "both ends": ("from,to,Wh", lambda t, v: f"{t.isoformat()},{later(t, HOUR).isoformat()},{v * 1000:.0f}"),
    "unix": ("timestamp,prediction", lambda t, v: f"{t.timestamp():.0f},{v}"),
    "other columns": (
        "Site,time,Actual kW,Temperature forecast,Price,PV forecast kW,Forecast kW,Error %",
        lambda t, v: f"Plant 7,{t.isoformat()},{v - 0.5},{v * 3},{v / 9},{v / 2},{v},{50 / v}",
    ),
    "a mean beside it": ("time,forecast,mean", lambda t, v: f"{t.isoformat()},{v},{v + 1}"),
    "a row for each kind": (
        "time,type,kW",
        lambda t, v: f"{t.isoformat()},Actual,{v - 0.5}\n{t.isoformat()},Forecast,{v}",
    ),
}


@pytest.mark.parametrize(("header", "row"), LAYOUTS.values(), ids=LAYOUTS)
def test_table_of_times_and_values(plant, score, header, row):
    assert_half_too_high(score([header, *(row(*step) for step in plant.steps())]))


@pytest.mark.parametrize("layout", ["plain", "megawatts in UTC", "unix", "local times"])
def test_a_guessed_zone_never_shifts_the_readings_against_the_forecasts(plant, wattcast, monkeypatch, layout):
    monkeypatch.setattr("wattcast.meters.times.clock.machine_zone", lambda: ZoneInfo("UTC"))
    header, row = LAYOUTS[layout]
    forecasts = plant.save("vendor.csv", [header, *(row(*step) for step in plant.steps(20, 24))])
    rows = (f"{plant.times[at]:%Y-%m-%d %H:%M},{plant.quarters[at]}" for at in range(15 * 96))
    result = wattcast("score", forecasts, plant.save("local.csv", ["time,kwh", *rows]), "--format", "json")
    if layout == "local times":
        assert_half_too_high(json.loads(result.stdout), hours=5 * 24)
    else:
        assert "Give the readings' --timezone" in result.stderr and result.exit_code == 1


def test_index_of_pandas_and_latest_first(plant, score):
    rows = [f"{at},{t:%Y-%m-%d %H:%M},{v}" for at, (t, v) in enumerate(plant.steps()[::-1])]
    assert_half_too_high(score([",ds,Prophet", *rows]))


@pytest.mark.parametrize(("unit", "scale"), [("kW", 1), ("kWh", 0.25)])
def test_quarter_hours_as_power_or_energy(plant, score, unit, scale):
    lines = [
        f"time,forecast {unit}",
        *(f"{t:%Y-%m-%d %H:%M},{v * scale}" for t, v in plant.steps(minutes=15)),
    ]
    assert_half_too_high(score(lines), per_hour=4)
    assert_half_too_high(score(lines, "--step", 60))


def test_quarter_hours_need_their_unit(plant, score, refusal):
    lines = ["time,forecast", *(f"{t.isoformat()},{v}" for t, v in plant.steps(minutes=15))]
    assert "--forecast-unit" in refusal(lines)
    assert_half_too_high(score(lines, "--forecast-unit", "kW"), per_hour=4)


def test_unnamed_watts_are_refused_for_their_size(plant, refusal):
    assert "--forecast-unit" in refusal(
        ["time,value", *(f"{t.isoformat()},{v * 1000}" for t, v in plant.steps())]
    )


def test_a_row_for_each_day(plant, score):
    header = "Date," + ",".join(f"H{hour}" for hour in range(1, 26))
    rows = [f"{day[0][0]:%Y-%m-%d}," + ",".join(str(v) for _, v in day) for day in plant.days()]
    assert_half_too_high(score([header, *rows]))


ISSUES = {
    "named": ("issued,time,kW", lambda t, v: f"{issue_of(t).isoformat()},{t.isoformat()},{v}"),
    "unnamed": (
        "forecast_time,valid_time,kW",
        lambda t, v: f"{issue_of(t):%Y-%m-%d %H:%M},{t:%Y-%m-%d %H:%M},{v}",
    ),
    "date and clock": (
        "Run date,Run time,Delivery date,Delivery time,kW",
        lambda t, v: f"{issue_of(t):%d.%m.%Y,%H:%M},{t:%d.%m.%Y,%H:%M},{v}",
    ),
    "day numbers": (
        "issued,time,kW",
        lambda t, v: f"{issue_of(t).toordinal() - 693_594 + 10 / 24:.6f},{t.isoformat()},{v}",
    ),
    "hours ahead": (
        "time,lead_hours,kW",
        lambda t, v: f"{t.isoformat()},{(t.timestamp() - issue_of(t).timestamp()) / 3600:.0f},{v}",
    ),
    "cutoff": (
        "ds,cutoff,y,MSTL",
        lambda t, v: f"{t.isoformat()},{(issue_of(t) - HOUR).isoformat()},{v - 0.5},{v}",
    ),
}


@pytest.mark.parametrize(("header", "row"), ISSUES.values(), ids=ISSUES)
def test_time_of_issue_in_a_column(plant, score, header, row):
    found = score([header, *(row(*step) for step in plant.steps())])
    assert_half_too_high(found)
    assert (found["forecasts"], first_hour_ahead(found)) == (5, 15)


FOLDERS = {
    "named by the day": (lambda t: f"{t:%Y-%m-%d}.csv", lambda t: [], "%Y-%m-%d %H:%M", 1),
    "named by the issue": (lambda t: f"fc_{issue_of(t):%Y%m%d_%H%M}.csv", lambda t: [], "%Y-%m-%d %H:%M", 15),
    "issue in the title": (
        lambda t: f"{t.day}.csv",
        lambda t: [f"Issued,{issue_of(t):%Y-%m-%d %H:%M}", ""],
        "%Y-%m-%d %H:%M",
        15,
    ),
    "date in the name alone": (lambda t: f"{t:%d.%m.%Y}.csv", lambda t: [], "%H:%M", 1),
}


@pytest.mark.parametrize(("name", "title", "clock", "ahead"), FOLDERS.values(), ids=FOLDERS)
def test_folder_of_daily_files(plant, score, name, title, clock, ahead):
    for day in plant.days():
        first = day[0][0]
        path = plant.save(
            f"in/{name(first)}", [*title(first), "time,kW", *(f"{t:{clock}},{v}" for t, v in day)]
        )
    found = score(path.parent)
    assert_half_too_high(found)
    assert (found["forecasts"], first_hour_ahead(found)) == (5, ahead)


def test_json_of_runs(plant, score):
    runs = [
        {
            "created_at": issue_of(day[0][0]).isoformat(),
            "points": [{"t": t.isoformat(), "kw": v} for t, v in day],
        }
        for day in plant.days()
    ]
    found = score([json.dumps({"runs": runs})])
    assert_half_too_high(found)
    assert first_hour_ahead(found) == 15


def test_workbook_with_a_sheet_for_each_day(plant, score):
    path = plant.folder / "vendor.xlsx"
    with xlsxwriter.Workbook(
        path, {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    ) as book:
        for day in plant.days():
            sheet = book.add_worksheet()
            for at, row in enumerate([("Time", "Forecast (kW)"), *day]):
                sheet.write_row(at, 0, row)
    found = score(path)
    assert_half_too_high(found)
    assert found["forecasts"] == 5


@pytest.mark.parametrize(
    ("header", "width"),
    [
        ("P50 kW,P10 kW,P90 kW", 0.8),
        ("P50 kW,P90 kW,P10 kW", 0.8),
        ("Forecast kW,Lower,Upper", 0.8),
        ("yhat,yhat_lower,yhat_upper", 0.8),
        ("MSTL,MSTL-lo-95,MSTL-hi-95", 0.95),
        ("0.5 quantile,0.25 quantile,0.75 quantile", 0.5),
        ("Expected,Lower 80%,Upper 80%", 0.8),
    ],
)
def test_band_with_its_own_width(plant, score, header, width):
    steps = plant.steps(27, 28)
    found = score(
        [f"time,{header}", *(f"{t.isoformat()},{v},{v - 0.1 - (t.hour < 6)},{v + 1}" for t, v in steps)]
    )
    assert_half_too_high(found, 48)
    assert found["scores"][0]["band"] == {"width": width, "held": 0.25}
    assert found["scores"][0]["coverage_80"] == (0.25 if width == 0.8 else None)


def test_band_counts_only_where_it_is_given(plant, score):
    rows = [f"{t.isoformat()},{v}," + (f"{v - 1},{v + 1}" if t.day > 26 else ",") for t, v in plant.steps()]
    found = score(["time,kW,p10,p90", *rows])
    assert_half_too_high(found)
    assert found["scores"][0]["coverage_80"] == 1


def test_every_model_of_a_cross_validation(plant, score):
    rows = [f"{t.isoformat()},{v - 0.5},{v},{v + 1}" for t, v in plant.steps()]
    found = score(["ds,y,MSTL,HistoricAverage", *rows])
    assert_half_too_high(found, name="MSTL")
    assert found["scores"][1]["name"] == "HistoricAverage"


def test_quantiles_in_rows(plant, score):
    rows = [
        f"{t.isoformat()},{q},{v + by}" for t, v in plant.steps() for q, by in ((0.1, -1), (0.5, 0), (0.9, 1))
    ]
    found = score(["time,quantile,kW", *rows])
    assert_half_too_high(found)
    assert found["scores"][0]["coverage_80"] == 1


@pytest.mark.parametrize(
    ("header", "row"),
    [("time,Acme,Bolt", "{0},{1},{2}"), ("time,vendor,kW", "{0},Acme,{1}\n{0},Bolt,{2}")],
    ids=["columns", "rows"],
)
def test_several_vendors_side_by_side(plant, score, header, row):
    lines = [header, *(row.format(t.isoformat(), v, v - 0.75) for t, v in plant.steps())]
    found = score(lines)
    assert {it["name"]: round(it["bias"], 3) for it in found["scores"][:2]} == {"Acme": 0.5, "Bolt": -0.25}
    assert found["winner"] == "Bolt"
    assert_half_too_high(score(lines, "--forecast-column", "acme"), name="Acme")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["date,kWh", "2025-10-24,50", "2025-10-25,52", "2025-10-26,48"], "a forecast every day"),
        (["kWh", "1", "2", "3"], "no times"),
        (["time,kWh", "2026-01-01 00:00,1", "2026-01-01 01:00,2"], "No forecast has a reading"),
        (["time,kWh", "2025-10-24 00:20,1", "2025-10-24 01:20,2"], "does not begin when a reading does"),
        (
            ["time,kWh", *(f"2025-10-24 {at // 2:02}:00,{at + 0.5}" for at in range(48))],
            "nothing tells them apart",
        ),
        (
            ["meter,time,kWh", *(f"m{at % 2},2025-10-24 {at // 2:02}:00,1.5" for at in range(48))],
            "for 'm0', 'm1'",
        ),
    ],
)
def test_refusal_names_the_cause(refusal, lines, cause):
    assert cause in refusal(lines)
