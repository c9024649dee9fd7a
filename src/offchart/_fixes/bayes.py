"""The Bayes re-scoring: Vargas & Castells (2014), eq. 14-18."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat

from offchart._base.errors import InputError, check_choice, check_fraction
from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.protocol import Evidence, Fix
from offchart._fixes.rule import Rule
from offchart._fixes.sql import BY_USER, Steps, at_least, exp

# Ways to turn scores of any sign into the positive ones that Bayes' rule needs.
TRANSFORMS = "softmax", "sigmoid"
_MOST_NEGATIVE_SLOTS = 0.1


@dataclass(frozen=True)
class Bayes(Fix):
    """Divide each score by its item's mass, the sum of its scores, to the power `alpha` (eq. 18).

    Attributes:
        alpha: From 0, no change, to 1, where every item has the same prior.
        transform: "softmax" or "sigmoid", for scores that can be negative, such as logits.
    """

    name: ClassVar[str] = "bayes"
    alpha: float
    transform: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("alpha", self.alpha)
        if self.transform is not None:
            check_choice("transform", self.transform, TRANSFORMS)

    @property
    def ships(self) -> bool:
        return True

    @classmethod
    def families(cls, evidence: Evidence) -> Mapping[str, Self]:
        if not mostly_positive(evidence):
            evidence.notes.append(
                "Many scores are negative, so Bayes was tried on their softmax and their sigmoid, "
                "and exclusivity was not tried."
            )
            return {f"bayes, {each}": cls(0.0, transform=each) for each in TRANSFORMS}
        return {"bayes": cls(0.0)}

    def fit(self, evidence: Evidence) -> "WeightRule | None":
        if self.alpha == 0:
            return None
        if self.transform is None:
            check_signs(evidence, self)
        mass = evidence.mass(self.transform)
        return weight_rule(
            np.where(mass > 0, mass, 1) ** -float(self.alpha), evidence, self.transform
        )


class WeightRule(Rule):
    """A weight for each item, which multiplies its score. `default` is that of an unknown item.

    A weight can lift any item, and not only a candidate, so a batch applies it while it scores.
    """

    kind: Literal["weight"] = "weight"
    formula: str = "max(transform(score), 0) * weight"
    score_scale: str = "any; scores of 0 or less, after the transform, come last in their own order"
    transform: Literal["softmax", "sigmoid"] | None
    default: PositiveFloat

    def defaults(self) -> dict[str, float]:
        return {"weight": self.default}

    def values(self, candidates: Candidates) -> Values:
        items, scores = candidates.top
        if self.transform == "sigmoid":
            scores = np.exp(-np.logaddexp(0, -scores))
        elif self.transform == "softmax":
            scores = np.exp(np.where(items < 0, -np.inf, scores - scores[:, :1]))
            scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1)
        weights = self.table["weight"].take(items)
        if np.any(self.dial != 1):
            weights **= self.dial
        return np.where(scores > 0, scores * weights, scores)

    def sql(self) -> Steps:
        if self.transform is None:
            return [{"adjusted": "CASE WHEN score > 0 THEN score * weight ELSE score END"}]
        if self.transform == "sigmoid":
            return [{"adjusted": f"weight / (1 + {exp('-score')})"}]
        return [
            {"behind": f"score - MAX(score) {BY_USER}"},
            {"adjusted": f"weight * {exp('behind')} / SUM({exp('behind')}) {BY_USER}"},
        ]

    def shown(self, values: Values) -> Values:
        return np.maximum(values, 0)

    def shown_sql(self) -> str:
        return at_least("adjusted", "0")

    def blind_to(self) -> set[str]:
        return {None: {"scale"}, "softmax": {"level"}, "sigmoid": set()}[self.transform]

    def with_new_price(self, quantile: float) -> Self:
        weights = self.table["weight"][:-1]
        default = float(np.quantile(weights, 1 - quantile))
        return self.changed(default=default).with_table({"weight": weights})


def weight_rule(weights: Values, evidence: Evidence, transform: str | None = None) -> WeightRule:
    """Return the rule of some weights, which gives an unknown item their median."""
    settings = {"transform": transform, "default": np.median(weights[evidence.known])}
    return WeightRule.model_validate(settings).with_table({"weight": weights})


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
