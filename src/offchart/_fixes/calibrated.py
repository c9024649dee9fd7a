"""Calibrated popularity: Abdollahpouri, Mansoury, Burke, Mobasher & Malthouse (2021)."""

from dataclasses import dataclass
from typing import ClassVar

from offchart._fixes.protocol import Blended, Evidence
from offchart._fixes.rule import BatchRule


@dataclass(frozen=True)
class Calibrated(Blended):
    """Fill each list greedily, keeping its mix of head, mid and tail close to the user's own.

    The head holds the first 20% of the interactions and the tail the last 20%. Each step maximises
    `(1 - weight) * summed scores - weight * Jensen-Shannon divergence of the two mixes`.

    Attributes:
        weight: The share of the divergence against the scores, each scaled from 0 to 1.
        depth: The number of candidates for each user.
    """

    name: ClassVar[str] = "calibrated"

    def fit(self, evidence: Evidence) -> BatchRule | None:
        from offchart._fixes.by_part import ByPart
        from offchart._kernels.rivals import CALIBRATION

        if self.weight == 0:
            return None
        cuts = [0.2, 0.8]
        return ByPart.fit(evidence, cuts, depth=self.depth, weight=self.weight, bonus=CALIBRATION)
