"""Threshold ranking by item popularity: Adomavicius & Kwon (2012)."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import check_count, check_fraction
from offchart._fixes.candidates import Top, winners
from offchart._fixes.protocol import Evidence, Fix
from offchart._fixes.rule import BatchRule


@dataclass(frozen=True)
class Threshold(Fix):
    """Rank the candidates that score above a threshold least popular first, then the others.

    The paper's threshold is a predicted rating. Scores have no such scale, so each user has their
    own.

    Attributes:
        strength: Puts the threshold from the user's best score, at 0, to their last, at 1.
        depth: The number of candidates for each user.
    """

    name: ClassVar[str] = "threshold"
    strength: float
    depth: int = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("strength", self.strength)
        check_count("depth", self.depth)

    def fit(self, evidence: Evidence) -> BatchRule | None:
        if self.strength == 0:
            return None
        return _RarestFirst(self.depth, evidence.listeners, float(self.strength))


@dataclass
class _RarestFirst(BatchRule):
    depth: int
    listeners: NDArray[np.int64]
    strength: float

    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        from offchart._kernels.heap import empty_heaps
        from offchart._kernels.rivals import rarest_above

        heaps, places = empty_heaps(len(rows), n)
        rarest_above(*candidates, self.listeners, self.strength, heaps, places)
        return winners(candidates, places)
