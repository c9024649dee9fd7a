"""The share of slots that go to items outside the catalogue."""

from offchart._evaluate.exposure import share
from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric("Unknown", "The share of slots whose id the log does not have. It should be near 0.", SHARE)
def unknown_share(outcome: Outcome) -> float | None:
    return share(outcome.unknown_slots, outcome.all_slots)
