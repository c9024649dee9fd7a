"""What was served, by arm and period, and what an A/B test found."""

from datetime import date
from typing import Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Move, Requirement
from offchart._evaluate.records import Interval
from offchart._monitor.periods import Every
from offchart._report.result import Result

Guarded = Literal["click_rate", "value"]


class Figures(Record):
    """The figures of some slots. docs/monitor.md defines them; those of an absent column are None.

    Attributes:
        value: The value column's mean over the slots. `tail_value` is that over the tail's slots.
    """

    slots: int
    evenness: float | None
    catalog_coverage: float
    covered_items: int
    head_share: float
    mid_share: float
    tail_share: float
    unknown_share: float | None
    clicks: float | None
    click_rate: float | None
    tail_click_rate: float | None
    value: float | None
    tail_value: float | None


class ServedPeriod(Figures):
    """One arm in one period.

    Attributes:
        partial: Whether the log has only a part of it, or it has under half the usual slots.
        new_items: Items that the arm had not shown before. `new_share` is their share of the
            slots. Both are None in the first period.
        equal_evenness: With `equal_coverage`, the figure at the result's `equal_slots`.
        group_shares: The share of slots of each of the groups that were shown most.
    """

    start: date
    partial: bool
    new_items: int | None
    new_share: float | None
    equal_evenness: float | None
    equal_coverage: float | None
    group_shares: dict[str, float]


class Shift(Record):
    """A change within an arm that chance does not explain.

    Attributes:
        start: The period in which it showed. `since` is the period that it is measured from.
    """

    metric: str
    start: date
    since: date
    before: float
    after: float


class Thinned(Record):
    """An arm's figures from a random part of its slots, for comparing with a smaller log."""

    slots: int
    evenness: float
    catalog_coverage: float


class Arm(Figures):
    """One arm over the whole log.

    Attributes:
        catalog_items: The number of items over which evenness and coverage are taken.
        days: The number of days on which it served anything.
        new_items: Items that it first showed after its first period.
        group_shares: Every group's share of its slots. `group_evenness` is the evenness of those.
    """

    name: str
    catalog_items: int
    users: int | None
    days: int | None
    new_items: int | None
    group_evenness: float | None
    group_shares: dict[str, float]
    periods: tuple[ServedPeriod, ...]
    changes: tuple[Shift, ...]
    thinned: tuple[Thinned, ...]


class Difference(Interval):
    """One arm's figure, `after`, less the first arm's, `before`, with its 95% interval.

    Attributes:
        change: The difference as a share of `before`, from `change_low` to `change_high`.
    """

    before: float
    after: float
    change: float | None
    change_low: float | None
    change_high: float | None


class Effect(Record):
    """One arm less the first.

    Attributes:
        equal_slots: The slots of each arm at which the last three figures are compared.
    """

    click_rate: Difference | None
    value: Difference | None
    equal_slots: int | None
    evenness: Difference | None
    catalog_coverage: Difference | None
    tail_share: Difference | None


class PeriodEffect(Effect):
    """One arm less the first, in one period."""

    start: date


class Check(Record):
    """Something about an experiment that is wrong or doubtful.

    Attributes:
        spoils: Whether the comparison cannot be trusted until it is put right.
    """

    code: Literal[
        "sample ratio", "shared users", "different days", "no users", "early look", "wears off"
    ]
    text: str
    spoils: bool = False


class Verdict(Record):
    """Whether to ship an arm, and why.

    Attributes:
        no_worse: Whether the loss is shown to be within the margin, or None with nothing to judge.
        times_the_data: How many times its present size the test needs, if more would settle it.
        more_days: The least further time that this takes at the present traffic.
    """

    decision: Literal["ship", "do not ship", "not yet"]
    reason: str
    advice: str
    no_worse: bool | None = None
    times_the_data: float | None = None
    users_needed: int | None = None
    more_days: int | None = None


class ArmComparison(Effect):
    """One arm less the first, `control`, over the whole log.

    Attributes:
        later_half: The guarded metric's difference in the later half of the periods.
    """

    name: str
    control: str
    periods: tuple[PeriodEffect, ...]
    later_half: Difference | None
    checks: tuple[Check, ...]
    verdict: Verdict


class Monitoring(Result):
    """What `monitor` returns. As a table, it has one row for each arm and period.

    Attributes:
        equal_slots: The number of slots at which periods are drawn beside each other.
        metric: The metric that the verdict guards. `max_loss` is its margin.
        by: The column whose groups have shares.
    """

    kind: Literal["monitor"] = "monitor"
    every: Every
    equal_slots: int | None
    metric: Guarded | None
    max_loss: float
    by: str | None
    arms: tuple[Arm, ...]
    comparisons: tuple[ArmComparison, ...]
    requirements: tuple[Requirement, ...]
    moves: tuple[Move, ...]

    def _columns(self) -> Columns:
        periods = [(arm.name, period) for arm in self.arms for period in arm.periods]
        if not periods:
            return {"arm": [arm.name for arm in self.arms]} | _without(self.arms, "name")
        names, records = zip(*periods, strict=True)
        starts = [period.start.isoformat() for period in records]
        return {"arm": list(names), "start": starts} | _without(records, "start")


def _without(records: tuple[Record, ...], key: str) -> Columns:
    return {name: column for name, column in columns_of(records).items() if name != key}
