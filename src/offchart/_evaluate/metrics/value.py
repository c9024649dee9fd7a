"""The test log's value column, such as revenue, summed over a user's hits."""

import numpy as np
from numpy.typing import NDArray

from offchart._data.interactions import has_values
from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


def _of_each_user(outcome: Outcome) -> NDArray[np.float64]:
    test = outcome.judge.test
    values = test.matrix.data[outcome.hit_entries] if test else np.empty(0)
    # A pair whose returns exceed its purchases is worth nothing, and never less.
    return outcome.summed_by_user(np.maximum(values, 0))


@metric(
    "Value",
    "What a user's correct recommendations are worth, on average. Higher is better.",
    decimals(2),
    needs_test=True,
    per_user=_of_each_user,
)
def value(outcome: Outcome) -> float | None:
    test = outcome.judge.test
    return float(_of_each_user(outcome).mean()) if test and has_values(test) else None
