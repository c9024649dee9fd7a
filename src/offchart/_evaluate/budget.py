"""The budget: how much accuracy may be lost, whether a setting keeps to that, and the verdict.

A user's margin is what they get under a setting, less `1 - max_loss` of what they got without it.
The budget holds if the mean margin of all users, seen or not, is at least 0. So a setting passes
when the lower confidence bound of the summed margins is at least 0.

Margins are skewed: most are a little above 0, and a few are whole hits that were lost. A normal
bound passes too often there, above all when no loss happened to be seen. So the bound is that of
Gaffke (2005), which is exact for a count of losses: weigh each margin at random, add one more user
who loses all that they had, and take a quantile of the sum, here from its first three cumulants.
"""

from dataclasses import dataclass
from math import ceil
from statistics import NormalDist
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, option, share_of
from offchart._evaluate.records import Interval

Values = NDArray[np.float64]
BudgetMetric: TypeAlias = Literal["precision", "recall", "ndcg", "value"]
# Where the interval of a measured change lies against the budget.
Standing: TypeAlias = Literal["within", "probably within", "probably over", "over"]

# With fewer users who have a hit, a setting can look free only because none of them was touched.
FEWEST_USERS_WITH_HITS = 30
# Showing that some users lose heavily takes fewer.
FEWEST_TO_SHOW_A_LOSS = 10
# Unless segments have a budget of their own, none may be shown to lose this many budgets.
_BUDGETS_A_SEGMENT = 5
# One user's value counts up to this share of all users' value, or up to this quantile of theirs.
_LARGEST_PART, _UNCAPPED_USERS = 0.01, 0.95
# At 50% the choice is at the edge of the budget. Rivals share the risk in full from here up.
_FULLY_SHARED_FROM = 0.8
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Budget:
    """What a fix may cost.

    Attributes:
        max_loss: The share of the metric that may be lost.
        confidence: How sure it must be that no more is.
        max_segment_loss: The share that each segment of users must be shown to keep within. With
            None, a segment only must not be shown to lose more than five times `max_loss`.
    """

    metric: BudgetMetric = "precision"
    max_loss: float = 0.02
    confidence: float = 0.9
    max_segment_loss: float | None = None

    @property
    def segment_loss(self) -> float:
        """The loss past which a segment is over its budget."""
        usual = min(_BUDGETS_A_SEGMENT * self.max_loss, 1.0)
        return usual if self.max_segment_loss is None else self.max_segment_loss

    def standing(self, change: Interval | None, *, of_segment: bool = False) -> Standing | None:
        """Return the verdict on a measured relative change."""
        if change is None:
            return None
        edge = -(self.segment_loss if of_segment else self.max_loss) - _ROUNDING
        if change.difference >= edge:
            return "within" if change.low >= edge else "probably within"
        return "over" if change.high < edge else "probably over"

    def critical_value(self, share_of_risk: float = 1.0) -> float:
        """Return how many standard errors the margins must clear.

        Settings that are tested in a fixed order, up to the first that fails, need no correction.
        Each family of them is one more chance to be wrong, so families share the risk.
        """
        sharing = min(1.0, (self.confidence - 0.5) / (_FULLY_SHARED_FROM - 0.5))
        return -NormalDist().inv_cdf((1 - self.confidence) * share_of_risk**sharing)

    def holds(self, sums: Values, share_of_risk: float = 1.0) -> bool:
        """Return whether a setting keeps to the budget, in all and for each segment.

        Args:
            sums: Shape (1 + segments, moments). The `moments` of all users, then of each segment's.
        """
        errors, segments = self.critical_value(share_of_risk), sums[1:]
        enough = sums[0, 0] >= (FEWEST_USERS_WITH_HITS if errors > 0 else 1)
        if self.max_loss < 1 and not (
            enough and lower_bound(sums[0], self.max_loss, errors) >= -_ROUNDING
        ):
            return False
        total, squares, _ = _cumulants(segments, self.segment_loss)
        # A little short of a 95% interval, so that what passes here is not called over there.
        kept = (total + 1.645 * np.sqrt(squares) >= 0) | (segments[:, 0] < FEWEST_TO_SHOW_A_LOSS)
        if self.max_segment_loss is not None and self.max_segment_loss < 1:
            bounds = lower_bound(segments, self.max_segment_loss, errors)
            kept &= (bounds >= -_ROUNDING) | (segments[:, 0] < FEWEST_USERS_WITH_HITS)
        return bool(kept.all())

    def users_to_show(self, sums: Values, users: int) -> int | None:
        """Return about how many users like these would show that a setting holds.

        It is None where the setting looks to be over the budget, which no number of users mends.
        """
        growths = np.geomspace(1, 1e6, 400)
        bounds = lower_bound(growths[:, None] * sums, self.max_loss, self.critical_value())
        enough = (bounds >= 0) & (growths * sums[0] >= FEWEST_USERS_WITH_HITS)
        return ceil(users * growths[enough.argmax()]) if enough.any() else None

    def cap_on(self, before: Values) -> float | None:
        """Return the most that one user's value counts for, so that no one customer decides."""
        if self.metric != "value" or not (before > 0).any():
            return None
        usual = float(np.quantile(before[before > 0], _UNCAPPED_USERS))
        return max(_LARGEST_PART * float(before[before > 0].sum()), usual)


