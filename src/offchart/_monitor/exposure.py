"""An arm's tallies laid over the catalogue: the figures, rates and slots of its periods."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum

import numpy as np
from numpy.typing import NDArray

from offchart._base.notes import remark
from offchart._base.words import counted
from offchart._data.ids import Ids, match
from offchart._data.interactions import Interactions, PopularityBy, popularity
from offchart._evaluate.exposure import evenness, share
from offchart._evaluate.intervals.independent import Mean, mean_of
from offchart._evaluate.intervals.permutation import SlotsByUser, shown_to
from offchart._evaluate.long_tail import HEAD, MID, TAIL, Popularity, rank_items
from offchart._monitor.periods import NO_DAY, Calendar, busy_days
from offchart._monitor.result import RATES, ServedFigures
from offchart._monitor.tallies import BUCKETS, SAMPLE_SLOTS, ArmTally
from offchart._monitor.users import ArmUsers, SampledSlots
from offchart._ranking.lists import union

Starts = Sequence[int]


@dataclass(frozen=True, eq=False)
class ServedCatalogue:
    """The items that could have been shown.

    Attributes:
        parts: Each one's part of the long tail. `is_cold` is whether the log lacks it.
        popularity: The long tail of the log or, with none, of the slots of all arms.
        places: The position here of each item of the tallies, or -1 for an unknown one.
        is_given: Whether it comes from a log or a list. If not, it is every item shown.
    """

    ids: Ids
    parts: NDArray[np.int8]
    is_cold: NDArray[np.bool_] | None
    popularity: Popularity
    places: NDArray[np.int32]
    is_given: bool
    notes: list[str]

    @cached_property
    def in_tail(self) -> NDArray[np.bool_]:
        """Whether each item is in the tail."""
        return np.asarray(self.parts == TAIL)

    def laid_over(self, served: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return an amount for each item here, from one for each item of the tallies."""
        known = self.places >= 0
        return np.asarray(np.bincount(self.places[known], served[known], len(self.ids)))


def catalogue_of(
    served: Ids,
    arms: Collection[ArmTally],
    log: Interactions | None,
    listed: Ids | None,
    launched: Ids | None,
    by: PopularityBy,
) -> ServedCatalogue:
    """Return the catalogue: the user's list, or else the log's items, or else every item shown.

    Args:
        served: The items of the tallies.
        launched: New items, which belong to the catalogue whatever else does.
    """
    notes = []
    if log is not None:
        ranked = rank_items(log.item_ids, popularity(log, by))
    else:
        ids, places = Ids.sort(served)
        slots = sum(_by_item(arm, "slots", list(arm.rows), len(ids)) for arm in arms)
        ranked = rank_items(ids, np.bincount(places, slots))
        notes.append(
            "With no log of interactions, head, mid and tail are cut by the slots of all arms."
        )
    ids = ranked.ids if listed is None else Ids.sort(listed)[0]
    ids = ids if launched is None else union(ids, launched)
    name = "the catalogue" if listed is not None or log is None else log.source.name
    places, remarks = match(ids, served, noun="item", names=(name, "the served log"))
    in_ranking = ranked.ids.find(ids)
    is_cold = in_ranking < 0 if log is not None and (listed or launched) else None
    if is_cold is not None and is_cold.any():
        notes.append(remark(f"{counted(int(is_cold.sum()), 'new item')}, in the tail.", name))
    parts = np.append(ranked.parts, np.int8(TAIL))[in_ranking]
    is_given = log is not None or listed is not None
    return ServedCatalogue(
        ids, parts, is_cold, ranked, places, is_given, [*notes, *remarks, *ranked.notes]
    )


