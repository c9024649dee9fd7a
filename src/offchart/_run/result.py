"""The result of `run`: the ledger of every period, and what is served now."""

from collections.abc import Sequence
from math import exp, fsum, hypot, log, sqrt
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from offchart._data.records import InMemory, Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.budget import BudgetMetric, Standing
from offchart._evaluate.records import Interval
from offchart._launch.result import Launch
from offchart._ranking.lists import Lists
from offchart._report.document import Section, Summary
from offchart._report.result import Result
from offchart._serve.policy import Policy

Status = Literal["learning", "serving", "backed off"]
# Why a period has its status. The first two are those of serving.
Reason = Literal[
    "evidence",
    "tuned policy",
    "first run",
    "new model",
    "new settings",
    "few hits",
    "budget",
    "no gain",
    "holdout",
    "sudden loss",
]

_FEWEST_PERIODS = 3


class BeforeAfter(Record):
    """A figure of the same users' lists: the plain ones, and those that were served."""

    before: float | None
    after: float | None


class LedgerEntry(Record):
    """One period, from a run to the next. What it cost is None until the next run has judged it.

    Attributes:
        fix: The SPEC that all users but the holdout got, while serving. `strength` is its knob.
        trial: The mild SPEC that a few users got otherwise.
        fix_share: The share of the users whose arm is "fix".
        evenness: That of all lists, the holdout's included. `group_evenness` is that of `by`.
        returned: The users who got a list and have a row in the period, of those who are followed.
        accuracy: Their mean of the `metric`.
        change: The relative change in that, with its 95% interval from `low` to `high`.
        lift_error: The part of the interval's half-width that comes from the lift.
        rules_change: The change from the quotas, caps and launches with no fix.
        launch_change: The change from the launches alone.
    """

    at: str
    until: str | None = None
    status: Status
    reason: Reason
    fix: str | None
    strength: float | None
    trial: str | None
    users: int
    fix_share: float
    evenness: BeforeAfter
    covered_items: BeforeAfter
    group_evenness: BeforeAfter | None = None
    metric: BudgetMetric
    returned: int | None = None
    accuracy: BeforeAfter | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    lift_error: float = 0.0
    rules_change: float | None = None
    launch_change: float | None = None


class Pooled(Record):
    """The figures of some periods together.

    Attributes:
        change: The relative change in the metric. Its 95% interval runs from `low` to `high`. In
            a backtest that allows for how periods differ, so fewer than three have none.
        evenness_ratio: The geometric mean of evenness as served over that of the plain lists.
    """

    change: float | None
    low: float | None
    high: float | None
    evenness_ratio: float

    @property
    def interval(self) -> Interval | None:
        """The change with its interval. Where it has none, that spans any loss and any gain."""
        if self.change is None:
            return None
        low, high = (-1.0, 1e9) if self.low is None or self.high is None else (self.low, self.high)
        return Interval(difference=self.change, low=low, high=high)


class Total(Pooled):
    """So many periods together."""

    periods: int


class Lift(Record):
    """How many times as likely a user is to pick an item if it is shown, from `low` to `high`."""

    estimate: float
    low: float
    high: float


class SegmentCost(Record):
    """What one kind of user paid in the latest periods. `by` is what users were divided by."""

    by: str
    group: str
    users_with_hits: int
    change: float


class Run(Result):
    """The ledger of a scheduled job, with today's lists. Its table is the periods.

    Attributes:
        status: Whether a fix is being served. `reason` says why, and `fix` which.
        periods: From the earliest that is kept to the one that starts now.
        total: All periods that have been judged. `standing` is that against the budget.
        users_with_hits: The size of the evidence: those with a hit in a plain list, by period.
        lift: None until some users have had other lists than the rest.
        against_holdout: The direct comparison of the two arms, while a fix was served.
        lists: Today's, with the column `arm`. Like `policy`, JSON does not hold them.
    """

    kind: Literal["run"] = "run"
    at: str
    status: Status
    reason: Reason
    fix: str | None
    n: int
    by: str | None
    metric: BudgetMetric
    max_loss: float
    confidence: float
    holdout: float
    periods: tuple[LedgerEntry, ...]
    total: Total | None
    standing: Standing | None
    users_with_hits: int
    lift: Lift | None
    against_holdout: Interval | None
    segments: tuple[SegmentCost, ...]
    launches: tuple[Launch, ...] = ()
    lists: InMemory[Lists | None] = None
    policy: InMemory[Policy | None] = None

    def summary(self) -> Summary:
        """Return the status, what it has cost and bought, and the latest periods."""
        from offchart._run.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the ledger as charts and tables."""
        from offchart._run.sections import sections

        return sections(self)

    def _columns(self) -> Columns:
        return with_sides(self.periods, "evenness", "covered_items", "accuracy")


def with_sides(records: Sequence[Record], *keys: str) -> Columns:
    """Return records as a table, with two columns for each of their `BeforeAfter` fields."""
    columns = {key: each for key, each in columns_of(records).items() if key not in keys}
    for key in keys:
        for side in BeforeAfter.model_fields:
            columns[f"{key}_{side}"] = [getattr(getattr(x, key), side, None) for x in records]
    return columns


def total_of(entries: Sequence[LedgerEntry], *, for_others: bool = True) -> Total:
    """Pool judged periods.

    Args:
        for_others: Whether the interval is to hold for other periods too, and so allow for how
            periods differ. If not, it is for what these very periods cost.
    """
    ratios = [
        x.evenness.after / x.evenness.before
        for x in entries
        if x.evenness.after and x.evenness.before
    ]
    ratio = exp(fsum(map(log, ratios)) / max(len(ratios), 1))
    rows = [
        (x.accuracy.before * x.returned, x.change, (x.high - x.low) / 2, x.lift_error)
        for x in entries
        if x.accuracy and x.accuracy.before and x.returned
        if x.change is not None and x.low is not None and x.high is not None
    ]
    change = low = high = None
    if rows:
        weights, changes, widths, lift_errors = np.array(rows).T
        weights, count = weights / weights.sum(), len(rows)
        change = float(weights @ changes)
    if change is not None and (count >= _FEWEST_PERIODS or not for_others):
        reach = float(np.linalg.norm(weights * (widths - lift_errors)))
        if for_others:
            spread = sqrt(count / (count - 1)) * float(np.linalg.norm(weights * (changes - change)))
            # Periods of unequal size are worth fewer equal ones.
            freedom = max(1 / float(weights @ weights) - 1, 1)
            reach = max(reach, float(stdtrit(freedom, 0.975)) * spread)
        # An error in the lift moves every period the same way.
        reach = hypot(reach, weights @ lift_errors)
        low, high = max(change - reach, -1), change + reach
    return Total(periods=len(entries), change=change, low=low, high=high, evenness_ratio=ratio)
