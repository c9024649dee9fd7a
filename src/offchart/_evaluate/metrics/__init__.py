"""The metrics of a recommender: one file each, named after its key in the results."""
