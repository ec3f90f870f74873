"""Weekends and public holidays, as the day-by-day covariates that a model reads."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wattcast.errors import BadInput, quoted
from wattcast.runtime.tensors import Float32s
from wattcast.units import EPOCH

if TYPE_CHECKING:
    from holidays import HolidayBase

FRIDAY, SATURDAY, SUNDAY = 4, 5, 6
NEARBY_DAYS = 3


@lru_cache(maxsize=512)
def find_country(text: str) -> str:
    """Turn `nl`, `USA`, `Turkey` or `DE-BY` into the code that `day_covariates` takes."""
    with_region = re.fullmatch(r"\s*(\w\w\w?)-(.*)", text)  # not Guinea-Bissau
    name, region = with_region.groups() if with_region else (text, "")
    if (country := _country_codes().get(_letters(name))) is None:
        raise BadInput(
            "country",
            f"Unknown country {quoted(text)}. Use an ISO 3166 code such as NL, or DE-BY with a region.",
        )
    regions, region = _holidays(country).subdivisions, region.strip().upper()
    if not region:
        return country
    for known in regions:
        if known.upper() == region:
            return f"{country}-{known}"
    cure = f"Use one of {', '.join(regions)}, or {country} alone." if regions else f"Use {country} alone."
    raise BadInput("country", f"{country} has no region {quoted(region)}. {cure}")


@cache
def _country_codes() -> dict[str, str]:
    """Each country's two-letter code, by the letters of its English name and of its codes."""
    from holidays.registry import COUNTRIES

    return {_letters(name): names[1] for names in COUNTRIES.values() for name in names}


def _letters(text: str) -> str:
    return re.sub(r"[\s.'-]", "", text).upper()


def closed_days(text: str) -> range:
    """The days since 1970 of a date, or of two dates with a slash between them, both included."""
    with suppress(ValueError):
        days = [(date.fromisoformat(part.strip()) - EPOCH).days for part in text.split("/")]
        if len(days) <= 2 and days[0] <= days[-1]:
            return range(days[0], days[-1] + 1)
    raise BadInput(
        "closed",
        f"Got the closed days {quoted(text)}. Give a date, or a span such as 2027-02-15/2027-02-19, "
        "with the earlier day first.",
    )


def day_covariates(country: str | None, first_day: int, days: int) -> Float32s:
    """(days, 5): weekday, day off, holiday, bridge and holidays nearby, from `first_day` after 1970."""
    if country is None:
        weekday = (np.arange(first_day, first_day + days) + EPOCH.weekday()) % 7
        unknown = np.full(days, np.nan)
        return np.column_stack([weekday, weekday >= SATURDAY, unknown, unknown, unknown]).astype(np.float32)

    margin = NEARBY_DAYS
    dates = [EPOCH + timedelta(day) for day in range(first_day - margin, first_day + days + margin)]
    calendar, years = _holidays(country), range(dates[0].year, dates[-1].year + 1)
    kept = {day for year in years for day in _holidays_of_year(country, year)}
    weekend = np.array([calendar.is_weekend(day) for day in dates])
    worked = np.array([calendar.is_working_day(day) for day in dates]) & weekend  # in place of a bridge day
    holiday = np.array([day in kept for day in dates]) & ~weekend
    off = (weekend & ~worked) | holiday
    squeezed = np.roll(off, 1) & np.roll(off, -1) & (np.roll(holiday, 1) | np.roll(holiday, -1))
    year_end = np.array([d.month == 12 and d.day >= 24 and d.replace(day=25) in kept for d in dates])
    bridge = ~off & (squeezed | year_end)
    nearby = sliding_window_view(holiday, 2 * margin + 1).sum(axis=1)
    # Counted so that the local weekend ends on day 6: a Thursday in Cairo is a Friday in Paris.
    weekend_ends = next((day for day in (6, 5, 4) if day in calendar.weekend), SUNDAY)
    weekday = (np.array([day.weekday() for day in dates]) - weekend_ends + SUNDAY) % 7
    # To a model, days 5 and 6 are days off. So one that is worked is given as the last working day.
    weekday[(weekday >= SATURDAY) & (worked | ~weekend)] = FRIDAY
    columns = np.column_stack([weekday, off, holiday, bridge])[margin:-margin]
    return np.column_stack([columns, nearby]).astype(np.float32)


@lru_cache(maxsize=256)
def _holidays_of_year(country: str, year: int) -> set[date]:
    """With no region given, the holidays that most regions keep count as the country's."""
    calendar = _holidays(country, year)
    regions = () if calendar.subdiv else calendar.subdivisions
    votes = Counter(day for region in regions for day in _holidays(f"{country}-{region}", year))
    return {*calendar, *(day for day, count in votes.items() if 2 * count > len(regions))}


def _holidays(country: str, year: int | None = None) -> "HolidayBase":
    import holidays  # slow to import, and many forecasts name no country

    code, _, region = country.partition("-")
    return holidays.country_holidays(code, subdiv=region or None, years=year)
