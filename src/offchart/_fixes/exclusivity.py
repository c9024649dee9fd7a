"""Exclusivity, which Vargas & Castells (2014) propose in section 9.

Both forms sharpen the likelihood p(u|i) of eq. 14 and keep the prior. The likelihood is over the
users who have the item among their candidates.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import check_choice, check_count, check_fraction
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.bayes import check_signs, mostly_positive, weight_rule
from offchart._fixes.candidates import Top, Values, winners
from offchart._fixes.prices import MOST_FITTED_USERS
from offchart._fixes.protocol import Evidence, Fix
from offchart._fixes.rule import BatchRule, Fitted

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_USERS_PER_BLOCK = 4096


@dataclass(frozen=True)
class Exclusivity(Fix):
    """Keep each item for the users whom it suits best.

    Attributes:
        strength: From 0, no change, to 1.
        form: "power" raises the likelihood to `1 + 4 * strength`. "cutoff" keeps it for each item's
            best `users ** (1 - strength)` users alone.
        depth: The number of candidates for each user.
    """

    name: ClassVar[str] = "exclusivity"
    strength: float
    form: Literal["power", "cutoff"] = field(default="power", kw_only=True)
    depth: int = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("strength", self.strength)
        check_choice("form", self.form, ("power", "cutoff"))
        check_count("depth", self.depth)

    @property
    def ships(self) -> bool:
        return self.form == "power"

    @classmethod
    def families(cls, evidence: Evidence) -> Mapping[str, Self]:
        if not mostly_positive(evidence):
            return {}
        return {"exclusivity, power": cls(0.0), "exclusivity, cutoff": cls(0.0, form="cutoff")}

    def fit(self, evidence: Evidence) -> Fitted:
        from offchart._kernels.rivals import nth_largest

        if self.strength == 0:
            return None
        check_signs(evidence, self)
        candidates = evidence.sample(max(self.depth, evidence.n), MOST_FITTED_USERS).top
        if self.form == "power":
            power = 1 + 4 * float(self.strength)
            return weight_rule(_sharpened(candidates, len(evidence.item_ids), power), evidence)
        by_item = _positive(candidates, len(evidence.item_ids)).T.tocsr()
        admitted = round(len(candidates.items) ** (1 - self.strength))
        floors = nth_largest(by_item.indptr.astype(np.int64), by_item.data, admitted)
        mass = by_item.sum(axis=1)
        by_item.data[by_item.data < np.repeat(floors, np.diff(by_item.indptr))] = 0
        kept = by_item.sum(axis=1)
        weights = np.divide(mass, kept, out=np.ones_like(mass), where=kept > 0)
        return _CutOff(self.depth, floors, weights)


def _positive(candidates: Top, items: int) -> "csr_array":
    from offchart._data.sparse import csr, row_pointers

    kept = (candidates.items >= 0) & (candidates.scores > 0)
    starts = row_pointers(kept.sum(axis=1))
    return csr(starts, candidates.items[kept], candidates.scores[kept], items)


def _sharpened(candidates: Top, items: int, power: float) -> Values:
    """Return the weights that rank as `s**power / sum(s**power) * sum(s)` does: its root."""
    unit = np.abs(candidates.scores[:, 0]).max() or 1.0

    def sums(rows: slice) -> NDArray[np.float64]:
        kept = (candidates.items[rows] >= 0) & (candidates.scores[rows] > 0)
        listed, scores = (
            candidates.items[rows][kept].astype(np.intp),
            candidates.scores[rows][kept] / unit,
        )
        sharpened = np.exp(power * np.log(scores))
        return np.array([np.bincount(listed, each, items) for each in (scores, sharpened)])

    blocks = spans(len(candidates.items), _USERS_PER_BLOCK)
    mass, sharp = sum(map_threads(sums, blocks), np.zeros((2, items)))
    known = sharp > 0
    weights = (mass[known] / sharp[known]) ** (1 / power)
    whole = np.full(items, np.median(weights) if known.any() else 1.0)
    whole[known] = weights
    return whole


@dataclass
class _CutOff(BatchRule):
    depth: int
    floors: NDArray[np.float64]
    weights: NDArray[np.float64]

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        from offchart._kernels.heap import empty_heaps
        from offchart._kernels.rivals import top_of_admitted

        scores, places = empty_heaps(len(rows), n)
        top_of_admitted(*candidates, self.floors, self.weights, scores, places)
        return winners(candidates, places, scores)
