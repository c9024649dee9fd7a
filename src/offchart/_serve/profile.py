"""What a recommender's scores are like, in a few numbers that need no test data.

Each signal is one number for each request, so its mean can be compared between samples of any size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveInt

from offchart._data.records import Record
from offchart._fixes.candidates import score_gaps
from offchart._fixes.protocol import Top

# Users or requests. More would not change a verdict.
MOST_SAMPLED = 4000
_MOST_FAVOURITES = 200


class Spread(Record):
    """The mean and the standard deviation of a signal over requests."""

    mean: float
    deviation: NonNegativeFloat


class Sample(Record):
    """The signals of some requests."""

    requests: PositiveInt
    signals: dict[str, Spread]


class Profile(Record):
    """The scores that a policy was fitted on.

    Attributes:
        favourites: The rows of the table whose items the recommender listed most often.
        served: The signals of candidates as they are ranked, without the items that a user has.
        exported: The same of the export as it was given, if it held such items.
    """

    favourites: tuple[int, ...]
    served: Sample
    exported: Sample | None = None


class Ranked(NamedTuple):
    """Requests in rows of a policy's table, with the new score that it gives each candidate.

    Attributes:
        new: Whether each candidate is unknown to the policy.
    """

    candidates: Top
    values: NDArray[np.float64]
    new: NDArray[np.bool_]

    def at(self, rows: slice | NDArray[np.bool_]) -> "Ranked":
        """Return some of the requests."""
        candidates = Top(self.candidates.items[rows], self.candidates.scores[rows])
        return Ranked(candidates, self.values[rows], self.new[rows])


def favourites_of(candidates: Top, n: int) -> tuple[int, ...]:
    """Return the fewest items that fill half of the plain lists, up to a limit."""
    listed = candidates.items[:, :n]
    slots = np.bincount(listed[listed >= 0])
    order = np.argsort(-slots, kind="stable")
    enough = np.searchsorted(np.cumsum(slots[order]), slots.sum() / 2) + 1
    return tuple(sorted(order[: min(enough, _MOST_FAVOURITES)].tolist()))


def sample_of(ranked: Ranked, favourites: tuple[int, ...], n: int) -> Sample:
    """Return the signals of requests that each have a candidate."""
    items, scores = ranked.candidates
    present, best, gaps = items >= 0, scores[:, 0], score_gaps(ranked.candidates)
    sizes = present.sum(axis=1)
    lengths = np.minimum(sizes, n)
    in_list = np.arange(min(n, items.shape[1])) < lengths[:, None]
    chosen = np.argsort(np.where(present, -ranked.values, np.inf), axis=1, kind="stable")[:, :n]
    plain, listed = items[:, :n], np.take_along_axis(items, chosen, axis=1)

    def mean_of_list(by_slot: NDArray[np.float64] | NDArray[np.bool_]) -> NDArray[np.float64]:
        return np.asarray((by_slot * in_list).sum(axis=1) / lengths)

    # A request whose scores are all equal has no scale or shape. Where all are so, there is none.
    varied = gaps > 0
    low, gaps = (best - gaps)[varied], gaps[varied]
    signals = {
        "scale": np.log(gaps),
        "level": low / (np.abs(best[varied]) + np.abs(low)),
        "shape": mean_of_list(best[:, None] - scores[:, :n])[varied] / gaps,
        "depth": np.log(sizes),
        "new_items": (ranked.new & present).sum(axis=1) / sizes,
        "favourites": mean_of_list(np.isin(plain, favourites)),
        "exposure": mean_of_list(np.isin(listed, favourites)),
        "reach": mean_of_list(np.log(chosen + 1.0)),
    }
    spreads = {
        name: Spread(mean=each.mean(), deviation=each.std())
        for name, each in signals.items()
        if len(each)
    }
    return Sample(requests=len(items), signals=spreads)
