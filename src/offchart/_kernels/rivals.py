"""The re-rankings that other papers propose. Each writes the places of a row's winners, in order.

xQuAD and calibration both value an item by its score and by its part of the long tail alone. So
each greedy step need only compare the best remaining candidate of each part.
"""

from math import log2

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step

# The bonuses that `greedy_by_part` can give.
SMOOTH_XQUAD, BINARY_XQUAD, CALIBRATION = range(3)


@kernel
def rarest_above(
    items: NDArray[np.int32],
    scores: Scores,
    listeners: NDArray[np.int64],
    strength: float,
    heaps: Scores,
    places: TieRanks,
) -> None:
    """Rank candidates that reach their row's threshold by fewest listeners, then the others."""
    for row in range(len(items)):
        size = _size(items[row])
        threshold = (1 - strength) * scores[row, 0] + strength * scores[row, max(size - 1, 0)]
        threshold = min(threshold, scores[row, 0])
        for place in range(size):
            key = -listeners[items[row, place]] if scores[row, place] >= threshold else -1e300
            push(heaps[row], places[row], key, place)
        sort_heap(heaps[row], places[row])


@kernel
def greedy_by_part(
    items: NDArray[np.int32],
    scores: Scores,
    parts: NDArray[np.int8],
    tastes: Scores,
    weight: float,
    kind: int,
    places: TieRanks,
) -> None:
    """Add to each list, slot by slot, the item of the best blend of relevance and bonus.

    Args:
        tastes: Shape (rows, parts). The share of each part in the user's history.
        kind: SMOOTH_XQUAD, BINARY_XQUAD or CALIBRATION.
    """
    cursors, listed = np.empty(tastes.shape[1], np.int64), np.empty(tastes.shape[1], np.int64)
    for row in range(len(items)):
        size, taste = _size(items[row]), tastes[row]
        lowest = scores[row, max(size - 1, 0)]
        spread = scores[row, 0] - lowest
        cursors[:], listed[:] = 0, 0
        for slot in range(min(size, places.shape[1])):
            best, chosen = -np.inf, 0
            for part in range(len(taste)):
                while cursors[part] < size and parts[items[row, cursors[part]]] != part:
                    cursors[part] += 1
                if cursors[part] == size:
                    continue
                relevance = (scores[row, cursors[part]] - lowest) / spread if spread > 0 else 0.0
                if kind == CALIBRATION:
                    bonus = -_divergence(taste, listed, part, slot + 1)
                elif kind == BINARY_XQUAD:
                    bonus = taste[part] if listed[part] == 0 else 0.0
                else:
                    bonus = taste[part] * (1 - listed[part] / max(slot, 1))
                value = (1 - weight) * relevance + weight * bonus
                if value > best or (value == best and cursors[part] < cursors[chosen]):
                    best, chosen = value, part
            places[row, slot] = cursors[chosen]
            cursors[chosen] += 1
            listed[chosen] += 1


@kernel
def top_of_admitted(
    items: NDArray[np.int32],
    scores: Scores,
    floors: Scores,
    weights: Scores,
    best: Scores,
    places: TieRanks,
) -> None:
    """Rank the candidates that reach their item's floor by their weighted score, at least 0."""
    for row in range(len(items)):
        for place in range(_size(items[row])):
            item, score = items[row, place], scores[row, place]
            if score >= floors[item]:
                push(best[row], places[row], max(score, 0) * weights[item], place)
        sort_heap(best[row], places[row])


@kernel
def nth_largest(starts: NDArray[np.int64], values: Scores, n: int) -> Scores:
    """Return the n-th largest value of each row, or minus infinity for a row of no more than n."""
    found = np.full(len(starts) - 1, -np.inf)
    heap, ties = np.empty(n), np.zeros(n, np.int32)
    for row in range(len(found)):
        if starts[row + 1] - starts[row] > n:
            heap[:] = -np.inf
            for value in values[starts[row] : starts[row + 1]]:
                push(heap, ties, value, 0)
            found[row] = heap[0]
    return found


@step
def _size(items: NDArray[np.int32]) -> int:
    size = len(items)
    while size > 0 and items[size - 1] < 0:
        size -= 1
    return size


@step
def _divergence(taste: Scores, listed: NDArray[np.int64], added: int, length: int) -> float:
    """Return the Jensen-Shannon divergence, in bits, of a taste from a list with one more item."""
    total = 0.0
    for part in range(len(taste)):
        own, shown = taste[part], (listed[part] + (part == added)) / length
        if own > 0:
            total += own * log2(2 * own / (own + shown))
        if shown > 0:
            total += shown * log2(2 * shown / (own + shown))
    return total / 2
