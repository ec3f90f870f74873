"""Many meters in one table or folder: their forecasts, backtests and totals, on any number of cores."""

from wattcast.fleet.sites import fleet_sites

__all__ = ["fleet_sites"]
