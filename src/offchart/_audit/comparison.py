"""Compare recommenders in pairs, user by user, and choose among them.

Nothing here depends on the order in which they were given, but which of a pair comes first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import option
from offchart._base.words import counted
from offchart._data.records import Record
from offchart._evaluate.intervals.bootstrap import t_interval
from offchart._evaluate.intervals.evenness import evenness_interval, evenness_left_out
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import Interval

UserRows = NDArray[np.intp]  # users, as their rows of the test log, in rising order

PAIRED_METRICS = "precision", "evenness", "recall", "ndcg", "epc"
ALPHA = 0.05  # the chance that any pair's interval of a metric misses

_LEAST_OVERLAP = 0.5
_FEWEST_USERS_WITH_HITS = 30
# An interval that spans 0 shows a tie only if it also rules out a shortfall of this size.
_WIDEST_TIE = 0.1


class Pair(Record):
    """The second recommender's metrics less the first's, on the users that both were judged on.

    Attributes:
        confidence: The level of each interval. It rises with the number of pairs, so that a
            metric's intervals hold for all of them at once at 95%.
    """

    first: str
    second: str
    users: int
    confidence: float = 1 - ALPHA
    precision: Interval | None = None
    evenness: Interval | None = None
    recall: Interval | None = None
    ndcg: Interval | None = None
    epc: Interval | None = None

    def with_second(self, name: str) -> "Pair":
        """Return the pair as one of its two recommenders less the other."""
        if name == self.second:
            return self
        negated = {
            key: Interval(difference=-found.difference, low=-found.high, high=-found.low)
            for key in PAIRED_METRICS
            if (found := getattr(self, key))
        }
        return self.model_copy(update={"first": self.second, "second": self.first, **negated})


class Contender(Record):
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
        not_beaten: Those that `best` was not shown to beat. It is a winner only if there are none.
        as_precise: The most precise recommender, and then those that tie with it.
        lead: `best` less the most precise of the others.
        points: Each contender. It is dominated by any that is clearly better on precision or on
            evenness, and as good on the other.
    """

    best: str
    not_beaten: tuple[str, ...]
    as_precise: tuple[str, ...]
    lead: Pair
    points: tuple[Contender, ...]


@dataclass(frozen=True)
class Judged:
    """What is kept of a recommender once its model is gone.

    Attributes:
        outcome: That of its plain lists, which it has kept.
        covered: The judged users whom it knows.
    """

    name: str
    outcome: Outcome
    covered: UserRows
    seed: int
    _jackknives: dict[bytes, NDArray[np.float64] | None] = field(default_factory=dict)

    @property
    def rows(self) -> UserRows:
        """The judged users."""
        return self.outcome.judge.rows

    @cached_property
    def _per_user(self) -> dict[str, NDArray[np.float64]]:
        tested = self.outcome.judge.test is not None
        return {
            key: per_user(self.outcome)
            for key in PAIRED_METRICS
            if (per_user := METRICS[key].per_user) and (tested or not METRICS[key].needs_test)
        }

    def values(self, rows: UserRows) -> dict[str, NDArray[np.float64]]:
        """Return some users' own values of the metrics that are means over users."""
        places = self.rows.searchsorted(rows)
        return {key: each[places] for key, each in self._per_user.items()}

    def jackknife(self, rows: UserRows) -> NDArray[np.float64] | None:
        """Return the evenness of some users' lists, and what its interval needs."""
        places = self.rows.searchsorted(rows)
        key = np.packbits(np.bincount(places, minlength=len(self.rows)) > 0).tobytes()
        if key not in self._jackknives:
            # In the order of the ids' hashes, so that the order of the log's rows changes nothing.
            places = places[np.argsort(self.outcome.judge.user_ids.tie_rank[places])]
            lists, items = self.outcome.lists[places], len(self.outcome.slots)
            self._jackknives[key] = evenness_left_out(lists, items, seed=self.seed)
        return self._jackknives[key]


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
    return sorted(apart)


def pairs(judged: Sequence[Judged]) -> tuple[Pair, ...]:
    """Return each pair of recommenders that were judged on the same data and share users."""
    shared = [(*both, rows) for both in combinations(judged, 2) if len(rows := _shared(*both))]
    return tuple(_pair(*each, ALPHA / len(shared)) for each in shared)


def choose(contenders: Sequence[Judged]) -> Choice | str:
    """Choose among two or more recommenders that have test data, or say why there is no choice."""
    hint = f"To compare them on the users that all cover, use {option('covered_users')}."
    judged = _common([each.rows for each in contenders])
    covered = _common([each.covered for each in contenders])
    if len(covered) < 2 or not all(len(_shared(*both)) for both in combinations(contenders, 2)):
        text = "Their lists are mostly for different users."
        return f"{text} {hint}" if 2 <= len(covered) < len(judged) else text
    choice = _choose_on(contenders, judged)
    if choice is None:
        return (
            "The test data is too small to tell them apart: that takes "
            f"{_FEWEST_USERS_WITH_HITS} users with a hit, and lists from each."
        )
    if len(covered) == len(judged):
        return choice
    on_covered = _choose_on(contenders, covered)
    if on_covered is None or on_covered.best != choice.best:
        lacking = counted(len(judged) - len(covered), "user")
        return f"The answer depends on {lacking} that not all of them have a list for. {hint}"
    # A lead counts only if it does not come from serving more users.
    not_beaten = sorted({*choice.not_beaten, *on_covered.not_beaten})
    return choice.model_copy(update={"not_beaten": tuple(not_beaten)})


