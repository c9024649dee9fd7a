"""The audit of "similar items" networks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import PrivateAttr

from offchart._base.errors import InputError
from offchart._base.files import PathLike
from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.long_tail import LongTail
from offchart._network.nodes import LabelledGraph
from offchart._report.result import Result

Shares = tuple[float, float, float]  # Head, mid, tail.
Transitions = tuple[Shares | tuple[None, None, None], ...]


class PowerLaw(Record):
    """A discrete power law fitted to the in-degrees from `min_degree` up.

    `exponent` is that of the density; that of the cumulative distribution is 1 less.
    `likelihood_ratio` is Vuong's statistic against a lognormal, positive for the power law.
    `scale_free` is "yes", or else the reason against: a lognormal "fits better" or "fits as well",
    or the power law is "too steep".
    """

    exponent: float
    cumulative_exponent: float
    error: float
    min_degree: int
    nodes: int
    likelihood_ratio: float
    p: float
    better_fit: Literal["power law", "lognormal"] | None
    scale_free: Literal["yes", "fits better", "fits as well", "too steep"] | None = None


class DegreeCount(Record):
    """The number of nodes with exactly this degree."""

    degree: int
    nodes: int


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


class Reach(Record):
    """Whether a network keeps people among the hits, by where a few clicks from a hit lead.

    Attributes:
        in_tail: The chance of being in the tail after `clicks` random clicks on the graph.
        tail_size: The tail's share of all items: the chance that unbiased links would give.
    """

    verdict: Literal["traps", "leans", "open"]
    clicks: int
    in_tail: float
    tail_size: float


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
    reach: Reach | None = None
    in_degree_counts: tuple[DegreeCount, ...] = ()
    out_degree_counts: tuple[DegreeCount, ...] = ()


class NetworkAudit(Result):
    """What `network` returns: networks side by side. As a table, it has one row a network.

    Attributes:
        most_open: The network in which a few clicks from a hit most often lead to the tail.
    """

    kind: Literal["network"] = "network"
    of: Literal["items", "users"]
    long_tail: LongTail | None
    networks: tuple[Network, ...]
    most_open: str | None = None
    _graphs: tuple[LabelledGraph, ...] = PrivateAttr(())

    def write(self, path: PathLike, table: str | None = None) -> None:
        """Write the result as `.json`, its table in any table format, or its one network.

        A network is written as `.graphml`, with each node's name, popularity and part.
        """
        if table is not None or Path(path).suffix.lower() != ".graphml":
            return super().write(path, table)
        check_one_network(path, len(self.networks))
        if not self._graphs:
            raise InputError(f"Cannot write {path}: a result that was read from JSON has no links.")
        return self._graphs[0].write(path)

    def _columns(self) -> Columns:
        return columns_of(self.networks)


def with_graphs(result: NetworkAudit, graphs: Iterable[LabelledGraph]) -> NetworkAudit:
    """Give a new result the graphs that it describes, and return it."""
    result._graphs = tuple(graphs)  # noqa: SLF001 (the declared way in)
    return result


def check_one_network(path: PathLike, networks: int) -> None:
    """Refuse to write several networks to one GraphML file."""
    if networks > 1:
        raise InputError(f"{path} can hold one network, and {networks} were given.")
