"""The number of users who were judged."""

from offchart._evaluate.metric import COUNT, metric
from offchart._evaluate.outcome import Outcome


@metric("Users", "How many users the lists were judged on.", COUNT)
def users(outcome: Outcome) -> int:
    return outcome.users
