"""The item-centric evaluation of Celma & Herrera (2008), for one network."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.notes import remark, warning
from offchart._base.words import counted
from offchart._data.ids import Ids, match
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import column_sums, csr
from offchart._evaluate.exposure import correlation, share
from offchart._evaluate.long_tail import HEAD, Popularity
from offchart._network import degrees, navigation, surfing
from offchart._network.nodes import PARTS, popularity_of_nodes
from offchart._network.power_law import FEWEST_DEGREES, FEWEST_NODES, fit_power_law
from offchart._network.result import Hub, Network, Surfing

Naming = Callable[[Ids], Sequence[str]]

PROBABILITY = 0.4
_HUBS = 10
_NEARLY_ALL = 0.9
_MOST_UNKNOWN = 0.05  # Of the nodes.

# A small world has short paths and tight clusters, each against a random graph. Without the last
# condition, a heap of separate cliques would pass.
_MOST_PATH_RATIO = 2
_LEAST_CLUSTERING_RATIO = 4
_LEAST_CONNECTED = 0.25


class _NodePopularity(NamedTuple):
    """Each node's popularity, NaN where it is not known, and its part of the long tail."""

    counts: NDArray[np.float64]
    parts: NDArray[np.int8] | None


def audit_network(
    name: str,
    graph: Neighbors,
    popularity: Popularity | None,
    *,
    popularity_name: str = "the log",
    naming: Naming | None = None,
    probability: float = PROBABILITY,
    exact: bool = False,
    seed: int = 0,
) -> tuple[Network, list[str]]:
    """Return a network's record, and notes whose subject it is.

    Args:
        popularity_name: Where the popularity comes from, for messages.
        naming: Gives the names of some ids, for the hubs.
        probability: The chance of being in the tail that `clicks_to_tail` asks for.
        exact: Measure every path, whatever the size.
    """
    notes: list[str] = []
    ids, links = _linked(graph, notes)
    placed = _node_popularity(ids, popularity, (popularity_name, graph.source.name), notes)
    in_degrees = column_sums(links, binary=True).astype(np.int64)
    out_degrees, known = np.diff(links.indptr), ~np.isnan(placed.counts)
    record = Network(
        name=name,
        nodes=len(ids),
        edges=links.nnz,
        mean_degree=share(links.nnz, len(ids)),
        never_linked=int(np.sum(in_degrees == 0)),
        dead_ends=int(np.sum(out_degrees == 0)),
        assortativity=degrees.assortativity(links, in_degrees),
        power_law=fit_power_law(in_degrees),
        popularity_correlation=correlation(in_degrees[known], placed.counts[known]),
        hubs=_hubs(ids, in_degrees, placed, naming),
        in_degree_counts=degrees.distribution(in_degrees),
        out_degree_counts=degrees.distribution(out_degrees),
        in_degrees=degrees.cumulative_distribution(in_degrees),
        out_degrees=degrees.cumulative_distribution(out_degrees),
        by_in_degree=degrees.by_in_degree(links, in_degrees, placed.counts),
        **_similarity(links_of(graph).similarities, out_degrees, placed.parts),
        **_navigation(links, exact, seed),
        **_surfing(links, placed.parts, probability, notes),
    )
    if record.surfing and popularity:
        assert placed.parts is not None
        tail_size = 1 - popularity.long_tail.mid_end / popularity.long_tail.items
        stuck = surfing.at_dead_end(links, placed.parts)
        reach = surfing.reach(record.surfing.graph, tail_size, stuck)
        record = record.model_copy(update={"reach": reach})
    if record.edges:
        notes += _caveats(record) + _degree_caveats(record, in_degrees)
    else:
        notes.append(warning("it has no edges, so nothing is measured."))
    return record, [remark(note, f"Network {name}") for note in notes]


def _linked(graph: Neighbors, notes: list[str]) -> tuple[Ids, csr_array]:
    """Return the ids at either end of an edge, and the graph of ones among them."""
    starts, targets, _ = links_of(graph)
    linked = np.diff(starts) > 0
    linked[targets] = True
    ids = graph.ids
    if not linked.all():
        notes.append(f"left out {counted(int(np.sum(~linked)), 'id')} with no link to another.")
        ids, starts = ids[linked], np.append(starts[:-1][linked], starts[-1])
        targets = (np.cumsum(linked, dtype=np.int32) - 1)[targets]
    return ids, csr(starts, targets, np.ones(len(targets)), len(ids))


def _node_popularity(
    ids: Ids, popularity: Popularity | None, names: tuple[str, str], notes: list[str]
) -> _NodePopularity:
    if popularity is None or not ids:
        return _NodePopularity(np.full(len(ids), np.nan), None)
    found, matching = match(popularity.ids, ids, noun="node", names=names)
    notes += matching
    known = found >= 0
    if not known.all():
        text = (
            f"{names[0]} gives no popularity for {counted(int(np.sum(~known)), 'node')} of "
            f"{len(ids):,}. They count as tail, and are left out of the correlation."
        )
        notes.append(warning(text) if np.mean(~known) > _MOST_UNKNOWN else text)
    return _NodePopularity(*popularity_of_nodes(ids, popularity))


def _similarity(
    weights: NDArray[np.float32], out_degrees: NDArray[Any], parts: NDArray[np.int8] | None
) -> dict[str, Any]:
    """Return the mean weight of all links, and of the hits' own, which a remedy changes most."""
    # An edge list with no weights is read with all of them 1.
    weighted = not (weights == 1).all()
    of_head = weights[:0] if parts is None else weights[np.repeat(parts == HEAD, out_degrees)]
    return {
        key: share(some.sum(dtype=np.float64), len(some)) if weighted else None
        for key, some in (("mean_similarity", weights), ("head_similarity", of_head))
    }


