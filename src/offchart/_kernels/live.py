"""Serve requests one after another, each ranked by what the earlier ones have shown.

    value = worth + strength / (1 + the item's slots / the slots of an even spread)

A quota adds a bonus in proportion to the slots that its group is owed, or has had too many of.
That keeps the debt bounded, so each share approaches its quota as requests add up.

Forgetting costs nothing per item: in place of shrinking every count, each request weighs a little
more than the one before. The caller rescales the counts before that weight can overflow.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from offchart._kernels.heap import Scores, TieRanks, push, sort_heap
from offchart._kernels.jit import kernel, step
from offchart._kernels.quotas import Items, Members, has_room, hold

# The entries of `Counts.totals`.
SLOTS, REQUESTS, LOG_SPREADS, WEIGHT = range(4)
# A group's bonus for each slot that it is owed, as a share of the usual spread of a request.
_BONUS_PER_SLOT = 0.02
# The usual spread is a geometric mean, and no request counts as further from it than this factor.
# The first few are not held to it, since the very first may be the stray.
_FARTHEST_SPREAD, _FIRST_REQUESTS = 30.0, 5


class Counts(NamedTuple):
    """What has been served. `slots` and `totals` are in units of `totals[WEIGHT]`.

    Attributes:
        slots: Shape (owners,). The slots of each item, or of each group that is evened out.
        totals: All slots; the requests under quotas, and the summed logarithm of the spread of
            their values; and the weight of the next request.
        debts: Shape (2, groups). The slots that each group is owed, and those it has too many of.
    """

    slots: Scores
    totals: Scores
    debts: Scores


class GroupRules(NamedTuple):
    """Quotas as the kernel takes them. With no groups there are none."""

    members: Members
    floors: Scores
    caps: Scores
    bounded: NDArray[np.intp]
    max_per_list: int


@kernel
def serve(
    items: Items,
    worth: Scores,
    strengths: Scores,
    plain: NDArray[np.bool_],
    views: Scores,
    turns: NDArray[np.intp],
    owners: Items,
    catalogue: int,
    growth: float,
    rules: GroupRules,
    counts: Counts,
    best: Scores,
    places: TieRanks,
) -> None:
    """Fill a sorted heap for each row in turn, and count its slots.

    Args:
        strengths: Shape (rows,).
        plain: Whether each row's worth is the recommender's own score, whose unit is another.
        views: How often each row is seen, and `turns` the order of the rows. Both are empty where
            each is seen once, in order. Otherwise a row gives back the slots that `places` holds.
        owners: Each item's entry of `counts.slots`.
        growth: How much more each request weighs than the one before.
    """
    slots, totals, n = counts.slots, counts.totals, best.shape[1]
    values, held = np.empty(items.shape[1]), np.zeros(len(rules.floors), np.int32)
    all_views = views.sum()
    for turn in range(len(items)):
        row = turns[turn] if len(turns) else turn
        listed, heap, won, strength = items[row], best[row], places[row], strengths[row]
        weight = views[row] if len(views) else totals[WEIGHT]
        even = (n * all_views if len(views) else totals[SLOTS] + n * weight) / catalogue
        for at in range(n):
            if won[at] >= 0:
                slots[owners[listed[won[at]]]] -= weight
                heap[at], won[at] = -np.inf, -1
        for place in range(len(listed)):
            values[place] = -np.inf
            if listed[place] >= 0 and (len(held) or worth[row, place] + strength > heap[0]):
                had = slots[uint64(owners[uint64(listed[place])])]
                share = 1 / (1 + had / even)
                if len(views):  # The mean of that share over all the slots that the page would add.
                    if not len(held) and worth[row, place] + strength * share < heap[0]:
                        continue  # The mean is smaller still, and a logarithm is slow.
                    share = even * np.log1p(weight / (even + had)) / weight
                values[place] = worth[row, place] + strength * share
                if not len(held):
                    push(heap, won, values[place], place)
        if len(held):
            spread = _own_spread(values, 1) if plain[row] else _usual_spread(values, totals)
            _add_quota_bonuses(listed, values, _BONUS_PER_SLOT * (spread or 1.0), rules, counts)
            _choose_within_limit(listed, values, rules, held, heap, won)
            _settle_debts(listed, won, rules, counts.debts, growth)
        else:
            sort_heap(heap, won)
        for place in won:
            if place >= 0:
                slots[owners[listed[place]]] += weight
                totals[SLOTS] += weight
        totals[WEIGHT] *= growth


@step
def _own_spread(values: Scores, first: int) -> float:
    """Return the range of a request's values from one place on. The best may be a pinned score."""
    high, low = -np.inf, np.inf
    for value in values[first:]:
        if value > -np.inf:
            high, low = max(high, value), min(low, value)
    return max(high - low, 0.0)


@step
def _usual_spread(values: Scores, totals: Scores) -> float:
    """Count one more request's spread, and return the one that its bonuses are measured in."""
    own = _own_spread(values, 0)
    usual = np.exp(totals[LOG_SPREADS] / totals[REQUESTS]) if totals[REQUESTS] else own
    if own == 0:
        return float(usual)
    counted = own
    if totals[REQUESTS] >= _FIRST_REQUESTS * totals[WEIGHT]:
        counted = min(max(own, usual / _FARTHEST_SPREAD), usual * _FARTHEST_SPREAD)
    totals[LOG_SPREADS] += totals[WEIGHT] * np.log(counted)
    totals[REQUESTS] += totals[WEIGHT]
    return float(min(usual, own * _FARTHEST_SPREAD))


@step
def _add_quota_bonuses(
    listed: Items, values: Scores, per_slot: float, rules: GroupRules, counts: Counts
) -> None:
    starts = rules.members.starts
    for place, item in enumerate(listed):
        if item >= 0:
            for at in range(starts[item], starts[item + 1]):
                group = rules.members.groups[at]
                owed = counts.debts[0, group] - counts.debts[1, group]
                values[place] += per_slot * owed / (starts[item + 1] - starts[item])
                if rules.caps[group] == 0:  # A single slot could never be made up for.
                    values[place] = -np.inf


@step
def _choose_within_limit(
    listed: Items, values: Scores, rules: GroupRules, held: Items, best: Scores, won: TieRanks
) -> None:
    """Take the best candidate whose groups have room, again and again."""
    taken = 0
    while taken < len(won):
        top = 0
        for place in range(len(values)):
            top = place if values[place] > values[top] else top
        if values[top] == -np.inf:
            break
        if has_room(rules.members, listed[top], held, rules.max_per_list):
            hold(rules.members, listed[top], held, 1)
            best[taken], won[taken] = values[top], top
            taken += 1
        values[top] = -np.inf
    for at in range(taken):
        hold(rules.members, listed[won[at]], held, -1)


@step
def _settle_debts(
    listed: Items, won: TieRanks, rules: GroupRules, debts: Scores, growth: float
) -> None:
    shown, starts = 0, rules.members.starts
    for place in won:
        if place >= 0:
            item, shown = listed[place], shown + 1
            for at in range(starts[item], starts[item + 1]):
                group, share = rules.members.groups[at], 1 / (starts[item + 1] - starts[item])
                if rules.floors[group] > 0 or rules.caps[group] < 1:
                    debts[0, group] -= share
                    debts[1, group] += share
    for group in rules.bounded:
        debts[0, group] = max(debts[0, group] + shown * rules.floors[group], 0.0) / growth
        debts[1, group] = max(debts[1, group] - shown * rules.caps[group], 0.0) / growth
