"""The chosen pairs of a user and a new item, and how they go into lists."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.ids import Ids
from offchart._fixes.candidates import Top
from offchart._kernels.quotas import drop_crowded
from offchart._launch.result import Launch
from offchart._ranking.allocation import meet_quotas, quota_bonuses
from offchart._ranking.quotas import Quotas

Users = NDArray[np.integer[Any]] | slice


@dataclass(frozen=True, eq=False)
class Slots:
    """The new items of each of a ranker's users. They are chosen once, and fit into any lists.

    Attributes:
        item_ids: The ranker's items, followed by the new ones that it lacks.
        given: Shape (users, slots a list). Each user's new items, with p(u|i).
        quotas: Those of `item_ids`.
        strict: Whether to refuse quotas that leave no room for a slot, and not to drop the slot.
        records: Returns `launches[]` from the slots of each of `item_ids`. Cold slots have none.
    """

    item_ids: Ids
    given: Top
    n: int
    quotas: Quotas | None
    strict: bool
    notes: tuple[str, ...]
    records: Callable[[NDArray[np.int64]], tuple[Launch, ...]] | None

    def launches(self, top: Top | None = None) -> tuple[Launch, ...]:
        """Return what each item has had, with its slots in everyone's lists, or those chosen."""
        if self.records is None:
            return ()
        items = (top or self.given).items
        return self.records(np.bincount(items[items >= 0], minlength=len(self.item_ids)))

    def place(self, top: Top, rows: Users | None = None, *, live: bool = False) -> Top:
        """Return lists with their new items, which come last. The arguments are `make_room`'s."""
        kept, given = self.make_room(top, rows, live=live)
        users, places = np.nonzero(given.items >= 0)
        to = users, np.count_nonzero(kept.items >= 0, axis=1)[users] + places
        kept.items[to], kept.scores[to] = given.items[users, places], given.scores[users, places]
        return kept

    def into(self, items: NDArray[np.int32], rows: Users | None = None) -> NDArray[np.int32]:
        """Return `place` for finished lists of items alone, of shape (users, n)."""
        order = np.broadcast_to(1 / np.arange(1, items.shape[1] + 1), items.shape)
        return self.place(Top(items, order), rows, live=True).items

    def make_room(
        self, top: Top, rows: Users | None = None, *, live: bool = False
    ) -> tuple[Top, Top]:
        """Return lists without the items that they can best spare, and the new items of each.

        Args:
            top: The lists. Under quotas it is the candidates that `meet_quotas` would take, and
                the quotas are met with the new items counted in.
            rows: Their users' rows in the ranker. By default, all.
            live: The lists are finished, so quotas are only approached, as a live server does.
        """
        given = self.given if rows is None else Top._make(each[rows] for each in self.given)
        room = self.n - np.count_nonzero(given.items >= 0, axis=1)
        if self.quotas is None:
            top = Top(top.items[:, : self.n], top.scores[:, : self.n])
            return _only(top, np.arange(self.n) < room[:, None], self.n), given
        if live:
            return _only(top, _worth_keeping(top, given, room, self.quotas, self.n), self.n), given
        # A lead that outweighs any quota also slows the search, so a modest one is tried first.
        for lead in _leads(top):
            met = meet_quotas(_with_lead(top, given, lead), self.quotas, self.n)
            is_given = met.items[:, :, None] == given.items[:, None, :]
            lost = (given.items >= 0) & ~is_given.any(axis=1)
            if not lost.any():
                break
        if lost.any() and self.strict:
            raise InputError(
                f"The quotas on {self.quotas.column} leave no room for {lost.sum():,} of the slots "
                f"of new items, such as those of "
                f"{sample(self.item_ids[np.unique(given.items[lost])], 10)}. Loosen a quota, or "
                "promise fewer slots."
            )
        return _only(met, ~is_given.any(axis=2), self.n), _only(given, ~lost, lost.shape[1])


def _only(top: Top, kept: NDArray[np.bool_], width: int) -> Top:
    """Return some of each row's entries, moved up in their order."""
    kept = kept & (top.items >= 0)
    to = np.arange(width) < np.count_nonzero(kept, axis=1)[:, None]
    found = Top(np.full(to.shape, -1, np.int32), np.zeros(to.shape))
    found.items[to], found.scores[to] = top.items[kept], top.scores[kept]
    return found


def _highest(top: Top) -> NDArray[np.float64]:
    highest = top.scores.max(axis=1, where=top.items >= 0, initial=-np.inf)
    return np.where(np.isfinite(highest), highest, 0)


def _leads(top: Top) -> tuple[float, float]:
    """Return a distance in score that few lists span, and one that none comes near."""
    spreads = _highest(top) - top.scores.min(axis=1, where=top.items >= 0, initial=np.inf)
    spreads = spreads[spreads > 0] if (spreads > 0).any() else np.ones(1)
    return 2 * float(np.median(spreads)), 20 * float(spreads.max())


def _with_lead(top: Top, given: Top, lead: float) -> Top:
    """Return the candidates with the new items before them, worth `lead` more than the best."""
    ahead = np.broadcast_to(_highest(top)[:, None] + lead, given.items.shape)
    return Top(np.hstack([given.items, top.items]), np.hstack([ahead, top.scores]))


def _worth_keeping(
    top: Top, given: Top, room: NDArray[np.intp], quotas: Quotas, n: int
) -> NDArray[np.bool_]:
    """Return which items of finished lists stay: those that crowd a group go, then the cheapest."""
    both, width = _with_lead(top, given, _leads(top)[1]), given.items.shape[1]
    items = both.items
    if quotas.max_per_list:
        items = drop_crowded(*both, quotas.members, len(quotas.groups), quotas.max_per_list)
    bonuses = quotas.shares @ quota_bonuses(both, quotas, n)
    worth = np.where(items[:, width:] < 0, -np.inf, top.scores + bonuses[top.items])
    places = np.argsort(np.argsort(-worth, axis=1, kind="stable"), axis=1)
    return np.asarray((places < room[:, None]) & (items[:, width:] >= 0))
