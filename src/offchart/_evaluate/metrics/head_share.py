"""The share of slots that go to the head of the long-tail model."""

from offchart._evaluate.exposure import share
from offchart._evaluate.long_tail import HEAD
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric("Head", "The share of slots that go to the few most popular items. Lower is wider.", SHARE)
def head_share(outcome: Outcome) -> float | None:
    return share(outcome.slots[outcome.judge.parts == HEAD].sum(), outcome.all_slots)
