"""Measure and compare recommenders."""

from collections.abc import Sequence

from offchart._audit.auditor import Auditor, AuditSettings
from offchart._audit.comparison import pairs
from offchart._audit.k_range import SMALLEST_K
from offchart._audit.lineup import ModelsLike, line_up, within_reach
from offchart._audit.requirements import AuditGates
from offchart._audit.result import Audit
from offchart._base.errors import InputError, check_count, option
from offchart._base.files import PathLike
from offchart._base.notes import distinct
from offchart._base.reading import Reading
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.holdout import SplitBy
from offchart._data.inputs.api import NetworksLike, read_networks
from offchart._data.interactions import PopularityBy
from offchart._data.records import provenance
from offchart._evaluate.held_out import size_of
from offchart._models.fitted import input_sources
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import read_rules
from offchart._tail.api import most_popular


def audit(
    log: LogLike,
    models: ModelsLike | None = None,
    *,
    test: LogLike | None = None,
    networks: NetworksLike | None = None,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    n: int = 10,
    split_by: SplitBy | None = None,
    seed: int = 0,
    seeds: int = 1,
    popularity_by: PopularityBy = "users",
    repeats: bool = False,
    covered_users: bool = False,
    experiments: bool = True,
    k_range: bool = False,
    max_k: int | None = None,
    require: Sequence[str] | str = (),
    baseline: PathLike | Audit | None = None,
    reading: Reading | None = None,
) -> Audit:
    """Measure how far a log and its recommenders lean on hits, and say which one to use.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        models: Scorers, SPECs, and exports as a path or a data frame: by name, or in a list.
            By default, two baselines, four kNN models and, with its extra, ALS, and the range of K.
        test: Held-out interactions. Without them, SPECs are fitted on 80% of the
            log, and other recommenders are judged on exposure alone.
        networks: Item networks, as `read_network` takes or returns them: by name, or in a list.
        items: A table of item ids and names.
        by: A column of that table, such as the artist, to sum exposure over.
        catalog: The only items that may be shown. Those with no history count as tail.
        exclude: Items, or pairs of a user and an item, that may not be shown.
        n: The length of the lists.
        split_by: How to split the log without `test`: by "time", which is the default where it has
            times, or at "random", as Vargas & Castells (2014) do.
        seed: The seed of a random split, the random models and the intervals.
        seeds: Fit the SPECs so many times, on as many splits, for each metric's mean and interval.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        repeats: Allow items that the user already has.
        covered_users: Judge each recommender on only the users that it covers.
        experiments: Try re-ranking, and audit the networks of item kNN models.
        k_range: Compare standard and inverted kNN over a range of K, beside the given models.
        max_k: Run that range up to this K, however large the log. The paper's ends at 5,000.
        require: Rules such as "evenness>=0.1", whose outcomes are the result's `requirements`.
        baseline: An earlier audit or its JSON file, for rules such as "evenness>=baseline-5%".
        reading: How to read the log and the test set.

    Returns:
        Each recommender's metrics, every pair of them compared, and the verdicts.

    Example:
        >>> result = oc.audit("train.csv", ["top200.csv", "popular"], test="test.csv")
        >>> result.bias, result.choice.best
        ('amplifies', 'top200')
    """
    check_count("seed", seed, least=0)
    check_count("seeds", seeds)
    if max_k is not None:
        check_count("max_k", max_k, least=SMALLEST_K)
    lineup = line_up(models, reading)
    if seeds > 1 and not lineup.specs:
        raise InputError(
            f"{option('seeds')} fits each model again, and these were all fitted elsewhere. "
            f"Leave it out, or add a SPEC such as item-knn with {option('models', '--model')}."
        )
    data = read_data(log, test=test, items=items, reading=reading)
    lineup, lineup_notes = within_reach(lineup, data.log)
    rules = read_rules(data, n=n, repeats=repeats, catalog=catalog, exclude=exclude)
    graphs = read_networks(networks, reading)
    gates = AuditGates(require, baseline, lineup, graphs)
    settings = AuditSettings(
        seed=seed,
        seeds=seeds,
        split_by=split_by,
        popularity_by=popularity_by,
        covered_users=covered_users,
        experiments=experiments,
        k_range=k_range or max_k is not None or (lineup.is_default and experiments),
        by=by,
        max_k=max_k,
    )
    auditor = Auditor(data, rules, lineup, graphs, settings)
    gates.check_setup(n, auditor.split)
    auditor.run()

    recommenders = auditor.recommenders
    requirements, moves = gates.check([*recommenders.values()], auditor.networks[: len(graphs)])
    sources = data.sources | input_sources(**{f"recs {n}": m for n, m in lineup.fitted.items()})
    sources |= {f"network {name}": graph.source for name, graph in graphs.items()}
    return Audit(
        notes=distinct(data.notes, lineup_notes, auditor.notes, gates.notes),
        provenance=provenance(
            sources | rules.sources | gates.sources,
            n=n,
            repeats=repeats,
            **settings._asdict(),
            models=list(lineup.models),
        ),
        n=n,
        split=auditor.split,
        focus=auditor.focus,
        data=size_of(data.log),
        long_tail=auditor.popularity.long_tail,
        most_popular=most_popular(auditor.popularity, auditor.names),
        recommenders=tuple(recommenders.values()),
        bias=recommenders[auditor.focus].bias,
        first_look=auditor.first_look,
        pairs=pairs([each for each in auditor.judged.values() if not recommenders[each.name].leak]),
        choice=auditor.choice,
        why_no_choice=auditor.why_no_choice,
        seeds=auditor.seeds,
        k_range=auditor.sizes,
        neighborhoods=auditor.biases,
        networks=tuple(auditor.networks),
        requirements=requirements,
        moves=moves,
        details=auditor.details(),
    )
