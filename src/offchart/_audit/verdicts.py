"""An audit's two verdicts: whether a recommender amplifies hits, and which one to choose."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from offchart._audit.comparison import Judged, Pair
from offchart._data.records import Record
from offchart._evaluate.budget import FEWEST_USERS_WITH_HITS
from offchart._evaluate.intervals.bootstrap import paired_interval
from offchart._evaluate.intervals.evenness import evenness_interval
from offchart._evaluate.long_tail import LongTail
from offchart._evaluate.records import Recommender

Bias = Literal["amplifies", "mirrors", "spreads"]

_CLEAR_RATIO = 1.2
# An interval that spans 0 shows a tie only if it also rules out a shortfall of this size.
_WIDEST_TIE = 0.1


class Point(Record):
    """A recommender's precision and evenness, each with the two ends of its 95% interval."""

    name: str
    precision: float
    precision_interval: tuple[float, float]
    evenness: float
    evenness_interval: tuple[float, float]
    dominated_by: tuple[str, ...]


class Choice(Record):
    """Which recommender to use: the most even of those that tie with the most precise.

    Attributes:
        as_precise: The most precise recommender, and then those that tie with it.
        points: Each contender. It is dominated by any that is clearly better on precision or on
            evenness, and as good on the other.
    """

    best: str
    as_precise: tuple[str, ...]
    points: tuple[Point, ...]


def bias_of(recommender: Recommender, long_tail: LongTail) -> Bias | None:
    """Set the top 1% of items' share of the slots against their share of the log."""
    if recommender.top_share is None:
        return None
    ratio = recommender.top_share / long_tail.top_share
    if ratio > _CLEAR_RATIO:
        return "amplifies"
    return "spreads" if ratio < 1 / _CLEAR_RATIO else "mirrors"


class _Lead(NamedTuple):
    """How one recommender does against another on one metric."""

    better: bool
    as_good: bool


def choose(
    recommenders: Sequence[Recommender], pairs: Sequence[Pair], judged: Mapping[str, Judged]
) -> Choice | None:
    """Choose among the recommenders that have test data, if there is enough to compare them all."""
    tested = {each.name: each for each in recommenders if each.precision is not None}
    leads = _leads(tested, pairs)
    contenders = {name: each for name, each in tested.items() if any(name in key for key in leads)}
    if len(contenders) < 2 or len(leads) < len(contenders) * (len(contenders) - 1):
        return None
    top = max(contenders, key=lambda name: contenders[name].precision or 0)
    if np.count_nonzero(judged[top].outcome.hits) < FEWEST_USERS_WITH_HITS:
        return None
    tied = [top, *(name for name in contenders if name != top and leads[name, top][0].as_good)]
    # By their pairs, since evenness grows with the number of users that it is measured on.
    best = top
    for name in tied[1:]:
        best = name if leads[name, best][1].better else best

    def dominates(one: str, other: str) -> bool:
        if other in (one, best):
            return False
        both = leads[one, other]
        return any(each.better for each in both) and all(each.as_good for each in both)

    points = [
        _point(judged[name], [other for other in contenders if dominates(other, name)])
        for name in contenders
    ]
    return Choice(best=best, as_precise=tuple(tied), points=tuple(points))


def _leads(
    tested: Mapping[str, Recommender], pairs: Sequence[Pair]
) -> dict[tuple[str, str], tuple[_Lead, _Lead]]:
    """Return how each recommender does against each other one, on precision and on evenness."""

    def lead(low: float, high: float, others_value: float | None) -> _Lead:
        return _Lead(low > 0, high >= 0 and low >= -_WIDEST_TIE * (others_value or 0))

    leads = {}
    for pair in pairs:
        precision, evenness = pair.precision, pair.evenness
        if precision and evenness:
            first, second = tested[pair.first], tested[pair.second]
            leads[pair.second, pair.first] = (
                lead(precision.low, precision.high, first.precision),
                lead(evenness.low, evenness.high, first.evenness),
            )
            leads[pair.first, pair.second] = (
                lead(-precision.high, -precision.low, second.precision),
                lead(-evenness.high, -evenness.low, second.evenness),
            )
    return leads


def _point(judged: Judged, dominated_by: Sequence[str]) -> Point:
    """Return a recommender's own figures, as differences from nothing."""
    precisions = judged.per_user["precision"]
    left_out = judged.evenness_of(np.arange(judged.outcome.users))
    assert left_out is not None
    precision = paired_interval(np.zeros_like(precisions), precisions, seed=judged.seed)
    evenness = evenness_interval(np.zeros_like(left_out), left_out)
    return Point(
        name=judged.name,
        precision=precision.difference,
        precision_interval=(precision.low, precision.high),
        evenness=evenness.difference,
        evenness_interval=(max(evenness.low, 0), min(evenness.high, 1)),
        dominated_by=tuple(dominated_by),
    )
