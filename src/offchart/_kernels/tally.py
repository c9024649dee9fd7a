"""Fold ranked lists into each item's slots and a sparse list of hits, so that no list is kept.

Sums grow user by user, in order, so they do not depend on where blocks begin and end.
Arrays over the catalogue have one more entry at the end, which position -1 reaches: it stands
for every item outside the catalogue.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step

_IN_CATALOGUE, _IN_TEST = 0, 1


class ListTally(NamedTuple):
    """What `tally_lists` finds in a block of lists.

    Attributes:
        lengths: Shape (users,). The length of each list.
        listed: Shape (users, n, 2). The `positions` of its items.
        entries: For each hit, its position in `test_items`. `ranks` has its rank from 0.
    """

    lengths: NDArray[np.int32]
    listed: NDArray[np.int32]
    entries: NDArray[np.int64]
    ranks: NDArray[np.int32]


def nothing_found(users: int, n: int) -> ListTally:
    """Return room for what a block of lists may hold."""
    hits = np.empty(users * n, np.int64), np.empty(users * n, np.int32)
    return ListTally(np.zeros(users, np.int32), np.empty((users, n, 2), np.int32), *hits)


@step
def _find(items: NDArray[Any], start: int, end: int, wanted: int) -> int:
    """Return where the sorted stretch `items[start:end]` holds an item, or -1.

    No branch depends on the items, since a mispredicted one costs more than the whole search.
    """
    low, size = start, end - start
    while size > 1:
        half = size >> 1
        low += half * (items[np.uint64(low + half)] <= wanted)
        size -= half
    return low if size == 1 and items[low] == wanted else -1


@step
def _look_up(
    lists: NDArray[np.int32],
    positions: NDArray[np.int32],
    listed: NDArray[np.int32],
    lengths: NDArray[np.int32],
) -> None:
    """Copy out each listed item's positions, in a loop whose cache misses can overlap."""
    for user in range(len(lists)):
        for rank in range(lists.shape[1]):
            if lists[user, rank] >= 0:
                lengths[user] += 1
                for side in range(2):
                    listed[user, rank, side] = positions[np.uint32(lists[user, rank]), side]


@kernel
def tally_lists(
    lists: NDArray[np.int32],
    spans: NDArray[np.int64],
    test_items: NDArray[np.int32],
    positions: NDArray[np.int32],
    slots: NDArray[np.int64],
    extra_shares: NDArray[np.float64],
    found: ListTally,
) -> int:
    """Add a block of lists to `slots` and `extra_shares`, fill `found`, and count the hits.

    Args:
        lists: Shape (users, n). The scorer's items, padded with -1.
        spans: Shape (users, 2). Each user's stretch of `test_items`.
        positions: Shape (scorer's items, 2). Each item's position in the catalogue and in the test.
        slots: Shape (catalogue + 1,).
        extra_shares: The same shape. A slot is 1 / n of a full list and more of a short one; this
            sums the difference.
    """
    (users, n), (lengths, listed, entries, ranks), hits = lists.shape, found, 0
    _look_up(lists, positions, listed, lengths)
    for user in range(users):
        for rank in range(lengths[user]):
            slots[listed[user, rank, _IN_CATALOGUE]] += 1
            if lengths[user] < n:
                extra_shares[listed[user, rank, _IN_CATALOGUE]] += 1 / lengths[user] - 1 / n
    for user in range(users):
        for rank in range(lengths[user]):
            entry = _find(test_items, spans[user, 0], spans[user, 1], listed[user, rank, _IN_TEST])
            entries[hits], ranks[hits] = entry, rank
            hits += entry >= 0
    return hits
