from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from wattcast.errors import BadInput
from wattcast.example import example_home
from wattcast.forecasting.checking.check import check_site
from wattcast.forecasting.site import make_site
from wattcast.options import CheckOptions
from wattcast.reports.check import CheckReport
from wattcast.units import HOURLY, QUARTERS

ZONE = ZoneInfo("Europe/Amsterdam")
START = datetime(2026, 1, 5, tzinfo=ZONE)  # a Monday
DAYS = 56  # up to the end of Sunday 2026-03-01


def at(day, hour=0):
    return 24 * day + hour


def time_at(day, hour=0):
    return START + timedelta(days=day, hours=hour)


def office(days=DAYS, seed=0):
    """10 kWh an hour, and 40 from 08:00 to 18:00 on working days."""
    day, hour = np.divmod(np.arange(24 * days), 24)
    is_open = (day % 7 < 5) & (hour >= 8) & (hour < 18)
    return (10 + 30 * is_open) * np.random.default_rng(seed).lognormal(0, 0.03, len(day))


@pytest.fixture(scope="module")
def check(gru):
    def check(load, since=None, start=START, covariates=None, unit="kWh", step=HOURLY, **given):
        options = CheckOptions(since=since and time_at(since).date(), country="NL", **given)
        return check_site(make_site(load, start, ZONE, options, covariates, unit, step), gru, options)

    return check


def spans(found):
    return [(it.kind, it.start, it.end) for it in found.findings]


def alarm_days(found):
    return [(day.date - START.date()).days for day in found.days if day.unusual]


def test_usual_weeks_raise_no_alarm(check):
    found = check(office(), since=7)
    assert (found.findings, len(found.days)) == ([], 49)
    assert CheckReport(found).text() == "Nothing unusual from Mon 2026-01-12 to Sun 2026-03-01."


def test_a_load_left_on_is_given_its_hours_and_energy(check):
    load = office()
    load[at(55) : at(55, 6)] += 8
    found = check(load)
    assert spans(found) == [("left_on", time_at(55), time_at(55, 6))]
    assert found.findings[0].actual == pytest.approx(load[at(55) : at(55, 6)].sum())
    assert found.findings[0].excess == pytest.approx(48, rel=0.1)
    assert "\nSun 2026-03-01, 00:00 to 06:00: 4" in CheckReport(found).text()


def test_only_the_last_whole_day_is_checked(check):
    load = office()[: at(55, 20)]
    load[at(53) : at(53, 6)] += 8
    load[at(55) : at(55, 6)] += 8
    found = check(load)
    assert (found.findings, [day.date for day in found.days]) == ([], [date(2026, 2, 28)])


def test_a_night_is_found_from_its_evening_on(check):
    load = office()
    load[at(54, 22) : at(55, 6)] += 8
    found = check(load)
    assert found.unusual
    assert spans(found) == [("left_on", time_at(54, 22), time_at(55, 6))]


def test_a_site_that_ran_through_the_weekend_did_not_shut_down(check):
    load = office()
    load[at(46, 18) : at(49, 8)] += 30
    found = check(load, since=40)
    assert spans(found) == [("not_shut_down", time_at(46, 18), time_at(49, 8))]
    assert alarm_days(found) == [46]


def test_work_on_a_closed_day_is_unusual_only_if_it_is_named(check):
    load = office(53)
    for day in (15, 16, 17, 30, 38, 44):
        load[at(day, 8) : at(day, 18)] -= 30
    closed = ["2026-01-20/2026-01-22", "2026-02-04", "2026-02-12", "2026-02-18"]
    assert not check(load, closed=closed).unusual
    assert [it.kind for it in check(load, closed=[*closed, "2026-02-26"]).findings] == ["not_shut_down"]


