from dataclasses import replace

import numpy as np
import pytest

from wattcast.errors import BadInput
from wattcast.forecasting.forecasters import Forecaster, model_forecaster
from wattcast.forecasting.outlook import forecast_site
from wattcast.forecasting.replay import backtest_site, choose_origins
from wattcast.forecasting.replayed import Prediction
from wattcast.forecasting.site import Site, make_site
from wattcast.options import ForecastOptions
from wattcast.reports.backtest import BacktestReport


def test_the_baselines_errors_on_a_ramp_are_their_lags():
    scores = backtest_site(Site(np.arange(500.0)), {}).scores
    assert [(s.mae, s.rmse, s.bias) for s in scores.values()] == [
        (24, 24, -24),
        (168, 168, -168),
        (96, 96, -96),
    ]
    assert scores["last week"].gain == -6


@pytest.mark.parametrize("years", [2, 3, 10, 30])
def test_a_long_record_gets_no_more_forecasts_and_is_tested_all_through(years):
    site, history = Site(np.ones(years * 8760)), 2 * 8760
    origins = choose_origins(site, 24, history_hours=history)
    assert 140 < len(origins) < 160
    assert len(set(origins % 24)) == 24
    assert origins[-1] > 0.99 * len(site.load)


def test_a_forecaster_sees_nothing_after_its_origin():
    hour = np.arange(900.0)
    seen = []

    def spy(batch, ahead):
        seen.extend(batch.load[:, -1])
        np.testing.assert_array_equal(np.nanmax(batch.covariates["temperature"], axis=1), batch.load[:, -1])
        return Prediction(batch.load[:, -1:] + np.arange(1, 25))

    result = backtest_site(Site(hour, covariates={"temperature": hour}), {"spy": Forecaster(spy)})
    assert result.scores["spy"].mae == 0
    assert len(seen) == result.forecasts
    assert len({last % 24 for last in seen}) == 24


@pytest.mark.parametrize("origin", [200, 1000])
def test_it_scores_the_forecast_that_would_have_been_given(gru, home, origin):
    weather = {"temperature": home.temperature_c}
    site = make_site(
        home.energy_kwh[: origin + 24], home.start, home.start.tzinfo, ForecastOptions(country="NL"), weather
    )
    given = forecast_site(replace(site, load=site.load[:origin]), gru, ForecastOptions()).answer
    actual = site.load[origin:]
    score = backtest_site(site, {"gru": model_forecaster(gru)}, observed=True, from_step=origin).scores["gru"]
    assert score.mae == pytest.approx(np.abs(given.forecast - actual).mean())
    assert score.mean_bias == pytest.approx((given.mean - actual).mean())
    assert (
        score.coverage_80 == ((given.quantiles["0.1"] <= actual) & (actual <= given.quantiles["0.9"])).mean()
    )


def test_missing_hours_are_not_scored(gru, home):
    load = home.energy_kwh.copy()
    load[500:800] = np.nan
    scores = backtest_site(Site(load), {"gru": model_forecaster(gru)}).scores
    assert 0.1 < scores["gru"].gain < 0.6


def test_it_says_when_a_baseline_wins(gru):
    every_week_alike = np.tile(np.random.default_rng(0).random(168), 4)
    report = BacktestReport(backtest_site(Site(every_week_alike), {"gru": model_forecaster(gru)}))
    assert report.summary().startswith('A baseline wins here: "last week"')


def test_a_short_record_is_refused():
    with pytest.raises(BadInput, match="168 of history and 24"):
        backtest_site(Site(np.ones(191)), {})
