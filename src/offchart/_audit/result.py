"""The audit of a log and its recommenders."""

from typing import Literal

from offchart._audit.comparison import Comparison, Pair
from offchart._audit.first_look import FirstLook
from offchart._audit.k_range import NeighborhoodSize
from offchart._audit.topics.by import Rollup
from offchart._audit.topics.items import Extremes
from offchart._audit.topics.lorenz import Lorenz
from offchart._audit.verdicts import Bias, Choice
from offchart._data.records import columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Move, Requirement
from offchart._evaluate.long_tail import LongTail
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._evaluate.records import DataSize, Recommender, Setting, UserGroup
from offchart._network.result import Network
from offchart._report.result import Result
from offchart._tail.result import PopularItem


class AuditedRecommender(Recommender):
    """A recommender's metrics, and what the audit found out about it.

    This is the list of topics. The file of each field's name in `topics/` measures it, and the one
    in `views/` makes its section of the report. A new one needs a default, so that stored results
    still open.
    """

    lorenz: Lorenz
    items: Extremes
    by: Rollup | None
    user_groups: tuple[UserGroup, ...]
    trade_offs: tuple[Setting, ...]
    mass_correlation: float | None


TOPICS = [key for key in AuditedRecommender.model_fields if key not in Recommender.model_fields]


class Audit(Result):
    """What `audit` returns. As a table, it has one row a recommender.

    Attributes:
        n: The length of the lists.
        focus: The recommender that the report opens with.
        moves: Each metric in the baseline and now, if a baseline was given.
        bias: Whether that one "amplifies" the log's hits, "mirrors" them or "spreads" attention.
        first_look: What re-scoring that one would buy.
        comparisons: Each recommender against its baseline. `pairs` sets each against each.
        choice: Which recommender to use, and which are dominated.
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
    moves: tuple[Move, ...] = ()
    bias: Bias | None = None
    first_look: FirstLook | None = None
    pairs: tuple[Pair, ...] = ()
    choice: Choice | None = None

    def _columns(self) -> Columns:
        columns = columns_of(self.recommenders)
        return {key: column for key, column in columns.items() if key != "by"}


def focus_of(result: Audit) -> AuditedRecommender:
    """Return the recommender that the report opens with."""
    return next(each for each in result.recommenders if each.name == result.focus)


def given_networks(result: Audit) -> list[Network]:
    """Return the networks that are inputs, and not the graphs of kNN models."""
    return [each for each in result.networks if f"network {each.name}" in result.provenance.inputs]
