"""What a neighbour search costs, and which rows each kernel takes.

The rows lie in order of rising norm. The longest go into tiles, and every pair with such a row is
counted by `bit_search`. The others go into panels, and their pairs are left to `posting_search`.

The rows are searched in bands, the longest first. A band meets itself and the longer rows, which
by then have floors. What it finds for those is handed back, so they need not search it in turn.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.bit_planes import GROUP, TILE
from offchart._kernels.posting_search import SCAN_PER_STEP
from offchart._kernels.rows import ONES, times_vector, vector_times
from offchart._kernels.simd import LINE
from offchart._models.layouts import Vectors, bits_of, tile_bytes

# The first band has about so many rows for each neighbour wanted, so that its floors are high.
_FIRST_BAND_PER_NEIGHBOR = 8
_TILE_BYTES_PER_ENTRY = 32
# Tiles save a shorter search less time than their kernels take to load.
_SHORT_SEARCH = 0.2


class Plan(NamedTuple):
    """The rows from `first_tiled` on lie in tiles. `seconds` has each row's time as a query."""

    first_tiled: int
    bands: list[slice]
    seconds: NDArray[np.float64]


def operations(vectors: Vectors) -> NDArray[np.float64]:
    """Return the multiplications of a plain sparse search, for each vector."""
    pattern, sharers = vectors.matrix._replace(values=ONES), vectors.sharers.astype(float)
    if vectors.transposed:
        return vector_times(sharers, pattern, len(vectors.sizes))
    return times_vector(pattern, sharers)


def cheapest_plan(
    vectors: Vectors,
    order: NDArray[np.intp],
    steps: NDArray[np.float64],
    k: int,
    bit_sliced: bool | None,
) -> Plan:
    """Return the fastest plan whose tiles fit, for vectors and their operations in that order."""
    sizes, bits = vectors.sizes[order], bits_of(vectors.matrix)
    all_tiles = -(-len(order) // TILE)
    plan_with = partial(_plan, sizes, steps, k, bits, _word_seconds(vectors))
    if bit_sliced and bits:
        return plan_with(all_tiles)
    plans = [plan_with(0)]
    if bit_sliced is None and bits and plans[0].seconds.sum() > _SHORT_SEARCH:
        affordable = _TILE_BYTES_PER_ENTRY * sizes.sum() // tile_bytes(vectors)
        choices = [*_band_tiles(all_tiles, k), all_tiles]
        plans += [plan_with(tiles) for tiles in choices if tiles <= affordable]
    return min(plans, key=lambda plan: float(plan.seconds.sum()))


def _band_tiles(tiles: int, k: int) -> list[int]:
    """Return how many of the longest tiles lie behind each cut. Each band doubles them."""
    first = -(-_FIRST_BAND_PER_NEIGHBOR * k // TILE)
    return [first << band for band in range(tiles.bit_length()) if first << band < tiles]


def _plan(
    sizes: NDArray[np.int64],
    steps: NDArray[np.float64],
    k: int,
    bits: int,
    word_seconds: float,
    tiles: int,
) -> Plan:
    count = len(sizes)
    first_tiled = max(count - tiles * TILE, 0)
    cuts = [first_tiled + (tiles - longer) * TILE for longer in _band_tiles(tiles, k)]
    edges = sorted({0, first_tiled, *cuts, count}, reverse=True)
    bands = [slice(start, stop) for stop, start in pairwise(edges)]
    seconds = np.full(count, _SECONDS_PER_NEIGHBOR * k)
    for band in bands:
        tiles_met = min(tiles, -(-(count - band.start) // TILE))
        seconds[band] += tiles_met * _tile_seconds(sizes[band], bits, word_seconds)
    seconds[:first_tiled] += _posting_seconds(short_steps(steps, first_tiled), bits)
    return Plan(first_tiled, bands, seconds)


def short_steps(steps: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Estimate the operations of the first `count` vectors among themselves."""
    return np.asarray(steps[:count] * (steps[:count].sum() / steps.sum()))


# These were fitted to the times of a dozen searches on one core of a server. Only the choice of
# kernel, the size of blocks and the announced time rest on them.
_SECONDS_PER_NEIGHBOR = 1e-7
_CACHE_BYTES = 32 << 20


def _posting_seconds(steps: NDArray[np.float64], bits: int) -> NDArray[np.float64]:
    scanning = np.minimum(steps, len(steps) / SCAN_PER_STEP)
    return (1e-9 * steps + 4e-9 * scanning) * (1 if bits == 1 else 1.5)


def _word_seconds(vectors: Vectors) -> float:
    """Return the time to read one word of a tile, which is far longer past the cache."""
    # The longer time rests on one search, of a log with 1.1 million users.
    return 2e-9 if len(vectors.sharers) * LINE <= _CACHE_BYTES else 16e-9


def _tile_seconds(sizes: NDArray[np.int64], bits: int, word_seconds: float) -> NDArray[np.float64]:
    words = bits * (sizes * (bits + 1) / 2 + bits * GROUP / 2)
    return np.asarray(word_seconds * words + 1e-7)
