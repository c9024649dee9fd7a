"""The number of different items of the catalogue that were a hit for someone."""

import numpy as np

from offchart._evaluate.metric import COUNT, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Items picked",
    "How many different items were listed rightly. Higher is better.",
    COUNT,
    needs_test=True,
)
def correct_items(outcome: Outcome) -> int:
    items = outcome.hit_items
    return int(np.count_nonzero(np.bincount(items[items >= 0])))
