"""Compare recommenders in pairs, user by user."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from offchart._data.records import Record
from offchart._evaluate.intervals.bootstrap import paired_interval
from offchart._evaluate.intervals.evenness import evenness_interval, evenness_left_out
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import METRICS, Interval

_LEAST_OVERLAP = 0.5


class Comparison(Record):
    """One recommender's metrics less its baseline's, on the users that both were judged on."""

    name: str
    baseline: str
    users: int
    precision: Interval | None = None
    recall: Interval | None = None
    ndcg: Interval | None = None
    epc: Interval


class Pair(Record):
    """The second recommender's precision and evenness less the first's, on their shared users."""

    first: str
    second: str
    users: int
    precision: Interval | None
    evenness: Interval | None


@dataclass(frozen=True)
class Judged:
    """What is kept of a recommender once its model is gone.

    Attributes:
        outcome: That of its plain lists, which it has kept.
        covered: Shape (judged users,). Whether the recommender knows each user.
    """

    name: str
    outcome: Outcome
    covered: NDArray[np.bool_]
    seed: int

    @cached_property
    def per_user(self) -> dict[str, NDArray[np.float64]]:
        """Each judged user's own value of the metrics that comparisons hold."""
        tested = self.outcome.judge.test is not None
        metrics = {key: each for key, each in METRICS.items() if key in Comparison.model_fields}
        return {
            key: metric.per_user(self.outcome)
            for key, metric in metrics.items()
            if metric.per_user and (tested or not metric.needs_test)
        }

    def evenness_of(self, users: NDArray[np.intp]) -> NDArray[np.float64] | None:
        """Return what an interval of evenness needs, over some of the judged users."""
        return self._evenness_of_all if len(users) == self.outcome.users else self._left_out(users)

    @cached_property
    def _evenness_of_all(self) -> NDArray[np.float64] | None:
        return self._left_out(np.arange(self.outcome.users))

    def _left_out(self, users: NDArray[np.intp]) -> NDArray[np.float64] | None:
        # In the order of the ids' hashes, so that the order of the log's rows changes nothing.
        users = users[np.argsort(self.outcome.judge.user_ids.tie_rank[users])]
        return evenness_left_out(self.outcome.lists[users], len(self.outcome.slots), seed=self.seed)


def separate_arms(covered: Mapping[str, NDArray[np.bool_]]) -> list[str]:
    """Return the recommenders whose users are mostly not another's, as in the arms of an A/B test.

    Args:
        covered: Whether each recommender knows each of the same users.
    """
    apart = {
        name
        for one, other in combinations(covered, 2)
        if np.sum(covered[one] & covered[other])
        < _LEAST_OVERLAP * min(covered[one].sum(), covered[other].sum())
        for name in (one, other)
    }
    return [name for name in covered if name in apart]


def shared_users(first: Judged, second: Judged) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
    """Return where each has the users that both were judged on, if they can be compared on them.

    That takes two such users, and lists that are mostly for the same ones.
    """
    rows = first.outcome.judge.rows, second.outcome.judge.rows
    _, here, there = np.intersect1d(*rows, assume_unique=True, return_indices=True)
    one, other = first.covered[here], second.covered[there]
    if len(here) < 2 or np.sum(one & other) < _LEAST_OVERLAP * np.sum(one | other):
        return None
    return here, there


def compare(baseline: Judged, own: Judged) -> Comparison | None:
    """Return one recommender's accuracy and novelty less its baseline's, if they share users."""
    shared = shared_users(baseline, own)
    if shared is None:
        return None
    intervals = {key: _interval(key, baseline, own, *shared) for key in own.per_user}
    return Comparison(name=own.name, baseline=baseline.name, users=len(shared[0]), **intervals)


def pairs(judged: Mapping[str, Judged]) -> Iterator[Pair]:
    """Yield each pair of recommenders that were judged on the same data and share users."""
    for first, second in combinations(judged.values(), 2):
        if first.outcome.judge.train is not second.outcome.judge.train:
            continue
        if (shared := shared_users(first, second)) is None:
            continue
        tested = "precision" in first.per_user
        one, other = first.evenness_of(shared[0]), second.evenness_of(shared[1])
        yield Pair(
            first=first.name,
            second=second.name,
            users=len(shared[0]),
            precision=_interval("precision", first, second, *shared) if tested else None,
            evenness=None if one is None or other is None else evenness_interval(one, other),
        )


def _interval(
    key: str, first: Judged, second: Judged, here: NDArray[np.intp], there: NDArray[np.intp]
) -> Interval:
    return paired_interval(first.per_user[key][here], second.per_user[key][there], seed=first.seed)
