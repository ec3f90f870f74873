"""Hourly electricity load forecasts from small GRU and LSTM networks."""
