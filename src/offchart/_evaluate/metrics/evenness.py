"""Evenness: 1 less the Gini coefficient of slots over the whole catalogue."""

from offchart._evaluate import exposure
from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Evenness",
    "1 if all items are shown equally often, 0 if only one is. Higher is wider.",
    decimals(4),
)
def evenness(outcome: Outcome) -> float | None:
    return exposure.evenness(outcome.slots)
