import polars as pl
import pytest

import wattcast as library
from wattcast.weather.gathered import CREDIT

ZONE = "Europe/Amsterdam"


def test_a_check_is_given_the_weather_that_a_location_had(meteo, heated):
    home = heated(days=15)
    load = home.load + 5 * (home.seconds() >= home.end - 30 * 3600)
    given = library.check(load, temperature=home.temperature(0), **home.when)
    fetched = library.check(load, location=home.place, **home.when)
    times = pl.from_epoch(pl.Series(home.seconds())).dt.replace_time_zone("UTC")
    meters = pl.concat(pl.DataFrame({"meter": name, "time": times, "kwh": load}) for name in "ab")
    fleet = library.check(meters, location=home.place, timezone=ZONE)
    usual = pytest.approx(given.findings[0]["usual"], rel=1e-3)
    assert (fetched.findings[0]["usual"], fleet.findings[0]["usual"]) == (usual, usual)
    assert library.check(load, **home.when).findings[0]["usual"] != usual
    assert CREDIT in fetched.notes
