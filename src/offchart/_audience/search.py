"""The inverted task: the best users for each item, by p(u|i). Vargas & Castells (2014), eq. 14.

With no cap on users, one pass over the scores gives the exact answer. With one, pairs are taken
greedily by p(u|i), and each further pass brings the best users who still have room to the items
that still have. A last pass fills whatever can be filled, a block of users at a time.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._audience.offsets import Offsets, standardised
from offchart._base.errors import option
from offchart._base.memory import check_memory
from offchart._base.notes import warning
from offchart._base.reading import Source
from offchart._base.words import counted
from offchart._data.ids import Ids, inverse
from offchart._data.sparse import entry_places, entry_rows, pattern, row_pointers
from offchart._data.tables.output import Columns, Tabular
from offchart._kernels.audience import offer_users, take_greedily
from offchart._kernels.heap import empty_heaps
from offchart._kernels.rows import rows_of
from offchart._ranking.ranker import Ranker

_PASSES = 6
_PAIRS_PER_PASS = 4_000_000
_MOST_NEGATIVE = 0.1


class Pairs(NamedTuple):
    """Users, items and their scores, each of shape (pairs,)."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    scores: NDArray[np.float64]

    def at(self, which: NDArray[Any]) -> "Pairs":
        return Pairs(self.users[which], self.items[which], self.scores[which])


