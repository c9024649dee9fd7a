"""The best of each user's candidates once every item has a price.

Prices change little from one round to the next, so last round's winners give a bar that few other
candidates pass. Candidates come best first and no price is negative, so the scan ends at the first
score under the bar.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step
from offchart._kernels.simd import prefetch

_STRIDE = 16  # Items in a cache line.
_ROWS_AHEAD = 2


@step
def _priced(
    items: NDArray[np.int32], scores: Scores, prices: Scores, scale: float, at: int
) -> float:
    value: float = scores[uint64(at)] - prices[uint64(items[uint64(at)])] * scale
    return value


@kernel
def top_of_values(items: NDArray[np.int32], values: Scores, best: Scores, places: TieRanks) -> None:
    """Fill a sorted heap for each row, with places as tie ranks."""
    for row in range(len(items)):
        heap, ties = best[row], places[row]
        for place in range(items.shape[1]):
            if values[row, place] > heap[0]:
                if items[row, place] < 0:
                    break
                push(heap, ties, values[row, place], place)
        sort_heap(heap, ties)


@step
def _reach(items: NDArray[np.int32], scores: Scores, bar: float) -> int:
    """Return a place from which on no candidate scores `bar`, with no empty place before it."""
    end = _STRIDE
    while end < len(items) and items[uint64(end)] >= 0 and scores[uint64(end)] >= bar:
        end += _STRIDE
    end = min(end, len(items))
    while end and items[uint64(end - 1)] < 0:
        end -= 1
    return end


@step
def _keep_best(values: Scores, places: TieRanks, found: int, best: Scores) -> None:
    """Move the places of the `len(best)` largest values to the front. The first wins a tie.

    No branch depends on a value: near the bar, the processor would guess half of them wrong.
    """
    for held in range(len(best)):
        best[held] = -np.inf
    for at in range(uint64(found)):
        value = values[at]
        for held in range(uint64(len(best))):
            other = best[held]
            best[held] = other if other > value else value
            value = other if other < value else value
    cut, ties, kept = best[-1], 0, 0
    for value in best:
        ties += value == cut
    for at in range(uint64(found)):
        places[uint64(kept)] = places[at]
        tied = (values[at] == cut) & (ties > 0)
        ties -= tied
        kept += (values[at] > cut) | tied


@kernel
def count_winners(
    items: NDArray[np.int32], scores: Scores, scales: Scores, prices: Scores, winners: TieRanks
) -> NDArray[np.int64]:
    """Return how many lists hold each item at these prices.

    Args:
        winners: Shape (users, n). Distinct places: last round's winners, then this round's.
    """
    exposure = np.zeros(len(prices), np.int64)
    n, depth = winners.shape[1], items.shape[1]
    values, places, best = np.empty(depth), np.empty(depth, np.int32), np.empty(n)
    for row in range(len(items)):
        listed, plain, scale, won = items[row], scores[row], scales[row], winners[row]
        bar = -np.inf
        if listed[n - 1] >= 0:
            bar = np.inf
            for place in won:
                bar = min(bar, _priced(listed, plain, prices, scale, place))
        end, found = _reach(listed, plain, bar), 0
        coming = min(row + _ROWS_AHEAD, len(items) - 1)
        for place in range(0, end + _STRIDE, _STRIDE):
            prefetch(items[coming], place)
            prefetch(scores[coming], place)
            prefetch(scores[coming], place + _STRIDE // 2)
        for place in range(end):
            places[uint64(found)] = place
            found += _priced(listed, plain, prices, scale, place) >= bar
        if found > n:
            for at in range(uint64(found)):
                values[at] = _priced(listed, plain, prices, scale, places[at])
            _keep_best(values, places, found, best)
        for held in range(min(n, found)):
            won[held] = places[held]
            exposure[uint64(listed[uint64(places[held])])] += 1
    return exposure
