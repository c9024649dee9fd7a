"""The share of hits that lie in the tail."""

from offchart._evaluate.exposure import share
from offchart._evaluate.long_tail import TAIL
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric(
    "Right in the tail",
    "The share of correct recommendations that lie in the tail. Higher is more discovery.",
    SHARE,
    needs_test=True,
)
def tail_hit_share(outcome: Outcome) -> float | None:
    # Hits are placed by training data alone. In a log that is then split, an item that is
    # rare enough for the tail can hardly be on both sides, and so could hardly be a hit.
    items = outcome.hit_items
    return share((outcome.judge.training_parts[items[items >= 0]] == TAIL).sum(), len(items))
