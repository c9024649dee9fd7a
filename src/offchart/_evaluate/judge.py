"""Measure lists against a catalogue and, where there is one, a test log."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import counted
from offchart._core.ids import match
from offchart._core.interactions import Interactions, PopularityBy
from offchart._core.interactions import popularity as popularity_of
from offchart._evaluate.exposure import entropy, evenness, share
from offchart._evaluate.long_tail import TAIL, Popularity, parts_of, rank_items
from offchart._evaluate.records import Recommender
from offchart._kernels.tally import EFD, EPC, FULL, HEAD, MEASURES, NDCG, SERVED, tally_lists
from offchart._ranking.ranker import Ranker
from offchart._rerankers.protocol import Fix


@dataclass(frozen=True)
class Tally:
    """All that is kept of one set of lists.

    Attributes:
        hits: Shape (judged users,).
        counts: Shape (2, catalogue + 1). Each item's slots and hits, then those of all others.
        totals: Shape (MEASURES,). The tally kernel's measures, summed over users.
        measures: Shape (judged users, MEASURES) if detail was asked for, else of no rows.
    """

    hits: NDArray[np.int32]
    counts: NDArray[np.int64]
    totals: NDArray[np.float64]
    measures: NDArray[np.float64]

    @property
    def slots(self) -> NDArray[np.int64]:
        """Shape (catalogue,). How many lists hold each item."""
        return self.counts[0, :-1]

    @property
    def item_hits(self) -> NDArray[np.int64]:
        """Shape (catalogue,). How many lists hold each item rightly."""
        return self.counts[1, :-1]


class Judge:
    """Judges lists on the users of the test log, or of the training log where there is none.

    The catalogue is the items of the training log. Other items keep their slots and can be hits.
    They count as tail, with no listeners, and never toward coverage or evenness.

    Attributes:
        user_ids: The judged users. `rows` is their place in the log that they come from, and
            `train_rows` their place in the training log, or -1.
        popularity: The long tail of the training log, or of the log that it was split from.
        parts: Shape (catalogue,). Each item's part of that long tail.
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
        counts = popularity_of(train, popularity_by)
        self.popularity = popularity or rank_items(train.item_ids, counts)
        self._judged = test or train
        self.user_ids = self._judged.user_ids
        self.rows = np.arange(len(self.user_ids))
        self.train_rows = train.user_ids.find(self.user_ids)
        self.places = self.popularity.ids.find(train.item_ids)
        self.parts = self.popularity.parts[self.places]
        # Hits are placed by training data alone. In a log that is then split, an item that is
        # rare enough for the tail can hardly be on both sides, and so could hardly be a hit.
        self._known = parts_of(counts, self.popularity.long_tail, train.item_ids.tie_rank) != TAIL

    def only(self, users: NDArray[np.bool_]) -> "Judge":
        """Return the judge of some of this one's users."""
        judge = copy(self)
        judge.user_ids, judge.rows = self.user_ids[users], self.rows[users]
        judge.train_rows = self.train_rows[users]
        return judge

    def rows_in(self, ranker: Ranker) -> NDArray[np.int32]:
        """Return each judged user's row in a ranker, or -1."""
        if ranker.user_ids is self.train.user_ids:
            return self.train_rows
        names = "the recommender", self._judged._source.name
        found, _ = match(ranker.user_ids, self._judged.user_ids, noun="user", names=names)
        return found[self.rows]

    def evaluate(
        self, ranker: Ranker, fixes: Sequence[Fix | None] = (None,), *, detail: bool = False
    ) -> list[Tally]:
        """Tally the lists of each fix, scoring each block of users once for all of them.

        With `detail`, the tally of the plain lists keeps each user's measures.
        """
        rows = self.rows_in(ranker)
        judged = np.full(len(ranker.user_ids), -1)
        judged[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        spans, test_items = self._test_spans()
        discounts = 1 / np.log2(np.arange(self.n) + 2)
        tables = test_items, self._facts(ranker), self._novelty(), discounts
        tallies = [self._empty_tally(detail and fix is None) for fix in fixes]
        # Users come in this judge's order, so that sums do not depend on the scorer's.
        for block, tops in ranker.blocks(fixes, rows[rows >= 0].astype(np.intp)):
            users = judged[block]
            own_spans = spans[users]
            for tally, top in zip(tallies, tops, strict=True):
                lists = np.ascontiguousarray(top.items, np.int32)
                hits, measures = tally_lists(lists, own_spans, *tables, tally.counts, tally.totals)
                tally.hits[users] = hits
                if len(tally.measures):
                    tally.measures[users] = measures
        return tallies

    def metrics(self, name: str, tally: Tally) -> Recommender:
        """Return the metrics of a tally. A user with no list counts 0."""
        users, slots = len(self.rows), int(tally.counts[0].sum())
        means = tally.totals / users
        covered = int(np.count_nonzero(tally.slots))
        in_top = self.popularity.ranks[self.places] < self.popularity.long_tail.top_items
        head, mid, tail = (share(each, slots) for each in tally.totals[HEAD:])
        tested = self.test is not None
        hits = int(tally.hits.sum())
        return Recommender(
            name=name,
            precision=hits / (self.n * users) if tested else None,
            recall=self.recalls(tally).mean() if tested else None,
            ndcg=means[NDCG] if tested else None,
            epc=means[EPC],
            evenness=evenness(tally.slots),
            catalog_coverage=covered / len(tally.slots),
            user_coverage=means[SERVED],
            mean_popularity=share(int(tally.slots @ self.train._listeners), slots),
            efd=means[EFD],
            entropy=entropy(tally.slots),
            users=users,
            covered_items=covered,
            correct_items=int(np.count_nonzero(tally.item_hits)) if tested else None,
            top_share=share(tally.slots[in_top].sum(), slots),
            head_share=head,
            mid_share=mid,
            tail_share=tail,
            tail_hit_share=share(hits - tally.item_hits[self._known].sum(), hits),
        )

    def recalls(self, tally: Tally) -> NDArray[np.float64]:
        """Return the share of each judged user's test items that their list holds."""
        return np.asarray(tally.hits / np.diff(self._judged.matrix.indptr)[self.rows])

    def remarks(self, tally: Tally) -> list[str]:
        """Return notes on missing and short lists, and on the metrics that they leave undefined."""
        users, served, full = len(self.rows), int(tally.totals[SERVED]), int(tally.totals[FULL])
        notes = []
        if served < users:
            notes.append(
                f"No list for {users - served:,} of {counted(users, 'user')}: each counts 0."
            )
        if full < served:
            notes.append(f"Fewer than {self.n} items in {counted(served - full, 'list')}.")
        if not tally.slots.any():
            notes.append("No item of the catalogue is listed, so its exposure is undefined.")
        elif self.test is not None and not tally.hits.any():
            notes.append("No list holds a test item, so the tail's share of hits is undefined.")
        return notes

    def _test_spans(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """Return where each judged user's test items begin and end, and all the test items."""
        if self.test is None:
            return np.zeros((len(self.rows), 2), np.int64), np.empty(0, np.int32)
        starts = self.test.matrix.indptr.astype(np.int64)
        spans = np.column_stack([starts[self.rows], starts[self.rows + 1]])
        return spans, self.test.matrix.indices.astype(np.int32, copy=False)

    def _facts(self, ranker: Ranker) -> NDArray[np.int32]:
        """Return all that the tally needs of each of a ranker's items, side by side in memory."""
        places, tested = ranker.train_items, self._judged.item_ids.find(ranker.item_ids)
        parts = np.where(places < 0, TAIL, self.parts[places])
        return np.column_stack([places, tested, parts, ranker.listeners]).astype(np.int32)

    def _novelty(self) -> NDArray[np.float64]:
        """Return the worth of each number of listeners to EPC and to EFD, where 0 is the fewest."""
        known = self.train._listeners
        listeners = np.arange(known.max() + 1)
        surprise = np.log2(self.train.matrix.nnz / np.maximum(listeners, known.min()))
        return np.column_stack([1 - listeners / len(self.train.user_ids), surprise])

    def _empty_tally(self, detail: bool) -> Tally:
        users = len(self.rows)
        return Tally(
            hits=np.zeros(users, np.int32),
            counts=np.zeros((2, len(self.parts) + 1), np.int64),
            totals=np.zeros(MEASURES),
            measures=np.zeros((users if detail else 0, MEASURES)),
        )