class Exposure:
    """One arm. A method takes the first days of some periods, or None for the whole log.

    Attributes:
        outcomes: What its files log beside slots.
        starts: The first days of its periods, in order.
        days: The days on which it really ran.
        users: Its users, or None if most of its slots have none. `anonymous` counts those slots.
        earned: Whether each slot of the users' sample earned anything.
        left_out: Users whose buckets the rates of periods leave out.
    """

    def __init__(
        self,
        name: str,
        tally: ArmTally,
        outcomes: Collection[str],
        catalogue: ServedCatalogue,
        calendar: Calendar,
        seed: int,
    ) -> None:
        self.name, self.tally, self.outcomes, self.catalogue = name, tally, outcomes, catalogue
        self.starts = [s for s in sorted(tally.rows) if s != NO_DAY and self._slots_in(s)]
        self.days = busy_days(tally.days)
        self.left_out = np.zeros(0, np.int64)
        totals = tally.by_user.totals()
        if not (was_served := totals.amounts["slots"] > 0).all():
            totals = totals.only(was_served)
        self.user_count = len(totals.keys)
        self.anonymous = int(tally.days.total() - totals.amounts["slots"].sum())
        generator = np.random.default_rng(seed)
        self.users: ArmUsers | None = None
        if 2 * self.anonymous < tally.days.total():
            self._sample, self.earned = self._users_slots(generator)
            self.users = ArmUsers(totals, self._sample)
        else:
            self._sample = self._single_slots(generator)
        self._periods = calendar.starts(self._sample.days).astype(np.int32)

    def by_item(self, amount: str, starts: Starts | None = None) -> NDArray[np.float64]:
        """Return an amount for each item of the tallies, unknown ones included."""
        starts = list(self.tally.rows) if starts is None else starts
        return _by_item(self.tally, amount, starts, len(self.catalogue.places))

    def figures(self, starts: Starts | None = None) -> ServedFigures:
        """Return the figures of all slots."""
        catalogue, served = self.catalogue, self.by_item("slots", starts)
        slots, total = catalogue.laid_over(served), served.sum()
        parts = np.bincount(catalogue.parts, slots, 3)
        rates: dict[str, float | None] = {"clicks": None}
        for metric, amount in RATES.items():
            rates |= dict.fromkeys((metric, f"tail_{metric}"))
            if amount in self.outcomes:
                earned = self.by_item(amount, starts)
                in_tail = catalogue.laid_over(earned)[catalogue.in_tail].sum()
                rates |= {amount: round(fsum(earned[earned != 0]), 9)}
                rates |= {
                    metric: fsum(earned[earned != 0]) / total,
                    f"tail_{metric}": share(in_tail, parts[TAIL]),
                }
        return ServedFigures(
            slots=int(total),
            evenness=evenness(slots),
            catalog_coverage=np.count_nonzero(slots) / len(slots),
            covered_items=int(np.count_nonzero(slots)),
            head_share=parts[HEAD] / total,
            mid_share=parts[MID] / total,
            tail_share=parts[TAIL] / total,
            unknown_share=(total - slots.sum()) / total if catalogue.is_given else None,
            cold_share=None
            if catalogue.is_cold is None
            else slots[catalogue.is_cold].sum() / total,
            **rates,
        )

    def rate(self, metric: str, starts: Starts | None = None) -> Mean | None:
        """Return the click rate or the value for each slot, if the log has its column."""
        if (amount := RATES[metric]) not in self.outcomes:
            return None
        starts = sorted(self.tally.rows) if starts is None else starts
        rows = [self.tally.rows[start] for start in starts]
        if self.users is None:
            return self._rate_of_slots(amount, starts)
        earned, slots = (
            np.sum([self.tally.by_bucket[each].dense(row, BUCKETS) for row in rows], axis=0)
            for each in (amount, "slots")
        )
        # In a test so large that most buckets hold an extreme user, a few weigh little.
        if 10 * len(self.left_out) < BUCKETS:
            earned[self.left_out % BUCKETS] = slots[self.left_out % BUCKETS] = 0
        return mean_of(earned, slots)

    def shown(self, start: int | None = None) -> SlotsByUser:
        """Return the sample's slots in one period, or in all."""
        some = slice(None) if start is None else self._periods == start
        return shown_to(self._sample.users[some], self._sample.items[some])

    def _slots_in(self, start: int) -> float:
        return float(self.tally.by_item["slots"].entries(self.tally.rows[start])[1].sum())

    def _rate_of_slots(self, amount: str, starts: Starts) -> Mean | None:
        """Return a rate with each slot taken as independent. It has one shift for each period."""
        rows = [self.tally.rows[start] for start in starts]
        slots = np.array([*map(self._slots_in, starts)])
        earned = np.array([fsum(self.tally.by_item[amount].entries(row)[1]) for row in rows])
        if (total := slots.sum()) < 2:
            return None
        value, squares = earned.sum() / total, self.tally.squares[amount][rows]
        shifts = np.zeros(len(self.tally.rows))
        places = np.searchsorted(sorted(self.tally.rows), starts)
        shifts[places] = np.sqrt((squares - 2 * value * earned + value**2 * slots).clip(0)) / (
            total - 1
        )
        active = round(earned.sum() ** 2 / (squares.sum() or 1))
        return Mean(value, shifts, int(total), total, active, amount != "clicks")

    def _users_slots(
        self, generator: np.random.Generator
    ) -> tuple[SampledSlots, NDArray[np.bool_]]:
        """Return the sample by user, in an order that the file's has no part in.

        A user's own slots are shuffled, since a cut to an equal size may fall among them.
        """
        rows = self.tally.sample.take()
        items = self.catalogue.places[rows["item"]]
        order = np.lexsort((rows["earned"], rows["day"], items, rows["user"]))
        order = order[items[order] >= 0]
        order = generator.permutation(np.repeat(order, rows["slots"][order].astype(np.int64)))
        order = order[np.argsort(rows["user"][order], kind="stable")]
        return SampledSlots(rows["user"][order], items[order], rows["day"][order]), rows["earned"][
            order
        ]

    def _single_slots(self, generator: np.random.Generator) -> SampledSlots:
        """Return a sample in which each slot stands for a user, drawn from the counts by item."""
        chance = min(1, SAMPLE_SLOTS / self.tally.days.total())
        items, days = [], []
        for start in sorted(self.tally.rows):
            counts = self.catalogue.laid_over(self.by_item("slots", [start])).astype(np.int64)
            items.append(
                np.repeat(
                    np.arange(len(counts), dtype=np.int32), generator.binomial(counts, chance)
                )
            )
            days.append(np.full(len(items[-1]), start, np.int32))
        order = generator.permutation(sum(map(len, items)))
        return SampledSlots(
            np.arange(len(order)), np.concatenate(items)[order], np.concatenate(days)[order]
        )


def _by_item(tally: ArmTally, amount: str, starts: Starts, items: int) -> NDArray[np.float64]:
    total = np.zeros(items)
    for start in sorted(starts):
        columns, sums = tally.by_item[amount].entries(tally.rows[start])
        total[columns] += sums
    return total
