"""The result of `backtest`: what each date's policy did in the periods after it."""

from typing import Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.columns import Columns
from offchart._evaluate.records import DataSize
from offchart._report.result import Result

# "probably" means that the interval reaches across the budget. "no policy" means that tuning never
# found a fix that it could show to be within the budget.
Verdict = Literal["held", "probably held", "probably broken", "broken", "no policy"]


class BeforeAfter(Record):
    """A figure of the same users' lists, with no fix and under a policy."""

    before: float | None
    after: float | None


class Fold(Record):
    """One date: the policy that was tuned on its past, and what that did in the next period.

    Attributes:
        at: The date. The period runs from then up to `until`.
        fix: The SPEC that was chosen. With None, the plain lists were served.
        users: The users of the period who got a list.
        accuracy: The metric that the budget is in.
        change: The relative change in that metric, with its 95% interval from `low` to `high`.
            It is None if the plain lists had no hit.
        held: Whether that change is within the budget.
    """

    at: str
    until: str
    fix: str | None
    users: int
    evenness: BeforeAfter
    covered_items: BeforeAfter
    accuracy: BeforeAfter
    change: float | None
    low: float | None
    high: float | None
    held: bool | None


class Age(Record):
    """All policies together, when they were served at one age.

    Attributes:
        age: The weeks or months since a policy was tuned. At 0 it is fresh.
        policies: How many were served at this age.
        change: The relative change in the metric, with its 95% interval from `low` to `high`.
        evenness_ratio: The geometric mean of evenness under a policy over that with no fix.
        gain_kept: The share of their gain in evenness when fresh, on a log scale, that the same
            policies still have.
    """

    age: int
    policies: int
    change: float | None
    low: float | None
    high: float | None
    evenness_ratio: float
    gain_kept: float | None


class Backtest(Result):
    """Policies that were tuned on the past and served on what followed. Its table is the folds.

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
    live: bool
    verdict: Verdict
    leak: bool
    folds: tuple[Fold, ...]
    ages: tuple[Age, ...]
    refit_every: int | None
    goes_stale: bool

    def _columns(self) -> Columns:
        columns = columns_of(self.folds)
        for key in "evenness", "covered_items", "accuracy":
            sides = columns_of([getattr(fold, key) for fold in self.folds])
            columns |= {f"{key}_{side}": values for side, values in sides.items()}
        return columns
