"""The one evaluation: from lists to each user's hits and each item's slots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.inputs.groups import Grouping
from offchart._engine.blocks import spans
from offchart._evaluate.exposure import evenness
from offchart._evaluate.judge import Judge
from offchart._fixes.protocol import Fix
from offchart._kernels.tally import nothing_found, tally_lists
from offchart._ranking.blocks import blocks_of
from offchart._ranking.ranker import Ranker

# In `Outcome.lists`. An array over the catalogue reaches them once it has two more entries.
NO_ITEM, UNKNOWN_ITEM = -2, -1
_SLOTS_PER_BLOCK = 1 << 20
_MOST = 0.95


@dataclass(frozen=True)
class Outcome:
    """All that is kept of one set of lists. Every metric is a formula on it.

    Attributes:
        slots: Shape (catalogue,). How many lists hold each item.
        unknown_slots: The slots of items outside the catalogue.
        list_shares: Shape (catalogue + 1,). Each item's share of a list, summed over the lists,
            and last that of the items outside the catalogue.
        served: How many users have a list. `full` of them have one of n items.
        hit_users: Shape (hits,). The judged user of each hit.
        hit_ranks: Shape (hits,). Its rank, from 0.
        hit_entries: Shape (hits,). Its entry of the test matrix.
        lists: Shape (judged users, n or fewer), in positions of the catalogue. It has no rows
            unless the lists were asked for.
    """

    judge: Judge
    slots: NDArray[np.int64]
    unknown_slots: int
    list_shares: NDArray[np.float64]
    served: int
    full: int
    hit_users: NDArray[np.int32]
    hit_ranks: NDArray[np.int32]
    hit_entries: NDArray[np.int64]
    lists: NDArray[np.int32]

    @property
    def users(self) -> int:
        """The number of judged users, with a list or without."""
        return len(self.judge.rows)

    @property
    def all_slots(self) -> int:
        """The number of slots that are filled."""
        return int(self.slots.sum()) + self.unknown_slots

    @property
    def hits(self) -> NDArray[np.int64]:
        """Shape (judged users,). How many of each user's test items their list holds."""
        return np.bincount(self.hit_users, minlength=self.users)

    @property
    def hit_items(self) -> NDArray[np.int32]:
        """Shape (hits,). The position in the catalogue of each hit, or -1."""
        return self.judge.test_places[self.judge.test_items()[self.hit_entries]]

    @property
    def test_sizes(self) -> NDArray[np.int64]:
        """Shape (judged users,). The number of each user's test items."""
        return np.diff(self.judge.test_spans()).ravel()

    def summed_by_user(self, worth: NDArray[Any]) -> NDArray[np.float64]:
        """Return each judged user's sum of something that is given for every hit."""
        return np.bincount(self.hit_users, worth, self.users).astype(np.float64)

    def mean_of_lists(self, trait: NDArray[np.float64]) -> float:
        """Average a trait of items over each list, and then over the users. No list counts 0.

        Args:
            trait: Shape (catalogue + 1,), the last entry being for items outside the catalogue.
        """
        return float((self.list_shares * trait).sum() / self.users)

    def mean_of_each_list(self, trait: NDArray[np.float64]) -> NDArray[np.float64]:
        """Average such a trait over each judged user's list. It needs the lists."""
        with_none = np.r_[trait[:-1], 0.0, trait[-1]]
        lengths = np.maximum((self.lists != NO_ITEM).sum(axis=1), 1)
        return np.asarray(with_none[self.lists].sum(axis=1) / lengths)

    def remarks(self) -> list[str]:
        """Return notes on missing and short lists, and on the metrics that they leave undefined.

        Users with no history have no list as a matter of course, and a few short lists are usual.
        """
        notes = []
        if self.served < self.users:
            unserved = f"{self.users - self.served:,} of {counted(self.users, 'user')}"
            text = f"No list for {unserved}: each counts 0."
            with_history = np.count_nonzero(self.judge.train_rows >= 0)
            notes.append(warning(text) if self.served < _MOST * with_history else text)
        if self.full < self.served:
            text = f"Fewer than {self.judge.n} items in {counted(self.served - self.full, 'list')}."
            notes.append(warning(text) if self.full < self.served / 2 else text)
        if not self.slots.any():
            notes.append(warning("No item of the catalogue is listed, so exposure is undefined."))
        elif self.judge.test is not None and not len(self.hit_users):
            notes.append("No list holds a test item, so the tail's share of hits is undefined.")
        return notes


