"""Kernels for logs of what was served: hashes of user ids, and the spread of some users' slots.

Evenness needs no sort here. It equals twice the sum, over all pairs of items, of the smaller of the
two counts, divided by slots * (items - 1). An item's slot number c + 1 adds 1 to that sum for each
item that already has more than c slots.
"""

import numpy as np
from numpy.typing import NDArray

from offchart._kernels.jit import kernel, step


@step
def _scrambled(state: np.uint64) -> np.uint64:
    """Make every bit depend on every other: the last step of the SplitMix64 generator."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def hash_texts(starts: NDArray[np.int64], text: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return a 61-bit hash (FNV-1a, scrambled) of each text, given their bytes end to end."""
    hashes = np.empty(len(starts) - 1, np.int64)
    for at in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for byte in text[starts[at] : starts[at + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[at] = _scrambled(state) >> np.uint64(3)
    return hashes


@step
def _count(
    items: NDArray[np.int32],
    start: int,
    end: int,
    counts: NDArray[np.int32],
    with_more_than: NDArray[np.int32],
) -> int:
    """Count some slots, and return what they add to the sum over pairs of items."""
    added = 0
    for slot in range(np.uint64(start), np.uint64(end)):  # unsigned indices need no check for < 0
        item = np.uint32(items[slot])
        count = np.uint32(counts[item])
        counts[item] += 1
        added += with_more_than[count]
        with_more_than[count] += 1
    return added


@step
def _clear(
    counts: NDArray[np.int32], with_more_than: NDArray[np.int32], in_tail: NDArray[np.bool_]
) -> int:
    """Set the counts to 0, and return the slots that the tail had."""
    tail_slots = 0
    for item in range(len(counts)):
        tail_slots += counts[item] * in_tail[item]
        counts[item] = 0
    for count in range(len(with_more_than)):
        if not with_more_than[count]:
            break
        with_more_than[count] = 0
    return tail_slots


@kernel
def spread_in_blocks(
    items: NDArray[np.int32],
    starts: NDArray[np.int64],
    orders: NDArray[np.int64],
    block_slots: NDArray[np.int64],
    most_blocks: int,
    in_tail: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """Line users up, cut their slots into equal blocks, and average over the whole blocks.

    Args:
        items: Each slot's item, with the slots of a user together. `starts` bounds each user's.
        orders: Shape (line-ups, users). Each must have the slots for at least one block.
        block_slots: Shape (line-ups,). The size of a block.
        in_tail: Shape (items,).

    Returns:
        Shape (line-ups, 3): the sum over pairs of items of the smaller count, the number of items
        shown, and the number of slots in the tail.
    """
    means = np.zeros((len(orders), 3))
    counts = np.zeros(len(in_tail), np.int32)
    with_more_than = np.zeros(block_slots.max(), np.int32)
    for line_up, size in enumerate(block_slots):
        order, slots = orders[line_up], 0
        for user in order:
            slots += starts[user + 1] - starts[user]
        blocks, place, start = min(slots // size, most_blocks), 0, starts[order[0]]
        for _ in range(blocks):
            room, pair_sum = size, 0
            while room:
                if start == starts[order[place] + 1]:
                    place += 1
                    start = starts[order[place]]
                end = min(start + room, starts[order[place] + 1])
                pair_sum += _count(items, start, end, counts, with_more_than)
                room, start = room - (end - start), end
            means[line_up, 0] += pair_sum
            means[line_up, 1] += with_more_than[0]
            means[line_up, 2] += _clear(counts, with_more_than, in_tail)
        means[line_up] /= blocks
    return means
