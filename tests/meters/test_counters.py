from datetime import UTC, timedelta

import numpy as np
import pytest

from wattcast.meters.hourly.counter_detection import could_be_counters
from wattcast.meters.hourly.segments import Segments

from .files import (
    HOUR,
    HOURS,
    MIDNIGHT,
    NAN,
    QUARTER,
    QUARTERS,
    assert_hours,
    missing,
    noted,
    plain,
    read,
    refusal,
    usage,
)

COUNTER = (500 + np.r_[0, QUARTERS.cumsum()]).round(3)


def log(*states, entity="sensor.energy"):
    """States at so many minutes after midnight."""
    rows = (
        f"{entity},{state},{(MIDNIGHT + timedelta(minutes=at)).astimezone(UTC):%FT%T.000Z}"
        for at, state in states
    )
    return "\n".join(["entity_id,state,last_changed", *rows]) + "\n"


@pytest.mark.parametrize(
    ("readings", "load"),
    [
        ([500.0, 0, 500.1], [0.05, 0.05]),
        ([215.6, 215.7, 215.6, 215.8], [0.1, 0.05, 0.05]),
        ([439.5, 0.7, 1.4], [0.7, 0.7]),
        ([500.0, 500.2, 99999, 500.6, 500.8], [0.2] * 4),
        ([500.0, 500.2, 510.0, 500.6, 500.8], [0.2] * 4),
        ([500.0, 500.2, 90000.0, 90000.2, 90000.4], [0.2, NAN, 0.2, 0.2]),
        ([9000.0, 9000.2, 4000.0, 4000.2, 4000.4], [0.2, NAN, 0.2, 0.2]),
        ([500.0, 500.2, *[0] * 5, 501.4, 501.6], [0.2, *[NAN] * 6, 0.2]),
    ],
    ids=[
        "zero",
        "flicker",
        "reset",
        "huge spike",
        "small spike",
        "new meter above",
        "new meter below",
        "long zero",
    ],
)
def test_resets_and_glitches_give_neither_negative_hours_nor_spikes(readings, load):
    hours = read(plain(readings))
    assert_hours(hours, load)
    assert noted(hours, "ounter")


def test_counter_that_starts_again_each_day():
    today = np.r_[0, QUARTERS.reshape(2, -1).cumsum(axis=1).ravel()]
    assert_hours(read(plain(today, QUARTER)))


def test_counter_that_flickers_all_the_time():
    flickering = COUNTER.copy()
    flickering[2::4] = COUNTER[1::4] - 0.01
    assert_hours(read(plain(flickering, QUARTER)))


def test_counter_with_no_unit_needs_no_question():
    hours = read(plain(COUNTER, QUARTER, header="time,value"))
    assert_hours(hours)
    assert hours.unit is None


def test_gap_inside_an_hour_loses_nothing_and_an_outage_is_missing():
    assert_hours(read(plain(missing(COUNTER, 5, *range(40, 50)), QUARTER)), missing(HOURS, 9, 10, 11, 12))


def test_net_counter_runs_backwards():
    net = 9000 + np.r_[0, (HOURS - 2).cumsum()]
    assert_hours(read(plain(net, header="time,Net kWh"), values="counter"), HOURS - 2)


def test_rising_load_can_be_kept_as_it_is():
    assert_hours(read(plain(HOURS.cumsum()), values="interval"), HOURS.cumsum())


def test_load_that_climbs_each_day_is_no_counter():
    hour = np.arange(48) % 24
    assert_hours(read(plain(1 + hour / 100)), 1 + hour / 100)
    assert refusal(plain(1 + hour)).field == "values"


def test_log_holds_its_value_between_rows():
    text = log((0, 10.0), (20, 10.1), (50, 10.2), (250, 10.3), (299, 10.4), (310, 10.5))
    assert_hours(read(text, unit="kWh"), [0.2, 0, 0, 0, 0.2])


def test_unavailable_counter_is_missing_and_its_energy_is_not_booked_afterwards():
    text = log((0, 10.0), (50, 10.2), (70, "unavailable"), (200, 14.0), (250, 14.1), (310, 14.2))
    assert_hours(read(text, unit="kWh"), [0.2, NAN, NAN, NAN, 0.1])


def test_silence_in_which_the_counter_moved_on_is_an_outage():
    text = log(*((at, 10 + at / 100) for at in range(0, 601, 10) if not 125 < at < 365))
    hours = read(text, unit="kWh")
    assert_hours(hours, missing([0.6] * 10, 2, 3, 4, 5, 6))
    assert noted(hours, "outage")


def test_log_of_power_holds_until_it_is_unavailable():
    text = log((0, 1000), (30, 2000), (150, 400), (190, "unavailable"), (200, 300), (301, 0))
    assert_hours(read(text, unit="W"), [1.5, 2, 1.2, NAN, 0.3])
    assert refusal(text).field == "unit"


@pytest.mark.parametrize(("stamps", "shift"), [(None, 1), ("start", 0)])
def test_hourly_means_in_a_log_are_stamped_at_their_end(stamps, shift):
    text = log(*((60 * (at + shift), value) for at, value in enumerate(HOURS)), (48 * 60 + 1, 0))
    assert_hours(read(text, unit="kW", stamps=stamps))


def test_log_of_several_sensors_adds_the_tariffs():
    night = log((0, 5.0), (30, 5.5), entity="sensor.import_tariff_1")
    day = log((0, 7.0), (70, 7.2), (125, 7.3), entity="sensor.import_tariff_2")
    weather = log((0, 4.0), (121, 6.0), entity="sensor.outdoor_temperature")
    hours = read(night, day, weather, unit="kWh")
    assert_hours(hours, [0.5, 0.2])
    np.testing.assert_array_equal(hours.covariates["temperature"], [4, 4, 6])


