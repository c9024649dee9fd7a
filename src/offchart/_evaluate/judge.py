"""What lists are judged against: a catalogue, some users and, where there is one, a test log."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from offchart._core.ids import Ids, match
from offchart._core.interactions import Interactions, PopularityBy
from offchart._core.interactions import popularity as popularity_of
from offchart._evaluate.long_tail import Popularity, parts_of, rank_items


class Judge:
    """The users of the test log, or of the training log where there is none, and the catalogue.

    The catalogue is the items of the training log. Other items keep their slots and can be hits.
    They have no listeners, are in no part of the long tail, and add to no coverage or evenness.

    Attributes:
        user_ids: The judged users. `rows` is their place in the log that they come from, and
            `train_rows` their place in the training log, or -1.
        item_ids: The catalogue, which the next five arrays follow.
        listeners: Each item's distinct users in the training log.
        places: Each item's position in `popularity`.
        parts: Each item's part of that long tail: head, mid or tail.
        training_parts: Each item's part if the training log alone ranks it.
        in_top: Whether each item is among the most popular 1%.
        popularity: The long tail of the training log, or of the log that it was split from.
    """

    def __init__(
        self,
        train: Interactions,
        test: Interactions | None,
        *,
        n: int = 10,
        popularity: Popularity | None = None,
        popularity_by: PopularityBy = "users",
    ) -> None:
        self.train, self.test, self.n = train, test, n
        self._judged = test or train
        self.user_ids = self._judged.user_ids
        self.rows = np.arange(len(self.user_ids))
        self.train_rows = train.user_ids.find(self.user_ids)

        counts = popularity_of(train, popularity_by)
        self.popularity = popularity or rank_items(train.item_ids, counts)
        long_tail = self.popularity.long_tail
        self.item_ids, self.listeners = train.item_ids, popularity_of(train)
        self.places = self.popularity.ids.find(self.item_ids)
        self.parts = self.popularity.parts[self.places]
        self.training_parts = parts_of(counts, long_tail, self.item_ids.tie_rank)
        self.in_top = self.popularity.ranks[self.places] < long_tail.top_items
        # For each item of the test log, its position in the catalogue or -1.
        self.test_places = self.item_ids.find(self._judged.item_ids)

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
        names = "the recommender", self._judged.source.name
        found, _ = match(user_ids, self._judged.user_ids, noun="user", names=names)
        return found[self.rows]

    def positions_of(self, item_ids: Ids) -> NDArray[np.int32]:
        """Return each item's position in the catalogue and in the test log: shape (items, 2)."""
        return np.column_stack([self.item_ids.find(item_ids), self._judged.item_ids.find(item_ids)])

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
