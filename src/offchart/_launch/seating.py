"""Which users get which new item: pairs are taken greedily by p(u|i), as `audience` takes them.

A few passes offer every item its best free users at once, and the likeliest pairs win. Items that
want the same users would need many such passes, so those that are left then choose in turn.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.ids import Ids, inverse
from offchart._data.sparse import row_pointers
from offchart._engine.blocks import map_threads, spans
from offchart._kernels.launch import Positions, Seating, best_free_users, seat_in_turn
from offchart._kernels.quotas import Members
from offchart._kernels.rows import Rows, rows_of
from offchart._launch.reach import Likelihoods
from offchart._ranking.quotas import Quotas

_PASSES = 2
_ITEMS_PER_BLOCK = 256
# An item is offered more users than it needs, since others may take some first.
_OFFERED_PER_SLOT, _OFFERED_BESIDES = 2, 16


def empty_seating(
    is_open: NDArray[np.bool_],
    per_list: int,
    due: NDArray[np.int64],
    barred: csr_array,
    quotas: Quotas | None,
) -> Seating:
    """Return lists with no new item yet.

    Args:
        is_open: Shape (users,). Whether each list takes any.
        barred: Shape (items, users). The pairs that may not be made.
        quotas: Those of the new items.
    """
    shape = len(is_open), per_list
    barred.sort_indices()
    members = Members(np.zeros(len(due) + 1, np.int64), np.empty(0, np.int32))
    return Seating(
        np.full(shape, -1, np.int32),
        np.zeros(shape),
        is_open * np.int32(per_list),
        due.copy(),
        rows_of(barred, binary=True),
        quotas.members if quotas else members,
        int((quotas and quotas.max_per_list) or per_list),
    )


def seat(
    seating: Seating, circle: Likelihoods, user_ids: Ids, windows: NDArray[np.int64] | None = None
) -> None:
    """Give the items that are still due slots their likeliest users of a circle.

    Args:
        windows: Shape (items, 2). The first tie rank of the users that each may take, and how many.
    """
    users, tie_ranks = len(user_ids), user_ids.tie_rank
    by_rank, weights = inverse(tie_ranks), rows_of(circle.weights)
    users_of = rows_of(circle.users_of, binary=circle.users_of.dtype == bool)
    windows = np.tile([0, users], (len(seating.due), 1)) if windows is None else windows
    is_open = np.diff(weights.starts) > 0

    def scratch() -> tuple[NDArray[np.float32], Positions]:
        return np.zeros(users, np.float32), np.empty(users + 1, np.int32)

    def offers(
        items: Positions, room: tuple[NDArray[np.float32], Positions] | None = None
    ) -> tuple[Positions, Positions, NDArray[np.float64]]:
        depths = np.minimum(_OFFERED_PER_SLOT * seating.due[items] + _OFFERED_BESIDES, users)
        starts = row_pointers(depths)
        ties, scores = np.full(starts[-1], -1, np.int32), np.full(starts[-1], -np.inf, np.float32)
        heaps = Rows(starts, ties, scores)
        best_free_users(
            weights, users_of, items, seating, tie_ranks, windows, *(room or scratch()), heaps
        )
        # A heap that did not fill held every user whom its item could get.
        is_open[items[ties[starts[:-1]] < 0]] = False
        found = ties >= 0
        return ties[found], np.repeat(items, depths)[found], scores[found].astype(np.float64)

    def take(ties: Positions, items: Positions, scores: NDArray[np.float64]) -> None:
        # One key sorts far faster than three. A positive float's bits have the order of its value.
        bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
        order = np.argsort(-bits << 32 | ties, kind="stable")
        seat_in_turn(by_rank[ties[order]], items[order], scores[order], seating)

    def waiting() -> Positions:
        return np.flatnonzero(is_open & (seating.due > 0)).astype(np.int32)

    for _ in range(_PASSES):
        items = waiting()
        if blocks := [items[span] for span in spans(len(items), _ITEMS_PER_BLOCK)]:
            take(*map(np.concatenate, zip(*map_threads(offers, blocks), strict=True)))
    room = scratch()
    for item in waiting()[:, None]:
        take(*offers(item, room))
