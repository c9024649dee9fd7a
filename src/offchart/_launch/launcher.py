"""Launches from the door to the chosen slots: what is due, what is held up, and who gets what."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, partial
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_count, option
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids
from offchart._data.neighbors import Neighbors
from offchart._data.sparse import reindex
from offchart._fixes.candidates import Top
from offchart._kernels.launch import Seating, seat_anywhere
from offchart._launch.reach import (
    Reach,
    Second,
    SecondLike,
    fit_second,
    reach_of,
    read_second,
    second_sources,
)
from offchart._launch.releases import LaunchLike, Releases, read_releases
from offchart._launch.result import Launch, LaunchStatus
from offchart._launch.seating import empty_seating, seat
from offchart._launch.slots import Slots
from offchart._models.fitted import FittedModel
from offchart._ranking.allowed import Allowed
from offchart._ranking.business import BusinessRules
from offchart._ranking.lists import union
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker

Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]

LAUNCH_DAYS = 7
_MOST_NAMED = 20
_NOT_ALLOWED = "the catalogue, an exclusion or a cap of 0 bars it"
_NOT_PLACED = "the second source leads from it to no user"
_NO_ROOM = "the lists have no room"


def read_launcher(
    launch: LaunchLike | None,
    launch_slots: int | None,
    second: SecondLike | None,
    cold_slots: int = 0,
    *,
    reading: Reading | None = None,
    seed: int = 0,
) -> "Launcher | None":
    """Read those keywords of a public function. Return None if no slot goes to a new item."""
    check_count("cold_slots", cold_slots, least=0)
    if launch is None and launch_slots is not None:
        raise InputError(
            f"{option('launch_slots')} is the number for each item of {option('launch')}. "
            "Give that too."
        )
    if launch is None and not cold_slots:
        return None
    if second is None:
        raise InputError(
            f"{option('cold_slots' if launch is None else 'launch')} needs a second source, since "
            "the log says nothing of who would want a new item. Give "
            f"{option('second', '--second-network, --second-embeddings or --second-recs')}."
        )
    releases = None if launch is None else read_releases(launch, launch_slots, reading)
    return Launcher(releases, read_second(second, reading), cold_slots or 1, seed)


@dataclass(frozen=True, eq=False)
class Launcher:
    """The new items and the second source that places them, on one date.

    Attributes:
        releases: None for cold slots, which all items with no history share and none is promised.
        per_list: The most new items in a list.
        at: The date, in Unix seconds.
        days: The days over which an item's slots are spread. With None they are all due at once.
        earlier: What the items had before this date.
    """

    releases: Releases | None
    second: Second
    per_list: int
    seed: int = 0
    at: float = field(default_factory=time.time)
    days: int | None = None
    earlier: Sequence[Launch] = ()

    @property
    def sources(self) -> dict[str, Source]:
        """The files that it was read from, by their role in provenance."""
        own = {"launch": self.releases.source} if self.releases else {}
        return own | second_sources(self.second)

    def on(self, at: float, earlier: Sequence[Launch] = (), days: int = LAUNCH_DAYS) -> "Launcher":
        """Return the launcher of one run in a series, given `launches[]` from before its date."""
        return replace(self, at=at, earlier=tuple(earlier), days=days)

    def held_back(self, rules: BusinessRules) -> BusinessRules:
        """Return rules under which a recommender lists no item that has yet to graduate."""
        if self.releases is None:
            return rules
        schedule = _Schedule(self, self.releases)
        held = schedule.item_ids[~schedule.is_out | (schedule.had < self.releases.promised)]
        return replace(rules, allowed=_HeldBack(**vars(rules.allowed), held=held))

    def choose(
        self,
        ranker: Ranker,
        quotas: Quotas | None = None,
        rows: NDArray[Any] | None = None,
        *,
        strict: bool = True,
    ) -> Slots:
        """Choose the users of each new item.

        Args:
            ranker: The recommender, under the rules of `held_back`.
            quotas: Those of the business rules, for all items of their table.
            rows: The only users of the ranker who may get new items.
            strict: Refuse promises that the lists cannot hold. If not, they get what fits.
        """
        if self.per_list > ranker.n:
            raise InputError(
                f"{option('cold_slots')} is {self.per_list:,}, and a list has "
                f"{counted(ranker.n, 'slot')}. Give at most that many."
            )
        is_open = np.zeros(len(ranker.user_ids), bool)
        is_open[slice(None) if rows is None else rows] = True
        listed = self.releases.item_ids if self.releases else None
        second = fit_second(self.second, ranker.train, self.seed, listed)
        new = _without_history(second, ranker) if listed is None else listed
        item_ids = union(ranker.item_ids, new)
        positions, quotas = item_ids.find(new), quotas and quotas.for_items(item_ids)
        of_new = quotas and replace(quotas, item_ids=new, shares=quotas.shares[positions])
        chooser = _Chooser(ranker, second, new, is_open, self.per_list, of_new)
        if self.releases is None:
            seating, records = chooser.share_out(), _no_records
        else:
            schedule = _Schedule(self, self.releases)
            seating = chooser.keep_promises(schedule, strict=strict)
            records = partial(schedule.records, chooser.reasons, positions)  # type: ignore[assignment]
        given = Top(np.append(positions, np.int32(-1))[seating.items], seating.scores)
        is_strict = strict and self.releases is not None
        return Slots(item_ids, given, ranker.n, quotas, is_strict, tuple(chooser.notes), records)


@dataclass(frozen=True, eq=False)
class _HeldBack(Allowed):
    held: Ids = field(default_factory=lambda: Ids(()))

    def items(self, item_ids: Ids) -> Mask:
        allowed, found = super().items(item_ids), item_ids.find(self.held)
        allowed[found[found >= 0]] = False
        return allowed


class _Schedule:
    """What each item of a launch file has had, and is due on a launcher's date."""

    def __init__(self, launcher: Launcher, releases: Releases) -> None:
        self.releases, self.item_ids = releases, releases.item_ids
        self._today, self._days = _day_of(launcher.at), launcher.days
        self._earlier = {each.item: each for each in launcher.earlier}
        self._before = [self._earlier.get(item) for item in self.item_ids]
        self.is_out = ~(releases.dates > launcher.at)
        self.had = np.array([each.slots if each else 0 for each in self._before], np.int64)

    @cached_property
    def due(self) -> Counts:
        """An equal part for each day since an item's first slot, so a missed day is made up."""
        days = self._days or 1
        starts = [(each and each.started) or self._today for each in self._before]
        passed = np.array([(self._today - start).days + 1 for start in starts], np.int64)
        by_now = -(-self.releases.promised * passed.clip(1, days) // days)
        return np.asarray(np.maximum(by_now - self.had, 0) * self.is_out)

    def windows(self, users: int) -> Counts | None:
        """Return each item's share of the users for today, so that other days reach others."""
        if self._days is None:
            return None
        promised = np.maximum(self.releases.promised, 1)
        turns = np.array([crc32(item.encode()) for item in self.item_ids], np.int64)
        first, last = (users * each // promised for each in (self.had, self.had + self.due))
        return np.column_stack([(turns / 2**32 * users).astype(np.int64) + first, last - first])

    def records(
        self, reasons: NDArray[np.object_], positions: NDArray[np.int32], slots: Counts
    ) -> tuple[Launch, ...]:
        """Return `launches[]`. An item that has left the file keeps its last record."""
        # A graduate's slots are the recommender's own, and no part of its launch.
        today, records = np.minimum(slots[positions], self.due).tolist(), []
        for at, (item, before) in enumerate(zip(self.item_ids, self._before, strict=True)):
            promised, had = int(self.releases.promised[at]), int(self.had[at]) + today[at]
            reason = (reasons[at] or _NO_ROOM) if today[at] < self.due[at] else None
            status: LaunchStatus = "graduated" if had >= promised else "launching"
            started = (before and before.started) or (self._today if today[at] else None)
            released = self.releases.dates[at]
            record = Launch(
                item=item,
                promised=promised,
                slots=had,
                status="held up" if reason else status if self.is_out[at] else "not released",
                reason=reason,
                released=None if np.isnan(released) else _day_of(released),
                started=started if self._days else None,
            )
            records.append(record)
        gone = (each for item, each in self._earlier.items() if item not in self.item_ids)
        return (*records, *gone)


class _Chooser:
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

    def keep_promises(self, schedule: _Schedule, *, strict: bool) -> Seating:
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
        unplaced = (due > 0) & ~reach.placeable
        self._hold_up(unplaced, _NOT_PLACED, "which the second source cannot place")
        barred = self._barred(reach)
        wanted = due * reach.placeable
        due = self._within_capacity(wanted, barred, strict=strict)
        seating, user_ids = self._seating(due, barred), self._ranker.user_ids
        if (windows := schedule.windows(len(user_ids))) is not None:
            seat(seating, reach.direct, user_ids, windows)
        seat(seating, reach.direct, user_ids)
        beyond = seating.due.copy()
        self._widen(seating, reach)
        if seating.due.any():
            by_activity = np.lexsort((user_ids.tie_rank, -np.diff(reach.history.indptr)))
            largest_first = np.argsort(-seating.due, kind="stable")[: np.count_nonzero(seating.due)]
            seat_anywhere(by_activity.astype(np.int32), largest_first.astype(np.int32), seating)
        self._report(wanted, wanted - due + seating.due, beyond - seating.due, strict=strict)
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
            others = f" The same goes for {self._named(over)}." * (over.sum() > 1)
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
        return np.diff(np.rint(np.cumsum(due) * (self._capacity / total)), prepend=0).astype(
            np.int64
        )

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
                f"{counted(np.count_nonzero(beyond), 'item')}, such as {self._named(beyond > 0, 3)}."
            )
            self.notes.append(warning(text))
        if self._quotas and (loose := (wanted > 0) & (np.diff(self._quotas.shares.indptr) == 0)).any():
            text = f'{self._named(loose, 3)}: the table of items gives no "{self._quotas.column}".'
            self.notes.append(warning(f"No quota or cap applies to the new {text}"))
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


def _without_history(second: FittedModel | Neighbors, ranker: Ranker) -> Ids:
    """Return the second source's items that nobody has, and that the recommender does not score."""
    ids = second.ids if isinstance(second, Neighbors) else second.item_ids
    ids = ids[ranker.train.item_ids.find(ids) < 0]
    found = ranker.item_ids.find(ids)
    if (found < 0).all():
        return ids
    return ids[~np.append(sum(ranker.map_scores(_scores_of_each_item)) > 0, False)[found]]


def _scores_of_each_item(rows: NDArray[np.intp], scores: csr_array) -> Counts:
    return np.bincount(scores.indices, minlength=scores.shape[1])


def _no_records(slots: Counts) -> tuple[Launch, ...]:
    return ()


def _day_of(seconds: float) -> date:
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(seconds))).date()
