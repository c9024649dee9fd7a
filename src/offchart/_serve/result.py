"""Whether a policy still fits a recommender's scores."""

from typing import Any, Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._report.document import Section, Summary
from offchart._report.result import Result

# Why a policy does not fit a batch. A refit mends only "drift".
Cause = Literal["few users", "stale", "other depth", "another model", "drift"]


class Signal(Record):
    """One trait of the scores, when the policy was fitted and today.

    Attributes:
        low: With `high`, the range that is not drift. None where there is no limit.
    """

    name: str
    fitted: float
    today: float | None
    low: float | None
    high: float | None
    drifted: bool


class PolicyCheck(Result):
    """What `Policy.check` returns. As a table, it has a row for each signal.

    Attributes:
        requests: The number of users or requests that were looked at.
        drifted: Whether any signal is out of its range.
        cause: The first reason why the policy does not fit, and `advice` what to do about it.
        fallbacks: How many requests kept their plain order, being unlike those that it was fitted
            on: of those that were looked at or, for `rerank`, of all so far.
    """

    kind: Literal["policy check"] = "policy check"
    fix: str
    requests: int
    drifted: bool
    cause: Cause | None = None
    advice: str | None
    fallbacks: int = 0
    signals: tuple[Signal, ...]

    def summary(self) -> Summary:
        from offchart._serve.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        from offchart._serve.summary import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        return stored | {"cause": "drift" if stored["drifted"] else None}

    def _columns(self) -> Columns:
        return columns_of(self.signals)