def _common(rows: Sequence[UserRows]) -> UserRows:
    return reduce(lambda one, other: one[np.isin(one, other, kind="table")], rows)


def _shared(first: Judged, second: Judged) -> UserRows:
    """Return the users that both were judged on, or none if they cannot be compared on them.

    That takes the same data, two such users, and lists that are mostly for the same ones.
    """
    if first.outcome.judge.train is not second.outcome.judge.train:
        return first.rows[:0]
    rows = _common([first.rows, second.rows])
    one, other = (np.isin(rows, each.covered, kind="table") for each in (first, second))
    overlaps = len(rows) >= 2 and np.sum(one & other) >= _LEAST_OVERLAP * np.sum(one | other)
    return rows if overlaps else rows[:0]


def _pair(first: Judged, second: Judged, rows: UserRows, alpha: float) -> Pair:
    before, after = first.values(rows), second.values(rows)
    intervals = {key: t_interval(after[key] - before[key], alpha=alpha) for key in before}
    one, other = first.jackknife(rows), second.jackknife(rows)
    if one is not None and other is not None:
        intervals["evenness"] = evenness_interval(one, other, alpha=alpha)
    names = {"first": first.name, "second": second.name}
    return Pair(**names, users=len(rows), confidence=1 - alpha, **intervals)


def _choose_on(contenders: Sequence[Judged], rows: UserRows) -> Choice | None:
    points = []
    with_hits = 0
    for each in contenders:
        precisions, jackknife = each.values(rows)["precision"], each.jackknife(rows)
        if jackknife is None:
            return None
        with_hits = max(with_hits, int(np.count_nonzero(precisions)))
        precision = t_interval(precisions)
        evenness = evenness_interval(np.zeros_like(jackknife), jackknife)
        points.append(
            Contender(
                name=each.name,
                precision=precision.difference,
                precision_interval=(max(precision.low, 0), min(precision.high, 1)),
                evenness=evenness.difference,
                evenness_interval=(max(evenness.low, 0), min(evenness.high, 1)),
                dominated_by=(),
            )
        )
    if with_hits < _FEWEST_USERS_WITH_HITS:
        return None
    both = list(combinations(contenders, 2))
    return choice_among(points, [_pair(*each, rows, ALPHA / len(both)) for each in both])


class _Standing(NamedTuple):
    """How one recommender does against another on one metric."""

    better: bool
    as_good: bool


def choice_among(points: Sequence[Contender], every_pair: Sequence[Pair]) -> Choice:
    """Return the choice that follows from the contenders' figures and their pairs' intervals."""
    named = {each.name: each for each in points}
    leads = {
        (name, other): pair.with_second(name)
        for pair in every_pair
        for name, other in ((pair.first, pair.second), (pair.second, pair.first))
    }

    def standing(name: str, other: str, key: str) -> _Standing:
        lead = getattr(leads[name, other], key)
        shortfall = _WIDEST_TIE * getattr(named[other], key)
        return _Standing(lead.low > 0, lead.high >= 0 and lead.low >= -shortfall)

    def beats(name: str, other: str) -> bool:
        precision, evenness = (standing(name, other, key) for key in ("precision", "evenness"))
        return precision.better or (precision.as_good and evenness.better)

    def dominates(name: str, other: str) -> bool:
        both = [standing(name, other, key) for key in ("precision", "evenness")]
        return any(each.better for each in both) and all(each.as_good for each in both)

    # Equal numbers of hits can give means that differ in the last digit.
    top, *rest = ranked = sorted(
        named, key=lambda name: (-round(named[name].precision, 12), -named[name].evenness, name)
    )
    tied = [top, *(name for name in rest if standing(name, top, "precision").as_good)]
    best = next(
        name
        for name in tied
        if not any(standing(other, name, "evenness").better for other in tied if other != name)
    )
    others = [name for name in ranked if name != best]
    dominated_by = {
        name: tuple(other for other in sorted(named) if other != name and dominates(other, name))
        for name in others
    }
    return Choice(
        best=best,
        not_beaten=tuple(name for name in sorted(others) if not beats(best, name)),
        as_precise=tuple(tied),
        lead=leads[best, others[0]],
        points=tuple(
            each.model_copy(update={"dominated_by": dominated_by.get(each.name, ())})
            for each in points
        ),
    )
