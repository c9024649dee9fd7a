"""The best unseen items of each row of a block of scores, its totals, and lists continued."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step
from offchart._kernels.rows import Rows


class Scored(NamedTuple):
    """Rows of scores. `items` is empty in a dense block, whose rows hold all items in order."""

    starts: NDArray[np.int64]
    items: NDArray[np.uint32]
    scores: NDArray[Any]


@kernel
def top_of_block(
    block: Scored,
    seen: Rows,
    users: NDArray[np.intp],
    tie_rank: TieRanks,
    by_position: bool,
    weights: NDArray[np.float64],
    is_seen: NDArray[np.bool_],
    best: Scores,
    best_ties: TieRanks,
) -> None:
    """Fill a sorted heap for each row.

    Args:
        users: The row of `seen` for each row of the block.
        by_position: Let the earlier entry win a tie, and keep its place in the row as its tie rank.
        weights: Shape (items,), or empty. They multiply positive scores; others keep their order.
        is_seen: Shape (items,). Room to work in, all False.
    """
    for row, user in enumerate(users):
        _mark(seen, user, is_seen, True)
        heap, ties, start = best[row], best_ties[row], block.starts[row]
        for place in range(block.starts[row + 1] - start):
            item, score = _entry(block, start, place)
            weighted = score * weights[item] if len(weights) else score
            # Most entries stop here. Testing their sign first would be a branch hard to predict.
            if (weighted < heap[0]) & (heap[0] > 0):
                continue
            score = weighted if score > 0 else score
            if score >= heap[0] and not is_seen[item]:
                push(heap, ties, score, place if by_position else tie_rank[item])
        sort_heap(heap, ties)
        _mark(seen, user, is_seen, False)


@kernel
def survey_block(
    block: Scored,
    seen: Rows,
    users: NDArray[np.intp],
    n: int,
    is_seen: NDArray[np.bool_],
    mass: NDArray[np.float64],
) -> tuple[int, int]:
    """Add the positive scores to `mass`. Return the negative slots, and all slots, of the top n."""
    negative_slots = slots = 0
    for row, user in enumerate(users):
        _mark(seen, user, is_seen, True)
        scored = not_negative = 0
        for place in range(block.starts[row + 1] - block.starts[row]):
            item, score = _entry(block, block.starts[row], place)
            mass[item] += score if score > 0 else 0.0
            scored += (score > -np.inf) & ~is_seen[item]
            not_negative += (score >= 0) & ~is_seen[item]
        slots += min(n, scored)
        negative_slots += min(n, scored) - min(n, not_negative)
        _mark(seen, user, is_seen, False)
    return negative_slots, slots


@step
def _entry(block: Scored, start: int, place: int) -> tuple[Any, float]:
    item = block.items[uint64(start + place)] if len(block.items) else place
    return uint64(item), np.float64(block.scores[uint64(start + place)])


@step
def _mark(seen: Rows, user: int, is_seen: NDArray[np.bool_], value: bool) -> None:
    for entry in range(uint64(seen.starts[user]), uint64(seen.starts[user + 1])):
        is_seen[seen.columns[entry]] = value


@kernel
def free_slots(lists: NDArray[np.int32], more: NDArray[np.int32], items: int) -> NDArray[np.int32]:
    """Return the slot that each further item takes, or -1 if it is listed or the list is full."""
    slots = np.full(more.shape, -1, np.int32)
    last_row = np.full(items, -1, np.int64)
    for row in range(len(lists)):
        size = 0
        while size < lists.shape[1] and lists[row, size] >= 0:
            last_row[lists[row, size]] = row
            size += 1
        for place in range(more.shape[1]):
            if (
                size < lists.shape[1]
                and more[row, place] >= 0
                and last_row[more[row, place]] != row
            ):
                slots[row, place] = size
                size += 1
    return slots
