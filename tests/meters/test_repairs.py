"""Gaps, flags, copies, uneven readings, several files and temperature."""

from datetime import timedelta

import numpy as np
import pytest

from .files import (
    AUTUMN,
    HOUR,
    HOURS,
    MIDNIGHT,
    NAN,
    QUARTER,
    QUARTERS,
    assert_hours,
    lines,
    missing,
    naive,
    noted,
    plain,
    read,
    refusal,
)


@pytest.mark.parametrize(
    "cell", ["", "unknown", "unavailable", "-", "NaN", "inf", "#DIV/0!", "about 3", "-9999"]
)
def test_cell_with_no_reading_makes_its_hour_missing(cell):
    cells = list(QUARTERS)
    cells[21] = cell
    hours = read(plain(cells, QUARTER))
    assert_hours(hours, missing(HOURS, 5))
    assert noted(hours, "1 hour, the first at 2024-01-15 05:00")


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("Status", "valid", "invalid"),
        ("Qualität", "gültig", "Ungültig"),
        ("valid", "true", "false"),
        ("is_missing", 0, 1),
        ("Remark", "", "invalid"),
    ],
)
def test_reading_flagged_invalid_is_missing(column, good, bad):
    text = lines(f"time,kwh,{column}", lambda t, _, v: f"{t},0,{bad}" if t.hour == 5 else f"{t},{v},{good}")
    assert_hours(read(text), missing(HOURS, 5, 29))


def test_estimates_are_kept_and_counted():
    hours = read(
        lines("time,kwh,status", lambda t, _, v: f"{t},{v},{'Estimated' if t.hour == 5 else 'Actual'}")
    )
    assert_hours(hours)
    assert noted(hours, "2 readings flagged 'Estimated'")


def test_absent_rows_and_the_unfinished_last_hour_are_missing():
    rows = plain(QUARTERS, QUARTER).splitlines()
    assert_hours(read("\n".join(rows[:22] + rows[23:-1])), missing(HOURS[:-1], 5))


def test_every_other_row_absent_is_not_a_longer_step():
    rows = plain(QUARTERS, QUARTER).splitlines()
    assert_hours(read("\n".join(rows[:21] + rows[21:33:2] + rows[33:])), missing(HOURS, 5, 6, 7))


def test_tariff_with_a_gap_makes_the_hour_missing():
    text = lines("time,T1 kWh,T2 kWh", lambda t, _, v: f"{t},{v - 0.1},{'' if t.hour == 5 else 0.1}")
    assert_hours(read(text), missing(HOURS, 5, 29))


def test_reading_that_spans_an_outage_is_missing():
    rows = lines(
        "from,to,kwh", lambda t, e, v: f"{t},{e + 2 * HOUR * (t == MIDNIGHT + 5 * HOUR)},{v}"
    ).splitlines()
    assert_hours(read("\n".join(rows[:7] + rows[9:])), missing(HOURS, 5, 6, 7))


def test_copies_count_once_and_clashes_are_missing():
    text = plain() + plain(HOURS[:9], header="") + f"{MIDNIGHT + 20 * HOUR},7"
    hours = read(text)
    assert_hours(hours, missing(HOURS, 20))
    assert noted(hours, "9 rows that repeated")


@pytest.mark.parametrize(("unit", "scale"), [("kwh", 1), ("kw", 4)])
def test_meter_that_moves_from_hours_to_quarters(unit, scale):
    text = plain(HOURS[:24], header=f"time,{unit}") + plain(
        QUARTERS[96:] * scale, QUARTER, MIDNIGHT + 24 * HOUR, ""
    )
    assert_hours(read(text))


def test_logger_that_is_a_few_seconds_late():
    text = lines("time,kwh", lambda t, _, v: f"{t + timedelta(seconds=int(v * 9))},{v}", QUARTERS, QUARTER)
    assert_hours(read(text))


def test_irregular_power_is_weighted_by_time_and_not_held_through_an_outage():
    samples = {
        0: 1000,
        7: 1000,
        15: 3000,
        41: 3000,
        60: 600,
        73: 600,
        301: 500,
        343: 500,
        355: 500,
        392: 500,
        421: 9,
    }
    rows = [f"{MIDNIGHT + timedelta(minutes=minute)},{watts}" for minute, watts in samples.items()]
    hours = read("\n".join(["time,W", *rows]))
    assert_hours(hours, [2.5, NAN, NAN, NAN, NAN, NAN, 0.5])
    assert hours.understood.step is None


def test_files_join_in_any_order_even_inside_an_hour():
    header, *rows = naive(QUARTERS, QUARTER, AUTUMN).splitlines()
    parts = ("\n".join([header, *part]) for part in (rows[150:], rows[:130], rows[90:150]))
    assert_hours(read(*parts), start=AUTUMN)


