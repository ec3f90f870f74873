"""Which network suits one series: baselines, ridge regression, RNN, GRU and LSTM on the same backtest."""
