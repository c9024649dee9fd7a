"""Hand out slots to new items: each item's best users who have room, under every rule."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push
from offchart._kernels.jit import kernel, step
from offchart._kernels.quotas import Members
from offchart._kernels.rows import Rows

Positions = NDArray[np.int32]

_SPARES_TRIED, _MOST_FAILURES = 8, 20


class Seating(NamedTuple):
    """Who has which new item so far, and what may still be given.

    Attributes:
        items: Shape (users, slots a list), with -1 for a free one. `scores` has the same shape.
        room: Shape (users,). The free slots of each list.
        due: Shape (items,). The slots that each item still lacks.
        barred: Each item's users who may not get it, in rising order.
        most_of_group: The most items of one of the `members`' groups in a list.
    """

    items: Positions
    scores: Scores
    room: Positions
    due: NDArray[np.int64]
    barred: Rows
    members: Members
    most_of_group: int


@step
def _is_barred(barred: Rows, item: int, user: int) -> bool:
    low, high = barred.starts[item], barred.starts[item + 1]
    while low < high:
        middle = (low + high) // 2
        if barred.columns[middle] < user:
            low = middle + 1
        else:
            high = middle
    return bool(low < barred.starts[item + 1] and barred.columns[low] == user)


@step
def _may_have(seating: Seating, user: int, item: int, leaving: int) -> bool:
    """Return whether a list may hold an item, once the one at place `leaving` has left it."""
    starts, groups = seating.members
    taken = seating.items.shape[1] - seating.room[user]
    for place in range(taken):
        if seating.items[user, place] == item:
            return False
    for own in range(starts[item], starts[item + 1]):
        of_group = 0
        for place in range(taken):
            other = seating.items[user, place]
            for at in range(starts[other], starts[other + 1]):
                of_group += (groups[at] == groups[own]) & (place != leaving)
        if of_group >= seating.most_of_group:
            return False
    return not _is_barred(seating.barred, item, user)


@step
def _give(seating: Seating, user: int, item: int, score: float) -> None:
    place = seating.items.shape[1] - seating.room[user]
    seating.items[user, place], seating.scores[user, place] = item, score
    seating.room[user] -= 1
    seating.due[item] -= 1


@kernel
def best_free_users(
    weights: Rows,
    users_of: Rows,
    items: Positions,
    seating: Seating,
    tie_ranks: TieRanks,
    windows: NDArray[np.int64],
    sums: NDArray[np.float32],
    touched: Positions,
    heaps: Rows,
) -> None:
    """Fill a heap for each item with its best users by `weights @ users_of` who may still get it.

    Args:
        windows: Shape (all items, 2). The first tie rank that an item may take, and how many.
        sums: Shape (users,). Zeros, which it leaves as zeros. `touched` is one longer.
        heaps: A row for each of `items`, with tie ranks as its columns.
    """
    for row, item in enumerate(items):
        count = 0
        for link in range(weights.starts[item], weights.starts[item + 1]):
            middle, weight = weights.columns[link], weights.values[link]
            for entry in range(
                uint64(users_of.starts[middle]), uint64(users_of.starts[middle + 1])
            ):
                user = users_of.columns[entry]
                touched[uint64(count)] = user
                before = sums[user]
                sums[user] += weight * (users_of.values[entry] if len(users_of.values) else 1)
                count += (before == 0) & (sums[user] > 0)
        best: NDArray[Any] = heaps.values[heaps.starts[row] : heaps.starts[row + 1]]
        ties = heaps.columns[heaps.starts[row] : heaps.starts[row + 1]]
        for user in touched[:count]:
            score, sums[user] = sums[user], 0
            if (
                score >= best[0]
                and seating.room[user] > 0
                and (tie_ranks[user] - windows[item, 0]) % len(tie_ranks) < windows[item, 1]
                and _may_have(seating, user, item, -1)
            ):
                push(best, ties, score, tie_ranks[user])


@kernel
def seat_in_turn(users: Positions, items: Positions, scores: Scores, seating: Seating) -> None:
    """Take each pair in turn, if its item is still due a slot and its user may have it."""
    for pair in range(len(users)):
        user, item = users[pair], items[pair]
        if seating.room[user] > 0 and seating.due[item] > 0 and _may_have(seating, user, item, -1):
            _give(seating, user, item, scores[pair])


@kernel
def seat_anywhere(users: Positions, items: Positions, seating: Seating) -> None:
    """Give each item the first `users` with room, and then seats whose item can move to those."""
    first = failures = 0
    for item in items:
        while first < len(users) and seating.room[users[first]] == 0:
            first += 1
        # Each failure is a pass over all users, and many of them mean that the lists are full.
        if first == len(users) or failures == _MOST_FAILURES:
            return
        for user in users[first:]:
            if seating.due[item] == 0:
                break
            if seating.room[user] > 0 and _may_have(seating, user, item, -1):
                _give(seating, user, item, 0.0)
        if seating.due[item] > 0:
            _swap_in(users, item, seating)
        failures += seating.due[item] > 0


@kernel
def _swap_in(users: Positions, item: int, seating: Seating) -> None:
    spares, first = users[seating.room[users] > 0], 0
    for user in users[::-1]:
        for place in range(seating.items.shape[1] - seating.room[user]):
            while first < len(spares) and seating.room[spares[first]] == 0:
                first += 1
            if seating.due[item] == 0 or not _may_have(seating, user, item, place):
                continue
            other = seating.items[user, place]
            for spare in spares[first : first + _SPARES_TRIED]:
                if seating.room[spare] > 0 and _may_have(seating, spare, other, -1):
                    _give(seating, spare, other, 0.0)
                    seating.items[user, place], seating.scores[user, place] = item, 0.0
                    seating.due[other] += 1
                    seating.due[item] -= 1
                    break


@kernel
def strongest(
    starts: NDArray[np.int64], values: NDArray[np.float32], best: Scores, places: TieRanks
) -> None:
    """Fill each row's heap with its highest values above 0, and their places within the row."""
    for row in range(len(best)):
        heap, kept = best[row], places[row]
        for place, value in enumerate(values[starts[row] : starts[row + 1]]):
            if value > heap[0] and value > 0:
                push(heap, kept, value, place)
