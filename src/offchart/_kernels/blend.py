"""The best of each user's candidates by a blend of two z-scores."""

from math import sqrt

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step


@kernel
def top_of_blend(
    items: NDArray[np.int32],
    scores: Scores,
    novelty: NDArray[np.float64],
    weight: float,
    novelties: Scores,
    best: Scores,
    places: TieRanks,
) -> None:
    """Fill a sorted heap for each row, with the candidates' places as their tie ranks.

    Args:
        novelties: Room for the novelty of one row's candidates.
    """
    for row in range(len(items)):
        size = 0
        while size < items.shape[1] and items[row, size] >= 0:
            novelties[size] = novelty[uint64(items[row, size])]
            size += 1
        if size == 0:
            continue
        score_mean, score_scale = _standardise(scores[row, :size])
        novelty_mean, novelty_scale = _standardise(novelties[:size])
        heap, ties = best[row], places[row]
        for place in range(size):
            relevant = (scores[row, place] - score_mean) * score_scale
            novel = (novelties[place] - novelty_mean) * novelty_scale
            push(heap, ties, (1 - weight) * relevant + weight * novel, place)
        sort_heap(heap, ties)


@step
def _standardise(values: Scores) -> tuple[float, float]:
    """Return the mean and 1 / standard deviation, or 0 for the latter if all values are equal."""
    # Measured from the first value, a constant vector has a spread of exactly 0.
    total = squares = 0.0
    for value in values:
        total += value - values[0]
        squares += (value - values[0]) ** 2
    variance = squares / len(values) - (total / len(values)) ** 2
    return values[0] + total / len(values), 1 / sqrt(variance) if variance > 0 else 0.0
