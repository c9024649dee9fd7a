"""The rule for live serving: each candidate's worth, plus a bonus that falls as it is shown."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from offchart._data.records import Record
from offchart._fixes.chance_model import ChanceModel
from offchart._fixes.prices import ScoreWorth
from offchart._fixes.protocol import LiveRule
from offchart._serve.rules.base import Table
from offchart._serve.rules.chance import StoredChance, store_model

PAYER = "live_group"


class StoredScore(Record):
    """Worth as the distance from the request's best score."""

    kind: Literal["score"] = "score"
    formula: str = "(score - best score) / sqrt(max(gap, least_gap) * typical_gap)"
    least_gap: PositiveFloat
    typical_gap: PositiveFloat

    def defaults(self) -> dict[str, float]:
        """Return the columns that it reads: none."""
        return {}

    def fitted(self, table: Table) -> ScoreWorth:
        """Return what gives candidates their worth."""
        return ScoreWorth(self.least_gap, self.typical_gap)


class StoredLive(Record):
    """How to serve live.

    Attributes:
        catalogue: The number of items, or of groups, that an even spread is over.
        by_group: Whether an item's slots count for its group, whose number is in the table.
    """

    fix: str
    formula: str = "worth + strength / (1 + slots / even); even = (all slots + n) / catalogue"
    worth: StoredChance | StoredScore = Field(discriminator="kind")
    strength: NonNegativeFloat
    depth: PositiveInt
    catalogue: PositiveInt
    by_group: bool

    def defaults(self) -> dict[str, float]:
        """Return the columns that the rule reads, each with its value for an unknown item."""
        return self.worth.defaults() | ({PAYER: -1.0} if self.by_group else {})


def store_live(fitted: LiveRule, fix: str, items: int) -> tuple[StoredLive, Table]:
    """Return a live rule as a policy stores it."""
    worth: StoredChance | StoredScore
    table: Table = {}
    if isinstance(fitted.worth, ChanceModel):
        worth, table = store_model(fitted.worth, "live_")
    else:
        worth = StoredScore.model_validate(fitted.worth, from_attributes=True)
    catalogue = items
    if fitted.payers is not None:
        groups, payers = np.unique(fitted.payers, return_inverse=True)
        table, catalogue = {**table, PAYER: payers.astype(np.float64)}, len(groups)
    rule = StoredLive(
        fix=fix,
        worth=worth,
        strength=fitted.strength,
        depth=fitted.depth,
        catalogue=catalogue,
        by_group=fitted.payers is not None,
    )
    return rule, table
