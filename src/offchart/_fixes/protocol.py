"""What a fix is, and what it may learn from. Rows and items are positions in the scorer's ids."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import check_count, check_fraction
from offchart._base.spec import spell
from offchart._data.arguments import ColumnName, TableLike
from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.rule import Fitted, LiveRule

if TYPE_CHECKING:
    from offchart._data.ids import Ids
    from offchart._data.interactions import Interactions

T = TypeVar("T")


class Evidence(Protocol):
    """What a fix is fitted on: the training log and the scores, never the test data.

    Attributes:
        train_items: Each item's position in the log, or -1.
    """

    train: "Interactions"
    user_ids: "Ids"
    item_ids: "Ids"
    train_items: NDArray[np.int32]
    n: int
    notes: list[str]

    @property
    def listeners(self) -> NDArray[np.int64]:
        """Shape (items,). Distinct training users, 0 outside the catalogue."""

    @property
    def known(self) -> NDArray[np.bool_]:
        """Shape (items,). The items that an export of these users would list."""

    @property
    def negative_share(self) -> float:
        """The share of slots in the plain lists whose score is below 0."""

    def mass(self, transform: str | None = None) -> Values:
        """Return each item's scores summed over all users, seen items included, negatives as 0."""

    def sample(self, depth: int, most: int) -> Candidates:
        """Return the plain top `depth` of at most so many users: the first by a hash of ids."""

    def remembered(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Return what `work_out` gave the first time that this key was asked for."""


class Feedback(NamedTuple):
    """What users picked, after the log ended, of the candidates in some evidence.

    Attributes:
        hits: Shape (requests, depth). How often each was picked, or -1 if it could not be.
        tries: Shape (requests,). How often each request was judged: 1 or 0, or a page's views.
        days: The length of the period that this took.
        histories: Shape (requests,). The number of items that each user had before, if known.
    """

    hits: NDArray[Any]
    tries: NDArray[Any]
    days: float
    seed: int
    histories: NDArray[Any] | None = None


@dataclass(frozen=True)
class Fix(ABC):
    """Frozen settings. The first is the knob, from 0 (no change) to 1. `str` gives the SPEC.

    Attributes:
        name: The word that starts its SPEC.
        risk_weight: How likely it is to be tune's choice, against 1 for most. tune shares out the
            risk of a wrong choice by this.
    """

    name: ClassVar[str]
    risk_weight: ClassVar[int] = 1

    @abstractmethod
    def fit(self, evidence: Evidence) -> Fitted:
        """Return the rule for one scorer, or None to leave its lists as they are."""

    def fit_live(self, evidence: Evidence) -> LiveRule | None:
        """Return the rule for live serving, or None if it ranks live as it does frozen."""
        return None

    def learn(self, evidence: Evidence, feedback: Feedback) -> "Fix":
        """Return the fix with whatever it can learn from users' picks."""
        return self

    def with_learnt(self, learnt: Mapping[str, object]) -> "Fix":
        """Return the fix with what one of its rules kept of that."""
        return self

    @property
    def ships(self) -> bool:
        """Whether it can be stored as a policy, and served one request at a time."""
        return False

    @classmethod
    def families(cls, evidence: Evidence) -> Mapping[str, Self]:
        """Return its forms that suit some scores, by name and at no strength."""
        knob: dict[str, Any] = {fields(cls)[0].name: 0.0}
        return {cls.name: cls(**knob)}

    @property
    def knob(self) -> float:
        """The first setting, whatever its name."""
        return float(getattr(self, fields(self)[0].name))

    def with_knob(self, knob: float) -> Self:
        """Return the fix with its first setting at another value."""
        setting: dict[str, Any] = {fields(self)[0].name: round(float(knob), 9)}
        return replace(self, **setting)

    def __str__(self) -> str:
        knob, *others = fields(self)
        others = [each for each in others if each.metadata.get("in_spec", True)]
        shown = [knob, *(each for each in others if getattr(self, each.name) != each.default)]
        settings = (f"{each.name}={spell(getattr(self, each.name))}" for each in shown)
        return f"{self.name}:{','.join(settings)}"


@dataclass(frozen=True)
class Blended(Fix):
    """The settings of a fix that weighs a second aim against the scores of the top `depth`."""

    weight: float
    depth: int = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        check_fraction("weight", self.weight)
        check_count("depth", self.depth)


@dataclass(frozen=True)
class EvensOut(Fix):
    """The settings of a fix that charges for exposure. It ships as a policy, frozen or live."""

    strength: float
    depth: int = field(default=400, kw_only=True)
    by: ColumnName | None = field(default=None, kw_only=True)
    items: TableLike | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_fraction("strength", self.strength)
        check_count("depth", self.depth)

    def __str__(self) -> str:
        named = isinstance(self.items, str | os.PathLike)
        return Fix.__str__(self if named else replace(self, items=None))

    @property
    def ships(self) -> bool:
        return True


def note_once(evidence: Evidence, note: str) -> None:
    """Add a note that every setting of a sweep would repeat."""
    if note not in evidence.notes:
        evidence.notes.append(note)
