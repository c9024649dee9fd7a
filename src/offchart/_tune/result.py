"""The result of `tune`: the choice, and what it does for users who took no part in it."""

from datetime import date
from typing import Any, Literal

from offchart._data.records import InMemory, Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.budget import Budget, BudgetMetric, Standing
from offchart._evaluate.records import DataSize, Interval, Recommender
from offchart._launch.result import Launch
from offchart._network.result import Network
from offchart._report.document import Section, Summary
from offchart._report.result import Result
from offchart._serve.policy import Policy

Verdict = Literal["ship", "batch only", "leak", "over budget", "too few users", "nothing fits"]
Serving = Literal["frozen", "live", "batch"]


class Point(Recommender):
    """One setting of one fix. Its metrics are those of a fit on all users, as `audit` gives them.

    Attributes:
        batch_only: Whether it has no policy, and needs a batch job.
        group_evenness: The evenness of artists or sellers, where that is the aim.
    """

    fix: str
    family: str
    knob: float
    batch_only: bool
    group_evenness: float | None


class Cost(Record):
    """A metric without and with the chosen fix, on users who took no part in the choice."""

    group: str
    users: int
    before: float | None
    after: float | None
    change: Interval | None
    metric: BudgetMetric = "precision"


class Segment(Cost):
    """The cost to one kind of user.

    Attributes:
        by: What the users were divided by: "taste", "history" or a column of the table of users.
        too_small: Whether too few of them have a hit to bound the cost. With under ten, there are
            no figures.
        over: Whether the whole interval lies past the loss that a segment may have.
    """

    by: str
    too_small: bool
    over: bool


class Spread(Record):
    """How widely lists show the catalogue: the mean of the two halves of the test users.

    Each half is served by a fit on the other. Fewer users see fewer items, so these figures
    compare with each other, and not with those of a `Point`.

    Attributes:
        users: The users in a half.
        evenness: That of the items, or of the groups where those are the aim.
    """

    users: int
    evenness: float
    covered_items: int
    catalog_coverage: float


class Unseen(Spread):
    """What a choice does for users that it was not fitted on.

    Attributes:
        costs: The change in each metric of accuracy, the budget's first.
        segments: The change in the budget's metric for each kind of user.
        ab_test_users: The users that each arm of an A/B test needs to confirm the budget.
    """

    costs: tuple[Cost, ...]
    standing: Standing | None
    segments: tuple[Segment, ...]
    ab_test_users: int | None


class BudgetOffer(Record):
    """What one budget buys. With no fix that holds, `fix` is None and the rest is as before.

    Attributes:
        evenness: That of a fit on all users, as in `chosen`. `unseen` is for other users.
        change: The relative change in the budget's metric, on users who took no part in the
            choice. `low` and `high` are the ends of its 95% interval.
    """

    max_loss: float
    fix: str | None
    evenness: float
    unseen: Spread
    change: float | None
    low: float | None
    high: float | None


class Offers(BudgetOffer):
    """What one budget buys in frozen serving, and in `live` serving."""

    live: BudgetOffer


class Tried(Record):
    """One setting on users that it was not fitted on. They are the users who choose.

    Attributes:
        evenness: As in `Spread`.
        change: The relative change in the budget's metric.
        best: Whether it is its family's most even setting that was shown to hold.
        metrics: Every metric of those users' lists, taken together.
    """

    family: str
    fix: str
    knob: float
    serving: Serving
    evenness: float
    change: float
    best: bool
    metrics: Recommender | None


class Mover(Record):
    """The number of lists that hold an item, without and with the chosen fix."""

    item: str
    name: str
    listeners: int
    before: int
    after: int


