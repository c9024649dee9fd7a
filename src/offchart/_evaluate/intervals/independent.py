"""Intervals for the difference between two groups of different users.

The variance is the jackknife's. For many users it equals the delta method's (Deng, Knoblich & Lu,
KDD 2018), and it stays large enough where a few heavy users hold many of the slots. For the same
reason, the degrees of freedom of a rate count heavy users and not all users.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from offchart._evaluate.records import Interval

Values = NDArray[np.float64]

# Short of these, an adjustment would move the figures and narrow nothing.
_LEAST_EXPLAINED = 0.05
_FEWEST_ADJUSTED_USERS = 200


class Difference(Interval):
    """One group's figure, `after`, less the control's, `before`, with its interval.

    Attributes:
        change: The difference as a share of the size of `before`, from `change_low` to
            `change_high`. Those two are None while `before` itself may be 0.
    """

    before: float
    after: float
    change: float | None
    change_low: float | None
    change_high: float | None

    @property
    def relative(self) -> Interval | None:
        """The change with its interval, if it has one."""
        if self.change is None or self.change_low is None or self.change_high is None:
            return None
        return Interval(difference=self.change, low=self.change_low, high=self.change_high)


@dataclass(frozen=True, eq=False)
class Mean:
    """An estimate from one group of users.

    Attributes:
        shifts: How much lower it is without each user.
        freedom: The number of equally active users that would give as steady an estimate.
        active: The users with anything to count, such as a click.
        is_signed: Whether a user's amount can be negative.
    """

    value: float
    shifts: Values
    users: int
    freedom: float
    active: int
    is_signed: bool = False

    @property
    def variance(self) -> float:
        """The variance of the estimate."""
        return float(self.shifts @ self.shifts)

    def less(self, earlier: "Mean") -> "Mean":
        """Return the change from another mean of the same users."""
        return Mean(
            self.value - earlier.value,
            self.shifts - earlier.shifts,
            min(self.users, earlier.users),
            min(self.freedom, earlier.freedom),
            min(self.active, earlier.active),
            is_signed=True,
        )


def mean_of(amounts: Values, sizes: Values, explained: Values | float = 0) -> Mean | None:
    """Return the sum of users' amounts over that of their sizes, or None for under two users.

    Args:
        sizes: Each user's slots for a rate, or 1 for a mean over users.
        explained: The part of each amount to take away, from `explained_by`.
    """
    users = int(np.count_nonzero(sizes))
    if users < 2:
        return None
    total, adjusted = sizes.sum(), amounts - explained
    value = adjusted.sum() / total
    shifts = (adjusted - value * sizes) / (total - sizes)
    freedom, active = float(total**2 / (sizes @ sizes)), int(np.count_nonzero(amounts))
    return Mean(float(value), shifts, users, freedom, active, bool(amounts.min() < 0))


def explained_by(
    earlier: Sequence[NDArray[Any]], amounts: Sequence[Values], sizes: Sequence[Values]
) -> list[Values | float]:
    """Return, for each of two groups, the part of its users' amounts that their past predicts.

    This is CUPED (Deng, Xu, Kohavi & Walker, WSDM 2013). The fit does not see the groups, so it
    takes away only what chance put into their difference.

    Args:
        earlier: For each group, shape (users,) or (users, measures), from before the test.
    """
    amount, size = np.concatenate(amounts), np.concatenate(sizes)
    if len(amount) < _FEWEST_ADJUSTED_USERS:
        return [0, 0]
    past = np.concatenate(earlier, dtype=np.float64).reshape(len(amount), -1)
    past -= past.mean(axis=0)
    residuals = amount - size * (amount.sum() / size.sum())
    fitted = past @ np.linalg.lstsq(past.T @ past, past.T @ residuals, rcond=None)[0]
    if fitted @ fitted <= _LEAST_EXPLAINED * (residuals @ residuals):
        return [0, 0]
    return [*np.split(fitted, [len(amounts[0])])]


def compare_means(
    first: Mean | None, second: Mean | None, critical_value: float
) -> Difference | None:
    """Return the second less the first, with an interval of so many standard errors each way."""
    if first is None or second is None:
        return None
    variances = _variances(first, second)
    variance = sum(variances)
    # Welch and Satterthwaite's degrees of freedom.
    parts = sum(
        (own / (variance or 1)) ** 2 / each.freedom
        for own, each in zip(variances, (first, second), strict=True)
    )
    critical_value = for_freedom(critical_value, 1 / (parts or 1))
    difference, reach = second.value - first.value, critical_value * sqrt(variance)
    change_low, change_high = _fieller(first.value, second.value, variances, critical_value)
    if change_low is not None and not (first.is_signed or second.is_signed):
        change_low = max(change_low, -1)
    return Difference(
        before=first.value,
        after=second.value,
        difference=difference,
        low=difference - reach,
        high=difference + reach,
        change=difference / abs(first.value) if first.value else None,
        change_low=change_low,
        change_high=change_high,
    )


def for_freedom(critical_value: float, freedom: float) -> float:
    """Return the value of Student's t that is as rare as a critical value of the bell curve."""
    return float(-stdtrit(freedom, ndtr(-min(critical_value, 8)))) + max(critical_value - 8, 0)


def _variances(first: Mean, second: Mean) -> tuple[float, float]:
    """Return each side's variance, raised where pooling the two would give more in all.

    A small group often lacks the rare heavy users, and so looks both lower and steadier than it is.
    """
    own = first.variance, second.variance
    pooled = (own[0] * first.users**2 + own[1] * second.users**2) / (first.users + second.users)
    alike = pooled / first.users, pooled / second.users
    return alike if sum(alike) > sum(own) * (1 + 1e-9) else own


def _fieller(
    before: float, after: float, variances: tuple[float, float], critical_value: float
) -> tuple[float | None, float | None]:
    """Return the ends of the relative changes that the data do not rule out."""
    divisor = before**2 - critical_value**2 * variances[0]
    if divisor <= 0:
        return None, None
    middle = (before * after / divisor - 1) * (1 if before > 0 else -1)
    reach = critical_value * sqrt(after**2 * variances[0] + divisor * variances[1]) / divisor
    return middle - reach, middle + reach
