"""The share of users who get a list."""

from offchart._evaluate.metric import SHARE, metric
from offchart._evaluate.outcome import Outcome


@metric("Users served", "The share of users who get a list. Higher is better.", SHARE)
def user_coverage(outcome: Outcome) -> float:
    return outcome.served / outcome.users
