"""The few operations on compressed rows that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_CHUNK = 1 << 22


def csr(starts: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], width: int) -> csr_array:
    """Wrap arrays as a CSR array, keeping the order within rows and, where they fit, int32."""
    index = np.int32 if len(columns) < 2**31 else np.int64
    arrays = values, columns.astype(index, copy=False), starts.astype(index, copy=False)
    return csr_array(arrays, shape=(len(starts) - 1, width))


def row_pointers(sizes: NDArray[Any]) -> NDArray[np.int64]:
    """Return where each row starts, and where the last one ends, from the sizes of the rows."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def entry_rows(starts: NDArray[Any]) -> NDArray[np.int32]:
    """Return the row of each entry."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def entry_places(starts: NDArray[Any]) -> NDArray[np.int32]:
    """Return the place of each entry within its row, from 0."""
    places = np.arange(starts[-1], dtype=starts.dtype) - np.repeat(starts[:-1], np.diff(starts))
    return np.asarray(places, np.int32)


def stable_order(*keys: NDArray[Any]) -> NDArray[Any]:
    """Return `np.lexsort(keys)` for positions, such as those of ids, in linear time.

    SciPy transposes by a counting sort, so each key becomes the columns of a one-row matrix.
    """
    index = np.int32 if len(keys[0]) < 2**31 else np.int64
    order: NDArray[Any] = np.arange(len(keys[0]), dtype=index)
    for at, key in enumerate(keys):
        if key.min(initial=0) < 0:
            raise ValueError("A negative position would be written outside SciPy's arrays.")
        columns, width = key.take(order) if at else key, int(key.max(initial=0)) + 1
        order = csr(np.array([0, len(key)]), columns, order, width).tocsc().data
    return order


def column_sums(matrix: csr_array, *, binary: bool = False) -> NDArray[np.float64]:
    """Return the sum of each column in float64, or with `binary` its number of entries."""
    sums = np.zeros(matrix.shape[1])
    # bincount widens its input to 64 bits, so it gets a piece at a time.
    for start in range(0, matrix.nnz, _CHUNK):
        piece = slice(start, start + _CHUNK)
        sums += np.bincount(
            matrix.indices[piece], None if binary else matrix.data[piece], len(sums)
        )
    return sums


def reindex(
    matrix: csr_array, rows: NDArray[np.int32], columns: NDArray[np.int32], width: int
) -> csr_array:
    """Return a matrix in the terms of other ids.

    Args:
        rows: For each new row, its old row, or -1 for an empty one.
        columns: For each old column, its new column, or -1 to drop it.
        width: The number of new columns.
    """
    same_rows = np.array_equal(rows, np.arange(matrix.shape[0]))
    if same_rows and np.array_equal(columns, np.arange(width)):
        return matrix
    picked = matrix if same_rows else matrix[rows[rows >= 0]]
    sizes = np.zeros(len(rows), np.int64)
    sizes[rows >= 0] = np.diff(picked.indptr)
    moved = columns[picked.indices]
    kept = moved >= 0
    starts = row_pointers(sizes)
    starts -= np.searchsorted(np.flatnonzero(~kept), starts)
    result = csr(starts, moved[kept], picked.data[kept], width)
    result.sort_indices()
    return result


def pattern(matrix: csr_array) -> csr_array:
    """Return True at each entry, even at one whose value is 0."""
    return csr(matrix.indptr, matrix.indices, np.ones(matrix.nnz, bool), matrix.shape[1])


def shared_entries(first: csr_array, second: csr_array) -> int:
    """Return the number of places where both matrices have an entry."""
    return int(pattern(first).multiply(pattern(second)).nnz)
