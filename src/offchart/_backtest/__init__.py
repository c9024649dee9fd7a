"""`backtest`: tune on the past, serve the next period, and see whether the budget held."""
