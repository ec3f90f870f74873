"""Forecasts and backtests as text, tables, documents and charts."""
