"""The last requests that a policy ranked, and whether all of its traffic has moved.

When all scores shrink, the highest look as the lowest used to, and pass the guard. One request
cannot show that. A run of requests on one side of a trait's median does, if some fail the guard.
"""

from collections import deque
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from offchart._fixes.candidates import Candidates, Top
from offchart._fixes.guard import Guard
from offchart._serve.request import Request

_REMEMBERED = 2000
# Without requests outside the guard's ranges, a run may be one user who asks again and again.
_SHORTEST_RUN, _FEWEST_OUTSIDE, _LEAST_SHARE_OUTSIDE = 12, 2, 0.03
# Then too few pass the guard to show a lead, and those in the outer quarter are not trusted.
_MOSTLY_OUTSIDE = 0.75
# A request on the other side cancels so many on the run's own. Half of ordinary requests are
# there, so ordinary traffic ends any run within about twenty.
_CONTRARY, _CLEAR_LEAD, _LONGEST_LEAD = 4, 10, 24


@dataclass
class _Run:
    """Requests on one side of a trait's median, since one that was outside the guard's ranges.

    Attributes:
        lead: How far those that passed the guard lean to that side. Below 0 the run is over.
    """

    side: int
    requests: int = 1
    outside: int = 1
    lead: int = 0

    def extend(self, side: int, *, outside: bool) -> bool:
        """Add a request, with its place from `Guard.sides`. Return whether to leave it plain."""
        self.requests += 1
        self.outside += outside
        step = -_CONTRARY if side * self.side <= 0 else int(not outside)
        self.lead = min(self.lead + step, _LONGEST_LEAD)
        if self.requests < _SHORTEST_RUN or self.outside < _FEWEST_OUTSIDE:
            return False
        share = self.outside / self.requests
        if self.lead >= _CLEAR_LEAD:
            return share >= _LEAST_SHARE_OUTSIDE
        return share >= _MOSTLY_OUTSIDE and side == 2 * self.side


class Recent:
    """The last requests, and how many of all kept their plain order. Threads may share it."""

    def __init__(self) -> None:
        self._requests: deque[Top] = deque(maxlen=_REMEMBERED)
        self._lock, self.fallbacks = Lock(), 0
        self._runs: dict[str, _Run] = {}

    def __reduce__(self) -> tuple[type["Recent"], tuple[()]]:
        """A copy of a policy starts with no requests, since a lock cannot be copied."""
        return Recent, ()

    def add(self, request: Request[Any], depth: int, guard: Guard | None, *, outside: bool) -> bool:
        """Remember a request. Return whether it must keep its order, though it is not `outside`."""
        self._requests.append(request.candidates.first(depth).top)
        if not (guard and (outside or self._runs)):
            return False
        sides, has_moved = guard.sides(request.candidates), False
        # A request that only its exclusions made unusual says nothing of the recommender.
        whole = Candidates(np.zeros(request.offered.shape, np.int32), request.offered)
        is_sign = outside and bool(guard.unlike(whole)[0])
        with self._lock:
            for name, side in sides.items():
                if run := self._runs.get(name):
                    has_moved |= run.extend(side, outside=is_sign)
                    if run.lead < 0:
                        del self._runs[name]
                elif is_sign and side:
                    self._runs[name] = _Run(1 if side > 0 else -1)
            self.fallbacks += outside or has_moved
        return has_moved and not outside

    def all(self) -> Candidates | None:
        """Return them as one block, if there are any."""
        requests = self._requests.copy()
        if not requests:
            return None
        shape = len(requests), max(each.items.size for each in requests)
        whole = Top(np.full(shape, -1, np.int32), np.zeros(shape))
        for row, (items, scores) in enumerate(requests):
            whole.items[row, : items.size], whole.scores[row, : items.size] = items[0], scores[0]
        return Candidates(*whole)
