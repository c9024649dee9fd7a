"""From one scoring of a block of users to its list under every rule."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids, inverse
from offchart._engine.blocks import map_blocks, spans
from offchart._fixes.protocol import Reranker, Rule, Top, Weights
from offchart._fixes.transforms import transformed
from offchart._kernels.block_top import top_of_block
from offchart._kernels.heap import empty_heaps
from offchart._kernels.pool import best_of
from offchart._kernels.product_top import scratch, top_of_product, weightings
from offchart._kernels.rows import Rows
from offchart._models.product import SparseProduct
from offchart._ranking.blocks import MOST_ROWS, Blocks, Users, entries, scored

_SLOTS_PER_BLOCK = 1 << 20
_UNWEIGHTED = np.empty(0)
_PAD = np.int32(-1)


def rank(
    blocks: Blocks, item_ids: Ids, seen: Rows, rules: Sequence[Rule], rows: Users, n: int
) -> Iterator[tuple[Users, list[Top]]]:
    """Yield blocks of users with their top `n` under each rule."""
    weights = [rule for rule in rules if isinstance(rule, Weights)]
    depths = [rule.depth if rule else n for rule in rules if not isinstance(rule, Weights)]
    depth = blocks.capped_depth(max(depths), n) if depths else 0
    picker: _ProductPicker | _BlockPicker
    if blocks.scorer.product and not any(rule.transform for rule in weights):
        picker = _ProductPicker(blocks.scorer.product, seen, weights)
    else:
        picker = _BlockPicker(blocks, item_ids, seen, weights)
    size = max(1, min(picker.rows, _SLOTS_PER_BLOCK // (depth + n * len(rules) + 1)))
    users = [rows[span] for span in spans(len(rows), size)]
    job = _Job(
        picker,
        [weights.index(rule) if isinstance(rule, Weights) else rule for rule in rules],
        depth,
        n,
    )
    ranked = map_blocks(_rank_block, job, users, label="Ranking", opens=blocks.paths)
    return zip(users, ranked, strict=True)


def first(top: Top, depth: int) -> Top:
    """Return the first places of ranked rows."""
    return Top._make(np.ascontiguousarray(each[:, :depth]) for each in top)


class _Job(NamedTuple):
    picker: "_ProductPicker | _BlockPicker"
    rules: list[Reranker | int | None]  # a number stands for one of the picker's weighted lists
    depth: int
    n: int


def _rank_block(job: _Job, rows: Users) -> list[Top]:
    plain, weighted = job.picker.pick(rows, job.depth, job.n)

    def apply(rule: Reranker | int | None) -> Top:
        if isinstance(rule, Reranker):
            return rule.rerank(rows, first(plain, max(rule.depth, job.n)), job.n)
        if rule is None:
            return first(plain, job.n)
        return Top(weighted[rule].items, np.maximum(weighted[rule].scores, 0))

    return [apply(rule) for rule in job.rules]


class _ProductPicker:
    """Multiplies and selects in one kernel."""

    rows = MOST_ROWS

    def __init__(self, scorer: SparseProduct, seen: Rows, rules: Sequence[Weights]) -> None:
        self._product, self._seen = scorer.by_mass(grouped=not rules), seen
        self._by_tie_rank = inverse(scorer.item_ids.tie_rank)
        weights = np.empty((len(rules), len(scorer.item_ids)))
        for row, rule in zip(weights, rules, strict=True):
            row[self._product.places] = rule.weights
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

    def __init__(self, blocks: Blocks, item_ids: Ids, seen: Rows, rules: Sequence[Weights]) -> None:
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
        weighted = [self._select(forms[r.transform], rows, r.weights, n) for r in self._rules]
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