def test_a_covariate_excuses_the_use_that_it_explains(check):
    shifts = np.zeros(at(DAYS))
    for day in (*np.random.default_rng(0).choice(DAYS - 8, 14, replace=False), DAYS - 1):
        shifts[at(day) : at(day, 6)] = 1
    load = office() + 20 * shifts
    assert not check(load, covariates={"shifts": shifts}).unusual
    shifts[at(DAYS - 1) :] = 0
    assert check(load, covariates={"shifts": shifts}).unusual


LASTING = {
    "base_load": lambda load, hour: load + 8,
    "left_on": lambda load, hour: load + 8 * (hour < 6),
    "dead_meter": lambda load, hour: 0 * load,
    "stuck_meter": lambda load, hour: 0 * load + 12.5,
}


@pytest.mark.parametrize("kind", LASTING)
def test_a_lasting_change_is_one_finding_and_one_alarm_also_day_by_day(check, kind):
    load = office()
    load[at(37) :] = LASTING[kind](load, np.arange(len(load)) % 24)[at(37) :]
    found = check(load, since=30)
    (finding,) = found.findings
    assert (finding.kind, finding.start, finding.lasting, finding.ongoing) == (kind, time_at(37), True, True)
    assert alarm_days(found) == [37]
    for day in (37, 38, 40, 42, 55):
        alone = check(load[: at(day + 1)])
        assert alone.unusual == (day == 37)
        assert [it.start for it in alone.findings] == [time_at(37)]
    assert CheckReport(alone).text().startswith("Nothing new on Sun 2026-03-01.\nSince Wed 2026-02-11")


def test_a_small_rise_of_the_base_load_is_found_after_three_days(check):
    load = office()
    load[at(44) :] += 2.5
    found = check(load, since=40)
    assert (alarm_days(found), [it.kind for it in found.findings]) == ([46], ["base_load"])
    assert found.findings[0].excess_kw == pytest.approx(2.5, rel=0.15)


def test_a_lasting_change_does_not_hide_a_new_fault(check):
    load = office()
    load[at(40) :] += 8
    load[at(55) : at(55, 6)] += 15
    found = check(load)
    assert [(it.kind, found.is_new(it)) for it in found.findings] == [("base_load", False), ("left_on", True)]


def test_a_change_becomes_usual_but_a_dead_meter_does_not(check):
    risen, dead = office(80), office(80)
    risen[at(20) :] += 8
    dead[at(20) :] = 0
    dead[at(30)] = np.nan
    assert check(risen).findings == []
    assert "for 28 days or more: the base load was" in CheckReport(check(risen, since=15)).text()
    assert spans(check(dead)) == [("dead_meter", time_at(20), time_at(80))]


@pytest.mark.parametrize(
    ("kind", "reading"),
    [("dead_meter", 0), ("dead_meter", 0.01), ("stuck_meter", 40), ("no_readings", np.nan)],
)
def test_an_outage_is_found_and_the_return_from_it_is_no_rise(check, kind, reading):
    load = office()
    load[at(42, 10) : at(47, 3)] = reading
    found = check(load, since=40)
    assert (spans(found), alarm_days(found)) == ([(kind, time_at(42, 10), time_at(47, 3))], [42])
    assert CheckReport(check(load[: at(49)])).summary().startswith("Use could not be judged on Sun")


def test_a_meter_that_is_dead_throughout_is_listed_but_is_no_news(check):
    found = check(0 * office(20))
    assert (spans(found), found.unusual) == ([("dead_meter", START, time_at(20))], False)
    assert "no use for 20 days. The meter may be dead" in CheckReport(found).text()


def test_zeros_and_repeats_that_a_site_has_every_week_are_no_outage(check):
    assert check(np.where(office() > 20, office(), 0), since=14).findings == []
    assert check((office() / 10).round(), since=14).findings == []


