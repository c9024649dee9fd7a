"""The chance model that a job starts with, and that its own fit is pulled toward."""

# `python -m benchmarks.months --weights --users 8000` fits them, on two real logs.
FIRST_WEIGHTS = {
    "1": -4.674, "rank": -0.138, "behind": 0.046, "score": 0.279, "listeners": 0.079,
    "total": -0.498, "surprise": 0.155, "gap": 0.233, "best": -0.358, "mainstream": 0.041,
    "rank*rank": -0.026, "rank*score": -0.003, "rank*listeners": -0.045, "rank*surprise": -0.075,
    "behind*listeners": -0.008, "score*score": -0.077, "score*listeners": -0.053,
    "score*total": -0.146, "score*gap": 0.023, "score*mainstream": -0.026,
    "listeners*listeners": 0.048, "listeners*surprise": 0.044, "listeners*gap": -0.09,
    "listeners*best": 0.101, "listeners*mainstream": -0.013, "total*total": -0.066,
    "total*mainstream": 0.063, "surprise*surprise": 0.028, "mainstream*mainstream": -0.006,
    "rising": 0.796, "lasting": 0.097, "age": 0.02, "rising*rising": 0.171,
    "rising*listeners": -0.164, "rising*rank": 0.022,
}  # fmt: skip
