"""Who pays for an item's exposure, and the prices at which exposure settles."""

from collections.abc import Callable, Hashable
from math import floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, hstack

from offchart._data.ids import Ids
from offchart._data.inputs.groups import group_items
from offchart._data.inputs.items import read_items
from offchart._data.interactions import popularity
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import Top, Values
from offchart._fixes.protocol import EvensOut, Evidence, note_once
from offchart._fixes.rule import LiveRule, Rule
from offchart._kernels.prices import count_winners

_USERS_PER_BLOCK = 8192


class Owners(NamedTuple):
    """Whose exposure a fix evens out: each item's own, or its artist's or seller's.

    The rows are the scorer's items, and after them the rest of the catalogue, which it never shows.

    Attributes:
        shares: Shape (rows, owners). An item that is in no group is its own owner.
        listeners: Shape (rows,).
    """

    shares: csr_array
    listeners: NDArray[np.int64]


class Schedule(NamedTuple):
    """How prices move, in units.

    Attributes:
        start: Every price before the first round.
        largest_moves: One for each round. Without it, users stampede between whatever is cheapest.
        growth: What a step is multiplied by while its price keeps moving the same way.
    """

    start: float
    largest_moves: Values
    growth: float


def owners_of(fix: EvensOut, evidence: Evidence) -> Owners:
    """Return who pays for each item under a fix."""
    return evidence.remembered(("owners", fix.by, id(fix.items)), lambda: _owners(fix, evidence))


def _owners(fix: EvensOut, evidence: Evidence) -> Owners:
    catalogue, found = evidence.train.item_ids, evidence.train_items
    unlisted = np.bincount(found[found >= 0], minlength=len(catalogue)) == 0
    listeners = np.r_[evidence.listeners, popularity(evidence.train)[unlisted]]
    alone = eye_array(len(listeners), format="csr")
    if fix.by is None:
        return Owners(alone, listeners)
    # The catalogue's spelling of an id is the one that the table of items is meant to match.
    listed = np.where(found < 0, evidence.item_ids.labels, catalogue.labels[found])
    table = None if fix.items is None else read_items(fix.items)
    grouping = group_items(table, fix.by, Ids(np.r_[listed, catalogue.labels[unlisted]]))
    for note in (*(table.notes if table else ()), *grouping.notes):
        note_once(evidence, note)
    ungrouped = np.flatnonzero(np.diff(grouping.shares.indptr) == 0)
    return Owners(hstack([grouping.shares, alone[:, ungrouped]], format="csr"), listeners)


def live_rule(fix: EvensOut, evidence: Evidence, worth: Rule, strength: float) -> LiveRule:
    """Return a fix's live rule. An item that is in several groups counts for its first."""
    columns = {name: column[:-1] for name, column in worth.table.items()}
    catalogue = len(evidence.item_ids)
    if fix.by is not None:
        shares = owners_of(fix, evidence).shares
        groups, own = np.unique(shares.indices[shares.indptr[:catalogue]], return_inverse=True)
        columns["group"], catalogue = own.astype(np.float64), len(groups)
    rule = LiveRule(
        fix=str(fix),
        worth=worth,
        strength=strength,
        catalogue=catalogue,
        by_group=fix.by is not None,
    )
    return rule.with_table(columns)


def between_tenths(
    fix: EvensOut, evidence: Evidence, key: Hashable, settled: Callable[[float], Values]
) -> Values:
    """Return a fix's prices, which are settled at tenths of strength and blended between them.

    Settling is most of the work of a fit, and a search tries many strengths close together.

    Args:
        key: Whatever else than the fix's SPEC the prices depend on.
    """

    def at(strength: float) -> Values:
        own = str(fix.with_knob(strength)), id(fix.items), key
        return evidence.remembered(own, lambda: settled(strength))

    below = floor(fix.strength * 10 + 1e-9)
    share = fix.strength * 10 - below
    if below == 0 or share < 1e-9:
        return at(float(fix.strength))
    low, high = at(below / 10), at((below + 1) / 10)
    return low + share * (high - low)


def settle(
    candidates: Top,
    scales: Values,
    shares: csr_array,
    targets: Callable[[Values], Values],
    schedule: Schedule,
    *,
    unit: float,
    n: int,
) -> Values:
    """Move each price toward its target, by a step that halves whenever it overshoots.

    Args:
        scales: Shape (users,). How much a price counts against each user's scores.
        shares: Those of the `Owners`.
        targets: Returns the price that each owner should have, given the slots of each.
        unit: The size of a large price.

    Returns:
        The price of each row of `shares`.
    """
    won = np.tile(np.arange(min(n, candidates.items.shape[1]), dtype=np.int32), (len(scales), 1))
    blocks = spans(len(scales), _USERS_PER_BLOCK)

    def exposure(prices: Values) -> NDArray[np.int64]:
        def count(rows: slice) -> NDArray[np.int64]:
            items, scores = candidates.items[rows], candidates.scores[rows]
            return count_winners(items, scores, scales[rows], prices, won[rows])

        counts = map_threads(count, blocks) if len(blocks) > 1 else map(count, blocks)
        return sum(counts, np.zeros(len(prices), np.int64))

    by_owner = shares.T.tocsr()
    prices, previous = np.full(shares.shape[1], schedule.start * unit), np.zeros(shares.shape[1])
    steps = np.full(len(prices), 0.25)
    for largest in schedule.largest_moves * unit:
        error = targets(by_owner @ exposure(shares @ prices)) - prices
        steps = np.minimum(steps * np.where(error * previous < 0, 0.5, schedule.growth), 0.5)
        prices, previous = prices + np.clip(steps * error, -largest, largest), error
    return np.asarray(shares @ prices)
