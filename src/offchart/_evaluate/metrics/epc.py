"""Expected popularity complement: Vargas & Castells (2014), eq. 5, divided by the users."""

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


def _novelty(outcome: Outcome) -> NDArray[np.float64]:
    judge = outcome.judge
    return np.asarray(1 - np.append(judge.listeners, 0) / len(judge.train.user_ids))


@metric(
    "EPC",
    "Novelty: the share of users who do not have a listed item. Higher is more novel.",
    decimals(3),
    per_user=lambda outcome: outcome.mean_of_each_list(_novelty(outcome)),
)
def epc(outcome: Outcome) -> float:
    return outcome.mean_of_lists(_novelty(outcome))
