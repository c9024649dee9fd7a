"""Sweep the families of fixes, and look closer where each one crosses the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._evaluate.exposure import evenness
from offchart._evaluate.judge import Judge, Tally
from offchart._fix.tune.result import Point, aim, within
from offchart._ranking.ranker import Ranker
from offchart._rerankers.bayes import Bayes, check_signs
from offchart._rerankers.calibrated import Calibrated
from offchart._rerankers.exclusivity import Exclusivity
from offchart._rerankers.novelty import Novelty
from offchart._rerankers.prices import Prices
from offchart._rerankers.protocol import Fix
from offchart._rerankers.spec import knob_of, turned
from offchart._rerankers.threshold import Threshold
from offchart._rerankers.xquad import XQuad

_STEPS = 0.1, 0.02, 0.004


def families_for(ranker: Ranker, by: str | None = None, items: Any = None) -> dict[str, Fix]:
    """Return each family that applies to a scorer, at no strength, with its name in reports."""
    families: dict[str, Fix] = {"prices": Prices(0.0, by=by, items=items if by else None)}
    try:
        check_signs(ranker, Bayes(0.0))
    except InputError:
        families["bayes, softmax"] = Bayes(0.0, transform="softmax")
        families["bayes, sigmoid"] = Bayes(0.0, transform="sigmoid")
        ranker.notes.append(
            "Many scores are negative, so Bayes was tried on their softmax and their sigmoid, and "
            "exclusivity was not tried."
        )
    else:
        families["bayes"] = Bayes(0.0)
        families["exclusivity, power"] = Exclusivity(0.0)
        families["exclusivity, cutoff"] = Exclusivity(0.0, form="cutoff")
    rivals = Novelty(0.0), Threshold(0.0), XQuad(0.0), Calibrated(0.0)
    return families | {each._name: each for each in rivals}


def is_batch_only(fix: Fix) -> bool:
    """Return whether a fix needs more than one number for each item."""
    return not (isinstance(fix, Prices | Bayes) or getattr(fix, "form", None) == "power")


class Frontier:
    """The settings tried on one recommender. Only the hits of `choosing` users steer the search.

    Attributes:
        plain: The tally with no fix.
        fixes: The fix of each point, by its SPEC.
    """

    def __init__(
        self,
        judge: Judge,
        ranker: Ranker,
        choosing: NDArray[np.bool_],
        owners: NDArray[np.intp] | None = None,
    ) -> None:
        self._judge, self._ranker, self._choosing, self._owners = judge, ranker, choosing, owners
        (self.plain,) = judge.evaluate(ranker)
        self._plain_hits = int(self.plain.hits[choosing].sum())
        self.points: list[Point] = []
        self.fixes: dict[str, Fix] = {}

    def sweep(self, families: Mapping[str, Fix], max_loss: float) -> None:
        """Try each knob in tenths, then twice in finer steps around the best within the budget."""
        name, first = next(iter(families.items()))
        self.points.append(self._point(name, first, self.plain))
        for step in _STEPS:
            trials = [
                (name, turned(fix, knob))
                for name, fix in families.items()
                for knob in self._next_knobs(name, step, max_loss)
            ]
            tallies = (
                self._judge.evaluate(self._ranker, [fix for _, fix in trials]) if trials else []
            )
            for (name, fix), tally in zip(trials, tallies, strict=True):
                self.points.append(self._point(name, fix, tally))
        self.points.sort(key=lambda point: (list(families).index(point.family), point.knob))

    def _next_knobs(self, family: str, step: float, max_loss: float) -> list[float]:
        if step == _STEPS[0]:
            return [step * at for at in range(1, round(1 / step) + 1)]
        tried = [point for point in self.points if point.family == family]
        best = best_of(tried, max_loss)
        start = best.knob if best else 0.0
        beyond = min(
            (each for each in tried if each.knob > start), key=lambda each: each.knob, default=None
        )
        if beyond is None or within(beyond, max_loss):
            return []
        return [start + step * at for at in range(1, round((beyond.knob - start) / step))][:4]

    def _point(self, family: str, fix: Fix, tally: Tally) -> Point:
        self.fixes[str(fix)] = fix
        grouped = None if self._owners is None else np.bincount(self._owners, tally.slots)
        return Point(
            **dict(self._judge.metrics(str(fix), tally)),
            fix=str(fix),
            family=family,
            knob=knob_of(fix),
            batch_only=is_batch_only(fix),
            choosing_change=tally.hits[self._choosing].sum() / self._plain_hits - 1,
            group_evenness=None if grouped is None else evenness(grouped),
        )


def best_of(points: Sequence[Point], max_loss: float) -> Point | None:
    """Return the most even of the points within the budget; of equals, the most precise."""
    allowed = (point for point in points if within(point, max_loss))
    return max(allowed, key=lambda point: (aim(point), point.choosing_change), default=None)
