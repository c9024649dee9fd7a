"""The share of slots that go to the mid of the long-tail model."""

from offchart._evaluate.exposure import share
from offchart._evaluate.long_tail import MID
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric("Mid", "The share of slots that go to items between the head and the tail.", SHARE)
def mid_share(outcome: Outcome) -> float | None:
    return share(outcome.slots[outcome.judge.parts == MID].sum(), outcome.all_slots)
