"""Neighbours among long rows of small whole numbers, by counting 512 candidates at once.

A tile holds 512 candidate rows as one 512-bit word for each column and each bit of the values.
Adding up the words of a query's columns gives its dot product with all 512. The sums are
bit-sliced: plane p holds bit p of every sum, and carry-save adders (Harley and Seal's scheme)
update the planes with five logic operations a word. The floors are tested in the planes too, so
only the few pairs that pass one ever become numbers.

The work grows with the query's length, and not with the candidates'. So a pair is best counted
once, with the shorter row as the query, and then offered to the pools of both rows.

A tile with many columns is cut into slabs that fit the cache. All queries of a block add up one
slab before any goes on to the next.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.bit_planes import GROUP, LANES, TILE, Parts, Words
from offchart._kernels.cosine import Queries, least_dot, offer_pair
from offchart._kernels.jit import kernel, step
from offchart._kernels.pool import Finds, note, room_for, spread
from offchart._kernels.simd import Vector, aligned_zeros, load, nonzero, prefetch, splat, store

_FEWEST_PLANES = 4
# What the tile's own rows need is worked out afresh after so many queries.
_QUERIES_PER_LIMIT = 1024


class PlaneScratch(NamedTuple):
    """The planes of the queries' sums, and those of the sum that each of the tile's rows needs."""

    sums: Words
    limits: Words
    finds: Finds


def scratch(queries: int, largest_dot: int, bits: int, slabs: int) -> PlaneScratch:
    """Return working space. Queries that finish in one pass can take turns with the same planes."""
    size = max(largest_dot.bit_length(), 2 * (bits - 1) + _FEWEST_PLANES) * LANES
    sums = aligned_zeros(size * (queries if bits * slabs > 1 else 1), np.int64)
    return PlaneScratch(sums.reshape(-1, size), aligned_zeros(size, np.int64), room_for(TILE))


@kernel
def search_tile(
    parts: Parts, tile: Words, work: PlaneScratch, queries: Queries, tiled: Queries
) -> int:
    """Offer the tile's rows to the queries, and the queries to the tile's rows.

    Args:
        tile: Shape (bits, 8 * (columns + 1)).
        tiled: The tile's rows. It has no pools if they meet the queries in a search of their own.

    Returns:
        The number of keys in the pools of `tiled`, which now lie end to end.
    """
    bits, passes = len(tile), len(tile) * parts.slabs
    for done in range(passes):
        slab, tile_bit = done // bits, done % bits
        words = tile[tile_bit]
        _prefetch_slab(parts, words, slab, bits)
        for at in range(len(queries.pools)):
            planes = work.sums[min(at, len(work.sums) - 1)]
            if done == 0:
                _clear(planes)
            for bit in range(bits):
                part = (at * parts.slabs + slab) * bits + bit
                _add_words(parts, part, words, planes[(bit + tile_bit) * LANES :])
            if done == passes - 1:
                _offer_to_query(planes, work.finds, queries, at, tiled.first)
                if len(tiled.pools):
                    if at % _QUERIES_PER_LIMIT == 0:
                        _set_limits(work.limits, tiled, queries.first + at)
                    _offer_to_tile(planes, work, tiled, queries.first + at)
    return _join_pools(tiled)


@step
def _prefetch_slab(parts: Parts, words: Words, slab: int, bits: int) -> None:
    """Memory gives a slab in order far faster than word by word, if the queries ask for most."""
    if parts.starts[-1] * LANES > len(words) * bits:
        size = len(words) // parts.slabs
        for word in range(slab * size, (slab + 1) * size, LANES):
            prefetch(words, word)


@step
def _clear(planes: Words) -> None:
    for plane in range(0, len(planes), LANES):
        store(planes, plane, splat(planes, 0))


@step
def _add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """Return the carry and the sum of three bits, in each of 512 places."""
    odd = a ^ b
    return (a & b) | (odd & c), odd ^ c


@step
def _add_four(
    tile: Words, words: NDArray[np.uint32], entry: int, ones: Vector, twos: Vector
) -> tuple[Vector, Vector, Vector]:
    """Add the words of four entries to the two lowest planes. Return the carry and the planes."""
    a = load(tile, words[uint64(entry)])
    b = load(tile, words[uint64(entry + 1)])
    low, ones = _add_three(a, b, ones)
    a = load(tile, words[uint64(entry + 2)])
    b = load(tile, words[uint64(entry + 3)])
    high, ones = _add_three(a, b, ones)
    carry, twos = _add_three(low, high, twos)
    return carry, ones, twos


@step
def _add_words(parts: Parts, part: int, tile: Words, planes: Words) -> None:
    """Add a part's words to the planes. The lowest four stay in registers meanwhile."""
    ones, twos = load(planes, 0), load(planes, LANES)
    fours, eights = load(planes, 2 * LANES), load(planes, 3 * LANES)
    for entry in range(parts.starts[part], parts.starts[part + 1], GROUP):
        a, ones, twos = _add_four(tile, parts.words, entry, ones, twos)
        b, ones, twos = _add_four(tile, parts.words, entry + 4, ones, twos)
        low, fours = _add_three(a, b, fours)
        a, ones, twos = _add_four(tile, parts.words, entry + 8, ones, twos)
        b, ones, twos = _add_four(tile, parts.words, entry + 12, ones, twos)
        high, fours = _add_three(a, b, fours)
        carry, eights = _add_three(low, high, eights)
        for plane in range(_FEWEST_PLANES * LANES, len(planes), LANES):
            bits = load(planes, plane)
            store(planes, plane, bits ^ carry)
            carry = bits & carry
    store(planes, 0, ones)
    store(planes, LANES, twos)
    store(planes, 2 * LANES, fours)
    store(planes, 3 * LANES, eights)


