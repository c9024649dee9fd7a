"""The audit of a log and its recommenders."""

from typing import Literal

from offchart._core.records import Record, columns_of
from offchart._evaluate.gates import Requirement
from offchart._evaluate.long_tail import LongTail
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._evaluate.records import DataSize, Interval, Recommender, Setting, UserGroup
from offchart._measure.network.result import Network
from offchart._measure.tail.result import PopularItem
from offchart._report.result import Result
from offchart._tables.output import Columns


class Lorenz(Record):
    """The share of slots that the most shown items hold, at some shares of the catalogue."""

    item_shares: tuple[float, ...]
    slot_shares: tuple[float, ...]


class Exposed(Record):
    """An item, or a group of items, with its share of popularity and its share of slots."""

    id: str
    name: str
    popularity_share: float
    slot_share: float


class Extremes(Record):
    """Those whose share of slots is furthest above, and below, their share of popularity."""

    over_exposed: tuple[Exposed, ...]
    under_exposed: tuple[Exposed, ...]


class Rollup(Extremes):
    """Exposure summed over a column of the item table, such as the artist."""

    column: str
    groups: int
    covered_groups: int
    evenness: float | None
    popularity_evenness: float | None


class AuditedRecommender(Recommender):
    """A recommender's metrics, with who gains and who pays, and what the two re-scorings buy.

    Attributes:
        mass_correlation: Pearson's r of item mass and listeners: Vargas & Castells, Table 6.
        trade_offs: The curves of their Figure 2.
    """

    lorenz: Lorenz
    items: Extremes
    by: Rollup | None
    user_groups: tuple[UserGroup, ...]
    mass_correlation: float | None
    trade_offs: tuple[Setting, ...]


class Comparison(Record):
    """One recommender's metrics less its baseline's, on the users that both were judged on."""

    name: str
    baseline: str
    users: int
    precision: Interval | None = None
    recall: Interval | None = None
    ndcg: Interval | None = None
    epc: Interval


class NeighborhoodSize(Recommender):
    """A pure kNN model at one K: Vargas & Castells, Figure 1 and Table 7."""

    of: Literal["items", "users"]
    k: int
    inverted: bool


class Audit(Result):
    """What `audit` returns. As a table, it has one row a recommender.

    Attributes:
        n: The length of the lists.
        focus: The recommender that the report opens with.
    """

    kind: Literal["audit"] = "audit"
    n: int
    focus: str
    data: DataSize
    long_tail: LongTail
    most_popular: tuple[PopularItem, ...]
    recommenders: tuple[AuditedRecommender, ...]
    comparisons: tuple[Comparison, ...]
    k_range: tuple[NeighborhoodSize, ...]
    neighborhoods: tuple[NeighborhoodBias, ...]
    networks: tuple[Network, ...]
    requirements: tuple[Requirement, ...]

    def _was_given(self, network: Network) -> bool:
        """Return whether a network is an input, and not the graph of a kNN model."""
        return f"network {network.name}" in self.provenance.inputs

    def _columns(self) -> Columns:
        columns = columns_of(self.recommenders)
        return {key: column for key, column in columns.items() if key != "by"}
