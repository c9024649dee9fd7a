"""The fixes: one file each. A fix re-scores or re-orders a recommender's candidates."""
