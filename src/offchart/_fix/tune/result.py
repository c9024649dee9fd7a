"""The result of `tune`: the frontier, the choice, and what it costs on users who took no part."""

from typing import Any, Literal

from pydantic import PrivateAttr

from offchart._core.records import Record, columns_of
from offchart._evaluate.records import DataSize, Interval, Recommender
from offchart._report.result import Result
from offchart._tables.output import Columns


class Point(Recommender):
    """One setting of one fix. The metrics of a recommender are over all test users.

    Attributes:
        batch_only: Whether it needs more than one number for each item, and so has no policy.
        choosing_change: The relative change in precision on the half of the users that chooses.
        group_evenness: The evenness of artists or sellers, where that is the aim.
    """

    fix: str
    family: str
    knob: float
    batch_only: bool
    choosing_change: float
    group_evenness: float | None


class Cost(Record):
    """Precision without and with the chosen fix, on users who took no part in the choice."""

    group: str
    users: int
    before: float
    after: float
    change: Interval | None


class Mover(Record):
    """The number of lists that hold an item, without and with the chosen fix."""

    item: str
    name: str
    listeners: int
    before: int
    after: int


class Tuning(Result):
    """A sweep of fixes, and the most even one within the budget. Its main table is the frontier.

    Attributes:
        plain: The recommender with no fix.
        chosen: None if no fix makes exposure more even within the budget.
        held_out: The cost to the half of the test users that took no part in the choice.
        groups: The same for the niche, middle and mainstream users of that half.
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
    _policy: Any = PrivateAttr(None)

    @property
    def policy(self) -> Any:
        """The chosen fix as a `Policy`; None if there is none, or this was read from JSON."""
        return self._policy

    def _columns(self) -> Columns:
        return columns_of(self.frontier)


def aim(point: Point) -> float:
    """Return the evenness that a tuning tries to raise."""
    return (point.evenness if point.group_evenness is None else point.group_evenness) or 0.0


def within(point: Point, max_loss: float) -> bool:
    """Return whether a setting keeps to the budget on the users who choose."""
    return point.choosing_change >= -max_loss - 1e-12
