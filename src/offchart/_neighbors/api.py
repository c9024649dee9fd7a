"""The graph of similar items or users, and its bias."""

from collections.abc import Sequence
from dataclasses import replace

from offchart._base.errors import InputError, check_choice, check_count
from offchart._base.files import PathLike
from offchart._base.reading import Reading, for_side_table
from offchart._base.spec import parse_spec
from offchart._data.arguments import LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.inputs.items import read_items
from offchart._data.interactions import activity, popularity
from offchart._data.neighbors import Neighbors
from offchart._data.records import provenance
from offchart._evaluate.gates import Gates, GateScope
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.neighborhoods import NeighborhoodBias, Side, bias_notes, neighborhood_bias
from offchart._fixes.bayes import Bayes
from offchart._models.forecast import announce, search_work
from offchart._models.similarity import bayes_neighbors, cosine_neighbors
from offchart._neighbors.result import NeighborsAudit, favors_popular
from offchart._network.accuracy import judge_of
from offchart._network.api import measure_networks, network_details
from offchart._network.result import NETWORK_METRICS, Network, notes_on


def neighbors(
    log: LogLike,
    *,
    of: Side = "items",
    k: int = 20,
    inverted: bool = False,
    fix: Bayes | str | None = None,
    values: bool = False,
    reading: Reading | None = None,
) -> Neighbors:
    """Link each item, or each user, to the `k` most similar by exact cosine.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        of: What to compare: "items" or "users".
        k: How many neighbours each gets. Zero similarity is no link, so some may get fewer.
        inverted: Reverse every link, so that each lists those who chose it.
        fix: A `Bayes` or its SPEC. It chooses and ranks the neighbours; the similarity of each
            link stays its plain cosine.
        values: Weigh by the summed value column instead of counting each pair once.
        reading: How to read the log.

    Returns:
        The graph. `audit_neighbors` also measures its bias.

    Example:
        >>> oc.neighbors("train.csv", k=5).write("similar.csv")
    """
    _check_shape(of, k)
    bayes = as_graph_fix(fix)
    log = read_data(log, reading=reading).log
    announce(f"Finding the neighbours of {of}", [search_work(log, of, k, values=values)])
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
    log: LogLike,
    *,
    of: Side = "items",
    k: int = 20,
    inverted: bool = False,
    fix: Bayes | str | None = None,
    values: bool = False,
    test: LogLike | None = None,
    items: TableLike | None = None,
    require: Sequence[str] | str = (),
    baseline: PathLike | NeighborsAudit | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> NeighborsAudit:
    """Build the graph that `neighbors` returns, and measure the bias in who is chosen.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        of: What to compare: "items" or "users".
        k: How many neighbours each gets.
        inverted: A remedy: reverse every link.
        fix: A remedy: a `Bayes` or its SPEC.
        values: Weigh by the summed value column instead of counting each pair once.
        test: Held-out interactions, for the precision and evenness for each page view, and so
            for what a remedy costs.
        items: A table of ids and names.
        require: Rules such as "evenness>=0.3", for the graph that is asked for.
        baseline: An earlier result, for rules such as "precision>=baseline-5%".
        seed: Chooses the resamples of intervals, and the sources where paths are sampled.
        reading: How to read the log and the test set.

    Returns:
        The bias table, the graph, and the audit of its network: under a remedy, before and after.

    Example:
        >>> result = oc.audit_neighbors("train.csv", k=3)
        >>> result.to_pandas()["name"].tolist()
        ['standard', 'inverted']
        >>> result.graph.write("similar.csv")
    """
    check_count("seed", seed, least=0)
    _check_shape(of, k)
    bayes = as_graph_fix(fix)
    gates = Gates(GateScope(NeighborsAudit, "network", Network, NETWORK_METRICS), require, baseline)
    data = read_data(log, test=test, reading=reading)
    log = data.log
    ids, counts = (
        (log.user_ids, activity(log)) if of == "users" else (log.item_ids, popularity(log))
    )
    ranked = rank_items(ids, counts)
    judge, notes = judge_of(data, ranked, of)
    table = None if items is None else read_items(items, for_side_table(reading))
    notes += [*table.notes, *table.check(ids, log.source.name)] if table else []

    graph = plain = neighbors(log, of=of, k=k, values=values)
    rows: tuple[NeighborhoodBias, ...] = neighborhood_bias(log, plain, of=of, k=k)
    standard, spec = rows[0], None if bayes is None else str(bayes)
    if bayes:
        graph = neighbors(log, of=of, k=k, fix=bayes, values=values)
        rows += neighborhood_bias(log, graph, of=of, k=k, fix=spec)
    graph, name = (graph.inverted(), rows[-1].name) if inverted else (graph, rows[-2].name)
    notes += gates.check_names([name])

    graphs = {standard.name: plain, name: graph}
    networks, measuring = measure_networks(
        graphs, ranked, table, judge=judge, k=k, compared_with=standard.name, seed=seed
    )
    inputs = data.sources | ({"items": table.source} if table else {}) | gates.sources
    return NeighborsAudit(
        notes=notes_on(of, data.notes, notes, bias_notes(rows), ranked.notes, measuring),
        provenance=provenance(
            inputs, seed=seed, of=of, k=k, inverted=inverted, fix=spec, values=values
        ),
        neighborhoods=rows,
        networks=networks,
        similarity_given_up=_similarity_given_up(*networks) if len(networks) > 1 else None,
        favors_popular=favors_popular(standard),
        requirements=gates.requirements(networks[-1:]),
        links=graph,
        details=network_details(graphs, ranked, table, of),
    )


def _check_shape(of: Side, k: int) -> None:
    check_choice("of", of, ("items", "users"))
    check_count("k", k)


def _similarity_given_up(before: Network, after: Network) -> float | None:
    if not (before.mean_similarity and after.mean_similarity):
        return None
    return max(0.0, 1 - after.mean_similarity / before.mean_similarity)
