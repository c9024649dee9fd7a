"""Lists from several sources in turn, for users and items that the first cannot serve."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._data.ids import Ids, match
from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import reindex
from offchart._data.tables.output import Coded, Columns
from offchart._fixes.candidates import Top
from offchart._kernels.merge import free_slots
from offchart._kernels.rows import rows_of
from offchart._models.fitted import FittedModel, Neighborhoods
from offchart._models.knn import knn_model
from offchart._models.product import SparseProduct
from offchart._ranking.lists import Lists
from offchart._ranking.ranker import Ranker
from offchart._ranking.restricted import restricted
from offchart._recommend.explain import reasons


@dataclass(frozen=True, eq=False, repr=False)
class AnnotatedLists(Lists):
    """Lists with more text columns, whose codes have the shape of the lists."""

    _extra: dict[str, Coded] = field(default_factory=dict)

    def _columns(self) -> Columns:
        listed = self._top.items >= 0
        extra = {
            name: each._replace(codes=each.codes[listed]) for name, each in self._extra.items()
        }
        return super()._columns() | extra


class Draft:
    """Lists in the making, in the ids of all their sources, the first source's coming first.

    Attributes:
        origins: Shape (users, n). The number of the source of each slot.
        reasons: Shape (users, n). The item of the user's history behind each slot, or -1.
    """

    def __init__(self, user_ids: Ids, item_ids: Ids, n: int, *, explain: bool) -> None:
        self.user_ids, self.item_ids, self._explain = user_ids, item_ids, explain
        shape = len(user_ids), n
        self.top = Top(np.full(shape, -1, np.int32), np.zeros(shape))
        self.origins, self.reasons = np.zeros(shape, np.int8), np.full(shape, -1, np.int32)

    def extend(self, ranker: Ranker, top: Top, origin: int) -> int:
        """Add what fits of a ranker's lists after what is there, and return the slots filled."""
        users = self.user_ids.find(ranker.user_ids)
        positions = np.append(self.item_ids.find(ranker.item_ids), np.int32(-1))
        slots = free_slots(self.top.items[users], positions[top.items], len(self.item_ids))
        rows, places = np.nonzero(slots >= 0)
        to = users[rows], slots[rows, places]
        self.top.items[to] = positions[top.items[rows, places]]
        self.top.scores[to], self.origins[to] = top.scores[rows, places], origin
        if self._explain and ranker.scorer.knn:
            served = np.flatnonzero((slots >= 0).any(axis=1))
            found = reasons(ranker.scorer.knn, served, top.items[served])
            self.reasons[to] = positions[found[np.searchsorted(served, rows), places]]
        return len(rows)

    def make_room(self, ranker: Ranker, top: Top) -> None:
        """Empty as many of each list's last slots as another source has items for."""
        n = self.top.items.shape[1]
        kept = np.full(len(self.user_ids), n)
        kept[self.user_ids.find(ranker.user_ids)] -= (top.items >= 0).sum(axis=1)
        dropped = np.arange(n) >= kept[:, None]
        self.top.items[dropped] = self.reasons[dropped] = -1


def network_scorer(log: Interactions, graph: Neighbors) -> FittedModel:
    """Return item kNN over a network's links in both directions, even to items nobody has yet."""
    names = graph.source.name, log.source.name
    columns, notes = match(graph.ids, log.item_ids, noun="item", names=names)
    if links_of(graph).similarities.min(initial=0) < 0:
        raise InputError(f"{names[0]} has negative weights. Give similarities from 0 up.")
    users = np.arange(len(log.user_ids), dtype=np.int32)
    history = rows_of(reindex(log.matrix, users, columns, len(graph.ids)), binary=True)
    links = graph.matrix
    similar = rows_of(links.maximum(links.T).tocsr())
    knn = Neighborhoods(
        graph, "items", False, SparseProduct(log.user_ids, graph.ids, history, similar)
    )
    return knn_model(graph.source.name, knn, [*graph.notes, *notes])


def cold_top(first: Ranker, second: Ranker, slots: int) -> Top:
    """Return each user's best `slots` of the items that the first source scores for nobody."""
    found = first.item_ids.find(second.item_ids)
    cold = ~np.append(_scored(first), False)[found]
    only = Ranker(
        second.train,
        restricted(second.scorer, cold),
        n=slots,
        repeats=second.repeats,
        allowed=second.allowed,
    )
    return only.top()


def _scored(ranker: Ranker) -> NDArray[np.bool_]:
    if ranker.scorer.product:
        return ranker.mass() > 0
    return sum(ranker.map_scores(_count_scores), np.zeros(len(ranker.item_ids))) > 0


def _count_scores(rows: NDArray[np.intp], scores: Any) -> NDArray[np.int64]:
    return np.bincount(scores.indices, minlength=scores.shape[1])
