"""The one evaluation, for "similar items": a source item is a request, weighted by its views.

With visits or times, a view is a test row that has a next row in its visit, and a hit is a link to
that next item. Without them, each training item of a test user is a view, and a hit is a link to
one of that user's test items. A link gets a slot for each view of its page.
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, activity, in_order
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import entry_places, entry_rows, reindex, row_pointers, stable_order
from offchart._evaluate.exposure import evenness, share
from offchart._evaluate.intervals.bootstrap import relative_interval
from offchart._evaluate.intervals.evenness import evenness_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome
from offchart._kernels.link_hits import LinkHits, ViewsByPage, find_link_hits

HitIs = Literal["next item", "test item"]

_JACKKNIFE_GROUPS = 40


@dataclass(frozen=True)
class PageOutcome(Outcome):
    """The outcome of each page's links, summed over each judged user's views.

    `hits`, `slots` and the metrics of exposure are as for lists. A user's accuracy is a sum over
    their views, so its relative change is right as it is, and its level is `precision`.

    Attributes:
        views: Shape (judged users,). Views of a page that has no links count too.
    """

    views: NDArray[np.int64]

    @property
    def precision(self) -> float | None:
        """Hits over views times the length of a full list. A missing link is no hit."""
        return share(len(self.hit_users), int(self.views.sum()) * self.judge.n)

    def precision_interval(self, *, seed: int) -> tuple[float, float] | None:
        """Return the ends of the 95% bootstrap interval of `precision`, over users."""
        precision, viewing = self.precision, self.views > 0
        if not precision or viewing.sum() < 2:
            return None
        # Against each user's expected hits, the resamples keep all that varies in the ratio.
        expected = self.views[viewing] * self.judge.n * precision
        found = relative_interval(expected, self.hits[viewing], seed=seed)
        if found is None:
            return None
        return precision * max(1 + found.low, 0), precision * (1 + found.high)


@dataclass(frozen=True, eq=False)
class PageViews:
    """The judged users' views of the pages of some items. `page_views` makes one.

    Links are given as an array with a row for each of `item_ids`. A row holds distinct positions
    in `item_ids`, best first, and -1 pads it.

    Attributes:
        of_users: Shape (judged users,). Each user's views, also of pages outside `item_ids`.
        positions: What `judge.positions_of` returns for `item_ids`, and a last row of -1.
    """

    judge: Judge
    item_ids: Ids
    hit_is: HitIs
    of_users: NDArray[np.int64]
    positions: NDArray[np.int32]
    by_page: ViewsByPage

    @property
    def of_pages(self) -> NDArray[np.int64]:
        """Shape (items,). The views of each item's page."""
        return np.diff(self.by_page.starts)

    def only(self, users: NDArray[np.bool_]) -> "PageViews":
        """Return the views of some of the judged users, such as a fold."""
        starts, viewers, wanted = self.by_page
        kept, places = users[viewers], np.cumsum(users, dtype=np.int32) - 1
        by_page = ViewsByPage(row_pointers(kept)[starts], places[viewers[kept]], wanted[kept])
        return replace(
            self, judge=self.judge.only(users), of_users=self.of_users[users], by_page=by_page
        )

    def of_these_pages(self, pages: NDArray[Any]) -> "PageViews":
        """Return the views of some pages alone, given their positions in `item_ids`."""
        starts, viewers, wanted = self.by_page
        kept = np.repeat(np.bincount(pages, minlength=len(self.item_ids)) > 0, self.of_pages)
        by_page = ViewsByPage(row_pointers(kept)[starts], viewers[kept], wanted[kept])
        of_users = np.bincount(by_page.users, minlength=len(self.of_users))
        return replace(self, of_users=of_users, by_page=by_page)

    def link_hits(self, links: NDArray[Any]) -> NDArray[np.int32]:
        """Return in how many of its page's views each link is a hit, in the shape of `links`."""
        return self._find(links, room=0).counts

    def outcome(self, links: NDArray[Any]) -> PageOutcome:
        """Return the outcome of showing links of shape (items, n)."""
        judge, views = copy(self.judge), self.of_pages
        judge.n = links.shape[1]
        found = self._find(links, room=int(self.link_hits(links).sum()))
        lengths, viewers = (links >= 0).sum(axis=1), self.by_page.users
        slots = self._by_target(links, views).astype(np.int64)
        # Scaled so that a mean over the users' lists is the mean over views.
        users_a_view = len(self.of_users) / max(self.of_users.sum(), 1)
        shares = self._by_target(links, views / np.maximum(lengths, 1)) * users_a_view
        shown = np.bincount(viewers, np.repeat(lengths, views), len(self.of_users))
        return PageOutcome(
            judge,
            slots=slots[:-1],
            unknown_slots=int(slots[-1]),
            list_shares=shares,
            served=int(np.count_nonzero(shown)),
            full=int(np.sum((shown > 0) & (shown == self.of_users * judge.n))),
            hit_users=found.users,
            hit_ranks=found.ranks,
            hit_entries=found.entries,
            lists=np.empty((0, judge.n), np.int32),
            views=self.of_users,
        )

    def evenness_left_out(self, links: NDArray[Any], *, seed: int) -> NDArray[np.float64] | None:
        """Return the evenness of the links' slots, and then that without each group of users.

        It is None if any of these is undefined. `evenness_interval` compares two of them.
        """
        viewing = np.random.default_rng(seed).permutation(np.flatnonzero(self.of_users))
        count, groups = min(_JACKKNIFE_GROUPS, len(viewing)), np.zeros(len(self.of_users), np.int8)
        groups[viewing] = np.arange(len(viewing)) % _JACKKNIFE_GROUPS
        pages, views = entry_rows(self.by_page.starts), self.of_pages
        of_view = groups[self.by_page.users]
        left_out = (np.bincount(pages[of_view == at], minlength=len(views)) for at in range(count))
        values = [evenness(self._by_target(links, views)[:-1])]
        values += [evenness(self._by_target(links, views - some)[:-1]) for some in left_out]
        return None if None in values else np.array(values)

    def evenness_interval(self, links: NDArray[Any], *, seed: int) -> tuple[float, float] | None:
        """Return the ends of the 95% jackknife interval of the evenness of the links' slots."""
        left_out = self.evenness_left_out(links, seed=seed)
        if left_out is None:
            return None
        found = evenness_interval(np.zeros_like(left_out), left_out)
        return max(found.low, 0), min(found.high, 1)

    def _by_target(self, links: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
        """Add each page's weight to its links' targets: the catalogue, then all other items."""
        size, viewed = len(self.judge.item_ids), weights > 0
        links, weights = links[viewed], weights[viewed]
        places = self.positions[links[links >= 0], 0] % (size + 1)
        sums = np.bincount(places, np.repeat(weights, (links >= 0).sum(axis=1)), size + 1)
        return sums.astype(np.float64, copy=False)

    def _find(self, links: NDArray[Any], room: int) -> LinkHits:
        if len(links) != len(self.item_ids):
            raise ValueError("The links must have a row for each item, even one with no links.")
        found = LinkHits(
            np.zeros(links.shape, np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.int64),
        )
        in_test = np.ascontiguousarray(self.positions[links, 1], np.int32)
        rank_of = np.full(len(self.judge.test_places) + 1, -1, np.int32)
        find_link_hits(self.by_page, self.judge.test_items(), in_test, rank_of, found)
        return found


class _Views(NamedTuple):
    """Views in any order, and each judged user's number of them, also of unknown pages."""

    pages: NDArray[np.int32]
    users: NDArray[np.int32]
    wanted: NDArray[np.int64]
    of_users: NDArray[np.int64]


def page_views(judge: Judge, item_ids: Ids) -> PageViews:
    """Return the views of a graph's nodes by a judge's users. The judge must have a test log."""
    assert judge.test is not None
    in_visits = _views_in_visits(judge, judge.test, item_ids)
    views = in_visits or _views_in_training(judge, item_ids)
    if not views.of_users.any():
        raise InputError(
            f"{judge.test.source.name} gives no page views: it shares no user with "
            f"{judge.train.source.name}, and no row has a next row in its visit. If its rows are "
            f"visits, name their column with {option('session_col')}."
        )
    order = stable_order(views.pages) if len(views.pages) else slice(None)
    starts = row_pointers(np.bincount(views.pages, minlength=len(item_ids)))
    return PageViews(
        judge,
        item_ids,
        "next item" if in_visits else "test item",
        views.of_users,
        np.vstack([judge.positions_of(item_ids), [-1, -1]]).astype(np.int32),
        ViewsByPage(starts, views.users[order], views.wanted[order]),
    )


def links_array(graph: Neighbors, depth: int) -> NDArray[np.int32]:
    """Return each node's first links as `PageViews` takes them: shape (nodes, depth)."""
    starts, targets, _ = links_of(graph.top(depth))
    links = np.full((len(graph.ids), depth), -1, np.int32)
    links[entry_rows(starts), entry_places(starts)] = targets
    return links


def _views_in_visits(judge: Judge, test: Interactions, item_ids: Ids) -> _Views | None:
    """Return the test rows that have a next row in their visit, or None if there are none."""
    # Rows that may not be shown stay in their visits, or the rows around them would become a step.
    visits = in_order(judge.judged_log)
    if visits is None:
        return None
    starts, items = visits
    visit = entry_rows(starts)
    rows = np.flatnonzero(visit[:-1] == visit[1:])
    if not len(rows):
        return None
    judged = np.full(len(test.user_ids), -1, np.int32)
    judged[judge.rows] = np.arange(len(judge.rows))
    rows = rows[judged[visit[rows]] >= 0]
    test_users, pages = visit[rows], item_ids.find(test.item_ids)[items[rows]]
    # A next item that may not be shown has no entry, and so an empty span.
    width = np.int64(len(test.item_ids))
    pairs = entry_rows(test.matrix.indptr) * width + test.matrix.indices
    following = test_users * width + items[rows + 1]
    wanted = np.column_stack([pairs.searchsorted(following), pairs.searchsorted(following + 1)])
    users, known = judged[test_users], pages >= 0
    of_users = np.bincount(users, minlength=len(judge.rows))
    return _Views(pages[known], users[known], wanted[known], of_users)


def _views_in_training(judge: Judge, item_ids: Ids) -> _Views:
    train = judge.train
    seen = reindex(train.matrix, judge.train_rows, item_ids.find(train.item_ids), len(item_ids))
    users, of_users = entry_rows(seen.indptr), np.append(activity(train), 0)[judge.train_rows]
    return _Views(np.asarray(seen.indices, np.int32), users, judge.test_spans()[users], of_users)
