"""The best items of each row of a sparse product, plain and under many weightings, in one pass.

A user's scores add up in one array, whose items lie in order of mass. That keeps the items that
most users reach in few cache lines, and it gives the 16 items of a line almost equal weights.
For a light user, only lines that were touched are looked at. A line's highest score times its
highest weight bounds it for 16 weightings in one vector, and most lines fail every floor at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step
from offchart._kernels.lines import LANES, Lined
from offchart._kernels.pool import NO_FLOOR, Keys, close, offer, pack, score_of
from offchart._kernels.rows import Rows
from offchart._kernels.simd import (
    LINE,
    aligned_zeros,
    at_least,
    count_ones,
    largest,
    load,
    lowest_bit,
    maximum,
    nonzero,
    prefetch,
    splat,
    store,
)

_SLACK = 1e-6
_TINY = np.finfo(np.float32).smallest_normal

Floats = NDArray[np.float32]


class Product(NamedTuple):
    """Scores `left @ right`. Item i is column `places[i]` of `right`; `tie_rank` is by column."""

    left: Rows
    right: Lined
    places: NDArray[np.int32]
    tie_rank: TieRanks


class Weightings(NamedTuple):
    """Weights of shape (columns, weightings), with bounds of shape (groups, lines * 16).

    A group is 16 weightings, and each line has one vector of bounds in it.
    """

    exact: NDArray[np.float64]
    highest: Floats
    lowest: Floats


class Scratch(NamedTuple):
    """One thread's working space. Between users, `scores` and `touched` are all zero."""

    scores: Floats
    touched: NDArray[np.uint8]
    lines: NDArray[np.uint32]
    peaks: Floats
    floors: Floats
    champions: Floats


