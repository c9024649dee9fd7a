"""Measure and compare recommenders."""

from collections.abc import Sequence

from offchart._audit.auditor import Auditor, Inputs, Settings
from offchart._audit.comparison import pairs
from offchart._audit.k_range import SMALLEST_K
from offchart._audit.lineup import Lineup, ModelsLike, line_up, within_reach
from offchart._audit.result import Audit
from offchart._audit.verdicts import bias_of, choose
from offchart._base.errors import check_count
from offchart._base.files import PathLike
from offchart._base.notes import distinct
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.inputs.api import read_interactions, read_items, read_test
from offchart._data.inputs.named import NetworksLike, read_networks
from offchart._data.interactions import PopularityBy, popularity
from offchart._data.records import provenance
from offchart._evaluate.gates import RECOMMENDERS, Gates
from offchart._evaluate.held_out import size_of
from offchart._evaluate.long_tail import rank_items
from offchart._models.fitted import input_sources
from offchart._ranking.allowed import ExcludeLike, IdsLike, read_allowed
from offchart._report.result import with_details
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
    seed: int = 0,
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
        test: Held-out interactions. Without them, SPECs are fitted on a seeded 80/20 split of the
            log, and other recommenders are judged on exposure alone.
        networks: Item networks, as `read_network` takes or returns them: by name, or in a list.
        items: A table of item ids and names.
        by: A column of that table, such as the artist, to sum exposure over.
        catalog: The only items that may be shown. Those with no history count as tail.
        exclude: Items, or pairs of a user and an item, that may not be shown.
        n: The length of the lists.
        seed: The seed of the split, the random models and the intervals.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        repeats: Allow items that the user already has.
        covered_users: Judge each recommender on only the users that it covers.
        experiments: Try both re-scorings, and audit the networks of item kNN models.
        k_range: Compare standard and inverted kNN over a range of K, beside the given models.
        max_k: Run that range up to this K, however large the log. The paper's ends at 5,000.
        require: Rules such as "evenness>=0.1", whose outcomes are the result's `requirements`.
        baseline: An earlier audit or its JSON file, for rules such as "evenness>=baseline-5%".
        reading: How to read the files of `items`, `catalog` and `exclude`.

    Returns:
        Each recommender's metrics, every pair of them compared, and the verdicts.

    Example:
        >>> result = oc.audit("train.csv", ["top200.csv", "popular"], test="test.csv")
        >>> result.bias, result.choice.best
        ('amplifies', 'top200')
    """
    check_count("n", n)
    check_count("seed", seed, least=0)
    if max_k is not None:
        check_count("max_k", max_k, least=SMALLEST_K)
    gates = Gates(RECOMMENDERS, require, baseline)
    lineup = line_up(models)
    log = read_interactions(log)
    lineup, lineup_notes = within_reach(lineup, log)
    gate_notes = gates.check_names(lineup.models)
    inputs = Inputs(
        log,
        None if test is None else read_test(test),
        rank_items(log.item_ids, popularity(log, popularity_by)),
        read_allowed(log, catalog, exclude, reading),
        None if items is None else read_items(items, reading=reading),
        read_networks(networks),
    )
    k_range = k_range or max_k is not None or (lineup.is_default and experiments)
    settings = Settings(
        n, seed, popularity_by, repeats, covered_users, experiments, k_range, by, max_k
    )
    auditor = Auditor(inputs, lineup, settings)
    auditor.run()

    recommenders, all_pairs = auditor.recommenders, tuple(pairs(auditor.judged))
    focus = next(each for each in recommenders if each.name == lineup.focus)
    side_notes = [each.notes for each in (inputs.table, auditor.grouping) if each]
    result = Audit(
        notes=distinct(
            log.notes,
            *side_notes,
            auditor.naming_notes,
            inputs.allowed.notes,
            inputs.popularity.notes,
            lineup_notes,
            auditor.notes,
            gate_notes,
        ),
        provenance=provenance(
            _sources(inputs, lineup) | gates.sources,
            **settings._asdict(),
            models=list(lineup.models),
        ),
        n=n,
        focus=focus.name,
        data=size_of(log),
        long_tail=inputs.popularity.long_tail,
        most_popular=most_popular(inputs.popularity, auditor.names),
        recommenders=tuple(recommenders),
        comparisons=tuple(auditor.comparisons),
        k_range=auditor.sizes,
        neighborhoods=auditor.biases,
        networks=tuple(auditor.networks),
        requirements=gates.requirements(recommenders),
        moves=gates.moves(recommenders),
        bias=bias_of(focus, inputs.popularity.long_tail),
        first_look=auditor.first_look,
        pairs=all_pairs,
        choice=choose(recommenders, all_pairs, auditor.judged),
    )
    return with_details(result, auditor.details())


def _sources(inputs: Inputs, lineup: Lineup) -> dict[str, Source]:
    sources = {"log": inputs.log.source} | ({"test": inputs.test.source} if inputs.test else {})
    sources |= input_sources(**{f"recs {name}": each for name, each in lineup.fitted.items()})
    sources |= {f"network {name}": graph.source for name, graph in inputs.networks.items()}
    sources |= {"items": inputs.table.source} if inputs.table else {}
    return sources | inputs.allowed.sources
