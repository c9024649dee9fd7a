"""The audit of "similar items" networks."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from offchart._base.errors import InputError, check_choice, check_count, option, share_of
from offchart._base.files import PathLike
from offchart._base.reading import Reading, for_side_table
from offchart._data.arguments import LogLike, TableLike
from offchart._data.dataset import Data, read_data
from offchart._data.inputs.api import NetworksLike, read_network, read_networks
from offchart._data.inputs.counts import ItemCounts, read_counts
from offchart._data.inputs.items import ItemTable, read_items
from offchart._data.interactions import PopularityBy, activity
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.records import provenance
from offchart._evaluate.gates import Gates, GateScope
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import Popularity, rank_items
from offchart._evaluate.neighborhoods import Side
from offchart._network.accuracy import judge_of, with_accuracy
from offchart._network.analysis import PROBABILITY, audit_network
from offchart._network.nodes import labelled, popularity_of_nodes
from offchart._network.result import NETWORK_METRICS, Network, NetworkAudit, notes_on
from offchart._network.surfing import most_open
from offchart._ranking.lists import union
from offchart._report.details import Details, Field, Listing, neighbor_lists
from offchart._report.outcomes import part_field
from offchart._tail.api import CountsLike

_NO_POPULARITY = (
    "With no popularity, the long tail, the transitions and the clicks to the tail are undefined. "
    "Give a log or an item,count table with --popularity."
)


def network(
    networks: NetworksLike,
    *,
    popularity: CountsLike | None = None,
    test: LogLike | None = None,
    items: TableLike | None = None,
    of: Side = "items",
    k: int | None = None,
    popularity_by: PopularityBy | None = None,
    probability: float | str = PROBABILITY,
    exact: bool = False,
    require: Sequence[str] | str = (),
    baseline: PathLike | NetworkAudit | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> NetworkAudit:
    """Find out whether "similar items" links keep people among the hits.

    This is the audit of Celma & Herrera (2008).

    Args:
        networks: A `Neighbors` or anything that `read_network` takes; or several, by name or in
            a list, to stand side by side.
        popularity: A log or an `item,count` table. Without it, only the links are audited.
        test: Held-out interactions, for each network's precision and evenness for each page view.
            `popularity` must then be the training log.
        items: A table of ids and names.
        of: What the nodes are. For "users", `popularity` is a log, and activity stands in for it.
        k: Keep only each node's first `k` links.
        popularity_by: What counts in a log: distinct "users", the default, or the summed "value".
        probability: The chance of being in the tail that `clicks_to_tail` asks for.
        exact: Measure every path, however large the network.
        require: Rules such as "evenness>=0.3", which the result's `requirements` answer.
        baseline: An earlier result, for rules such as "precision>=baseline-5%".
        seed: Chooses the resamples of intervals, and the sources where paths are sampled.
        reading: How to read `popularity` and `test`.

    Returns:
        Each network's figures and verdict. Its `write` also takes a `.graphml` file.

    Example:
        >>> result = oc.network("similar.csv", popularity="plays.csv", items="items.csv")
        >>> result.networks[0].reach.verdict in ("traps", "leans", "open")
        True
        >>> result.write("similar.graphml")
    """
    check_choice("of", of, ("items", "users"))
    check_choice("popularity_by", popularity_by or "users", ("users", "value"))
    probability = share_of("probability", probability)
    check_count("seed", seed, least=0)
    gates = Gates(GateScope(NetworkAudit, "network", Network, NETWORK_METRICS), require, baseline)
    if test is not None and popularity is None:
        raise InputError(
            f"A test set needs the log that it was held out from, as {option('popularity')}."
        )
    whole = read_networks(networks, reading)
    if not (graphs := {name: read_network(each, k=k) for name, each in whole.items()}):
        raise InputError("network needs at least one network: an edge list or a Neighbors.")
    notes = gates.check_names(graphs)
    counts, data = _read_popularity(popularity, test, reading, of, popularity_by)
    ranked = rank_items(counts.ids, counts.values) if counts and counts.ids else None
    judge, test_notes = judge_of(data, ranked, of) if data and ranked else (None, [])
    table = None if items is None else read_items(items, for_side_table(reading))
    naming = [table.check(each.ids, each.source.name) for each in graphs.values() if table]
    records, measuring = measure_networks(
        graphs,
        ranked,
        table,
        popularity_name=counts.source.name if counts else "",
        judge=judge,
        k=k,
        probability=probability,
        exact=exact,
        seed=seed,
    )
    inputs = {f"network {name}": graph for name, graph in graphs.items()}
    given = inputs | {"popularity": counts, "test": data.test if data else None, "items": table}
    return NetworkAudit(
        notes=notes_on(
            of,
            *(each.notes for each in (*given.values(), ranked) if each),
            *naming,
            () if ranked else (_NO_POPULARITY,),
            notes + test_notes + measuring,
        ),
        provenance=provenance(
            {role: each.source for role, each in given.items() if each} | gates.sources,
            seed=seed,
            probability=probability,
            exact=exact,
            of=of,
            k=k,
            popularity_by=popularity_by,
        ),
        of=of,
        long_tail=ranked.long_tail if ranked else None,
        networks=records,
        most_open=most_open(records),
        requirements=gates.requirements(records),
        graphs=tuple(labelled(graph, ranked, table) for graph in graphs.values()),
        details=network_details(graphs, ranked, table, of),
    )


def _read_popularity(
    source: Any, test: LogLike | None, reading: Reading | None, of: Side, by: PopularityBy | None
) -> tuple[ItemCounts | None, Data | None]:
    """Return the nodes' popularity, and the log that it comes from where that must be a log."""
    if source is None:
        return None, None
    if of == "items" and test is None:
        counts = read_counts(source, reading, by=by)
        if counts.ids is None:
            raise InputError(
                f"{counts.source.name} holds counts with no ids, so it shares no id with the "
                "network. Give a log or an item,count table."
            )
        return counts, None
    data = read_data(source, test=test, reading=reading)
    log = data.log
    if of == "items":
        return read_counts(log, by=by), data
    sums = log.matrix.sum(axis=1, dtype=np.float64).clip(0) if by == "value" else activity(log)
    return ItemCounts(log.user_ids, sums.astype(np.float64), log.notes, log.source), data


