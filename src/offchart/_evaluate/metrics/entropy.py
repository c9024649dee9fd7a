"""The Shannon entropy of slots over items."""

from offchart._evaluate import exposure
from offchart._evaluate.metric import decimals, metric
from offchart._evaluate.outcome import Outcome


@metric("Entropy", "The spread of slots over items, in bits. Higher is wider.", decimals(2))
def entropy(outcome: Outcome) -> float | None:
    return exposure.entropy(outcome.slots)