@step
def _whole_dot(least: float, planes: Words) -> int:
    """Round a needed dot product up, but keep it within what the planes can hold."""
    return int(np.ceil(min(max(least, 1.0), (1 << len(planes) // LANES) - 1)))


@step
def _offer_to_query(planes: Words, finds: Finds, queries: Queries, at: int, base: int) -> None:
    """Offer the tile's rows whose sums reach what the query needs."""
    needed, passing = _whole_dot(least_dot(queries, at, base), planes), splat(planes, -1)
    for plane in range(len(planes) // LANES):
        unless_needed = splat(planes, (needed >> plane & 1) - 1)
        passing = _compare(load(planes, plane * LANES), unless_needed, passing)
    for found in range(_list_places(passing, finds)):
        place = finds.positions[uint64(found)]
        offer_pair(queries, at, base + place, float(_sum_at(planes, place)))


@step
def _set_limits(limits: Words, tiled: Queries, first_query: int) -> None:
    """Write, with all bits flipped, the sum that each row needs from the queries still to come."""
    _clear(limits)
    for place in range(len(tiled.pools)):
        flipped = ~_whole_dot(least_dot(tiled, place, first_query), limits)
        for plane in range(len(limits) // LANES):
            limits[uint64(plane * LANES + (place >> 6))] |= (flipped >> plane & 1) << (place & 63)


@step
def _offer_to_tile(planes: Words, work: PlaneScratch, tiled: Queries, query: int) -> None:
    """Offer the query to the tile's rows whose sums reach their limits."""
    passing = splat(planes, -1)
    for plane in range(0, len(planes), LANES):
        passing = _compare(load(planes, plane), load(work.limits, plane), passing)
    for found in range(_list_places(passing, work.finds)):
        place = work.finds.positions[uint64(found)]
        offer_pair(tiled, place, query, float(_sum_at(planes, place)))


@step
def _compare(bits: Vector, unless_needed: Vector, passing: Vector) -> Vector:
    """Carry the test `sum >= needed` from the lower planes through one more."""
    return (bits & passing) | ((bits | passing) & unless_needed)


@step
def _list_places(passing: Vector, finds: Finds) -> int:
    """List the set bits of a word, and count them."""
    if not nonzero(passing):
        return 0
    store(finds.masks, 0, passing)
    count = 0
    for lane in range(LANES):
        count = note(finds, count, finds.masks[lane], lane * 64)
    return spread(finds, count)


@step
def _sum_at(planes: Words, place: int) -> int:
    """Read one candidate's sum out of the planes."""
    total = 0
    for plane in range(len(planes) - LANES, -1, -LANES):
        total = 2 * total + (planes[uint64(plane + (place >> 6))] >> (place & 63) & 1)
    return total


@step
def _join_pools(tiled: Queries) -> int:
    """Move the keys of all pools to the front of their array, and count them."""
    count, room = 0, tiled.pools.shape[1]
    for place in range(len(tiled.pools)):
        for at in range(tiled.sizes[place]):
            tiled.pools[count // room, count % room] = tiled.pools[place, at]
            count += 1
    return count
