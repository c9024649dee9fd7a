"""An arm's tallies laid over the catalogue: the figures, rates and slots of its periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids, match
from offchart._data.interactions import Interactions, PopularityBy, popularity
from offchart._evaluate.exposure import evenness, share
from offchart._evaluate.long_tail import HEAD, MID, TAIL, Popularity, rank_items
from offchart._monitor.metrics import RATES
from offchart._monitor.rates import Rate, rate_of
from offchart._monitor.result import Figures
from offchart._monitor.spread import Shown, shown_to
from offchart._monitor.tallies import BUCKETS, ArmTally, Served

Starts = Sequence[int | None]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The items that could have been shown.

    Attributes:
        places: The position here of each item of the tallies, or -1 for an unknown one.
        from_log: Whether it is a log's. If not, it is every item shown, ranked by its slots.
    """

    popularity: Popularity
    places: NDArray[np.int32]
    from_log: bool
    notes: list[str]

    @cached_property
    def in_tail(self) -> NDArray[np.bool_]:
        """Whether each item is in the tail."""
        return np.asarray(self.popularity.parts == TAIL)

    def laid_over(self, served: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return an amount for each item here, from one for each item of the tallies."""
        known = self.places >= 0
        return np.asarray(np.bincount(self.places[known], served[known], len(self.in_tail)))


def catalogue_of(served: Served, log: Interactions | None, by: PopularityBy) -> Catalogue:
    """Return the log's catalogue or, with no log, that of every item in any arm."""
    if log is not None:
        names = log.source.name, "the served log"
        places, notes = match(log.item_ids, Ids(served.items), noun="item", names=names)
        ranked = rank_items(log.item_ids, popularity(log, by))
        return Catalogue(ranked, places, True, [*log.notes, *notes, *ranked.notes])
    ids, places = Ids.sort(served.items)
    slots = sum(_by_item(arm, "slots", list(arm.rows), len(ids)) for arm in served.arms.values())
    ranked = rank_items(ids, np.bincount(places, slots))
    note = (
        "With no log of interactions, the catalogue is the items that any arm showed, and head, "
        "mid and tail are cut by their slots in all arms."
    )
    return Catalogue(ranked, places, False, [note, *ranked.notes])


class Exposure:
    """One arm. A method takes the first days of some periods, or None for the whole log.

    Attributes:
        starts: The first days of its periods, in order.
    """

    def __init__(self, name: str, tally: ArmTally, catalogue: Catalogue, seed: int) -> None:
        self.name, self.tally, self.catalogue = name, tally, catalogue
        self.starts = sorted(start for start in tally.rows if start is not None)
        units, items, rows = tally.sample.columns()
        items = catalogue.places[items]
        order = _user_by_user(units, items, rows, tally, seed)
        self._sample = units[order], items[order], rows[order]

    def by_item(self, amount: str, starts: Starts | None = None) -> NDArray[np.float64]:
        """Return an amount for each item of the tallies, unknown ones included."""
        starts = list(self.tally.rows) if starts is None else starts
        return _by_item(self.tally, amount, starts, len(self.catalogue.places))

    def figures(self, starts: Starts | None = None) -> Figures:
        """Return the figures of all slots."""
        catalogue, served = self.catalogue, self.by_item("slots", starts)
        slots, total = catalogue.laid_over(served), served.sum()
        parts = np.bincount(catalogue.popularity.parts, slots, 3)
        rates: dict[str, float | None] = {}
        for metric, amount in RATES.items():
            rates |= dict.fromkeys((amount, metric, f"tail_{metric}"))
            if amount in self.tally.amounts:
                earned = self.by_item(amount, starts)
                in_tail = catalogue.laid_over(earned)[catalogue.in_tail].sum()
                rates |= {amount: earned.sum(), metric: earned.sum() / total}
                rates[f"tail_{metric}"] = share(in_tail, parts[TAIL])
        return Figures(
            slots=int(total),
            evenness=evenness(slots),
            catalog_coverage=np.count_nonzero(slots) / len(slots),
            covered_items=int(np.count_nonzero(slots)),
            head_share=parts[HEAD] / total,
            mid_share=parts[MID] / total,
            tail_share=parts[TAIL] / total,
            unknown_share=(total - slots.sum()) / total if catalogue.from_log else None,
            **{key: value for key, value in rates.items() if key in Figures.model_fields},
        )

    def rate(self, metric: str, starts: Starts | None = None) -> Rate | None:
        """Return the click rate or the value for each slot, if the log has its column."""
        if RATES[metric] not in self.tally.amounts:
            return None
        slots, earned = self.tally.amounts["slots"], self.tally.amounts[RATES[metric]]
        if starts is not None:
            rows = [self.tally.rows[start] for start in starts]
            return rate_of(
                *(
                    np.sum([each.by_bucket.dense(row, BUCKETS) for row in rows], axis=0)
                    for each in (earned, slots)
                )
            )
        (units, counts), (earners, amounts) = slots.by_unit.entries(0), earned.by_unit.entries(0)
        by_unit = np.zeros(len(units))
        by_unit[np.searchsorted(units, earners)] = amounts
        return rate_of(by_unit, counts.astype(np.float64))

    def shown(self, start: int | None = None) -> Shown:
        """Return the sample's slots in one period, or in all."""
        units, items, rows = self._sample
        some = slice(None) if start is None else rows == self.tally.rows[start]
        return shown_to(units[some], items[some])


def _by_item(tally: ArmTally, amount: str, starts: Starts, items: int) -> NDArray[np.float64]:
    total = np.zeros(items)
    for start in sorted(starts, key=lambda start: start or 0):
        columns, sums = tally.amounts[amount].by_item.entries(tally.rows[start])
        total[columns] += sums
    return total


def _user_by_user(
    units: NDArray[Any], items: NDArray[Any], rows: NDArray[Any], tally: ArmTally, seed: int
) -> NDArray[np.intp]:
    """Return the slots with known items by user, in an order that the file's has no part in.

    A user's own slots are shuffled, since a cut to an equal size may fall among them.
    """
    starts = np.array([start or 0 for start in tally.rows])[rows]
    order = np.lexsort((starts, items, units))
    order = np.random.default_rng(seed).permutation(order[items[order] >= 0])
    return order[np.argsort(units[order], kind="stable")]
