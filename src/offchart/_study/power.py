"""How many participants a study needs, and how many its answers so far are worth."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import combinations
from math import ceil, comb, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from offchart._evaluate.intervals.paired import ALPHA, sequential_critical_t
from offchart._study.folder import StudyManifest

POWER = 0.8
# Celma & Herrera (2008), Table 4: about three songs in four were unknown, and their ratings had
# this standard deviation. All of it counts as noise here, which errs towards too many people.
UNKNOWN_SHARE = 0.75
RATING_SD = 1.2
LARGEST_EFFECT = 4
_SIZES = range(3, 10**10)


class Overlap:
    """How far the arms propose the same items, to a sample of participants.

    Attributes:
        per_arm: How many items an arm usually gives one of them.
        shared: For each pair of arms, shape (participants,): the share of items that both propose.
    """

    def __init__(self, arms: Sequence[str], picks: Sequence[Sequence[Sequence[int]]]) -> None:
        """Take the items of each participant and arm."""
        self.arms = len(arms)
        self.per_arm = round(float(np.mean([len(own[0]) for own in picks])))
        self.shared = {
            (arms[one], arms[other]): np.array(
                [len({*own[one]} & {*own[other]}) / len(own[one]) for own in picks]
            )
            for one, other in combinations(range(len(arms)), 2)
        }

    def participants_needed(self, effect: float) -> int:
        """Return how many must finish for the verdict to find a difference four times in five.

        Args:
            effect: The true difference, in points, between the unknown items that two arms do not
                share. A shared item has one rating for both, so it adds neither gap nor noise.
        """
        has_outcome, variance = _expected(self.per_arm)
        # No number of people tells identical arms apart, so the plan is for the other pairs.
        differing = [1 - each for each in self.shared.values() if each.min() < 1] or [np.ones(1)]
        size = min(
            effect
            * own.mean()
            / sqrt(2 * RATING_SD**2 * variance * own.mean() + effect**2 * own.var())
            for own in differing
        )
        return ceil(_complete_cases(size, self.arms) / has_outcome**self.arms)

    def least_effect(self, participants: int) -> float | None:
        """Return the least difference that so many can find, or None if none fits the scale."""
        effects = [step / 20 for step in range(1, 20 * LARGEST_EFFECT + 1)]
        at = bisect_left(effects, True, key=lambda e: self.participants_needed(e) <= participants)
        return effects[at] if at < len(effects) else None


def worth(unknown: NDArray[np.intp], manifest: StudyManifest) -> int:
    """Return how many participants who finish as planned would give the main test as much power.

    The test weighs everyone alike, so a mean of one rating adds noise as well as a person.

    Args:
        unknown: Shape (participants, arms). How many unknown items each has rated.
    """
    complete = unknown[unknown.min(axis=1) > 0]
    if not len(complete):
        return 0
    has_outcome, variance = _expected(manifest.usual_per_arm or manifest.per_arm)
    effective = len(complete) * variance / float((1 / complete).mean())
    return min(len(complete), round(effective / has_outcome ** unknown.shape[1]))


def sequential_size(one_look: int, arms: int) -> int:
    """Return the size at which the verdict has the power that one look has at `one_look`."""
    critical_value = stats.t.isf(ALPHA / 2 / comb(arms, 2), one_look - 1)
    return _complete_cases((critical_value + stats.norm.ppf(POWER)) / sqrt(one_look), arms)


def _expected(per_arm: int) -> tuple[float, float]:
    """Return the chance that an arm has an unknown item, and the mean of 1 / their number."""
    counts = np.arange(1, per_arm + 1)
    chances = stats.binom.pmf(counts, per_arm, UNKNOWN_SHARE)
    return float(chances.sum()), float((chances / counts).sum() / chances.sum())


def _complete_cases(size: float, arms: int) -> int:
    """Return how many it takes to find a difference of `size` standard deviations."""

    def suffices(people: int) -> bool:
        critical_value = sequential_critical_t(people, ALPHA / comb(arms, 2))
        shift = size * sqrt(people)
        # Far beyond the critical value, the noncentral t is slow and adds nothing.
        return shift > 2 * critical_value or bool(
            stats.nct.sf(critical_value, people - 1, shift) >= POWER
        )

    return _SIZES[min(bisect_left(_SIZES, True, key=suffices), len(_SIZES) - 1)]
