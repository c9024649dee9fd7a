"""Meet quotas exactly in a batch, at the least cost in score.

A quota is a bonus for each item of a group: positive under a floor, negative over a cap. Raising
and lowering the bonuses in turn (dual ascent) settles nearly every slot. A small linear programme
over the cheapest swaps then settles the rest, so that every quota is met to the slot.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.sparse import row_pointers
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import Top, winners
from offchart._kernels.quotas import Members, best_places, cheapest_swaps, drop_crowded
from offchart._ranking.quotas import Quotas, percent
from offchart._ranking.ranker import Ranker

Places = NDArray[np.int32]
ByGroup = NDArray[np.float64]

_MODEL_DEPTH = 400
_SAMPLED_USERS = 30_000
_USERS_PER_BLOCK = 16_384
_ROUNDS, _ROUNDS_ON_ALL = 40, 14
_WIDTHS = 1, 4, 16
_FEW_CANDIDATES, _MOST_VARIABLES = 3000, 2_000_000
_MOST_SUSPECTS = 10
_ROUNDING = 1e-6


def quota_depth(ranker: Ranker) -> int:
    """Return how many candidates to choose from, where the fix does not set the number."""
    export = ranker.scorer.export
    # One very long list must not set the memory of all the others.
    return (
        min(export.longest, max(4 * export.depth, _MODEL_DEPTH, ranker.n))
        if export
        else max(_MODEL_DEPTH, 4 * ranker.n)
    )


def meet_quotas(candidates: Top, quotas: Quotas, n: int) -> Top:
    """Return the lists of `n` with the highest total value among those that meet the quotas.

    Args:
        candidates: Items and their values, of shape (users, depth), in any order. Each list comes
            back in the order of those values, the earlier candidate winning a tie.
    """
    choice, bounded = _selection_under(candidates, quotas, n)
    values = choice.candidates.scores
    places, slots, total = choice.best(np.zeros(len(bounded)))
    limits = _limits(quotas, bounded, total)
    if limits.missed(slots).any():
        places = np.sort(_solve(choice, limits), axis=1)
        listed = np.where(places < 0, -np.inf, np.take_along_axis(values, places, axis=1))
        places = np.take_along_axis(places, np.argsort(-listed, axis=1, kind="stable"), axis=1)
    return _at(choice.candidates, places)


def quota_bonuses(candidates: Top, quotas: Quotas, n: int) -> ByGroup:
    """Return a bonus for each group, under which requests like these come close to the quotas."""
    choice, bounded = _selection_under(candidates, quotas, n)
    bonuses = np.zeros(len(quotas.groups))
    if len(bounded):
        limits = _limits(quotas, bounded, choice.best(bonuses[bounded])[2])
        bonuses[bounded] = _ascend(choice, limits, bonuses[bounded], *choice.scale, _ROUNDS)
    return bonuses


def _selection_under(
    candidates: Top, quotas: Quotas, n: int
) -> "tuple[_Selection, NDArray[np.intp]]":
    """Return the choice that is left by the rules within a list, and the groups with a quota."""
    items, values = Top._make(map(np.ascontiguousarray, candidates))
    if (quotas.caps == 0).any():
        items = np.where(quotas.banned[items], np.int32(-1), items)
    if quotas.max_per_list is not None:
        # A bonus is the same for a whole group, so only its best few can ever be listed.
        items = drop_crowded(items, values, quotas.members, len(quotas.groups), quotas.max_per_list)
    bounded = np.flatnonzero(quotas.bounded & (quotas.caps > 0))
    return _Selection(Top(items, values), quotas.shares[:, bounded], n), bounded


def _at(candidates: Top, places: Places) -> Top:
    return winners(candidates, places, np.take_along_axis(candidates.scores, places, axis=1))


@dataclass(frozen=True)
class _Selection:
    """Each user's choice of `n` candidates. `shares` has only the groups with a quota."""

    candidates: Top
    shares: csr_array
    n: int

    def best(self, bonuses: ByGroup, weight: float = 1.0) -> tuple[Places, ByGroup, int]:
        """Return the places that win under some bonuses, each group's slots, and all slots."""
        items, values = self.candidates
        places, bonus = np.empty((len(items), self.n), np.int32), self.shares @ bonuses

        def choose(rows: slice) -> NDArray[np.int64]:
            return best_places(items[rows], values[rows], weight, bonus, rows.start, places[rows])

        blocks = spans(len(items), _USERS_PER_BLOCK)
        counts = map_threads(choose, blocks) if len(blocks) > 1 else map(choose, blocks)
        slots = sum(counts, np.zeros(len(bonus), np.int64))
        return places, slots @ self.shares, int(slots.sum())

    @cached_property
    def sampled(self) -> "_Selection":
        """The choice of evenly spaced users."""
        stride = ceil(len(self.candidates.items) / _SAMPLED_USERS)
        rows = (np.ascontiguousarray(each[::stride]) for each in self.candidates)
        return replace(self, candidates=Top._make(rows))

    @cached_property
    def scale(self) -> tuple[float, float]:
        """A typical distance between a user's values, and a bonus that outweighs any."""
        items, values = self.candidates
        high = values.max(axis=1, where=items >= 0, initial=-np.inf)
        spreads = high - values.min(axis=1, where=items >= 0, initial=np.inf)
        spreads = spreads[spreads > 0] if (spreads > 0).any() else np.ones(1)
        groups_per_item = 1 / self.shares.data.min(initial=1)
        return float(np.median(spreads)) / 20, 4 * float(spreads.max()) * groups_per_item

    @cached_property
    def kinds(self) -> NDArray[np.int32]:
        """A number for each item, which is equal for items that are in the same groups."""
        marks = self.shares @ np.random.default_rng(0).random(self.shares.shape[1])
        return np.unique(marks, return_inverse=True)[1].astype(np.int32)


