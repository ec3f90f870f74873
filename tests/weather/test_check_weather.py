import polars as pl
import pytest

import wattcast as library
from wattcast.weather.gathered import CREDIT

ZONE = "Europe/Amsterdam"


def test_a_site_and_a_fleet_are_checked_with_the_weather_of_their_location(meteo, heated):
    home = heated(days=15)
    load = home.load + 5 * (home.seconds() >= home.end - 30 * 3600)
    fetched = library.check(load, location=home.place, **home.when)
    times = pl.from_epoch(pl.Series(home.seconds())).dt.replace_time_zone("UTC")
    meters = pl.concat(pl.DataFrame({"meter": name, "time": times, "kwh": load}) for name in "ab")
    fleet = library.check(meters, location=home.place, timezone=ZONE)
    usual = pytest.approx(fetched.findings[0]["usual"], rel=1e-5)
    assert [it["usual"] for it in fleet.findings] == [usual, usual]
    assert library.check(load, **home.when).findings[0]["usual"] != usual
    assert CREDIT in fetched.notes
