"""A leak too mild to show in hits: lists that follow kNN on the log and the test set together.

The first places of a kNN model's lists depend on the very rows that it was fitted on. A better
model, or one that knows trends, is about as far from kNN with the test rows as from kNN without
them. Only one that has seen those rows shares their noise.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from offchart._base.words import percent
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, popularity
from offchart._data.sparse import column_sums, csr, entry_rows, reindex, row_pointers
from offchart._engine.blocks import map_blocks
from offchart._models.fitted import FittedModel

# A larger log is not checked, so that the check never costs much beside an audit.
_MOST_PAIRS = 1_000_000
_SAMPLE, _FEWEST_LISTS = 100, 30
_DEPTH, _SHORTEST = 10, 5
_NEIGHBORS = 10, 20, 30, 50, 100, 200, 500
_FEWEST_USERS_A_PAGE = 5
# The share of places that differ from kNN's: at most this with the test rows, and in each control
# at least so many times as large, and at least this much larger.
_MOST_APART, _LEAST_RATIO, _LEAST_GAP = 0.15, 2.0, 0.08

_Positions = NDArray[Any]
# Takes a log's matrix and some owners of lists. Yields their scores under each form of kNN.
_References = Callable[[csr_array, _Positions], Iterator[csr_array]]


def follows_test_rows(
    model: FittedModel, train: Interactions, test: Interactions, *, of_pages: bool = False
) -> str | None:
    """Return a sentence if lists are much closer to kNN with the test rows than without them.

    Args:
        of_pages: Whether the model's users are items, and its lists their links.
    """
    # Beside a small log, a large test set would bring kNN much closer to any good model.
    if not 2 * test.matrix.nnz <= train.matrix.nnz <= _MOST_PAIRS:
        return None
    owners, lists, barred = _sample(model, train, of_pages=of_pages)
    if len(owners) < _FEWEST_LISTS:
        return None
    references: _References = _item_similarities
    if not of_pages:
        new = test.user_ids.labels[train.user_ids.find(test.user_ids) < 0]
        everyone = Ids(np.r_[train.user_ids.labels, new]) if len(new) else train.user_ids
        references = partial(_user_knn_scores, everyone.tie_rank)
    apart = partial(_apart, references, owners, lists, barred, len(train.item_ids))
    users = _positions(train.user_ids, test.user_ids)[entry_rows(test.matrix.indptr)]
    items = _positions(train.item_ids, test.item_ids)[test.matrix.indices]
    both = _with_pairs(train, users, items)
    if (whole := apart(both)) > _MOST_APART:
        return None
    least = max(_LEAST_RATIO * whole, whole + _LEAST_GAP)
    if (alone := apart(_with_pairs(train, users[:0], items[:0]))) < least:
        return None
    # Dealt to other users, the test rows still hold every trend.
    random = np.random.default_rng(0)
    if apart(_with_pairs(train, random.permutation(users), items)) < least:
        return None
    # Where whole histories leave little to chance, kNN on them comes close to any good model. It
    # then does so with half of the users too.
    kept = random.random(both.shape[0]) < 0.5
    if not of_pages:
        kept[owners] = True
    half = reindex(
        both,
        np.where(kept, np.arange(len(kept)), -1).astype(np.int32),
        np.arange(both.shape[1], dtype=np.int32),
        both.shape[1],
    )
    if apart(half) < least:
        return None
    return (
        f"Its {'links' if of_pages else 'lists'} agree in {percent(1 - whole, 0)} of their first "
        f"places with {'item' if of_pages else 'user'} kNN on the log and the test data together, "
        f"and in only {percent(1 - alone, 0)} with kNN on the log alone."
    )


def _sample(
    model: FittedModel, train: Interactions, *, of_pages: bool
) -> tuple[_Positions, list[_Positions], list[_Positions]]:
    """Return some users or pages, their first items and what they cannot get, in the log's ids.

    Items that the log lacks are left out, since a model may know those from their content.
    """
    ids = train.item_ids if of_pages else train.user_ids
    rows = model.user_ids.find(ids)
    usable = rows >= 0
    if of_pages:
        usable &= popularity(train) >= _FEWEST_USERS_A_PAGE
    chosen = np.flatnonzero(usable)
    chosen = chosen[np.argsort(ids.tie_rank[chosen])[:_SAMPLE]]
    in_log, starts = train.item_ids.find(model.item_ids), train.matrix.indptr
    owners, lists, barred = [], [], []
    wanted = [rows[chosen].astype(np.intp)] if len(chosen) else []
    blocks = list(map_blocks(_scores, model, wanted, opens=model.paths))
    block: Any = blocks[0] if blocks else None
    for at, owner in enumerate(chosen):
        items, scores = _row(block, at) if issparse(block) else (slice(None), block[at])
        own = np.r_[owner] if of_pages else train.matrix.indices[starts[owner] : starts[owner + 1]]
        ranked = in_log[items][np.argsort(-scores, kind="stable")]
        ranked = ranked[(ranked >= 0) & ~np.isin(ranked, own)][:_DEPTH]
        if len(ranked) >= _SHORTEST:
            owners.append(owner)
            lists.append(ranked)
            barred.append(own)
    return np.array(owners, np.intp), lists, barred


def _scores(model: FittedModel, rows: NDArray[np.intp]) -> Any:
    return model.scores(rows)


def _row(matrix: csr_array, at: int) -> tuple[Any, Any]:
    span = slice(matrix.indptr[at], matrix.indptr[at + 1])
    return matrix.indices[span], matrix.data[span]


def _positions(known: Ids, other: Ids) -> NDArray[np.int32]:
    """Return the position of each of the other ids, with new ones after the known."""
    found = known.find(other)
    return np.where(found >= 0, found, len(known) + np.cumsum(found < 0, dtype=np.int32) - 1)


def _with_pairs(train: Interactions, users: NDArray[Any], items: NDArray[Any]) -> csr_array:
    users, items = np.r_[entry_rows(train.matrix.indptr), users], np.r_[train.matrix.indices, items]
    matrix = csr_array((np.ones(len(users), np.float32), (users, items)))
    matrix.data[:] = 1
    return matrix


def _apart(
    references: _References,
    owners: _Positions,
    lists: list[_Positions],
    barred: list[_Positions],
    known_items: int,
    log: csr_array,
) -> float:
    """Return the share of a list's top p that the closest form of kNN has outside its own top p.

    It is a mean over the lists and over every p. At one p alone, a catalogue of clusters of that
    size would let more rows bring kNN much closer to any good model.
    """
    shares, scores = [], np.zeros(log.shape[1])
    for reference in references(log, owners):
        total = 0.0
        for at, (listed, own) in enumerate(zip(lists, barred, strict=True)):
            items, values = _row(reference, at)
            scores[items], scores[own], scores[known_items:] = values, 0, 0
            size = len(listed)
            best = np.partition(np.r_[scores[items], np.zeros(size)], -size)[-size:]
            # An item that ties with the p-th, but for rounding, is inside.
            outside = scores[listed] < np.sort(best)[::-1, None] * (1 - 1e-4)
            total += np.mean(np.tril(outside).sum(axis=1) / np.arange(1, size + 1))
            scores[items] = 0
        shares.append(total / len(lists))
    return min(shares)


def _user_knn_scores(ties: NDArray[Any], log: csr_array, users: _Positions) -> Iterator[csr_array]:
    shared, norms = (log @ log[users].T).T.tocsr(), np.sqrt(np.diff(log.indptr))
    nearest = []
    for at, user in enumerate(users):
        others, counts = _row(shared, at)
        cosines = np.where(others == user, 0, counts / norms[others]).astype(np.float32)
        order = np.lexsort((ties[others], -cosines))[: _NEIGHBORS[-1]]
        nearest.append((others[order], cosines[order]))
    for k in _NEIGHBORS:
        rows, weights = ([each[:k] for each in side] for side in zip(*nearest, strict=True))
        starts = row_pointers(np.array([*map(len, rows)]))
        yield csr(starts, np.concatenate(rows), np.concatenate(weights), log.shape[0]) @ log


def _item_similarities(log: csr_array, pages: _Positions) -> Iterator[csr_array]:
    """Yield the shared users, the cosine and the Jaccard index, each up to a factor a page."""
    shared, users = log[:, pages].T.tocsr() @ log, column_sums(log)
    of_page, of_target = users[pages][entry_rows(shared.indptr)], users[shared.indices]
    for divisor in 1, np.sqrt(of_target), of_page + of_target - shared.data:
        yield csr(shared.indptr, shared.indices, shared.data / divisor, log.shape[1])
