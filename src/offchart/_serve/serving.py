"""What live serving needs of a policy, for one request and for a batch alike."""

import numpy as np
from numpy.typing import NDArray

from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import winners
from offchart._fixes.protocol import Top
from offchart._ranking.allocation import quota_depth
from offchart._ranking.live import Server
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker
from offchart._serve.manifest import Contents
from offchart._serve.rules.live import PAYER

_USERS_PER_ROUND, _USERS_PER_BLOCK = 16_384, 512


def live_depth(contents: Contents, n: int) -> int | None:
    """Return how many candidates live serving ranks, or None for all."""
    depth = (contents.manifest.live or contents.manifest.rule).depth
    return depth and max(depth, n)


def live_worth(contents: Contents, candidates: Top, dial: float) -> NDArray[np.float64]:
    """Return the worth of candidates before any bonus. With no live rule: the frozen values."""
    manifest, table = contents.manifest, contents.with_unknown
    if manifest.live is None:
        return manifest.rule.values(table, candidates, dial)
    return manifest.live.worth.fitted(table).of(*candidates) if dial else candidates.scores


def live_strength(contents: Contents) -> float:
    """Return the bonus of an item that has not been shown."""
    return contents.manifest.live.strength if contents.manifest.live else 0.0


def live_scores(contents: Contents, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the scores that a live list shows, from the values that ranked it."""
    return values if contents.manifest.live else contents.manifest.rule.shown(values)


def server_for(
    contents: Contents, found: NDArray[np.int32], quotas: Quotas | None, half_life: float | None
) -> Server:
    """Return a server for items that are at `found` in the policy's table, or unknown at -1."""
    live, payers = contents.manifest.live, found
    if live and live.by_group:
        payers = contents.with_unknown[PAYER][found].astype(np.int32)
    unknown = payers < 0
    payers = np.where(unknown, payers.max(initial=-1) + np.cumsum(unknown, dtype=np.int32), payers)
    return Server(payers, live.catalogue if live else len(contents.ids), quotas, half_life)


def serve_in_turn(
    contents: Contents,
    ranker: Ranker,
    rows: NDArray[np.intp],
    quotas: Quotas | None,
    dials: NDArray[np.float64],
) -> Top:
    """Return the lists of some users, who are served in the order of the hashes of their ids."""
    n, found = ranker.n, contents.ids.find(ranker.item_ids)
    server = server_for(contents, found, quotas, None)
    depth = live_depth(contents, n) or quota_depth(ranker)
    top = Top(np.empty((len(rows), n), np.int32), np.empty((len(rows), n)))
    turns = np.argsort(ranker.user_ids.tie_rank[rows])
    for span in spans(len(rows), _USERS_PER_ROUND):
        users = turns[span]
        items, scores = ranker.candidates(depth, rows[users])
        worth = _worth_of_many(contents, Top(contents.rows_of(found, items), scores), dials[users])
        candidates = Top(items, worth)
        places, values = server.serve(candidates, n, live_strength(contents) * dials[users])
        top.items[users], top.scores[users] = winners(
            candidates, places, live_scores(contents, values)
        )
    return top


def _worth_of_many(
    contents: Contents, candidates: Top, dials: NDArray[np.float64]
) -> NDArray[np.float64]:
    worth = np.empty(candidates.scores.shape)

    def fill(block: slice) -> None:
        for dial in np.unique(dials[block]):
            rows = block.start + np.flatnonzero(dials[block] == dial)
            some = Top(candidates.items[rows], candidates.scores[rows])
            worth[rows] = live_worth(contents, some, dial)

    list(map_threads(fill, spans(len(worth), _USERS_PER_BLOCK)))
    return worth
