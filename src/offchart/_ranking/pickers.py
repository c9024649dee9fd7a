"""From one scoring of a block of users to its list under every rule."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids, inverse
from offchart._engine.blocks import map_blocks, spans
from offchart._fixes.bayes import WeightRule
from offchart._fixes.candidates import Candidates, Top, winners
from offchart._fixes.rule import BatchRule, Fitted
from offchart._kernels.block_top import top_of_block
from offchart._kernels.heap import empty_heaps
from offchart._kernels.pool import best_of
from offchart._kernels.prices import top_of_values
from offchart._kernels.product_top import scratch, top_of_product, weightings
from offchart._kernels.rows import Rows
from offchart._models.product import SparseProduct
from offchart._ranking.blocks import MOST_ROWS, Blocks, Users, entries, scored, transformed

_SLOTS_PER_BLOCK = 1 << 20
_UNWEIGHTED = np.empty(0)
_PAD = np.int32(-1)


def rank(
    blocks: Blocks, item_ids: Ids, seen: Rows, rules: Sequence[Fitted], rows: Users, n: int
) -> Iterator[tuple[Users, list[Top]]]:
    """Yield blocks of users with their top `n` under each rule."""
    weights = [rule for rule in rules if isinstance(rule, WeightRule)]
    depth = max((_plain_depth(rule, n) for rule in rules), default=0)
    depth = depth and blocks.capped_depth(depth, n)
    picker: _ProductPicker | _BlockPicker
    if blocks.scorer.product and not any(rule.transform for rule in weights):
        picker = _ProductPicker(blocks.scorer.product, seen, weights)
    else:
        picker = _BlockPicker(blocks, item_ids, seen, weights)
    size = max(1, min(picker.rows, _SLOTS_PER_BLOCK // (depth + n * len(rules) + 1)))
    users = [rows[span] for span in spans(len(rows), size)]
    job = _Job(picker, rules, depth, n)
    tops = map_blocks(_rank_block, job, users, label="Ranking", opens=blocks.scorer.paths)
    return zip(users, tops, strict=True)


def ranked(rule: Fitted, rows: Users, candidates: Candidates, n: int) -> Top:
    """Return the best `n` of some users' candidates under a rule."""
    if rule is None:
        return first(candidates.top, n)
    candidates = candidates.first(rule.depth and max(rule.depth, n))
    if isinstance(rule, BatchRule):
        return rule.rerank(rows, candidates.top, n)
    best, places = empty_heaps(len(candidates), n)
    top_of_values(candidates.items, rule.new_scores(candidates)[0], best, places)
    return winners(candidates.top, places, rule.shown(best))


def first(top: Top, depth: int) -> Top:
    """Return the first places of ranked rows."""
    return Top._make(np.ascontiguousarray(each[:, :depth]) for each in top)


class _Job(NamedTuple):
    picker: "_ProductPicker | _BlockPicker"
    rules: Sequence[Fitted]
    depth: int
    n: int


def _plain_depth(rule: Fitted, n: int) -> int:
    """Return how much of the plain order a rule needs. Weights need it only for their guard."""
    if isinstance(rule, WeightRule):
        return rule.guard.depth if rule.guard else 0
    return (rule and rule.depth) or n


def _weights(rule: WeightRule) -> NDArray[np.float64]:
    return np.asarray(rule.table["weight"][:-1] ** rule.dial)


def _rank_block(job: _Job, rows: Users) -> list[Top]:
    plain, weighted = job.picker.pick(rows, job.depth, job.n)
    candidates, lifted = Candidates(*plain) if job.depth else None, iter(weighted)

    def apply(rule: Fitted) -> Top:
        if not isinstance(rule, WeightRule):
            assert candidates is not None
            return ranked(rule, rows, candidates, job.n)
        items, scores = next(lifted)
        if rule.guard and candidates is not None:
            unlike = rule.guard.unlike(candidates)
            items[unlike], scores[unlike] = (each[unlike, : job.n] for each in plain)
        return Top(items, rule.shown(scores))

    return [apply(rule) for rule in job.rules]


class _ProductPicker:
    """Multiplies and selects in one kernel."""

    rows = MOST_ROWS

    def __init__(self, scorer: SparseProduct, seen: Rows, rules: Sequence[WeightRule]) -> None:
        self._product, self._seen = scorer.by_mass(grouped=not rules), seen
        self._by_tie_rank = inverse(scorer.item_ids.tie_rank)
        weights = np.empty((len(rules), len(scorer.item_ids)))
        for row, rule in zip(weights, rules, strict=True):
            row[self._product.places] = _weights(rule)
        self._weightings = weightings(weights)

    def pick(self, rows: Users, depth: int, n: int) -> tuple[Top, list[Top]]:
        """Return the plain top `depth`, and the top `n` under each rule."""
        pools = np.empty((len(rows), 2 * depth), np.int64)
        scores, ties = empty_heaps(len(rows), self._weightings.exact.shape[1], n)
        work = scratch(len(self._by_tie_rank), n)
        top_of_product(self._product, self._seen, rows, self._weightings, work, pools, scores, ties)
        items, plain = best_of(pools, depth, self._by_tie_rank)
        by_tie_rank = np.append(self._by_tie_rank, _PAD)
        weighted = [Top(by_tie_rank[ties[:, at]], scores[:, at]) for at in range(ties.shape[1])]
        return Top(items, plain.astype(np.float64)), weighted


class _BlockPicker:
    """Asks any scorer for a block, and selects from that."""

    def __init__(
        self, blocks: Blocks, item_ids: Ids, seen: Rows, rules: Sequence[WeightRule]
    ) -> None:
        self._blocks, self._seen, self._rules = blocks, seen, rules
        self._tie_rank = item_ids.tie_rank
        self._by_tie_rank = np.append(inverse(item_ids.tie_rank), _PAD)
        self._first_items = None if rules else blocks.scorer.first_items
        self.rows = MOST_ROWS if self._first_items else blocks.rows

    def pick(self, rows: Users, depth: int, n: int) -> tuple[Top, list[Top]]:
        """Return the plain top `depth`, and the top `n` under each rule."""
        if self._first_items:
            seen = self._seen.starts[rows + 1] - self._seen.starts[rows]
            block = self._first_items(rows, seen + depth)
        else:
            block = self._blocks.score(rows)
        names = {rule.transform for rule in self._rules if rule.transform}
        forms = {None: block} | {name: transformed(entries(block), name) for name in names}
        weighted = [self._select(forms[r.transform], rows, _weights(r), n) for r in self._rules]
        return self._select(block, rows if depth else rows[:0], _UNWEIGHTED, depth), weighted

    def _select(self, block: Any, rows: Users, weights: NDArray[Any], n: int) -> Top:
        by_position = self._blocks.scorer.export is not None
        scores, ties = empty_heaps(len(rows), n)
        order = self._tie_rank, by_position, weights
        is_seen = np.zeros(len(self._tie_rank), bool)
        top_of_block(scored(block), self._seen, rows, *order, is_seen, scores, ties)
        if by_position:
            at = np.where(ties < 0, -1, block.indptr[: len(rows), None] + ties)
            items = np.append(block.indices.astype(np.int32, copy=False), _PAD)[at]
        else:
            items = self._by_tie_rank[ties]
        return Top(items, np.where(ties < 0, 0, scores))
