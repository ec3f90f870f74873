"""Histories in, forecasts out. Nothing here knows of HTTP or files."""
