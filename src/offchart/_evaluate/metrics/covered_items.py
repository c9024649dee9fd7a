"""Aggregate diversity: Vargas & Castells (2014), eq. 1."""

import numpy as np

from offchart._evaluate.metric import COUNT, metric
from offchart._evaluate.outcome import Outcome


@metric("Items shown", "How many different items are on any list. Higher is wider.", COUNT)
def covered_items(outcome: Outcome) -> int:
    return int(np.count_nonzero(outcome.slots))
