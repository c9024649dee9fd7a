"""The users that a tuning works on, with their candidates in memory."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._engine.blocks import map_threads, spans
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate_lists
from offchart._fixes.chance import MOST_USERS
from offchart._fixes.protocol import Evidence, Fix, Reranker, Rule, Top
from offchart._kernels.rows import rows_of, vector_times
from offchart._ranking.blocks import Blocks, survey
from offchart._ranking.pickers import first
from offchart._ranking.ranker import Ranker

DEPTH = 400
_USERS_PER_BLOCK = 4096


class Pool:
    """Some of a recommender's users, in the order of a hash of the id, to fit fixes on.

    Attributes:
        rows: Each user's row in the ranker.
        top: Their candidates.
    """

    def __init__(self, ranker: Ranker, rows: NDArray[np.intp], top: Top, *, is_half: bool = False):
        self.ranker, self.rows, self.top, self._is_half = ranker, rows, top, is_half
        self.train, self.item_ids, self.n = ranker.train, ranker.item_ids, ranker.n
        self.train_items = ranker.train_items
        self.user_ids: Ids = ranker.user_ids[rows]
        self.notes = [] if is_half else ranker.notes
        self._masses: dict[str | None, NDArray[np.float64]] = {}

    @property
    def listeners(self) -> NDArray[np.int64]:
        return self.ranker.listeners

    @property
    def negative_share(self) -> float:
        return self.ranker.negative_share

    def candidates(self, depth: int, rows: NDArray[np.intp] | None = None) -> Top:
        top = first(self.top, depth)
        return top if rows is None else Top(top.items[rows], top.scores[rows])

    def mass(self, transform: str | None = None) -> NDArray[np.float64]:
        if not self._is_half:
            return self.ranker.mass(transform)
        if transform not in self._masses:
            self._masses[transform] = _mass_of(self.ranker, self.rows, transform)
        return self._masses[transform]

    def with_scores(self, top: Top) -> "Pool":
        """Return the same users with other candidates."""
        pool = copy(self)
        pool.top = top
        return pool

    def halves(self) -> list["Pool"]:
        """Return the first half of the users and the second. The hash makes that a random split."""
        middle = len(self.rows) // 2
        return [
            Pool(self.ranker, self.rows[half], Top._make(x[half] for x in self.top), is_half=True)
            for half in (slice(middle), slice(middle, None))
        ]

    def ranked(self, rules: Sequence[Rule], width: int) -> list[Top]:
        """Return each user's best `width` under each rule."""
        others = [_Fitted(rule) for rule in rules if rule and not isinstance(rule, Reranker)]
        # A weight can lift any item, and not only a candidate, so these score the users again.
        if width > self.n:
            scored = [self.ranker.deep_top(each, width, self.rows) for each in others]
        else:
            blocks = [tops for _, tops in self.ranker.blocks(others, self.rows)] if others else []
            scored = [stacked(tops) for tops in zip(*blocks, strict=True)]
        return [
            self._reranked(rule, width)
            if isinstance(rule, Reranker)
            else scored.pop(0)
            if rule
            else first(self.top, width)
            for rule in rules
        ]

    def _reranked(self, rule: Reranker, width: int) -> Top:
        def of_block(rows: slice) -> Top:
            block = first(Top(self.top.items[rows], self.top.scores[rows]), max(rule.depth, self.n))
            wanted = max(min(width, block.items.shape[1]), self.n)
            return rule.rerank(np.arange(rows.start, rows.stop), block, wanted)

        blocks = spans(len(self.rows), _USERS_PER_BLOCK)
        return stacked([*(map_threads if len(blocks) > 1 else map)(of_block, blocks)])


