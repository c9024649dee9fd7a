"""The novelty re-scoring: Vargas & Castells (2014), eq. 5-6."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from offchart._fixes.candidates import Top, winners
from offchart._fixes.protocol import Blended, Evidence
from offchart._fixes.rule import BatchRule


@dataclass(frozen=True)
class Novelty(Blended):
    """Rank each user's candidates by a blend of the z-scores of their score and their novelty.

    Attributes:
        weight: The share of novelty in the blend, from 0 to 1.
        depth: The number of candidates for each user.
    """

    name: ClassVar[str] = "novelty"

    def fit(self, evidence: Evidence) -> BatchRule | None:
        if self.weight == 0:
            return None
        novelty = 1 - evidence.listeners / len(evidence.train.user_ids)
        return _Blend(max(self.depth, evidence.n), novelty, float(self.weight))


@dataclass
class _Blend(BatchRule):
    depth: int
    novelty: NDArray[np.float64]
    weight: float

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        from offchart._kernels.blend import top_of_blend
        from offchart._kernels.heap import empty_heaps

        scores, places = empty_heaps(len(rows), n)
        room = np.empty(candidates.items.shape[1])
        top_of_blend(*candidates, self.novelty, self.weight, room, scores, places)
        return winners(candidates, places, scores)
