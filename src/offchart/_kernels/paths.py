"""Path lengths and triangles of a graph.

The breadth-first search runs from 512 origins at once, with one bit for each.
A node's state is one cache line: the set of origins that have reached it. One OR moves all 512
searches along an edge, and the bits that a level adds are the pairs at that distance.

Each level goes the cheaper of two ways. A small frontier pushes its bits to the nodes after it,
so a long chain costs only what it visits. Otherwise every unfinished node pulls from the nodes
before it, which reads at random but writes in order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step
from offchart._kernels.simd import aligned_zeros, count_bits, load, prefetch, store

ORIGINS = 512
_WORDS = ORIGINS // 64
_PUSH_COST = 3  # Of one edge, in pulls.
_LOOKAHEAD = 128  # Edges between asking for a cache line and reading it.


class Adjacency(NamedTuple):
    """Compressed rows. Unsigned indices spare each access numba's test for negative ones."""

    starts: NDArray[np.uint64]
    ends: NDArray[np.uint32]


class SearchMemory(NamedTuple):
    """The working memory of one search, which the next can reuse."""

    reached: NDArray[np.int64]  # (nodes * 8,) The origins that have reached each node.
    arriving: NDArray[np.int64]  # The same, with those of the level under way.
    counts: NDArray[np.uint16]  # The bits set in `reached`.
    queued: NDArray[np.uint8]  # Whether a node is among the candidates.
    candidates: NDArray[np.uint32]  # The nodes that this level may have changed.
    frontier: NDArray[np.uint32]  # The nodes that the last level did change.


def new_search(nodes: int) -> SearchMemory:
    """Allocate the working memory for a graph."""
    return SearchMemory(
        aligned_zeros(nodes * _WORDS, np.int64),
        aligned_zeros(nodes * _WORDS, np.int64),
        np.zeros(nodes, np.uint16),
        np.zeros(nodes, np.uint8),
        np.zeros(nodes + 1, np.uint32),
        np.zeros(nodes + 1, np.uint32),
    )


@kernel
def search_from(
    origins: NDArray[np.uint32], after: Adjacency, before: Adjacency, search: SearchMemory
) -> tuple[int, int, int]:
    """Return the number, total length and greatest length of the shortest paths from some nodes.

    Args:
        origins: Up to 512 distinct nodes.
        after: The nodes that each node leads to.
        before: The transpose of `after`.
    """
    pairs = total = distance = 0
    pull_edges = len(before.ends)
    size = _start(origins, search)
    while True:
        size, found, push_edges, finished_edges = _settle(size, len(origins), after, before, search)
        if found == 0:
            return pairs - len(origins), total, distance - 1
        pairs += found
        total += found * distance
        distance += 1
        pull_edges -= finished_edges
        if push_edges * _PUSH_COST < pull_edges + len(search.counts):
            size = _push(size, after, search)
        else:
            size = _pull(len(origins), before, search)


