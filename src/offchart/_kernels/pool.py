"""The K best of a stream of positive float32 scores, at a constant cost for each.

A score and its place in a tie pack into one integer key, since positive floats order as their
bits do. Keys pile up in a pool with room for 2K. A full pool is cut to its best K or a few more,
and the lowest of them becomes the floor that later keys must pass. Callers test whole vectors
against that floor.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step
from offchart._kernels.simd import lowest_bit

Keys = NDArray[np.int64]

_LAST = 2**31 - 1
_HIGHEST_KEY = 2**63 - 1
_LARGE_PRIME = 2_654_435_761
# The floor of an empty pool is the smallest normal float32, which keeps out zero.
NO_FLOOR = 1 << 55


@step
def pack(score: float, tie_rank: int) -> int:
    """Return the key of a score. Of equal scores, the lower tie rank has the higher key."""
    return int(np.int64(np.float32(score).view(np.int32)) << 32 | (_LAST - tie_rank))


@step
def score_of(key: int) -> np.float32:
    """Return the score in a key."""
    return np.int32(key >> 32).view(np.float32)


@step
def offer(pool: Keys, size: int, floor: int, key: int) -> tuple[int, int]:
    """Add a key if it passes the floor, and return the pool's new size and floor."""
    pool[uint64(size)] = key
    size += key > floor
    if size == len(pool):
        floor = _new_floor(pool)
        size = _keep_from(pool, floor)
    return size, floor


@step
def _new_floor(pool: Keys) -> int:
    """Return a key of a full pool that half of its keys reach, or a few more.

    Each try only counts, which the processor does a vector at a time. The keys are tried out of
    order, or a sorted pool would need a try for each.
    """
    half, too_low, too_high = len(pool) // 2, 0, _HIGHEST_KEY
    for turn in range(len(pool)):
        key = pool[uint64(turn * _LARGE_PRIME) % uint64(len(pool))]
        if (too_low < key) & (key < too_high):
            reaching = 0
            for at in range(uint64(len(pool))):
                reaching += pool[at] >= key
            if half <= reaching <= half + half // 8:
                return int(key)
            too_low = key if reaching > half else too_low
            too_high = key if reaching < half else too_high
    return too_low


@step
def _keep_from(pool: Keys, floor: int) -> int:
    """Move the keys that reach the floor to the front, and count them."""
    size = 0
    for at in range(uint64(len(pool))):
        key = pool[uint64(size)] = pool[at]
        size += key >= floor
    return size


@step
def close(pool: Keys, size: int) -> None:
    """Erase what is left past the pool's size."""
    for at in range(uint64(size), uint64(len(pool))):
        pool[at] = 0


@kernel
def admit(heaps: Keys, sizes: NDArray[np.int64], keys: Keys) -> None:
    """Let the next `sizes[row]` keys into each row, a heap with its lowest key first."""
    stop, last = 0, heaps.shape[1] - 1
    for row in range(len(sizes)):
        heap, start, stop = heaps[row], stop, stop + sizes[row]
        for entry in range(start, stop):
            key, at, child = keys[entry], 0, 1
            if key > heap[0]:
                while child <= last:
                    child += heap[uint64(min(child + 1, last))] < heap[uint64(child)]
                    if key < heap[uint64(child)]:
                        break
                    heap[uint64(at)] = heap[uint64(child)]
                    at, child = child, 2 * child + 1
                heap[uint64(at)] = key


def best_of(
    pools: Keys, k: int, by_tie_rank: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Sort closed pools in place, and unpack the best `k` of each.

    Args:
        pools: Shape (rows, at least k).
        by_tie_rank: The position that has each tie rank.

    Returns:
        Positions and scores of shape (rows, k), best first. Position -1 pads a short row.
    """
    pools.sort(axis=1)
    keys = pools[:, : -k - 1 : -1]
    # An erased key unpacks to the highest tie rank, which clips to the pad.
    positions = np.append(by_tie_rank, np.int32(-1)).take(_LAST - (keys & _LAST), mode="clip")
    return positions, (keys >> 32).astype(np.int32).view(np.float32)


# The masks of those tests become a flat list of positions, with no branch on the data. A loop over
# each mask's bits ends where the processor cannot predict, and all work on a position then waits
# for that. In one flat list, the work on many positions overlaps.


class Finds(NamedTuple):
    """Masks, each with the position of its bit 0. Both need room for one more than all bits."""

    masks: NDArray[np.int64]
    positions: NDArray[np.int64]


def room_for(bits: int) -> Finds:
    """Return a list that can take masks with so many bits in all."""
    return Finds(np.empty(bits + 1, np.int64), np.empty(bits + 1, np.int64))


@step
def note(finds: Finds, count: int, mask: int, position: int) -> int:
    """Append a mask unless it is zero, and return the new count."""
    finds.masks[uint64(count)], finds.positions[uint64(count)] = mask, position
    return count + (mask != 0)


@step
def spread(finds: Finds, count: int) -> int:
    """Turn `count` masks into the position of every set bit, in any order, and count those."""
    at = 0
    while at < count:
        mask, position = finds.masks[uint64(at)], finds.positions[uint64(at)]
        finds.positions[uint64(at)] = position + lowest_bit(mask)
        count = note(finds, count, mask & (mask - 1), position)
        at += 1
    return count
