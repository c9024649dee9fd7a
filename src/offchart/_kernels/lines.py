"""The right factor of a sparse product, with its crowded parts as whole vectors.

A line is 16 neighbouring columns. Where a row has several entries in one line, adding the whole
line at once is faster than adding each, and its zeros change no sum. Items that are recommended
together crowd into the same lines once they are ordered by the row that they mainly come from.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import kernel
from offchart._kernels.rows import ONES, Rows, index_type, renumber
from offchart._kernels.simd import aligned_zeros

LANES = 16
_CROWDED = 4


class Lined(NamedTuple):
    """Rows of whole lines, with 16 values for each line's number, and rows of the other entries."""

    lines: Rows
    rest: Rows


@kernel
def main_rows(rows: Rows, use: NDArray[np.float64], width: int) -> NDArray[np.int64]:
    """Return, for each column, the row with the highest `use` that has it."""
    main, highest = np.zeros(width, np.int64), np.zeros(width)
    for row in range(len(use)):
        for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
            column = rows.columns[entry]
            if use[row] > highest[column]:
                main[column], highest[column] = row, use[row]
    return main


def lined(rows: Rows, places: NDArray[np.int32]) -> Lined:
    """Move column c to `places[c]`, and split the rows. Ones take too little room to be split."""
    index, room = index_type(len(places)), len(rows.values) // _CROWDED
    columns = np.empty(len(rows.columns), index)
    renumber(rows.columns, places, columns)
    starts = np.zeros_like(rows.starts)
    lines = Rows(starts, np.empty(room, index), aligned_zeros(room * LANES, np.float32))
    if not len(rows.values):
        return Lined(lines, Rows(rows.starts, columns, ONES))
    rest = Rows(np.zeros_like(starts), columns, np.empty_like(rows.values))
    _split(rows._replace(columns=columns), len(places) // LANES + 1, lines, rest)
    return Lined(_trimmed(lines, LANES), _trimmed(rest, 1))


def _trimmed(rows: Rows, values_each: int) -> Rows:
    size = rows.starts[-1]
    return Rows(rows.starts, rows.columns[:size], rows.values[: size * values_each])


@kernel
def _split(rows: Rows, width: int, lines: Rows, rest: Rows) -> None:
    """Fill `lines` and `rest`, whose columns may overwrite those of `rows`."""
    counts, slots = np.zeros(width, np.int32), np.zeros(width, np.int64)
    met = np.zeros(width + 1, np.uint32)
    whole = single = 0
    for row in range(len(rows.starts) - 1):
        start, stop, distinct = uint64(rows.starts[row]), uint64(rows.starts[row + 1]), 0
        for entry in range(start, stop):
            line = met[uint64(distinct)] = uint64(rows.columns[entry] // LANES)
            distinct += counts[line] == 0
            counts[line] += 1
        for line in met[:distinct]:
            slots[line] = -1
            if counts[line] >= _CROWDED:
                slots[line], lines.columns[whole] = whole, line
                whole += 1
            counts[line] = 0
        for entry in range(start, stop):
            column, value = rows.columns[entry], rows.values[entry]
            slot = slots[uint64(column // LANES)]
            if slot >= 0:
                lines.values[uint64(slot * LANES + column % LANES)] += value
            else:
                rest.columns[uint64(single)], rest.values[uint64(single)] = column, value
                single += 1
        lines.starts[row + 1], rest.starts[row + 1] = whole, single
