"""The chance model that a job starts with, and that its own fit is pulled toward."""

# `python -m benchmarks.months --weights` fits them, on two logs with three models each.
FIRST_WEIGHTS = {
    "1": -6.271, "rank": 0.035, "behind": -0.081, "score": 0.787, "listeners": 0.055,
    "total": -0.493, "surprise": 0.082, "gap": 0.245, "best": -0.293, "mainstream": 0.064,
    "rank*rank": 0.001, "rank*score": -0.014, "rank*listeners": -0.019, "rank*surprise": -0.019,
    "behind*listeners": 0.035, "score*score": -0.096, "score*listeners": -0.158,
    "score*total": -0.115, "score*gap": -0.043, "score*mainstream": -0.026,
    "listeners*listeners": 0.029, "listeners*surprise": 0.134, "listeners*gap": -0.058,
    "listeners*best": 0.09, "listeners*mainstream": 0.002, "total*total": -0.05,
    "total*mainstream": 0.037, "surprise*surprise": 0.081, "mainstream*mainstream": -0.007,
    "rising": 0.737, "lasting": 0.109, "age": 0.013, "rising*rising": 0.133,
    "rising*listeners": -0.118, "rising*rank": 0.017,
}  # fmt: skip