def test_log_of_unrelated_sensors_asks_which():
    logs = [
        log((0, 5.0), (30, end), (65, 9), entity=name)
        for name, end in (("sensor.oven", 6), ("sensor.shed", 7))
    ]
    assert refusal(*logs, unit="kWh").choices == ("sensor.oven", "sensor.shed")
    assert_hours(read(*logs, unit="kWh", meter="sensor.shed"), [2])


def test_daily_counter_readings_are_refused():
    assert "every day" in refusal(plain(COUNTER, 24 * HOUR)).message


def with_solar(days, export=1.0):
    hour = np.arange(24 * days) % 24
    return np.where((hour >= 10) & (hour < 15), -export, 0.5) * (0.7 + usage(24 * days) / 2).round(3)


def counter_of(use, first=5000):
    return (first + np.r_[0, np.cumsum(use)]).round(6)


@pytest.mark.parametrize(
    ("days", "export", "first"),
    [(28, 1, 5000), (3, 1, 5000), (28, 1, 0), (28, 3, 40), (14, 1.9, -9000), (3, 1, 0.5)],
    ids=["month", "three days", "new meter", "through zero", "balanced", "three days of a new meter"],
)
def test_counter_that_runs_back_while_exporting_needs_no_telling_name(days, export, first):
    use = with_solar(days, export)
    assert_hours(read(plain(counter_of(use, first), header="time,grid_kwh")), use)
    quarters = counter_of(np.repeat(use, 4) / 4, first)
    assert_hours(read(plain(quarters, QUARTER, header="time,grid_kwh")), use)


def test_counter_that_runs_back_for_one_hour_a_day():
    use = np.where(np.arange(168) % 24 == 12, -0.4, usage(168))
    assert_hours(read(plain(counter_of(use))), use)


def test_net_counter_is_mended_too():
    use = with_solar(7)
    counter = counter_of(use)
    counter[30], counter[100:] = 0, counter[100:] - 3000
    use[29:31] = use[29:31].mean()
    assert_hours(read(plain(counter)), missing(use, 99))


@pytest.mark.parametrize(
    "load",
    [
        900 + usage(336),
        40_000 + 6000 * np.sin(np.arange(336) * np.pi / 12),
        np.linspace(0.01, 9, 336) * (1.5 + np.sin(np.arange(336) * np.pi / 12)),
        with_solar(14),
        np.full(336, 500.0),
    ],
    ids=["steady", "smooth", "ramping up", "net", "flat"],
)
def test_load_that_resembles_a_counter_is_kept(load):
    assert_hours(read(plain(load)), load)


def test_odd_value_that_never_moves_is_asked_about():
    text = plain([12345.6] * 49)
    assert refusal(text).field == "values"
    assert_hours(read(text, values="counter"), [0] * 48)


@pytest.mark.parametrize(
    ("unit", "before", "after"),
    [("kWh", 1, 1000), ("kWh", 1000, 1), ("Wh", 1000, 1), ("Wh", 1, 1000), ("kWh", 1, 1e-3)],
)
@pytest.mark.parametrize("change", [20, 150])
def test_counter_that_changes_its_unit(unit, before, after, change):
    readings = np.r_[COUNTER[:change] * before, COUNTER[change:] * after]
    hours = read(plain(readings, QUARTER, header=f"time,{unit}"))
    assert_hours(hours)
    assert noted(hours, "changes its unit")


def test_charger_that_starts_from_zero_each_day_has_not_changed_its_unit():
    use = np.r_[[0.005] * 24, [0.005], [5] * 23, [0.005] * 24]
    assert_hours(read(plain(np.r_[0, use.reshape(3, -1).cumsum(axis=1).ravel()]), values="counter"), use)


@pytest.mark.parametrize("per_hour", [1, 4])
def test_value_repeated_once_gives_no_empty_and_no_doubled_hour(per_hour):
    counter = counter_of([0.4 / per_hour] * 48 * per_hour)
    counter[20 * per_hour] = counter[20 * per_hour - 1]
    hours = read(plain(counter, HOUR / per_hour))
    assert_hours(hours, [0.4] * 48)
    assert noted(hours, "repeated its value at 1 reading")


@pytest.mark.parametrize(
    "use",
    [[0.4] * 20 + [0, 0.45] + [0.4] * 26, ([3] * 12 + [0, 6] + [3] * 10) * 2, [0, 0, 0, 7, 2, 0, 1, 0] * 6],
    ids=["once", "each lunch hour", "charger"],
)
def test_site_that_was_idle_keeps_its_zero(use):
    assert_hours(read(plain(counter_of(use))), use)


@pytest.mark.parametrize(("unit", "load"), [("W", 0.8), ("kWh", 0.6)])
def test_sensor_that_is_unknown_for_a_moment_loses_no_hour(unit, load):
    states = [(at, 800 if unit == "W" else 10 + at / 100) for at in range(0, 181, 10)]
    hours = read(log(*sorted([*states, (59.5, "unknown"), (129.8, "unavailable")])), unit=unit)
    assert_hours(hours, [load] * 3)
    assert noted(hours, "Left out 2 rows")


def test_quick_check_of_many_meters_misses_no_counter():
    counters = [COUNTER, counter_of(with_solar(3)), counter_of(with_solar(28), 0), [12345.6] * 48, -COUNTER]
    loads = [HOURS, with_solar(7), [0.0] * 9, missing(QUARTERS, 3, 4), [NAN]]
    meters = [each for pair in zip(loads, counters, strict=True) for each in pair]
    suspect = could_be_counters(np.concatenate(meters), Segments(np.array([len(each) for each in meters])))
    assert suspect.tolist() == [False, True] * 5