@pytest.mark.parametrize("header", ["time,kwh", "Start,Usage (kWh)"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_file_that_reaches_later_corrects_an_earlier_one_in_either_order(header, order):
    later = plain([9, *HOURS[25:]], start=MIDNIGHT + 24 * HOUR, header=header)
    hours = read(*[plain(HOURS[:30]), later][::order])
    assert_hours(hours, [*HOURS[:24], 9, *HOURS[25:]])
    assert noted(hours, "the later file is used")
    assert_hours(read(*[plain([0, *HOURS[1:]]), plain(HOURS, header=header)][::order]))


@pytest.mark.parametrize("order", [1, -1])
def test_times_of_day_with_no_dates_ask_for_the_last_day(order):
    header, *rows = naive(QUARTERS, QUARTER, AUTUMN).splitlines()
    text = "\n".join([header, *(row[11:] for row in rows[::order]), "Total,99"])
    assert refusal(text).field == "last_day"
    assert_hours(read(text, last_day=rows[-1][:10]), start=AUTUMN)


@pytest.mark.parametrize("header", ["time,kwh", "Start,Usage (kWh)"])
def test_files_of_different_meters_are_refused(header):
    assert "one meter" in refusal(plain(), plain(HOURS + 1, header=header)).message


def test_export_file_beside_the_import_file_is_left_out():
    assert_hours(read(plain(), plain(HOURS + 1, header="time,Export kWh")))


def test_temperature_column_runs_on_past_the_load():
    text = lines("time,kwh,temperature", lambda t, _, v: f"{t},{v},{t.hour}", [*HOURS, "", ""])
    hours = read(text)
    assert_hours(hours)
    np.testing.assert_array_equal(hours.covariates["temperature"], np.arange(50) % 24)


def test_outdoor_temperature_is_averaged_over_the_loads_hours():
    header = "End,kWh,Indoor temp,Outdoor temp (°F)"
    hours = read(lines(header, lambda t, e, v: f"{e},{v},70,{32 + 18 * (t.minute > 0)}", QUARTERS, QUARTER))
    np.testing.assert_allclose(hours.covariates["temperature"], [7.5] * 48)


def test_temperature_file_is_lined_up_and_three_hour_steps_are_filled():
    weather = plain(np.arange(-3, 60, 3) / 3, 3 * HOUR, MIDNIGHT - 3 * HOUR, "time,t2m")
    np.testing.assert_allclose(
        read(plain(), temperature=weather).covariates["temperature"], np.arange(58) / 3
    )


def test_temperature_file_names_its_own_zone():
    weather = (
        "latitude,timezone\n52.5,GMT\n\ntime,temperature_2m (°C)\n2024-01-14T23:00,1.5\n2024-01-15T00:00,2.5"
    )
    np.testing.assert_array_equal(
        read(plain(), temperature=weather).covariates["temperature"][:3], [1.5, 2.5, NAN]
    )


def test_temperature_of_another_year_is_not_used():
    hours = read(plain(), temperature=plain(start=MIDNIGHT.replace(year=2020), header="time,temperature"))
    assert hours.covariates == {}
    assert noted(hours, "No temperature falls")


def test_fault_in_the_temperature_file_is_laid_at_its_door():
    assert refusal(plain(), temperature="no weather here").field == "temperature"


ROWS = plain(QUARTERS, QUARTER).splitlines()


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ([*ROWS[:40], "connection lost", *ROWS[40:]], "1 line of text"),
        (
            [*ROWS[:40], "2024-13-45 99:00,", "2024-13-45 99:15,0.5", *ROWS[40:]],
            "2 rows with no readable time",
        ),
        ([*ROWS[:5], "kaputt,zeile", ROWS[0], *ROWS[5:]], "2 lines of text"),
        (ROWS[:-1], "3 readings from the hourly totals"),
        ([*ROWS, f"{MIDNIGHT + 48 * HOUR},unknown"], "1 row with no reading"),
    ],
    ids=["text", "times", "second header", "unfinished hour", "empty end"],
)
def test_rows_that_are_left_out_are_counted(rows, note):
    hours = read("\n".join(rows))
    assert noted(hours, f"Left out {note}")
    assert_hours(hours, HOURS[: 48 - (len(rows) < len(ROWS))])


def test_summary_above_the_readings_is_counted():
    hours = read("Day,Total kWh\n2024-01-15,44.1\n2024-01-16,47.3\n" + plain())
    assert_hours(hours)
    assert noted(hours, "Left out 2 rows above the readings")


@pytest.mark.parametrize(
    ("label", "names"),
    [
        ("Aikaväli", ["Tammikuu", "Helmikuu", "Maaliskuu", "Yhteensä"]),
        ("", ["Mon", "Tue", "Wed"] * 4),
        ("Month", range(1, 13)),
    ],
)
def test_totals_of_named_periods_are_not_taken_for_hours(label, names):
    rows = [f"{name};{500 + 7 * at}" for at, name in enumerate(names)]
    assert "Export hourly readings" in refusal("\n".join([f"{label};Kulutus", *rows])).message


@pytest.mark.parametrize("day", ["1970-01-01", "2000-01-01", "2099-01-01", "9999-12-31"])
def test_a_few_rows_from_a_clock_that_was_reset_are_left_out(day):
    hours = read(f"{naive()}{day} 00:00,3\n{day} 01:00,4")
    assert_hours(hours)
    assert f"Left out 2 rows dated far from all the others, such as {day}." in hours.notes


@pytest.mark.parametrize("header", ["time,kwh", "Start,Usage (kWh)"])
def test_corrections_given_last_win_although_they_end_earlier_and_are_lower(header):
    spiked = [*HOURS[:10], 9, 9, *HOURS[12:]]
    assert_hours(read(plain(spiked), plain(HOURS[10:12], start=MIDNIGHT + 10 * HOUR, header=header)))
    assert_hours(read(plain(spiked), plain(HOURS, header=header)))
