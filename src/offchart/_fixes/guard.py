"""Tell the requests that are unlike those a rule was fitted on.

A rule's numbers mean something only for scores of one scale and shape. So a policy keeps the range
of a few traits of its requests, and leaves any request outside them in the recommender's order.
"""

from collections.abc import Collection, Sequence
from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from offchart._data.records import Record
from offchart._fixes.candidates import GAP_DEPTH, Candidates
from offchart._fixes.sql import BY_USER, Steps, literal, lowest_of

Trait = Literal["count", "best", "gap", "full_gap", "level", "shape"]

_FOLLOWED: tuple[Trait, ...] = "best", "gap", "level", "shape"
_TENTH = 10
_NEARLY_ZERO = 1e-300
# A few users, such as those with one rare item, have scores like no one else's. Ranges that held
# them too would let nearly anything through. So up to this share of requests is left out, where
# they lie so many deviations from the median.
_MOST_STRAYS, _STRAY_DEVIATIONS = 0.005, 4.0
# More may be left out where they lie this far, as the scores of users whom a model does not know.
_MOST_FAR_STRAYS, _FAR_DEVIATIONS = 0.009, 20.0
# A range ends this many deviations past the last request, or more in a small sample.
_LEAST_ROOM, _ROOM_FOR_ONE = 0.4, 15.0
# Scores that are too small do the most harm. So a range's low end rises until no request would
# stay inside at this share of its scale, or until that share of all requests is outside.
_SHRUNK, _MOST_OUTSIDE = 1 / 50, 0.004
# What a rule's blindness to the scores' scale or level makes harmless.
_MOVED_BY = {"scale": {"best", "gap"}, "level": {"best", "level"}}


class Guard(Record):
    """The range of each trait, over a request's first `depth` candidates. None is no limit.

    The traits are `count`; the `best` score; the `gap` from it to the last; the `level` of the last
    score, as a share of both their sizes; `shape`, the first ten's share of the gap; and
    `full_gap`, the gap of a request with `depth` candidates, unless their scores are all equal.

    Attributes:
        quartiles: Those of the traits, by which a server tells that all its traffic has moved.
    """

    depth: PositiveInt = GAP_DEPTH
    ranges: dict[Trait, tuple[float | None, float | None]]
    quartiles: dict[Trait, tuple[float, float, float]] = Field(default_factory=dict)

    def unlike(self, candidates: Candidates) -> NDArray[np.bool_]:
        """Return whether each request is outside any range."""
        traits, outside = _traits(candidates, self.depth), False
        for name, (low, high) in self.ranges.items():
            if low is not None:
                outside = outside | (traits[name] < low)
            if high is not None:
                outside = outside | (traits[name] > high)
        return np.full(len(candidates), outside)

    def sides(self, request: Candidates) -> dict[str, int]:
        """Return each trait's place for one request: from -2, the lowest quarter, to 2."""
        traits = _traits(request, self.depth)
        return {
            name: (x > middle) + (x > high) - (x < middle) - (x < low)
            for name, (low, middle, high) in self.quartiles.items()
            for x in [traits[name]]
        }

    def sql(self) -> Steps:
        """Return the same as SQL, ending in the column `fallback`, which is 1 or 0."""
        gap, least = "(top_score - last_score)", literal(_NEARLY_ZERO)
        traits = {
            "count": "offers",
            "best": "top_score",
            "gap": gap,
            "full_gap": f"CASE WHEN offers = {self.depth} AND {gap} > 0 THEN {gap} END",
            "level": f"last_score / (ABS(top_score) + ABS(last_score) + {least})",
            "shape": f"(top_score - tenth_score) / ({gap} + {least})",
        }
        outside = [
            f"{traits[name]} {sign} {literal(end)}"
            for name, ends in self.ranges.items()
            for sign, end in zip("<>", ends, strict=True)
            if end is not None
        ]
        parts = {
            "offers": f"COUNT(CASE WHEN place <= {self.depth} THEN 1 END) {BY_USER}",
            "top_score": f"MAX(score) {BY_USER}",
            "tenth_score": lowest_of("score", min(_TENTH, self.depth)),
            "last_score": lowest_of("score", self.depth),
        }
        test = "\n            OR ".join(outside) or "1 = 0"
        return [parts, {"fallback": f"CASE WHEN {test} THEN 1 ELSE 0 END"}]


