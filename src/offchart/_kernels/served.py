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
        blocks = filled = pair_sum = tail_slots = highest = 0
        for user in orders[line_up]:
            for item in items[starts[user] : starts[user + 1]]:
                count = counts[item]
                counts[item] = count + 1
                pair_sum += with_more_than[count]
                with_more_than[count] += 1
                tail_slots += in_tail[item]
                highest = max(highest, count)
                filled += 1
                if filled == size:
                    means[line_up, 0] += pair_sum
                    means[line_up, 1] += with_more_than[0]
                    means[line_up, 2] += tail_slots
                    counts[:] = 0
                    with_more_than[: highest + 1] = 0
                    filled = pair_sum = tail_slots = highest = 0
                    blocks += 1
                    if blocks == most_blocks:
                        break
            if blocks == most_blocks:
                break
        counts[:] = 0
        with_more_than[: highest + 1] = 0
        for figure in range(3):
            means[line_up, figure] /= blocks
    return means
