"""95% intervals from Student's t, for the few units of an experiment on people.

Each takes one value for each unit, and returns None where the values do not vary.
"""

from functools import cache
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from scipy.special import ndtr, stdtrit

from offchart._evaluate.intervals.sequential import sequential_critical_value
from offchart._evaluate.records import Interval

ALPHA = 0.05
ROUNDING = 1e-9
# The sequential critical value is within 10% of its least from 15 units to 1,000. One size for all
# experiments lets a table of answers, which has no plan, give the same verdict as its study.
_TIGHTEST_AT = 50
_LEAST_P, _MOST_P = 1e-30, 0.999


def standard_error(values: NDArray[np.float64]) -> float | None:
    """Return the standard error of the mean."""
    if np.ptp(values) < ROUNDING:
        return None
    return float(values.std(ddof=1)) / sqrt(len(values))


def mean_interval(values: NDArray[np.float64]) -> Interval | None:
    """Return the mean, with an interval that holds for one look."""
    return _around(values, float(stdtrit(len(values) - 1, 1 - ALPHA / 2)))


def tukey_interval(differences: NDArray[np.float64], arms: int) -> Interval | None:
    """Return two arms' mean difference. The interval holds for all pairs, at one look."""
    return _around(differences, _tukey_critical_value(arms, len(differences) - 1))


def sequential_interval(differences: NDArray[np.float64], pairs: int) -> Interval | None:
    """Return two arms' mean difference. The interval holds for all pairs, at every look."""
    return _around(differences, sequential_critical_t(len(differences), ALPHA / pairs))


def sequential_critical_t(units: int, alpha: float) -> float:
    """Return the t that is as rare as the sequential critical value, which takes a known spread."""
    return -float(stdtrit(units - 1, ndtr(-sequential_critical_value(units, _TIGHTEST_AT, alpha))))


def sequential_p(t: float, units: int, pairs: int) -> float:
    """Return the least error rate at which `sequential_interval` would leave out zero."""
    z = float(stats.norm.isf(stats.t.sf(abs(t), units - 1)))

    def shortfall(log_p: float) -> float:
        return sequential_critical_value(units, _TIGHTEST_AT, float(np.exp(log_p)) / pairs) - z

    least, most = np.log([_LEAST_P, _MOST_P])
    if shortfall(most) >= 0:
        return 1.0
    if shortfall(least) <= 0:
        return _LEAST_P
    return float(np.exp(optimize.brentq(shortfall, least, most)))


def clustered_slope_interval(
    x: NDArray[np.float64], y: NDArray[np.float64], unit: NDArray[np.integer]
) -> Interval | None:
    """Return the slope of y on x, with its error clustered by unit.

    Args:
        x: Shape (rows,), centred, like `y`.
        unit: Shape (rows,). Each row's unit, numbered from 0 with no gaps.
    """
    spread, units = float(x @ x), int(unit.max()) + 1
    if units < 2 or spread < ROUNDING:
        return None
    slope = float(x @ y) / spread
    scores = np.bincount(unit, x * (y - slope * x))
    error = sqrt(float(scores @ scores) * units / (units - 1)) / spread
    reach = error * float(stdtrit(units - 1, 1 - ALPHA / 2))
    return Interval(difference=slope, low=slope - reach, high=slope + reach)


@cache
def _tukey_critical_value(arms: int, df: int) -> float:
    if arms == 2:  # the same value, with no numerical integral
        return float(stdtrit(df, 1 - ALPHA / 2))
    return float(stats.studentized_range.isf(ALPHA, arms, df)) / sqrt(2)


def _around(values: NDArray[np.float64], critical_value: float) -> Interval | None:
    if (error := standard_error(values)) is None:
        return None
    mean, reach = float(values.mean()), error * critical_value
    return Interval(difference=mean, low=mean - reach, high=mean + reach)
