"""Tell the requests that are unlike those a rule was fitted on.

A rule's numbers mean something only for scores of one scale and shape. So a policy keeps the range
of a few traits of its requests, and leaves any request outside them in the recommender's order.
"""

from collections.abc import Collection, Sequence
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt

from offchart._data.records import Record
from offchart._fixes.candidates import GAP_DEPTH, Candidates, Values
from offchart._fixes.sql import BY_USER, Steps, literal, lowest_of

_TENTH = 10
_NEARLY_ZERO = 1e-300
# The share of ordinary requests that may lie past one end of one range.
_STRAYS = 3e-4
_TAIL_SHARE, _FEWEST_IN_TAIL = 0.05, 10
# What a rule's blindness to the scores' scale or level makes harmless.
_MOVED_BY = {"scale": {"best", "gap"}, "level": {"best", "level"}}


class Guard(Record):
    """The range of each trait, over a request's first `depth` candidates. None is no limit.

    The traits are `count`; the `best` score; the `gap` from it to the last; the `level` of the last
    score, as a share of both their sizes; and `shape`, the first ten's share of the gap.
    """

    depth: PositiveInt = GAP_DEPTH
    ranges: dict[str, tuple[float | None, float | None]]

    def unlike(self, candidates: Candidates) -> NDArray[np.bool_]:
        """Return whether each request is outside any range."""
        traits, outside = _traits(candidates, self.depth), False
        for name, (low, high) in self.ranges.items():
            if low is not None:
                outside = outside | (traits[name] < low)
            if high is not None:
                outside = outside | (traits[name] > high)
        return np.full(len(candidates), outside)

    def sql(self) -> Steps:
        """Return the same as SQL, ending in the column `fallback`, which is 1 or 0."""
        gap, least = "(top_score - last_score)", literal(_NEARLY_ZERO)
        traits = {
            "count": "offers",
            "best": "top_score",
            "gap": gap,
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


def fit_guard(samples: Sequence[Candidates], depth: int | None, blind_to: Collection[str]) -> Guard:
    """Return the ranges that hold nearly all requests like those of each sample."""
    depth = min(depth or GAP_DEPTH, GAP_DEPTH)
    filled = [each.only(each.counts > 0) for each in samples if each.counts.any()]
    found = [_traits(each, depth) for each in filled]
    ranges: dict[str, tuple[float | None, float | None]] = {}
    for name in found[0] if found else ():
        if not any(name in _MOVED_BY[each] for each in blind_to):
            lows, highs = zip(*(_range(np.atleast_1d(each[name])) for each in found), strict=True)
            low, high = min(lows), max(highs)
            # Leaving out what a user has seen shortens a request, and harms nothing.
            ranges[name] = (low / 2, None) if name == "count" else (low, high)
    return Guard(depth=depth, ranges=ranges)


def _traits(candidates: Candidates, depth: int) -> dict[str, Any]:
    """Return arrays, or for a single request plain numbers, which are many times quicker."""
    scores = candidates.scores
    count: Any
    best: Any
    tenth: Any
    last: Any
    if len(candidates) == 1:
        count = min(candidates.counts.item(), depth)
        best, tenth, last = map(scores.item, (0, min(_TENTH, count) - 1, count - 1))
    else:
        count = np.minimum(candidates.counts, depth)
        best, tenth, last = (
            candidates.at_place(scores, at) for at in (1, min(_TENTH, depth), depth)
        )
    return {
        "count": count,
        "best": best,
        "gap": best - last,
        "level": last / (abs(best) + abs(last) + _NEARLY_ZERO),
        "shape": (best - tenth) / (best - last + _NEARLY_ZERO),
    }


def _range(values: Values) -> tuple[float, float]:
    """Return ends that about `_STRAYS` of further values pass. Positive values count as ratios."""
    by_ratio = bool((values > 0).all())
    ordered = np.sort(np.log(values) if by_ratio else values)
    ends = np.array([-_upper_end(-ordered[::-1]), _upper_end(ordered)])
    low, high = np.exp(ends.clip(-690, 690)) if by_ratio else ends
    slack = 1e-6 * max(abs(low), abs(ordered[len(ordered) // 2]) * (not by_ratio))
    return float(low - slack), float(high + max(slack, 1e-6 * abs(high)))


def _upper_end(ordered: Values) -> float:
    """Extend the largest values as an exponential tail. The last thousandth may be faulty."""
    kept = ordered[: len(ordered) - len(ordered) // 1000]
    tail = kept[-max(round(_TAIL_SHARE * len(kept)), _FEWEST_IN_TAIL) - 1 :]
    excess = float((tail[1:] - tail[0]).mean()) if len(tail) > 1 else 0.0
    return max(float(tail[0]) + excess * log(len(tail) / len(kept) / _STRAYS), float(tail[-1]))
