"""Live serving: rank each request by what the earlier ones have shown."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._engine.blocks import spans
from offchart._fixes.candidates import Candidates, Top, Values, winners
from offchart._fixes.rule import LiveRule
from offchart._kernels.heap import empty_heaps
from offchart._kernels.live import WEIGHT, Counts, GroupRules, serve
from offchart._kernels.quotas import Members
from offchart._ranking.allocation import quota_depth
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker

_NO_LIMIT = 2**31 - 1
_USERS_PER_ROUND = 16_384
# No views and no turns: each row is seen once, and they come in order.
_EACH_ONCE = np.empty(0), np.empty(0, np.intp)


class Offer(NamedTuple):
    """Each candidate's worth, each request's bonus, and which requests keep their plain order."""

    worth: Values
    strengths: Values
    plain: NDArray[np.bool_]


class Server:
    """Ranks requests in turn, and counts what it serves. Only one thread may use it at a time.

    Args:
        rule: Its table has a row for each of the `items`, as the quotas do.
        half_life: After so many requests a slot counts half. With None, nothing is forgotten.

    Attributes:
        owners: For each item, the entry of `counts.slots` that its slots go to.
    """

    def __init__(
        self, rule: LiveRule, items: int, quotas: Quotas | None, half_life: float | None = None
    ) -> None:
        groups = rule.table["group"][:-1].astype(np.int32) if rule.by_group else np.full(items, -1)
        alone = groups.max(initial=-1) + np.cumsum(groups < 0)
        self.owners = np.where(groups < 0, alone, groups).astype(np.int32)
        self._rule, self._rules = rule, _group_rules(quotas)
        self._growth = 2 ** (1 / half_life) if half_life else 1.0
        debts = np.zeros((2, len(self._rules.floors)))
        self.counts = Counts(np.zeros(self.owners.max(initial=0) + 1), np.zeros(4), debts)
        self.counts.totals[WEIGHT] = 1

    def lists(self, candidates: Candidates, n: int, dials: Values | None = None) -> Top:
        """Serve a block of requests in the order of its rows."""
        candidates = candidates.first(self._rule.worth.depth and max(self._rule.worth.depth, n))
        offer = self.offer(candidates, 1.0 if dials is None else dials[:, None])
        if candidates.views is None:
            return winners(candidates.top, *self.place(candidates.items, offer, n))
        # Busy pages choose first. Then each chooses again, knowing what all the others show.
        turns = np.argsort(-candidates.views, kind="stable")
        values, places = empty_heaps(len(candidates), n)
        settings = self.owners, self._rule.catalogue, self._growth, self._rules, self.counts
        requests = candidates.items, *offer, candidates.views, turns
        for _ in range(2):
            serve(*requests, *settings, values, places)
        return winners(candidates.top, places, self._rule.worth.shown(values))

    def offer(self, candidates: Candidates, dial: float | Values) -> Offer:
        """Return what some requests are ranked by. It reads no counts, so threads may share it."""
        rule, strength = self._rule.worth, self._rule.strength
        # A dial turns down the bonus if there is one. A copy of the rule would lose its caches.
        if not (isinstance(dial, float) and (dial == 1 or (strength and dial))):
            rule = rule.changed(dial=dial)
        worth, plain = rule.new_scores(candidates)
        bonus = strength * (dial if isinstance(dial, float) else dial[:, 0])
        return Offer(worth, np.where(plain, 0.0, bonus), plain)

    def place(
        self, items: NDArray[np.int32], offer: Offer, n: int
    ) -> tuple[NDArray[np.int32], Values]:
        """Return the places of each row's best `n`, with -1 for none, and their scores."""
        values, places = empty_heaps(len(items), n)
        settings = self.owners, self._rule.catalogue, self._growth, self._rules
        requests = items, *offer, *_EACH_ONCE
        serve(*requests, *settings, self.counts, values, places)
        return places, self._rule.worth.shown(values)

    def add_items(self, more: int) -> None:
        """Make room for more items. Each is its own owner, and is in no group."""
        slots, (starts, groups) = self.counts.slots, self._rules.members
        self.owners = np.append(self.owners, np.arange(more, dtype=np.int32) + len(slots))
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


def serve_in_turn(
    rule: LiveRule, ranker: Ranker, quotas: Quotas | None, dials: Values | None = None
) -> Top:
    """Return every user's list. They arrive in the order of the hashes of their ids."""
    n, turns = ranker.n, np.argsort(ranker.user_ids.tie_rank)
    server = Server(rule, len(ranker.item_ids), quotas)
    depth = max(rule.worth.depth or quota_depth(ranker), n)
    top = Top(np.empty((len(turns), n), np.int32), np.empty((len(turns), n)))
    at_once = _USERS_PER_ROUND if ranker.views is None else len(turns)
    for users in (turns[span] for span in spans(len(turns), at_once)):
        candidates = ranker.requests(depth, users)
        own_dials = None if dials is None else dials[users]
        top.items[users], top.scores[users] = server.lists(candidates, n, own_dials)
    return top