def fit_guard(
    samples: Sequence[Candidates],
    depth: int | None,
    blind_to: Collection[str],
    *,
    strays: bool = True,
) -> Guard:
    """Return the ranges that hold requests like those of each sample, but for a few `strays`."""
    depth = min(depth or GAP_DEPTH, GAP_DEPTH)
    blind = {name for each in blind_to for name in _MOVED_BY[each]}
    filled = [each.only(each.counts > 0) for each in samples if each.counts.any()]
    found = [_ranges(_traits(each, depth), blind, strays=strays) for each in filled]
    ranges: dict[Any, tuple[float | None, float | None]] = {
        name: (min(each[name][0] for each in found), max(each[name][1] for each in found))
        for name in (found[0] if found else ())
    }
    if found:  # Leaving out what a user has seen shortens a request, and harms nothing.
        fewest = min(np.quantile(each.counts, _MOST_STRAYS / 5) for each in filled)
        ranges["count"] = min(float(fewest), depth) / 2, None
    if found and strays and "scale" not in blind_to:
        name = "best" if "best" in ranges else "full_gap"
        wide, (low, high) = Guard(depth=depth, ranges=ranges), ranges.get(name, ranges["gap"])
        least = min(_least(wide, each, name) for each in filled)
        if least > max(low or 0, 0):
            ranges[name] = least, high
    traits = _traits(filled[-1], depth) if filled else {}
    quartiles = {x: np.quantile(traits[x], [0.25, 0.5, 0.75]).tolist() for x in _FOLLOWED if traits}
    return Guard(depth=depth, ranges=ranges, quartiles=quartiles)


def _least(guard: Guard, sample: Candidates, name: str) -> float:
    """Return how far the low end of a trait's range should rise, to tell shrunk scores."""
    outside = guard.unlike(sample)
    values = np.atleast_1d(_traits(sample, guard.depth)[name])[~outside]
    values = np.sort(values[np.isfinite(values)])
    spare = int(_MOST_OUTSIDE * len(sample)) - np.count_nonzero(outside) - 1
    if not 0 <= spare < len(values):
        return 0.0
    # Just under a request's own value, which a query may read with other rounding.
    return float(min(values[spare] * 0.999, values[-1] * _SHRUNK))


def _traits(candidates: Candidates, depth: int) -> dict[str, Any]:
    """Return arrays, or for a single request plain numbers, which are many times quicker."""
    scores = candidates.scores
    count: Any
    best: Any
    tenth: Any
    full_gap: Any
    last: Any
    if len(candidates) == 1:
        count = min(candidates.counts.item(), depth)
        best, tenth, last = map(scores.item, (0, min(_TENTH, count) - 1, count - 1))
        full_gap = best - last if count == depth and best > last else np.nan
    else:
        count = np.minimum(candidates.counts, depth)
        best, tenth, last = (
            candidates.at_place(scores, at) for at in (1, min(_TENTH, depth), depth)
        )
        full_gap = np.where((count == depth) & (best > last), best - last, np.nan)
    return {
        "count": count,
        "best": best,
        "gap": best - last,
        "full_gap": full_gap,
        "level": last / (abs(best) + abs(last) + _NEARLY_ZERO),
        "shape": (best - tenth) / (best - last + _NEARLY_ZERO),
    }


def _ranges(
    traits: dict[str, Any], blind: set[str], *, strays: bool
) -> dict[str, tuple[float, float]]:
    """Return the range of each trait of the scores. One that is never negative counts in ratios."""
    names = [name for name in traits if name not in {"count", "full_gap", *blind}]
    values = np.array([np.atleast_1d(traits[name]) for name in names], np.float64)
    by_ratio = np.isin(names, ["best", "gap"]) & (np.quantile(values, _MOST_STRAYS, axis=1) > 0)
    values[by_ratio] = np.log(np.maximum(values[by_ratio], _NEARLY_ZERO))
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], axis=1, keepdims=True)
    # The two sides of a trait may differ. 1.28 deviations lie between those quantiles.
    below, above = (
        np.maximum(x / 1.28, 1e-6 * np.abs(middle) + 1e-12) for x in (middle - low, high - middle)
    )
    distances = np.maximum((middle - values) / below, (values - middle) / above).max(axis=0)
    near, far = (
        max(np.sort(distances)[-1 - int(strays * share * len(distances))], least)
        for share, least in ((_MOST_STRAYS, _STRAY_DEVIATIONS), (_MOST_FAR_STRAYS, _FAR_DEVIATIONS))
    )
    usual = values[:, distances <= min(near, far)]
    room = max(_LEAST_ROOM, _ROOM_FOR_ONE / sqrt(len(distances)))
    ends = np.column_stack(
        [usual.min(axis=1) - room * below[:, 0], usual.max(axis=1) + room * above[:, 0]]
    )
    ends[by_ratio] = np.exp(ends[by_ratio].clip(-690, 690))
    return {name: (low, high) for name, (low, high) in zip(names, ends.tolist(), strict=True)}
