"""An interval for the difference in evenness between two sets of lists for the same users.

It is a jackknife: the users fall into random groups, and each group's lists are left out in turn.
A bootstrap would mislead here. It draws some lists twice, which lowers evenness by many times its
sampling error.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from offchart._evaluate.exposure import evenness
from offchart._evaluate.records import Interval

_GROUPS = 40


def evenness_left_out(
    lists: NDArray[np.int32], items: int, *, seed: int
) -> NDArray[np.float64] | None:
    """Return the evenness of all the lists, and then that without each group of users.

    It is None if any of these is undefined.

    Args:
        lists: Shape (users, n), in positions of the catalogue. Negative entries are skipped.
        items: The size of the catalogue.
    """

    def slots_of(some: NDArray[np.int32]) -> NDArray[np.intp]:
        return np.bincount(some[some >= 0], minlength=items)

    slots, users = slots_of(lists), np.random.default_rng(seed).permutation(len(lists))
    groups = np.array_split(users, min(_GROUPS, len(users)))
    values = [evenness(slots), *(evenness(slots - slots_of(lists[group])) for group in groups)]
    return None if None in values else np.array(values)


def evenness_interval(
    baseline: NDArray[np.float64], other: NDArray[np.float64], *, alpha: float = 0.05
) -> Interval:
    """Return `other - baseline` with its interval, from `evenness_left_out` with one seed."""
    difference, *left_out = other - baseline
    freedom = len(left_out) - 1
    margin = stdtrit(freedom, 1 - alpha / 2) * np.sqrt(freedom * np.var(left_out))
    return Interval(difference=difference, low=difference - margin, high=difference + margin)