def read_budget(
    metric: BudgetMetric = "precision",
    max_loss: float | str = 0.02,
    confidence: float | str = 0.9,
    max_segment_loss: float | str | None = None,
) -> Budget:
    """Read those keywords of a public function."""
    check_choice("metric", metric, get_args(BudgetMetric))
    sure = share_of("confidence", confidence)
    if not 0.5 <= sure < 1:
        raise InputError(
            f"{option('confidence')} is {sure:.4g}. It runs from 0.5, which chooses at the edge of "
            "the budget, up to but not including 1."
        )
    of_segment = (
        None if max_segment_loss is None else share_of("max_segment_loss", max_segment_loss)
    )
    return Budget(metric, share_of("max_loss", max_loss), sure, of_segment)


def moments(before: Values, after: Values) -> Values:
    """Return what the bound needs of each user: shape (users, moments). It takes their sums."""
    b, d = np.asarray(before, np.float64), np.subtract(after, before, dtype=np.float64)
    bb, dd = b * b, d * d
    return np.column_stack([b != 0, b, d, bb, b * d, dd, bb * b, bb * d, b * dd, dd * d])


def change_of(sums: Values) -> float:
    """Return the relative change in a total, from its summed `moments`."""
    return float(sums[2] / sums[1]) if sums[1] > 0 else 0.0


def lower_bound(sums: Values, max_loss: float, errors: float) -> Values:
    """Return the lower bound of the summed margins, for each row of summed `moments`."""
    total, squares, cubes = _cumulants(sums, max_loss)
    # The one more user has as much as the owner of a hit that is drawn at random.
    lost = min(errors, 1.0) * sums[..., 3] / np.maximum(np.abs(sums[..., 1]), 1e-300)
    total, squares, cubes = total - lost, squares + lost**2, cubes - lost**3
    skew = max(errors**2 - 1, 0) * cubes / np.maximum(3 * squares, 1e-300)
    return np.asarray(total - errors * np.sqrt(squares) + np.minimum(skew, 0))


def _cumulants(sums: Values, max_loss: float) -> tuple[Values, Values, Values]:
    """Return the sums of the margins `d + max_loss * b`, of their squares and of their cubes."""
    _, b, d, bb, bd, dd, bbb, bbd, bdd, ddd = np.moveaxis(sums, -1, 0)
    x = max_loss
    squares = np.maximum(dd + 2 * x * bd + x**2 * bb, 0)
    return d + x * b, squares, ddd + 3 * x * bdd + 3 * x**2 * bbd + x**3 * bbb


def folds_of(tie_rank: NDArray[np.int32], count: int, seed: int) -> NDArray[np.intp]:
    """Deal users into folds of equal size at random, whatever order they come in."""
    order = np.argsort(tie_rank)
    folds = np.empty(len(order), np.intp)
    folds[order] = np.random.default_rng(seed).permutation(len(order)) % count
    return folds
