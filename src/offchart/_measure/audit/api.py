"""Measure and compare recommenders."""

from collections.abc import Sequence
from typing import Any

from offchart._base.errors import check_count
from offchart._base.notes import distinct
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import PopularityBy, popularity
from offchart._core.records import provenance
from offchart._evaluate.gates import apply_rules, check_names, parse_rule
from offchart._evaluate.held_out import size_of
from offchart._evaluate.long_tail import rank_items
from offchart._inputs.api import read_interactions, read_test
from offchart._inputs.groups import group_items
from offchart._inputs.items import read_items
from offchart._inputs.named import read_networks
from offchart._measure.audit.auditor import Auditor, Settings
from offchart._measure.audit.lineup import line_up_models
from offchart._measure.audit.result import Audit
from offchart._measure.tail.api import most_popular
from offchart._scorers.fitted import input_sources

# Table 8 of Vargas & Castells (2014), with the baseline that each model is compared with.
_DEFAULTS = {
    "popular": None,
    "random": None,
    "user-knn:k=100": None,
    "user-knn:k=100,inverted=true": "user-knn:k=100",
    "item-knn:k=10": None,
    "item-knn:k=10,inverted=true": "item-knn:k=10",
}
_DEFAULT_FOCUS = "user-knn:k=100"


@log_or_train
def audit(
    log: LogLike,
    models: Any = None,
    *,
    test: Any = None,
    networks: Any = None,
    items: Any = None,
    by: str | None = None,
    n: int = 10,
    seed: int = 0,
    popularity_by: PopularityBy = "users",
    repeats: bool = False,
    covered_users: bool = False,
    experiments: bool = True,
    k_range: bool = False,
    require: Sequence[str] | str = (),
) -> Audit:
    """Measure how far a log and its recommenders lean on hits.

    Args:
        log: What `read_interactions` takes or returns. So is `test`.
        models: Scorers, SPECs, and exports as a path or a data frame: by name, or in a list.
            By default, two baselines and four kNN models, with the range of K.
        test: Without it, SPECs are fitted on a seeded 80/20 split of the log, and other
            recommenders are judged on exposure alone.
        networks: Item networks, as `read_network` takes or returns them: by name, or in a list.
        items: A table of item ids and names.
        by: A column of that table, such as the artist, to sum exposure over.
        n: The length of the lists.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        repeats: Allow items that the user already has.
        covered_users: Judge each recommender on only the users that it covers.
        experiments: Sweep both re-scorings, and audit the networks of item kNN models.
        k_range: Compare standard and inverted kNN over a range of K, beside the given models.
        require: Rules such as "evenness>=0.1", whose outcomes are the result's `requirements`.
    """
    check_count("n", n)
    check_count("seed", seed, least=0)
    rules = [parse_rule(text) for text in ([require] if isinstance(require, str) else require)]
    lineup = line_up_models(list(_DEFAULTS) if models is None else models)
    check_names(rules, lineup)
    log, test = read_interactions(log), None if test is None else read_test(test)
    table, graphs = None if items is None else read_items(items), read_networks(networks)

    k_range = k_range or (models is None and experiments)
    settings = Settings(n, seed, popularity_by, repeats, covered_users, experiments, k_range)
    ranked = rank_items(log.item_ids, popularity(log, popularity_by))
    grouping = None if by is None else group_items(table, by, log.item_ids)
    naming_notes = table.check(log.item_ids, log.source.name) if table else []
    auditor = Auditor(log, test, ranked, table, grouping, settings)
    auditor.run(lineup, graphs, _DEFAULTS if models is None else None)

    inputs: dict[str, Any] = {"log": log, "test": test}
    sources = {role: each.source for role, each in inputs.items() if each is not None}
    sources |= input_sources(**{f"recs {name}": each for name, each in lineup.items()})
    sources |= {f"network {name}": graph.source for name, graph in graphs.items()}
    sources |= {"items": table.source} if table else {}
    side_notes = [note for each in (table, grouping) if each for note in each.notes]
    return Audit(
        notes=distinct(log.notes, side_notes, naming_notes, ranked.notes, auditor.notes),
        provenance=provenance(sources, **settings._asdict(), models=list(lineup), by=by),
        n=n,
        focus=_DEFAULT_FOCUS if models is None else next(iter(lineup)),
        data=size_of(log),
        long_tail=ranked.long_tail,
        most_popular=most_popular(ranked, auditor.names),
        recommenders=tuple(auditor.recommenders),
        comparisons=tuple(auditor.comparisons),
        k_range=auditor.sizes,
        neighborhoods=auditor.biases,
        networks=tuple(auditor.networks),
        requirements=apply_rules(rules, auditor.recommenders),
    )
