"""How many participants a study needs."""

from math import ceil, inf, sqrt

import numpy as np
from scipy import stats

from offchart._study.statistics import critical_t

POWER = 0.8
# Celma & Herrera (2008), Table 4: about three songs in four were unknown, and their ratings had
# this standard deviation. All of it counts as noise here, which errs towards too many people.
UNKNOWN_SHARE = 0.75
RATING_SD = 1.2


def participants_needed(effect: float, *, arms: int, per_arm: int) -> int:
    """Return how many must finish for Tukey's test to find a difference four times in five.

    Args:
        effect: The true difference between two arms' ratings of unknown songs, in points.
    """
    counts = np.arange(1, per_arm + 1)
    chances = stats.binom.pmf(counts, per_arm, UNKNOWN_SHARE)
    has_outcome = chances.sum()
    size = effect / (RATING_SD * sqrt(2 * (chances / counts).sum() / has_outcome))
    complete = max(3, int(((critical_t(arms, inf) + stats.norm.ppf(POWER)) / size) ** 2))
    while stats.nct.sf(critical_t(arms, complete - 1), complete - 1, size * sqrt(complete)) < POWER:
        complete += 1
    return ceil(float(complete / has_outcome**arms))
