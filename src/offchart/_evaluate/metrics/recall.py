"""Recall: hits over the user's distinct test items."""

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.metric import accuracy
from offchart._evaluate.outcome import Outcome


@accuracy("Recall", "The share of a user's picks that the list held. Higher is better.")
def recall(outcome: Outcome) -> NDArray[np.float64]:
    return outcome.hits / np.maximum(outcome.test_sizes, 1)
