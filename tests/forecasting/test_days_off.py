from datetime import date

import pytest

from wattcast.forecasting.days_off import day_covariates, find_country
from wattcast.units import EPOCH


@pytest.mark.parametrize(
    ("country", "day", "weekday", "off", "holiday", "bridge"),
    [
        ("NL", date(2026, 4, 27), 0, 1, 1, 0),
        ("NL", date(2026, 5, 15), 4, 0, 0, 1),
        ("NL", date(2026, 12, 29), 1, 0, 0, 1),
        ("de-by", date(2026, 1, 6), 1, 1, 1, 0),
        ("DE", date(2026, 1, 6), 1, 0, 0, 0),
        ("EG", date(2026, 2, 6), 5, 1, 0, 0),
        ("EG", date(2026, 2, 8), 0, 0, 0, 0),
        ("IR", date(2026, 1, 23), 6, 1, 0, 0),
        ("IR", date(2026, 1, 24), 0, 0, 0, 0),
        ("HK", date(2026, 1, 25), 6, 1, 0, 0),
        ("HK", date(2026, 1, 26), 0, 0, 0, 0),
        ("HU", date(2026, 1, 10), 4, 0, 0, 0),
        ("GB", date(2026, 4, 6), 0, 1, 1, 0),
        ("GB-SCT", date(2026, 4, 6), 0, 0, 0, 0),
        ("CA", date(2026, 10, 12), 0, 1, 1, 0),
        ("CH", date(2026, 4, 3), 4, 1, 1, 0),
    ],
    ids=[
        "king's day",
        "after ascension",
        "year's end",
        "regional",
        "not national",
        "friday off",
        "sunday on",
        "friday alone off",
        "saturday opens the week",
        "sunday alone off",
        "monday after it",
        "working saturday",
        "most of britain",
        "but not scotland",
        "most of canada",
        "most of switzerland",
    ],
)
def test_days_are_described(country, day, weekday, off, holiday, bridge):
    assert day_covariates(find_country(country), (day - EPOCH).days, 1)[0, :4].tolist() == [
        weekday,
        off,
        holiday,
        bridge,
    ]


def test_a_country_may_be_given_by_its_name_or_either_code():
    given = ["USA", "u.s.a.", "Turkey", "united kingdom", "UK", "Guinea-Bissau", "deu-by", " nl "]
    assert list(map(find_country, given)) == ["US", "US", "TR", "GB", "GB", "GW", "DE-BY", "NL"]
