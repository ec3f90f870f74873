import numpy as np

from wattcast.forecasting.baselines import last_week, seven_day_mean, yesterday


def counting(hours):
    return np.arange(float(hours))[None]


def test_yesterday_repeats_the_last_day():
    assert yesterday(counting(168), 30)[0].tolist() == [*range(144, 168), *range(144, 150)]


def test_a_gap_takes_the_latest_reading_at_that_hour():
    load = counting(170)
    load[0, [169, 145]] = np.nan
    assert yesterday(load, 24)[0, -1] == 121


def test_an_hour_never_seen_takes_the_nearest_earlier_reading():
    load = counting(168)
    load[0, 5::24] = np.nan
    assert yesterday(load, 24)[0, 5] == 148
    assert seven_day_mean(load, 24)[0, 5] == 148


def test_last_week_looks_a_week_further_for_a_gap():
    load = counting(336)
    load[0, 168] = np.nan
    assert last_week(load, 3)[0].tolist() == [0, 169, 170]


def test_the_seven_day_mean_skips_gaps():
    load = counting(168)
    load[0, 0] = np.nan
    assert seven_day_mean(load, 2)[0].tolist() == [84, 73]
