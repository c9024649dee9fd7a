"""Evenness, coverage and the tail's share of two sets of slots, compared at equal size.

Evenness and coverage grow with the number of slots, and with the number of users who got them. So
the larger side is cut down by whole users, in a random order, to the slots of the smaller.

The standard error comes from permuting the users between the two sides. Where the sides were
served alike, the real assignment is one more such permutation, however unequal the users are. A
bootstrap has no such promise: drawing a user twice lowers evenness by many times its error.
"""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.intervals.independent import Difference, for_freedom
from offchart._kernels.served import spread_in_blocks

FIGURES = "evenness", "catalog_coverage", "tail_share"

# These bound the work. The larger side gives the mean of a few blocks of the smaller's size,
# and users are permuted in packs of equally many, where there are more users than packs.
PERMUTATIONS = 60
_MOST_BLOCKS = 4
_PACKS = 8192
_MOST_TIMES_THE_USERS = 20


class SlotsByUser(NamedTuple):
    """Slots with known items, those of a user together, and the users in a random order.

    Attributes:
        items: Each slot's position in the catalogue.
        starts: Shape (users + 1,). Where each user's slots start.
    """

    items: NDArray[np.int32]
    starts: NDArray[np.int64]

    @property
    def users(self) -> int:
        """The number of users."""
        return len(self.starts) - 1

    def packed(self, users: int, size: int) -> "SlotsByUser":
        """Return the first users, with each `size` of them made into one."""
        starts = self.starts[: users + 1]
        return SlotsByUser(self.items[: starts[-1]], np.append(starts[:-1:size], starts[-1]))


def shown_to(units: NDArray[np.int64], items: NDArray[np.int32]) -> SlotsByUser:
    """Return slots that are already in the order of their users' hashes."""
    return SlotsByUser(items, np.append(np.flatnonzero(np.diff(units, prepend=-1)), len(units)))


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two sides at equal size. The last axis of each array follows `FIGURES`.

    Attributes:
        errors: The standard error of each difference.
    """

    slots: int
    before: NDArray[np.float64]
    after: NDArray[np.float64]
    errors: NDArray[np.float64]

    def difference(self, figure: str, critical_value: float) -> Difference:
        """Return the second side less the first, with an interval of so many standard errors."""
        at = FIGURES.index(figure)
        before, after = float(self.before[at]), float(self.after[at])
        difference, reach = (
            after - before,
            for_freedom(critical_value, PERMUTATIONS) * self.errors[at],
        )
        low, high = max(difference - reach, -1), min(difference + reach, 1)
        change, change_low, change_high = (
            each / before if before else None for each in (difference, low, high)
        )
        return Difference(
            before=before,
            after=after,
            difference=difference,
            low=low,
            high=high,
            change=change,
            # No figure can fall by more than all of it.
            change_low=None if change_low is None else max(change_low, -1),
            change_high=change_high,
        )


def spread_at(shown: SlotsByUser, slots: int, in_tail: NDArray[np.bool_]) -> dict[str, float]:
    """Return the figures of so many slots, or nothing if there are fewer."""
    if not 0 < slots <= len(shown.items) or len(in_tail) < 2:
        return {}
    [figures] = _figures(shown, np.arange(shown.users)[None], np.array([slots]), in_tail)
    return dict(zip(FIGURES, figures.tolist(), strict=True))


def contrast(
    first: SlotsByUser, second: SlotsByUser, in_tail: NDArray[np.bool_], seed: int
) -> Contrast | None:
    """Compare two sides, or return None if either has under two users, or the catalogue one item.

    Args:
        in_tail: Whether each item of the catalogue is in its tail.
    """
    fewest = min(first.users, second.users)
    if fewest < 2 or len(in_tail) < 2:
        return None
    most = min(max(first.users, second.users), _MOST_TIMES_THE_USERS * fewest)
    first, second = (side.packed(most, ceil((fewest + most) / _PACKS)) for side in (first, second))
    both = SlotsByUser(
        np.concatenate([first.items, second.items]),
        np.concatenate([first.starts[:-1], len(first.items) + second.starts]),
    )
    orders = _orders(both.users, seed)
    sides = orders[:, : first.users], orders[:, first.users :]
    slots = np.minimum(*(np.diff(both.starts)[side].sum(axis=1) for side in sides))
    before, after = (_figures(both, side, slots, in_tail) for side in sides)
    errors = np.sqrt(np.square(after - before)[1:].mean(axis=0))
    return Contrast(int(slots[0]), before[0], after[0], errors)


def _orders(users: int, seed: int) -> NDArray[np.int64]:
    """Return the users as they stand, and then in each permutation."""
    orders = np.tile(np.arange(users), (1 + PERMUTATIONS, 1))
    np.random.default_rng(seed).permuted(orders[1:], axis=1, out=orders[1:])
    return orders


def _figures(
    shown: SlotsByUser,
    orders: NDArray[np.int64],
    slots: NDArray[np.int64],
    in_tail: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """Return shape (orders, figures), for users who are lined up in each of some orders."""
    pair_sum, covered, tail_slots = spread_in_blocks(
        shown.items, shown.starts, np.ascontiguousarray(orders), slots, _MOST_BLOCKS, in_tail
    ).T
    size = len(in_tail)
    return np.column_stack([2 * pair_sum / slots / (size - 1), covered / size, tail_slots / slots])
