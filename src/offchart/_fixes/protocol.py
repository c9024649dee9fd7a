"""What a fix is, what it may look at, and the two kinds of rule that it can turn into.

Rows and items here are positions in the scorer's ids.
"""

# The functions here are the declared way into the private members of the classes here.
# ruff: noqa: SLF001

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from offchart._base.spec import spell
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions


class Top(NamedTuple):
    """Ranked rows, best first. Both arrays have shape (users, width); item -1 pads a short row."""

    items: NDArray[np.int32]
    scores: NDArray[np.float64]


class Evidence(Protocol):
    """What a fix may learn from: the training log and the scores, never the test data."""

    train: Interactions
    user_ids: Ids
    item_ids: Ids
    train_items: NDArray[np.int32]  # each item's position in the log, or -1
    n: int
    notes: list[str]

    @property
    def listeners(self) -> NDArray[np.int64]:
        """Shape (items,). Distinct training users, 0 outside the catalogue."""

    def mass(self, transform: str | None = None) -> NDArray[np.float64]:
        """Return each item's scores summed over all users, seen items included, negatives as 0."""

    @property
    def negative_share(self) -> float:
        """The share of slots in the plain lists whose score is below 0."""

    def candidates(self, depth: int, rows: NDArray[np.intp] | None = None) -> Top:
        """Return the plain top `depth` of some users, or of all. Repeated calls share the work."""


@dataclass(frozen=True, eq=False)
class Weights:
    """A rule that multiplies every score, after an optional transform, by its item's weight."""

    weights: NDArray[np.float64]
    transform: str | None = None


class Reranker(ABC):
    """A rule that reorders each user's top `depth`. It may go to a cluster, so it must pickle."""

    depth: int

    @abstractmethod
    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        """Return the best `n` of each row. In a tie the earlier candidate wins."""


Rule = Weights | Reranker | None


class Worth(Protocol):
    """What each candidate is worth before any bonus."""

    def of(self, items: NDArray[np.int32], scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the worth of candidates of shape (users, depth), which come best first."""


@dataclass(frozen=True, eq=False)
class LiveRule:
    """A rule that ranks by `worth + strength / (1 + slots so far / an even share of them all)`.

    Attributes:
        payers: The group whose slots count for each item, or None where each counts its own.
    """

    worth: Worth
    strength: float
    depth: int
    payers: NDArray[np.int32] | None = None


@dataclass(frozen=True)
class Fix(ABC):
    """Frozen settings. The first is the knob, from 0 (no change) to 1. `str` gives the SPEC."""

    _name: ClassVar[str]
    # How likely it is to be tune's choice, against 1 for most. tune shares out its risk by this.
    _risk_weight: ClassVar[int] = 1

    @abstractmethod
    def _fit(self, evidence: Evidence) -> Rule:
        """Return the rule for one scorer, or None to leave its lists as they are."""

    def _fit_live(self, evidence: Evidence) -> LiveRule | None:
        return None

    def _ships(self) -> bool:
        return False

    @classmethod
    def _families(cls, evidence: Evidence) -> Mapping[str, Self]:
        knob: dict[str, Any] = {fields(cls)[0].name: 0.0}
        return {cls._name: cls(**knob)}

    def __str__(self) -> str:
        knob, *others = fields(self)
        others = [each for each in others if each.metadata.get("in_spec", True)]
        shown = [knob, *(each for each in others if getattr(self, each.name) != each.default)]
        settings = (f"{each.name}={spell(getattr(self, each.name))}" for each in shown)
        return f"{self._name}:{','.join(settings)}"


def name_of(fix: Fix | type[Fix]) -> str:
    """Return the word that starts a fix's SPEC."""
    return fix._name


def fit(fix: Fix, evidence: Evidence) -> Rule:
    """Return a fix's rule for one scorer, or None if it leaves the lists as they are."""
    return fix._fit(evidence)


def fit_live(fix: Fix, evidence: Evidence) -> LiveRule | None:
    """Return a fix's rule for live serving, or None if it ranks live as it does frozen."""
    return fix._fit_live(evidence)


def risk_weight_of(fix: Fix) -> int:
    """Return a fix's claim on the risk that tune shares out between families."""
    return fix._risk_weight


def ships(fix: Fix) -> bool:
    """Return whether a fix can be stored as a policy, and served one request at a time."""
    return fix._ships()


def families_of(kind: type[Fix], evidence: Evidence) -> Mapping[str, Fix]:
    """Return the forms of a fix that suit some scores, by name and at no strength."""
    return kind._families(evidence)
