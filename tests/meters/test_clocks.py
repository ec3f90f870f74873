from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from wattcast.meters.times import clock

from .files import (
    AUTUMN,
    BERLIN,
    HOUR,
    HOURS,
    MIDNIGHT,
    QUARTER,
    QUARTERS,
    SPRING,
    assert_hours,
    lines,
    missing,
    naive,
    noted,
    plain,
    read,
    times,
    usage,
)

BOTH_CHANGES = pytest.mark.parametrize("start", [SPRING, AUTUMN], ids=["spring", "autumn"])


def three_days(start):
    """Each day's hours, and their readings."""
    hours = [it for it in times(73, start=start) if it < start + timedelta(days=3)]
    load = usage(len(hours))
    dates = sorted({it.date() for it in hours})
    return {date: [v for it, v in zip(hours, load, strict=True) if it.date() == date] for date in dates}, load


@BOTH_CHANGES
def test_hours_numbered_to_23_or_25(start):
    days, load = three_days(start)
    rows = [
        f"{day};{number};{value}" for day, values in days.items() for number, value in enumerate(values, 1)
    ]
    assert_hours(read("\n".join(["Fecha;Hora;Consumo_kWh", *rows])), load, start)


@BOTH_CHANGES
def test_hours_numbered_by_the_clock(start):
    text = lines("Date,Hour,kWh", lambda t, _, v: f"{t:%F},{t.hour + 1},{v}", start=start)
    assert_hours(read(text), start=start)


@BOTH_CHANGES
@pytest.mark.parametrize("labels", [24, 25])
def test_day_rows_of_23_or_25_hours(start, labels):
    days, load = three_days(start)
    rows = [",".join(map(str, [day, *values])) for day, values in days.items()]
    assert_hours(read("\n".join([",".join(["Date", *map(str, range(1, labels + 1))]), *rows])), load, start)


@BOTH_CHANGES
@pytest.mark.parametrize(("values", "step"), [(HOURS, HOUR), (QUARTERS, QUARTER)], ids=["hours", "quarters"])
def test_ends_written_as_the_start_plus_a_step(start, values, step):
    text = lines("End,kWh", lambda t, _, v: f"{t.replace(tzinfo=None) + step},{v}", values, step, start)
    assert_hours(read(text), start=start)


def test_repeated_hour_sorted_by_the_clock():
    header, *rows = naive(QUARTERS, QUARTER, AUTUMN).splitlines()
    assert_hours(read("\n".join([header, *sorted(rows, key=lambda row: row[:16])])), start=AUTUMN)


def test_repeated_hour_given_once_is_missing():
    rows = naive(start=AUTUMN).splitlines()
    hours = read("\n".join(rows[:27] + rows[28:]))
    assert_hours(hours, missing(HOURS, 26, 27), AUTUMN)
    assert noted(hours, "has that hour once")


def test_file_without_summer_time_contradicts_the_zone():
    assert noted(read(naive(start=SPRING.astimezone(UTC))), "clocks skipped")


@BOTH_CHANGES
def test_clock_change_that_the_zone_lacks_is_pointed_out(start):
    assert noted(read(naive(start=start), timezone="UTC"), "like a clock change")


def test_naive_stamps_are_in_the_machines_zone(monkeypatch):
    monkeypatch.setattr(clock, "machine_zone", lambda: BERLIN)
    hours = read(naive(), timezone=None)
    assert_hours(hours)
    assert hours.zone == BERLIN
    assert noted(hours, "this machine's zone")


def test_zone_that_merely_fits_the_offsets_is_not_claimed():
    hours = read(plain(start=AUTUMN), timezone=None)
    assert hours.understood.sentence().endswith("(UTC+01:00 and UTC+02:00).")
    assert noted(hours, "names no time zone")


def test_offsets_that_change_give_a_zone_that_agrees():
    zone = read(plain(start=AUTUMN), timezone=None).zone
    assert datetime(2025, 7, 1, tzinfo=zone).utcoffset() == 2 * HOUR


def test_one_offset_stays_fixed():
    assert read(plain(), timezone=None).zone.utcoffset(None) == HOUR


def test_utc_stamps_say_nothing_of_local_time():
    hours = read(plain(start=MIDNIGHT.astimezone(UTC)), timezone=None)
    assert_hours(hours)
    assert hours.zone is None


def test_hours_are_the_sites_in_a_half_hour_zone():
    start = datetime(2024, 1, 15, tzinfo=ZoneInfo("Asia/Kolkata"))
    text = plain(QUARTERS, QUARTER, start.astimezone(UTC))
    assert_hours(read(text, timezone="Asia/Kolkata"), start=start)


def test_hours_that_straddle_the_clocks_are_shared_out():
    hours = read(plain(start=MIDNIGHT - 2 * QUARTER))
    assert_hours(hours, np.convolve(HOURS, [0.5, 0.5], "valid"))
    assert noted(hours, "shared out")


def test_stamps_option_moves_readings_back_a_step():
    assert_hours(read(plain(), stamps="end"), start=MIDNIGHT - HOUR)


@pytest.mark.parametrize(
    ("text", "timezone", "origin"),
    [
        (naive(), "Europe/Berlin", "option"),
        ("Time zone: Europe/Berlin\n" + naive(), None, "file"),
        (plain(), None, "offsets"),
        (naive(), None, "machine"),
        (naive(header="time (UTC),kwh"), None, None),
    ],
    ids=["option", "file", "offsets", "machine", "UTC"],
)
def test_reader_says_where_the_zone_came_from(text, timezone, origin):
    assert read(text, timezone=timezone).understood.zone_from == origin