class Tuning(Result):
    """What `tune` returns. As a table, it has a row for each setting that was tried.

    Attributes:
        serving: The one way to serve that it advises.
        plain: The recommender with no fix and no quota.
        chosen: The choice for frozen serving, or None if nothing was shown to hold.
        live: The same for live serving.
        held_out: The change in the budget's metric under the advised way of serving, for users who
            took no part in the choice.
        unseen: All that `chosen` does for such users. `live_unseen` is the same for `live`.
        plain_unseen: What those two are to be compared with.
        leaks: The signs that the recommender saw the test data.
        value_cap: The most that one user counts for, where the budget is in value.
        tested_from: With `tested_to`, the period that the cost was measured on, if it is known.
        quota_change: The relative change in the budget's metric from the quotas alone.
        launch_change: The same from the slots of `launches` alone.
        users_needed: With too few test users to show anything, about how many would do.
        better_in_batch: A fix with no policy that holds the budget and beats the choice, if any.
        networks: Where a network was tuned, the figures of its graph "before" and "after".
        policy: The choice as a `Policy`; None if there is none, or this was read from JSON.
    """

    kind: Literal["tune"] = "tune"
    verdict: Verdict
    serving: Serving | None
    data: DataSize
    n: int
    metric: BudgetMetric
    max_loss: float
    confidence: float
    max_segment_loss: float | None = None
    value_cap: float | None = None
    tested_from: date | None = None
    tested_to: date | None = None
    by: str | None
    choosing_users: int
    plain: Point
    chosen: Point | None
    live: Point | None = None
    held_out: Cost | None = None
    plain_unseen: Spread
    unseen: Unseen | None = None
    live_unseen: Unseen | None = None
    winners: tuple[Mover, ...] = ()
    losers: tuple[Mover, ...] = ()
    leaks: tuple[str, ...] = ()
    budgets: tuple[Offers, ...] = ()
    tried: tuple[Tried, ...]
    quota_change: float | None = None
    launch_change: float | None = None
    launches: tuple[Launch, ...] = ()
    users_needed: int | None = None
    better_in_batch: str | None = None
    networks: tuple[Network, ...] = ()
    policy: InMemory[Policy | None] = None

    def summary(self) -> Summary:
        from offchart._tune.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        from offchart._tune.sections import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if stored.get("verdict") is None:
            stored |= _of_first_release(stored)
        chosen, unseen = stored["chosen"], stored.get("unseen")
        if unseen and stored["metric"] != "precision":
            tastes = [_as_segment(each) for each in stored["groups"]]
            unseen["segments"] = [*unseen["segments"], *tastes]
        advised = unseen or stored.get("live_unseen")
        serving = ("batch" if chosen["batch_only"] else "frozen") if chosen else advised and "live"
        held_out = advised["costs"][0] if advised else None
        return stored | {"serving": serving, "held_out": held_out, "tried": _with_frontier(stored)}

    def _columns(self) -> Columns:
        return columns_of(self.tried)


def _of_first_release(stored: dict[str, Any]) -> dict[str, Any]:
    """Release 1.0 chose at the edge of the budget, and measured the spread on all test users."""
    chosen, held_out = stored["chosen"], stored.get("held_out")
    found = {"metric": "precision", "confidence": 0.5, "plain_unseen": _as_spread(stored["plain"])}
    if not (chosen and held_out):
        return found | {"verdict": "nothing fits", "chosen": None}
    change = held_out["change"] and Interval.model_validate(held_out["change"])
    unseen = _as_spread(chosen) | {
        "costs": [held_out],
        "standing": Budget(max_loss=stored["max_loss"]).standing(change),
        "segments": [_as_segment(each) for each in stored["groups"]],
        "ab_test_users": None,
    }
    return found | {"verdict": "batch only" if chosen["batch_only"] else "ship", "unseen": unseen}


def _as_spread(point: dict[str, Any]) -> dict[str, Any]:
    return point | {"evenness": point["group_evenness"] or point["evenness"] or 0.0}


def _as_segment(cost: dict[str, Any]) -> dict[str, Any]:
    return cost | {"by": "taste", "too_small": False, "over": False}


def _with_frontier(stored: dict[str, Any]) -> list[dict[str, Any]]:
    """Version 1 listed the metrics of the frozen settings apart, as its frontier."""
    tried = {
        (x["fix"], x["serving"] == "live"): x | {"metrics": None} for x in stored.get("tried", ())
    }
    for point in stored["frontier"][1:]:
        row = _as_spread(point) | {
            "serving": "batch" if point["batch_only"] else "frozen",
            "change": point["choosing_change"],
            "best": point == stored["chosen"],
        }
        tried[point["fix"], False] = tried.get((point["fix"], False), row) | {"metrics": point}
    return list(tried.values())
