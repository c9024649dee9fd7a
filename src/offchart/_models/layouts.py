"""The vectors of a neighbour search, laid out as each kernel wants them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import inverse
from offchart._data.sparse import row_pointers
from offchart._engine.blocks import map_threads, spans
from offchart._kernels.bit_planes import LANES, TILE, fill_tile, parts_of
from offchart._kernels.bit_search import scratch, search_tile
from offchart._kernels.cosine import Queries, visiting_order
from offchart._kernels.pool import Keys, room_for
from offchart._kernels.posting_search import MOST_FINDS, RUN, search_panels
from offchart._kernels.rows import Rows, count_columns, index_type, move_rows, transpose
from offchart._kernels.simd import LINE, aligned_zeros

# Panels and slabs are cut down to these sizes for the cache, unless their lists would get short.
_PANEL, _WEIGHTED_PANEL, _SHORTEST_POSTINGS = 1 << 16, 1 << 13, 50
_SLAB, _SHORTEST_ROWS = 1 << 12, 100
_TRANSPOSED_PIECES = 8


class Vectors(NamedTuple):
    """The vectors to compare: the rows of a matrix, or with `transposed` its columns."""

    matrix: Rows
    transposed: bool
    sizes: NDArray[np.int64]  # entries of each vector
    sharers: NDArray[np.int64]  # vectors that have each dimension


class BlockHits(NamedTuple):
    """What a block found for the rows past its band: `sizes[r]` keys for the r-th of them."""

    sizes: NDArray[np.int64]
    keys: Keys


@dataclass(frozen=True)
class Tiles:
    """The layout of `bit_search`: shape (tiles, bits, words), for the rows from `first` on."""

    first: int
    words: NDArray[np.int64]

    def from_row(self, row: int) -> "Tiles":
        """Return the tiles without those that lie before a row."""
        skipped = max(row - self.first, 0) // TILE
        return Tiles(self.first + skipped * TILE, self.words[skipped:])

    def search(self, rows: Rows, queries: Queries, floors: Keys) -> BlockHits:
        """Offer the tiled rows to the queries, and the queries to the last `len(floors)` rows."""
        count, bits = len(queries.pools), self.words.shape[1]
        width = self.words.shape[2] // LANES - 1
        slabs = max(1, min(len(rows.columns) // count // _SHORTEST_ROWS, -(-width // _SLAB)))
        parts = parts_of(rows, width, bits, slabs)
        work = scratch(count, _largest_dot(rows, (1 << bits) - 1), bits, slabs)
        pools = np.empty((min(TILE, len(floors)), queries.pools.shape[1]), np.int64)
        sizes, floors = np.zeros(len(floors), np.int64), floors.copy()
        first_floor = len(queries.norms.query) - len(floors)
        found = [np.empty(0, np.int64)] * len(self.words)
        for tile in visiting_order(len(self.words)).tolist():
            first = self.first + tile * TILE
            at = first - first_floor
            own = slice(at, at + TILE) if at >= 0 else slice(0)
            tiled = Queries(first, queries.norms, pools[: len(sizes[own])], sizes[own], floors[own])
            keys = search_tile(parts, self.words[tile], work, queries, tiled)
            found[tile] = pools.ravel()[:keys].copy()
        return BlockHits(sizes, np.concatenate(found))


@dataclass(frozen=True)
class Panels:
    """The layout of `posting_search`, for the first `count` rows."""

    postings: Rows
    count: int
    panel: int
    largest_value: int  # 0 unless the values are small whole numbers

    def search(self, rows: Rows, queries: Queries) -> None:
        """Offer the rows of all panels to the queries."""
        largest = _largest_dot(rows, self.largest_value)
        counter = np.min_scalar_type(largest + 1) if 0 < largest < 2**32 - 1 else np.dtype(float)
        counters = aligned_zeros(self.panel, counter)
        order = visiting_order(-(-self.count // self.panel))
        search_panels(rows, self.postings, order, counters, room_for(MOST_FINDS), queries)


def _largest_dot(rows: Rows, largest_value: int) -> int:
    """Return a number that no dot product with one of these rows can pass."""
    return int(np.diff(rows.starts).max()) * largest_value**2


def narrowed(matrix: Rows) -> Rows:
    """Return a matrix with its values as bytes, if all are whole numbers that fit."""
    if not len(matrix.values) or matrix.values.max() > np.iinfo(np.uint8).max:
        return matrix
    narrow: NDArray[Any] = matrix.values.astype(np.uint8)
    return matrix._replace(values=narrow) if np.array_equal(narrow, matrix.values) else matrix


def _largest_value(matrix: Rows) -> int:
    """Return the largest value of a binary or narrowed matrix, and 0 for any other."""
    if not len(matrix.values):
        return 1
    return int(matrix.values.max()) if matrix.values.itemsize == 1 else 0


def bits_of(matrix: Rows) -> int:
    """Return the bits that a value takes in a tile, or 0 if the matrix cannot lie in tiles."""
    return _largest_value(matrix).bit_length()


def tile_bytes(vectors: Vectors) -> int:
    """Return the size of one tile, which holds every cell of its rows."""
    return bits_of(vectors.matrix) * (len(vectors.sharers) + 1) * LINE


def rows_in(rows: Rows, span: slice) -> Rows:
    """Return some consecutive rows, which share the entries' memory."""
    starts = rows.starts[span.start : span.stop + 1]
    entries = slice(starts[0], starts[-1])
    return Rows(starts - starts[0], rows.columns[entries], rows.values[entries])


