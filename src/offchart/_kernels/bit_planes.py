"""Rows of small whole numbers, taken apart into bits as `bit_search` wants them.

A dot product is the sum, over each bit p of one row and each bit q of the other, of the overlap
of those bits times 2 ** (p + q). A binary row is the case of one bit.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import kernel
from offchart._kernels.rows import Rows

TILE = 512
LANES = 8
GROUP = 16

Words = NDArray[np.int64]


class Parts(NamedTuple):
    """Part `(query * slabs + slab) * bits + bit` lists the words of a query's entries with the bit.

    A part is padded to a multiple of GROUP with the last word of a tile, which is always zero.
    """

    starts: NDArray[np.int64]
    words: NDArray[np.uint32]
    slabs: int


@kernel
def fill_tile(rows: Rows, tile: Words) -> None:
    """Set the bits of up to 512 rows in a tile of shape (bits, 8 * (columns + 1))."""
    for bit in range(len(tile)):
        words = tile[bit]
        for row in range(len(rows.starts) - 1):
            for entry in range(uint64(rows.starts[row]), uint64(rows.starts[row + 1])):
                is_set = np.int64(rows.values[entry]) >> bit & 1 if len(rows.values) else 1
                words[uint64(rows.columns[entry] * LANES + (row >> 6))] |= is_set << (row & 63)


def parts_of(rows: Rows, width: int, bits: int, slabs: int) -> Parts:
    """Cut each row into slabs of columns, and each slab into bits."""
    count = (len(rows.starts) - 1) * slabs * bits
    words = np.empty(len(rows.columns) * bits + count * GROUP, np.uint32)
    parts = Parts(np.zeros(count + 1, np.int64), words, slabs)
    _fill_parts(rows, width, bits, parts)
    return parts


@kernel
def _fill_parts(rows: Rows, width: int, bits: int, parts: Parts) -> None:
    part, size = 0, np.int64(0)
    for row in range(len(rows.starts) - 1):
        stop = rows.starts[row]
        for slab in range(parts.slabs):
            start, end_of_slab = stop, width * (slab + 1) // parts.slabs
            while stop < rows.starts[row + 1] and rows.columns[uint64(stop)] < end_of_slab:
                stop += 1
            for bit in range(bits):
                for entry in range(uint64(start), uint64(stop)):
                    parts.words[uint64(size)] = rows.columns[entry] * LANES
                    size += np.int64(rows.values[entry]) >> bit & 1 if len(rows.values) else 1
                for spare in range(GROUP):
                    parts.words[uint64(size + spare)] = width * LANES
                size += -size % GROUP
                part += 1
                parts.starts[part] = size
