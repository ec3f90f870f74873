"""A replay gives the forecasts that would have been given, and knows no more than they did."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from wattcast import service
from wattcast.errors import BadInput
from wattcast.forecasting.replay import backtest_site
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.site import make_site
from wattcast.meters import MeterFile, read_meter
from wattcast.options import BacktestOptions, ForecastOptions, ReadOptions
from wattcast.reports.backtest import BacktestReport
from wattcast.runtime.catalog import Catalog
from wattcast.units import HOURLY

CATALOG = Catalog()
AMSTERDAM = "Europe/Amsterdam"
SPRING, AUTUMN = date(2026, 3, 29), date(2025, 10, 25)


def midnight(day, zone=AMSTERDAM):
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def readings(last_day, zone=AMSTERDAM, minutes=60, days=15):
    """A home with its temperature, up to the end of `last_day`. `end` is when each reading has ended."""
    step, stop = timedelta(minutes=minutes), midnight(last_day + timedelta(1), zone)
    starts = pl.datetime_range(stop - timedelta(days, hours=5), stop, step, closed="left", eager=True)
    random, hour = np.random.default_rng(0), starts.dt.convert_time_zone(zone).dt.hour().to_numpy()
    kw = (0.3 + np.cos((hour - 19.0) * np.pi / 12).clip(0) ** 3) * random.gamma(4, 0.25, len(hour))
    columns = {
        "kwh": (kw * minutes / 60 + 0.01).round(3),
        "temperature": random.normal(8, 3, len(hour)).round(1),
    }
    return pl.DataFrame({"time": starts, "end": starts + step} | columns)


def site_of(table, zone=AMSTERDAM):
    file = MeterFile("home.csv", table.drop("end").write_csv().encode())
    return service.site_of(
        read_meter([file], ReadOptions(timezone=zone, unit="kWh")), ForecastOptions(country="NL")
    )


def replayed(table, zone=AMSTERDAM, **options):
    options = BacktestOptions.checked({"model": "gru"} | options)
    return BacktestReport(service.backtest(site_of(table, zone), CATALOG, options))


def without(table, day, first_hour, hours):
    first = midnight(day) + timedelta(hours=first_hour)
    return table.filter(~pl.col("time").is_between(first, first + timedelta(hours=hours), "left"))


def assert_same_as_forecast(table, zone, day, issued, delay, step_minutes, since):
    shared = {"step_minutes": step_minutes, "quantiles": "0.1,0.75,0.9", "limit_kw": 1.5}
    report = replayed(table, zone, day=day, issued=issued, delay=delay, since=since, **shared)
    steps, days = (report.forecast_rows(days).frame().partition_by("issued") for days in (False, True))
    assert len(steps) == 3
    for at, (own, own_day) in enumerate(zip(steps, days, strict=True)):
        wanted = since + timedelta(at)
        clock = datetime.combine(
            wanted - timedelta(day == "tomorrow"), time.fromisoformat(issued), ZoneInfo(zone)
        )
        assert own["issued"][0].timestamp() == clock.timestamp()
        export = table.filter(pl.col("end") <= clock.astimezone(UTC) - timedelta(hours=delay))
        options = ForecastOptions.checked({"day": str(wanted)} | shared)
        forecast = service.forecast(site_of(export, zone), CATALOG, options)
        assert_frame_equal(
            own.drop("issued", "model", "actual"), forecast.frame(), abs_tol=1e-6, rel_tol=1e-5
        )
        expected = forecast.days().frame().drop("date", "peak_time", "peak_minutes")
        assert_frame_equal(
            own_day[expected.columns], expected, check_dtypes=False, abs_tol=2e-4, rel_tol=1e-5
        )
    return [len(it) * step_minutes / 60 for it in steps]


@pytest.mark.parametrize(
    ("zone", "change", "minutes", "day", "issued", "delay", "step_minutes", "hours"),
    [
        (AMSTERDAM, SPRING, 60, "tomorrow", "10:00", 24, 60, [23, 24, 24]),
        (AMSTERDAM, AUTUMN, 60, "tomorrow", "10:00", 24, 60, [24, 25, 24]),
        (AMSTERDAM, SPRING, 15, "tomorrow", "02:30", 0, 15, [23, 24, 24]),  # a time that is skipped
        (AMSTERDAM, AUTUMN, 15, "today", "02:30", 0.25, 30, [22, 23, 22]),  # and one that comes twice
        (AMSTERDAM, AUTUMN, 30, "today", "06:45", 7, 60, [24, 25, 24]),
        ("America/Santiago", date(2025, 9, 7), 60, "today", "00:00", 0, 60, [23, 24, 24]),  # no midnight
        ("Asia/Kolkata", SPRING, 30, "tomorrow", "23:59", 1.5, 30, [24, 24, 24]),
    ],
)
def test_it_replays_what_forecast_gave_from_each_days_export(
    zone, change, minutes, day, issued, delay, step_minutes, hours
):
    table = readings(change + timedelta(2), zone, minutes)
    assert assert_same_as_forecast(table, zone, day, issued, delay, step_minutes, change) == hours


@pytest.mark.parametrize("minutes", [15, 60])
def test_it_does_so_where_an_export_ended_in_a_gap_and_with_months_of_history(minutes):
    table = without(readings(SPRING + timedelta(2), minutes=minutes, days=75), SPRING - timedelta(1), 3.5, 9)
    assert_same_as_forecast(table, AMSTERDAM, "tomorrow", "10:00", 0, 60, SPRING)


@settings(max_examples=20)
@given(
    minutes=st.sampled_from([15, 60]),
    schedule=st.fixed_dictionaries(
        {
            "issued": st.sampled_from([None, "00:00", "02:30", "10:00", "17:20"]),
            "delay": st.sampled_from([0, 0.5, 24]),
        },
        optional={"day": st.sampled_from(["today", "tomorrow"])},
    ),
    fault=st.sampled_from([None, 0.0, 9999.0]),
    changes=st.lists(
        st.tuples(st.integers(1, 40), st.sampled_from([0.0, 0.5, 30.0, -1.0, 9999.0, None])),
        min_size=1,
        max_size=3,
    ),
)
def test_nothing_that_was_not_yet_known_changes_a_forecast(minutes, schedule, fault, changes):
    """The last known readings may be a fault, which later ones would explain or explain away."""
    table, options = readings(SPRING + timedelta(1), minutes=minutes, days=11), schedule | {"since": SPRING}
    issued = replayed(table, **options).forecast_rows().frame()["issued"][0]
    known = table["end"].search_sorted(issued.astimezone(UTC) - timedelta(hours=schedule["delay"]), "right")
    kwh, temperature = table["kwh"].to_numpy().copy(), table["temperature"].to_numpy().copy()
    if fault is not None:
        kwh[known - 2 : known] = fault
    before = replayed(table.with_columns(kwh=kwh), **options)
    at, temperature[known:] = known, -20
    for count, value in changes:
        kwh[at : min(at := at + count, len(kwh) - 24)] = np.nan if value is None else value
    after = replayed(
        table.with_columns(kwh=pl.Series(kwh, nan_to_null=True), temperature=temperature), **options
    )
    for days in (False, True):
        rows = [
            it.forecast_rows(days).frame().filter(issued=issued).drop("^actual.*$") for it in (before, after)
        ]
        assert len(rows[0])
        assert_frame_equal(*rows, abs_tol=1e-6, rel_tol=1e-5)


def test_the_scores_are_those_of_the_forecasts_that_it_writes():
    table = without(readings(date(2026, 4, 8), minutes=15, days=26), date(2026, 4, 2), 5, 2)
    report = replayed(table, day="tomorrow", issued="10:00", delay=24, by="week")
    card, rows = report.backtest.card, report.forecast_rows().frame()
    miss = pl.col("forecast", "baseline") - pl.col("actual")
    maes = miss.abs().mean()
    assert [card.scores[it].mae for it in ("gru", "yesterday")] == pytest.approx(rows.select(maes).row(0))
    weeks = rows.group_by(pl.col("time").dt.date().dt.truncate("1w")).agg(maes).sort("time")
    assert [(start, it["gru"].mae) for start, it in card.by_period] == [
        (start, pytest.approx(mae)) for start, mae, _ in weeks.rows()
    ]

    real = table.group_by(pl.col("time").dt.convert_time_zone(AMSTERDAM).dt.truncate("1d")).agg(
        real_total=pl.sum("kwh"), real_peak=pl.max("kwh") * 4
    )
    days = report.forecast_rows(days=True).frame().drop_nulls().join(real, "time")
    assert card.days == len(days) == report.backtest.forecasts - 1  # the day with a gap has no total
    for scores, stem, column in ((card.totals, "total", "total"), (card.peaks, "peak", "peak_kw")):
        happened = days[f"real_{stem}"]
        assert scores["gru"].mae == pytest.approx((days[column] - happened).abs().mean(), rel=1e-5)
        assert scores["gru"].relative_mae == pytest.approx(scores["gru"].mae / happened.mean())
        assert (
            scores["gru"].coverage_80
            == happened.is_between(days[f"{stem}_q0.1"], days[f"{stem}_q0.9"]).mean()
        )
    assert f"typically within {card.totals['gru'].relative_mae:.0%}; repeating" in report.trust()


def test_a_delay_costs_the_baselines_whole_days_of_a_ramp():
    site = make_site(np.arange(400.0), midnight(date(2026, 2, 1)), ZoneInfo(AMSTERDAM))
    card = backtest_site(site, {}, Schedule(time(0), 24, "tomorrow"), peak_step=HOURLY).card
    assert [it["yesterday"].bias for it in (card.scores, card.totals, card.peaks)] == [-72, -72 * 24, -72]
    card = backtest_site(site, {}, Schedule(delay=24, span=30)).card
    assert [card.scores_for(it)["yesterday"].bias for it in (slice(24), slice(24, 30))] == [-48, -72]
    assert card.totals["yesterday"].bias == -48 * 24


def test_days_on_which_forecast_would_have_refused_are_counted_and_left_out():
    table = without(readings(date(2026, 2, 28), days=28), date(2026, 2, 12), 0, 8 * 24)
    found = replayed(table, day="tomorrow", issued="10:00", since="2026-02-10")
    dates = found.forecast_rows().frame()["time"].dt.day().unique().to_list()
    assert dates == [*range(10, 19), *range(22, 29)]
    assert found.backtest.forecasts == 9  # the others had no reading to compare with
    assert any(note.startswith("Left out") and "3 of the forecasts" in note for note in found.backtest.notes)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"day": "tomorrow", "hours": 5}, "both a day and a number of hours"),
        ({"day": "2026-01-01"}, "'today' or 'tomorrow'"),
        ({"issued": "10"}, "such as 10:00"),
        ({"issued": "10:00+01:00"}, "such as 10:00"),
        ({"delay": -1}, "greater than or equal to 0"),
        ({"day": "tomorrow", "delay": 140}, "176 hours after their last reading"),
        ({"since": "2026-04-01"}, "before 2026-04-01"),
        ({"since": SPRING}, "too few for a forecast of 24 hours"),
        ({"day": "tomorrow", "delay": 100}, "No forecast on this schedule"),
        ({"peak_minutes": 15}, "do not show the peak over 15"),
    ],
)
def test_a_schedule_that_cannot_be_replayed_is_refused(options, said):
    with pytest.raises(BadInput, match=said):
        replayed(readings(SPRING, days=10), **options)


@pytest.mark.parametrize(
    ("fault", "minutes"), [("repeated", 60), ("repeated", 15), ("dipped", 60), ("late", 15)]
)
@pytest.mark.parametrize("schedule", [{"day": "today", "issued": "10:00"}, {}])
def test_a_counter_that_the_reader_mends_gives_nothing_of_its_next_reading_away(minutes, fault, schedule):
    table = readings(SPRING, minutes=minutes, days=9).select(
        "end", time="end", kwh=pl.col("kwh").clip(0.1, 0.2)
    )
    issued = midnight(SPRING - timedelta(1)) + timedelta(hours=10)
    at, rows = table["time"].search_sorted(issued), pl.int_range(pl.len())
    levels = table["kwh"].cum_sum().to_numpy() + 5000
    if fault == "late":  # the meter is read some minutes after each step
        table = table.with_columns(pl.col("time") + pl.duration(minutes=3 + rows % 3))
    else:
        levels[at] = levels[at - 1] if fault == "repeated" else 0
    later = np.arange(len(levels)) >= at + (fault != "late")
    before, after = (
        replayed(table.with_columns(kwh=levels + more * later), since=issued.date(), **schedule)
        .forecast_rows()
        .frame()
        for more in (0, 0.05)
    )
    assert_frame_equal(
        *(it.filter(issued=issued.astimezone(ZoneInfo(AMSTERDAM))).drop("actual") for it in (before, after)),
        abs_tol=1e-6,
    )
    assert issued in before["issued"].to_list() and not before.equals(after)
