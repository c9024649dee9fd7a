"""The evaluator for a network of similar items, whose requests are items' pages.

The pages are the same for everyone, so it is their visitors who are cut in two. A fix learns from
the views of one half of the users, and its links are judged on the views of the other.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import counted
from offchart._data.neighbors import Neighbors
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.page_views import PageOutcome, PageViews, page_views
from offchart._evaluate.records import Recommender, measure
from offchart._fixes.candidates import Values
from offchart._fixes.chance_model import MOST_USERS
from offchart._fixes.protocol import Feedback
from offchart._ranking.allocation import meet_quotas, quota_depth
from offchart._ranking.live import serve_in_turn
from offchart._ranking.pages import graph_of
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker
from offchart._serve.fitting import Rules
from offchart._tune.evaluator import (
    Evaluator,
    Lists,
    MeasuredLists,
    Pool,
    Split,
    days_ahead,
    pool_of,
)


class PageEvaluator(Evaluator):
    """A pool of pages, and the test users' views of them."""

    def __init__(self, judge: Judge, ranker: Ranker, seed: int, most: int = MOST_USERS) -> None:
        self.judge, self.notes, self._seed = judge, [], seed
        self.pool = pool_of(ranker, np.argsort(ranker.user_ids.tie_rank)[:most])
        self._pages = ranker.item_ids.find(self.pool.user_ids)
        self._views = page_views(judge, ranker.item_ids)
        if len(ranker.user_ids) > most:
            self.notes.append(
                f"The figures are over {most:,} of the {counted(len(ranker.user_ids), 'page')}, "
                "chosen by a hash of the id. With all of them, more items are shown."
            )
            self._views = self._views.of_these_pages(self._pages)
        is_first = judge.user_ids.tie_rank % 2 == 0
        self._members = [np.flatnonzero(is_first), np.flatnonzero(~is_first)]
        self._halves = [self._views.only(is_first), self._views.only(~is_first)]

    @cached_property
    def whole(self) -> Split:
        ranker, pool = self.pool.ranker, self.pool
        if ranker.unrestricted is not ranker:
            pool = pool_of(ranker.unrestricted, pool.rows)
        return Split(pool, self.pool, self._clicks(pool, self._views), self.pool, {})

    @cached_property
    def halves(self) -> list[Split]:
        pool = self.whole.fitted_on
        others = self._halves[::-1]
        return [Split(pool, self.pool, self._clicks(pool, x), self.pool, {}) for x in others]

    def measured(self, *lists: Lists, keep_lists: bool = False) -> MeasuredLists:
        links = [self._links(each) for each in lists]
        first, second = (
            views.outcome(each) for views, each in zip(self._halves, links * 2, strict=False)
        )
        users = [x[half.hit_users] for x, half in zip(self._members, (first, second), strict=True)]
        outcome = PageOutcome(
            self.judge,
            slots=first.slots + second.slots,
            unknown_slots=first.unknown_slots + second.unknown_slots,
            list_shares=first.list_shares + second.list_shares,
            served=first.served + second.served,
            full=first.full + second.full,
            hit_users=np.concatenate(users).astype(np.int32),
            hit_ranks=np.r_[first.hit_ranks, second.hit_ranks],
            hit_entries=np.r_[first.hit_entries, second.hit_entries],
            lists=first.lists,
            views=self._views.of_users,
        )
        return MeasuredLists(outcome, [first.slots, second.slots])

    def record(self, name: str, outcome: Outcome) -> Recommender:
        assert isinstance(outcome, PageOutcome)
        of_lists = dict.fromkeys(["recall", "ndcg", "value"])
        return measure(name, outcome).model_copy(update=of_lists | {"precision": outcome.precision})

    def level(self, values: Values, users: slice | NDArray[np.bool_]) -> float:
        return float(values[users].sum() / max(self._views.of_users[users].sum(), 1))

    def _links(self, lists: Lists) -> Lists:
        """Return the pool's lists with a row for every item."""
        links = np.full((len(self.pool.item_ids), lists.shape[1]), -1, np.int32)
        links[self._pages] = lists
        return links

    def _clicks(self, pool: Pool, views: PageViews) -> Feedback:
        items = pool.candidates.items
        hits = views.link_hits(self._links(items))[self._pages]
        hits[~self.pool.ranker.allowed_items[items]] = -1
        return Feedback(hits, views.of_pages[self._pages], days_ahead(self.judge), self._seed)


def graphs_of(ranker: Ranker, rules: Rules | None, quotas: Quotas | None) -> dict[str, Neighbors]:
    """Return the graph that all pages show "before" a fix, and "after" it if there is one."""
    tops = {"before": ranker.top()}
    if rules and rules.live:
        tops["after"] = serve_in_turn(rules.live, ranker, quotas)
    elif rules and quotas:
        candidates = ranker.deep_top(rules.frozen, quota_depth(ranker))
        tops["after"] = meet_quotas(candidates, quotas, ranker.n)
    elif rules:
        tops["after"] = ranker.top(rules.frozen)
    if "after" in tops:  # A rule's values are no similarities, and must not be compared with them.
        tops["after"] = tops["after"]._replace(scores=np.ones(tops["after"].items.shape))
    return {name: graph_of(ranker, top) for name, top in tops.items()}
