"""The share of slots that go to the most popular 1% of items."""

from offchart._evaluate.exposure import share
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Top 1%", "The share of slots that go to the most popular 1% of items. Lower is wider.", SHARE
)
def top_share(outcome: Outcome) -> float | None:
    return share(outcome.slots[outcome.judge.in_top].sum(), outcome.all_slots)
