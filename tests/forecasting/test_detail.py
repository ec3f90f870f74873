"""Steps of under an hour, and each day's total and peak."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from wattcast.errors import BadInput
from wattcast.forecasting.forecasters import model_forecaster
from wattcast.forecasting.jobs import job_for, run_jobs
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.replay import backtest_site
from wattcast.forecasting.site import make_site
from wattcast.options import ForecastOptions, ModelOptions, SiteOptions
from wattcast.runtime.catalog import Catalog
from wattcast.units import HOURLY, QUARTERS, READING_MINUTES, step_of

BRUSSELS = ZoneInfo("Europe/Brussels")
MONDAY = datetime(2026, 2, 9, tzinfo=BRUSSELS)


def workshop(end=MONDAY, days=28, minutes=15, seed=0, unit=None):
    """About 4 kW by night and 10 kW by day, and a kiln that adds 20 kW from 18:15 to 18:30."""
    start, random = end.astimezone(UTC) - timedelta(days), np.random.default_rng(seed)
    seconds = range(int(start.timestamp()), int(end.timestamp()), 300)
    clock = np.array(
        [(time := datetime.fromtimestamp(it, end.tzinfo)).hour * 60 + time.minute for it in seconds]
    )
    power = 4 + 6 * np.sin(np.pi * clock / 1440) ** 2 + 20 * (clock // 15 == 73)
    power *= random.normal(1, 0.05, len(clock)) * random.normal(1, 0.03, days).repeat(288)
    energy = (power / 60).repeat(5).reshape(-1, minutes).sum(axis=1)
    return make_site(energy, start, end.tzinfo, SiteOptions(country="BE"), None, unit, step_of(minutes))


@pytest.fixture(scope="module")
def ask(gru):
    def ask(site, model=gru, **options):
        answer = forecast_site(site, model, ForecastOptions(**options), site.end).answer
        bands = np.array(list(answer.quantiles.values()))
        assert np.isfinite(bands).all() and (np.diff(bands, axis=0) >= 0).all()
        return answer

    return ask


def clock(time):
    return f"{time:%H:%M}"


def test_a_habit_within_the_hour_is_forecast_in_its_quarter_and_is_the_peak(ask):
    answer = ask(workshop(), step_minutes=15, daily=True)
    (day,) = answer.days
    for steps in (answer.forecast, answer.mean):
        assert 4 * steps[72:76] == pytest.approx([7, 27, 6.6, 6.4], abs=2)
    assert (day["date"], day["hours"], day["peak_minutes"]) == (date(2026, 2, 9), 24, 15)
    assert (day["peak_kw"], clock(day["peak_time"])) == (pytest.approx(27, abs=1.5), "18:15")
    assert day["total"] == pytest.approx(answer.mean.sum()) == pytest.approx(173, rel=0.03)
    assert day["total_quantiles"]["0.1"] < day["total"] < day["total_quantiles"]["0.9"]
    assert answer.notes == []


@pytest.mark.parametrize("minutes", READING_MINUTES)
@pytest.mark.parametrize("step", [15, 30])
def test_the_steps_means_add_up_to_the_hourly_answer(ask, minutes, step):
    site = workshop(days=8, minutes=minutes)
    hours, steps = ask(site, daily=True), ask(site, step_minutes=step, daily=True)
    assert hours.mean == pytest.approx(ask(workshop(days=8, minutes=60)).mean, rel=1e-4)
    assert steps.mean.reshape(24, -1).sum(axis=1) == pytest.approx(hours.mean, rel=1e-5)
    assert steps.baseline.reshape(24, -1).sum(axis=1) == pytest.approx(hours.baseline)
    assert steps.times[1] - steps.times[0] == timedelta(minutes=step)
    assert steps.days[0]["peak_quantiles"] == hours.days[0]["peak_quantiles"]
    assert hours.days[0]["peak_minutes"] == next(it for it in (15, 30, 60) if it % minutes == 0)


def test_quarters_from_hours_are_a_smooth_curve_with_each_hours_energy(ask):
    site = workshop(minutes=60)
    hours, quarters = ask(site), ask(site, step_minutes=15)
    for coarse, fine in [
        (hours.forecast, quarters.forecast),
        (hours.quantiles["0.9"], quarters.quantiles["0.9"]),
    ]:
        assert fine.reshape(24, 4).sum(axis=1) == pytest.approx(coarse, rel=1e-5)
        assert np.abs(np.diff(4 * fine)).max() < 0.5 * np.abs(np.diff(coarse)).max()
    assert "smooth curve" in quarters.notes[0]


@pytest.mark.parametrize(
    ("minutes", "peak_kw", "time"), [(15, 27, "18:15"), (30, 17, "18:00"), (60, 11.7, "18:00")]
)
def test_the_peak_is_a_mean_over_the_minutes_asked_for(ask, minutes, peak_kw, time):
    (day,) = ask(workshop(), peak_minutes=minutes).days
    assert (day["peak_kw"], clock(day["peak_time"])) == (pytest.approx(peak_kw, rel=0.06), time)


def test_a_peak_finer_than_the_readings_is_refused(ask):
    with pytest.raises(BadInput, match="Readings of 60 minutes do not show the peak over 15"):
        ask(workshop(minutes=60), peak_minutes=15)


def test_the_chance_over_a_limit_agrees_with_the_peaks_quantiles(ask):
    site = workshop()
    quantiles = ask(site, daily=True, quantiles=(0.1, 0.5, 0.9)).days[0]["peak_quantiles"]
    chances = [ask(site, limit_kw=it).days[0]["chance_over_limit"] for it in (0, *quantiles.values(), 100)]
    assert chances == pytest.approx([1, 0.9, 0.5, 0.1, 0], abs=0.001)


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 23), (date(2026, 10, 25), 25)])
def test_the_day_of_a_clock_change_has_92_or_100_quarters(ask, day, hours):
    site = workshop(datetime(day.year, day.month, day.day - 1, 10, tzinfo=BRUSSELS))
    answer = ask(site, step_minutes=15, day="tomorrow", daily=True)
    (entry,) = answer.days
    assert (len(answer.mean), clock(answer.times[0]), clock(answer.times[-1])) == (
        4 * hours,
        "00:00",
        "23:45",
    )
    assert (entry["date"], entry["hours"], clock(entry["peak_time"])) == (day, hours, "18:15")
    assert entry["total"] == pytest.approx(answer.mean.sum())


def test_habits_follow_the_wall_clock_after_it_has_changed(ask):
    (day,) = ask(workshop(datetime(2026, 4, 2, tzinfo=BRUSSELS)), daily=True).days
    assert (day["peak_kw"], clock(day["peak_time"])) == (pytest.approx(27, abs=1.5), "18:15")


def test_readings_that_end_within_an_hour_keep_the_answer_on_the_clock(ask):
    site = workshop(MONDAY.replace(hour=19, minute=45), days=7)
    answers = {step: ask(site, step_minutes=step, hours=168, daily=True) for step in (15, 30, 60)}
    assert [clock(it.times[0]) for it in answers.values()] == ["19:45", "19:30", "19:00"]
    assert [len(it.mean) for it in answers.values()] == [672, 336, 168]
    assert answers[15].mean[1:-3].reshape(-1, 4).sum(axis=1) == pytest.approx(answers[60].mean[1:], rel=1e-5)
    assert "end 45 minutes into the first step" in answers[60].notes[-1]
    days = answers[15].days
    assert [day["hours"] for day in days] == [4.25, *[24] * 6, 19.75]
    assert days[0]["total"] == pytest.approx(answers[15].mean[:17].sum())
    assert days[0]["peak_kw"] < 8 < 20 < days[1]["peak_kw"]  # today's kiln is over


@pytest.mark.parametrize(("minute", "peak_kw"), [(15, 27), (30, 6.6)])
def test_a_day_counts_only_the_rest_of_an_hour_that_has_begun(ask, minute, peak_kw):
    (day,) = ask(workshop(MONDAY.replace(hour=18, minute=minute)), step_minutes=15, hours=1, daily=True).days
    assert day["peak_kw"] == pytest.approx(peak_kw, abs=3.5)
    assert day["total_quantiles"]["0.1"] < day["total"] < day["total_quantiles"]["0.9"]


def test_hours_follow_the_local_clock_where_it_is_off_utcs(ask):
    answer = ask(workshop(datetime(2026, 2, 9, tzinfo=ZoneInfo("Asia/Kathmandu"))), daily=True)
    assert (clock(answer.times[0]), clock(answer.days[0]["peak_time"]), answer.notes) == (
        "00:00",
        "18:15",
        [],
    )


def test_days_without_a_start_are_runs_of_24_hours(ask):
    days = ask(make_site(workshop().load[3:], step=QUARTERS), hours=60, daily=True).days
    assert [(day["date"], day["peak_time"], day["hours"]) for day in days] == [
        (None, None, it) for it in (24, 24, 12)
    ]
    assert [day["peak_kw"] for day in days] == pytest.approx([27, 27, 10.3], rel=0.08)


def test_hours_that_were_shared_out_before_a_meter_turned_to_quarters_do_not_lower_the_peak(ask):
    site = workshop()
    site.load[: 24 * 96] = site.at(HOURLY).at(QUARTERS).load[: 24 * 96]
    assert ask(site, daily=True).days[0]["peak_kw"] == pytest.approx(27, abs=1.5)


def test_gaps_and_a_glitch_leave_the_peak_alone(ask):
    site = workshop()
    site.load[np.random.default_rng(0).random(len(site.load)) < 0.02] = np.nan
    site.load[-700:-500], site.load[-200:-196], site.load[-2:] = np.nan, 99_999, np.nan
    assert ask(site, step_minutes=15, daily=True).days[0]["peak_kw"] == pytest.approx(27, abs=1.5)


def test_one_real_spike_in_four_weeks_hardly_raises_the_peaks_band(ask):
    site = workshop()
    site.load[-300] = 15  # 60 kW, which passes the screening
    usual, spiked = (ask(it, daily=True).days[0]["peak_quantiles"]["0.9"] for it in (workshop(), site))
    assert spiked == pytest.approx(usual, rel=0.05)


@pytest.mark.parametrize("lines_tomorrow", [0, 9])
def test_a_day_unlike_any_before_has_a_total_and_a_peak_of_its_own(ask, lines_tomorrow):
    site = workshop()
    lines = np.append(np.random.default_rng(0).uniform(3, 6, 28), lines_tomorrow).repeat(96)
    load = site.load + 10 * lines[:-96]  # each line draws 40 kW
    site = make_site(load, MONDAY - timedelta(28), BRUSSELS, SiteOptions(), {"lines": lines}, step=QUARTERS)
    answer = ask(site, step_minutes=15, daily=True, quantiles=(0.1, 0.9))
    (day,), usual_kw = answer.days, 4 * load.mean()
    assert day["peak_kw"] == pytest.approx(4 * answer.mean.max(), abs=0.12 * usual_kw)
    assert list(day["total_quantiles"].values()) == pytest.approx([day["total"]] * 2, abs=0.2 * 24 * usual_kw)


def test_a_glitch_in_the_hour_that_has_begun_does_not_upset_the_day(ask):
    site = workshop(MONDAY.replace(minute=30))
    usual = ask(site, step_minutes=15).forecast
    site.load[-1] = 99_999
    assert ask(site, step_minutes=15).forecast[12:] == pytest.approx(usual[12:], rel=0.15)


@pytest.mark.parametrize("factor", [1e-12, 1e20])
def test_the_unit_changes_nothing_but_the_scale(ask, factor):
    site = workshop()
    usual, scaled = (
        ask(replace(site, load=site.load * it), step_minutes=15, daily=True) for it in (1, factor)
    )
    assert scaled.forecast / factor == pytest.approx(usual.forecast, rel=2e-3)
    for field in ("peak_quantiles", "total_quantiles"):
        assert scaled.days[0][field]["0.9"] / factor == pytest.approx(usual.days[0][field]["0.9"], rel=2e-3)


@pytest.mark.parametrize("reading", [0, 0.25, -0.25])
def test_a_flat_meter_stays_flat(ask, reading):
    answer = ask(make_site(np.full(2688, reading), step=QUARTERS), step_minutes=15, limit_kw=1.2)
    (day,) = answer.days
    assert answer.forecast == pytest.approx(reading, rel=0.01, abs=1e-6)
    assert (day["total"], day["peak_kw"]) == pytest.approx((96 * reading, 4 * reading), rel=0.01, abs=1e-4)
    assert day["chance_over_limit"] == 0


def test_a_net_meter_goes_below_zero_and_peaks_when_it_draws_most(ask):
    site = workshop()
    answer = ask(replace(site, load=site.load - 2.5), step_minutes=15, daily=True)
    assert 4 * answer.forecast[0] == pytest.approx(-6, abs=0.6)
    assert (answer.days[0]["total"], answer.days[0]["peak_kw"]) == pytest.approx((-67, 17), rel=0.12)


def test_a_site_in_a_batch_gets_what_it_gets_alone(gru):
    ends = [MONDAY + timedelta(hours=hour, minutes=15 * (hour % 2)) for hour in (*[0] * 30, *range(8))]
    sites = {end: workshop(end, days=7) for end in set(ends)}
    options = ForecastOptions(step_minutes=15, hours=72, limit_kw=27)
    jobs = [job_for(sites[end], gru, options) for end in ends]
    for job, together in list(zip(jobs, run_jobs(jobs), strict=True))[28:]:
        (alone,) = run_jobs([job])
        assert together.forecast == pytest.approx(alone.forecast, rel=1e-3) and together.times == alone.times
        for field in ("hours", "total", "peak_kw"):
            assert [it[field] for it in together.days] == pytest.approx(
                [it[field] for it in alone.days], rel=1e-3
            )


@pytest.mark.parametrize("name", ["classic", "daily"])
def test_a_model_folder_of_format_1_gets_steps_and_days_too(ask, request, name):
    model, site = Catalog(request.path.parents[1] / "runtime/format-1")[name], workshop()
    answer = ask(site, model, step_minutes=15, daily=True)
    assert answer.days[0]["total"] == pytest.approx(ask(site, model).mean.sum())
    assert answer.days[0]["peak_kw"] > answer.days[0]["total"] / 24 and len(answer.forecast) == 96


def test_a_backtest_scores_the_step_asked_for(gru):
    site, hourly = workshop(MONDAY.replace(minute=15), days=9), {"gru": model_forecaster(gru)}
    assert backtest_site(site, hourly).scores["gru"].mae == pytest.approx(
        backtest_site(site.at(HOURLY), hourly).scores["gru"].mae, rel=1e-4
    )
    quarters = {"gru": model_forecaster(gru, ModelOptions(step_minutes=15))}
    result = backtest_site(site, quarters, step=QUARTERS)
    day_to_day = np.abs(site.load[96:] - site.load[:-96])[-192:].mean()
    assert result.scores["yesterday"].mae == pytest.approx(day_to_day, rel=0.15)
    assert result.scores["gru"].mae < day_to_day and result.card.hours == 24
    with pytest.raises(BadInput, match="Readings of 60 minutes cannot test steps of 15"):
        backtest_site(site.at(HOURLY), quarters, step=QUARTERS)
