"""Coverage: Vargas & Castells (2014), eq. 1, over the size of the catalogue."""

import numpy as np

from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric("Coverage", "The share of the catalogue that anyone is shown. Higher is wider.", SHARE)
def catalog_coverage(outcome: Outcome) -> float:
    return float(np.count_nonzero(outcome.slots) / len(outcome.slots))
