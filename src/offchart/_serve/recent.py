"""The last requests that a policy ranked, and whether all of its traffic has moved.

When all scores shrink, the highest look as the lowest used to, and pass the guard. One request
cannot show that. A run of requests on one side of a trait's median does, if some fail the guard.
Another model's scores may pass it one and all. Its lists then lean away from the policy's profile,
which a cumulative sum shows within a few dozen requests: Page (1954).
"""

from collections import deque
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from offchart._fixes.candidates import Candidates, Top
from offchart._fixes.guard import Guard
from offchart._serve.manifest import Contents
from offchart._serve.profile import signals_of_one
from offchart._serve.request import Request

_REMEMBERED = 2000
# Without requests outside the guard's ranges, a run may be one user who asks again and again.
_SHORTEST_RUN, _FEWEST_OUTSIDE, _LEAST_SHARE_OUTSIDE = 12, 2, 0.03
# Then too few pass the guard to show a lead, and those in the outer quarter are not trusted.
_MOSTLY_OUTSIDE = 0.75
# A request on the other side cancels so many on the run's own. Half of ordinary requests are
# there, so ordinary traffic ends any run within about twenty.
_CONTRARY, _CLEAR_LEAD, _LONGEST_LEAD = 4, 10, 24

# In standard deviations: how far a signal may lean for ever, the most that one request adds past
# that, the sum from which every request is measured, and the one at which lists go plain.
_SLACK, _LARGEST_STEP, _SUSPECT, _ALARM = 0.65, 2.0, 4.0, 15.0
_FIRST_MEASURED, _ONE_IN, _RECOGNISED = 100, 8, 50
# Each signal that is watched, the way in which it does harm, and the least deviation it is given.
_WATCHED = ("reach", 1, 0.4), ("favourites", -1, 0.05), ("shape", 1, 0.08), ("shape", -1, 0.08)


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
        self._count, self._sums, self._highest = 0, [0.0] * len(_WATCHED), 0.0
        self._measured: deque[tuple[float, float]] = deque(maxlen=_RECOGNISED)

    def __reduce__(self) -> tuple[type["Recent"], tuple[()]]:
        """A copy of a policy starts with no requests, since a lock cannot be copied."""
        return Recent, ()

    def add(
        self, request: Request[Any], contents: Contents, guard: Guard | None, *, outside: bool
    ) -> bool:
        """Remember a request. Return whether it must keep its order, though it is not `outside`."""
        self._requests.append(request.candidates.first(contents.checked_depth).top)
        if guard is None:
            return False
        self._count += 1
        is_due = self._count <= _FIRST_MEASURED or self._count % _ONE_IN == 0
        if not outside and (is_due or self._highest > _SUSPECT):
            self._measure(request, contents)
        has_moved = self._highest > _ALARM
        if not (outside or has_moved or self._runs):
            return False
        sides = guard.sides(request.candidates)
        # A request that only its exclusions made unusual says nothing of the recommender.
        is_sign = outside and bool(guard.unlike(request.offered)[0])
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

    def _measure(self, request: Request[Any], contents: Contents) -> None:
        """Add how far a request leans, by whichever reading of it leans least."""
        manifest, profile = contents.manifest, contents.manifest.fitted_on
        mark = request.offered.scores.item(0), request.offered.scores.item(-1)
        # One user who asks again and again is no sign of a change.
        if profile is None or (mark in self._measured and self._highest <= _ALARM):
            return
        readings = [
            signals_of_one(each, manifest.rule, profile.favourite_set, manifest.n)
            for each in {request.candidates, request.offered}
        ]
        samples = [each.signals for each in (profile.served, profile.exported) if each]
        leans = [
            min(
                (
                    way * (found[name] - usual[name].mean) / max(usual[name].deviation, least)
                    for found in readings
                    for usual in samples
                    if name in found and name in usual
                ),
                default=0.0,
            )
            for name, way, least in _WATCHED
        ]
        with self._lock:
            self._measured.append(mark)
            self._sums = [
                min(max(total + min(lean - _SLACK, _LARGEST_STEP), 0), 1.5 * _ALARM)
                for total, lean in zip(self._sums, leans, strict=True)
            ]
            self._highest = max(self._sums)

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
