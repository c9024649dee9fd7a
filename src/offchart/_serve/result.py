"""Whether a policy still fits a recommender's scores."""

from typing import Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._report.result import Result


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
        advice: What to do about it.
    """

    kind: Literal["policy check"] = "policy check"
    fix: str
    requests: int
    drifted: bool
    advice: str | None
    signals: tuple[Signal, ...]

    def _columns(self) -> Columns:
        return columns_of(self.signals)
