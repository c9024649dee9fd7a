"""A weight for each item, which multiplies its score."""

from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat
from scipy.special import expit, softmax

from offchart._fixes.protocol import Top, Weights
from offchart._serve.rules.base import StoredRule, Table, Values
from offchart._serve.sql import BY_USER, Steps, at_least, exp


class WeightRule(StoredRule):
    """How to apply a table of weights. `default` is the weight of an unknown item."""

    kind: Literal["weight"] = "weight"
    formula: str = "max(transform(score), 0) * weight"
    score_scale: str = "any; scores of 0 or less, after the transform, come last in their own order"
    transform: Literal["softmax", "sigmoid"] | None
    depth: None = None
    default: PositiveFloat

    def defaults(self) -> dict[str, float]:
        return {"weight": self.default}

    def fitted(self, table: Table) -> Weights:
        return Weights(table["weight"], self.transform)

    def values(self, table: Table, candidates: Top, dial: float = 1.0) -> Values:
        items, scores = candidates
        if self.transform == "sigmoid":
            scores = expit(scores)
        elif self.transform == "softmax":
            scores = softmax(np.where(items < 0, np.finfo(np.float32).min, scores), axis=1)
        return np.where(scores > 0, scores * table["weight"][items] ** dial, scores)

    def sql(self) -> Steps:
        if self.transform is None:
            return [{"adjusted": "CASE WHEN score > 0 THEN score * weight ELSE score END"}]
        if self.transform == "sigmoid":
            return [{"adjusted": f"weight / (1 + {exp('-score')})"}]
        return [
            {"behind": f"score - MAX(score) {BY_USER}"},
            {"adjusted": f"weight * {exp('behind')}"},
        ]

    def shown(self, values: Values) -> Values:
        return np.maximum(values, 0)

    def shown_sql(self) -> str:
        return at_least("adjusted", "0")

    def blind_to(self) -> set[str]:
        return {None: {"scale"}, "softmax": {"level"}, "sigmoid": set()}[self.transform]

    def dialed(self, table: Table, dial: float) -> tuple[Self, Table]:
        rule = self.model_copy(update={"default": self.default**dial})
        return rule, {"weight": table["weight"] ** dial}

    def with_new_price(self, table: Table, quantile: float) -> Self:
        default = float(np.quantile(table["weight"], 1 - quantile))
        return self.model_copy(update={"default": default})


def store_weights(fitted: Weights) -> tuple[WeightRule, Table]:
    """Return fitted weights as a policy stores them."""
    settings = {"transform": fitted.transform, "default": np.median(fitted.weights)}
    return WeightRule.model_validate(settings), {"weight": fitted.weights}
