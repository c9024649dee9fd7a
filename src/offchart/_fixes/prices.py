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
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from offchart._fixes.candidates import fitting_sample, score_gaps, winners
from offchart._fixes.payers import EvensOut, payers_of
from offchart._fixes.protocol import Evidence, LiveRule, Reranker, Top
from offchart._fixes.settling import Schedule, settle
from offchart._kernels.heap import empty_heaps
from offchart._kernels.prices import top_of_priced

_DEMAND_POWER = 0.75
_RISING = Schedule(0.0, np.geomspace(0.3, 0.01, 30), 1.2)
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

    _name: ClassVar[str] = "prices"
    _risk_weight: ClassVar[int] = 3

    def _fit(self, evidence: Evidence) -> "Priced | None":
        if self.strength == 0:
            return None
        shares, listeners = payers_of(evidence, self.by, self.items)
        demand = np.maximum(listeners @ shares, 1) ** _DEMAND_POWER
        depth = max(self.depth, evidence.n)
        candidates = fitting_sample(evidence, depth)
        worth = score_worth(candidates)
        scales = np.sqrt(np.maximum(score_gaps(candidates), worth.least_gap))
        unit = sqrt(worth.typical_gap)
        level = 1.2 * float(self.strength) ** 2 * unit
        targets = partial(_targets, level, demand / fsum(demand))
        prices = settle(candidates, scales, shares, targets, _RISING, unit=unit, n=evidence.n)
        return Priced(depth, prices[: len(evidence.item_ids)], worth.least_gap)

    def _fit_live(self, evidence: Evidence) -> LiveRule | None:
        if self.strength == 0:
            return None
        depth = max(self.depth, evidence.n)
        worth = score_worth(fitting_sample(evidence, depth))
        return LiveRule(worth, live_bonus(self.strength), depth, self._payers(evidence))


@dataclass(frozen=True)
class ScoreWorth:
    """A candidate's distance from the request's best score, in a unit that suits every model."""

    least_gap: float
    typical_gap: float

    def of(self, items: NDArray[np.int32], scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return `(score - best) / sqrt(max(gap, least_gap) * typical_gap)`."""
        gaps = np.maximum(score_gaps(Top(items, scores)), self.least_gap)
        return np.asarray((scores - scores[:, :1]) / np.sqrt(gaps * self.typical_gap)[:, None])


@dataclass
class Priced(Reranker):
    """Ranks by `score - price * sqrt(max(gap, least_gap))`, the gap being the user's."""

    depth: int
    prices: NDArray[np.float64]
    least_gap: float

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        scales = np.sqrt(np.maximum(score_gaps(candidates), self.least_gap))
        scores, places = empty_heaps(len(rows), n)
        top_of_priced(*candidates, scales, self.prices, scores, places)
        return winners(candidates, places, scores)


def score_worth(candidates: Top) -> ScoreWorth:
    """Return the unit of some users' scores."""
    gaps = score_gaps(candidates)
    typical = fsum(gaps) / len(gaps) or 1.0
    return ScoreWorth(typical / 100, typical)


def live_bonus(strength: float) -> float:
    """Return the live bonus of an item that has no slots, in the unit of `ScoreWorth`."""
    return _LARGEST_LIVE_BONUS * float(strength) ** 2


def _targets(
    level: float, demand: NDArray[np.float64], slots: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return each payer's price, from its slots and the share that its popularity would earn."""
    whole = slots.round().astype(np.intp)
    tally = np.bincount(whole)
    fewer = (np.cumsum(tally) - tally)[whole] / len(slots)
    return np.asarray(level * (2 * fewer + np.log1p(slots / (demand * max(slots.sum(), 1)))))
