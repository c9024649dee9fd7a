"""Sweep the families of fixes, and look closer where each one crosses the budget."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.groups import group_exposure
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import measure
from offchart._fix.tune.result import Point, aim, within
from offchart._inputs.groups import Grouping
from offchart._ranking.ranker import Ranker
from offchart._rerankers.prices import Prices
from offchart._rerankers.protocol import Fix, families_of, ships
from offchart._rerankers.spec import FIXES, knob_of, turned

_STEPS = 0.1, 0.02, 0.004


def families_for(ranker: Ranker, by: str | None = None, items: Any = None) -> dict[str, Fix]:
    """Return each family that applies to a scorer, at no strength, with its name in reports."""
    families = {
        name: fix for kind in FIXES.values() for name, fix in families_of(kind, ranker).items()
    }
    return families | {"prices": Prices(0.0, by=by, items=items if by else None)}


class Frontier:
    """The settings tried on one recommender. Only the hits of `choosing` users steer the search.

    Attributes:
        plain: The outcome with no fix.
        fixes: The fix of each point, by its SPEC.
    """

    def __init__(
        self,
        judge: Judge,
        ranker: Ranker,
        choosing: NDArray[np.bool_],
        owners: Grouping | None = None,
    ) -> None:
        self._judge, self._ranker, self._choosing, self._owners = judge, ranker, choosing, owners
        (self.plain,) = evaluate(judge, ranker)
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
            outcomes = (
                evaluate(self._judge, self._ranker, [fix for _, fix in trials]) if trials else []
            )
            for (name, fix), outcome in zip(trials, outcomes, strict=True):
                self.points.append(self._point(name, fix, outcome))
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

    def _point(self, family: str, fix: Fix, outcome: Outcome) -> Point:
        self.fixes[str(fix)] = fix
        grouped = None if self._owners is None else group_exposure(self._owners, outcome)
        return Point(
            **dict(measure(str(fix), outcome)),
            fix=str(fix),
            family=family,
            knob=knob_of(fix),
            batch_only=not ships(fix),
            choosing_change=outcome.hits[self._choosing].sum() / self._plain_hits - 1,
            group_evenness=None if grouped is None else grouped.evenness,
        )


def best_of(points: Sequence[Point], max_loss: float) -> Point | None:
    """Return the most even of the points within the budget; of equals, the most precise."""
    allowed = (point for point in points if within(point, max_loss))
    return max(allowed, key=lambda point: (aim(point), point.choosing_change), default=None)
