"""Compressed rows as kernels take them, and the ways to rearrange them.

Kernels index with unsigned integers in their inner loops, because numba tests every signed index
for being negative.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import kernel

ONES = np.empty(0, np.float32)


class Rows(NamedTuple):
    """Row r holds entries `starts[r]` to `starts[r + 1]`. Empty `values` mean that all are 1."""

    starts: NDArray[np.int64]
    columns: NDArray[Any]
    values: NDArray[np.float32]


def rows_of(matrix: Any, *, binary: bool = False) -> Rows:
    """Return the rows of a SciPy CSR array, sharing its memory where the types allow."""
    columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    values = ONES if binary else matrix.data.astype(np.float32, copy=False)
    return Rows(matrix.indptr.astype(np.int64), columns, values)


def index_type(size: int) -> type[np.uint16] | type[np.uint32]:
    """Return the narrowest type for positions below `size`: narrow ones save memory traffic."""
    return np.uint16 if size <= 1 << 16 else np.uint32


@kernel
def move_rows(rows: Rows, places: NDArray[np.int32], into: Rows) -> None:
    """Copy each row r to the start of row `places[r]` of `into`."""
    for row in range(len(places)):
        to = into.starts[places[row]]
        for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
            into.columns[uint64(to)] = rows.columns[entry]
            if len(rows.values):
                into.values[uint64(to)] = rows.values[entry]
            to += 1


@kernel
def count_columns(
    rows: Rows, first: int, last: int, places: NDArray[np.int32]
) -> NDArray[np.int64]:
    """Return, at `places[c]`, how many of the rows from `first` to `last` hold column c."""
    counts = np.zeros(len(places), np.int64)
    for entry in range(uint64(rows.starts[first]), uint64(rows.starts[last])):
        counts[uint64(places[rows.columns[entry]])] += 1
    return counts


@kernel
def transpose(
    rows: Rows, first: int, last: int, base: int, cursors: NDArray[np.int64], into: Rows
) -> None:
    """Append `r - base` at the cursor of each column of the rows r from `first` to `last`."""
    for row in range(first, last):
        for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
            column = rows.columns[entry]
            to = uint64(cursors[column])
            cursors[column] += 1
            into.columns[to] = row - base
            if len(rows.values):
                into.values[to] = rows.values[entry]


@kernel
def renumber(columns: NDArray[Any], places: NDArray[np.int32], into: NDArray[Any]) -> None:
    """Write `places[columns]`, without the 64-bit copy of the indices that NumPy would make."""
    for entry in range(len(columns)):
        into[entry] = places[columns[entry]]


@kernel
def times_vector(rows: Rows, vector: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return `rows @ vector` in float64."""
    product = np.zeros(len(rows.starts) - 1)
    for row in range(len(product)):
        total = 0.0
        for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
            total += vector[rows.columns[entry]] * (rows.values[entry] if len(rows.values) else 1)
        product[row] = total
    return product


@kernel
def vector_times(vector: NDArray[np.float64], rows: Rows, width: int) -> NDArray[np.float64]:
    """Return `vector @ rows` in float64."""
    product = np.zeros(width)
    for row in range(len(vector)):
        weight = vector[row]
        for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
            product[rows.columns[entry]] += weight * (rows.values[entry] if len(rows.values) else 1)
    return product
