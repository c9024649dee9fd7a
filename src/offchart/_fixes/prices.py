"""Item prices: rank by score minus a price, and raise the price of what is shown too much.

At the fixed point an item that gets e slots, where its popularity would earn it d, costs

    1.2 * strength**2 * (2 * (share of items with fewer slots) + log(1 + e / d))

The first term is the gradient of the Gini coefficient. The second charges most for items that are
recommended far more often than their popularity would suggest: those slots are rarely hits.

In live serving the price follows the slots as they are counted: see `LiveRule`.
"""

from dataclasses import dataclass
from functools import partial
from math import fsum, sqrt
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.protocol import EvensOut, Evidence
from offchart._fixes.rule import Charging, LiveRule, Rule
from offchart._fixes.sql import BY_USER, Steps, at_least, gap_of, literal

# A fit is on at most so many users. More would not change the prices.
MOST_FITTED_USERS = 200_000
_DEMAND_POWER = 0.75
# At strength 1, in typical gaps.
_LARGEST_LIVE_BONUS = 4.0


@dataclass(frozen=True)
class Prices(EvensOut):
    """Subtract from each score a price that rises with the item's exposure across all users.

    Attributes:
        strength: From 0, no change, to 1.
        depth: The number of candidates for each user.
        by: A column of `items`, such as the artist or seller, whose exposure to even out instead.
        items: The table of items that `by` is in: a path or a data frame.
    """

    name: ClassVar[str] = "prices"
    risk_weight: ClassVar[int] = 3

    def fit(self, evidence: Evidence) -> "PriceRule | None":
        from offchart._fixes.settling import Schedule, between_tenths, owners_of, settle

        if self.strength == 0:
            return None
        candidates, worth = self._worth(evidence)
        shares, listeners = owners_of(self, evidence)
        demand = np.maximum(listeners @ shares, 1) ** _DEMAND_POWER
        scales, unit = (
            np.sqrt(np.maximum(candidates.gaps(), worth.least_gap)),
            sqrt(worth.typical_gap),
        )
        rising = Schedule(0.0, np.geomspace(0.3, 0.01, 30), 1.2)

        def settled(strength: float) -> Values:
            targets = partial(_targets, 1.2 * strength**2 * unit, demand / fsum(demand))
            return settle(candidates.top, scales, shares, targets, rising, unit=unit, n=evidence.n)

        prices = between_tenths(self, evidence, None, settled)[: len(evidence.item_ids)]
        # A new item may be a hit. At a price of 0 it would flood the lists.
        default = float(np.median(prices[evidence.known]))
        rule = PriceRule(depth=worth.depth, least_gap=worth.least_gap, default=default)
        return rule.with_table({"price": prices})

    def fit_live(self, evidence: Evidence) -> LiveRule | None:
        from offchart._fixes.settling import live_rule

        if self.strength == 0:
            return None
        bonus = _LARGEST_LIVE_BONUS * float(self.strength) ** 2
        return live_rule(self, evidence, self._worth(evidence)[1], bonus)

    def _worth(self, evidence: Evidence) -> tuple[Candidates, "ScoreWorth"]:
        depth = max(self.depth, evidence.n)
        candidates = evidence.sample(depth, MOST_FITTED_USERS)
        typical = fsum(candidates.gaps()) / len(candidates) or 1.0
        return candidates, ScoreWorth(depth=depth, least_gap=typical / 100, typical_gap=typical)


class PriceRule(Charging):
    """A price for each item, in a unit that grows with the spread of the request's scores."""

    kind: Literal["price"] = "price"
    formula: str = "score - price * scale"
    score_scale: str = (
        "scale = sqrt(max(gap, least_gap)); gap = the best score of the request minus the one at "
        "position gap_depth, or the last if there are fewer"
    )
    gap_depth: Literal[100] = 100
    least_gap: PositiveFloat

    def values(self, candidates: Candidates) -> Values:
        scales = np.sqrt(np.maximum(candidates.gaps(), self.least_gap))
        return candidates.scores - self.prices(candidates) * scales[:, None]

    def sql(self) -> Steps:
        scale = f"SQRT({at_least('gap', literal(self.least_gap))})"
        return [{"gap": gap_of("score")}, {"adjusted": f"score - price * {scale}"}]

    def blind_to(self) -> set[str]:
        return {"level"}


class ScoreWorth(Rule):
    """A candidate's distance from the request's best score, in a unit that suits every model."""

    kind: Literal["score"] = "score"
    formula: str = "(score - best score) / sqrt(max(gap, least_gap) * typical_gap)"
    least_gap: PositiveFloat
    typical_gap: PositiveFloat

    def values(self, candidates: Candidates) -> Values:
        def work_out() -> Values:
            units = np.sqrt(np.maximum(candidates.gaps(), self.least_gap) * self.typical_gap)
            return (candidates.scores - candidates.scores[:, :1]) / units[:, None]

        return candidates.remembered((self.kind, self.least_gap, self.typical_gap), work_out)

    def sql(self) -> Steps:
        unit = f"SQRT({at_least('gap', literal(self.least_gap))} * {literal(self.typical_gap)})"
        return [{"gap": gap_of("score")}, {"adjusted": f"(score - MAX(score) {BY_USER}) / {unit}"}]

    def blind_to(self) -> set[str]:
        return {"level"}


def _targets(level: float, demand: Values, slots: Values) -> Values:
    """Return each owner's price, from its slots and the share that its popularity would earn."""
    whole = slots.round().astype(np.intp)
    tally = np.bincount(whole)
    fewer = (np.cumsum(tally) - tally)[whole] / len(slots)
    return np.asarray(level * (2 * fewer + np.log1p(slots / (demand * max(slots.sum(), 1)))))
