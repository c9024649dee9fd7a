"""What was served, by arm and period, and what an A/B test found."""

from datetime import date
from functools import partial
from typing import Any, Literal, NamedTuple

from offchart._base.words import percent
from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Move, Requirement
from offchart._evaluate.intervals.independent import Difference
from offchart._evaluate.metrics import COUNT, METRICS, SHARE, Format, decimals
from offchart._launch.result import Launch
from offchart._monitor.periods import Every
from offchart._network.result import Network
from offchart._report.document import Section, Summary
from offchart._report.result import Result

Guarded = Literal["click_rate", "value"]
# The outcome that each rate counts.
RATES = {"click_rate": "clicks", "value": "value"}


class ServedMetric(NamedTuple):
    """A metric's heading, one line on what it means, and how it is written."""

    heading: str
    meaning: str
    format: Format


_RATE = Format(partial(percent, digits=2), ".2%")
_AS_IN_AN_AUDIT = "evenness", "catalog_coverage", "head_share", "mid_share", "tail_share"

SERVED_METRICS = {
    "slots": ServedMetric("Slots", "How many times an item was shown.", COUNT),
    "users": ServedMetric("Users", "How many users were shown anything.", COUNT),
    **{
        key: ServedMetric(METRICS[key].heading, METRICS[key].meaning, METRICS[key].format)
        for key in (*_AS_IN_AN_AUDIT, "unknown_share")
    },
    "cold_share": ServedMetric("No history", "Slots of catalogue items that the log lacks.", SHARE),
    "new_items": ServedMetric("New items", "Items first shown after the first period.", COUNT),
    "group_evenness": ServedMetric("Group evenness", "Evenness over groups.", decimals(4)),
    "click_rate": ServedMetric("Click rate", "Clicks for each slot. Higher is better.", _RATE),
    "tail_click_rate": ServedMetric("Tail click rate", "The same, in the tail's slots.", _RATE),
    "value": ServedMetric("Value", "The value for each slot. Higher is better.", decimals(4)),
    "tail_value": ServedMetric("Tail value", "The same, in the tail's slots.", decimals(4)),
}


def in_a_sentence(metric: str) -> str:
    """Return a metric's name as a sentence uses it."""
    names = {"value": "value per slot", "tail_share": "tail share"}
    return names.get(metric, SERVED_METRICS[metric].heading.lower())


class ServedFigures(Record):
    """The figures of some slots. Those of an absent column are None.

    Attributes:
        evenness: As in an audit, like `catalog_coverage` and the shares of head, mid and tail.
        click_rate: The clicks for each slot. `tail_click_rate` is that of the tail's slots.
        value: The value column's mean over the slots. `tail_value` is that over the tail's slots.
        cold_share: The share of slots that went to items of the catalogue that the log lacks.
    """

    slots: int
    evenness: float | None
    catalog_coverage: float
    covered_items: int
    head_share: float
    mid_share: float
    tail_share: float
    unknown_share: float | None
    cold_share: float | None = None
    clicks: float | None
    click_rate: float | None
    tail_click_rate: float | None
    value: float | None
    tail_value: float | None


class ServedPeriod(ServedFigures):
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


class ServedArm(ServedFigures):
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


class PerUser(Difference):
    """One outcome for each user, such as "clicks" or "value". The verdict guards these."""

    outcome: str


class Effect(Record):
    """One arm less the control.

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
    """One arm less the control, in one period."""

    start: date


class ExperimentCheck(Record):
    """Something about an experiment that is wrong or doubtful.

    Attributes:
        spoils: Whether the comparison cannot be trusted until it is put right.
    """

    code: Literal[
        "control",
        "sample ratio",
        "shared users",
        "different days",
        "no users",
        "wears off",
        "early look",  # only in results of release 1
    ]
    text: str
    spoils: bool = False


class ShipVerdict(Record):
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
    """One arm less the control, over the whole log.

    Attributes:
        sequential: Whether its intervals hold at every look. Those of `periods` are for one.
        critical_value: How many standard errors they span each way, given many users.
        days: Those on which both arms really ran.
        later_half: The difference in the result's `metric`, in the later half of the periods.
    """

    name: str
    control: str
    per_user: tuple[PerUser, ...]
    sequential: bool
    critical_value: float
    days: int | None
    periods: tuple[PeriodEffect, ...]
    later_half: Difference | None
    checks: tuple[ExperimentCheck, ...]
    verdict: ShipVerdict


class Monitoring(Result):
    """What `monitor` returns. As a table, it has one row for each arm and period.

    Attributes:
        equal_slots: The number of slots at which periods are drawn beside each other.
        metric: The rate that the report leads with. `max_loss` is the margin of every outcome.
        best: The arm to ship, if any passes.
        extreme_users: How many users the comparisons leave out.
        split_changes: The days on which the arms' shares of the users changed.
        networks: Where slots name the page that they were on, the links that each arm showed.
        by: The column whose groups have shares.
    """

    kind: Literal["monitor"] = "monitor"
    every: Every
    equal_slots: int | None
    metric: Guarded | None
    max_loss: float
    by: str | None
    arms: tuple[ServedArm, ...]
    comparisons: tuple[ArmComparison, ...]
    requirements: tuple[Requirement, ...]
    moves: tuple[Move, ...]
    best: str | None
    extreme_users: int = 0
    split_changes: tuple[date, ...] = ()
    networks: tuple[Network, ...] = ()
    launches: tuple[Launch, ...] = ()

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._monitor.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._monitor.sections import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Release 1 guarded one rate at one look, and shipped the first arm that passed."""
        for each in stored["comparisons"]:
            each |= {"per_user": [], "sequential": False, "critical_value": 1.96, "days": None}
        passing = (e["name"] for e in stored["comparisons"] if e["verdict"]["decision"] == "ship")
        return stored | {"best": next(passing, None)}

    def _columns(self) -> Columns:
        periods = [(arm.name, period) for arm in self.arms for period in arm.periods]
        if not periods:
            return {"arm": [arm.name for arm in self.arms]} | _without(self.arms, "name")
        names, records = zip(*periods, strict=True)
        starts = [period.start.isoformat() for period in records]
        return {"arm": list(names), "start": starts} | _without(records, "start")


def _without(records: tuple[Record, ...], key: str) -> Columns:
    return {name: column for name, column in columns_of(records).items() if name != key}
