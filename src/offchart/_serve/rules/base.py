"""What every kind of stored rule does."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from offchart._data.records import Record
from offchart._fixes.protocol import Rule, Top
from offchart._serve.sql import Steps

Values = NDArray[np.float64]
# The columns of policy.csv by their headings, each with one number for each item.
Table = Mapping[str, Values]


class StoredRule(Record):
    """A rule's settings, as policy.json holds them. Its numbers for each item are in the table.

    Each kind also has `kind`, and `depth`: the number of candidates that it ranks, or None for all.
    """

    @abstractmethod
    def defaults(self) -> dict[str, float]:
        """Return the columns that the rule reads, each with its value for an unknown item."""

    @abstractmethod
    def fitted(self, table: Table) -> Rule:
        """Return the rule that ranks a batch."""

    @abstractmethod
    def values(self, table: Table, candidates: Top, dial: float = 1.0) -> Values:
        """Return the new scores of candidates that come best first. It compiles nothing."""

    @abstractmethod
    def sql(self) -> Steps:
        """Return the same as SQL, from `place`, `score` and the columns to `adjusted`."""

    def shown(self, values: Values) -> Values:
        """Return the scores that a list shows, from the values that ranked it."""
        return values

    def shown_sql(self) -> str:
        """Return the same as SQL."""
        return "adjusted"

    def blind_to(self) -> set[str]:
        """Return the signals of drift whose change leaves this rule's lists as they are."""
        return set()

    def dialed(self, table: Table, dial: float) -> tuple[Self, Table]:
        """Return the rule and the columns that change, at a share of its strength."""
        return self, {}

    def with_new_price(self, table: Table, quantile: float) -> Self:
        """Return the rule with unknown items priced from 0, the lowest, to 1, the highest."""
        return self


class Charging(StoredRule):
    """A rule that subtracts a price. `default` is the price of an unknown item."""

    default: NonNegativeFloat

    def defaults(self) -> dict[str, float]:
        return {"price": self.default}

    def dialed(self, table: Table, dial: float) -> tuple[Self, Table]:
        rule = self.model_copy(update={"default": self.default * dial})
        return rule, {"price": table["price"] * dial}

    def with_new_price(self, table: Table, quantile: float) -> Self:
        return self.model_copy(update={"default": float(np.quantile(table["price"], quantile))})