def weightings(weights: NDArray[np.float64]) -> Weightings:
    """Bound weights of shape (weightings, columns) line by line, with room for rounding."""
    padded = np.pad(weights, [(0, 0), (0, -weights.shape[1] % LANES)], mode="edge")
    lines = padded.shape[1] // LANES
    groups = -(-len(weights) // LANES)

    def by_group(bounds: NDArray[np.float64]) -> Floats:
        full = np.pad(bounds, [(0, -len(weights) % LANES), (0, 0)]).reshape(groups, LANES, lines)
        return np.ascontiguousarray(full.mT, np.float32).reshape(groups, lines * LANES)

    by_line = padded.reshape(len(weights), lines, LANES)
    highest, lowest = by_line.max(axis=2) * (1 + _SLACK), by_line.min(axis=2) * (1 - _SLACK)
    return Weightings(np.ascontiguousarray(padded.T), by_group(highest), by_group(lowest))


def scratch(columns: int, n: int) -> Scratch:
    """Return working space for lists of `n`."""
    lines = -(-columns // (LANES * LINE)) * LINE
    return Scratch(
        aligned_zeros(lines * LANES, np.float32),
        aligned_zeros(lines, np.uint8),
        np.zeros(lines, np.uint32),
        np.zeros(lines, np.float32),
        aligned_zeros(LANES, np.float32),
        aligned_zeros(n * LANES, np.float32),
    )


@kernel
def top_of_product(
    product: Product,
    seen: Rows,
    users: NDArray[np.intp],
    weights: Weightings,
    work: Scratch,
    pools: Keys,
    best: Scores,
    best_ties: TieRanks,
) -> None:
    """Fill a pool of plain scores, and a sorted heap for each weighting, for each user.

    Args:
        pools: Shape (users, 2 * depth). The depth may be 0.
        best: Shape (users, weightings, n), as is `best_ties`.
    """
    for row, user in enumerate(users):
        _accumulate(product, user, work)
        lines = work.lines[: _list_touched(work)]
        for entry in range(uint64(seen.starts[user]), uint64(seen.starts[user + 1])):
            work.scores[uint64(product.places[seen.columns[entry]])] = 0
        for group in range(len(weights.highest)):
            _guess_floors(work, lines, weights.lowest[group])
            _pick_weighted(work, lines, product.tie_rank, weights, group, best[row], best_ties[row])
        for which in range(best.shape[1]):
            sort_heap(best[row, which], best_ties[row, which])
        _drain(work, lines, product.tie_rank, pools[row])


@step
def _accumulate(product: Product, user: int, work: Scratch) -> None:
    """Add up a user's scores in the order of the user's entries, and flag the lines touched."""
    left, (lines, rest) = product.left, product.right
    last = len(left.columns) - 1
    for entry in range(left.starts[user], left.starts[user + 1]):
        far = left.columns[uint64(min(entry + 12, last))]
        prefetch(lines.starts, far)
        prefetch(rest.starts, far)
        _prefetch_row(product.right, left.columns[uint64(min(entry + 4, last))])
        middle = left.columns[uint64(entry)]
        value = left.values[uint64(entry)] if len(left.values) else np.float32(1)
        _add_lines(lines, middle, value, work)
        _add_entries(rest, middle, value, work)


@step
def _add_lines(lines: Rows, row: int, value: Any, work: Scratch) -> None:
    factor = splat(work.scores, value)
    for at in range(uint64(lines.starts[row]), uint64(lines.starts[uint64(row + 1)])):
        line = lines.columns[at]
        added = factor * load(lines.values, at * uint64(LANES))
        store(work.scores, line * LANES, load(work.scores, line * LANES) + added)
        work.touched[line] = 1


@step
def _add_entries(rows: Rows, row: int, value: Any, work: Scratch) -> None:
    for at in range(uint64(rows.starts[row]), uint64(rows.starts[uint64(row + 1)])):
        column = rows.columns[at]
        work.scores[column] += value * rows.values[at] if len(rows.values) else value
        work.touched[uint64(column >> 4)] = 1


@step
def _prefetch_row(right: Lined, row: int) -> None:
    """Fetch the start of a row. In a long one, the processor's own prefetcher takes over."""
    lines, rest = right
    line, entry = lines.starts[row], rest.starts[row]
    prefetch(lines.columns, line)
    for ahead in range(8):
        prefetch(lines.values, (line + ahead) * LANES)
    for ahead in range(3):
        prefetch(rest.columns, entry + ahead * (LINE // rest.columns.itemsize))
        prefetch(rest.values, entry + ahead * LANES)


@step
def _list_touched(work: Scratch) -> int:
    """Move the flags of touched lines to the front of `lines`, and return how many there are."""
    count = 0
    for first in range(0, len(work.touched), LINE):
        flags = nonzero(load(work.touched, first))
        store(work.touched, first, splat(work.touched, 0))
        while flags:
            work.lines[uint64(count)] = first + lowest_bit(flags)
            flags &= flags - 1
            count += 1
    return count


@step
def _drain(work: Scratch, lines: NDArray[np.uint32], tie_rank: TieRanks, pool: Keys) -> None:
    """Offer the plain scores to a pool, unless it has no room, and clear them."""
    scores, taken, zero = work.scores, work.floors, splat(work.scores, 0)
    size, floor = 0, NO_FLOOR
    least = _sure_score(work, lines, len(pool) // 2)
    for at in range(len(lines)):
        first = uint64(lines[at] * LANES)
        line = load(scores, first)
        store(scores, first, zero)
        passing = at_least(line, splat(scores, least))
        if passing:
            store(taken, 0, line)
            while passing:
                lane = uint64(lowest_bit(passing))
                passing &= passing - 1
                size, floor = offer(pool, size, floor, pack(taken[lane], tie_rank[first + lane]))
            least = max(least, score_of(floor))
    close(pool, size)


@step
def _sure_score(work: Scratch, lines: NDArray[np.uint32], depth: int) -> np.float32:
    """Return a score that `depth` items reach, judged by the best of each lane. None reach NaN."""
    if not 0 < depth <= LANES:
        return _TINY if depth else np.float32(np.nan)
    best, sure = splat(work.scores, 0), _TINY
    for line in lines:
        best = maximum(best, load(work.scores, line * LANES))
    store(work.floors, 0, best)
    for lane in range(LANES):
        score = work.floors[lane]
        reached = count_ones(at_least(best, splat(work.scores, score))) >= depth
        sure = max(sure, score if reached else _TINY)
    return sure


@step
def _guess_floors(work: Scratch, lines: NDArray[np.uint32], lowest: Floats) -> None:
    """Start each weighting at a floor that n items are sure to reach, and note each line's peak.

    The lines are dealt into n hands. Each hand has a champion, and the weakest is the floor.
    """
    champions = work.champions
    for hand in range(0, len(champions), LANES):
        store(champions, hand, splat(champions, 0))
    hand = 0
    for at, line in enumerate(lines):
        peak = work.peaks[at] = largest(load(work.scores, line * LANES))
        sure = splat(lowest, peak) * load(lowest, line * LANES)
        store(champions, hand, maximum(load(champions, hand), sure))
        hand = hand + LANES if hand + LANES < len(champions) else 0
    for lane in range(LANES):
        weakest = champions[lane]
        for hand in range(lane, len(champions), LANES):
            weakest = min(weakest, champions[hand])
        work.floors[lane] = max(weakest, _TINY)


@step
def _pick_weighted(
    work: Scratch,
    lines: NDArray[np.uint32],
    tie_rank: TieRanks,
    weights: Weightings,
    group: int,
    best: Scores,
    best_ties: TieRanks,
) -> None:
    scores, floors, highest = work.scores, work.floors, weights.highest[group]
    for at, line in enumerate(lines):
        first = line * LANES
        hopeful = at_least(splat(highest, work.peaks[at]) * load(highest, first), load(floors, 0))
        while hopeful:
            lane = uint64(lowest_bit(hopeful))
            hopeful &= hopeful - 1
            which = uint64(group * LANES) + lane
            heap, ties = best[which], best_ties[which]
            bounds = load(scores, first) * splat(highest, highest[uint64(first) + lane])
            passing = at_least(bounds, splat(floors, floors[lane]))
            while passing:
                column = uint64(first + lowest_bit(passing))
                passing &= passing - 1
                push(heap, ties, scores[column] * weights.exact[column, which], tie_rank[column])
            floors[lane] = max(floors[lane], heap[0])
