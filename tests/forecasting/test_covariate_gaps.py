from datetime import timedelta

import numpy as np
import pytest

import wattcast

PAST = 70 * 24


@pytest.mark.parametrize("known_hours", [0, 6, 48])
def test_weather_with_too_little_past_changes_nothing_and_says_why(home, known_hours):
    temperature = home.temperature_c[: PAST + 24].copy()
    temperature[: PAST - known_hours] = np.nan
    told = wattcast.forecast(home.energy_kwh, temperature=temperature)
    np.testing.assert_allclose(told.mean, wattcast.forecast(home.energy_kwh).mean, rtol=1e-5)
    assert "at least 72 hours" in told.notes[-1]


def test_a_weather_forecast_counts_after_a_gap_of_two_days(home):
    def total(colder_by):
        temperature = home.temperature_c[: PAST + 72] - colder_by * (np.arange(PAST + 72) >= PAST)
        temperature[PAST : PAST + 40] = np.nan
        day = (home.start + timedelta(days=72)).date()
        return wattcast.forecast(home.energy_kwh, start=home.start, temperature=temperature, day=day).total

    assert total(8) - total(0) == pytest.approx(8 * 0.035 * 0.95 * 24, rel=0.5)


@pytest.mark.parametrize(("first_event", "is_noted"), [(100, False), (PAST + 18, True), (PAST + 99, False)])
def test_a_column_that_changes_for_the_first_time_ahead_is_noted(home, first_event, is_noted):
    event = 1.0 * (np.arange(PAST + 24) >= first_event)
    notes = wattcast.forecast(home.energy_kwh, covariates={"event": event}).notes
    assert any("'event' does, as it never changes" in note for note in notes) == is_noted


@pytest.mark.parametrize(
    ("days", "is_noted"), [([70], True), ([-1, 70], True), ([30, 70], False), ([90], False)]
)
def test_a_closed_day_ahead_with_none_in_the_history_is_noted(home, days, is_noted):
    closed = [str((home.start + timedelta(days=day)).date()) for day in days]
    notes = wattcast.forecast(home.energy_kwh, start=home.start, closed=closed).notes
    assert any("Name past closures too" in note for note in notes) == is_noted


@pytest.mark.parametrize(("days_since", "is_noted"), [(2, True), (8, False)])
def test_a_few_days_after_a_long_gap_leave_the_routine_unsure(home, days_since, is_noted):
    readings = home.energy_kwh.copy()
    readings[-50 * 24 : -days_since * 24] = np.nan
    assert any("weekly routine" in note for note in wattcast.forecast(readings).notes) == is_noted