@step
def _start(origins: NDArray[np.uint32], search: SearchMemory) -> int:
    """Clear what the last search left, and give each origin its own bit."""
    for node in range(len(search.counts)):
        if search.counts[node]:
            search.counts[node] = 0
            bits = load(search.reached, node * _WORDS)
            store(search.reached, node * _WORDS, bits ^ bits)
            store(search.arriving, node * _WORDS, bits ^ bits)
    for bit in range(len(origins)):
        search.arriving[origins[bit] * _WORDS + bit // 64] = 1 << bit % 64
        search.candidates[bit] = origins[bit]
    return len(origins)


@step
def _settle(
    candidates: int, origins: int, after: Adjacency, before: Adjacency, search: SearchMemory
) -> tuple[int, int, int, int]:
    """End a level.

    Returns:
        The size of the new frontier, the pairs found, the edges that leave the frontier, and the
        edges into the nodes that every origin has now reached.
    """
    size = found = push_edges = finished_edges = 0
    for place in range(candidates):
        node = search.candidates[place]
        bits = load(search.arriving, node * _WORDS)
        store(search.reached, node * _WORDS, bits)
        count = count_bits(bits)
        gained = count - search.counts[node]
        search.counts[node] = count
        search.queued[node] = 0
        # Arithmetic in place of branches, which the processor could not predict.
        changed = gained > 0
        search.frontier[size] = node
        size += changed
        found += gained
        push_edges += changed * _degree(after, node)
        finished_edges += (changed & (count == origins)) * _degree(before, node)
    return size, found, push_edges, finished_edges


@step
def _degree(links: Adjacency, node: int) -> int:
    return np.int64(links.starts[node + 1] - links.starts[node])  # type: ignore[return-value]


@step
def _push(frontier: int, after: Adjacency, search: SearchMemory) -> int:
    """Send the frontier's bits along its edges, and return the number of candidates."""
    size = 0
    for place in range(frontier):
        node = search.frontier[place]
        bits = load(search.reached, node * _WORDS)
        for edge in range(after.starts[node], after.starts[node + 1]):
            end = after.ends[edge]
            store(search.arriving, end * _WORDS, load(search.arriving, end * _WORDS) | bits)
            search.candidates[size] = end
            size += search.queued[end] == 0
            search.queued[end] = 1
    return size


@step
def _pull(origins: int, before: Adjacency, search: SearchMemory) -> int:
    """Let each unfinished node gather bits along its edges, and return the number of candidates."""
    size = 0
    last, lookahead = np.uint64(len(before.ends) - 1), np.uint64(_LOOKAHEAD)
    for node in range(len(search.counts)):
        if search.counts[node] == origins:
            continue
        bits = load(search.reached, node * _WORDS)
        for edge in range(before.starts[node], before.starts[node + 1]):
            prefetch(search.reached, before.ends[min(edge + lookahead, last)] * _WORDS)
            bits = bits | load(search.reached, before.ends[edge] * _WORDS)
        store(search.arriving, node * _WORDS, bits)
        search.candidates[size] = node
        size += 1
    return size


@kernel
def gather_nearby(links: Adjacency, order: NDArray[np.uint32], placed: NDArray[np.uint8]) -> None:
    """Fill `order` with the nodes, so that each run of 512 is a ball grown around one of them.

    The searches from nearby origins move as one wave, and so touch each node on fewer levels.

    Args:
        placed: Shape (nodes,). Zeros.
    """
    size = 0
    for seed in range(len(order)):
        if placed[seed]:
            continue
        grown, full = size, size - size % ORIGINS + ORIGINS
        order[size], placed[seed] = seed, 1
        size += 1
        while grown < size < full:
            node = order[grown]
            grown += 1
            for edge in range(links.starts[node], links.starts[node + 1]):
                end = links.ends[edge]
                if size < full and not placed[end]:
                    order[size], placed[end] = end, 1
                    size += 1


# Triangles. Each undirected edge is looked up from its end of lower degree alone. A hub then has
# next to no edges to scan, however many nodes have it as a neighbour.

_TRIANGLE_LOOKAHEAD = 16  # Edges between asking for a neighbour's links and reading them.
_LINKS_A_LINE = 16


@kernel
def count_triangles(
    first: int,
    around: Adjacency,
    upward: Adjacency,
    marked: NDArray[np.uint8],
    out: NDArray[np.int64],
) -> None:
    """Fill `out` with the number of triangles at each node from `first` on.

    Args:
        around: The undirected graph, with each edge in both directions.
        upward: Each edge once, from its end of lower degree.
        marked: Shape (nodes,). Zeros.
    """
    last, lookahead = np.uint64(len(around.ends) - 1), np.uint64(_TRIANGLE_LOOKAHEAD)
    for place in range(len(out)):
        edges = range(around.starts[first + place], around.starts[first + place + 1])
        for edge in edges:
            marked[around.ends[edge]] = 1
        triangles = 0
        for edge in edges:
            prefetch(upward.starts, around.ends[min(edge + lookahead + lookahead, last)])
            coming = upward.starts[around.ends[min(edge + lookahead, last)]]
            prefetch(upward.ends, coming)
            prefetch(upward.ends, coming + np.uint64(_LINKS_A_LINE))
            neighbor = around.ends[edge]
            for onward in range(upward.starts[neighbor], upward.starts[neighbor + 1]):
                triangles += marked[upward.ends[onward]]
        for edge in edges:
            marked[around.ends[edge]] = 0
        out[place] = triangles