class Tally:
    """Gathers an outcome from blocks of lists.

    Args:
        positions: What `judge.positions_of` returns for the items that the lists are in.
        longest: The most items that a list can have, where that may be fewer than n.
    """

    def __init__(
        self,
        judge: Judge,
        positions: NDArray[np.int32],
        *,
        keep_lists: bool = False,
        longest: int | None = None,
    ):
        self._judge, self._positions = judge, positions
        self._slots = np.zeros(len(judge.item_ids) + 1, np.int64)
        self._extra_shares = np.zeros(len(self._slots))
        self._served = self._full = 0
        # These grow in place. Joining small arrays at the end would double their memory.
        self._entries, self._ranks = bytearray(), bytearray()
        width = min(judge.n, longest or judge.n)
        self._lists = np.full((len(judge.rows) * keep_lists, width), NO_ITEM, np.int32)

    def add(
        self, users: NDArray[Any], test_spans: NDArray[np.int64], lists: NDArray[np.int32]
    ) -> None:
        """Add the lists, of shape (users, n), of some judged users who have those test spans."""
        lists = np.ascontiguousarray(lists, np.int32)
        found = nothing_found(*lists.shape)
        hits = tally_lists(
            lists,
            test_spans,
            self._judge.test_items(),
            self._positions,
            self._slots,
            self._extra_shares,
            found,
        )
        self._served += int(np.count_nonzero(found.lengths))
        self._full += int(np.count_nonzero(found.lengths == self._judge.n))
        self._entries += found.entries[:hits].tobytes()
        self._ranks += found.ranks[:hits].tobytes()
        if len(self._lists):
            lists = lists[:, : self._lists.shape[1]]
            self._lists[users] = np.where(lists < 0, NO_ITEM, self._positions[lists, 0])

    def outcome(self) -> Outcome:
        """Return the outcome of the lists that were added. No more can be added after that."""
        entries, starts = np.frombuffer(self._entries, np.int64), self._judge.test_spans()[:, 0]
        return Outcome(
            self._judge,
            slots=self._slots[:-1],
            unknown_slots=int(self._slots[-1]),
            list_shares=self._slots / self._judge.n + self._extra_shares,
            served=self._served,
            full=self._full,
            hit_users=(starts.searchsorted(entries, "right") - 1).astype(np.int32),
            hit_ranks=np.frombuffer(self._ranks, np.int32),
            hit_entries=entries,
            lists=self._lists,
        )


def evaluate(
    judge: Judge, ranker: Ranker, fixes: Sequence[Fix | None] = (None,), *, keep_lists: bool = False
) -> list[Outcome]:
    """Return the outcome of each fix, scoring each block of users once for all of them.

    With `keep_lists`, the outcome of the plain lists keeps them.
    """
    rows = judge.rows_in(ranker.user_ids)
    judged = np.full(len(ranker.user_ids), -1)
    judged[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
    positions, test_spans = judge.positions_of(ranker.item_ids), judge.test_spans()
    tally_of = partial(Tally, judge, positions, longest=blocks_of(ranker.scorer).longest)
    tallies = [tally_of(keep_lists=keep_lists and fix is None) for fix in fixes]
    # Users come in the judge's order, so that sums do not depend on the scorer's.
    for block, tops in ranker.blocks(fixes, rows[rows >= 0].astype(np.intp)):
        users = judged[block]
        own_spans = test_spans[users]
        for tally, top in zip(tallies, tops, strict=True):
            tally.add(users, own_spans, top.items)
    return [tally.outcome() for tally in tallies]


def evaluate_lists(
    judge: Judge,
    positions: NDArray[np.int32],
    lists: NDArray[np.int32],
    *,
    keep_lists: bool = False,
) -> Outcome:
    """Return the outcome of lists that are in memory: one row for each judged user."""
    tally, test_spans = Tally(judge, positions, keep_lists=keep_lists), judge.test_spans()
    for users in spans(len(lists), max(_SLOTS_PER_BLOCK // judge.n, 1)):
        tally.add(np.arange(users.start, users.stop), test_spans[users], lists[users])
    return tally.outcome()


class GroupExposure(NamedTuple):
    """Each group's slots and popularity, and whether it has an item in the catalogue."""

    slots: NDArray[np.float64]
    popularity: NDArray[np.float64]
    in_catalogue: NDArray[np.bool_]

    @property
    def evenness(self) -> float | None:
        """The evenness of slots over the groups that have an item in the catalogue."""
        return evenness(self.slots[self.in_catalogue])


def group_exposure(grouping: Grouping, outcome: Outcome) -> GroupExposure:
    """Return the exposure of groups that were made over the ids of the judge's `popularity`."""
    judge = outcome.judge
    items = np.bincount(judge.places, minlength=len(judge.popularity.ids))
    return GroupExposure(
        grouping.totals(slots_over_log(outcome)),
        grouping.totals(judge.popularity.counts),
        grouping.totals(items) > 0,
    )


def slots_over_log(outcome: Outcome) -> NDArray[Any]:
    """Return the slots of each item of the whole log, of which the catalogue may be a part."""
    return np.bincount(outcome.judge.places, outcome.slots, len(outcome.judge.popularity.ids))
