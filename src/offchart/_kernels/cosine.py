"""What the neighbour kernels share: one formula, so that all of them give the same bits.

The rows that are searched lie in order of rising norm. A run of candidates then shares one bound:
none can pass a query's floor unless its dot product reaches `least_dot` for the run's first.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import step
from offchart._kernels.pool import NO_FLOOR, Keys, offer, pack, score_of

# Bounds give way by more than float32 rounding, so they never exclude a tie.
_SLACK = 1 - 1e-6


class Norms(NamedTuple):
    """Each row's squared norm as a query and as a candidate, and its place in a tie."""

    query: NDArray[np.float64]
    candidate: NDArray[np.float64]
    tie_rank: NDArray[np.int32]


class Queries(NamedTuple):
    """Consecutive rows from `first` on, each with a pool, and that pool's size and floor."""

    first: int
    norms: Norms
    pools: Keys
    sizes: NDArray[np.int64]
    floors: NDArray[np.int64]


def queries_of(block: slice, norms: Norms, k: int) -> Queries:
    """Return a block of queries whose pools are empty."""
    count = block.stop - block.start
    pools, sizes = np.empty((count, 2 * k), np.int64), np.zeros(count, np.int64)
    return Queries(block.start, norms, pools, sizes, np.full(count, NO_FLOOR, np.int64))


def best_keys(queries: Queries) -> Keys:
    """Return the best half of each pool, worst first. Zeros pad a short row."""
    pools, room = queries.pools, queries.pools.shape[1]
    pools[np.arange(room) >= queries.sizes[:, None]] = 0
    pools.sort(axis=1)
    return pools[:, room // 2 :]


@step
def offer_pair(queries: Queries, at: int, candidate: int, dot: float) -> None:
    """Offer a candidate to the pool of the block's query `at`, unless it is that query.

    Dividing the squares first makes equal fractions, such as 1/sqrt(2) and 3/sqrt(18), equal
    floats, so that the tie rule decides between them and rounding does not.
    """
    norms, query, own = queries.norms, queries.first + at, uint64(at)
    squared = dot * dot / (norms.query[uint64(query)] * norms.candidate[uint64(candidate)])
    key = pack(sqrt(squared), norms.tie_rank[uint64(candidate)]) * (candidate != query)
    size, floor = offer(queries.pools[own], queries.sizes[own], queries.floors[own], key)
    queries.sizes[own], queries.floors[own] = size, floor


@step
def least_dot(queries: Queries, at: int, first_candidate: int) -> float:
    """Return the dot product that a candidate from `first_candidate` on needs to enter a pool."""
    norms, query = queries.norms, uint64(queries.first + at)
    norm = sqrt(norms.query[query] * norms.candidate[uint64(first_candidate)])
    return float(score_of(queries.floors[uint64(at)])) * norm * _SLACK


def visiting_order(count: int) -> NDArray[np.int64]:
    """Return an order of `count` runs of candidates in which the floors rise early.

    The longest rows are neighbours of many, so the last two runs come first: the very last may be
    almost empty. The rest follow in golden-ratio order, since similarity trends with the norm and,
    met in order, each run could beat the one before and refill the pools.
    """
    from_last = np.arange(count)[::-1]
    return np.argsort(np.where(from_last < 2, -1, from_last * 0.6180339887 % 1)).astype(np.int64)
