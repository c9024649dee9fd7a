"""Long-tail xQuAD, in its smooth form: Abdollahpouri, Burke & Mobasher (2019)."""

from dataclasses import dataclass
from typing import ClassVar

from offchart._rerankers.by_part import ByPart
from offchart._rerankers.candidates import Blended
from offchart._rerankers.protocol import Evidence, Reranker


@dataclass(frozen=True)
class XQuad(Blended):
    """Fill each list greedily, with a bonus for the part, head or tail, that it still lacks.

    The head is the items that hold 80% of the interactions. An item's bonus is its part's share of
    the user's history, times the share of the list so far that is not of that part.

    Attributes:
        weight: The share of the bonus against the score, which is scaled from 0 to 1.
        depth: The number of candidates for each user.
    """

    _name: ClassVar[str] = "xquad"

    def _fit(self, evidence: Evidence) -> Reranker | None:
        if self.weight == 0:
            return None
        return ByPart.fit(evidence, [0.8], depth=self.depth, weight=self.weight, calibrate=False)
