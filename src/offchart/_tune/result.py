"""The result of `tune`: the choice, and what it does for users who took no part in it."""

# The functions here are the declared way into the private members of the classes here.
# ruff: noqa: SLF001

from typing import Literal

from pydantic import PrivateAttr

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.records import DataSize, Interval, Recommender
from offchart._report.result import Result
from offchart._serve.api import Policy

BudgetMetric = Literal["precision", "recall", "ndcg", "value"]
Verdict = Literal["ship", "batch only", "leak", "too few users", "nothing fits"]
# Where the interval of a held-out cost lies against the budget.
Standing = Literal["within", "probably within", "probably over", "over"]


class Point(Recommender):
    """One setting of one fix. Its metrics are those of a fit on all users, as `audit` gives them.

    Attributes:
        batch_only: Whether it has no policy, and needs a batch job.
        choosing_change: The relative change in precision for the users who choose, each served by
            a fit that they had no part in.
        group_evenness: The evenness of artists or sellers, where that is the aim.
    """

    fix: str
    family: str
    knob: float
    batch_only: bool
    choosing_change: float
    group_evenness: float | None


class Cost(Record):
    """A metric without and with the chosen fix, on users who took no part in the choice."""

    group: str
    users: int
    before: float
    after: float
    change: Interval | None
    metric: BudgetMetric = "precision"


class Segment(Cost):
    """The cost to one kind of user.

    Attributes:
        by: What the users were divided by: "taste", "history" or a column of the table of users.
        too_small: Whether too few of them have a hit to judge the cost, or to bound it.
        over: Whether the whole interval lies past the budget, or past the segments' own.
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


class Offer(Record):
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


class Offers(Offer):
    """What one budget buys in frozen serving, and in `live` serving."""

    live: Offer


class Tried(Record):
    """One setting on users that it was not fitted on. They are the users who choose.

    Attributes:
        evenness: As in `Spread`.
        change: The relative change in the budget's metric.
        best: Whether it is its family's most even setting that was shown to hold.
    """

    family: str
    fix: str
    knob: float
    serving: Literal["frozen", "live", "batch"]
    evenness: float
    change: float
    best: bool


class Mover(Record):
    """The number of lists that hold an item, without and with the chosen fix."""

    item: str
    name: str
    listeners: int
    before: int
    after: int


class Tuning(Result):
    """What `tune` returns. As a table, it is the frontier.

    Attributes:
        plain: The recommender with no fix and no quota.
        chosen: The choice for frozen serving, or None if nothing was shown to hold.
        live: The same for live serving.
        held_out: The change in precision for users who took no part in the choice.
        groups: The same for niche, middle and mainstream users.
        unseen: All that `chosen` does for such users. `live_unseen` is the same for `live`.
        plain_unseen: What those two are to be compared with.
        quota_change: The relative change in the budget's metric from the quotas alone.
        users_needed: With too few test users to show anything, about how many would do.
        better_in_batch: A fix with no policy that holds the budget and beats the choice, if any.
    """

    kind: Literal["tune"] = "tune"
    data: DataSize
    n: int
    max_loss: float
    by: str | None
    choosing_users: int
    plain: Point
    frontier: tuple[Point, ...]
    chosen: Point | None
    held_out: Cost | None = None
    groups: tuple[Cost, ...] = ()
    winners: tuple[Mover, ...] = ()
    losers: tuple[Mover, ...] = ()
    verdict: Verdict | None = None
    leaks: tuple[str, ...] = ()
    metric: BudgetMetric = "precision"
    confidence: float = 0.5
    max_segment_loss: float | None = None
    live: Point | None = None
    plain_unseen: Spread | None = None
    unseen: Unseen | None = None
    live_unseen: Unseen | None = None
    budgets: tuple[Offers, ...] = ()
    tried: tuple[Tried, ...] = ()
    quota_change: float | None = None
    users_needed: int | None = None
    better_in_batch: str | None = None
    _policy: Policy | None = PrivateAttr(None)

    @property
    def policy(self) -> Policy | None:
        """The choice as a `Policy`; None if there is none, or this was read from JSON."""
        return self._policy

    def _columns(self) -> Columns:
        return columns_of(self.frontier)


def with_policy(tuning: Tuning, policy: Policy | None) -> Tuning:
    """Give a new tuning its policy, and return it."""
    tuning._policy = policy
    return tuning


def aim(point: Point) -> float:
    """Return the evenness that a tuning tries to raise."""
    return (point.evenness if point.group_evenness is None else point.group_evenness) or 0.0
