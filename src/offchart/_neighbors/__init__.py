"""`neighbors`: the graph of similar items or users, and its bias."""
