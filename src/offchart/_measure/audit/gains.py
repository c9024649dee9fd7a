"""Who gains and who pays: each item's, or each artist's, slots against its popularity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._core.ids import Ids
from offchart._evaluate.exposure import cumulative_shares, evenness
from offchart._evaluate.groups import group_exposure, slots_over_log
from offchart._evaluate.outcome import Outcome
from offchart._inputs.groups import Grouping
from offchart._measure.audit.result import Exposed, Extremes, Lorenz, Rollup

_NAMED = 10
_LORENZ_POINTS = 40


def lorenz(slots: NDArray[np.int64]) -> Lorenz:
    """Return the Lorenz curve from the most shown item down, sampled evenly on a log axis."""
    ranks = np.unique(np.geomspace(1, len(slots), _LORENZ_POINTS).round().astype(np.int64))
    item_shares = tuple((ranks / len(slots)).round(8).tolist())
    return Lorenz(item_shares=item_shares, slot_shares=cumulative_shares(slots, ranks))


def item_extremes(outcome: Outcome, names: Sequence[str]) -> Extremes:
    """Return the most over- and under-exposed items. `names` follows the judge's popularity."""
    popularity = outcome.judge.popularity
    return _extremes(popularity.ids, names, popularity.counts, slots_over_log(outcome))


def roll_up(grouping: Grouping, outcome: Outcome) -> Rollup:
    """Return exposure by group, over the groups that have an item in the catalogue."""
    groups = group_exposure(grouping, outcome)
    return Rollup(
        **dict(_extremes(grouping.ids, grouping.ids, groups.popularity, groups.slots)),
        column=grouping.column,
        groups=int(groups.in_catalogue.sum()),
        covered_groups=int(np.count_nonzero(groups.slots)),
        evenness=groups.evenness,
        popularity_evenness=evenness(groups.popularity[groups.in_catalogue]),
    )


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
