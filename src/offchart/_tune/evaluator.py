"""The users that a tuning works on, with their candidates in memory."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.interactions import activity, has_times, latest_time, times_of
from offchart._engine.blocks import map_threads, one_blas_thread, spans
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate_lists
from offchart._evaluate.records import Recommender, measure
from offchart._fixes.candidates import Candidates, Remembering, Top, Values
from offchart._fixes.chance_model import MOST_USERS
from offchart._fixes.protocol import Feedback, Fix
from offchart._fixes.rule import Fitted, LiveRule, Rule
from offchart._kernels.rows import rows_of, vector_times
from offchart._launch.slots import Slots
from offchart._ranking.allocation import meet_quotas, quota_depth
from offchart._ranking.blocks import Blocks, survey
from offchart._ranking.live import Server
from offchart._ranking.pickers import ranked
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker

Lists = NDArray[np.int32]

DEPTH = 400
_CANDIDATES_PER_BLOCK = 1 << 17
# How far the chance of a hit looks ahead where the test set does not say: its usual and its most.
USUAL_DAYS, MOST_DAYS = 14.0, 90.0


class Pool(Remembering):
    """Some of a recommender's users, in the order of a hash of the id, to fit fixes on and serve.

    Attributes:
        rows: Each user's row in the ranker.
        candidates: Theirs, in that order.
    """

    def __init__(
        self,
        ranker: Ranker,
        rows: NDArray[np.intp],
        candidates: Candidates,
        *,
        is_part: bool = False,
    ) -> None:
        super().__init__()
        self.ranker, self.rows, self.candidates, self._is_part = ranker, rows, candidates, is_part
        self.train, self.item_ids, self.n = ranker.train, ranker.item_ids, ranker.n
        self.train_items = ranker.train_items
        self.notes = [] if is_part else ranker.notes
        self.user_ids: Ids = ranker.user_ids[rows]

    @property
    def listeners(self) -> NDArray[np.int64]:
        return self.ranker.listeners

    @property
    def negative_share(self) -> float:
        return self.ranker.negative_share

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        listed = self.candidates.items[self.candidates.items >= 0]
        if self._is_part and self.ranker.scorer.export and len(listed):
            return np.bincount(listed, minlength=len(self.item_ids)) > 0
        return self.ranker.known

    def sample(self, depth: int, most: int) -> Candidates:
        first = self.candidates.first(depth)
        return first if most >= len(first) else first.only(slice(most))

    def mass(self, transform: str | None = None) -> Values:
        if not self._is_part:
            return self.ranker.mass(transform)
        return self.remembered(
            ("mass", transform), partial(_mass_of, self.ranker, self.rows, transform)
        )

    def part(self, rows: slice) -> "Pool":
        """Return some of the users, as if the others were not in the export."""
        return Pool(self.ranker, self.rows[rows], self.candidates.only(rows), is_part=True)

    @property
    def scores_again(self) -> bool:
        """Whether a rule that can lift any item needs more than the candidates in memory."""
        export = self.ranker.scorer.export
        return export is None or export.longest > self.candidates.items.shape[1]

    def lists(
        self, rules: Sequence[Fitted], quotas: Quotas | None, slots: Slots | None = None
    ) -> list[Lists]:
        """Return the lists that a batch gives under each rule, with any slots of new items."""
        if quotas and slots:
            return [slots.place(self._in_order(rule), self.rows).items for rule in rules]
        if quotas:
            return [meet_quotas(self._in_order(rule), quotas, self.n).items for rule in rules]
        if slots:
            return [slots.into(each, self.rows) for each in self.lists(rules, None)]
        deep = [x for x in rules if isinstance(x, Rule) and x.depth is None and self.scores_again]
        blocks = [tops for _, tops in self.ranker.blocks(deep, self.rows)] if deep else []
        found = {
            id(rule): np.concatenate([top.items for top in tops])
            for rule, tops in zip(deep, zip(*blocks, strict=True), strict=True)
        }
        return [found[id(x)] if id(x) in found else self._ranked(x, self.n).items for x in rules]

    def live_lists(
        self, rule: LiveRule, quotas: Quotas | None, slots: Slots | None = None
    ) -> Lists:
        """Return the lists that live serving gives, with the users arriving in their order."""
        server, is_network = Server(rule, len(self.item_ids), quotas), self.ranker.views is not None
        blocks = [self.candidates] if is_network else [block for _, block in self._blocks]
        with one_blas_thread():
            top = _stacked([server.lists(block, self.n) for block in blocks])
        return slots.place(top, self.rows, live=True).items if slots else top.items

    @cached_property
    def _blocks(self) -> list[tuple[NDArray[np.intp], Candidates]]:
        """The users in blocks that fit the processor's cache. Each keeps what rules work out."""
        rows = spans(
            len(self.rows), max(_CANDIDATES_PER_BLOCK // self.candidates.items.shape[1], 1)
        )
        return [(np.arange(each.start, each.stop), self.candidates.only(each)) for each in rows]

    def _ranked(self, rule: Fitted, width: int) -> Top:
        return _stacked(list(map_threads(lambda block: ranked(rule, *block, width), self._blocks)))

    def _in_order(self, rule: Fitted) -> Top:
        if rule is None or rule.depth is None:
            return self.ranker.deep_top(rule, quota_depth(self.ranker), self.rows)
        width = max(min(rule.depth, self.candidates.items.shape[1]), self.n)
        return self._ranked(rule, width)


class Split(NamedTuple):
    """Users to fit on, and users to serve.

    Attributes:
        fitted_on: The former with every item available, and `restricted` with what may be shown.
        feedback: What they picked of the candidates in `fitted_on`.
        learnt: Each fix with what it has learnt from that, by the name of its family.
    """

    fitted_on: Pool
    restricted: Pool
    feedback: Feedback
    served: Pool
    learnt: dict[str, Fix]


class MeasuredLists(NamedTuple):
    """The outcome of some lists, and each item's slots in each half of the users."""

    outcome: Outcome
    halves: list[NDArray[np.int64]]


class Evaluator:
    """A pool and the test users in it. Lists of the pool go in, and their outcome comes out.

    Attributes:
        judge: The judge of the test users: all of them, or a sample where they are too many.
        places: Each judged user's position in the pool, or -1 if they have no scores.
    """

    def __init__(self, judge: Judge, ranker: Ranker, seed: int, most: int = MOST_USERS) -> None:
        self.notes, self._seed = [], seed
        if len(judge.rows) > most:
            users = counted(len(judge.rows), "test user")
            self.notes.append(
                f"The figures are over {most:,} of the {users}, chosen by a hash of the id. With "
                "all of them, more items are shown."
            )
            judge = judge.only(judge.user_ids.tie_rank < most)
        self.judge = judge
        tested, hashes = judge.rows_in(ranker.user_ids), ranker.user_ids.tie_rank
        is_tested = np.zeros(len(hashes), bool)
        is_tested[tested[tested >= 0]] = True
        rows = np.lexsort((hashes, ~is_tested))[:most]
        self.pool = pool_of(ranker, rows[np.argsort(hashes[rows])])
        in_pool = np.full(len(hashes) + 1, -1)
        in_pool[self.pool.rows] = np.arange(len(rows))
        self.places = in_pool[tested]
        self._positions = judge.positions_of(ranker.item_ids)

    @cached_property
    def whole(self) -> Split:
        """All users, who are fitted on and then served, as by a policy in a batch."""
        ranker, pool = self.pool.ranker, self.pool
        if ranker.unrestricted is not ranker:
            pool = pool_of(ranker.unrestricted, pool.rows)
        return Split(pool, self.pool, self._feedback(pool), self.pool, {})

    @cached_property
    def halves(self) -> list[Split]:
        """The first half of the users, served by a fit on the second, and then the reverse."""
        whole, middle = self.whole, len(self.pool.rows) // 2
        parts = slice(middle), slice(middle, None)
        served = [self.pool.part(span) for span in parts]
        splits = []
        for span, own, other in zip(parts, served, served[::-1], strict=True):
            fitted_on = own if whole.fitted_on is self.pool else whole.fitted_on.part(span)
            hits, tries, days, seed, histories = whole.feedback
            histories = None if histories is None else histories[span]
            feedback = Feedback(hits[span], tries[span], days, seed, histories)
            splits.append(Split(fitted_on, own, feedback, other, {}))
        return splits[::-1]

    def expect(self, item_ids: Ids) -> None:
        """Take lists that are in these ids: the ranker's, followed by new items."""
        self._positions = self.judge.positions_of(item_ids)

    def measured(self, *lists: Lists, keep_lists: bool = False) -> MeasuredLists:
        """Return the outcome of the pool's lists, which may come as those of its two halves."""
        judged = self._judged(*lists)
        outcome = evaluate_lists(self.judge, self._positions, judged, keep_lists=keep_lists)
        listed = judged[self.places < len(self.pool.rows) // 2]
        places = self._positions[listed[listed >= 0], 0]
        slots = np.bincount(places[places >= 0], minlength=len(outcome.slots))
        return MeasuredLists(outcome, [slots, outcome.slots - slots])

    def record(self, name: str, outcome: Outcome) -> Recommender:
        """Return every metric of an outcome."""
        return measure(name, outcome)

    def level(self, values: Values, users: slice | NDArray[np.bool_]) -> float:
        """Return a metric of accuracy over some judged users, from each one's value."""
        return float(values[users].mean())

    def _judged(self, *lists: Lists) -> Lists:
        return np.where(self.places[:, None] < 0, np.int32(-1), np.concatenate(lists)[self.places])

    def _feedback(self, pool: Pool) -> Feedback:
        items, deep = pool.candidates.items, copy(self.judge)
        deep.n = items.shape[1]
        found = evaluate_lists(deep, self._positions, self._judged(items))
        # An item that could not be shown was neither picked nor passed over.
        hits = np.where(self.pool.ranker.allowed_items, 0, -1).astype(np.int8)[items]
        hits[self.places[found.hit_users], found.hit_ranks] = 1
        tries = np.bincount(self.places[self.places >= 0], minlength=len(items))
        histories = np.append(activity(pool.train), 0)[pool.train.user_ids.find(pool.user_ids)]
        return Feedback(hits, tries, days_ahead(self.judge), self._seed, histories)


def pool_of(ranker: Ranker, rows: NDArray[np.intp]) -> Pool:
    return Pool(ranker, rows, ranker.requests(max(DEPTH, ranker.n), rows))


def _stacked(tops: Sequence[Top]) -> Top:
    return Top._make(map(np.concatenate, zip(*tops, strict=True)))


def days_ahead(judge: Judge) -> float:
    """Return the length of the test period, if it follows the log."""
    test, end = judge.test, latest_time(judge.train)
    if test is None or end is None or not has_times(test) or np.median(times_of(test)) < end:
        return USUAL_DAYS
    return float(np.clip((times_of(test).max() - end) / 86_400, 1, MOST_DAYS))


def _mass_of(ranker: Ranker, rows: NDArray[np.intp], transform: str | None) -> Values:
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
