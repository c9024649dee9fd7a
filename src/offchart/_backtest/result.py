"""The result of `backtest`: what `run` would have served at each date, and what came of it."""

from typing import Any, Literal

from offchart._data.records import Record
from offchart._data.tables.output import Columns
from offchart._evaluate.records import DataSize
from offchart._launch.result import Launch
from offchart._report.document import Section, Summary
from offchart._report.result import Result
from offchart._run.result import BeforeAfter, Pooled, Status, with_sides

# "probably" means that the interval reaches across the budget. "no policy" means that no fix was
# ever shown to be within the budget.
Verdict = Literal["held", "probably held", "probably broken", "broken", "no policy"]


class Fold(Record):
    """One date: what was served from then on, and what that did.

    Attributes:
        at: The date. The period runs from then up to `until`.
        fix: The SPEC that was served. It is None unless the `status` is "serving".
        users: The users of the period who got a list.
        evenness: That of the plain lists, and of those that were served.
        accuracy: The metric that the budget is in.
        change: The relative change in that metric, with its 95% interval from `low` to `high`.
            It is None if the plain lists had no hit.
        held: Whether that change is within the budget.
        launch_change: The change from the launches alone.
    """

    at: str
    until: str
    status: Status
    fix: str | None
    users: int
    evenness: BeforeAfter
    covered_items: BeforeAfter
    accuracy: BeforeAfter
    change: float | None
    low: float | None
    high: float | None
    held: bool | None
    launch_change: float | None = None


class Age(Pooled):
    """All policies together, when they were left in place until they had one age.

    Attributes:
        age: The weeks or months since a policy was chosen. At 0 it is fresh, as under `run`.
        policies: How many were served at this age.
        gain_kept: The share of their gain in evenness when fresh, on a log scale, that the same
            policies still have.
    """

    age: int
    policies: int
    gain_kept: float | None


class Backtest(Result):
    """What `run` would have done on past dates. Its table is the folds.

    Attributes:
        ages: The first is that of fresh policies, which the verdict is about.
        refit_every: The weeks or months for which a policy stayed good. None if it never was.
        goes_stale: Whether policies were seen to be stale after that. If not, they may last longer.
        leak: Whether an export shows signs of having seen what came after its date.
    """

    kind: Literal["backtest"] = "backtest"
    data: DataSize
    model: str
    every: Literal["week", "month"]
    n: int
    metric: str
    max_loss: float
    confidence: float
    holdout: float
    live: bool
    verdict: Verdict
    leak: bool
    folds: tuple[Fold, ...]
    ages: tuple[Age, ...]
    refit_every: int | None
    goes_stale: bool
    launches: tuple[Launch, ...] = ()

    def summary(self) -> Summary:
        """Return the verdict and the main tables."""
        from offchart._backtest.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the dates and the ages as charts and tables."""
        from offchart._backtest.sections import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Version 1 tuned at each date, and gave every user the fix."""
        for fold in stored["folds"]:
            fold["status"] = "serving" if fold["fix"] else "learning"
        return stored | {"holdout": 0.0}

    def _columns(self) -> Columns:
        return with_sides(self.folds, "evenness", "covered_items", "accuracy")
