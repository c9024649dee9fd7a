"""Whether a setting keeps to a budget, and which of several to choose.

A user's margin is what they get under a setting, less `1 - budget` of what they got without it.
The budget holds if the mean margin of all users, seen or not, is at least 0. So a setting passes
when the lower confidence bound of that mean is at least 0.

The settings of one family are tested from the weakest up, and the walk stops at the first that
fails. Tests in a fixed order need no correction. Each family is one more chance to be wrong, so
the families share the risk between them.
"""

from collections.abc import Iterable, Mapping
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Values = NDArray[np.float64]

# With fewer users who have a hit, a setting can look free only because none of them was touched.
FEWEST_USERS_WITH_HITS = 30
_ROUNDING = 1e-12
# At 50% the choice is at the edge of the budget. The families share the risk in full from here up.
_FULLY_SHARED_FROM = 0.8


def caution(confidence: float, share: float = 1.0) -> float:
    """Return how many standard errors a mean margin must clear, given a share of the risk."""
    sharing = min(1.0, (confidence - 0.5) / (_FULLY_SHARED_FROM - 0.5))
    return float(-ndtri((1 - confidence) * share**sharing))


def holds(before: Values, after: Values, budget: float, errors: float) -> bool:
    """Return whether some users' values show that a loss is within a budget.

    Args:
        before: Shape (users,). Each user's value with no fix. `after` is that under the setting.
        errors: What `caution` returns.
    """
    if budget >= 1:
        return True
    margins = after - (1 - budget) * before
    if np.count_nonzero(before) < (FEWEST_USERS_WITH_HITS if errors > 0 else 1):
        return False
    error = margins.std(ddof=1) / sqrt(len(margins)) if len(margins) > 1 else 0.0
    return bool(margins.mean() - errors * error >= -_ROUNDING)


def passing(before: Values, afters: Iterable[Values], budget: float, errors: float) -> int:
    """Return how many of a family's settings, from the weakest up, pass before one fails."""
    passed = 0
    for after in afters:
        if not holds(before, after, budget, errors):
            break
        passed += 1
    return passed


def most_even_within(
    before: Values,
    families: Mapping[str, Iterable[tuple[Values, float]]],
    budget: float,
    confidence: float,
) -> tuple[str, int] | None:
    """Return the family and the position of the most even setting that passes, if any does.

    Args:
        families: Each family's settings from the weakest up, as each user's value and the
            evenness. The families get equal shares of the risk.
    """
    errors = caution(confidence, 1 / max(len(families), 1))
    allowed: dict[tuple[str, int], float] = {}
    for name, settings in families.items():
        listed = list(settings)
        passed = passing(before, (after for after, _ in listed), budget, errors)
        allowed |= {(name, at): even for at, (_, even) in enumerate(listed[:passed])}
    return max(allowed, key=allowed.__getitem__, default=None)


def users_to_show(before: Values, after: Values, budget: float, errors: float) -> int | None:
    """Return about how many users like these would show that a setting holds.

    It is None where the setting looks to be over the budget, which no number of users mends.
    """
    margins = after - (1 - budget) * before
    if margins.mean() <= 0:
        return None
    for_hits = FEWEST_USERS_WITH_HITS * len(before) / max(int(np.count_nonzero(before)), 1)
    return ceil(max(for_hits, (errors * margins.std() / margins.mean()) ** 2))


def folds_of(tie_rank: NDArray[np.int32], count: int, seed: int) -> NDArray[np.intp]:
    """Deal users into folds of equal size at random, whatever order they come in."""
    order = np.argsort(tie_rank)
    folds = np.empty(len(order), np.intp)
    folds[order] = np.random.default_rng(seed).permutation(len(order)) % count
    return folds
