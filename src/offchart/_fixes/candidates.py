"""Requests with their candidates, as blocks of arrays."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Values: TypeAlias = NDArray[np.float64]

# A request's gap is its best score minus the one at this place, or minus its last.
GAP_DEPTH = 100


class Top(NamedTuple):
    """Ranked rows, best first. Both arrays have shape (users, width); item -1 pads a short row."""

    items: NDArray[np.int32]
    scores: Values


class Remembering:
    """Keeps what is costly to work out, since a search asks for it again at every strength."""

    def __init__(self) -> None:
        self._remembered: dict[Hashable, Any] = {}

    def remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Return what `work_out` gave the first time that this key was asked for."""
        if key not in self._remembered:
            self._remembered[key] = work_out()
        found: T = self._remembered[key]
        return found


class Candidates(Remembering):
    """Some requests, each with its candidates in the recommender's order.

    Attributes:
        items: Shape (requests, depth). Rows of a rule's table. Item -1 pads a short request.
        views: Shape (requests,). How often each is seen, where requests are items' pages.
        counts: Shape (requests,). The number of candidates of each.
    """

    def __init__(
        self, items: NDArray[np.int32], scores: Values, views: Values | None = None
    ) -> None:
        super().__init__()
        self.items, self.scores, self.views = items, scores, views
        requests, depth = items.shape
        self.counts: NDArray[np.intp]
        if requests == 1 and items.item(-1) >= 0:
            self._is_full, self.counts = True, np.array([depth])
        else:
            self._is_full = bool((items[:, -1] >= 0).all())
            self.counts = np.full(requests, depth) if self._is_full else (items >= 0).sum(axis=1)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def top(self) -> Top:
        """The two arrays alone."""
        return Top(self.items, self.scores)

    def first(self, depth: int | None) -> "Candidates":
        """Return each request's first candidates, or all."""
        if depth is None or depth >= self.items.shape[1]:
            return self
        items, scores = self.items[:, :depth], self.scores[:, :depth]
        return self.remembered(depth, lambda: Candidates(items.copy(), scores.copy(), self.views))

    def only(self, rows: slice | NDArray[Any]) -> "Candidates":
        """Return some of the requests."""
        views = None if self.views is None else self.views[rows]
        return Candidates(self.items[rows], self.scores[rows], views)

    def at_place(self, values: Values, place: int) -> Values:
        """Return each request's value at a place from 1, or at its last if it is shorter."""
        if self._is_full:
            return values[:, min(place, values.shape[1]) - 1]
        return np.asarray(values[np.arange(len(values)), self.counts.clip(1, place) - 1])

    def gaps(self) -> Values:
        """Return each request's best score minus its 100th. No shift of the scores changes it."""
        return self.scores[:, 0] - self.at_place(self.scores, GAP_DEPTH)


def winners(candidates: Top, places: NDArray[np.int32], scores: Values | None = None) -> Top:
    """Return the candidates at some places, -1 being none. With no scores they get 1 / rank."""
    items = np.take_along_axis(candidates.items, places, axis=1)
    given = 1 / np.arange(1, places.shape[1] + 1) if scores is None else scores
    return Top(np.where(places < 0, -1, items), np.where(places < 0, 0.0, given))