def ordered_rows(vectors: Vectors, order: NDArray[np.intp]) -> Rows:
    """Return the vectors as rows in the given order."""
    matrix, places = vectors.matrix, inverse(order)
    rows = _empty_rows(matrix, vectors.sizes[order], np.uint32)
    if not vectors.transposed:
        move_rows(matrix, places, rows)
        return rows
    height = len(vectors.sharers)
    pieces = spans(height, -(-height // _TRANSPOSED_PIECES))
    sizes = _column_sizes(matrix, pieces, places)
    starts = rows.starts[:-1] + np.cumsum(sizes, axis=0) - sizes

    def fill(at: int) -> None:
        transpose(matrix, pieces[at].start, pieces[at].stop, 0, starts[at][places], rows)

    list(map_threads(fill, range(len(pieces))))
    return rows


def tiles_of(rows: Rows, first: int, width: int) -> Tiles:
    """Lay out the binary or narrowed rows from `first` on."""
    shape = -(-(len(rows.starts) - 1 - first) // TILE), bits_of(rows), (width + 1) * LANES
    words = aligned_zeros(int(np.prod(shape)), np.int64).reshape(shape)

    def fill(at: int) -> None:
        fill_tile(rows_in(rows, slice(first + at * TILE, first + (at + 1) * TILE)), words[at])

    list(map_threads(fill, range(len(words))))
    return Tiles(first, words)


def panels_of(rows: Rows, width: int, steps: float) -> Panels:
    """Lay out any rows, for a search of so many steps."""
    count, entries, largest = len(rows.starts) - 1, len(rows.columns), _largest_value(rows)
    smallest = _PANEL if largest else _WEIGHTED_PANEL
    most = min(steps / entries // _SHORTEST_POSTINGS, entries // width, -(-count // smallest))
    panel = int(-(-count // (max(most, 1) * RUN)) * RUN)
    pieces = spans(count, panel)
    sizes = _column_sizes(rows, pieces, np.arange(width, dtype=np.int32))
    postings = _empty_rows(rows, sizes.ravel(), index_type(panel))
    starts = postings.starts[:-1].reshape(sizes.shape)

    def fill(at: int) -> None:
        first, last = pieces[at].start, pieces[at].stop
        transpose(rows, first, last, first, starts[at].copy(), postings)

    list(map_threads(fill, range(len(pieces))))
    return Panels(postings, count, panel, largest)


def _column_sizes(
    matrix: Rows, pieces: list[slice], places: NDArray[np.int32]
) -> NDArray[np.int64]:
    """Return the entries of each piece of rows in each column. Column c is at `places[c]`."""
    sizes = map_threads(lambda rows: count_columns(matrix, rows.start, rows.stop, places), pieces)
    return np.stack(list(sizes))


def _empty_rows(like: Rows, sizes: NDArray[np.int64], index: type) -> Rows:
    starts = row_pointers(sizes)
    values = np.empty(starts[-1] if len(like.values) else 0, like.values.dtype)
    return Rows(starts, np.empty(starts[-1], index), values)
