"""Exposure summed over a column of the item table, such as the artist or the seller."""

import numpy as np

from offchart._audit.run import Run
from offchart._audit.topics.items import Extremes, extremes
from offchart._evaluate.exposure import evenness
from offchart._evaluate.groups import group_exposure


class Rollup(Extremes):
    """How slots spread over the groups that have an item in the catalogue."""

    column: str
    groups: int
    covered_groups: int
    evenness: float | None
    popularity_evenness: float | None


def measure(run: Run) -> Rollup | None:
    """Return exposure by group, if a column was chosen."""
    grouping = run.grouping
    if grouping is None:
        return None
    groups = group_exposure(grouping, run.outcome)
    return Rollup(
        **dict(extremes(grouping.ids, grouping.ids, groups.popularity, groups.slots)),
        column=grouping.column,
        groups=int(groups.in_catalogue.sum()),
        covered_groups=int(np.count_nonzero(groups.slots)),
        evenness=groups.evenness,
        popularity_evenness=evenness(groups.popularity[groups.in_catalogue]),
    )
