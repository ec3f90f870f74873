"""Where a file is ambiguous, the refusal names the option that settles it."""

import pytest

from .files import HOUR, HOURS, MIDNIGHT, QUARTER, QUARTERS, assert_hours, lines, noted, plain, read, refusal

ONE_DAY = lines("time,kwh", lambda t, _, v: f"03/01/2024 {t:%R},{v}", HOURS[:24])
TWO_COLUMNS = lines("time,Shop kWh,Flat kWh", lambda t, _, v: f"{t},0.5,{v}")
TWO_METERS = lines("meter,time,kwh", lambda t, _, v: f"A1,{t},0.5\nB2,{t},{v}")
NO_UNIT = plain(QUARTERS, QUARTER, header="time,consumption")
COMMAS = lines("time,kwh", lambda t, _, v: f'{t},"{1000 + v * 1000:,.0f}"')
NET_COUNTER = plain(9000 + (HOURS - HOURS.mean()).cumsum(), header="time,Meter reading kWh")


@pytest.mark.parametrize(
    ("text", "field", "choice"),
    [
        (ONE_DAY, "date_order", "mdy"),
        (TWO_COLUMNS, "column", "Flat kWh"),
        (TWO_METERS, "meter", "B2"),
        (NO_UNIT, "unit", "kW"),
        (COMMAS, "decimal", "point"),
        (NET_COUNTER, "values", "interval"),
    ],
    ids=["day or month", "two columns", "two meters", "power or energy", "1,234", "counter that falls"],
)
def test_question_is_settled_by_one_of_its_choices(text, field, choice):
    error = refusal(text)
    assert error.field == field
    assert field in error.message.replace("-", "_")
    assert choice in error.choices
    assert len(read(text, **{field: choice}).load) >= 24


def test_answers_give_the_right_hours():
    assert read(ONE_DAY, date_order="mdy").start.month == 3
    assert_hours(read(TWO_COLUMNS, column="flat"))
    assert_hours(read(TWO_COLUMNS, column="Shop kWh + Flat kWh"), HOURS + 0.5)
    assert_hours(read(TWO_METERS, meter="B2"))
    assert_hours(read(NO_UNIT, unit="kW"), HOURS / 4)
    assert_hours(read(NO_UNIT, unit="wh"), HOURS / 1000)
    assert_hours(read(COMMAS, decimal="comma"), HOURS + 1)


@pytest.mark.parametrize(
    "option", [{"unit": "therms"}, {"column": "Shed"}, {"meter": "C3"}, {"timezone": "Mars/Olympus"}], ids=str
)
def test_wrong_option_is_named(option):
    assert refusal(TWO_METERS, **{"meter": "A1", **option}).field in option


def test_counters_are_not_added_to_the_use_of_the_same_tariffs():
    header = "time,T1 kWh,T2 kWh,T1 reading kWh,T2 reading kWh"
    assert (
        refusal(
            lines(header, lambda t, _, v: f"{t},{v},0.5,{t.timestamp() / 4e3},{t.timestamp() / 7e3}")
        ).field
        == "column"
    )


def test_meter_is_refused_for_a_file_that_names_none():
    assert refusal(plain(), meter="A1").field == "meter"


def test_date_order_that_the_file_contradicts_is_refused():
    text = lines("time,kwh", lambda t, _, v: f"{t:%d/%m/%Y %R},{v}")
    assert refusal(text, date_order="mdy").field == "date_order"


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
def test_days_that_follow_each_other_settle_the_order(order):
    start = MIDNIGHT.replace(day=3)
    hours = read(lines("time,kwh", lambda t, _, v: f"{t:{order} %R},{v}", start=start))
    assert_hours(hours, start=start)
    assert noted(hours, "date_order")


def test_hourly_values_with_no_unit_are_not_called_kwh():
    hours = read(plain(header="time,value"))
    assert_hours(hours)
    assert hours.unit is None
    assert "kWh" not in hours.understood.sentence()


def test_unit_option_overrules_the_file_with_a_note():
    hours = read(plain(), unit="Wh")
    assert_hours(hours, HOURS / 1000)
    assert noted(hours, "The file says kWh")


def test_figures_in_the_title_lend_no_unit():
    assert refusal("Contracted power: 6 kW\nTotal (kWh),90\n12 W Main St\n\n" + NO_UNIT).field == "unit"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (plain(step=24 * HOUR), "every day"),
        (lines("time,kwh", lambda t, _, v: f"{t:%F},{v}"), "every day"),
        (lines("when,kwh", lambda t, _, v: f"week 3 hour {t.hour},{v}"), "Cannot read"),
        (lines("time,kwh", lambda t, _, v: f"{t},{v:.3f}".replace(".", ",")), "more cells than the header"),
        (lines("time,kwh", lambda t, _, v: f"{t},{v}\n{t},{v + 1}"), "different readings"),
        (plain(header="time,Gas (m³)"), "no electricity"),
        (lines("time,value,unit", lambda t, _, v: f"{t},{v},m3"), "not electricity"),
    ],
    ids=[
        "daily",
        "no time of day",
        "odd times",
        "split numbers",
        "two series",
        "gas",
        "gas by unit",
    ],
)
def test_file_that_would_be_misread_is_refused(text, cause):
    assert cause in refusal(text).message


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "987,25"], [1234.5, 987.25]),
        (["1,234.5", "987"], [1234.5, 987]),
        (["1 234,5", "−2"], [1234.5, -2]),
        (["(1.5)", "2.5-"], [-1.5, -2.5]),
        (["1'234.5", "1e3"], [1234.5, 1000]),
        (["1.012", "987"], [1012, 987]),
        (["1,012", "2,500"], [1.012, 2.5]),
        (["0,5", "0.25"], [0.5, 0.25]),
        (["1.234.567", "1.234"], [1234567, 1234]),
    ],
    ids=str,
)
def test_numbers_as_people_write_them(cells, values):
    assert_hours(read(lines("time;kwh", lambda t, _, v: f"{t};{v}", cells)), values)


@pytest.mark.parametrize("header", ["time,export,import", "import,time,export", "time,temp,import,export"])
def test_an_appended_file_with_its_columns_in_other_places_is_refused(header):
    def part(header, values, start):
        cells = {"time": "{0}", "import": "{2}", "export": "0.1", "temp": "7"}
        return lines(header, ",".join(map(cells.get, header.split(","))).format, values, start=start)

    text = part("time,import,export", QUARTERS, MIDNIGHT) + part(header, HOURS, MIDNIGHT + 192 * HOUR)
    assert "columns in another order" in refusal(text).message


@pytest.mark.parametrize("spelling", ["{}", "{:04}", "87168700000{:02}"])
def test_one_of_many_meters_with_numbers_for_ids(spelling):
    def rows(time, _, value):
        return "\n".join(f"{spelling.format(at)},{time},{value if at == 15 else 0.5}" for at in range(60))

    assert_hours(read(lines("meter,time,kwh", rows), meter=spelling.format(15)), HOURS)
