"""What a fix turns into once it is fitted: a rule that gives each candidate a new score.

The tuner, a batch, a single request and the live server all call the same rule. So this module
and every rule import nothing heavy: fitting needs the kernels, and ranking does not.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt, SerializeAsAny

from offchart._data.records import InMemory, Record
from offchart._fixes.candidates import Candidates, Top, Values
from offchart._fixes.guard import Guard
from offchart._fixes.sql import Steps

# Columns by their headings, each with one number for each item.
ItemColumns: TypeAlias = Mapping[str, Values]


class PerItem(Record):
    """Settings, which policy.json holds, with numbers for each item, which policy.csv holds.

    Attributes:
        table: Each column ends in one more entry, for any unknown item. Position -1 finds it.
    """

    table: InMemory[ItemColumns] = Field(default_factory=dict)

    def defaults(self) -> dict[str, float]:
        """Return the columns that are read, each with its value for an unknown item."""
        return {}

    def changed(self, **settings: Any) -> Self:
        """Return a copy with other settings, and with nothing that was cached for the old ones."""
        own = {name: getattr(self, name) for name in type(self).model_fields}
        return cast(Self, self.model_construct(**own | settings))

    def with_table(self, columns: ItemColumns) -> Self:
        """Return the same settings with a number for each item in each column of `defaults`."""
        table = {name: np.append(columns[name], each) for name, each in self.defaults().items()}
        return self.changed(table=table)

    def for_items(self, rows: NDArray[np.integer[Any]]) -> Self:
        """Return the same for other items, given each one's row here, or -1 if it is unknown."""
        return self.with_table({name: column[rows] for name, column in self.table.items()})


class Rule(PerItem):
    """A fitted fix that can be a policy. A subclass needs `kind`, `values` and `sql`.

    Attributes:
        kind: The word by which a stored rule finds its class.
        depth: The number of candidates that it ranks, or None for all.
        guard: Tells the requests that it was not made for, which keep their plain order.
        dial: The share of its strength to use: one number, or one for each request as a column.
    """

    kinds: ClassVar[dict[str, type["Rule"]]] = {}

    kind: str
    depth: PositiveInt | None = None
    guard: Guard | None = None
    dial: InMemory[float | Values] = 1.0

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if isinstance(kind := cls.model_fields["kind"].default, str):
            Rule.kinds[kind] = cls

    @abstractmethod
    def values(self, candidates: Candidates) -> Values:
        """Return the new scores of candidates that come best first. Those of pads are ignored."""

    @abstractmethod
    def sql(self) -> Steps:
        """Return the same as SQL: from `place`, `score` and the table's columns to `adjusted`."""

    def new_scores(self, candidates: Candidates) -> tuple[Values, NDArray[np.bool_]]:
        """Return the scores to rank by, and whether each request was left as it came."""
        plain = self.guard.unlike(candidates) if self.guard else np.zeros(len(candidates), bool)
        if isinstance(self.dial, np.ndarray):
            plain = plain | (self.dial[:, 0] == 0)
        elif self.dial == 0:
            plain = np.ones(len(candidates), bool)
        left = np.count_nonzero(plain)
        if left == len(plain):
            return candidates.scores, plain
        values = self.values(candidates)
        return np.where(plain[:, None], candidates.scores, values) if left else values, plain

    def shown(self, values: Values) -> Values:
        """Return the scores that a list shows, from those that ranked it."""
        return values

    def shown_sql(self) -> str:
        """Return the same as SQL."""
        return "adjusted"

    def blind_to(self) -> set[str]:
        """Return which of the scores' "scale" and "level" can change without changing a list."""
        return set()

    def for_scores(self, sample: Candidates) -> Self | None:
        """Return the rule for rescaled scores like these, if it depends only on their order."""
        return None

    def learnt(self) -> Mapping[str, Any]:
        """Return the settings of its fix that came from test data, for fitting it again."""
        return {}

    def with_new_price(self, quantile: float) -> Self:
        """Return the rule with unknown items priced from 0, the lowest, to 1, the highest."""
        return self


def _by_kind(stored: Any) -> Any:
    if isinstance(stored, Rule):
        return stored
    kind = stored.get("kind") if isinstance(stored, dict) else None
    if not isinstance(kind, str) or kind not in Rule.kinds:
        raise ValueError(f"its kind must be one of {', '.join(Rule.kinds)}")
    return Rule.kinds[kind].model_validate(stored)


# A field that holds a rule of any kind.
AnyRule: TypeAlias = Annotated[SerializeAsAny[Rule], BeforeValidator(_by_kind)]


class PlainRule(Rule):
    """The recommender's own order: the frozen rule of a policy that acts only when it is live."""

    kind: Literal["plain"] = "plain"
    formula: str = "score"

    def values(self, candidates: Candidates) -> Values:
        return candidates.scores

    def sql(self) -> Steps:
        return [{"adjusted": "score"}]

    def blind_to(self) -> set[str]:
        return {"scale", "level"}


class Charging(Rule):
    """A rule that subtracts a price. `default` is the price of an unknown item."""

    default: NonNegativeFloat

    def defaults(self) -> dict[str, float]:
        return {"price": self.default}

    def prices(self, candidates: Candidates) -> Values:
        """Return each candidate's price, at the dial's share."""
        prices = self.table["price"].take(candidates.items)
        return prices if isinstance(self.dial, float) and self.dial == 1 else prices * self.dial

    def with_new_price(self, quantile: float) -> Self:
        columns = {name: column[:-1] for name, column in self.table.items()}
        default = float(np.quantile(columns["price"], quantile))
        return self.changed(default=default).with_table(columns)


class LiveRule(PerItem):
    """A rule that counts what it has shown, and favours the rest.

    Attributes:
        worth: Gives each candidate its worth before any bonus.
        strength: The bonus of an item that has not been shown.
        catalogue: The number of items, or of groups, that an even spread is over.
        by_group: Whether an item's slots count for its group, whose number is in the table.
    """

    fix: str
    formula: str = "worth + strength / (1 + slots / even); even = (all slots + n) / catalogue"
    worth: AnyRule
    strength: NonNegativeFloat
    catalogue: PositiveInt
    by_group: bool = False

    def defaults(self) -> dict[str, float]:
        return self.worth.defaults() | ({"group": -1.0} if self.by_group else {})

    def with_table(self, columns: ItemColumns) -> Self:
        return super().with_table(columns).changed(worth=self.worth.with_table(columns))


class BatchRule(ABC):
    """A fitted fix that cannot be a policy. It may go to a cluster, so it must pickle."""

    depth: int

    @abstractmethod
    def rerank(self, rows: NDArray[np.intp], candidates: Top, n: int) -> Top:
        """Return the best `n` of each user's first `depth`. The earlier candidate wins a tie."""


# None leaves the lists as they are.
Fitted: TypeAlias = Rule | BatchRule | None
