"""Launches from the door to the chosen slots: what is due, what is held up, and who gets what."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_count, option
from offchart._base.reading import Reading, Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.neighbors import Neighbors
from offchart._fixes.candidates import Top
from offchart._launch.chooser import SlotChooser
from offchart._launch.reach import (
    Mask,
    Second,
    SecondLike,
    fit_second,
    read_second,
    second_sources,
)
from offchart._launch.releases import LaunchLike, Releases, read_releases
from offchart._launch.result import Launch
from offchart._launch.schedule import Counts, LaunchSchedule
from offchart._launch.slots import Slots
from offchart._models.fitted import FittedModel
from offchart._ranking.allowed import Allowed
from offchart._ranking.business import BusinessRules
from offchart._ranking.lists import union
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker

LAUNCH_DAYS = 7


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

    @property
    def item_ids(self) -> Ids | None:
        """The items of the launch file, if there is one."""
        return self.releases.item_ids if self.releases else None

    def on(self, at: float, earlier: Sequence[Launch] = (), days: int = LAUNCH_DAYS) -> "Launcher":
        """Return the launcher of one run in a series, given `launches[]` from before its date."""
        return replace(self, at=at, earlier=tuple(earlier), days=days)

    def held_back(self, rules: BusinessRules) -> BusinessRules:
        """Return rules under which a recommender lists no item that has yet to graduate."""
        if self.releases is None:
            return rules
        schedule = LaunchSchedule(self.releases, self.at, self.days, self.earlier)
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
        listed = self.item_ids
        second = fit_second(self.second, ranker.train, self.seed, listed)
        new = _without_history(second, ranker) if listed is None else listed
        item_ids = union(ranker.item_ids, new)
        positions, quotas = item_ids.find(new), quotas and quotas.for_items(item_ids)
        of_new = quotas and replace(quotas, item_ids=new, shares=quotas.shares[positions])
        chooser = SlotChooser(ranker, second, new, is_open, self.per_list, of_new)
        records = None
        if self.releases is None:
            seating = chooser.share_out()
        else:
            schedule = LaunchSchedule(self.releases, self.at, self.days, self.earlier)
            seating = chooser.keep_promises(schedule, strict=strict)
            records = partial(schedule.records, chooser.reasons, positions)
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
