"""Run EMHASS's own load forecasts for benchmarks/emhass.py. Runs in EMHASS's environment.

Standard input holds one site's hourly watts and the hours at which forecasts begin. Standard output
gets each method's next 24 hours, made only from the readings before each of those hours.
"""

import asyncio
import json
import logging
import sys

import pandas as pd
from emhass.forecast import Forecast
from emhass.machine_learning_forecaster import MLForecaster

DAY = 24
FOUR_WEEKS = 28 * DAY
YEAR = 365 * DAY


def typical(history: pd.Series, hours: pd.DatetimeIndex) -> pd.Series:
    # EMHASS reads a stock household's year here, which its package lacks. The site's own year stands in.
    year = history.iloc[-YEAR:].tz_localize(None).to_frame("load")
    wall_clock = hours.tz_localize(None)
    days = [Forecast.get_typical_load_forecast(year, day)[0] for day in wall_clock.normalize().unique()]
    return pd.concat(days)["load"].reindex(wall_clock)


async def mlforecaster(history: pd.Series) -> pd.Series:
    # The defaults, with the one day of lags that EMHASS advises for any time step.
    frame = history.to_frame("load").interpolate(limit_direction="both")
    model = MLForecaster(frame, "load", "load", "KNeighborsRegressor", DAY, {}, logging.getLogger())
    await model.fit()
    return await model.predict(frame.iloc[-2 * DAY :])


async def forecast_all(
    watts: list[float | None], start: str, timezone: str, origins: list[int]
) -> dict[str, list[list[float]]]:
    times = pd.date_range(start, periods=len(watts), freq="h").tz_convert(timezone)
    load = pd.Series(watts, times, dtype=float)
    results: dict[str, list[list[float]]] = {}
    for origin in origins:
        history, hours = load.iloc[:origin], times[origin : origin + DAY]
        forecasts = {
            "naive": Forecast.get_naive_load_forecast(history.iloc[-FOUR_WEEKS:], hours),
            "mlforecaster": await mlforecaster(history.iloc[-FOUR_WEEKS:]),
            "mlforecaster, a year": await mlforecaster(history.iloc[-YEAR:]),
            "typical, a year": typical(history, hours),
        }
        for method, forecast in forecasts.items():
            results.setdefault(method, []).append(forecast.clip(lower=0).tolist())
    return results


if __name__ == "__main__":
    json.dump(asyncio.run(forecast_all(**json.load(sys.stdin))), sys.stdout)