class _Limits(NamedTuple):
    """The fewest and the most of `total` slots, for the groups `bounded` of the quotas."""

    quotas: Quotas
    bounded: NDArray[np.intp]
    total: int
    fewest: ByGroup
    most: ByGroup

    def missed(self, slots: ByGroup) -> ByGroup:
        """Return how many slots each group must gain, or lose if it is negative."""
        gap = np.clip(slots, self.fewest, self.most) - slots
        return np.where(np.abs(gap) < _ROUNDING, 0, gap)

    def wanted(self, slots: ByGroup, bonuses: ByGroup) -> ByGroup:
        """Return the same, but a group with a bonus should sit exactly on its floor or cap."""
        on_limit = np.where(bonuses > 0, self.fewest, self.most) - slots
        return np.where(bonuses == 0, self.missed(slots), on_limit)


def _limits(quotas: Quotas, bounded: NDArray[np.intp], total: int) -> _Limits:
    """Round shares inward to whole slots, or outward where that would leave no room."""
    low, high = quotas.floors * total, quotas.caps * total
    fewest, most = np.ceil(low - _ROUNDING), np.floor(high + _ROUNDING)
    # An item in several groups brings each a fraction of a slot, which seldom sums to a whole.
    tight = most - fewest < (quotas.shares.data < 1).any()
    fewest = np.where(tight | (fewest.sum() > total), np.floor(low + _ROUNDING), fewest)
    most = np.where(tight | (most.sum() < total), np.ceil(high - _ROUNDING), most)
    return _Limits(quotas, bounded, total, fewest[bounded], most[bounded])


def _solve(choice: _Selection, limits: _Limits) -> Places:
    unit, largest = choice.sampled.scale
    bonuses = np.zeros(len(limits.bounded))
    bonuses = _ascend(choice.sampled, limits, bonuses, unit, largest, _ROUNDS)
    if len(choice.candidates.items) > _SAMPLED_USERS:
        near, _, _ = replace(choice, n=3 * choice.n).best(bonuses)
        shortlist = replace(choice, candidates=_at(choice.candidates, near))
        bonuses = _ascend(shortlist, limits, bonuses, unit / 50, largest, _ROUNDS_ON_ALL)
    places, slots, _ = choice.best(bonuses)
    _check_possible(choice, limits, slots, np.where(np.abs(bonuses) > largest / 2, bonuses, 0))
    wanted = np.abs(limits.wanted(slots, bonuses))
    size = choice.candidates.items.size
    for width in _WIDTHS if size > _FEW_CANDIDATES else ():
        entries = _near_the_cut(choice, bonuses, places, width * (2 * wanted + 8), width)
        if (found := _exchange(choice, limits, places, slots, entries)) is not None:
            return found
        _check_possible(choice, limits, slots, bonuses)
    if size <= _MOST_VARIABLES:
        entries = np.flatnonzero(choice.candidates.items >= 0)
        if (found := _exchange(choice, limits, places, slots, entries)) is not None:
            return found
    _check_possible(choice, limits, slots, bonuses)
    raise _conflict(limits, slots, bonuses)


def _ascend(
    choice: _Selection, limits: _Limits, bonuses: ByGroup, step: float, largest: float, rounds: int
) -> ByGroup:
    """Move each bonus toward its quota, by a step that halves whenever it overshoots."""
    steps, previous = np.full(len(bonuses), step), np.zeros(len(bonuses))
    for _ in range(rounds):
        _, slots, total = choice.best(bonuses)
        wanted = limits.wanted(slots * limits.total / max(total, 1), bonuses)
        direction = np.sign(wanted.round())
        if not direction.any():
            break
        turn = direction * previous
        steps = np.minimum(steps * np.select([turn < 0, turn > 0], [0.5, 1.4], 1), largest)
        moved = np.clip(bonuses + direction * steps, -largest, largest)
        # After a turn the next step may not grow, or a bonus could swing for ever.
        bonuses, previous = np.where(moved * bonuses < 0, 0, moved), direction * (turn >= 0)
    return bonuses


