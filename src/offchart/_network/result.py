"""The audit of "similar items" networks."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from offchart._base.errors import InputError
from offchart._base.files import PathLike
from offchart._base.notes import distinct
from offchart._data.records import InMemory, Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Requirement
from offchart._evaluate.long_tail import LongTail
from offchart._evaluate.records import Interval
from offchart._network.nodes import PARTS, LabelledGraph
from offchart._report.document import Section, Summary
from offchart._report.result import Result

Shares = tuple[float, float, float]  # Head, mid, tail.
Transitions = tuple[Shares | tuple[None, None, None], ...]

_EXAMPLE = re.compile(r', such as ".*"(?=\.)', re.DOTALL)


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


class HitReach(Record):
    """Whether a network keeps people among the hits, by where a few clicks from a hit lead.

    Attributes:
        in_tail: The chance of being in the tail after `clicks` random clicks on the graph.
        tail_size: The tail's share of all items: the chance that unbiased links would give.
        at_dead_end: The chance of being, by then, at a node with no links. A surfer stays there.
    """

    verdict: Literal["traps", "leans", "open"]
    clicks: int
    in_tail: float
    tail_size: float
    at_dead_end: float | None = None


class Network(Record):
    """One network's row of Celma & Herrera (2008), Tables 1 to 3, and its curves.

    The fields from `precision` on are for each page view, and are None without a test set.

    Attributes:
        nodes: With `edges` and `mean_degree`, without self-loops, repeats and unlinked ids.
        mean_similarity: The mean weight of a link. `head_similarity` is that from the head.
        mean_path: The mean shortest path between connected nodes. `diameter` is the longest.
        sampled_sources: How many nodes the paths were measured from, if not from all.
        connected_pairs: The share of ordered pairs that a path joins.
        giant_component: The size of the largest strongly connected component.
        never_linked: The nodes that nothing links to. `dead_ends` link to nothing.
        clustering: The mean of eq. 5, on the undirected graph.
        random_path: That of a random graph, log N / log k. `random_clustering` is k / N.
        assortativity: Pearson's r of the in-degrees at the two ends of each edge.
        popularity_correlation: Pearson's r of in-degree and popularity.
        transitions: From and to head, mid and tail. A row is the mean of its nodes' shares.
        clicks_to_tail: The first click from the head at which the three-state chain is in the
            tail with the chance asked for. `clicks_to_tail_on_graph` follows the links themselves.
        precision: `hits` over `views` times `links_shown`. Intervals are 95%, over users or visits.
        evenness: Of the `slots`: a link has one for each view of its page.
        unknown_share: The share of the slots whose item is not in the log.
        hit_is: What a link must lead to: the visit's "next item", or any "test item" of the user.
        precision_change: The relative change from the network that `compared_with` names.
    """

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
    reach: HitReach | None = None
    in_degree_counts: tuple[DegreeCount, ...] = ()
    out_degree_counts: tuple[DegreeCount, ...] = ()
    precision: float | None = None
    precision_interval: tuple[float, float] | None = None
    evenness: float | None = None
    evenness_interval: tuple[float, float] | None = None
    unknown_share: float | None = None
    hit_is: Literal["next item", "test item"] | None = None
    views: int | None = None
    links_shown: int | None = None
    slots: int | None = None
    hits: int | None = None
    compared_with: str | None = None
    precision_change: Interval | None = None


# What a requirement on a network can name.
NETWORK_METRICS = (
    "precision",
    "evenness",
    "unknown_share",
    "clicks_to_tail",
    "clicks_to_tail_on_graph",
    "never_linked",
    "dead_ends",
    "giant_share",
    "popularity_correlation",
)


class NetworkAudit(Result):
    """What `network` returns: networks side by side. As a table, it has one row a network.

    Attributes:
        most_open: The network in which a few clicks from a hit most often lead to the tail.
        graphs: The links themselves. JSON does not hold them.
    """

    kind: Literal["network"] = "network"
    of: Literal["items", "users"]
    long_tail: LongTail | None
    networks: tuple[Network, ...]
    most_open: str | None = None
    requirements: tuple[Requirement, ...] = ()
    graphs: InMemory[tuple[LabelledGraph, ...]] = ()

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._network.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._network.sections import sections

        return sections(self)

    def without_users(self) -> Self:
        """Return the result with no user's id in it: a network of users loses its hubs."""
        networks = without_hubs(self.networks) if self.of == "users" else self.networks
        return super().without_users().model_copy(update={"networks": networks})

    def write(
        self,
        path: PathLike,
        table: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        users: bool = False,
    ) -> None:
        """Write the result as `.json`, a table in any table format, or its one network.

        A network is written as `.graphml`, with each node's name, popularity and part.
        """
        if table is not None or Path(path).suffix.lower() != ".graphml":
            return super().write(path, table, columns=columns, users=users)
        check_one_network(path, len(self.networks))
        if not self.graphs:
            raise InputError(f"Cannot write {path}: a result that was read from JSON has no links.")
        return self.graphs[0].write(path)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        from offchart._network.surfing import most_open

        networks = upgrade_networks(stored["networks"], stored["long_tail"])
        stored.setdefault("most_open", most_open([Network.model_validate(n) for n in networks]))
        stored["notes"] = notes_on(stored["of"], stored["notes"])
        return stored | {"networks": networks}

    def _columns(self) -> Columns:
        return columns_of(self.networks)

    def _tables(self) -> dict[str, Columns]:
        return super()._tables() | {"transitions": transition_columns(self.networks)}


def upgrade_networks(
    stored: list[dict[str, Any]], long_tail: dict[str, Any] | None
) -> list[dict[str, Any]]:
    """Give the networks of a version 1 result the verdicts that their figures imply."""
    from offchart._network.surfing import reach

    for network in stored:
        if "reach" not in network and network["surfing"] and long_tail:
            tail_size = 1 - long_tail["mid_end"] / long_tail["items"]
            found = reach(network["surfing"]["graph"], tail_size, None)
            network["reach"] = found and found.model_dump()
        if network.get("reach") and not network["dead_ends"]:
            network["reach"]["at_dead_end"] = 0.0
    return stored


def without_hubs(networks: Iterable[Network]) -> tuple[Network, ...]:
    """Return networks that name none of their nodes."""
    return tuple(each.model_copy(update={"hubs": ()}) for each in networks)


def notes_on(of: str, *notes: Iterable[str]) -> tuple[str, ...]:
    """Join the notes on networks of items or of users. Those on users give no ids as examples."""
    joined = distinct(*notes)
    return distinct(_EXAMPLE.sub("", note) for note in joined) if of == "users" else joined


def transition_columns(networks: Sequence[Network]) -> Columns:
    """Return the paper's Table 2, with a row for each network and part."""
    rows = [
        (network.name, part, *shares)
        for network in networks
        for part, shares in zip(PARTS, network.transitions or (), strict=False)
    ]
    headings = "network", "from", *(f"to_{part}" for part in PARTS)
    return {heading: [row[at] for row in rows] for at, heading in enumerate(headings)}


def check_one_network(path: PathLike, networks: int) -> None:
    """Refuse to write several networks to one GraphML file."""
    if networks > 1:
        raise InputError(f"{path} can hold one network, and {networks} were given.")
