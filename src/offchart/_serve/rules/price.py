"""A price for each item, subtracted from its score."""

from math import sqrt
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from offchart._fixes.candidates import score_gaps
from offchart._fixes.prices import Priced
from offchart._fixes.protocol import Top
from offchart._serve.rules.base import Charging, Table, Values
from offchart._serve.sql import Steps, at_least, gap_of, literal


class PriceRule(Charging):
    """How to apply a table of prices."""

    kind: Literal["price"] = "price"
    formula: str = "score - price * scale"
    score_scale: str = (
        "scale = sqrt(max(gap, least_gap)); gap = the best score of the request minus the one at "
        "position gap_depth, or the last if there are fewer"
    )
    gap_depth: Literal[100] = 100
    least_gap: PositiveFloat
    depth: PositiveInt

    def fitted(self, table: Table) -> Priced:
        return Priced(self.depth, table["price"], self.least_gap)

    def values(self, table: Table, candidates: Top, dial: float = 1.0) -> Values:
        items, scores = candidates
        scale: float | Values
        if len(items) == 1 and items[0, -1] >= 0:  # For one request, plain floats are far quicker.
            gap = scores[0, 0] - scores[0, min(self.gap_depth, items.size) - 1]
            scale = sqrt(max(gap, self.least_gap))
        else:
            scale = np.sqrt(np.maximum(score_gaps(candidates), self.least_gap))[:, None]
        return np.asarray(scores - table["price"].take(items) * (dial * scale))

    def sql(self) -> Steps:
        scale = f"SQRT({at_least('gap', literal(self.least_gap))})"
        return [{"gap": gap_of("score")}, {"adjusted": f"score - price * {scale}"}]

    def blind_to(self) -> set[str]:
        return {"level"}


def store_prices(fitted: Priced) -> tuple[PriceRule, Table]:
    """Return fitted prices as a policy stores them."""
    # A new item may be a hit. At a price of 0 it would flood the lists.
    default = float(np.median(fitted.prices))
    rule = PriceRule(least_gap=fitted.least_gap, depth=fitted.depth, default=default)
    return rule, {"price": fitted.prices}