def _near_the_cut(
    choice: _Selection, bonuses: ByGroup, places: Places, swaps: ByGroup, width: int
) -> NDArray[np.int64]:
    """Return the candidates in each group's cheapest swaps, as positions in the flat array.

    A `width` above 1 adds so many more on each side of the cut, for the users of those swaps.
    """
    items, values = choice.candidates
    depth, shares = items.shape[1], choice.shares
    members = Members(shares.indptr.astype(np.int64), shares.indices.astype(np.int32))
    starts = row_pointers(np.repeat(np.minimum(swaps, places.size).astype(np.int64), 2))
    found = cheapest_swaps(items, values, shares @ bonuses, places, members, choice.kinds, starts)
    ones, others = np.divmod(found[found >= 0], depth)
    entries = [ones, ones - ones % depth + others]
    if width > 1:
        rows = np.unique(ones // depth)
        wider = _Selection(Top(items[rows], values[rows]), shares, choice.n + width)
        near = wider.best(bonuses)[0][:, max(choice.n - width, 0) :]
        entries.append((rows[:, None] * depth + near)[near >= 0])
    return np.unique(np.concatenate(entries))


def _exchange(
    choice: _Selection, limits: _Limits, places: Places, slots: ByGroup, entries: NDArray[np.int64]
) -> Places | None:
    """Return the best lists that meet the quotas and differ only at `entries`, if any do."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    if not 0 < len(entries) <= _MOST_VARIABLES:
        return None if limits.missed(slots).any() else places
    items, values = (each.ravel()[entries] for each in choice.candidates)
    rows, columns = np.divmod(entries, choice.candidates.items.shape[1])
    listed = places[rows] == columns[:, None]
    now = listed.any(axis=1)
    _, firsts, users = np.unique(rows, return_index=True, return_inverse=True)
    of_user = csr_array((np.ones(len(users)), (users, np.arange(len(users)))))
    of_group = choice.shares[items].T
    lengths, fixed = of_user @ now, slots - of_group @ now
    low, high = (np.r_[lengths, each - fixed] for each in (limits.fewest, limits.most))
    # With each item in one group this is a flow problem, whose best solution is in whole numbers.
    solved = milp(
        (values[firsts][users] - values) / choice.sampled.scale[0],
        constraints=LinearConstraint(vstack([of_user, of_group]), low, high),
        integrality=(choice.shares.data < 1).any(),
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 1e-3, "node_limit": 200},
    )
    if solved.x is None:
        return None
    then, places = solved.x > 0.5, places.copy()
    leaving = now & ~then
    places[rows[leaving], listed[leaving].argmax(axis=1)] = columns[then & ~now]
    return places


def _check_possible(choice: _Selection, limits: _Limits, slots: ByGroup, bonuses: ByGroup) -> None:
    """Refuse quotas that lists could not meet even if they were chosen for the bonuses alone."""
    missed = limits.missed(slots) * (bonuses != 0)
    for at in np.argsort(-np.abs(missed))[: min(np.count_nonzero(missed), _MOST_SUSPECTS)]:
        alone = np.sign(missed) * (np.arange(len(missed)) == at)
        _, reached, _ = choice.best(alone, weight=0.0)
        if limits.missed(reached)[at] * missed[at] > 0:
            raise _out_of_reach(limits, at, reached[at])
    if missed.any():
        _, reached, _ = choice.best(bonuses, weight=0.0)
        if bonuses @ limits.wanted(reached, bonuses) > _ROUNDING * np.abs(bonuses).sum():
            raise _conflict(limits, slots, bonuses)


def _out_of_reach(limits: _Limits, at: int, slots: float) -> InputError:
    quotas, group, share = limits.quotas, limits.bounded[at], slots / limits.total
    if slots < limits.fewest[at]:
        rule, extreme = f"floor of {percent(quotas.floors[group])}", "highest"
        possible = floor(share * 1e4) / 1e4
    else:
        rule, extreme = f"cap of {percent(quotas.caps[group])}", "lowest"
        possible = ceil(share * 1e4) / 1e4
    within = f" with at most {quotas.max_per_list} in a list" if quotas.max_per_list else ""
    return InputError(
        f'The {rule} for {quotas.column} "{quotas.groups[int(group)]}" cannot be met: its '
        f"{extreme} possible share{within} is {percent(possible)}, {slots:,.0f} of "
        f"{limits.total:,} slots. Change the quota, or give each user more candidates."
    )


def _conflict(limits: _Limits, slots: ByGroup, bonuses: ByGroup) -> InputError:
    names, worst = limits.quotas.groups[limits.bounded], np.abs(limits.missed(slots)).argmax()
    pressed = np.argsort(-np.abs(bonuses), kind="stable")[: max(np.count_nonzero(bonuses), 2)]
    return InputError(
        f"The quotas on {limits.quotas.column} cannot be met together. The tightest are those of "
        f'{sample(names[pressed], 5)}. The closest lists found give "{names[int(worst)]}" '
        f"{slots[worst] / limits.total:.2%} of the slots. Loosen a quota, or give each user more "
        "candidates."
    )
