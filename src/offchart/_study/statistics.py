"""Within-subject tests on a table of one mean for each participant and arm."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from offchart._evaluate.intervals.paired import (
    ALPHA,
    ROUNDING,
    mean_interval,
    sequential_interval,
    sequential_p,
    standard_error,
    tukey_interval,
)
from offchart._evaluate.records import Interval
from offchart._study.answers import Scale
from offchart._study.result import ArmMean, ArmPair, OutcomeTest


def compare(
    means: NDArray[np.float64], arms: Sequence[str], scale: Scale, *, margin: float | None = None
) -> OutcomeTest:
    """Test one outcome on its complete cases.

    Args:
        means: Shape (participants, arms). NaN where a participant lacks the outcome in an arm.
        scale: The least and the most that the outcome can be. No interval passes them.
        margin: The loss that still counts as no worse, or None for no such test.
    """
    complete = means[~np.isnan(means).any(axis=1)]
    dropped = len(means) - len(complete)
    if len(complete) == 0:
        return OutcomeTest(participants=0, dropped=dropped)
    pairs = [
        _pair(complete, columns, arms, scale, margin)
        for columns in combinations(range(len(arms)), 2)
    ]
    return OutcomeTest(
        **_anova(complete),
        participants=len(complete),
        dropped=dropped,
        means=tuple(
            ArmMean(arm=arm, mean=column.mean(), **_ends(mean_interval(column), *scale))
            for arm, column in zip(arms, complete.T, strict=True)
        ),
        pairs=tuple(tukey for tukey, _ in pairs),
        sequential=tuple(sequential for _, sequential in pairs),
    )


def differs(pair: ArmPair) -> bool:
    """Return whether a pair's difference is significant."""
    return pair.p is not None and pair.p < ALPHA


def _anova(means: NDArray[np.float64]) -> dict[str, Any]:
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


def _residuals(means: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return what is left after the level of each participant and of each arm."""
    within = means - means.mean(axis=1, keepdims=True)
    return np.asarray(within - within.mean(axis=0))


def _ends(interval: Interval | None, least: float, most: float) -> dict[str, Any]:
    if interval is None:
        return {"low": None, "high": None}
    return {"low": max(interval.low, least), "high": min(interval.high, most)}


def _pair(
    means: NDArray[np.float64],
    columns: tuple[int, int],
    arms: Sequence[str],
    scale: Scale,
    margin: float | None,
) -> tuple[ArmPair, ArmPair]:
    """Return Tukey's test of two columns, and the test that holds at every look.

    Both use the pair's own differences, so neither assumes sphericity.
    """
    first, second = (arms[at] for at in columns)
    differences = means[:, columns[0]] - means[:, columns[1]]
    difference, error = float(differences.mean()), standard_error(differences)
    people, pairs, span = len(means), comb(len(arms), 2), scale[1] - scale[0]

    def tested(interval: Interval | None, p: float | None, pooled: float | None = None) -> ArmPair:
        worst_losses = {first: -interval.low, second: interval.high} if interval else {}
        return ArmPair(
            first=first,
            second=second,
            difference=difference,
            **_ends(interval, -span, span),
            p=p,
            p_pooled=pooled,
            no_worse=tuple(arm for arm, loss in worst_losses.items() if margin and loss < margin),
        )

    pooled = _pooled_p(means, difference)
    if error is None:
        # With no variance there is no t. This is the chance that all signs agree in some pair.
        # It holds at every look, since one who disagrees ends the agreement for good.
        is_gap = people > 1 and abs(difference) > ROUNDING
        p = min(1, pairs * 2 * 0.5**people) if is_gap else None
        return tested(None, p, pooled), tested(None, p)
    t = difference / error
    return (
        tested(tukey_interval(differences, len(arms)), _tukey_p(t, len(arms), people - 1), pooled),
        tested(sequential_interval(differences, pairs), sequential_p(t, people, pairs)),
    )


def _tukey_p(t: float, arms: int, df: int) -> float:
    if arms == 2:  # the same value, with no numerical integral
        return float(2 * stats.t.sf(abs(t), df))
    return float(stats.studentized_range.sf(sqrt(2) * abs(t), arms, df))


def _pooled_p(means: NDArray[np.float64], difference: float) -> float | None:
    """Return Tukey's p with the error of all arms together, which assumes sphericity."""
    participants, arms = means.shape
    residuals, df = _residuals(means), (arms - 1) * (participants - 1)
    if np.abs(residuals).max() < ROUNDING:
        return None
    error = sqrt(2 * (residuals**2).sum() / df / participants)
    return _tukey_p(difference / error, arms, df)
