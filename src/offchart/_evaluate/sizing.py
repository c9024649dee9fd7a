"""How large an A/B test must be to confirm that a change costs no more than a margin.

The test confirms it when the whole 95% interval of the relative change lies above minus the margin.
"""

from math import ceil, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
POWER = 0.8

# How many standard errors the truth must lie from a bound, for the interval to clear that bound.
_CLEARANCE = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) + NormalDist().inv_cdf(POWER)


def growth_needed(standard_error: float, room: float) -> float:
    """Return how many times its size a test needs to clear a bound four times in five.

    Args:
        standard_error: That of the estimate, at the test's present size.
        room: How far the true value lies from the bound.
    """
    return (_CLEARANCE * standard_error / room) ** 2


def users_needed(
    values: NDArray[Any], margin: float, change: float = 0, *, slots: NDArray[Any] | None = None
) -> int | None:
    """Return the users that each of two equal arms needs to confirm a margin four times in five.

    None means that no number is enough: the change is at or past the margin, or the mean is 0.

    Args:
        values: Shape (users,). Each user's outcome today, such as precision or clicks.
        margin: The largest loss to accept, as a share of today's mean.
        change: The expected change, as a share of today's mean: -0.005 for a loss of 0.5%.
        slots: Each user's slots, where the metric is a rate: the sum of values over that of slots.
    """
    values = np.asarray(values, np.float64)
    if len(values) < 2 or values.mean() <= 0 or margin + change <= 0:
        return None
    expected = values.mean() if slots is None else slots * (values.sum() / slots.sum())
    spread = sqrt(((values - expected) ** 2).sum() / (len(values) - 1)) / values.mean()
    # The estimate is the new mean less (1 - margin) times today's. Both arms are taken to vary as
    # much as today's does, which errs towards too many users when the change is a loss.
    with_one_user = spread * sqrt(1 + (1 - margin) ** 2)
    return max(2, ceil(growth_needed(with_one_user, margin + change)))
