"""The weather that a replayed forecast knows."""

from datetime import date, time

import numpy as np
from stand_in import HOUR, made_up

from wattcast.forecasting.forecasters import Forecaster
from wattcast.forecasting.replay import past_forecasts
from wattcast.forecasting.replayed import Prediction
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.site import make_site
from wattcast.options import BacktestOptions
from wattcast.weather.sites import with_past_weather
from wattcast.zones import find_zone

END = 1_761_606_000  # Tuesday 2025-10-28 at 00:00 in Amsterdam, after a Sunday of 25 hours


def test_weather_is_known_until_the_issue_and_from_then_on_as_it_was_forecast(meteo, heated):
    home, seen = heated(days=14, end=END), {}
    options = BacktestOptions(
        location=home.place, day="tomorrow", issued=time(0), delay=24, since=date(2025, 10, 26)
    )
    site = make_site(home.load, home.start, find_zone("Europe/Amsterdam"))

    def spy(batch, ahead):
        seen.update(zip(batch.origins, batch.covariates["temperature"][:, -ahead:], strict=True))
        return Prediction(np.zeros((len(batch.load), ahead)))

    past_forecasts(
        with_past_weather(site, ["temperature_c"], options), {"spy": Forecaster(spy)}, Schedule.of(options)
    )
    origin = min(seen)
    seconds = origin + HOUR * np.arange(24 + 24 + 25)
    ages = np.arange(len(seconds)) // 24  # the delay's day is known, and then each day's forecast is older
    expected = made_up(home.place, "temperature_2m", seconds, ages)
    np.testing.assert_allclose(seen[origin], expected, atol=1e-4)
