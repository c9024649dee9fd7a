"""nDCG, with a gain of 1 for a hit, and an ideal list that is cut at n."""

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.metric import accuracy
from offchart._evaluate.outcome import Outcome


@accuracy("nDCG", "Accuracy with more credit near the top of a list. Higher is better.")
def ndcg(outcome: Outcome) -> NDArray[np.float64]:
    discounts = 1 / np.log2(np.arange(outcome.judge.n) + 2)
    ideal = np.cumsum(discounts)[np.minimum(outcome.test_sizes, outcome.judge.n) - 1]
    return np.asarray(outcome.summed_by_user(discounts[outcome.hit_ranks]) / ideal)
