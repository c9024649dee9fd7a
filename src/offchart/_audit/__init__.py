"""`audit`: how far a log and its recommenders lean on hits."""
