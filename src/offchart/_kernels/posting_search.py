"""Neighbours of sparse rows, by walking each column's list of rows (Gustavson).

A query adds to one counter for every candidate that shares a column with it. The candidates are
cut into panels whose counters fit the cache. The counters are then compared with the floor a
vector at a time, so that few become similarities; after a short walk, walking again is cheaper.
Small whole numbers add up in narrow integers, and other values in float64.
"""

from math import ceil
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.cosine import Queries, least_dot, offer_pair
from offchart._kernels.jit import kernel, step
from offchart._kernels.pool import Finds, note, spread
from offchart._kernels.rows import Rows
from offchart._kernels.simd import LINE, at_least, load, prefetch, splat, store

# Counters that share one bound. A panel is a whole number of runs.
RUN = 512
# The floor rises after about this many vectors with a find.
_BATCH = 48
MOST_FINDS = _BATCH * LINE + RUN
# Scanning this many counters costs about as much as one step of a second walk.
SCAN_PER_STEP = 128

Counters = NDArray[Any]


@kernel
def search_panels(
    rows: Rows,
    postings: Rows,
    order: NDArray[np.int64],
    counters: Counters,
    finds: Finds,
    queries: Queries,
) -> None:
    """Offer the candidates of all panels to each query, whose entries are in `rows`.

    Row `panel * columns + column` of `postings` lists the panel's candidates with that column.
    """
    columns = (len(postings.starts) - 1) // len(order)
    for panel in order:
        lists = Rows(postings.starts[panel * columns :], postings.columns, postings.values)
        base = panel * len(counters)
        for at in range(len(queries.pools)):
            if _count(rows, at, lists, counters) * SCAN_PER_STEP > len(counters):
                _scan(counters, finds, queries, at, base)
            else:
                _walk(rows, lists, counters, queries, at, base)


@step
def _count(rows: Rows, query: int, lists: Rows, counters: Counters) -> int:
    """Add up the query's dot products, and return the number of steps that it took."""
    steps = 0
    last = len(rows.columns) - 1
    for entry in range(rows.starts[query], rows.starts[query + 1]):
        prefetch(lists.starts, rows.columns[uint64(min(entry + 8, last))])
        ahead = lists.starts[rows.columns[uint64(min(entry + 4, last))]]
        for line in range(4):
            prefetch(lists.columns, ahead + line * (LINE // lists.columns.itemsize))
        column = rows.columns[uint64(entry)]
        start, stop = lists.starts[column], lists.starts[uint64(column + 1)]
        steps += stop - start
        if len(rows.values):
            value = counters.dtype.type(rows.values[uint64(entry)])
            for posting in range(uint64(start), uint64(stop)):
                counters[lists.columns[posting]] += value * lists.values[posting]
        else:
            for posting in range(uint64(start), uint64(stop)):
                counters[lists.columns[posting]] += 1
    return steps


@step
def _scan(counters: Counters, finds: Finds, queries: Queries, at: int, base: int) -> None:
    """Offer the candidates whose counters reach the bound of their run, and clear all counters."""
    lanes, end = LINE // counters.itemsize, min(len(counters), len(queries.norms.query) - base)
    count = cleared = 0
    for run in range(0, end, RUN):
        least = least_dot(queries, at, base + run)
        if counters.itemsize < 8:
            # No dot product reaches the largest number that a narrow counter holds.
            least = float(ceil(min(least, (1 << 8 * counters.itemsize) - 1)))
        needed = splat(counters, least)
        for line in range(RUN // lanes):
            first = run + line * lanes
            count = note(finds, count, at_least(load(counters, first), needed), first)
        if count >= _BATCH or run + RUN >= end:
            for found in range(spread(finds, count)):
                place = finds.positions[uint64(found)]
                offer_pair(queries, at, base + place, float(counters[uint64(place)]))
            for first in range(cleared, run + RUN, lanes):
                store(counters, first, splat(counters, 0))
            count, cleared = 0, run + RUN


@step
def _walk(
    rows: Rows, lists: Rows, counters: Counters, queries: Queries, at: int, base: int
) -> None:
    """Offer every candidate that was counted, and clear its counter."""
    for entry in range(uint64(rows.starts[at]), uint64(rows.starts[at + 1])):
        column = rows.columns[entry]
        for posting in range(uint64(lists.starts[column]), uint64(lists.starts[column + 1])):
            place = lists.columns[posting]
            # A candidate met a second time has a counter of zero, which passes no floor.
            offer_pair(queries, at, base + place, float(counters[place]))
            counters[place] = 0
