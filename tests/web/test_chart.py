import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.site import make_site
from wattcast.options import ForecastOptions
from wattcast.reports.chart import forecast_chart
from wattcast.reports.plot import save_plot

BERLIN = ZoneInfo("Europe/Berlin")
AUTUMN_EVE = datetime(2026, 10, 24, 20, tzinfo=BERLIN)


@pytest.fixture
def chart_of(gru, home):
    def chart(missing=(), glitch=(), **options):
        load = home.energy_kwh[:240].copy()
        load[list(missing)], load[list(glitch)] = np.nan, 65_535
        site = make_site(load, AUTUMN_EVE - timedelta(hours=240), BERLIN, unit="kWh")
        return forecast_chart(forecast_site(site, gru, ForecastOptions(**options)))

    return chart


@pytest.fixture
def drawn(tmp_path):
    def draw(chart):
        save_plot(chart, tmp_path / "chart.svg")
        return (tmp_path / "chart.svg").read_text()

    return draw


def test_the_autumn_hour_takes_two_places(chart_of):
    rows = chart_of()["data"]["values"]
    assert [
        (row["step"], row["hover"]["title"]) for row in rows if "25 Oct 2026, 02:00" in row["hover"]["title"]
    ] == [
        (7, "Sun 25 Oct 2026, 02:00 CEST"),
        (8, "Sun 25 Oct 2026, 02:00 CET"),
    ]


def test_a_day_further_on_keeps_its_distance_from_the_readings(chart_of):
    rows = chart_of(day="2026-10-25")["data"]["values"]
    assert [row["step"] for row in rows if "forecast" in row] == list(range(5, 30))


def test_quarters_follow_the_readings_at_their_own_step_and_tick_on_the_hour(chart_of):
    chart = chart_of(day="2026-10-25", step_minutes=15)
    rows = {row["step"]: row for row in chart["data"]["values"]}
    assert [step for step, row in rows.items() if "forecast" in row] == list(range(17, 117))
    assert [rows[step]["hover"]["title"][-10:] for step in (0, 17, 18)] == [
        "19:45 CEST",
        "00:00 CEST",
        "00:15 CEST",
    ]
    hour = chart_of()["data"]["values"][47]
    assert sum(rows[step]["history"] for step in range(-3, 1)) == pytest.approx(hour["history"])
    labels = chart["params"][2]["value"]
    assert [labels[step] for step in labels if 17 <= int(step) < 45] == [["Sun", "25 Oct"], ["03:00"]]


def test_a_gap_stays_a_gap_and_a_lone_reading_shows(chart_of, drawn):
    drawing = drawn(chart_of(missing=[-12, -11, -9, -8]))
    history = re.search(r'class="mark-line.*?<path[^>]* d="([^"]*)"', drawing)[1]
    assert history.count("M") == 3
    assert len(re.findall(r'<path[^>]* d="[^"]*A[^>]* opacity="1"', drawing)) == 1  # dots are arcs


def test_a_glitch_is_drawn_neither_as_history_nor_as_baseline(chart_of):
    rows = chart_of(glitch=[-5])["data"]["values"]
    for name, step in [("history", -4), ("baseline", 20)]:
        assert [row["step"] for row in rows if row.get(name, 0) is None] == [step]


def test_the_line_is_the_mean_which_totals_add_up(chart_of):
    assert {"calculate": "datum.mean", "as": "Forecast"} in chart_of()["layer"][2]["transform"]


def test_the_legend_names_the_band_and_the_axis_the_sites_days(chart_of, drawn):
    drawing = drawn(chart_of(quantiles=(0.05, 0.95)))
    assert all(f">{text}<" in drawing for text in ("90% band", "25 Oct", "Time (Europe/Berlin)"))
