"""Find the prices at which each item's price suits the slots that it then gets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._engine.blocks import map_threads, spans
from offchart._fixes.protocol import Top
from offchart._kernels.prices import count_winners

_USERS_PER_BLOCK = 8192

Numbers = NDArray[np.float64]


class Schedule(NamedTuple):
    """How prices move, in units.

    Attributes:
        start: Every price before the first round.
        largest_moves: One for each round. Without it, users stampede between whatever is cheapest.
        growth: What a step is multiplied by while its price keeps moving the same way.
    """

    start: float
    largest_moves: Numbers
    growth: float


def settle(
    candidates: Top,
    scales: Numbers,
    shares: csr_array,
    targets: Callable[[Numbers], Numbers],
    schedule: Schedule,
    *,
    unit: float,
    n: int,
) -> Numbers:
    """Move each price toward its target, by a step that halves whenever it overshoots.

    Args:
        scales: Shape (users,). How much a price counts against each user's scores.
        shares: Shape (items, payers). A payer is an item, or the artist or seller that it has.
        targets: Returns the price that each payer should have, given the slots of each.
        unit: The size of a large price.

    Returns:
        The price of each item.
    """
    won = np.tile(np.arange(min(n, candidates.items.shape[1]), dtype=np.int32), (len(scales), 1))
    blocks = spans(len(scales), _USERS_PER_BLOCK)

    def exposure(prices: Numbers) -> NDArray[np.int64]:
        def count(rows: slice) -> NDArray[np.int64]:
            items, scores = candidates.items[rows], candidates.scores[rows]
            return count_winners(items, scores, scales[rows], prices, won[rows])

        counts = map_threads(count, blocks) if len(blocks) > 1 else map(count, blocks)
        return sum(counts, np.zeros(len(prices), np.int64))

    by_payer = shares.T.tocsr()
    prices, previous = np.full(shares.shape[1], schedule.start * unit), np.zeros(shares.shape[1])
    steps = np.full(len(prices), 0.25)
    for largest in schedule.largest_moves * unit:
        error = targets(by_payer @ exposure(shares @ prices)) - prices
        steps = np.minimum(steps * np.where(error * previous < 0, 0.5, schedule.growth), 0.5)
        prices, previous = prices + np.clip(steps * error, -largest, largest), error
    return np.asarray(shares @ prices)
