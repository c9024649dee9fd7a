"""What a policy holds: a manifest, and a table with a row for each item."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from offchart._data.ids import Ids
from offchart._data.records import Provenance, Record
from offchart._fixes.chance import ByChance
from offchart._fixes.prices import Priced
from offchart._fixes.protocol import Rule, Weights
from offchart._serve.profile import Profile
from offchart._serve.rules.base import Table
from offchart._serve.rules.chance import ChanceRule, store_chance
from offchart._serve.rules.live import StoredLive
from offchart._serve.rules.plain import PlainRule
from offchart._serve.rules.price import PriceRule, store_prices
from offchart._serve.rules.weight import WeightRule, store_weights
from offchart._serve.sql import Dialect, query

POLICY_VERSION = 2
# In place of a SPEC, where a policy changes only the lists that are served live.
NO_FIX = "none"
_USUAL_DEPTH = 400

AnyRule: TypeAlias = PriceRule | WeightRule | ChanceRule | PlainRule


def store_rule(fitted: Rule) -> tuple[AnyRule, Table] | None:
    """Return a fitted rule as a policy stores it, or None if it works only in a batch."""
    match fitted:
        case None:
            return PlainRule(), {}
        case Priced():
            return store_prices(fitted)
        case Weights():
            return store_weights(fitted)
        case ByChance():
            return store_chance(fitted)
    return None


class Manifest(Record):
    """All of a policy but its table. Format 1 has none of the last three fields.

    Attributes:
        rule: How to rank with no memory of other requests.
        live: How to rank while counting what is shown, if that differs.
        fitted_on: What the scores were like, to tell when they have drifted.
    """

    format_version: int = POLICY_VERSION
    fix: str
    n: PositiveInt
    items: PositiveInt
    rule: AnyRule = Field(discriminator="kind")
    ties: str = "the candidate that the recommender ranked higher comes first"
    provenance: Provenance
    table_sha256: str | None = None
    live: StoredLive | None = None
    fitted_on: Profile | None = None

    def defaults(self) -> dict[str, float]:
        """Return the table's columns, each with its value for an unknown item."""
        return self.rule.defaults() | (self.live.defaults() if self.live else {})

    def sql(self, dialect: Dialect = "duckdb") -> str:
        """Return the query that applies `rule`."""
        rule = self.rule
        parts = rule.defaults(), rule.sql(), rule.shown_sql()
        return query(*parts, depth=rule.depth, n=self.n, dialect=dialect)


@dataclass(frozen=True, eq=False)
class Contents:
    """A manifest with its table, whose rows follow `ids`."""

    manifest: Manifest
    ids: Ids
    table: Table

    @cached_property
    def with_unknown(self) -> Table:
        """The table with one more row, at position `len(ids)` or -1, for any unknown item."""
        defaults = self.manifest.defaults()
        return {name: np.append(self.table[name], defaults[name]) for name in defaults}

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each item's row. An id that passed through a float is found without its ".0" too."""
        plain = {label[:-2]: at for at, label in enumerate(self.ids) if self.ids.float_spelled}
        return self.ids.positions | plain if plain else self.ids.positions

    @cached_property
    def checked_depth(self) -> int:
        """How many of a request's candidates the signals of drift are taken from."""
        rule, live = self.manifest.rule, self.manifest.live
        return max(rule.depth or (live.depth if live else _USUAL_DEPTH), self.manifest.n)

    def rows_of(self, found: NDArray[np.int32], items: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the row of `with_unknown` for other items, given where `ids` has each of those."""
        rows = np.append(np.where(found < 0, len(self.ids), found), -1).astype(np.int32)
        return np.asarray(rows[items])
