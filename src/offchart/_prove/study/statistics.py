"""Within-subject tests on a table of one mean for each participant and arm."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from offchart._prove.study.result import Comparison, Mean, Pair

LEVEL = 0.05
_ROUNDING = 1e-9


def compare(means: NDArray[np.float64], arms: Sequence[str], *, margin: float | None) -> Comparison:
    """Test one outcome on its complete cases.

    Args:
        means: Shape (participants, arms). NaN where a participant lacks the outcome in an arm.
        margin: The loss that still counts as no worse, or None for no such test.
    """
    complete = means[~np.isnan(means).any(axis=1)]
    dropped = len(means) - len(complete)
    if len(complete) == 0:
        return Comparison(participants=0, dropped=dropped)
    return Comparison(
        **anova(complete),
        participants=len(complete),
        dropped=dropped,
        means=tuple(_mean(arm, column) for arm, column in zip(arms, complete.T, strict=True)),
        pairs=tuple(
            _tukey(complete[:, one] - complete[:, other], arms[one], arms[other], len(arms), margin)
            for one, other in combinations(range(len(arms)), 2)
        ),
    )


def anova(means: NDArray[np.float64]) -> dict[str, Any]:
    """Return the one-way repeated-measures ANOVA, and its Greenhouse-Geisser correction.

    Args:
        means: Shape (participants, arms), with no gaps.
    """
    participants, arms = means.shape
    df1, df2 = arms - 1, (arms - 1) * (participants - 1)
    effects = means.mean(axis=0) - means.mean()
    residuals = means - means.mean(axis=1, keepdims=True) - effects
    if np.abs(residuals).max() < _ROUNDING:
        return {"df1": df1, "df2": df2}
    scatter = residuals.T @ residuals
    f = (participants * (effects**2).sum() / df1) / (scatter.trace() / df2)
    epsilon = scatter.trace() ** 2 / (df1 * (scatter**2).sum())
    return {
        "f": f,
        "df1": df1,
        "df2": df2,
        "p": stats.f.sf(f, df1, df2),
        "epsilon": epsilon,
        "p_corrected": stats.f.sf(f, epsilon * df1, epsilon * df2),
    }


@cache
def critical_t(arms: int, df: float) -> float:
    """Return the paired t beyond which Tukey's test calls two of `arms` means different."""
    return float(stats.studentized_range.isf(LEVEL, arms, df)) / sqrt(2)


def _standard_error(values: NDArray[np.float64]) -> float | None:
    if np.ptp(values) < _ROUNDING:
        return None
    return float(values.std(ddof=1)) / sqrt(len(values))


def _mean(arm: str, values: NDArray[np.float64]) -> Mean:
    mean, error = float(values.mean()), _standard_error(values)
    if error is None:
        return Mean(arm=arm, mean=mean, low=None, high=None)
    reach = error * stats.t.isf(LEVEL / 2, len(values) - 1)
    return Mean(arm=arm, mean=mean, low=mean - reach, high=mean + reach)


def _tukey(
    differences: NDArray[np.float64], first: str, second: str, arms: int, margin: float | None
) -> Pair:
    # Each pair uses its own differences, so the test does not assume sphericity.
    difference, error = float(differences.mean()), _standard_error(differences)
    if error is None:
        return Pair(first=first, second=second, difference=difference)
    df = len(differences) - 1
    reach = error * critical_t(arms, df)
    low, high = difference - reach, difference + reach
    worst_losses = {first: -low, second: high}
    return Pair(
        first=first,
        second=second,
        difference=difference,
        low=low,
        high=high,
        p=stats.studentized_range.sf(sqrt(2) * abs(difference) / error, arms, df),
        no_worse=tuple(arm for arm, loss in worst_losses.items() if margin and loss < margin),
    )
