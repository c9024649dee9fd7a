"""Which links of a "similar items" graph are hits, over all the views of their pages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step

_SEARCH_COST = 8  # Of one binary search, in entries scanned.


class ViewsByPage(NamedTuple):
    """Views, grouped by page. Those of page x run from `starts[x]` to `starts[x + 1]`."""

    starts: NDArray[np.int64]
    users: NDArray[np.int32]
    wanted: NDArray[np.int64]  # (views, 2) Where the test entries that are hits begin and end.


class LinkHits(NamedTuple):
    """Each link's number of hits, and each hit by itself if there is room for them."""

    counts: NDArray[np.int32]  # (pages, depth)
    users: NDArray[np.int32]
    ranks: NDArray[np.int32]
    entries: NDArray[np.int64]


@kernel
def find_link_hits(
    views: ViewsByPage,
    test_items: NDArray[np.int32],
    links: NDArray[np.int32],
    rank_of: NDArray[np.int32],
    found: LinkHits,
) -> None:
    """Add every hit to `found`. A view costs at most a search a link, however much it wants.

    Args:
        test_items: The item of each test entry, rising within each user.
        links: Shape (pages, depth). Items of the test log, or -1.
        rank_of: Working memory: -1 for each item of the test log, and for one more.
    """
    depth, hits = links.shape[1], 0
    for page in range(len(links)):
        for rank in range(depth):
            rank_of[links[page, rank]] = rank
        for view in range(views.starts[page], views.starts[page + 1]):
            begin, end, user = views.wanted[view, 0], views.wanted[view, 1], views.users[view]
            if end - begin <= _SEARCH_COST * depth:
                for entry in range(begin, end):
                    if rank_of[test_items[entry]] >= 0:
                        hits = _add(found, hits, page, rank_of[test_items[entry]], user, entry)
                continue
            for rank in range(depth):
                entry = _last_up_to(test_items, begin, end, links[page, rank])
                if test_items[entry] == links[page, rank]:
                    hits = _add(found, hits, page, rank, user, entry)
        for rank in range(depth):
            rank_of[links[page, rank]] = -1


@step
def _last_up_to(items: NDArray[np.int32], begin: int, end: int, item: int) -> int:
    while end - begin > 1:
        middle = (begin + end) // 2
        if items[middle] <= item:
            begin = middle
        else:
            end = middle
    return begin


@step
def _add(found: LinkHits, hits: int, page: int, rank: int, user: int, entry: int) -> int:
    found.counts[page, rank] += 1
    if hits < len(found.users):
        found.users[hits], found.ranks[hits], found.entries[hits] = user, rank, entry
    return hits + 1
