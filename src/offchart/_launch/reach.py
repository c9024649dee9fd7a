"""The second source, and the users that it finds for each new item."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, diags_array, eye_array, vstack
from scipy.sparse.csgraph import connected_components

from offchart._base.errors import InputError
from offchart._base.memory import check_memory
from offchart._base.reading import Reading, Source
from offchart._data.ids import Ids, match
from offchart._data.inputs.embeddings import Embeddings, read_embeddings
from offchart._data.interactions import Interactions, popularity
from offchart._data.neighbors import Neighbors, from_edges, links_of
from offchart._data.sparse import csr, entry_rows, pattern, reindex, row_pointers
from offchart._engine.blocks import map_threads, spans
from offchart._kernels.audience import offer_users
from offchart._kernels.heap import empty_heaps
from offchart._kernels.launch import strongest
from offchart._kernels.rows import rows_of
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import FittedModel, Neighborhoods, input_sources
from offchart._models.knn import knn_model
from offchart._models.product import SparseProduct
from offchart._models.protocol import ModelLike
from offchart._ranking.blocks import blocks_of, on_entries
from offchart._ranking.ranker import Ranker

# A recommender, an item network, or items' vectors: their ids with a matrix, or an .npz file.
SecondLike: TypeAlias = ModelLike | Neighbors | Embeddings | tuple[Sequence[str | int], ArrayLike]
# The same once it is read. Text is the SPEC of a model that is still to be fitted.
Second: TypeAlias = FittedModel | str | Neighbors | Embeddings
Mask = NDArray[np.bool_]

_LINKS, _MOST_STEPS = 20, 3
_CELLS = 4_000_000
_USERS_PER_SLOT = 4


def read_second(second: SecondLike, reading: Reading | None = None) -> Second:
    """Read the `second=` of a public function. `reading` is the log's."""
    if isinstance(second, Neighbors | Embeddings):
        return second
    is_npz = isinstance(second, str | PathLike) and Path(second).suffix.lower() == ".npz"
    if is_npz or isinstance(second, tuple):
        return read_embeddings(second)
    return as_model(second, reading)


def second_sources(second: Second | None) -> dict[str, Source]:
    """Return the file behind a second source, by its role in provenance."""
    if isinstance(second, Neighbors | Embeddings):
        return {"second": second.source}
    return input_sources(second=second)


def fit_second(
    second: Second, log: Interactions, seed: int, new: Ids | None = None
) -> FittedModel | Neighbors:
    """Fit a SPEC, or link the vectors of new items: by default, of those with no history."""
    if isinstance(second, Embeddings):
        return _nearest_played(second, log, new)
    return second if isinstance(second, Neighbors) else as_scorer(log, second, seed=seed)


def network_scorer(log: Interactions, graph: Neighbors) -> FittedModel:
    """Return item kNN over a network's links in both directions, even to items nobody has yet."""
    columns, notes = _nodes_of(log, graph.ids, graph.source)
    users = np.arange(len(log.user_ids), dtype=np.int32)
    history = rows_of(reindex(log.matrix, users, columns, len(graph.ids)), binary=True)
    product = SparseProduct(log.user_ids, graph.ids, history, rows_of(_both_ways(graph)))
    knn = Neighborhoods(graph, "items", False, product)
    return knn_model(graph.source.name, knn, [*graph.notes, *notes])


class Likelihoods(NamedTuple):
    """p(u|i) as a product that is never held whole: `weights @ users_of`, (items, users).

    Attributes:
        users_of: Its entries count as 1 where they are booleans.
    """

    weights: csr_array
    users_of: csr_array


class Reach(ABC):
    """What a second source says of some new items and of a ranker's users.

    Attributes:
        known: Shape (items,). Whether it has a link or a score for each item.
        placeable: Whether these lead to any user.
        direct: p(u|i) of the users that it scores for each item.
    """

    known: Mask
    placeable: Mask
    direct: Likelihoods

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self.notes: list[str] = []

    @abstractmethod
    def wider(self, lacking: NDArray[np.int64]) -> Iterator[Likelihoods]:
        """Yield ever wider circles of users, for the items whose `lacking` is still above 0."""

    @cached_property
    def history(self) -> csr_array:
        """Shape (the ranker's users, the log's items)."""
        log = self._ranker.train
        items = np.arange(len(log.item_ids), dtype=np.int32)
        return reindex(pattern(log.matrix), self._ranker.train_rows, items, len(items))

    @cached_property
    def listeners(self) -> csr_array:
        """Shape (the log's items, the ranker's users)."""
        return csr_array(self.history.T.tocsr())

    def _through_listeners(self, links: csr_array) -> Likelihoods:
        """Score a user by the summed links of their items. `links` is (items, the log's items)."""
        mass = links @ np.diff(self.listeners.indptr).astype(np.float64)
        return Likelihoods(_scaled(links, 1 / np.where(mass > 0, mass, 1)), self.listeners)


