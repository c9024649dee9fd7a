"""No change: the frozen rule of a policy that holds its budget only when it is served live."""

from typing import Literal

from offchart._fixes.protocol import Top
from offchart._serve.rules.base import StoredRule, Table, Values
from offchart._serve.sql import Steps


class PlainRule(StoredRule):
    """The recommender's own order."""

    kind: Literal["plain"] = "plain"
    formula: str = "score"
    depth: None = None

    def defaults(self) -> dict[str, float]:
        return {}

    def fitted(self, table: Table) -> None:
        return None

    def values(self, table: Table, candidates: Top, dial: float = 1.0) -> Values:
        return candidates.scores

    def sql(self) -> Steps:
        return [{"adjusted": "score"}]
