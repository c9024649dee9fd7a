"""The share of slots that go to the tail of the long-tail model."""

from offchart._evaluate.exposure import share
from offchart._evaluate.long_tail import TAIL
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Tail", "The share of slots that go to the many least popular items. Higher is wider.", SHARE
)
def tail_share(outcome: Outcome) -> float | None:
    return share(outcome.slots[outcome.judge.parts == TAIL].sum(), outcome.all_slots)
