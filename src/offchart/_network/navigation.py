"""Shortest paths, the giant component and clustering: Celma & Herrera (2008), 3.1.1 and 3.1.3.

A graph here is a square CSR array with no self-loops or repeats. Its values are ignored.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from offchart._base.memory import check_memory
from offchart._data.ids import inverse
from offchart._data.sparse import csr, pattern, row_pointers
from offchart._engine.blocks import map_blocks, map_threads, spans, thread_count
from offchart._kernels.paths import (
    ORIGINS,
    Adjacency,
    count_triangles,
    gather_nearby,
    new_search,
    search_from,
)

# The paper's largest network, of 122,801 nodes and 1.7 million edges, is within both limits.
EXACT_NODES = 150_000
EXACT_WORK = 2.5e11  # Nodes x edges.
SAMPLED_SOURCES = 8 * ORIGINS
_BYTES_A_NODE = 140


class Paths(NamedTuple):
    """The shortest paths between ordered pairs of distinct nodes that are connected."""

    mean: float | None
    longest: int | None
    connected: float | None
    interval: tuple[float, float] | None = None
    sampled_sources: int | None = None


def giant_component(graph: csr_array) -> NDArray[np.bool_]:
    """Return whether each node is in the largest strongly connected component."""
    _, component = connected_components(graph, connection="strong")
    return np.asarray(component == np.bincount(component, minlength=1).argmax())


def shortest_paths(
    graph: csr_array, giant: NDArray[np.bool_], *, exact: bool = False, seed: int = 0
) -> Paths:
    """Measure all shortest paths or, past the limits, those from a sample of sources.

    Args:
        giant: Shape (nodes,). What `giant_component` returns.
        exact: Never sample.
    """
    nodes = graph.shape[0]
    if graph.nnz == 0:
        return Paths(None, None, None)
    check_memory(_BYTES_A_NODE * nodes * thread_count(), "The path search", "Use fewer threads.")
    if exact or (nodes <= EXACT_NODES and nodes * graph.nnz <= EXACT_WORK):
        return _all_paths(graph, giant)
    return _sampled_paths(graph, seed)


def _all_paths(graph: csr_array, giant: NDArray[np.bool_]) -> Paths:
    graph, order = _renumber(graph)
    # The search runs backwards, from the targets, so that a node pulls along its out-links: a
    # top-k graph has as many at every node, which keeps the inner loop predictable.
    after, before = _links(graph.T.tocsr()), _links(graph)
    targets = np.flatnonzero(np.diff(after.starts))
    # A node can be skipped once all 512 have reached it, which a target outside the giant
    # component would prevent. So those are searched apart.
    targets = targets[np.argsort(~giant[order[targets]], kind="stable")]
    pairs, total, longest = _search(after, before, targets)
    nodes = len(order)
    return Paths(
        float(total.sum() / pairs.sum()),
        int(longest.max()),
        float(pairs.sum() / (nodes * (nodes - 1))),
    )


def _sampled_paths(graph: csr_array, seed: int) -> Paths:
    graph, order = _renumber(graph)
    linking = np.flatnonzero(np.diff(graph.indptr))
    sources = np.random.default_rng(seed).permutation(linking)[:SAMPLED_SOURCES]
    pairs, total, longest = _search(_links(graph), _links(graph.T.tocsr()), sources)
    mean, nodes = float(total.sum() / pairs.sum()), len(order)
    connected = float(pairs.sum() * len(linking) / len(sources) / (nodes * (nodes - 1)))
    if len(sources) == len(linking):
        return Paths(mean, int(longest.max()), connected)
    # Each batch is a random sample of its own, so their spread gives the error of the ratio.
    error = np.std(total - mean * pairs, ddof=1) / np.sqrt(len(pairs)) / pairs.mean()
    margin = float(stdtrit(len(pairs) - 1, 0.975) * error)
    return Paths(mean, int(longest.max()), connected, (mean - margin, mean + margin), len(sources))


def _renumber(graph: csr_array) -> tuple[csr_array, NDArray[np.uint32]]:
    """Give nearby nodes nearby numbers. Return the new graph, and each node's old number."""
    order = np.empty(graph.shape[0], np.uint32)
    gather_nearby(_links(graph), order, np.zeros(len(order), np.uint8))
    rows = graph[order]
    return csr(rows.indptr, inverse(order)[rows.indices], rows.data, len(order)), order


def _links(graph: csr_array) -> Adjacency:
    ends = graph.indices.astype(np.int32, copy=False).view(np.uint32)
    return Adjacency(graph.indptr.astype(np.uint64), ends)


def _search(after: Adjacency, before: Adjacency, origins: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return shape (3, batches): the number, total length and greatest length of the paths."""
    # Batches of a block share their working memory. Large graphs get one a block, for Ctrl-C.
    batches = int(np.clip(4_000_000 // len(after.ends), 1, 4))
    blocks = [origins[span].astype(np.uint32) for span in spans(len(origins), batches * ORIGINS)]
    found = map_blocks(_search_block, (after, before), blocks, label="Searching paths")
    return np.array([batch for block in found for batch in block], np.float64).T


def _search_block(
    links: tuple[Adjacency, Adjacency], origins: NDArray[np.uint32]
) -> list[tuple[int, int, int]]:
    search = new_search(len(links[0].starts) - 1)
    return [search_from(origins[span], *links, search) for span in spans(len(origins), ORIGINS)]


def clustering(graph: csr_array) -> float | None:
    """Return the mean of eq. 5 over the undirected graph, with 0 where the degree is under 2."""
    nodes = graph.shape[0]
    if nodes == 0:
        return None
    directed = pattern(graph)
    undirected = directed + directed.T
    degrees = np.diff(undirected.indptr).astype(np.int64)
    around, upward = _links(undirected), _upward(undirected)

    def count(span: slice) -> NDArray[np.int64]:
        triangles = np.empty(span.stop - span.start, np.int64)
        count_triangles(span.start, around, upward, np.zeros(nodes, np.uint8), triangles)
        return triangles

    blocks = spans(nodes, 4096)
    triangles = np.concatenate(list(map_threads(count, blocks, label="Counting triangles")))
    return float(np.mean(2 * triangles / np.maximum(degrees * (degrees - 1), 1)))


def _upward(undirected: csr_array) -> Adjacency:
    """Keep each edge once, at its end of lower degree."""
    degrees = np.diff(undirected.indptr)
    rank = inverse(np.argsort(degrees, kind="stable"))
    kept = np.repeat(rank, degrees) < rank[undirected.indices]
    sizes = np.zeros(len(degrees), np.int64)
    sizes[degrees > 0] = np.add.reduceat(kept, undirected.indptr[:-1][degrees > 0], dtype=np.int32)
    return Adjacency(
        row_pointers(sizes).astype(np.uint64), undirected.indices[kept].astype(np.uint32)
    )
