"""The mean number of users of the item in a slot."""

from offchart._evaluate.exposure import share
from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Mean popularity", "How many users a listed item has. Lower leans less on hits.", decimals(1)
)
def mean_popularity(outcome: Outcome) -> float | None:
    return share(int(outcome.slots @ outcome.judge.listeners), outcome.all_slots)