def reach_of(
    second: FittedModel | Neighbors, ranker: Ranker, new: Ids, due: NDArray[np.int64]
) -> Reach:
    """Return a second source's users for new items, which are due so many slots."""
    if isinstance(second, Neighbors):
        return _ByLinks(second, ranker, new)
    return _ByScores(second, ranker, new, due)


class _ByLinks(Reach):
    """The listeners of an item's neighbours, and then those of their neighbours."""

    def __init__(self, graph: Neighbors, ranker: Ranker, new: Ids) -> None:
        super().__init__(ranker)
        nodes, notes = _nodes_of(ranker.train, graph.ids, graph.source)
        self.notes += [*graph.notes, *notes]
        self._links, own = _both_ways(graph), graph.ids.find(new)
        self._in_log = np.full(len(graph.ids), -1, np.int32)
        heard = np.flatnonzero((nodes >= 0) & (np.diff(self.listeners.indptr) > 0))
        self._in_log[nodes[heard]] = heard
        everything = np.arange(len(graph.ids), dtype=np.int32)
        self._first = reindex(self._links, own, everything, len(graph.ids))
        _, islands = connected_components(self._links, directed=False)
        self.known = np.diff(self._first.indptr) > 0
        self.placeable = self.known & np.isin(islands[own], islands[self._in_log >= 0])
        self.direct = self._heard(self._first)

    def wider(self, lacking: NDArray[np.int64]) -> Iterator[Likelihoods]:
        walk, heard = self._first, (self._in_log >= 0).astype(np.float32)
        for _ in range(_MOST_STEPS):
            walk = _strongest_of(_scaled(walk, lacking > 0)) @ self._links
            # The closest may all be new themselves, so those with listeners are chosen apart.
            yield self._heard(_strongest_of(csr_array(walk @ diags_array(heard))))

    def _heard(self, links: csr_array) -> Likelihoods:
        rows = np.arange(links.shape[0], dtype=np.int32)
        return self._through_listeners(reindex(links, rows, self._in_log, self.listeners.shape[0]))


