"""The Bayes re-scoring: Vargas & Castells (2014), eq. 14-18."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from offchart._base.errors import InputError, check_choice, check_fraction
from offchart._fixes.protocol import Evidence, Fix, Weights
from offchart._fixes.transforms import TRANSFORMS

_MOST_NEGATIVE_SLOTS = 0.1


@dataclass(frozen=True)
class Bayes(Fix):
    """Divide each score by its item's mass, the sum of its scores, to the power `alpha` (eq. 18).

    Attributes:
        alpha: From 0, no change, to 1, where every item has the same prior.
        transform: "softmax" or "sigmoid", for scores that can be negative, such as logits.
    """

    _name: ClassVar[str] = "bayes"
    alpha: float
    transform: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("alpha", self.alpha)
        if self.transform is not None:
            check_choice("transform", self.transform, TRANSFORMS)

    def _ships(self) -> bool:
        return True

    @classmethod
    def _families(cls, evidence: Evidence) -> Mapping[str, Self]:
        if not mostly_positive(evidence):
            evidence.notes.append(
                "Many scores are negative, so Bayes was tried on their softmax and their sigmoid, "
                "and exclusivity was not tried."
            )
            return {f"bayes, {each}": cls(0.0, transform=each) for each in TRANSFORMS}
        return {"bayes": cls(0.0)}

    def _fit(self, evidence: Evidence) -> Weights | None:
        if self.alpha == 0:
            return None
        if self.transform is None:
            check_signs(evidence, self)
        mass = evidence.mass(self.transform)
        return Weights(np.where(mass > 0, mass, 1) ** -float(self.alpha), self.transform)


def mostly_positive(evidence: Evidence) -> bool:
    """Return whether so few listed scores are negative that they can count as 0."""
    return evidence.negative_share <= _MOST_NEGATIVE_SLOTS


def check_signs(evidence: Evidence, fix: Fix) -> None:
    """Refuse a fix that counts negative scores as 0 where that would wipe out much of the lists."""
    if not mostly_positive(evidence):
        raise InputError(
            f"{fix} counts negative scores as 0, and {evidence.negative_share:.0%} of the listed "
            "scores are negative. Use bayes with transform=softmax, or with transform=sigmoid for "
            "log-odds; or use prices, which takes scores as they are."
        )
