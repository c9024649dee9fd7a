"""Rates such as clicks per slot, with intervals that take the user as the unit.

The variance is the jackknife's. For many users it equals the delta method's (Deng, Knoblich & Lu,
KDD 2018), and it stays large enough where a few heavy users hold many of the slots. For the same
reason, the degrees of freedom count heavy users and not all users.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from offchart._evaluate.sizing import CONFIDENCE
from offchart._monitor.result import Difference


@dataclass(frozen=True, eq=False)
class Rate:
    """An estimate from one set of users.

    Attributes:
        shifts: Shape (users,). How much lower it is without each user.
        freedom: The number of equally active users that would give as steady an estimate.
        active: The users with anything to count, such as a click.
    """

    value: float
    shifts: NDArray[np.float64]
    freedom: float
    active: int

    @property
    def variance(self) -> float:
        """The variance of the estimate."""
        return float(np.square(self.shifts).sum())

    def less(self, earlier: "Rate") -> "Rate":
        """Return the change from another rate of the same users."""
        return Rate(
            self.value - earlier.value,
            self.shifts - earlier.shifts,
            min(self.freedom, earlier.freedom),
            min(self.active, earlier.active),
        )

    def half_width(self, confidence: float) -> float:
        """Return how far an interval reaches on each side of the estimate."""
        return _critical(self.freedom, confidence) * sqrt(self.variance)


def rate_of(amounts: NDArray[np.float64], slots: NDArray[np.float64]) -> Rate | None:
    """Return the sum of users' amounts over that of their slots, or None for under two users."""
    if np.count_nonzero(slots) < 2:
        return None
    total = slots.sum()
    value = amounts.sum() / total
    shifts = (amounts - value * slots) / (total - slots)
    freedom = total**2 / np.square(slots).sum()
    return Rate(float(value), shifts, float(freedom), int(np.count_nonzero(amounts)))


def compare_rates(first: Rate | None, second: Rate | None) -> Difference | None:
    """Return the second less the first, where the two are of different users."""
    if first is None or second is None:
        return None
    variance = first.variance + second.variance
    # Welch and Satterthwaite's degrees of freedom.
    parts = sum((each.variance / (variance or 1)) ** 2 / each.freedom for each in (first, second))
    critical = _critical(1 / (parts or 1), CONFIDENCE)
    difference, reach = second.value - first.value, critical * sqrt(variance)
    change_low, change_high = _relative_ends(first, second, critical)
    return Difference(
        before=first.value,
        after=second.value,
        difference=difference,
        low=difference - reach,
        high=difference + reach,
        change=difference / first.value if first.value > 0 else None,
        change_low=change_low,
        change_high=change_high,
    )


def _relative_ends(first: Rate, second: Rate, critical: float) -> tuple[float | None, float | None]:
    """Return Fieller's interval: every relative change that the data do not rule out."""
    firmness = first.value**2 - critical**2 * first.variance
    if first.value <= 0 or firmness <= 0:
        return None, None
    middle = first.value * second.value / firmness
    reach = critical * sqrt(second.value**2 * first.variance + firmness * second.variance)
    return middle - reach / firmness - 1, middle + reach / firmness - 1


def _critical(freedom: float, confidence: float) -> float:
    return float(stdtrit(freedom, (1 + confidence) / 2))
