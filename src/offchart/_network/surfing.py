"""A surfer who starts at a hit and clicks links at random: Celma & Herrera (2008), 5.1.2.

The paper's surfer knows only which part of the long tail she is in. The one on the graph is at a
node, so she can be caught in a corner of hits that the average over the part hides.

If links ignored popularity, a few random clicks would end in the tail as often as the tail's share
of all items. A network's verdict sets the real chance against that share.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._evaluate.long_tail import HEAD, TAIL
from offchart._network.result import HitReach, Network, Shares

_CHAIN_CLICKS = 1000
_GRAPH_CLICKS = 100
_GRAPH_WORK = 300_000_000  # Clicks x edges.
_CLICKS_SHOWN = 20

_VERDICT_CLICKS = 5
_TRAPS_BELOW, _OPEN_FROM = 0.2, 0.5  # Of the tail's share of all items.


class SurferPath(NamedTuple):
    """The first click at which the tail is likely enough, the clicks followed, and their shares."""

    clicks: int | None
    followed: int
    curve: tuple[Shares, ...]


def transition_matrix(graph: csr_array, parts: NDArray[np.int8]) -> NDArray[np.float64]:
    """Return the paper's Table 2, with a row of zeros for a part that has no out-links.

    A row is the mean, over the part's nodes with out-links, of their shares of links per part.

    Args:
        graph: A graph of ones.
        parts: Shape (nodes,). 0, 1 or 2 for head, mid or tail.
    """
    out_degrees = np.diff(graph.indptr)
    shares = graph @ np.eye(3)[parts] / np.maximum(out_degrees, 1)[:, None]
    totals = np.array([shares[parts == part].sum(axis=0) for part in range(3)])
    linking = np.bincount(parts[out_degrees > 0], minlength=3)
    return np.asarray(totals / np.maximum(linking, 1)[:, None])


def surf_chain(transitions: NDArray[np.float64], probability: float) -> SurferPath:
    """Follow P(k) = P(0) M^k from the head. She stays in a part that has no out-links."""
    moves = transitions + np.diag(~transitions.any(axis=1))

    def states() -> Iterator[NDArray[Any]]:
        state = np.eye(3)[HEAD]
        while True:
            yield state
            state = state @ moves

    return _walk(states(), _CHAIN_CLICKS, probability)


def surf_graph(graph: csr_array, parts: NDArray[np.int8], probability: float) -> SurferPath:
    """Follow a random walk from a random head node with out-links. She stays at a dead end."""
    limit = int(np.clip(_GRAPH_WORK // graph.nnz, _CLICKS_SHOWN, _GRAPH_CLICKS))
    states = (np.bincount(parts, at_nodes, 3) for at_nodes in _whereabouts(graph, parts))
    return _walk(states, limit, probability)


def at_dead_end(graph: csr_array, parts: NDArray[np.int8]) -> float:
    """Return the chance that the clicks of the verdict end at a node with no links."""
    at_nodes = next(islice(_whereabouts(graph, parts), _VERDICT_CLICKS, None))
    return min(float(at_nodes[np.diff(graph.indptr) == 0].sum()), 1)


def reach(curve: Sequence[Shares], tail_size: float, stuck: float | None) -> HitReach | None:
    """Judge a network by its surfer on the graph. A catalogue with no tail gets no verdict."""
    if not tail_size:
        return None
    in_tail = curve[_VERDICT_CLICKS][TAIL]
    verdict: Literal["traps", "leans", "open"] = "leans"
    if in_tail < _TRAPS_BELOW * tail_size:
        verdict = "traps"
    elif in_tail >= _OPEN_FROM * tail_size:
        verdict = "open"
    return HitReach(
        verdict=verdict,
        clicks=_VERDICT_CLICKS,
        in_tail=in_tail,
        tail_size=tail_size,
        at_dead_end=stuck,
    )


def most_open(networks: Sequence[Network]) -> str | None:
    """Return the name of the network that leads to the tail most often. Ties go by name."""
    chances = [(-each.reach.in_tail, each.name) for each in networks if each.reach]
    return min(chances)[1] if chances else None


def _whereabouts(graph: csr_array, parts: NDArray[np.int8]) -> Iterator[NDArray[np.float64]]:
    """Yield the chance of being at each node, after 0, 1, 2, ... clicks."""
    out_degrees = np.diff(graph.indptr)
    per_link, stuck = 1 / np.maximum(out_degrees, 1), out_degrees == 0
    start = (parts == HEAD) & ~stuck
    state = start / start.sum()
    while True:
        yield state
        state = graph.T @ (state * per_link) + state * stuck


def _walk(states: Iterator[NDArray[Any]], limit: int, probability: float) -> SurferPath:
    curve: list[Shares] = []
    reached = None
    for click, state in enumerate(islice(states, limit + 1)):
        head, mid, tail = np.minimum(state, 1).tolist()
        curve.append((head, mid, tail))
        # Two links in five is 0.4, whichever way the sum was rounded.
        if reached is None and tail >= probability - 1e-12:
            reached = click
        if reached is not None and click >= _CLICKS_SHOWN:
            return SurferPath(reached, click, tuple(curve))
    return SurferPath(None, limit, tuple(curve[: _CLICKS_SHOWN + 1]))
