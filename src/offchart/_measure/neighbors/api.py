"""The graph of similar items or users, and its bias."""

from dataclasses import replace
from typing import Any

from offchart._base.errors import InputError, check_choice, check_count
from offchart._base.notes import distinct
from offchart._base.spec import parse_spec
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import Interactions, activity, popularity
from offchart._core.neighbors import Neighbors
from offchart._core.records import provenance
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.neighborhoods import Side, bias_notes, neighborhood_bias
from offchart._inputs.api import read_interactions
from offchart._inputs.items import read_items
from offchart._measure.neighbors.result import NeighborsAudit
from offchart._measure.network.api import measure_networks
from offchart._measure.network.result import Network
from offchart._rerankers.bayes import Bayes
from offchart._scorers.rescored import bayes_neighbors
from offchart._scorers.similarity import cosine_neighbors


@log_or_train
def neighbors(
    log: LogLike,
    *,
    of: Side = "items",
    k: int = 20,
    inverted: bool = False,
    fix: Bayes | str | None = None,
    values: bool = False,
) -> Neighbors:
    """Link each item, or each user, to the `k` most similar by exact cosine.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        inverted: Reverse every link, so that each lists those who chose it.
        fix: A `Bayes` or its SPEC. It chooses and ranks the neighbours; the similarity of each
            link stays its plain cosine.
        values: Weigh by the summed value column instead of counting each pair once.
    """
    check_choice("of", of, ("items", "users"))
    check_count("k", k)
    bayes = as_graph_fix(fix)
    log = read_interactions(log)
    if bayes and bayes.alpha:
        graph = bayes_neighbors(log, of=of, k=k, alpha=bayes.alpha, values=values)
    else:
        graph = cosine_neighbors(log, of=of, k=k, values=values)
    return replace(graph.inverted() if inverted else graph, notes=log.notes)


def as_graph_fix(fix: object) -> Bayes | None:
    """Return the fix, or refuse one that cannot apply to a graph."""
    bayes = parse_spec(fix, {"bayes": Bayes})() if isinstance(fix, str) else fix
    if bayes is None or (isinstance(bayes, Bayes) and bayes.transform is None):
        return bayes
    raise InputError(f"Neighbours take only the fix bayes:alpha=A, with no transform, not {fix}.")


def audit_neighbors(
    log: Interactions,
    *,
    of: Side,
    k: int,
    inverted: bool,
    fix: Bayes | None,
    values: bool,
    items: Any,
    seed: int,
) -> tuple[Neighbors, NeighborsAudit]:
    """Return the graph with its bias table and, under a remedy, its network before and after."""
    table = None if items is None else read_items(items)
    ids, counts = (
        (log.item_ids, popularity(log)) if of == "items" else (log.user_ids, activity(log))
    )
    notes = [*table.notes, *table.check(ids, log.source.name)] if table else []

    graph = plain = neighbors(log, of=of, k=k, values=values)
    rows = list(neighborhood_bias(log, plain, of=of, k=k))
    if fix:
        graph = neighbors(log, of=of, k=k, fix=fix, values=values)
        rows += neighborhood_bias(log, graph, of=of, k=k, fix=str(fix))
    if inverted:
        graph = graph.inverted()

    networks: tuple[Network, ...] = ()
    given_up = None
    notes += bias_notes(tuple(rows))
    if fix or inverted:
        ranked = rank_items(ids, counts)
        notes += ranked.notes
        graphs = {"standard": plain, rows[-1 if inverted else -2].name: graph}
        networks, more = measure_networks(graphs, ranked, table, seed=seed)
        notes += more
        before, after = (network.mean_similarity for network in networks)
        given_up = max(0.0, 1 - after / before) if before and after else None

    inputs = {"log": log.source} | ({"items": table.source} if table else {})
    settings = {"of": of, "k": k, "inverted": inverted, "fix": fix and str(fix), "values": values}
    return graph, NeighborsAudit(
        notes=distinct(log.notes, notes),
        provenance=provenance(inputs, seed=seed, **settings),
        neighborhoods=tuple(rows),
        networks=tuple(networks),
        similarity_given_up=given_up,
    )
