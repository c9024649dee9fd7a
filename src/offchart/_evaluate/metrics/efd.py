"""Expected free discovery: the mean surprise, in bits, of a list's items."""

import numpy as np

from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "EFD", "Novelty in bits, in which rare items weigh more. Higher is more novel.", decimals(2)
)
def efd(outcome: Outcome) -> float:
    listeners = outcome.judge.listeners
    # An item that nobody has counts as the rarest that somebody has.
    fewest = listeners[listeners > 0].min(initial=len(outcome.judge.train.user_ids))
    known = np.maximum(np.append(listeners, 0), fewest)
    return outcome.mean_of_lists(np.log2(outcome.judge.train.matrix.nnz / known))
