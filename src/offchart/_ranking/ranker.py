"""One scorer against one log: the evidence that fixes learn from, and the lists that they give."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_count
from offchart._base.memory import check_memory
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.ids import match
from offchart._data.inputs.export import Export
from offchart._data.interactions import Interactions, popularity
from offchart._data.sparse import pattern, reindex
from offchart._engine.blocks import spans
from offchart._fixes.candidates import Candidates, Remembering, Top
from offchart._fixes.protocol import Fix, note_once
from offchart._fixes.rule import BatchRule, Fitted, Rule
from offchart._kernels.rows import Rows, rows_of
from offchart._models.fitted import as_fitted
from offchart._models.protocol import Scorer
from offchart._ranking.allowed import EVERYTHING, Allowed
from offchart._ranking.blocks import Survey, Users, blocks_of, listed_pairs, on_entries, survey
from offchart._ranking.lists import Lists
from offchart._ranking.pickers import first, rank
from offchart._ranking.restricted import restricted

T = TypeVar("T")

LONGEST_LIST = 100_000


class Ranker(Remembering):
    """Ranks in the scorer's own ids, which may hold users and items that the log lacks.

    Attributes:
        train_rows: Each of the scorer's users' position in the log, or -1.
        train_items: The same for its items.
        views: How often each request is seen, where the requests are items' pages and not users.
        allowed_items: Whether each of its items may be shown. The others have no scores.
    """

    def __init__(
        self,
        train: Interactions,
        scorer: Scorer,
        *,
        n: int = 10,
        repeats: bool = False,
        allowed: Allowed = EVERYTHING,
        views: NDArray[np.float64] | None = None,
    ) -> None:
        super().__init__()
        check_count("n", n)
        if n > LONGEST_LIST:
            raise InputError(f"n is {n:,}, and a list holds at most {LONGEST_LIST:,} items.")
        self.train, self.n, self.repeats, self.allowed = train, n, repeats, allowed
        self._whole = whole = as_fitted(scorer)
        self.allowed_items = allowed.items(whole.item_ids)
        self.scorer = restricted(whole, self.allowed_items)
        self.user_ids, self.item_ids = self.scorer.user_ids, self.scorer.item_ids
        export = self.scorer.export
        name = export.source.name if export else "the recommender"
        names = train.source.name, name
        self.views = views
        self.train_rows, user_notes = (
            match(train.user_ids, self.user_ids, noun="user", names=names)
            if views is None
            else (np.full(len(views), -1, np.int32), [])
        )
        self.train_items, item_notes = match(
            train.item_ids, self.item_ids, noun="item", names=names
        )
        self.notes = [*self.scorer.notes, *user_notes, *item_notes]
        if export:
            self.notes += self._export_notes(export)
        self._blocks = blocks_of(self.scorer)
        self._surveys: dict[str | None, Survey] = {}
        self._kept: tuple[Users, Top] | None = None

    @cached_property
    def unrestricted(self) -> "Ranker":
        """The same ranker with every item available. What a user may not get stays out."""
        if self.allowed_items.all():
            return self
        allowed = self.allowed.for_single_users()
        return Ranker(
            self.train,
            self._whole,
            n=self.n,
            repeats=self.repeats,
            allowed=allowed,
            views=self.views,
        )

    @property
    def known(self) -> NDArray[np.bool_]:
        """Shape (items,). The items that an export of these users would list: all of them."""
        return np.ones(len(self.item_ids), bool)

    @cached_property
    def history(self) -> csr_array:
        """Shape (users, items). Each user's training items."""
        columns = self.item_ids.find(self.train.item_ids)
        return reindex(self.train.matrix, self.train_rows, columns, len(self.item_ids))

    @cached_property
    def barred(self) -> csr_array:
        """Shape (users, items). What each user may not get: excluded pairs, and seen items."""
        if self.views is not None:  # A page is for everyone, and has no history.
            return self.history
        pairs = self.allowed.barred_pairs(self.user_ids, self.item_ids)
        if self.repeats:
            return pairs
        return pattern(self.history) + pairs if pairs.nnz else self.history

    @cached_property
    def seen_pairs_in_export(self) -> int:
        """How many pairs of an export the log has too. It is 0 for any other scorer."""
        return listed_pairs(self.scorer, self.history) if self.scorer.export else 0

    @cached_property
    def listeners(self) -> NDArray[np.int64]:
        """Shape (items,). Distinct training users, 0 outside the catalogue."""
        return np.where(self.train_items < 0, 0, popularity(self.train)[self.train_items])

    @cached_property
    def negative_share(self) -> float:
        """The share of slots in the plain lists whose score is below 0."""
        if self.scorer.product:
            return 0.0
        found = self._survey(None)
        return found.negative_slots / max(found.slots, 1)

    def mass(self, transform: str | None = None) -> NDArray[np.float64]:
        """Return each item's scores summed over all users, seen items included, negatives as 0."""
        if self.scorer.product and transform is None:
            return self.scorer.product.mass
        if export := self.scorer.export:
            note_once(
                self,
                f"Item mass covers only the exported rows of {export.source.name}, its top "
                f"{export.depth:,}. A deeper export gives other results.",
            )
        return self._survey(transform).mass

    def candidates(self, depth: int, rows: Users | None = None) -> Top:
        """Return the plain top `depth` of some users, or of all. The last answer is kept."""
        rows = self._everyone if rows is None else rows
        depth = self._blocks.capped_depth(depth, min(depth, self.n))
        if self._kept is None or not _covers(self._kept, rows, depth):
            self._kept = None
            self._kept = rows, self._collect([None], rows, depth)
        return first(self._kept[1], depth)

    def sample(self, depth: int, most: int) -> Candidates:
        """Return the plain top `depth` of at most so many users: the first by a hash of ids."""
        # In that order, the order of the users in a file changes no digit of a fit.
        rows = np.argsort(self.user_ids.tie_rank)[:most]
        key = "sample", self._blocks.capped_depth(depth, self.n), len(rows)
        return self.remembered(key, lambda: self.requests(depth, rows))

    def requests(self, depth: int, rows: Users) -> Candidates:
        """Return the plain top `depth` of some users or pages, as rules take them."""
        views = None if self.views is None else self.views[rows]
        return Candidates(*self.candidates(depth, rows), views)

    def map_scores(self, task: Callable[[Users, csr_array], T]) -> Iterator[T]:
        """Yield `task(rows, scores)` for each block of users, seen items included."""
        return self._blocks.map(partial(on_entries, task))

    def blocks(
        self, fixes: Sequence[Fix | Fitted], rows: Users | None = None
    ) -> Iterator[tuple[Users, list[Top]]]:
        """Yield blocks of users with their top n under each fix. Each block is scored once."""
        rows = self._everyone if rows is None else np.ascontiguousarray(rows, np.intp)
        return rank(self._blocks, self.item_ids, self._seen, self._fit(fixes), rows, self.n)

    def lists(self, fix: Fix | None = None) -> Lists:
        """Return every user's top n, with their text ids."""
        return Lists(self.user_ids, self.item_ids, self.top(fix), tuple(self.notes))

    def top(self, fix: Fix | Fitted = None, rows: Users | None = None) -> Top:
        """Return the top n of some users, or of all."""
        return self._collect(self._fit([fix]), self._everyone if rows is None else rows, self.n)

    def with_own_scores(self, plain: Top) -> Top:
        """Return everyone's plain lists with an export's own scores, where ranks overruled them."""
        export, listed = self.scorer.export, plain.items >= 0
        if export is None or export.own_scores is None:
            return plain
        scores = np.zeros(listed.shape)
        for users in spans(len(listed), self._blocks.rows):
            if (some := listed[users]).any():
                own = export.own_scores(self._everyone[users])
                scores[users][some] = own[np.nonzero(some)[0], plain.items[users][some]]
        return Top(plain.items, scores)

    def deep_top(self, fix: Fix | Fitted, depth: int, rows: Users | None = None) -> Top:
        """Return the candidates in a fix's order, with its scores.

        A fix that works on a set number of candidates gives that many, and any other `depth`.
        """
        (rule,) = self._fit([fix])
        depth = self._blocks.capped_depth((rule and rule.depth) or depth, self.n)
        return self._collect([rule], self._everyone if rows is None else rows, depth)

    @cached_property
    def _everyone(self) -> Users:
        return np.arange(len(self.user_ids))

    @cached_property
    def _seen(self) -> Rows:
        return rows_of(self.barred, binary=True)

    def _survey(self, transform: str | None) -> Survey:
        if transform not in self._surveys:
            parts = self._blocks.map(partial(survey, self._seen, self.n, transform))
            self._surveys[transform] = reduce(Survey.plus, parts)
        return self._surveys[transform]

    def _fit(self, fixes: Sequence[Fix | Fitted]) -> list[Fitted]:
        for fix in fixes:
            if not isinstance(fix, Fix | Rule | BatchRule | None):
                raise InputError(f"{fix!r} is not a fix. Give one such as Bayes(alpha=0.3).")
        rules = [fix.fit(self) if isinstance(fix, Fix) else fix for fix in fixes]
        if any(rules) and self.scorer.export and self.scorer.export.assumed:
            note_once(self, self.scorer.export.assumed)
        return rules

    def _collect(self, rules: list[Fitted], rows: Users, n: int) -> Top:
        check_memory(12 * len(rows) * n, f"A top {n:,} for {len(rows):,} users", "Ask for fewer.")
        whole = Top(np.empty((len(rows), n), np.int32), np.empty((len(rows), n)))
        done = 0
        for block, (top,) in rank(self._blocks, self.item_ids, self._seen, rules, rows, n):
            whole.items[done : done + len(block)], whole.scores[done : done + len(block)] = top
            done += len(block)
        return whole

    def _export_notes(self, export: Export) -> list[str]:
        name, notes = export.source.name, []
        if seen := self.seen_pairs_in_export:
            fate = (
                "They were kept." if self.repeats else "They were left out; --repeats keeps them."
            )
            notes.append(f"{name} lists {counted(seen, 'item')} that the user has seen. {fate}")
        # A catalogue that the user gave says which items are new, and leaves out the others.
        outside = (self.train_items < 0) & self.allowed_items & (self.allowed.catalog is None)
        if strangers := int(outside.sum()):
            text = (
                f"{name} lists {counted(strangers, 'item')} outside the catalogue of the log. They "
                "keep their slots, but count toward neither coverage nor evenness."
            )
            notes.append(warning(text))
        return notes


def _covers(kept: tuple[Users, Top], rows: Users, depth: int) -> bool:
    return kept[1].items.shape[1] >= depth and np.array_equal(kept[0], rows)
