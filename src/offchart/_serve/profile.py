"""What a recommender's scores are like, in a few signals that need no test data.

Each signal is one number for each request, so its mean can be compared between samples of any size.
"""

from collections.abc import Set
from functools import cached_property
from math import log, log1p
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveInt

from offchart._data.records import Record
from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.chance_model import QuantileSizes
from offchart._fixes.rule import Rule

# Users or requests. More would not change a verdict.
MOST_SAMPLED = 4000
_MOST_FAVOURITES = 200


class SignalKind(NamedTuple):
    """One signal of drift.

    Attributes:
        unit: A "size" is averaged and compared as its logarithm.
        tolerance: How far its mean may move, beyond what sampling explains.
        retrained: The same for one model that was trained again, if it tells models apart.
        with_log: How much further it may move for each share of the log that has changed.
        may_fall: Whether only a rise is drift.
    """

    heading: str
    meaning: str
    unit: Literal["size", "share", "number"]
    tolerance: float = 0.0
    retrained: float | None = None
    with_log: float = 0.0
    may_fall: bool = False


# In the order in which a change in one explains a change in the others.
SIGNALS = {
    "users": SignalKind("Users", "The number of users with a candidate.", "size"),
    "age": SignalKind("Age in days", "From the end of its tuning data to that of the log.", "size"),
    "depth": SignalKind(
        "Candidates",
        "The usual number of candidates in a request, up to the policy's depth.",
        "size",
        log(1.15),
        with_log=1.0,
    ),
    "level": SignalKind(
        "Level of scores",
        "How far from 0 scores end: a request's 100th, as a share of it and the best together.",
        "number",
        0.03,
        retrained=0.06,
    ),
    "shape": SignalKind(
        "Shape of scores",
        "How far a plain list lies below its best score, as a share of the way down to the 100th.",
        "share",
        0.03,
        retrained=0.06,
    ),
    "scale": SignalKind(
        "Scale of scores",
        "The usual distance from a request's best score to its 100th.",
        "size",
        log(1.15),
    ),
    "spread": SignalKind(
        "Spread of scores",
        "The same distance among the quantiles of all scores, which no rescaling changes.",
        "size",
        log(1.1),
        retrained=log(1.2),
    ),
    "popularity": SignalKind(
        "Popularity",
        "The share of the log that goes to items less popular than a usual one of a plain list.",
        "share",
        0.02,
        retrained=0.02,
        with_log=0.35,
    ),
    "new_items": SignalKind(
        "New items",
        "The share of candidates that the policy does not know.",
        "share",
        0.05,
        may_fall=True,
    ),
    "favourites": SignalKind(
        "Favourites, without the policy",
        "The share of slots that go to the items that the recommender used to list most.",
        "share",
        0.04,
        retrained=0.12,
    ),
    # These two are taken of the users whom the rule was fitted on. In a large catalogue, others
    # get more of the items that it knows little of.
    "exposure": SignalKind(
        "Favourites, with the policy",
        "The share of slots that those items keep under the policy.",
        "share",
        0.07,
    ),
    "reach": SignalKind(
        "Reach",
        "The usual rank, in the recommender's own order, of the items that the policy lists.",
        "size",
        log(1.5),
    ),
    "fallbacks": SignalKind(
        "Plain lists",
        "The share of requests so unlike those that it was fitted on that they keep their order.",
        "share",
        0.05,
        may_fall=True,
    ),
}


class Moments(Record):
    """The mean, the standard deviation and the median of a signal over requests."""

    mean: float
    deviation: NonNegativeFloat
    median: float | None = None


class LogExtent(Record):
    """A log's number of pairs and, where it has times, its first and last in Unix seconds."""

    pairs: PositiveInt
    times: tuple[float, float] | None = None

    def changed_since(self, earlier: "LogExtent") -> float:
        """Return about what share of it is new, whether it has grown or is a moving window."""
        share = abs(log(self.pairs / earlier.pairs))
        if self.times and earlier.times and (span := self.times[1] - self.times[0]):
            share = max(share, abs(self.times[1] - earlier.times[1]) / span)
        return min(share, 1.0)


class Sample(Record):
    """The signals of some requests, and the extent of the log if there was one."""

    requests: PositiveInt
    signals: dict[str, Moments]
    log: LogExtent | None = None


