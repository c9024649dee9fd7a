"""`tune`: the strongest fix that keeps to a budget of accuracy."""
