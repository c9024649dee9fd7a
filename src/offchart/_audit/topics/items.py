"""The items that are shown far more, or far less, than their popularity explains."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._audit.run import Run
from offchart._data.ids import Ids
from offchart._data.records import Record
from offchart._evaluate.groups import slots_over_log

_NAMED = 10


class Exposed(Record):
    """An item, or a group of items, with its share of popularity and its share of slots."""

    id: str
    name: str
    popularity_share: float
    slot_share: float


class Extremes(Record):
    """Those whose share of slots is furthest above, and below, their share of popularity."""

    over_exposed: tuple[Exposed, ...]
    under_exposed: tuple[Exposed, ...]


def measure(run: Run) -> Extremes:
    """Return the most over- and under-exposed items."""
    popularity = run.outcome.judge.popularity
    return extremes(popularity.ids, run.names, popularity.counts, slots_over_log(run.outcome))


def extremes(ids: Ids, names: Sequence[str], counts: NDArray[Any], slots: NDArray[Any]) -> Extremes:
    """Return the items or groups with the widest gaps between their popularity and their slots."""
    popular, shown = counts / (counts.sum() or 1), slots / (slots.sum() or 1)

    def widest(gaps: NDArray[np.float64]) -> tuple[Exposed, ...]:
        return tuple(
            Exposed(id=ids[at], name=names[at], popularity_share=popular[at], slot_share=shown[at])
            for at in np.lexsort((ids.tie_rank, -gaps))[:_NAMED].tolist()
            if gaps[at] > 0
        )

    return Extremes(over_exposed=widest(shown - popular), under_exposed=widest(popular - shown))
