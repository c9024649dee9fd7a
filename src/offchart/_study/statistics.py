"""Within-subject tests on a table of one mean for each participant and arm."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import comb, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from offchart._study.result import Comparison, Mean, Pair

LEVEL = 0.05
ROUNDING = 1e-9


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
    pairs = (
        _pair(complete, one, other, arms, margin)
        for one, other in combinations(range(len(arms)), 2)
    )
    return Comparison(
        **anova(complete),
        participants=len(complete),
        dropped=dropped,
        means=tuple(_mean(arm, column) for arm, column in zip(arms, complete.T, strict=True)),
        pairs=tuple(pairs),
    )


def differs(pair: Pair) -> bool:
    """Return whether a pair's difference is significant."""
    return pair.p is not None and pair.p < LEVEL


def anova(means: NDArray[np.float64]) -> dict[str, Any]:
    """Return the one-way repeated-measures ANOVA, and its Greenhouse-Geisser correction.

    Args:
        means: Shape (participants, arms), with no gaps.
    """
    participants, arms = means.shape
    df1, df2 = arms - 1, (arms - 1) * (participants - 1)
    effects = means.mean(axis=0) - means.mean()
    residuals = _residuals(means)
    if np.abs(residuals).max() < ROUNDING:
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


def _residuals(means: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return what is left after the level of each participant and of each arm."""
    within = means - means.mean(axis=1, keepdims=True)
    return np.asarray(within - within.mean(axis=0))


def _standard_error(values: NDArray[np.float64]) -> float | None:
    if np.ptp(values) < ROUNDING:
        return None
    return float(values.std(ddof=1)) / sqrt(len(values))


def _mean(arm: str, values: NDArray[np.float64]) -> Mean:
    mean, error = float(values.mean()), _standard_error(values)
    if error is None:
        return Mean(arm=arm, mean=mean, low=None, high=None)
    reach = error * stats.t.isf(LEVEL / 2, len(values) - 1)
    return Mean(arm=arm, mean=mean, low=mean - reach, high=mean + reach)


def _pair(
    means: NDArray[np.float64], one: int, other: int, arms: Sequence[str], margin: float | None
) -> Pair:
    """Test two columns on their own differences, so that the test does not assume sphericity."""
    differences = means[:, one] - means[:, other]
    difference, error = float(differences.mean()), _standard_error(differences)
    low = high = p = None
    worst_losses = {}
    if error is not None:
        df = len(means) - 1
        reach = error * critical_t(len(arms), df)
        low, high = difference - reach, difference + reach
        worst_losses = {arms[one]: -low, arms[other]: high}
        p = stats.studentized_range.sf(sqrt(2) * abs(difference) / error, len(arms), df)
    elif len(means) > 1 and abs(difference) > ROUNDING:
        # With no variance there is no t. This is the chance that all signs agree in some pair.
        p = min(1, comb(len(arms), 2) * 2 * 0.5 ** len(means))
    return Pair(
        first=arms[one],
        second=arms[other],
        difference=difference,
        low=low,
        high=high,
        p=p,
        p_pooled=_pooled_p(means, difference),
        no_worse=tuple(arm for arm, loss in worst_losses.items() if margin and loss < margin),
    )


def _pooled_p(means: NDArray[np.float64], difference: float) -> float | None:
    """Return Tukey's p with the error of all arms together, which assumes sphericity."""
    participants, arms = means.shape
    residuals, df = _residuals(means), (arms - 1) * (participants - 1)
    if np.abs(residuals).max() < ROUNDING:
        return None
    error = sqrt((residuals**2).sum() / df / participants)
    return float(stats.studentized_range.sf(abs(difference) / error, arms, df))