class Profile(Record):
    """The scores that a policy was fitted on.

    Attributes:
        favourites: The rows of the table whose items the recommender listed most often.
        served: The signals of candidates as they are ranked, without the items that a user has.
        exported: The same of the export as it was given, if it held such items.
        users: How many users had a candidate.
        fingerprint: A number that only the very same candidates give, however they are rescaled.
    """

    favourites: tuple[int, ...]
    served: Sample
    exported: Sample | None = None
    users: PositiveInt
    fingerprint: float | None = None

    @cached_property
    def favourite_set(self) -> frozenset[int]:
        """The favourites, to look one up."""
        return frozenset(self.favourites)


class Requests(NamedTuple):
    """Requests that each have a candidate, in rows of a policy's table.

    Attributes:
        new: Whether each candidate is unknown to the policy.
        popularity: That of each candidate, as the signal has it, where there is a `log`.
    """

    candidates: Candidates
    new: NDArray[np.bool_]
    popularity: Values | None = None
    log: LogExtent | None = None


def favourites_of(candidates: Candidates, n: int) -> tuple[int, ...]:
    """Return the fewest items that fill half of the plain lists, up to a limit."""
    listed = candidates.items[:, :n]
    slots = np.bincount(listed[listed >= 0])
    order = np.argsort(-slots, kind="stable")
    enough = np.searchsorted(np.cumsum(slots[order]), slots.sum() / 2) + 1
    return tuple(sorted(order[: min(enough, _MOST_FAVOURITES)].tolist()))


def signals_of_scores(candidates: Candidates, n: int) -> dict[str, Values]:
    """Return the signals that need no policy, for each request. NaN is none."""
    items, scores = candidates.top
    best, gaps = scores[:, 0], candidates.gaps()
    # A request whose scores are all equal has no scale or shape.
    gaps = np.where(gaps > 0, gaps, np.nan)
    sizes = QuantileSizes.of_sample(candidates).of
    return {
        "depth": np.log(candidates.counts),
        "level": (best - gaps) / (np.abs(best) + np.abs(best - gaps)),
        "shape": _mean_of_list(items, best[:, None] - scores[:, :n]) / gaps,
        "scale": np.log(gaps),
        "spread": np.log(sizes(best) - sizes(best - candidates.gaps()) + 0.05),
    }


def signals_of(
    requests: Requests, rule: Rule, favourites: tuple[int, ...], n: int
) -> dict[str, Values]:
    """Return every signal for each request."""
    candidates = requests.candidates
    items, present = candidates.items, candidates.items >= 0
    values, plain = rule.new_scores(candidates)
    chosen = np.argsort(np.where(present, -values, np.inf), axis=1, kind="stable")[:, :n]
    listed = np.take_along_axis(items, chosen, axis=1)
    signals = signals_of_scores(candidates, n) | {
        "new_items": (requests.new & present).sum(axis=1) / candidates.counts,
        "favourites": _mean_of_list(items, np.isin(items[:, :n], favourites)),
        "exposure": _mean_of_list(items, np.isin(listed, favourites)),
        "reach": _mean_of_list(items, np.log(chosen + 1.0)),
        "fallbacks": plain.astype(np.float64),
    }
    if requests.popularity is not None:
        signals["popularity"] = _mean_of_list(items, requests.popularity[:, :n])
    return signals


def signals_of_one(
    request: Candidates, rule: Rule, favourites: Set[int], n: int
) -> dict[str, float]:
    """Return three of those for a single request, quickly enough for a server."""
    request = request.first(rule.depth and max(rule.depth, n))
    chosen = (-rule.values(request)[0]).argsort(kind="stable")[:n].tolist()
    items, scores = request.items[0, :n].tolist(), request.scores[0, :n].tolist()
    signals = {
        "favourites": sum(map(favourites.__contains__, items)) / len(items),
        "reach": sum(map(log1p, chosen)) / len(items),
    }
    if (gap := request.gaps().item()) > 0:
        signals["shape"] = (scores[0] - sum(scores) / len(items)) / gap
    return signals


def summarised(
    signals: dict[str, Values], rows: NDArray[np.bool_] | None = None, log: LogExtent | None = None
) -> Sample:
    """Return the moments of each signal over some of the requests, or all."""
    chosen = {name: each if rows is None else each[rows] for name, each in signals.items()}
    known = {name: each[~np.isnan(each)] for name, each in chosen.items()}
    moments = {
        name: Moments(mean=each.mean(), deviation=each.std(), median=np.median(each))
        for name, each in known.items()
        if len(each)
    }
    return Sample(requests=len(chosen["depth"]), signals=moments, log=log)


def _mean_of_list(items: NDArray[np.int32], by_slot: Values | NDArray[np.bool_]) -> Values:
    in_list = items[:, : by_slot.shape[1]] >= 0
    return np.asarray((by_slot * in_list).sum(axis=1) / in_list.sum(axis=1))
