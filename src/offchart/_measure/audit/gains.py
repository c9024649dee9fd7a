"""Who gains and who pays: each item's, or each artist's, slots against its popularity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import counted
from offchart._core.ids import Ids
from offchart._core.sparse import csr, row_pointers
from offchart._evaluate.exposure import cumulative_shares, evenness
from offchart._evaluate.judge import Judge, Tally
from offchart._evaluate.long_tail import Popularity
from offchart._measure.audit.result import Exposed, Extremes, Lorenz, Rollup
from offchart._measure.tail.result import PopularItem

_NAMED = 10
_LORENZ_POINTS = 40
_SEPARATOR = "|"
_LEAST_SHARE_OF_LISTS = 0.1


def most_popular(popularity: Popularity, names: Sequence[str]) -> tuple[PopularItem, ...]:
    """Return the top of the chart."""
    ids, counts, total = popularity.ids, popularity.counts, popularity.long_tail.total
    return tuple(
        PopularItem(item=ids[at], name=names[at], count=counts[at], share=counts[at] / total)
        for at in np.argsort(popularity.ranks)[:_NAMED].tolist()
    )


def lorenz(slots: NDArray[np.int64]) -> Lorenz:
    """Return the Lorenz curve from the most shown item down, sampled evenly on a log axis."""
    ranks = np.unique(np.geomspace(1, len(slots), _LORENZ_POINTS).round().astype(np.int64))
    item_shares = tuple((ranks / len(slots)).round(8).tolist())
    return Lorenz(item_shares=item_shares, slot_shares=cumulative_shares(slots, ranks))


def item_extremes(judge: Judge, tally: Tally, names: Sequence[str]) -> Extremes:
    """Return the most over- and under-exposed items. `names` follows the judge's popularity."""
    popularity = judge.popularity
    return _extremes(popularity.ids, names, popularity.counts, _slots(judge, tally))


class Grouping:
    """Items' membership of artists, sellers or genres.

    Where a column holds lists such as "Action|Comedy", an item divides equally between its groups.
    """

    def __init__(self, column: str, values: Sequence[str | None]) -> None:
        column = f"column {column}" if column.isdecimal() else column
        self._column, self.notes = column, []
        filled = [value for value in values if value]
        if not filled:
            raise InputError(
                f'No item of the log has a value in "{column}". Choose another column.'
            )
        if missing := len(values) - len(filled):
            self.notes.append(
                f'Left out of the roll-up: {counted(missing, "item")} with no "{column}".'
            )
        labels, sizes = filled, np.array([bool(value) for value in values], np.int64)
        if sum(_SEPARATOR in value for value in filled) >= _LEAST_SHARE_OF_LISTS * len(filled):
            self.notes.append(
                f'"{column}" holds lists. Each item divides equally between its values.'
            )
            labels = [label.strip() for value in filled for label in value.split(_SEPARATOR)]
            sizes[sizes > 0] += [value.count(_SEPARATOR) for value in filled]
        self._ids, groups = Ids.encode(labels)
        self._shares = csr(row_pointers(sizes), groups, 1 / np.repeat(sizes, sizes), len(self._ids))

    def roll_up(self, judge: Judge, tally: Tally) -> Rollup:
        """Return exposure by group, over the groups that have an item in the catalogue."""
        in_catalogue = np.bincount(judge.places, minlength=self._shares.shape[0]) @ self._shares > 0
        counts, slots = judge.popularity.counts @ self._shares, _slots(judge, tally) @ self._shares
        return Rollup(
            **dict(_extremes(self._ids, self._ids, counts, slots)),
            column=self._column,
            groups=int(in_catalogue.sum()),
            covered_groups=int(np.count_nonzero(slots)),
            evenness=evenness(slots[in_catalogue]),
            popularity_evenness=evenness(counts[in_catalogue]),
        )


def _slots(judge: Judge, tally: Tally) -> NDArray[Any]:
    """Return the slots of each item of the whole log, of which the catalogue may be a part."""
    return np.bincount(judge.places, tally.slots, len(judge.popularity.ids))


def _extremes(
    ids: Ids, names: Sequence[str], counts: NDArray[Any], slots: NDArray[Any]
) -> Extremes:
    due, given = counts / (counts.sum() or 1), slots / (slots.sum() or 1)

    def furthest(gaps: NDArray[np.float64]) -> tuple[Exposed, ...]:
        return tuple(
            Exposed(id=ids[at], name=names[at], popularity_share=due[at], slot_share=given[at])
            for at in np.lexsort((ids.tie_rank, -gaps))[:_NAMED].tolist()
            if gaps[at] > 0
        )

    return Extremes(over_exposed=furthest(given - due), under_exposed=furthest(due - given))