def test_a_glitch_is_set_aside_with_a_note(check):
    load = office()
    load[at(55, 3)] = 999_999
    found = check(load)
    assert (found.findings, found.notes[-1].endswith(": 1 h.")) == ([], True)


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 23), (date(2026, 10, 25), 25)])
def test_a_day_on_which_the_clocks_change_keeps_its_own_hours(check, day, hours):
    midnight = datetime(day.year, day.month, day.day, tzinfo=ZONE)
    home = example_home(30, midnight + timedelta(days=1))
    load = home.energy_kwh.copy()
    load[-hours:-18] += 2
    found = check(load, start=home.start)
    assert spans(found) == [("left_on", midnight, midnight.replace(hour=6))]
    assert len(found.steps.usual) == hours
    assert found.days[0].actual == pytest.approx(load[-hours:].sum())


def test_quarter_hours_give_times_to_the_quarter_and_watts_become_kwh(check):
    watts = 1000 * office().repeat(4)
    watts[4 * at(55) + 3 : 4 * at(55, 6) + 1] += 12_000
    found = check(watts, unit="W", step=QUARTERS, step_minutes=15)
    assert spans(found) == [("left_on", time_at(55, 0.75), time_at(55, 6.25))]
    assert (found.findings[0].excess, len(found.steps.usual)) == (pytest.approx(12 * 5.5, rel=0.1), 96)


def test_days_are_those_of_utc_where_local_time_is_unknown(gru):
    found = check_site(make_site(office(), START.replace(tzinfo=UTC)), gru, CheckOptions())
    assert (found.days[0].date, found.notes[-1].option) == (date(2026, 3, 1), "timezone")


def test_a_check_begins_with_the_first_day_that_has_a_week_before_it(check):
    found = check(office(9), since=2)
    assert [day.date for day in found.days] == [date(2026, 1, 12), date(2026, 1, 13)]
    assert "begins on 2026-01-12" in found.notes[0]


@pytest.mark.parametrize(
    ("load", "given", "field", "words"),
    [
        (office(7), {}, "readings", "a whole day and the week before it"),
        (office(1)[:5], {}, "readings", "a whole day and the week before it"),
        (office(9), {"since": 9}, "since", "last whole day of the readings is 2026-01-13"),
        (office(9), {"step_minutes": 15}, "step_minutes", "60 minutes"),
        (office(9).cumsum(), {}, "readings", "counter"),
    ],
)
def test_what_cannot_be_checked_is_refused_with_its_cause(check, load, given, field, words):
    with pytest.raises(BadInput, match=words) as refusal:
        check(load, **given)
    assert refusal.value.field == field


def test_readings_with_no_times_are_refused(gru):
    with pytest.raises(BadInput, match="needs to know the days"):
        check_site(make_site(office()), gru, CheckOptions())


@pytest.mark.parametrize(
    "added", [[60, 60, 60, 60, 60, 60], [0, 50, 120, 120, 120, 120], [0, 0, 60, 150, 150, 150]]
)
def test_a_large_load_that_ends_at_midnight_is_told_once(check, added):
    load = office()
    load[at(54, 18) : at(55)] += added
    found = check(load, since=53)
    assert (len(found.findings), alarm_days(found)) == (1, [54])


@pytest.mark.parametrize(("digits", "hours", "is_stuck"), [(0, 8, False), (0, 12, True), (2, 8, True)])
def test_a_standby_load_on_a_coarse_meter_must_repeat_for_longer(check, digits, hours, is_stuck):
    load = (office() / 2 + np.arange(at(DAYS)) % 2 * 2).round(digits)
    load[at(55, 8) - 1 : at(55, 8 + hours) + 1] = [5, *[6] * hours, 5]
    assert [it.kind for it in check(load).findings] == ["stuck_meter"] * is_stuck


def test_a_higher_base_load_is_said_to_be_perhaps_the_weathers_unless_that_is_known(check):
    load = office()
    load[at(53) :] += 2
    for covariates in (None, {"temperature": np.full(len(load), 5.0)}):
        found = check(load, covariates=covariates)
        assert [it.kind for it in found.findings] == ["base_load"]
        assert any("Heating or cooling" in note for note in found.notes) == (covariates is None)
