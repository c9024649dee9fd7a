"""Lists from several sources in turn, for users and items that the first cannot serve."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.memory import check_memory
from offchart._base.notes import text_of
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._data.neighbors import Neighbors
from offchart._data.records import WrittenLists
from offchart._data.tables.output import Coded, Columns
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import Top
from offchart._kernels.block_top import free_slots
from offchart._kernels.reasons import item_reasons, user_reasons
from offchart._launch.launcher import Launcher
from offchart._launch.reach import Second, fit_second, network_scorer
from offchart._launch.result import Launch
from offchart._models.baselines import popular
from offchart._models.fitted import FittedModel, Neighborhoods
from offchart._ranking.lists import Lists, union
from offchart._ranking.pages import PageLists
from offchart._ranking.ranker import Ranker

_SOURCES = np.array(["first", "second", "popular"], object)
FIRST, SECOND, POPULAR = range(3)
_USERS_PER_BLOCK = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(Lists):
    """The `Lists` that `recommend` returns, with the columns `source` and `because` if asked for.

    Attributes:
        launches: What each item of `launch=` was promised and got.
    """

    launches: tuple[Launch, ...] = ()
    _extra: dict[str, Coded] = field(default_factory=dict)

    def _columns(self) -> Columns:
        listed = self._top.items >= 0
        extra = {
            name: each._replace(codes=each.codes[listed]) for name, each in self._extra.items()
        }
        return super()._columns() | extra


@dataclass(frozen=True, eq=False, repr=False)
class _PageRecommendations(Recommendations, PageLists):
    pass


class WrittenRecommendations(WrittenLists):
    """What `recommend --json` prints."""

    launches: tuple[Launch, ...]


class Draft:
    """Lists in the making, in the ids of all their sources, the first source's coming first.

    Attributes:
        origins: Shape (users, n). The source of each slot.
    """

    def __init__(self, first: Ranker, top: Top) -> None:
        self._first, self.top = first, top
        self.user_ids, self.item_ids = first.user_ids, first.item_ids
        self.origins = np.zeros(top.items.shape, np.int8)
        self.notes: list[str] = []
        self._scorers = [first.scorer]  # by origin
        self._extra: dict[str, Coded] = {}

    def extend(self, user_ids: Ids, item_ids: Ids, top: Top, origin: int) -> int:
        """Add what fits of other lists after what is there, and return the slots filled."""
        known = len(self.user_ids)
        self.user_ids, self.item_ids = (
            union(self.user_ids, user_ids),
            union(self.item_ids, item_ids),
        )
        if more := len(self.user_ids) - known:
            check_memory(60 * more * self._first.n, "Merging the lists", "Ask for shorter ones.")
            rows = (0, more), (0, 0)
            items = np.pad(self.top.items, rows, constant_values=-1)
            self.top = Top(items, np.pad(self.top.scores, rows))
            self.origins = np.pad(self.origins, rows)
        users = self.user_ids.find(user_ids)
        positions = np.append(self.item_ids.find(item_ids), np.int32(-1))
        slots = free_slots(self.top.items[users], positions[top.items], len(self.item_ids))
        filled = np.nonzero(slots >= 0)
        to = users[filled[0]], slots[filled]
        self.top.items[to] = positions[top.items[filled]]
        self.top.scores[to], self.origins[to] = top.scores[filled], origin
        self._extra["source"] = Coded(_SOURCES, self.origins)
        return len(filled[0])

    def use_second(
        self,
        second: Second,
        launcher: Launcher | None,
        seed: int,
        *,
        may_continue: bool,
        explain: bool,
    ) -> None:
        """Continue short and missing lists from a second source, unless it is there to launch."""
        log, launched = self._first.train, launcher.item_ids if launcher else None
        continues = may_continue and launched is None
        if not (continues or explain):
            return
        fitted = fit_second(second, log, seed, launched)
        scorer = network_scorer(log, fitted) if isinstance(fitted, Neighbors) else fitted
        self._scorers.append(scorer)
        has_only_new_items = launcher and (log.item_ids.find(scorer.item_ids) < 0).all()
        if continues and not has_only_new_items:
            ranker = self._like_first(scorer)
            slots = self.extend(ranker.user_ids, ranker.item_ids, ranker.top(), SECOND)
            # With cold slots it is no news that the log lacks some of its items.
            self.notes += map(text_of, ranker.notes) if launcher else ranker.notes
            self.notes.append(f"The second source filled {counted(slots, 'slot')} of short lists.")

    def fill(self) -> None:
        """Fill the lists that are still short, and those of the log's other users, with hits."""
        log = self._first.train
        ranker = self._like_first(
            replace(popular(log), user_ids=union(self.user_ids, log.user_ids))
        )
        slots = self.extend(ranker.user_ids, ranker.item_ids, ranker.top(), POPULAR)
        self.notes.append(
            f"Popular items filled {counted(slots, 'slot')} of short or missing lists."
        )

    def explain(self, names: ItemTable | None) -> None:
        """Add the user's own item behind each slot of a kNN model."""
        if not any(each.knn for each in self._scorers):
            raise InputError("Only the lists of item-knn, user-knn or a network can be explained.")
        because = np.full(self.origins.shape, -1, np.int32)
        for origin, scorer in enumerate(self._scorers):
            if scorer.knn:
                self.item_ids = union(self.item_ids, scorer.item_ids)
                its = (self.origins == origin) & (self.top.items >= 0)
                rows = np.flatnonzero(its.any(axis=1))
                users = scorer.user_ids.find(self.user_ids)[rows].astype(np.intp)
                rows, users = rows[users >= 0], users[users >= 0]
                lists = scorer.item_ids.find(self.item_ids)[self.top.items[rows]]
                found = _reasons(scorer.knn, users, np.where(its[rows], lists, np.int32(-1)))
                own = np.append(self.item_ids.find(scorer.item_ids), -1)[found]
                because[rows] = np.where(its[rows], own, because[rows])
        self._extra["because"] = self.item_ids.column(because)
        if names is not None:
            named = np.array(names.names_for(self.item_ids), object)
            self._extra["because_name"] = Coded(named, because)

    def lists(self) -> Recommendations:
        """Return the lists as they stand."""
        kind = Recommendations if self._first.views is None else _PageRecommendations
        return kind(self.user_ids, self.item_ids, self.top, _extra=self._extra)

    def _like_first(self, scorer: FittedModel) -> Ranker:
        first = self._first
        return Ranker(first.train, scorer, n=first.n, repeats=first.repeats, allowed=first.allowed)


def _reasons(
    model: Neighborhoods, users: NDArray[np.intp], lists: NDArray[np.int32]
) -> NDArray[np.int32]:
    """Return the user's own item that adds most to the score of each listed item, or -1."""
    explain = item_reasons if model.of == "items" else user_reasons
    items = len(model.product.item_ids)

    def of_block(rows: slice) -> NDArray[np.int32]:
        return explain(model.product.left, model.product.right, users[rows], lists[rows], items)

    blocks = map_threads(of_block, spans(len(users), _USERS_PER_BLOCK), label="Explaining")
    found = np.concatenate([lists[:0], *blocks])
    # The history of a user who fell back to the standard neighbourhoods is shifted by `items`.
    return np.where(found >= items, found - items, found)
