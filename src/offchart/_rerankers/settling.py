"""Find the prices at which each item's price suits the slots that it then gets."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._engine.blocks import map_threads, spans
from offchart._kernels.prices import count_winners
from offchart._rerankers.protocol import Top

# One for each round, in units. Without it, users stampede between whatever is cheapest.
_LARGEST_MOVES = np.geomspace(0.3, 0.01, 30)
_USERS_PER_BLOCK = 8192

Numbers = NDArray[np.float64]


def settle(
    candidates: Top,
    scales: Numbers,
    shares: csr_array,
    targets: Callable[[Numbers], Numbers],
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
    prices, previous = np.zeros((2, shares.shape[1]))
    steps = np.full(len(prices), 0.25)
    for largest in _LARGEST_MOVES * unit:
        error = targets(by_payer @ exposure(shares @ prices)) - prices
        steps = np.minimum(steps * np.where(error * previous < 0, 0.5, 1.2), 0.5)
        prices, previous = prices + np.clip(steps * error, -largest, largest), error
    return np.asarray(shares @ prices)
