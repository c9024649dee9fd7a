"""Intervals that hold at every look, for tests that people read while they run."""

from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.intervals.independent import compare_means, explained_by, mean_of
from offchart._evaluate.records import Interval

# The users of both groups at which an interval is tightest, where no plan says otherwise. From a
# fifth of this to 100 times as many, it is at most a sixth wider than with the best plan.
PLANNED_USERS = 5000


def sequential_critical_value(units: float, planned: float, alpha: float) -> float:
    """Return how many standard errors an interval must span to hold at every look.

    This is the asymptotic confidence sequence of Waudby-Smith et al. At 5% it is about 3.0 near
    the planned size, where one look needs 1.96, and larger before and after.

    Args:
        units: The users, or other independent units, so far.
        planned: The size at which it is tightest. It must not depend on the outcomes so far.
        alpha: The chance that the interval ever misses, on either side.
    """
    information = units * (-2 * log(alpha) + log(1 - 2 * log(alpha))) / planned
    return sqrt(2 * (information + 1) / information * log(sqrt(information + 1) / alpha))


def sequential_change(
    control: NDArray[Any],
    treated: NDArray[Any],
    *,
    alpha: float = 0.05,
    planned: float = PLANNED_USERS,
    earlier: tuple[NDArray[Any], NDArray[Any]] | None = None,
) -> Interval | None:
    """Return the relative change in the mean from one group of users to another.

    The interval holds at every look. It is None while the control's mean may still be 0.

    Args:
        control: Shape (users,). Each user's total so far, such as hits. `treated` has other users.
        alpha: The chance that the interval ever misses, on either side.
        earlier: For each group, its users' activity before they were assigned, of shape (users,)
            or (users, measures). It narrows the interval.
    """
    amounts = [np.asarray(each, np.float64) for each in (control, treated)]
    if min(map(len, amounts)) < 2:
        return None
    sizes = [np.ones(len(each)) for each in amounts]
    explained = [0, 0] if earlier is None else explained_by(earlier, amounts, sizes)
    first, second = map(mean_of, amounts, sizes, explained)
    critical_value = sequential_critical_value(sum(map(len, amounts)), planned, alpha)
    found = compare_means(first, second, critical_value)
    return found.relative if found else None
