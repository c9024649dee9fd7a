"""`simulate`: the loop of recommend, consume and retrain, with simulated users."""
