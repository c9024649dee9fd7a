"""Hype items, whose popularity and in-degree rise: the future work of Celma & Herrera (2008).

Periods hold equal numbers of interactions. A growing audience then lifts no item, and the
periods' networks are built from as much data each.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from offchart._data.interactions import Interactions, popularity, select
from offchart._data.neighbors import links_of
from offchart._models.similarity import cosine_neighbors
from offchart._trends.result import RisingItem, TrendPeriod

_FALSE_ALARM = 0.01  # The chance of reporting any riser in a log where time does not matter.
_LEAST_GROWTH = 1.5  # In a large log, even a trivial rise is significant.
_SAMPLE = 1_000_000


class Timeline(NamedTuple):
    """Each item's new users and in-degree in each period. Both have shape (periods, items)."""

    periods: tuple[TrendPeriod, ...]
    users: NDArray[np.int64]
    in_degrees: NDArray[np.int64]


def even_cuts(times: NDArray[np.float64], pieces: int) -> NDArray[np.float64]:
    """Return the instants that start the second and later of about equally full pieces.

    Equal times stay together, so there may be fewer pieces. None is empty.
    """
    first = times.min()
    sample = times[:: 1 + len(times) // _SAMPLE]
    cuts = np.unique(np.quantile(sample, np.arange(1, pieces) / pieces, method="higher"))
    if cuts[0] == first:
        cuts[0] = times.min(where=times > first, initial=np.inf)
    return np.unique(cuts[np.isfinite(cuts)])


def timeline(
    log: Interactions, times: NDArray[np.float64], cuts: NDArray[np.float64], *, k: int
) -> Timeline:
    """Count each item's users and its in-links in the top-`k` network of each period alone."""
    shape = len(cuts) + 1, len(log.item_ids)
    periods, users, in_degrees = [], np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for at, (start, end) in enumerate(zip([-np.inf, *cuts], [*cuts, np.inf], strict=True)):
        within = (start <= times) & (times < end)
        part = select(log, within)
        items = log.item_ids.find(part.item_ids)
        users[at, items] = popularity(part)
        targets = links_of(cosine_neighbors(part, k=k)).targets
        in_degrees[at, items] = np.bincount(targets, None, len(items))
        first, last = (_date(edge(times[within])) for edge in (np.min, np.max))
        periods.append(TrendPeriod(start=first, end=last, interactions=part.matrix.nnz))
    return Timeline(tuple(periods), users, in_degrees)


def _date(seconds: float) -> datetime:
    # Not fromtimestamp, which on Windows refuses times before 1970.
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


def rising_items(
    log: Interactions, history: Timeline, names: Sequence[str]
) -> dict[int, RisingItem]:
    """Return the items that rose, by their position in the log, largest gain first.

    Each period is tested against all before it. If time did not matter, each of an item's users
    up to then would fall in the period with a chance equal to the period's share of the log.
    """
    now, before = history.users[1:], np.cumsum(history.users, axis=0)[:-1]
    size_now, size_before = now.sum(axis=1, keepdims=True), before.sum(axis=1, keepdims=True)
    chance = betainc(np.maximum(now, 1), before + 1, size_now / (size_now + size_before))
    p = np.where(now > 0, chance, 1) * now.size
    expected = before * size_now / size_before
    gain, growth = now - expected, (now + 1) / (expected + 1)
    rose = (p <= _FALSE_ALARM) & (growth >= _LEAST_GROWTH)

    items = np.flatnonzero(rose.any(axis=0))
    steps = np.where(rose, gain, 0).argmax(axis=0)[items]
    order = np.argsort(-gain[steps, items], kind="stable")
    return {
        item: RisingItem(
            item=log.item_ids[item],
            name=names[item],
            period=step + 2,
            gain=gain[step, item],
            growth=growth[step, item],
            p=p[step, item],
            hype=bool(history.in_degrees[step + 1, item] > history.in_degrees[step, item]),
            users=history.users[:, item].tolist(),
            in_degrees=history.in_degrees[:, item].tolist(),
        )
        for item, step in zip(items[order].tolist(), steps[order].tolist(), strict=True)
    }
