"""The audit of "similar items" networks."""

from typing import Literal

from offchart._core.records import Record, columns_of
from offchart._evaluate.long_tail import LongTail
from offchart._report.result import Result
from offchart._tables.output import Columns

Shares = tuple[float, float, float]  # Head, mid, tail.
Transitions = tuple[Shares | tuple[None, None, None], ...]


class PowerLaw(Record):
    """A discrete power law fitted to the in-degrees from `min_degree` up.

    `exponent` is that of the density; that of the cumulative distribution is 1 less.
    `likelihood_ratio` is Vuong's statistic against a lognormal, positive for the power law.
    """

    exponent: float
    cumulative_exponent: float
    error: float
    min_degree: int
    nodes: int
    likelihood_ratio: float
    p: float
    better_fit: Literal["power law", "lognormal"] | None


class DegreeShare(Record):
    """The share of nodes with at least this degree."""

    degree: int
    share: float


class DegreeBin(Record):
    """Means over the nodes of about the same in-degree."""

    in_degree: float
    nodes: int
    neighbor_in_degree: float | None
    popularity: float | None


class Hub(Record):
    """One of the nodes with the most links to it."""

    id: str
    name: str
    in_degree: int
    popularity: float | None
    part: Literal["head", "mid", "tail"] | None


class Surfing(Record):
    """Where a surfer who starts in the head is after 0, 1, 2, ... clicks."""

    probability: float
    chain: tuple[Shares, ...]
    graph: tuple[Shares, ...]


class Network(Record):
    """One network's row of Celma & Herrera (2008), Tables 1 to 3, and its curves."""

    name: str
    nodes: int
    edges: int
    mean_degree: float | None
    mean_similarity: float | None
    head_similarity: float | None
    mean_path: float | None
    mean_path_interval: tuple[float, float] | None
    sampled_sources: int | None
    connected_pairs: float | None
    diameter: int | None
    giant_component: int
    giant_share: float | None
    never_linked: int
    dead_ends: int
    clustering: float | None
    random_path: float | None
    random_clustering: float | None
    small_world: bool | None
    assortativity: float | None
    power_law: PowerLaw | None
    popularity_correlation: float | None
    transitions: Transitions | None
    clicks_to_tail: int | None
    clicks_to_tail_on_graph: int | None
    surfing: Surfing | None
    hubs: tuple[Hub, ...]
    in_degrees: tuple[DegreeShare, ...]
    out_degrees: tuple[DegreeShare, ...]
    by_in_degree: tuple[DegreeBin, ...]


class NetworkAudit(Result):
    """One or more networks side by side. As a table, one row a network."""

    kind: Literal["network"] = "network"
    of: Literal["items", "users"]
    long_tail: LongTail | None
    networks: tuple[Network, ...]

    def _columns(self) -> Columns:
        return columns_of(self.networks)
