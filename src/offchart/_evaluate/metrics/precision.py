"""Precision: hits over the length of a full list."""

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.metric import accuracy
from offchart._evaluate.outcome import Outcome


@accuracy("Precision", "The share of a list that the user went on to pick. Higher is better.")
def precision(outcome: Outcome) -> NDArray[np.float64]:
    return outcome.hits / outcome.judge.n
