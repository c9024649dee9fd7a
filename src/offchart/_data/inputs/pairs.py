"""Turn rows in any order into a matrix with one entry for each distinct pair.

Rows are sorted by user within chunks that fit the cache. Each range of users then gathers its
slice of every chunk, and sorts and sums that. Both steps run on all threads, and need little
memory beyond the result's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.interactions import PairRows
from offchart._data.sparse import csr, row_pointers, stable_order
from offchart._engine.blocks import map_threads, spans

CHUNK_ROWS = 1 << 19


def sum_pairs(
    rows: PairRows, shape: tuple[int, int]
) -> tuple[csr_array, NDArray[np.float64] | None]:
    """Return each pair's summed value or number of rows, and its earliest time. Reorders `rows`."""
    count = len(rows.users)
    chunks = spans(count, CHUNK_ROWS)
    activity = np.zeros(shape[0], np.int64)
    for first, counts in map_threads(lambda chunk: _sort_chunk(rows, chunk), chunks):
        activity[first : first + len(counts)] += counts
    cuts = np.searchsorted(np.cumsum(activity), np.arange(CHUNK_ROWS, count, CHUNK_ROWS))
    edges = np.unique([0, *cuts, shape[0]]).astype(np.int32)
    bounds = np.array([c.start + rows.users[c].searchsorted(edges) for c in chunks]).T

    def sum_range(at: int) -> tuple[NDArray[Any], PairRows]:
        slices = [slice(*each) for each in zip(bounds[at], bounds[at + 1], strict=True)]
        return _sum_range(_gather(rows, slices), edges[at], edges[at + 1], shape[1])

    sizes, end = [], 0
    items, values = np.empty(count, np.int32), np.empty(count, np.float32)
    times = None if rows.times is None else np.empty(count)
    for row_sizes, pairs in map_threads(sum_range, range(len(edges) - 1)):
        sizes.append(row_sizes)
        start, end = end, end + len(pairs.items)
        items[start:end], values[start:end] = pairs.items, pairs.values
        if times is not None:
            times[start:end] = pairs.times
    matrix = csr(row_pointers(np.concatenate(sizes)), items[:end], values[:end], shape[1])
    return matrix, None if times is None else times[:end]


def _sort_chunk(rows: PairRows, chunk: slice) -> tuple[int, NDArray[np.int64]]:
    """Sort a chunk by user. Return its first user, and the rows of each user from that one on."""
    users = rows.users[chunk]
    if (users[1:] < users[:-1]).any():
        order = stable_order(users)
        for column in rows:
            if column is not None:
                column[chunk] = column[chunk].take(order)
    return int(users[0]), np.bincount(users - users[0])


def _gather(rows: PairRows, slices: list[slice]) -> PairRows:
    columns: list[Any] = [
        None if column is None else np.concatenate([column[each] for each in slices])
        for column in rows
    ]
    return PairRows(*columns)


def _sum_range(rows: PairRows, start: int, stop: int, width: int) -> tuple[NDArray[Any], PairRows]:
    """Return the number of pairs of each user from `start` to `stop`, and the pairs in order."""
    keys = (rows.users - start).astype(np.int64) * width + rows.items
    in_order = (keys[1:] >= keys[:-1]).all()
    order = np.arange(len(keys)) if in_order else stable_order(rows.items, rows.users - start)
    ordered = keys.take(order)
    firsts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(keys)])
    sizes = np.diff(ordered.take(firsts).searchsorted(np.arange(stop - start + 1) * width))
    values, times, repeats = rows.values, rows.times, len(firsts) < len(keys)
    if values is None:
        values = np.diff(firsts, append=len(keys))
    elif repeats:
        values = _sums(keys, values, order, firsts)
    else:
        values = values.take(order)
    if times is not None:
        times = np.minimum.reduceat(times.take(order), firsts) if repeats else times.take(order)
    return sizes, PairRows(rows.users, rows.items.take(order.take(firsts)), values, times)


def _sums(
    keys: NDArray[np.int64], values: NDArray[Any], order: NDArray[Any], firsts: NDArray[Any]
) -> NDArray[np.float64]:
    # Whole numbers add up exactly. Others are added from the smallest, whatever order they came in.
    if (values != np.rint(values)).any() or np.abs(values).max() > 2**31:
        order = np.lexsort((values, keys))
    limit = np.finfo(np.float32).max
    return np.asarray(np.add.reduceat(values.take(order), firsts, dtype=float).clip(-limit, limit))