class _ByScores(Reach):
    """The users whom a recommender scores highest, and then those who share their items."""

    def __init__(
        self, scorer: FittedModel, ranker: Ranker, new: Ids, due: NDArray[np.int64]
    ) -> None:
        super().__init__(ranker)
        names = "the recommender", "the second source"
        self._rows, notes = match(ranker.user_ids, scorer.user_ids, noun="user", names=names)
        self.notes += [*scorer.notes, *notes]
        self._scorer, self._own = scorer, scorer.item_ids.find(new)
        wanted = (self._own >= 0) & (due > 0)
        depths = np.maximum(_USERS_PER_SLOT * due, _CELLS // max(wanted.sum(), 1))
        depths = depths.clip(1, len(ranker.user_ids))
        # Heaps of one pass are equally deep, so a far larger promise gets a pass of its own.
        passes = np.log(depths / depths.min(initial=len(ranker.user_ids))) // np.log(8)
        scores = csr_array((len(new), len(ranker.user_ids)), dtype=np.float32)
        for each in np.unique(passes[wanted]):
            items = np.flatnonzero(wanted & (passes == each))
            scores += self._best_users(items, int(depths[items].max()))
        self.known = self.placeable = np.diff(scores.indptr) > 0
        self.direct = Likelihoods(eye_array(len(new), dtype=np.float32, format="csr"), scores)

    def wider(self, lacking: NDArray[np.int64]) -> Iterator[Likelihoods]:
        theirs = _strongest_of(_scaled(self.direct.users_of, lacking > 0)) @ self.history
        rarity = 1 / np.sqrt(np.maximum(popularity(self._ranker.train), 1))
        yield self._through_listeners(_strongest_of(csr_array(theirs @ diags_array(rarity))))

    def _best_users(self, items: NDArray[np.intp], depth: int) -> csr_array:
        job = f"Finding {depth:,} users for each of {len(items):,} new items"
        check_memory(40 * len(items) * depth, job, "Launch fewer at once.")
        best, ties = empty_heaps(len(items), depth)
        heap_of = np.full(len(self._scorer.item_ids), -1, np.int32)
        heap_of[self._own[items]] = np.arange(len(items))
        tie_ranks = self._ranker.user_ids.tie_rank
        ranks = np.append(tie_ranks, np.int32(-1))[self._rows]
        for rows, block in blocks_of(self._scorer).map(partial(on_entries, _as_is)):
            nobody = rows_of(csr_array(block.shape), binary=True)
            scores = block.indptr.astype(np.int64), block.indices, block.data.astype(np.float64)
            offer_users(*scores, ranks[rows], nobody, heap_of, best, ties)
        found = ties >= 0
        lowest = best.min(axis=1, where=found, initial=np.inf, keepdims=True)
        spread = best.max(axis=1, where=found, initial=0, keepdims=True) - np.minimum(lowest, 0)
        # Scores that reach 0 or below are moved up, so that each is a share and keeps its order.
        moved = np.where(lowest > 0, 0, np.where(spread > 0, spread, 1) / 1000 - lowest)
        shares = np.where(found, np.where(found, best, 0) + moved, 0)
        shares /= np.where(found.any(axis=1), shares.sum(axis=1), 1)[:, None]
        pairs = items[np.nonzero(found)[0]], np.argsort(tie_ranks)[ties[found]]
        shape = len(self._own), len(tie_ranks)
        return csr_array((shares[found].astype(np.float32), pairs), shape=shape)


def _as_is(rows: NDArray[np.intp], scores: csr_array) -> tuple[NDArray[np.intp], csr_array]:
    return rows, scores


def _nodes_of(log: Interactions, ids: Ids, source: Source) -> tuple[NDArray[np.int32], list[str]]:
    return match(ids, log.item_ids, noun="item", names=(source.name, log.source.name))


def _both_ways(graph: Neighbors) -> csr_array:
    if links_of(graph).similarities.min(initial=0) < 0:
        raise InputError(f"{graph.source.name} has negative weights. Give similarities from 0 up.")
    links = graph.matrix
    return csr_array(links.maximum(links.T).tocsr())


def _scaled(matrix: csr_array, factors: NDArray[Any]) -> csr_array:
    """Return a matrix with each row multiplied by a factor, and emptied where that is 0."""
    return csr_array(diags_array(factors.astype(np.float64)) @ matrix).astype(np.float32)


def _strongest_of(matrix: csr_array) -> csr_array:
    """Return each row's few highest entries, as shares of the highest."""
    best, places = empty_heaps(matrix.shape[0], _LINKS)
    starts, _, values = rows_of(matrix)
    strongest(starts, values, best, places)
    found = places >= 0
    columns = matrix.indices[(starts[:-1, None] + places)[found]]
    shares = best[found] / np.repeat(best.max(axis=1), found.sum(axis=1))
    return csr(row_pointers(found.sum(axis=1)), columns, shares.astype(np.float32), matrix.shape[1])


def _nearest_played(embeddings: Embeddings, log: Interactions, new: Ids | None) -> Neighbors:
    """Link each new item to the items with a history that are nearest to it by cosine."""
    ids, vectors = embeddings.ids, embeddings.vectors
    found, notes = _nodes_of(log, ids, embeddings.source)
    is_played = np.bincount(found[found >= 0], minlength=len(ids)) > 0
    is_new = ~is_played if new is None else new.find(ids) >= 0
    sources, targets = np.flatnonzero(is_new), np.flatnonzero(is_played & ~is_new)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    played = units[targets].T.copy()

    def nearest(rows: slice) -> csr_array:
        cosines = units[sources[rows]] @ played
        best, places = empty_heaps(len(cosines), _LINKS)
        strongest(np.arange(len(cosines) + 1) * len(targets), cosines.ravel(), best, places)
        kept = places >= 0
        return csr(row_pointers(kept.sum(axis=1)), targets[places[kept]], best[kept], len(ids))

    blocks = spans(len(sources), max(4 * _CELLS // max(len(targets), 1), 1))
    links = vstack([csr_array((0, len(ids))), *map_threads(nearest, blocks)], format="csr")
    graph = from_edges(ids, sources[entry_rows(links.indptr)], links.indices, links.data)
    return replace(graph, notes=(*embeddings.notes, *notes), source=embeddings.source)
