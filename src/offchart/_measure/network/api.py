"""The audit of "similar items" networks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from offchart._base.errors import InputError, check_choice, check_count, check_fraction
from offchart._base.files import PathLike
from offchart._base.notes import distinct
from offchart._core.interactions import PopularityBy, activity
from offchart._core.neighbors import Neighbors
from offchart._core.records import provenance
from offchart._evaluate.long_tail import TAIL, Popularity, rank_items
from offchart._evaluate.neighborhoods import Side
from offchart._inputs.api import read_interactions
from offchart._inputs.counts import Counts, read_counts
from offchart._inputs.items import ItemTable, read_items
from offchart._inputs.named import read_networks
from offchart._measure.network.analysis import PARTS, PROBABILITY, audit_network
from offchart._measure.network.result import Network, NetworkAudit
from offchart._tables.output import table_of


def network(
    networks: Any,
    *,
    popularity: Any = None,
    items: Any = None,
    of: Side = "items",
    k: int | None = None,
    popularity_by: PopularityBy | None = None,
    probability: float = PROBABILITY,
    exact: bool = False,
    seed: int = 0,
) -> NetworkAudit:
    """Audit networks as Celma & Herrera (2008) do: can a surfer get from a hit to the tail?

    Args:
        networks: A `Neighbors` or anything that `read_network` takes; or several, by name or in
            a list, to stand side by side.
        popularity: A log or an `item,count` table. Without it, only the topology is audited.
        items: A table of ids and names.
        of: What the nodes are. For "users", `popularity` is a log, and activity stands in for it.
        k: Keep only each node's first `k` links.
        popularity_by: What counts in a log: distinct "users", the default, or the summed "value".
        probability: The chance of being in the tail that `clicks_to_tail` asks for.
        exact: Measure every path, however large the network.
        seed: Chooses the sources where paths are sampled.
    """
    inputs = read_inputs(networks, popularity, items, of=of, k=k, popularity_by=popularity_by)
    return inputs.audit(probability=probability, exact=exact, seed=seed)


@dataclass(frozen=True)
class NetworkInputs:
    """Named networks, with the popularity and the names of their nodes where those were given."""

    graphs: list[tuple[str, Neighbors]]
    counts: Counts | None
    ranked: Popularity | None
    table: ItemTable | None
    settings: dict[str, Any]

    def audit(self, *, probability: float, exact: bool, seed: int) -> NetworkAudit:
        check_fraction("probability", probability)
        check_count("seed", seed, least=0)
        naming = [
            self.table.check(graph.ids, graph.source.name) for _, graph in self.graphs if self.table
        ]
        audits = [
            audit_network(
                name,
                graph,
                self.ranked,
                popularity_name=self.counts.source.name if self.counts else "",
                naming=self.table.names_for if self.table else None,
                probability=probability,
                exact=exact,
                seed=seed,
            )
            for name, graph in self.graphs
        ]
        sources = {f"network {name}": graph.source for name, graph in self.graphs}
        side_inputs = {"popularity": self.counts, "items": self.table}
        sources |= {role: each.source for role, each in side_inputs.items() if each}
        return NetworkAudit(
            notes=distinct(
                *(graph.notes for _, graph in self.graphs),
                *(each.notes for each in (self.counts, self.table, self.ranked) if each),
                *naming,
                () if self.ranked else (_NO_POPULARITY,),
                *(notes for _, notes in audits),
            ),
            provenance=provenance(
                sources, seed=seed, probability=probability, exact=exact, **self.settings
            ),
            of=self.settings["of"],
            long_tail=self.ranked.long_tail if self.ranked else None,
            networks=tuple(record for record, _ in audits),
        )

    def write_graphml(self, path: PathLike) -> None:
        """Write the first network, with each node's name, popularity and part of the long tail."""
        from offchart._tables.graphml import write_graphml

        graph, nodes = self.graphs[0][1], {}
        if self.table:
            nodes["label"] = np.array(self.table.names_for(graph.ids), object)
        if self.ranked:
            found = self.ranked.ids.find(graph.ids)
            nodes["popularity"] = np.where(found >= 0, self.ranked.counts[found], np.nan)
            parts = np.where(found >= 0, self.ranked.parts[found], TAIL)
            nodes["part"] = np.array(PARTS, object)[parts]
        write_graphml(path, graph.ids.labels, table_of(graph), nodes)


_NO_POPULARITY = (
    "With no popularity, the long tail, the transitions and the clicks to the tail are undefined. "
    "Give a log or an item,count table with --popularity."
)


def read_inputs(
    networks: Any,
    popularity: Any,
    items: Any,
    *,
    of: Side,
    k: int | None,
    popularity_by: PopularityBy | None,
    **reading: Any,
) -> NetworkInputs:
    """Read what `network` takes. The reading flags apply to the popularity."""
    check_choice("of", of, ("items", "users"))
    if popularity_by is not None:
        check_choice("popularity_by", popularity_by, ("users", "value"))
    if k is not None:
        check_count("k", k)
    graphs = {name: each.top(k) if k else each for name, each in read_networks(networks).items()}
    if not graphs:
        raise InputError("network needs at least one network: an edge list or a Neighbors.")
    counts = ranked = None
    if popularity is not None:
        read = read_counts if of == "items" else _read_activity
        counts = read(popularity, by=popularity_by, **reading)
        if counts.ids is None:
            raise InputError(
                f"{counts.source.name} holds counts with no ids, so it shares no id with the "
                "network. Give a log or an item,count table."
            )
        ranked = rank_items(counts.ids, counts.values)
    table = None if items is None else read_items(items)
    settings = {"of": of, "k": k, "popularity_by": popularity_by}
    return NetworkInputs(list(graphs.items()), counts, ranked, table, settings)


def _read_activity(source: Any, *, by: PopularityBy | None, **reading: Any) -> Counts:
    log = read_interactions(source, **reading)
    counts = log.matrix.sum(axis=1, dtype=np.float64).clip(0) if by == "value" else activity(log)
    return Counts(log.user_ids, counts.astype(np.float64), log.notes, log.source)


def measure_networks(
    graphs: Mapping[str, Neighbors],
    popularity: Popularity | None,
    table: ItemTable | None,
    *,
    popularity_name: str = "the log",
    probability: float = PROBABILITY,
    exact: bool = False,
    seed: int = 0,
) -> tuple[tuple[Network, ...], list[str]]:
    """Return the record of each network that is already read, and the notes on them all."""
    audits = [
        audit_network(
            name,
            graph,
            popularity,
            popularity_name=popularity_name,
            naming=table.names_for if table else None,
            probability=probability,
            exact=exact,
            seed=seed,
        )
        for name, graph in graphs.items()
    ]
    return tuple(record for record, _ in audits), [note for _, notes in audits for note in notes]
