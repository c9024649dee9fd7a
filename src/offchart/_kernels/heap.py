"""The n best of a stream of float64 scores of any sign, in a heap with the worst on top.

A heap is a row of scores and a row of tie ranks, filled at first with minus infinity.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step

Scores = NDArray[np.float64]
TieRanks = NDArray[np.int32]


def empty_heaps(*shape: int) -> tuple[Scores, TieRanks]:
    """Return heaps along the last axis. An empty place has tie rank -1."""
    return np.full(shape, -np.inf), np.full(shape, -1, np.int32)


@step
def _beats(score: float, tie_rank: int, other_score: float, other_tie_rank: int) -> bool:
    return (score > other_score) | ((score == other_score) & (tie_rank < other_tie_rank))


@step
def _sink(scores: Scores, tie_ranks: TieRanks, size: int, score: float, tie_rank: int) -> None:
    """Put an entry in place of the top of the first `size`, and let it sink to where it belongs."""
    at, child = 0, 1
    while child < size:
        left, right = uint64(child), uint64(min(child + 1, size - 1))
        child += _beats(scores[left], tie_ranks[left], scores[right], tie_ranks[right])
        if not _beats(score, tie_rank, scores[uint64(child)], tie_ranks[uint64(child)]):
            break
        scores[uint64(at)], tie_ranks[uint64(at)] = scores[uint64(child)], tie_ranks[uint64(child)]
        at, child = child, 2 * child + 1
    scores[uint64(at)], tie_ranks[uint64(at)] = score, tie_rank


@step
def push(scores: Scores, tie_ranks: TieRanks, score: float, tie_rank: int) -> None:
    """Keep an entry if it beats the worst. NaN and minus infinity never do."""
    if _beats(score, tie_rank, scores[0], tie_ranks[0]):
        _sink(scores, tie_ranks, len(scores), score, tie_rank)


@step
def sort_heap(scores: Scores, tie_ranks: TieRanks) -> None:
    """Turn a heap into a list, best first."""
    for last in range(len(scores) - 1, 0, -1):
        score, tie_rank = scores[last], tie_ranks[last]
        scores[last], tie_ranks[last] = scores[0], tie_ranks[0]
        _sink(scores, tie_ranks, last, score, tie_rank)


# Where nearness is symmetric, a pair that an approximate search misses from one end is often found
# from the other.


@kernel
def best_from_both_ends(
    targets: NDArray[np.int32],
    nearness: NDArray[np.float32],
    tie_rank: TieRanks,
    best: Scores,
    best_ties: TieRanks,
) -> None:
    """Fill a sorted heap for each node.

    Args:
        targets: Shape (nodes, found), as is `nearness`. A short row is padded with -1.
    """
    for node in range(len(targets)):
        for place, target in enumerate(targets[node]):
            if target >= 0:
                push(best[node], best_ties[node], nearness[node, place], tie_rank[target])
    for node in range(len(targets)):
        for place, target in enumerate(targets[node]):
            near = nearness[node, place]
            if target >= 0 and near >= best[target, 0] and not _holds(targets[target], node):
                push(best[target], best_ties[target], near, tie_rank[node])
    for node in range(len(targets)):
        sort_heap(best[node], best_ties[node])


@step
def _holds(row: NDArray[np.int32], node: int) -> bool:
    found = False
    for each in row:
        found |= each == node
    return found
