"""Keep the promises of one date: seat each new item, or name it and say why not."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.neighbors import Neighbors
from offchart._data.sparse import reindex
from offchart._kernels.launch import Seating, seat_anywhere
from offchart._launch.reach import (
    Mask,
    Reach,
    reach_of,
)
from offchart._launch.schedule import Counts, LaunchSchedule
from offchart._launch.seating import empty_seating, seat
from offchart._models.fitted import FittedModel
from offchart._ranking.allowed import Allowed
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker

_MOST_NAMED = 20
_NOT_ALLOWED = "the catalogue, an exclusion or a cap of 0 bars it"
_NOT_PLACED = "the second source has no link, vector or score for it"


class SlotChooser:
    """Seats some new items in a ranker's lists, and says which it could not.

    Attributes:
        reasons: Shape (items,). Why each item is held up, or None.
    """

    def __init__(
        self,
        ranker: Ranker,
        second: FittedModel | Neighbors,
        new: Ids,
        is_open: Mask,
        per_list: int,
        quotas: Quotas | None,
    ) -> None:
        self._ranker, self._second, self._new = ranker, second, new
        self._is_open, self._per_list, self._quotas = is_open, per_list, quotas
        self._capacity = int(is_open.sum()) * per_list
        self._allowed = Allowed.items(ranker.allowed, new)  # but for being held back
        if quotas:
            self._allowed &= ~quotas.banned
        self.reasons: NDArray[np.object_] = np.full(len(new), None, object)
        self.notes: list[str] = []

    def share_out(self) -> Seating:
        """Give every item at most an equal share of the cold slots, among users that it reaches."""
        even = -(-self._capacity // max(int(self._allowed.sum()), 1))
        reach = self._reach(self._allowed * np.int64(even))
        placeable = self._allowed & reach.placeable
        even = -(-self._capacity // max(int(placeable.sum()), 1))
        seating = self._seating(placeable * np.int64(even), self._barred(reach))
        seat(seating, reach.direct, self._ranker.user_ids)
        # Only an item that got no slot looks further than its own links.
        seating.due[seating.due < even] = 0
        self._widen(seating, reach)
        given = seating.items[seating.items >= 0]
        items = f"{len(np.unique(given)):,} of the {counted(len(self._new), 'item')}"
        text = f"{counted(len(given), 'cold slot')} went to {items} with no history."
        nothing = "No cold slot was filled: the second source places no item that has no history."
        self.notes.append(text if len(given) else warning(nothing))
        return seating

    def keep_promises(self, schedule: LaunchSchedule, *, strict: bool) -> Seating:
        """Give every item that can be placed exactly the slots that it is due."""
        self.notes += schedule.releases.notes
        name, is_due = schedule.releases.source.name, schedule.due > 0
        if waiting := int((~schedule.is_out).sum()):
            self.notes.append(f"{name}: {counted(waiting, 'item')} not yet released got no slot.")
        self._hold_up(is_due & ~self._allowed, _NOT_ALLOWED, "which may not be shown")
        due = schedule.due * self._allowed
        reach = self._reach(due)
        if strict and due.any() and not reach.placeable[due > 0].any():
            raise InputError(
                f"The second source can place no item of {name}: {self._named(due > 0)}. Each "
                "needs a link to an item that someone has, a vector, or a score for some user. "
                "Check that both spell ids alike."
            )
        unplaced = (due > 0) & ~reach.known
        self._hold_up(unplaced, _NOT_PLACED, "which the second source cannot place")
        barred = self._barred(reach)
        wanted = due * reach.known
        if (astray := (wanted > 0) & ~reach.placeable).any():
            text = (
                f"The second source links {self._named(astray)} only to items that nobody has, so "
                "those slots went to the most active users."
            )
            self.notes.append(warning(text))
        due = self._within_capacity(wanted, barred, strict=strict)
        seating, user_ids = self._seating(due, barred), self._ranker.user_ids
        if (windows := schedule.windows(len(user_ids))) is not None:
            seat(seating, reach.direct, user_ids, windows)
        seat(seating, reach.direct, user_ids)
        beyond = seating.due * reach.placeable
        self._widen(seating, reach)
        if seating.due.any():
            by_activity = np.lexsort((user_ids.tie_rank, -np.diff(reach.history.indptr)))
            largest_first = np.argsort(-seating.due, kind="stable")[: np.count_nonzero(seating.due)]
            seat_anywhere(by_activity.astype(np.int32), largest_first.astype(np.int32), seating)
        self._report(
            wanted, wanted - due + seating.due, (beyond - seating.due).clip(0), strict=strict
        )
        return seating

    def _reach(self, due: Counts) -> Reach:
        reach = reach_of(self._second, self._ranker, self._new, due)
        self.notes += reach.notes
        return reach

    def _seating(self, due: Counts, barred: csr_array) -> Seating:
        return empty_seating(self._is_open, self._per_list, due, barred, self._quotas)

    def _barred(self, reach: Reach) -> csr_array:
        """Return each item's users who have it already, or for whom it is excluded."""
        ranker, users = self._ranker, np.arange(len(self._is_open), dtype=np.int32)
        barred = csr_array(ranker.allowed.barred_pairs(ranker.user_ids, self._new).T.tocsr())
        in_log = ranker.train.item_ids.find(self._new)
        if ranker.repeats or (in_log < 0).all():
            return barred
        return barred + reindex(reach.listeners, in_log, users, len(users))

    def _widen(self, seating: Seating, reach: Reach) -> None:
        circles = reach.wider(seating.due)
        while seating.due.any() and seating.room.any() and (circle := next(circles, None)):
            seat(seating, circle, self._ranker.user_ids)

    def _within_capacity(self, due: Counts, barred: csr_array, *, strict: bool) -> Counts:
        """Refuse more slots than the lists have, or else cut all promises in proportion."""
        lists = int(self._is_open.sum())
        most = lists - (barred @ self._is_open.astype(np.int64))
        if strict and (over := due > most).any():
            at = int(over.argmax())
            others = f" The same goes for {self._named(over)}." * int(over.sum() > 1)
            raise InputError(
                f'"{self._new[at]}" is promised {counted(due[at], "slot")}, and only '
                f"{counted(most[at], 'list')} may hold it.{others} Promise fewer, in the launch "
                f"file or with {option('launch_slots')}."
            )
        due = np.minimum(due, most)
        if (total := int(due.sum())) <= self._capacity:
            return np.asarray(due)
        if strict:
            raise InputError(
                f"The new items, such as {self._named(due > 0, 5)}, are promised {total:,} slots, "
                f"and {counted(lists, 'list')} hold {self._capacity:,}, at {self._per_list} each. "
                f"Promise fewer, in the launch file or with {option('launch_slots')}, or give "
                f"{option('cold_slots')} {-(-total // max(lists, 1))}."
            )
        running = np.rint(np.cumsum(due) * (self._capacity / total)).astype(np.int64)
        return np.asarray(np.diff(running, prepend=0))

    def _report(self, wanted: Counts, lacking: Counts, beyond: Counts, *, strict: bool) -> None:
        if lacking.any():
            text = (
                f"The lists have no room for {counted(lacking.sum(), 'slot')} of "
                f"{self._named(lacking > 0)}."
            )
            if strict:
                raise InputError(f"{text} Promise fewer, or raise {option('cold_slots')}.")
            self.notes.append(warning(f"{text} They stay due."))
        if beyond.any():
            text = (
                f"{beyond.sum():,} of the {counted(wanted.sum(), 'launch slot')} went to less "
                "likely users, since the second source had too few with room for "
                f"{self._named(beyond > 0, 5)}."
            )
            self.notes.append(warning(text))
        if quotas := self._quotas:
            loose = (wanted > 0) & (np.diff(quotas.shares.indptr) == 0)
            text = f'No quota or cap applies to new items with no "{quotas.column}"'
            self.notes += [warning(f"{text}: {self._named(loose, 3)}.")] * bool(loose.any())
        own = self._ranker.item_ids.find(self._new[wanted > 0]) >= 0
        if own.any():
            text = (
                f"The recommender knows {counted(own.sum(), 'item')} of the launch file, such as "
                f"{sample(self._new[wanted > 0][own])}. While it is launched, an item gets its "
                "slots and no others."
            )
            # Under `run`, an item is expected to gain a history before it graduates.
            self.notes.append(warning(text) if strict else text)

    def _hold_up(self, which: Mask, reason: str, why: str) -> None:
        self.reasons[which] = reason
        if which.any():
            text = f"No slot for {counted(which.sum(), 'new item')}, {why}: {self._named(which)}."
            self.notes.append(warning(text))

    def _named(self, which: Mask, most: int = _MOST_NAMED) -> str:
        more = int(which.sum()) - most
        return sample(self._new[which], most) + f" and {more:,} more" * (more > 0)
