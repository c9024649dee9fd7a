"""How large an A/B test must be to confirm that a change costs no more than a margin.

The test confirms it when the whole interval of the relative change lies above minus the margin.
That interval is `monitor`'s, which holds at every look.
"""

from math import ceil, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import counted, percent
from offchart._evaluate.intervals.sequential import PLANNED_USERS, sequential_critical_value

CONFIDENCE = 0.95
POWER = 0.8

_FOR_POWER = NormalDist().inv_cdf(POWER)


class StoppingRule(NamedTuple):
    """How wide the intervals of a test are, so that all of them hold at every look.

    Attributes:
        intervals: How many share the risk: one for evenness and one for each outcome, for each
            arm but the control.
        planned: The users of two arms at which they are tightest.
    """

    intervals: int = 2
    planned: float = PLANNED_USERS

    def critical_value(self, users: float) -> float:
        """Return how many standard errors an interval spans each way, with two arms' users."""
        return sequential_critical_value(users, self.planned, (1 - CONFIDENCE) / self.intervals)

    def users_to_clear(self, deviation: float, room: float) -> float:
        """Return the users in two arms whose interval clears a bound four times in five.

        Args:
            deviation: The estimate's standard error, times the root of the users that it is from.
            room: How far the true value lies from the bound.
        """
        users = self.planned
        for _ in range(20):  # the width depends a little on the size; the mean stops it swinging
            clearance = self.critical_value(users) + _FOR_POWER
            users = max(sqrt(users) * clearance * deviation / room, 2)
        return users


def users_needed(values: NDArray[Any], margin: float, change: float = 0) -> int | None:
    """Return the users that each of two equal arms needs to confirm a margin four times in five.

    None means that no number is enough: the change is at or past the margin, or the mean is 0.

    Args:
        values: Shape (users,). Each user's outcome today, such as precision or clicks.
        margin: The largest loss to accept, as a share of today's mean.
        change: The expected change, as a share of today's mean: -0.005 for a loss of 0.5%.
    """
    values = np.asarray(values, np.float64)
    if len(values) < 2 or values.mean() <= 0 or margin + change <= 0:
        return None
    # The estimate is the new mean less (1 - margin) times today's. Both arms are taken to vary as
    # much as today's does, which errs towards too many users when the change is a loss.
    deviation = values.std(ddof=1) / values.mean() * sqrt(2 * (1 + (1 - margin) ** 2))
    return max(2, ceil(StoppingRule().users_to_clear(deviation, margin + change) / 2))


def sizing_advice(needed: int | None, margin: float, users: int) -> str:
    """Say how large a live test must be, and whether a service with so many users can run one.

    Args:
        needed: What `users_needed` returned.
    """
    if needed is None:
        return f"No A/B test can confirm that the loss is under {percent(margin)}."
    text = (
        f"To confirm that the loss is under {percent(margin)}, an A/B test needs about "
        f"{counted(needed, 'user')} in each of two arms."
    )
    if 2 * needed <= users:
        return text
    return (
        f"{text} The log has {counted(users, 'user')} in all, so this service is too small for "
        "that test: one would catch only a larger loss."
    )
