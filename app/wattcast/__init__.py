"""Hourly electricity load forecasts from small GRU and LSTM networks."""

from importlib import import_module
from typing import TYPE_CHECKING

from wattcast.errors import BadInput, WattcastError

__all__ = [
    "BacktestResult",
    "BadInput",
    "CheckResult",
    "FleetForecastResult",
    "ForecastResult",
    "GroupResults",
    "ScoreResult",
    "WattcastError",
    "backtest",
    "check",
    "forecast",
    "score",
]

if TYPE_CHECKING:
    from wattcast.python_api.calls import backtest, check, forecast, score
    from wattcast.python_api.forecast_results import FleetForecastResult, ForecastResult
    from wattcast.python_api.past_results import BacktestResult, CheckResult, ScoreResult
    from wattcast.python_api.results import GroupResults
else:

    def __getattr__(name: str) -> object:
        # On first use, so that the server and the commands do not wait for what they do not need.
        if name not in __all__:
            raise AttributeError(f"module 'wattcast' has no attribute {name!r}")
        return getattr(import_module("wattcast.python_api.calls"), name)
