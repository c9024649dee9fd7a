"""Exposure summed over artists, sellers or genres."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._data.inputs.groups import Grouping
from offchart._evaluate.exposure import evenness
from offchart._evaluate.outcome import Outcome


class GroupExposure(NamedTuple):
    """Each group's slots and popularity, and whether it has an item in the catalogue."""

    slots: NDArray[np.float64]
    popularity: NDArray[np.float64]
    in_catalogue: NDArray[np.bool_]

    @property
    def evenness(self) -> float | None:
        """The evenness of slots over the groups that have an item in the catalogue."""
        return evenness(self.slots[self.in_catalogue])


def group_exposure(grouping: Grouping, outcome: Outcome) -> GroupExposure:
    """Return the exposure of groups that were made over the ids of the judge's `popularity`."""
    judge = outcome.judge
    items = np.bincount(judge.places, minlength=len(judge.popularity.ids))
    return GroupExposure(
        grouping.totals(slots_over_log(outcome)),
        grouping.totals(judge.popularity.counts),
        grouping.totals(items) > 0,
    )


def slots_over_log(outcome: Outcome) -> NDArray[Any]:
    """Return the slots of each item of the whole log, of which the catalogue may be a part."""
    return np.bincount(outcome.judge.places, outcome.slots, len(outcome.judge.popularity.ids))