class Bench:
    """A pool, and the test users in it. Lists of the pool go in, and their outcome comes out.

    Attributes:
        judge: The judge of the test users: all of them, or a sample where they are too many.
        places: Each judged user's position in the pool, or -1 if they have no scores.
    """

    def __init__(self, judge: Judge, ranker: Ranker) -> None:
        self.notes = []
        if len(judge.rows) > MOST_USERS:
            users = counted(len(judge.rows), "test user")
            self.notes.append(
                f"The figures are over {MOST_USERS:,} of the {users}, chosen by a hash of the id. "
                "With all of them, more items are shown."
            )
            judge = judge.only(judge.user_ids.tie_rank < MOST_USERS)
        self.judge = judge
        tested, hashes = judge.rows_in(ranker.user_ids), ranker.user_ids.tie_rank
        is_tested = np.zeros(len(hashes), bool)
        is_tested[tested[tested >= 0]] = True
        rows = np.lexsort((hashes, ~is_tested))[:MOST_USERS]
        rows = rows[np.argsort(hashes[rows])]
        self.pool = Pool(ranker, rows, ranker.candidates(max(DEPTH, judge.n), rows))
        in_pool = np.full(len(hashes) + 1, -1)
        in_pool[rows] = np.arange(len(rows))
        self.places = in_pool[tested]
        self._positions = judge.positions_of(ranker.item_ids)

    def judged(self, lists: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the judged users' rows of the pool's lists."""
        return np.where(self.places[:, None] < 0, np.int32(-1), lists[self.places])

    def outcome(self, judged_lists: NDArray[np.int32], *, keep_lists: bool = False) -> Outcome:
        """Return the outcome of the judged users' lists."""
        return evaluate_lists(self.judge, self._positions, judged_lists, keep_lists=keep_lists)

    def by_half(self, outcome: Outcome, judged_lists: NDArray[np.int32]) -> list[Outcome]:
        """Return an outcome with only the slots of each half of the pool, where that has any."""
        listed = judged_lists[self.places < len(self.pool.rows) // 2]
        places = self._positions[listed[listed >= 0], 0]
        slots = np.bincount(places[places >= 0], minlength=len(outcome.slots))
        halves = [each for each in (slots, outcome.slots - slots) if each.any()]
        return [replace(outcome, slots=each) for each in halves] or [outcome]

    def hits(self) -> NDArray[np.bool_]:
        """Return whether each candidate of the pool is among its user's test items."""
        deep = copy(self.judge)
        deep.n = self.pool.top.items.shape[1]
        found = evaluate_lists(deep, self._positions, self.judged(self.pool.top.items))
        is_hit = np.zeros(self.pool.top.items.shape, bool)
        is_hit[self.places[found.hit_users], found.hit_ranks] = True
        return is_hit


def stacked(tops: Sequence[Top]) -> Top:
    """Return blocks of users as one."""
    return Top._make(map(np.concatenate, zip(*tops, strict=True)))


@dataclass(frozen=True)
class _Fitted(Fix):
    """A rule that is fitted already, in the form that a ranker takes."""

    rule: Rule = field(compare=False)

    def _fit(self, evidence: Evidence) -> Rule:
        return self.rule


def _mass_of(ranker: Ranker, rows: NDArray[np.intp], transform: str | None) -> NDArray[np.float64]:
    """Return each item's scores summed over some users."""
    scorer, items = ranker.scorer, len(ranker.item_ids)
    if scorer.product and transform is None:
        left, right = scorer.product.left, scorer.product.right
        wanted = np.bincount(rows, minlength=len(ranker.user_ids)).astype(np.float64)
        return vector_times(vector_times(wanted, left, len(right.starts) - 1), right, items)
    some = Blocks(
        replace(scorer, scores=partial(_scores_of, scorer.scores, rows)), len(rows), items
    )
    nothing_seen = rows_of(csr_array((len(rows), items)), binary=True)
    surveys = some.map(partial(survey, nothing_seen, ranker.n, transform))
    return sum((each.mass for each in surveys), np.zeros(items))


def _scores_of(scores: Any, rows: NDArray[np.intp], among_them: NDArray[np.intp]) -> Any:
    return scores(rows[among_them])
