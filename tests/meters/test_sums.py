"""The column option adds and subtracts."""

import numpy as np
import pytest

from .files import HOURS, assert_hours, missing, noted, read, refusal, times, usage

SOLAR = (usage(48, 1) * 6 * (np.abs(np.arange(48) % 24 - 12) < 5)).round(3)
IMPORT, EXPORT = (HOURS - SOLAR).clip(0).round(3), (SOLAR - HOURS).clip(0).round(3)
NAMES = "import kWh,solar kWh,export kWh"


def table(header, *columns):
    rows = zip(times(len(columns[0])), *columns, strict=True)
    return "\n".join([f"time,{header}", *(",".join(map(str, row)).replace("nan", "") for row in rows)])


def counter(energy, first):
    return (first + np.r_[0, energy.cumsum()]).round(3)


@pytest.mark.parametrize(
    ("header", "column"),
    [
        (NAMES, "import + solar - export"),
        (NAMES, "import + solar − export"),
        (NAMES, "import+solar-export"),
        (NAMES, "- export + import + solar"),
        ("A+ (kWh),PV-roof (kWh),A- (kWh)", "A+ + PV-roof - A-"),
        ("Grid - in,Roof - east,Grid - out", "Grid - in + Roof - east - Grid - out"),
        ("Grid - in (kWh),Roof (kWh),Grid - out (kWh)", "grid - in - grid - out + roof"),
    ],
)
def test_import_plus_solar_less_export_is_the_use(header, column):
    assert_hours(read(table(header, IMPORT, SOLAR, EXPORT), column=column))


def test_the_sum_is_repeated_as_it_was_understood():
    hours = read(table(NAMES, IMPORT, SOLAR, EXPORT), column="import+solar-export")
    assert hours.understood.column == "import kWh + solar kWh - export kWh"


@pytest.mark.parametrize("column", ["Off-peak", "off-peak kwh", "Meter 1 - Off peak"])
def test_a_name_with_a_minus_is_one_column(column):
    assert_hours(read(table("Meter 1 - Off peak kWh,Off,peak", HOURS, SOLAR, EXPORT), column=column))


def test_a_minus_between_two_names_is_not_a_column_with_both_words():
    text = table("Solar yield kWh,Export to grid kWh,Solar yield export to grid", SOLAR, EXPORT, HOURS)
    assert_hours(read(text, column="Solar yield kWh - Export to grid"), SOLAR - EXPORT)


@pytest.mark.parametrize("solar", [counter(SOLAR, 5000), np.r_[SOLAR, np.nan]], ids=["counter", "intervals"])
def test_counters_are_subtracted_by_their_rises(solar):
    text = table(NAMES, counter(IMPORT, 21000), solar, counter(EXPORT, 3000))
    assert_hours(read(text, column="import + solar - export"))


def test_each_column_has_its_own_unit():
    text = table("import kWh,solar Wh,export kWh", IMPORT, SOLAR * 1000, EXPORT)
    assert_hours(read(text, column="import + solar - export"))


def test_a_gap_is_missing_but_an_empty_night_is_zero():
    text = table(NAMES, IMPORT, np.where(SOLAR > 0, SOLAR, np.nan), missing(EXPORT, 12))
    assert_hours(read(text, column="import + solar - export"), missing(HOURS, 12))


def test_a_home_without_panels_uses_its_import():
    text = table(NAMES, HOURS, HOURS * np.nan, HOURS * np.nan)
    assert_hours(read(text, column="import + solar - export"))
    assert "No readings in 'solar'" in refusal(text, column="solar - import").message


def test_a_difference_that_is_always_negative_keeps_its_sign():
    text = table("import kWh,export kWh", HOURS, HOURS + 1)
    assert_hours(read(text, column="import - export"), -np.ones(48))


def test_subtracting_a_negative_column_gets_a_note():
    hours = read(table(NAMES, IMPORT, -SOLAR, EXPORT), column="import - solar - export")
    assert_hours(hours)
    assert noted(hours, "'solar kWh' is negative throughout")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("import - battery + solar", "No column 'battery'"),
        ("import - import", "both adds and subtracts"),
        (" ", "No column"),
    ],
)
def test_a_wrong_sum_is_refused_with_its_cause(column, cause):
    assert cause in refusal(table(NAMES, IMPORT, SOLAR, EXPORT), column=column).message