def network_details(
    graphs: Mapping[str, Neighbors],
    popularity: Popularity | None,
    table: ItemTable | None,
    of: Side,
) -> Details:
    """Return the table of nodes: their popularity, the links to them and their neighbours."""
    ids = reduce(union, (graph.ids for graph in graphs.values()))
    fields = []
    if popularity:
        counts, parts = popularity_of_nodes(ids, popularity)
        fields += [Field("popularity", "Popularity", counts), part_field(parts)]
    for name, graph in graphs.items():
        links = np.bincount(ids.find(graph.ids)[links_of(graph).targets], minlength=len(ids))
        fields.append(Field(f"in_degree_{name}", f"Links to it: {name}", links))
    names = table.names_for(ids) if table else None
    if of == "users":
        return Details(users=Listing("user", ids, fields, names))
    lists = [neighbor_lists(f"Similar items: {name}", graph, ids) for name, graph in graphs.items()]
    return Details(items=Listing("item", ids, fields, names, lists), item_table=table)


def measure_networks(
    graphs: Mapping[str, Neighbors],
    popularity: Popularity | None,
    table: ItemTable | None,
    *,
    popularity_name: str = "the log",
    judge: Judge | None = None,
    k: int | None = None,
    compared_with: str | None = None,
    probability: float = PROBABILITY,
    exact: bool = False,
    seed: int = 0,
) -> tuple[tuple[Network, ...], list[str]]:
    """Return the record of each network that is already read, and the notes on them all.

    Args:
        judge: With a test log, it gives the figures for each page view. `with_accuracy` says what
            `k` and `compared_with` do to them.
    """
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
    records = tuple(record for record, _ in audits)
    notes = [note for _, some in audits for note in some]
    if judge is None or judge.test is None:
        return records, notes
    records, more = with_accuracy(
        records, graphs, judge, k=k, compared_with=compared_with, seed=seed
    )
    return records, notes + more
