"""The best links of each node, from links that were found at either end.

Where nearness is symmetric, a pair that an approximate search misses from one end is often found
from the other.
"""

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step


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