@dataclass(frozen=True, eq=False, repr=False)
class Audience(Tabular):
    """Each item's users. As a table it is `item,user,rank,score`, the score being p(u|i).

    Attributes:
        notes: What was assumed, skipped or left short.
        sources: The files that it was made from, by their role.
    """

    _user_ids: Ids
    _item_ids: Ids
    _pairs: Pairs
    notes: tuple[str, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Audience({counted(len(self._pairs.items), 'pair')})"

    def _columns(self) -> Columns:
        return {
            "item": self._item_ids.column(self._pairs.items),
            "user": self._user_ids.column(self._pairs.users),
            "rank": entry_places(row_pointers(np.bincount(self._pairs.items))) + 1,
            "score": self._pairs.scores,
        }


def find_audience(
    ranker: Ranker,
    wanted: NDArray[np.bool_],
    per_item: int,
    max_per_user: int | None,
    *,
    within_user: bool = False,
) -> Audience:
    """Return up to `per_item` users for each wanted item, and no user more than `max_per_user`."""
    search = _Search(ranker, wanted, per_item, max_per_user, within_user)
    for _ in range(_PASSES):
        if not search.take_best():
            break
    else:
        search.take_rest()
    pairs = search.taken
    if not within_user and not ranker.scorer.knn and search.offsets.decided(pairs.users):
        text = (
            "Some users score every item higher than others do, and would fill every audience. So "
            f"each user's scores were standardised, as {option('within_user')} does."
        )
        ranker.notes.append(warning(text))
        return find_audience(ranker, wanted, per_item, max_per_user, within_user=True)
    pairs = pairs.at(
        np.lexsort((ranker.user_ids.tie_rank[pairs.users], -pairs.scores, pairs.items))
    )
    notes = list(ranker.notes)
    if search.likelihood.exponential and not within_user:
        notes.append("Many scores are negative, so p(u|i) is each item's softmax over users.")
    sizes = np.bincount(pairs.items, minlength=len(wanted))[wanted]
    if short := int((sizes < per_item).sum()):
        empty = f", and {(sizes == 0).sum():,} of them none" * (not sizes.all())
        text = (
            f"{counted(short, 'item')} got fewer than {counted(per_item, 'user')}{empty}: "
            "no other user with a score"
            f"{' and with room' * bool(max_per_user)} was left."
        )
        notes.append(warning(text))
    scored = pairs._replace(scores=search.likelihood.of(pairs))
    return Audience(ranker.user_ids, ranker.item_ids, scored, tuple(notes))


class _Likelihood:
    """Turns scores into p(u|i): each item's shares of its mass, or its softmax over users."""

    def __init__(self, items: int) -> None:
        self.exponential = False
        self._mass = np.zeros(items)
        self._highest, self._exponentials = np.full(items, -np.finfo(float).max), np.zeros(items)

    def add_mass(self, scores: csr_array) -> None:
        self._mass += np.bincount(scores.indices, np.maximum(scores.data, 0), len(self._mass))

    def add_exponentials(self, scores: csr_array) -> None:
        highest = self._highest.copy()
        np.maximum.at(highest, scores.indices, scores.data.astype(np.float64))
        added = np.bincount(
            scores.indices, np.exp(scores.data - highest[scores.indices]), len(highest)
        )
        self._exponentials = self._exponentials * np.exp(self._highest - highest) + added
        self._highest, self.exponential = highest, True

    def of(self, pairs: Pairs) -> NDArray[np.float64]:
        if self.exponential:
            powers = np.exp(pairs.scores - self._highest[pairs.items])
            return np.asarray(powers / self._exponentials[pairs.items])
        mass = self._mass[pairs.items]
        return np.asarray(np.maximum(pairs.scores, 0) / np.where(mass > 0, mass, 1))


class _Search:
    def __init__(
        self,
        ranker: Ranker,
        wanted: NDArray[np.bool_],
        per_item: int,
        max_per_user: int | None,
        within_user: bool,
    ) -> None:
        self._read = standardised if within_user else _as_is
        self.offsets = Offsets(len(ranker.user_ids))
        self._ranker, users = ranker, len(ranker.user_ids)
        self._per_item = min(per_item, users)
        self._capped = max_per_user is not None and max_per_user < wanted.sum()
        self._item_room = wanted * np.int64(self._per_item)
        self._user_room = np.full(users, min(max_per_user or len(wanted), len(wanted)), np.int64)
        self._first_pass = True
        self.likelihood = _Likelihood(len(wanted))
        self.taken = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))

    def take_best(self) -> bool:
        """Take from each open item's best free users. Return whether another pass could add any."""
        open_items = np.flatnonzero(self._item_room).astype(np.int32)
        depth = self._per_item
        if self._capped:
            depth = max(2 * depth, _PAIRS_PER_PASS // len(open_items))
        scores, ties = self._best_users(open_items, min(depth, int((self._user_room > 0).sum())))
        heaps, places = np.nonzero(ties >= 0)
        users = inverse(self._ranker.user_ids.tie_rank)[ties[heaps, places]]
        offered = Pairs(users, open_items[heaps], scores[heaps, places])
        if self._first_pass and (self._read is standardised or self._often_negative(scores)):
            for _, block in self._ranker.map_scores(self._read):
                self.likelihood.add_exponentials(block)
        self._first_pass = False
        self._keep([self._take(offered)])
        # A heap that did not fill held every user whom its item could ever get.
        self._item_room[open_items[(ties < 0).any(axis=1) | (depth >= len(self._user_room))]] = 0
        return bool(self._item_room.any() and self._user_room.any())

    def take_rest(self) -> None:
        """Give the items that are still open to whoever has room."""
        barred, found = self._barred(), []
        for rows, scores in self._ranker.map_scores(self._read):
            pairs = Pairs(entry_rows(scores.indptr), scores.indices.astype(np.int32), scores.data)
            pairs = pairs._replace(users=rows[pairs.users].astype(np.int32))
            pairs = pairs.at(
                (self._user_room[pairs.users] > 0) & (self._item_room[pairs.items] > 0)
            )
            if len(pairs.users):
                found.append(self._take(pairs.at(~barred[pairs.users, pairs.items])))
        self._keep(found)

    def _often_negative(self, scores: NDArray[np.float64]) -> bool:
        best = (
            scores if scores.shape[1] <= self._per_item else np.sort(scores)[:, -self._per_item :]
        )
        best = best[np.isfinite(best)]
        return bool((best < 0).sum() > _MOST_NEGATIVE * len(best))

    def _best_users(self, items: NDArray[np.int32], depth: int) -> tuple[Any, Any]:
        job = f"{counted(depth, 'user')} for each of {counted(len(items), 'item')}"
        advice = f"Lower {option('per_item')}, or name items with {option('items', '--for')}."
        check_memory(80 * len(items) * depth, job, advice)
        best, ties = empty_heaps(len(items), depth)
        heap_of = np.full(len(self._item_room), -1, np.int32)
        heap_of[items] = np.arange(len(items))
        free = np.where(self._user_room > 0, self._ranker.user_ids.tie_rank, np.int32(-1))
        barred = self._barred()
        for rows, scores in self._ranker.map_scores(self._read):
            if self._first_pass:
                self.likelihood.add_mass(scores)
                self.offsets.add(rows, scores)
            block = scores.indptr.astype(np.int64), scores.indices, scores.data.astype(np.float64)
            offer_users(*block, free[rows], rows_of(barred[rows], binary=True), heap_of, best, ties)
        return best, ties

    def _barred(self) -> csr_array:
        """Return True for the items that each user may not get, and those they have been given."""
        barred = pattern(self._ranker.barred)
        given = np.ones(len(self.taken.users), bool), (self.taken.users, self.taken.items)
        return barred + csr_array(given, shape=barred.shape)

    def _take(self, pairs: Pairs) -> Pairs:
        if self._capped:
            ties = self._ranker.item_ids.tie_rank[pairs.items]
            user_ties = self._ranker.user_ids.tie_rank[pairs.users]
            keys = (
                ties.astype(np.int64) << 32 | user_ties,
                -pairs.scores,
                -self.likelihood.of(pairs),
            )
            pairs = pairs.at(np.lexsort(keys))
        return pairs.at(take_greedily(pairs.users, pairs.items, self._user_room, self._item_room))

    def _keep(self, found: list[Pairs]) -> None:
        self.taken = Pairs(*map(np.concatenate, zip(self.taken, *found, strict=True)))


def _as_is(rows: NDArray[np.intp], scores: csr_array) -> tuple[NDArray[np.intp], csr_array]:
    return rows, scores
