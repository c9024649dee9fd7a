"""Exact mean shortest path against igraph, and the whole network audit at the paper's size.

The graphs are simulated: most links stay inside a community, and the rest favour a few hubs.
`python -m benchmarks.paths 0.1` runs at a tenth of the sizes.
"""

import math
import sys

import igraph
import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import Timing, isolated, print_heading, print_row, timed
from offchart._data.ids import Ids
from offchart._data.neighbors import from_top
from offchart._evaluate.long_tail import rank_items
from offchart._network import navigation
from offchart._network.analysis import audit_network

SMALL, LARGE = (20_000, 20), (122_801, 14)
COMMUNITY, LOCAL_SHARE = 200, 0.7
PEER_SOURCES = 128


def simulate_links(nodes: int, degree: int) -> np.ndarray:
    """Return shape (nodes, degree): each node's distinct targets, in shuffled numbering."""
    random, own = np.random.default_rng(0), np.arange(nodes)[:, None]
    targets = np.repeat(own, degree, axis=1)
    while (bad := (targets == own) | (np.diff(targets, prepend=-1) == 0)).any():
        count, first = bad.sum(), np.nonzero(bad)[0] // COMMUNITY * COMMUNITY
        local = (first + random.integers(COMMUNITY, size=count)) % nodes
        hubs = nodes * random.random(count) ** 2
        targets[bad] = np.where(random.random(count) < LOCAL_SHARE, local, hubs)
        targets.sort()
    shuffled = random.permutation(nodes).astype(np.int32)
    return shuffled[targets][np.argsort(shuffled)]


def both_graphs(nodes: int, degree: int) -> tuple[csr_array, igraph.Graph]:
    sources, targets = np.repeat(np.arange(nodes), degree), simulate_links(nodes, degree).ravel()
    ours = csr_array((np.ones(len(targets)), (sources, targets)), shape=(nodes, nodes))
    return ours, igraph.Graph(nodes, np.c_[sources, targets], directed=True)


def our_paths(graph: csr_array) -> navigation.Paths:
    return navigation.shortest_paths(graph, navigation.giant_component(graph), exact=True)


def compare_whole(nodes: int, degree: int) -> Timing:
    """Print the row of a graph that igraph can finish, and return igraph's timing."""
    graph, peer_graph = both_graphs(nodes, degree)
    ours, peer = timed(lambda: our_paths(graph)), timed(peer_graph.average_path_length)
    assert math.isclose(ours.result.mean, peer.result, rel_tol=1e-12), (ours.result, peer.result)
    print_comparison(f"{nodes:,} nodes, degree {degree}", ours, peer.wall, "")
    return peer


def compare_sampled(nodes: int, degree: int) -> None:
    """Print the row of a graph on which igraph searches from a sample of sources."""
    graph, peer_graph = both_graphs(nodes, degree)
    sources = np.random.default_rng(0).choice(nodes, PEER_SOURCES, replace=False)
    # Closeness is the same search as the distances, without the cost of returning them all.
    peer = timed(lambda: peer_graph.closeness(sources.tolist(), mode="out"), runs=1)
    lengths = np.concatenate([peer_graph.distances(int(source))[0] for source in sources])
    lengths = lengths[np.isfinite(lengths) & (lengths > 0)]
    found = navigation._search(
        navigation._links(graph), navigation._links(graph.T.tocsr()), sources
    )
    assert found[:, 0].tolist() == [len(lengths), lengths.sum(), lengths.max()]
    ours = timed(lambda: our_paths(graph), runs=1)
    assert math.isclose(ours.result.mean, lengths.mean(), rel_tol=0.02)
    seconds = peer.wall * nodes / PEER_SOURCES
    print_comparison(f"{nodes:,} nodes, degree {degree}", ours, seconds, " (extrapolated)")


def print_comparison(graph: str, ours: Timing, peer: float, remark: str) -> None:
    times = f"{peer:,.1f}{remark}", f"{ours.wall:.2f}", f"{ours.cpu:.2f}"
    print_row(graph, *times, f"{peer / ours.wall:,.0f}", f"{peer / ours.cpu:,.0f}")


def whole_audit(nodes: int, degree: int) -> Timing:
    ids, targets = Ids(range(nodes)), simulate_links(nodes, degree)
    graph = from_top(ids, targets, np.ones(targets.shape))
    counts = np.random.default_rng(0).lognormal(0, 2.5, nodes)
    return timed(lambda: audit_network("simulated", graph, rank_items(ids, counts))[0], runs=1)


def main(scale: float = 1.0) -> None:
    small, large = ((round(nodes * scale), degree) for nodes, degree in (SMALL, LARGE))
    whole_audit(1000, 5)  # Compiles the kernels.
    print_heading("Exact mean path", "igraph, s", "offchart, s", "CPU s", "Times as fast", "By CPU")
    peer = compare_whole(*small)
    compare_sampled(*large)

    audit, peak = isolated(whole_audit, *large)
    assert audit.result.sampled_sources is None
    print_heading("Whole exact audit", "s", "CPU s", "Peak GB", f"Over igraph's {small[0]:,} nodes")
    times = f"{audit.wall:.1f}", f"{audit.cpu:.1f}", f"{peak / 1e9:.2f}"
    print_row(f"{large[0]:,} nodes, degree {large[1]}", *times, f"{audit.wall / peer.wall:.2f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
