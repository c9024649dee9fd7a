"""Each user's best candidates once every group has a bonus, and the cheapest changes to them.

Candidates are two arrays of shape (users, depth), in any order. Item -1 is an empty place.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step

Items = NDArray[np.int32]


class Members(NamedTuple):
    """Item i is in `groups[starts[i]:starts[i + 1]]`, and divides equally between them."""

    starts: NDArray[np.int64]
    groups: NDArray[np.int32]


@step
def has_room(members: Members, item: int, held: NDArray[np.int32], most: int) -> bool:
    """Return whether a list that holds so many items of each group can take one more item."""
    for at in range(members.starts[item], members.starts[item + 1]):
        if held[members.groups[at]] >= most:
            return False
    return True


@step
def hold(members: Members, item: int, held: NDArray[np.int32], change: int) -> None:
    """Count an item into a list, or out of it."""
    for at in range(members.starts[item], members.starts[item + 1]):
        held[members.groups[at]] += change


@kernel
def drop_crowded(items: Items, values: Scores, members: Members, groups: int, most: int) -> Items:
    """Return the items with only each row's `most` best of each group."""
    kept, held = np.full(items.shape, -1, np.int32), np.zeros(groups, np.int32)
    in_order = np.arange(items.shape[1])
    for row in range(len(items)):
        rising = False
        for place in range(1, items.shape[1]):
            rising |= (values[row, place] > values[row, place - 1]) & (items[row, place] >= 0)
        for place in np.argsort(-values[row], kind="mergesort") if rising else in_order:
            item = items[row, place]
            if item >= 0 and has_room(members, item, held, most):
                hold(members, item, held, 1)
                kept[row, place] = item
        for item in kept[row]:
            if item >= 0:
                hold(members, item, held, -1)
    return kept


@step
def _bonus_factor(row: int) -> float:
    """Return 1, give or take a thousandth. Users with equal scores then switch one at a time."""
    return 1 + 0.002 * ((row * 0.6180339887498949) % 1 - 0.5)


@kernel
def best_places(
    items: Items, values: Scores, weight: float, bonus: Scores, first_row: int, places: TieRanks
) -> NDArray[np.int64]:
    """Fill `places` with each row's best by `weight * value + bonus`. Return each item's slots."""
    slots, heap = np.zeros(len(bonus), np.int64), np.empty(places.shape[1])
    for row in range(len(items)):
        factor, won = _bonus_factor(first_row + row), places[row]
        heap[:], won[:] = -np.inf, -1
        for place in range(items.shape[1]):
            item = items[row, place]
            if item >= 0:
                value = weight * values[row, place] + factor * bonus[uint64(item)]
                if value > heap[0]:
                    push(heap, won, value, place)
        sort_heap(heap, won)
        for place in won:
            if place >= 0:
                slots[items[row, place]] += 1
    return slots


@step
def _nearest_two(
    nearness: Scores, kinds: Items, side: NDArray[np.int8], wanted: int
) -> tuple[int, int]:
    """Return the place on one side that is nearest the cut, and the nearest of another kind."""
    first = second = -1
    for place in range(len(side)):
        if side[place] != wanted:
            continue
        if first < 0 or nearness[place] > nearness[first]:
            if first >= 0 and kinds[first] != kinds[place]:
                second = first
            first = place
        elif kinds[place] != kinds[first] and (second < 0 or nearness[place] > nearness[second]):
            second = place
    return first, second


@kernel
def cheapest_swaps(
    items: Items,
    values: Scores,
    bonus: Scores,
    places: TieRanks,
    members: Members,
    item_kinds: Items,
    starts: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Return each group's cheapest swaps of a listed candidate for one that is not listed.

    Args:
        places: Shape (users, n). The listed candidates.
        item_kinds: Items of one kind are in the same groups, so to swap them changes nothing.
        starts: Swaps that bring in group g fill the answer from `starts[2 * g]` on, and those
            that take it out fill it from `starts[2 * g + 1]` on.

    Returns:
        Each swap as `(row * depth + one place) * depth + the other`, or -1.
    """
    depth = items.shape[1]
    gains, swaps = np.full(starts[-1], -np.inf), np.full(starts[-1], -1, np.int64)
    nearness, kinds, side = np.empty(depth), np.empty(depth, np.int32), np.empty(depth, np.int8)
    for row in range(len(items)):
        factor = _bonus_factor(row)
        for place in range(depth):
            item = items[row, place]
            side[place] = 0 if item >= 0 else -1
            nearness[place] = values[row, place] + factor * bonus[item]
            kinds[place] = item_kinds[item]
        for place in places[row]:
            if place >= 0:
                side[place], nearness[place] = 1, -nearness[place]
        partners = _nearest_two(nearness, kinds, side, 1), _nearest_two(nearness, kinds, side, 0)
        for place in range(depth):
            if side[place] < 0:
                continue
            first, second = partners[side[place]]
            other = first if first >= 0 and kinds[first] != kinds[place] else second
            if other < 0:
                continue
            item, gain = items[row, place], nearness[place] + nearness[other]
            for at in range(members.starts[item], members.starts[item + 1]):
                heap = 2 * members.groups[at] + side[place]
                start, end = starts[heap], starts[heap + 1]
                if gain > gains[start]:
                    swap = (row * depth + place) * depth + other
                    push(gains[start:end], swaps[start:end], gain, swap)
    return swaps
