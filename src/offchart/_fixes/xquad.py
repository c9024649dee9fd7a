"""Long-tail xQuAD: Abdollahpouri, Burke & Mobasher (2019)."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from offchart._base.errors import check_choice
from offchart._fixes.protocol import Blended, Evidence
from offchart._fixes.rule import BatchRule


@dataclass(frozen=True)
class XQuad(Blended):
    """Fill each list greedily, with a bonus for the part, head or tail, that it still lacks.

    The head is the items that hold 80% of the interactions. An item's bonus starts as its part's
    share of the user's history.

    Attributes:
        weight: The share of the bonus against the score, which is scaled from 0 to 1.
        depth: The number of candidates for each user.
        form: "smooth" multiplies the bonus by the share of the list so far that is not of that
            part. "binary" ends it once the list has one item of that part.
    """

    name: ClassVar[str] = "xquad"
    form: Literal["smooth", "binary"] = field(default="smooth", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("form", self.form, ("smooth", "binary"))

    def fit(self, evidence: Evidence) -> BatchRule | None:
        from offchart._fixes.by_part import ByPart
        from offchart._kernels.rivals import BINARY_XQUAD, SMOOTH_XQUAD

        if self.weight == 0:
            return None
        bonus = SMOOTH_XQUAD if self.form == "smooth" else BINARY_XQUAD
        return ByPart.fit(evidence, [0.8], depth=self.depth, weight=self.weight, bonus=bonus)
