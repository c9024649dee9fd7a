"""Item prices: rank by score minus a price, and raise the price of what is shown too much.

At the fixed point an item that gets e slots, where its popularity would earn it d, costs

    1.2 * strength**2 * (2 * (share of items with fewer slots) + log(1 + e / d))

The first term is the gradient of the Gini coefficient. The second charges most for items that are
recommended far more often than their popularity would suggest: those slots are rarely hits.
"""

import os
from dataclasses import dataclass, field, replace
from math import fsum, sqrt
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import check_count, check_fraction
from offchart._core.arguments import ColumnName, TableLike
from offchart._engine.blocks import map_threads, spans
from offchart._kernels.heap import empty_heaps
from offchart._kernels.prices import count_winners, top_of_priced
from offchart._rerankers.candidates import fitting_sample, winners
from offchart._rerankers.payers import payers_of
from offchart._rerankers.protocol import Evidence, Fix, Reranker, Top

GAP_DEPTH = 100
# One for each round, in typical gaps. Without it, users stampede between whatever is cheapest.
_LARGEST_MOVES = np.geomspace(0.3, 0.01, 30)
_DEMAND_POWER = 0.75
_USERS_PER_BLOCK = 8192


@dataclass(frozen=True)
class Prices(Fix):
    """Subtract from each score a price that rises with the item's exposure across all users.

    Attributes:
        strength: From 0, no change, to 1.
        depth: The number of candidates for each user.
        by: A column of `items`, such as the artist or seller, whose exposure to even out instead.
        items: The table of items that `by` is in: a path or a data frame.
    """

    _name: ClassVar[str] = "prices"
    strength: float
    depth: int = field(default=400, kw_only=True)
    by: ColumnName | None = field(default=None, kw_only=True)
    items: TableLike | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_fraction("strength", self.strength)
        check_count("depth", self.depth)

    def __str__(self) -> str:
        named = isinstance(self.items, str | os.PathLike)
        return Fix.__str__(self if named else replace(self, items=None))

    def _ships(self) -> bool:
        return True

    def _fit(self, evidence: Evidence) -> "Priced | None":
        if self.strength == 0:
            return None
        market = _market(evidence, self.by, self.items)
        depth = max(self.depth, evidence.n)
        candidates = fitting_sample(evidence, depth)
        gaps = score_gaps(candidates)
        typical = fsum(gaps) / len(gaps) or 1.0
        least_gap = typical / 100
        scales = np.sqrt(np.maximum(gaps, least_gap))
        level = 1.2 * float(self.strength) ** 2
        prices = _settle(candidates, scales, market, level, sqrt(typical), evidence.n)
        return Priced(depth, prices[: len(evidence.item_ids)], least_gap)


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


def score_gaps(candidates: Top) -> NDArray[np.float64]:
    """Return each user's best score minus their 100th, or their last. No shift changes it."""
    last = np.maximum((candidates.items[:, :GAP_DEPTH] >= 0).sum(axis=1) - 1, 0)
    return np.asarray(candidates.scores[:, 0] - candidates.scores[np.arange(len(last)), last])


@dataclass(frozen=True)
class _Market:
    """Who pays for the slots of each item.

    Attributes:
        shares: Shape (items, payers). A payer is an item, or the artist or seller that it has.
        demand: The share of all slots that each payer's popularity would earn.
    """

    shares: csr_array
    demand: NDArray[np.float64]

    def targets(self, exposure: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return each payer's price at level 1, from the slots of each item."""
        slots = exposure @ self.shares
        whole = slots.round().astype(np.intp)
        tally = np.bincount(whole)
        fewer = (np.cumsum(tally) - tally)[whole] / len(slots)
        return np.asarray(2 * fewer + np.log1p(slots / (self.demand * max(slots.sum(), 1))))


def _market(evidence: Evidence, by: ColumnName | None, items: TableLike | None) -> _Market:
    shares, listeners = payers_of(evidence, by, items)
    demand = np.maximum(listeners @ shares, 1) ** _DEMAND_POWER
    return _Market(shares, demand / fsum(demand))


def _settle(
    candidates: Top, scales: NDArray[np.float64], market: _Market, level: float, unit: float, n: int
) -> NDArray[np.float64]:
    """Move each price toward its target, by a step that halves whenever it overshoots."""
    won = np.tile(np.arange(min(n, candidates.items.shape[1]), dtype=np.int32), (len(scales), 1))
    blocks = spans(len(scales), _USERS_PER_BLOCK)

    def exposure(prices: NDArray[np.float64]) -> NDArray[np.int64]:
        def count(rows: slice) -> NDArray[np.int64]:
            items, scores = candidates.items[rows], candidates.scores[rows]
            return count_winners(items, scores, scales[rows], prices, won[rows])

        counts = map_threads(count, blocks) if len(blocks) > 1 else map(count, blocks)
        return sum(counts, np.zeros(len(prices), np.int64))

    prices, previous = np.zeros((2, len(market.demand)))
    steps = np.full(len(prices), 0.25)
    for largest in _LARGEST_MOVES * unit:
        error = level * unit * market.targets(exposure(market.shares @ prices)) - prices
        steps = np.minimum(steps * np.where(error * previous < 0, 0.5, 1.2), 0.5)
        prices, previous = prices + np.clip(steps * error, -largest, largest), error
    return np.asarray(market.shares @ prices)
