"""Live serving: rank each request by what the earlier ones have shown."""

import numpy as np
from numpy.typing import NDArray

from offchart._fixes.candidates import winners
from offchart._fixes.protocol import Top
from offchart._kernels.heap import empty_heaps
from offchart._kernels.live import WEIGHT, Counts, GroupRules, serve
from offchart._kernels.quotas import Members
from offchart._ranking.quotas import Quotas

_NO_LIMIT = 2**31 - 1


class Server:
    """Ranks requests in turn, and counts what it serves. Only one thread may use it at a time.

    Args:
        payers: For each item, the entry of `counts.slots` that its slots go to.
        catalogue: The number of payers that an even spread is over.
        half_life: After so many requests a slot counts half. With None, nothing is forgotten.
    """

    def __init__(
        self,
        payers: NDArray[np.int32],
        catalogue: int,
        quotas: Quotas | None,
        half_life: float | None = None,
    ) -> None:
        self.payers, self._catalogue, self._rules = payers, catalogue, _group_rules(quotas)
        self._growth = 2 ** (1 / half_life) if half_life else 1.0
        debts = np.zeros((2, len(self._rules.floors)))
        self.counts = Counts(np.zeros(payers.max(initial=0) + 1), np.zeros(4), debts)
        self.counts.totals[WEIGHT] = 1

    def serve(
        self, candidates: Top, n: int, strength: float | NDArray[np.float64]
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return the places of each row's best `n`, with -1 for none, and their values."""
        items, worth = Top._make(map(np.ascontiguousarray, candidates))
        values, places = empty_heaps(len(items), n)
        strengths = np.full(len(items), strength, np.float64)
        settings = self.payers, self._catalogue, self._growth, self._rules
        serve(items, worth, strengths, *settings, self.counts, values, places)
        return places, values

    def add_items(self, more: int) -> None:
        """Make room for more items. Each is its own payer, and is in no group."""
        slots, (starts, groups) = self.counts.slots, self._rules.members
        self.payers = np.append(self.payers, np.arange(more, dtype=np.int32) + len(slots))
        self.counts = self.counts._replace(slots=np.pad(slots, (0, more)))
        members = Members(np.pad(starts, (0, more), "edge"), groups)
        self._rules = self._rules._replace(members=members)


def _group_rules(quotas: Quotas | None) -> GroupRules:
    """Return quotas as the kernel takes them."""
    if quotas is None:
        nobody = Members(np.zeros(1, np.int64), np.empty(0, np.int32))
        return GroupRules(nobody, np.empty(0), np.empty(0), np.empty(0, np.intp), _NO_LIMIT)
    bounded, most = np.flatnonzero(quotas.bounded), int(quotas.max_per_list or _NO_LIMIT)
    return GroupRules(quotas.members, quotas.floors, quotas.caps, bounded, most)


def serve_live(
    candidates: Top,
    n: int,
    *,
    strength: float | NDArray[np.float64],
    catalogue: int,
    payers: NDArray[np.int32] | None = None,
    quotas: Quotas | None = None,
) -> Top:
    """Return the lists of users who arrive in the order of the rows, with nothing forgotten.

    Args:
        candidates: Items and their worth, of shape (users, depth). The earlier wins a tie.
        strength: The bonus of an item that has not been shown yet, for all users or for each.
        catalogue: The number of items, or of payers, that an even spread is over.
        payers: For each item, the group whose slots count as its own. By default, itself.
    """
    if payers is None:
        payers = np.arange(candidates.items.max(initial=0) + 1, dtype=np.int32)
    return winners(candidates, *Server(payers, catalogue, quotas).serve(candidates, n, strength))
