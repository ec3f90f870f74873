"""Hourly electricity load forecasts from small GRU and LSTM networks."""

from importlib import import_module
from typing import TYPE_CHECKING

from wattcast.errors import BadInput, WattcastError

__all__ = [
    "BacktestResult",
    "BadInput",
    "FleetForecastResult",
    "ForecastResult",
    "GroupResults",
    "WattcastError",
    "backtest",
    "forecast",
]

if TYPE_CHECKING:
    from wattcast.python_api.calls import backtest, forecast
    from wattcast.python_api.results import BacktestResult, FleetForecastResult, ForecastResult, GroupResults
else:

    def __getattr__(name: str) -> object:
        # On first use, so that the server and the commands do not wait for what they do not need.
        if name not in __all__:
            raise AttributeError(f"module 'wattcast' has no attribute {name!r}")
        return getattr(import_module(f"wattcast.python_api.{'calls' if name.islower() else 'results'}"), name)