def _navigation(links: csr_array, exact: bool, seed: int) -> dict[str, Any]:
    nodes = links.shape[0]
    giant = navigation.giant_component(links)
    paths = navigation.shortest_paths(links, giant, exact=exact, seed=seed)
    clustering = navigation.clustering(links)
    random_path = math.log(nodes) / math.log(links.nnz / nodes) if links.nnz > nodes else None
    random_clustering = share(links.nnz, nodes**2)
    small_world = None
    if random_path and random_clustering and paths.mean and paths.connected:
        small_world = (
            paths.mean <= _MOST_PATH_RATIO * random_path
            and (clustering or 0) >= _LEAST_CLUSTERING_RATIO * random_clustering
            and paths.connected >= _LEAST_CONNECTED
        )
    return {
        "mean_path": paths.mean,
        "mean_path_interval": paths.interval,
        "sampled_sources": paths.sampled_sources,
        "connected_pairs": paths.connected,
        "diameter": paths.longest,
        "giant_component": int(giant.sum()),
        "giant_share": share(giant.sum(), nodes),
        "clustering": clustering,
        "random_path": random_path,
        "random_clustering": random_clustering,
        "small_world": small_world,
    }


def _surfing(
    links: csr_array, parts: NDArray[np.int8] | None, probability: float, notes: list[str]
) -> dict[str, Any]:
    fields: dict[str, Any] = dict.fromkeys(
        ("transitions", "clicks_to_tail", "clicks_to_tail_on_graph", "surfing")
    )
    if parts is None:
        return fields
    matrix = surfing.transition_matrix(links, parts)
    fields["transitions"] = [row if any(row) else [None] * 3 for row in matrix.tolist()]
    for part in np.flatnonzero(~matrix.any(axis=1)):
        reason = "has no out-links" if part in parts else "has no node in the network"
        also = ", and so are the clicks from it to the tail" * int(part == HEAD)
        notes.append(f"the {PARTS[part]} {reason}, so its transitions are undefined{also}.")
    if not matrix[HEAD].any():
        return fields
    chain = surfing.surf_chain(matrix, probability)
    walk = surfing.surf_graph(links, parts, probability)
    notes += [
        f"on the {where}, the chance of being in the tail does not reach {probability * 100:g}% "
        f"within {each.followed:,} clicks from the head."
        for where, each in (("three-state chain", chain), ("graph", walk))
        if each.clicks is None
    ]
    return fields | {
        "clicks_to_tail": chain.clicks,
        "clicks_to_tail_on_graph": walk.clicks,
        "surfing": Surfing(probability=probability, chain=chain.curve, graph=walk.curve),
    }


def _hubs(
    ids: Ids, in_degrees: NDArray[np.int64], placed: _NodePopularity, naming: Naming | None
) -> tuple[Hub, ...]:
    nodes = np.argsort(-in_degrees, kind="stable")[:_HUBS]
    nodes = nodes[in_degrees[nodes] > 0]
    names = naming(ids[nodes]) if naming else ids[nodes]
    return tuple(
        Hub(
            id=ids[node],
            name=name,
            in_degree=in_degrees[node],
            popularity=None if np.isnan(placed.counts[node]) else placed.counts[node],
            part=None if placed.parts is None else PARTS[placed.parts[node]],
        )
        for node, name in zip(nodes.tolist(), names, strict=True)
    )


def _caveats(network: Network) -> list[str]:
    """Say how each figure is limited, and why any is undefined."""
    not_weighted = network.mean_similarity is None
    caveats = {
        f"paths were measured from {network.sampled_sources or 0:,} sampled sources, so the mean "
        "path is an estimate and the diameter a lower bound. `offchart network --exact` measures "
        "them all.": network.sampled_sources,
        "some nodes cannot reach others. The mean path and the diameter are over the pairs that "
        "are connected.": network.giant_component < network.nodes,
        f"no link leads out of {counted(network.dead_ends, 'node')}. A surfer on the graph stays "
        "at such a dead end.": network.dead_ends,
        "its links have no weights, so their mean similarity is undefined.": not_weighted,
        "the mean degree is not above 1, so the random-graph path and the small-world verdict are "
        "undefined.": network.random_path is None,
    }
    return [caveat for caveat, applies in caveats.items() if applies]


def _degree_caveats(network: Network, in_degrees: NDArray[np.int64]) -> list[str]:
    """Say why any figure that rests on in-degrees is undefined, or means little."""
    full = in_degrees == in_degrees.max()
    if full.mean() >= _NEARLY_ALL:
        who = "every node" if full.all() else "nearly every node"
        fate = "are undefined" if full.all() else "mean little, or are undefined"
        return [
            f"{who} has {counted(in_degrees.max(), 'in-link')}, as inverting a top-k network gives "
            "by construction. So assortativity, the power law and the correlation of in-degree "
            f"with popularity {fate}."
        ]
    surfed = network.transitions is not None
    caveats = {
        "assortativity is undefined, since the in-degree is the same at the source, or at the "
        "target, of every edge.": network.assortativity is None,
        f"no power law was fitted. That takes {FEWEST_NODES} nodes with in-links, and "
        f"{FEWEST_DEGREES} different in-degrees among them.": network.power_law is None,
        "the correlation of in-degree with popularity is undefined, since one of them does not "
        "vary.": surfed and network.popularity_correlation is None,
    }
    return [caveat for caveat, applies in caveats.items() if applies]
