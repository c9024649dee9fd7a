"""Trendsetters: users who reach later hits earlier than their own activity explains.

A pick of a rising item scores -log(the share of its users who came no later), and any other pick
scores 0. A user's lead is the sum. It is compared with the lead of a stand-in who is active at
the same moments and picks what ordinary users picked around then. Being busy, or having joined
early, lifts the stand-in as much as the user.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincc

from offchart._data.interactions import Interactions, activity
from offchart._data.sparse import entry_rows
from offchart._engine.blocks import spans
from offchart._trends.result import RisingItem, Trendsetter
from offchart._trends.rising import even_cuts

FEWEST_HITS = 3  # Fewer is luck, or one enthusiasm.
_FALSE_DISCOVERIES = 0.05
_MOMENTS = 20
_IMAGINED_SCORE = 3.0  # That of being among the first 5%.
_TILTS = np.linspace(0.1, 2, 20)
_USERS_A_BLOCK = 4096
_EXAMPLES = 3


class _StandIn(NamedTuple):
    """The picks of ordinary users: the moments and scores of their hits, and all their picks."""

    moments: NDArray[np.intp]
    scores: NDArray[np.float64]
    picks: NDArray[np.float64]  # Shape (moments,).

    def mean(self, tilt: float | None = None) -> NDArray[np.float64]:
        """Return each moment's mean score or, with a tilt, mean of exp(tilt * score) - 1."""
        # One imagined hit in each moment keeps the lack of any from making one impossible.
        scores = np.append(self.scores, _IMAGINED_SCORE)
        values = scores if tilt is None else np.expm1(tilt * scores)
        totals = np.bincount(self.moments, values[:-1], len(self.picks)) + values[-1]
        return np.asarray(totals / (self.picks + 1))

    def chance_of(self, leads: NDArray[Any], active: NDArray[Any]) -> NDArray[np.float64]:
        """Return Chernoff's bound on matching each lead with as many picks in each moment.

        Scores are mostly 0 and rarely large, so a normal approximation would give false alarms.
        """
        log_p = np.zeros(len(leads))
        for tilt in _TILTS:
            log_p = np.minimum(log_p, active @ np.log1p(self.mean(tilt)) - tilt * leads)
        return np.exp(log_p)


def trendsetters(
    log: Interactions, times: NDArray[np.float64], rising: Mapping[int, RisingItem]
) -> tuple[Trendsetter, ...]:
    """Return the users whose lead is beyond chance, the least likely first.

    Args:
        rising: The later hits, by their position in the log.
    """
    if not rising:
        return ()
    users, items, starts = len(log.user_ids), log.matrix.indices, log.matrix.indptr
    picks = np.flatnonzero(np.isin(items, list(rising), kind="table"))
    bounds = np.searchsorted(picks, starts)
    pickers, hits = entry_rows(bounds), np.diff(bounds)
    percentiles = _arrival_percentiles(items[picks], times[picks])
    scores = -np.log(percentiles)
    leads = np.bincount(pickers, scores, users).astype(np.float64)

    # Someone with a mere taste for rising items has a lead too, but at ordinary percentiles, whose
    # scores are exponential with mean 1.
    early = (hits >= FEWEST_HITS) & (gammaincc(np.maximum(hits, 1), leads) <= _FALSE_DISCOVERIES)
    # The early users are not the stand-in's model, or a band of them would hide each other.
    ordinary = ~early[pickers]
    cuts = even_cuts(times, _MOMENTS)
    active = _activity_by_moment(log, times, cuts)
    moments = np.searchsorted(cuts, times[picks[ordinary]], "right")
    stand_in = _StandIn(moments, scores[ordinary], ~early @ active)
    p = np.ones(users)
    p[early] = stand_in.chance_of(leads[early], active[early])
    found = _discoveries(p, tests=int(np.sum(activity(log) >= FEWEST_HITS)))

    usual = stand_in.mean()

    def describe(user: int) -> Trendsetter:
        own = slice(bounds[user], bounds[user + 1])
        earliest = items[picks[own][np.argsort(percentiles[own], kind="stable")[:_EXAMPLES]]]
        return Trendsetter(
            user=log.user_ids[user],
            items=starts[user + 1] - starts[user],
            hits=hits[user],
            ahead_of=1 - percentiles[own].mean(),
            lead=leads[user],
            expected_lead=active[user] @ usual,
            p=p[user],
            first_to=tuple(rising[item].name for item in earliest.tolist()),
        )

    return tuple(map(describe, found.tolist()))


def _arrival_percentiles(
    items: NDArray[np.int32], times: NDArray[np.float64]
) -> NDArray[np.float64]:
    """For each interaction, return the share of the item's users who had it by then.

    Users who came at the same time each get the mean of their shares.
    """
    order = np.lexsort((times, items))
    items, times = items[order], times[order]
    ties = np.flatnonzero(np.r_[True, (items[1:] != items[:-1]) | (times[1:] != times[:-1])])
    sizes, totals = np.diff(ties, append=len(order)), np.bincount(items)
    earlier = ties - (np.cumsum(totals) - totals)[items[ties]]
    percentiles = np.empty(len(order))
    percentiles[order] = np.repeat((earlier + (sizes + 1) / 2) / totals[items[ties]], sizes)
    return percentiles


def _activity_by_moment(
    log: Interactions, times: NDArray[np.float64], cuts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return shape (users, moments): the number of each user's picks in each stretch of time."""
    active = np.empty((len(log.user_ids), len(cuts) + 1))
    for block in spans(len(active), _USERS_A_BLOCK):
        starts = log.matrix.indptr[block.start : block.stop + 1]
        moments = np.searchsorted(cuts, times[starts[0] : starts[-1]], "right")
        cells = entry_rows(starts) * active.shape[1] + moments
        active[block] = np.bincount(cells, None, active[block].size).reshape(-1, active.shape[1])
    return active


def _discoveries(p: NDArray[np.float64], *, tests: int) -> NDArray[np.intp]:
    """Return the positions that pass Benjamini and Hochberg's rule, lowest p first."""
    # Not SciPy's, whose statistics take a second to load.
    order = np.argsort(p, kind="stable")[:tests]
    passing = p[order] * tests <= _FALSE_DISCOVERIES * np.arange(1, len(order) + 1)
    return order[: np.flatnonzero(passing).max(initial=-1) + 1]
