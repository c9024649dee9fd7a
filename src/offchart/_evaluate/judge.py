"""What lists are judged against: a catalogue, some users and, where there is one, a test log."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids, match
from offchart._data.interactions import Interactions, PopularityBy
from offchart._data.interactions import popularity as popularity_of
from offchart._data.sparse import csr, entry_rows, row_pointers
from offchart._evaluate.long_tail import TAIL, Popularity, parts_of, rank_items, top_end
from offchart._ranking.allowed import EVERYTHING, Allowed
from offchart._ranking.lists import union


class Judge:
    """The users of the test log, or of the training log where there is none, and the catalogue.

    The catalogue is the items that may be shown: those of the training log, or of the user's own
    catalogue, whose new items are in the tail. Other items keep their slots and can be hits.
    They have no listeners, are in no part of the long tail, and add to no coverage or evenness.

    Attributes:
        test: The test log, without the pairs that may not be shown. That can leave a row empty.
        user_ids: The judged users. `rows` is their place in the log that they come from, and
            `train_rows` their place in the training log, or -1.
        item_ids: The catalogue, which the next five arrays follow.
        listeners: Each item's distinct users in the training log.
        places: Each item's position in `popularity`.
        parts: Each item's part of that long tail: head, mid or tail.
        training_parts: Each item's part if the training log alone ranks it.
        in_top: Whether each item is among the most popular 1%.
        popularity: The long tail of the training log, or of the log that it was split from,
            followed by the new items.
        history_parts: The part of each item of the training log, even of one that is excluded.
    """

    def __init__(
        self,
        train: Interactions,
        test: Interactions | None,
        *,
        n: int = 10,
        popularity: Popularity | None = None,
        popularity_by: PopularityBy = "users",
        allowed: Allowed = EVERYTHING,
    ) -> None:
        self.train, self.n, self.allowed = train, n, allowed
        self.test = test and _allowed_pairs(test, allowed)
        self.judged_log = test or train
        self.user_ids = self.judged_log.user_ids
        self.rows = np.arange(len(self.user_ids))
        self.train_rows = train.user_ids.find(self.user_ids)

        counts = popularity_of(train, popularity_by)
        self.item_ids = _catalogue(train.item_ids, allowed)
        ranked = popularity or rank_items(train.item_ids, counts)
        self.popularity = _with_new_items(ranked, self.item_ids)
        long_tail = self.popularity.long_tail
        in_train = train.item_ids.find(self.item_ids)
        self.listeners = np.append(popularity_of(train), 0)[in_train]
        self.places = self.popularity.ids.find(self.item_ids)
        self.parts = self.popularity.parts[self.places]
        self.history_parts = ranked.parts[ranked.ids.find(train.item_ids)]
        training_parts = parts_of(counts, long_tail, train.item_ids.tie_rank)
        self.training_parts = np.append(training_parts, np.int8(TAIL))[in_train]
        self.in_top = self.popularity.ranks[self.places] < top_end(ranked)
        # For each item of the test log, its position in the catalogue or -1.
        self.test_places = self.item_ids.find(self.judged_log.item_ids)

    def only(self, users: NDArray[np.bool_]) -> "Judge":
        """Return the judge of some of this one's users."""
        judge = copy(self)
        judge.user_ids, judge.rows = self.user_ids[users], self.rows[users]
        judge.train_rows = self.train_rows[users]
        return judge

    def rows_in(self, user_ids: Ids) -> NDArray[np.int32]:
        """Return each judged user's position among a recommender's users, or -1."""
        if user_ids is self.train.user_ids:
            return self.train_rows
        names = "the recommender", self.judged_log.source.name
        found, _ = match(user_ids, self.judged_log.user_ids, noun="user", names=names)
        return found[self.rows]

    def positions_of(self, item_ids: Ids) -> NDArray[np.int32]:
        """Return each item's position in the catalogue and in the test log: shape (items, 2)."""
        return np.column_stack(
            [self.item_ids.find(item_ids), self.judged_log.item_ids.find(item_ids)]
        )

    def test_spans(self) -> NDArray[np.int64]:
        """Return where each judged user's entries of the test matrix begin and end."""
        if self.test is None:
            return np.zeros((len(self.rows), 2), np.int64)
        starts = self.test.matrix.indptr.astype(np.int64)
        return np.column_stack([starts[self.rows], starts[self.rows + 1]])

    def test_items(self) -> NDArray[np.int32]:
        """Return the item of each entry of the test matrix."""
        if self.test is None:
            return np.empty(0, np.int32)
        return np.asarray(self.test.matrix.indices, np.int32)


def _catalogue(trained: Ids, allowed: Allowed) -> Ids:
    """Return the items of the log that may be shown, followed by the new ones."""
    ids = trained if allowed.catalog is None else union(trained, allowed.catalog)
    shown = allowed.items(ids)
    return ids if shown.all() else ids[shown]


def _with_new_items(ranked: Popularity, catalogue: Ids) -> Popularity:
    ids = union(ranked.ids, catalogue)
    new = len(ids) - len(ranked.ids)
    if not new:
        return ranked
    return replace(
        ranked,
        ids=ids,
        counts=np.pad(ranked.counts, (0, new)),
        ranks=np.append(ranked.ranks, np.arange(len(ranked.ids), len(ids), dtype=np.int32)),
        parts=np.pad(ranked.parts, (0, new), constant_values=TAIL),
    )


def _allowed_pairs(test: Interactions, allowed: Allowed) -> Interactions:
    """Drop the test pairs that no list may hold. Every user stays, since each still gets a list."""
    if allowed.catalog is None and allowed.excluded is None:
        return test
    matrix = test.matrix
    kept = allowed.items(test.item_ids)[matrix.indices]
    if (barred := allowed.barred_pairs(test.user_ids, test.item_ids)).nnz:
        kept &= ~barred[entry_rows(matrix.indptr), matrix.indices]
    starts = row_pointers(kept)[matrix.indptr]
    matrix = csr(starts, matrix.indices[kept], matrix.data[kept], matrix.shape[1])
    return replace(test, matrix=matrix, _times=None)
