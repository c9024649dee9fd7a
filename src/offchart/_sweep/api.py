"""Measure one recommender under several fixes."""

from collections.abc import Iterable

from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct
from offchart._data.arguments import LogLike
from offchart._data.inputs.api import read_interactions, read_test
from offchart._data.interactions import PopularityBy, popularity
from offchart._data.records import provenance
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import Setting, measure
from offchart._fixes.protocol import Fix
from offchart._fixes.spec import parse_fix
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.ranker import Ranker
from offchart._report.outcomes import outcome_details
from offchart._report.result import with_details
from offchart._sweep.result import PLAIN, Sweep


def sweep(
    log: LogLike,
    model: ModelLike,
    fixes: Iterable[Fix | str | None],
    *,
    test: LogLike | None = None,
    n: int = 10,
    seed: int = 0,
    popularity_by: PopularityBy = "users",
    repeats: bool = False,
) -> Sweep:
    """Measure a recommender under each fix. Each block of users is scored once for all of them.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        model: A scorer, a SPEC, or an export as a path or a data frame.
        fixes: Fixes or their SPECs. None stands for the plain lists.
        test: Held-out interactions. Without them, a SPEC is fitted on a seeded 80/20 split of the
            log, and any other recommender is judged on exposure alone.
        n: The length of the lists.
        seed: The seed of the split and of random models.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        repeats: Allow items that the user already has.

    Returns:
        The metrics under each fix, in the order given.

    Example:
        >>> result = oc.sweep("train.csv", "top200.csv", [None, oc.Bayes(0.3)], test="test.csv")
        >>> result.frontier[result.most_even].fix
        'bayes:alpha=0.3'
    """
    check_count("seed", seed, least=0)
    given = [fixes] if isinstance(fixes, Fix | str) else fixes
    parsed = [parse_fix(fix) if isinstance(fix, str) else fix for fix in given]
    if not parsed:
        raise InputError("fixes is empty. Give at least one, such as Bayes(alpha=0.3).")
    train = log = read_interactions(log)
    model = as_model(model)
    sources = {"log": log.source}
    if test is not None:
        test = read_test(test)
        sources["test"], notes = test.source, check_test(log, test)
    elif isinstance(model, str):
        train, test, notes = hold_out(log, seed)
    else:
        notes = ["Precision, recall and nDCG need test data, so only exposure was measured."]
    sources |= input_sources(recs=model)
    ranked = rank_items(log.item_ids, popularity(log, popularity_by))
    ranker = Ranker(train, as_scorer(train, model, seed=seed), n=n, repeats=repeats)
    judge = Judge(train, test, n=n, popularity=ranked, popularity_by=popularity_by)
    name = model if isinstance(model, str) else model.name
    outcomes = evaluate(judge, ranker, parsed)
    frontier = measure_settings(name, zip(parsed, outcomes, strict=True))
    result = Sweep(
        notes=distinct(log.notes, notes, ranked.notes, ranker.notes),
        provenance=provenance(
            sources, seed=seed, n=n, popularity_by=popularity_by, repeats=repeats
        ),
        data=size_of(log),
        frontier=frontier,
        most_even=max(range(len(frontier)), key=lambda at: frontier[at].evenness or 0),
    )
    labelled = {
        each.fix or PLAIN: outcome for each, outcome in zip(frontier, outcomes, strict=True)
    }
    return with_details(result, outcome_details(judge, labelled))


def measure_settings(
    name: str, outcomes: Iterable[tuple[Fix | None, Outcome]]
) -> tuple[Setting, ...]:
    """Return a recommender's metrics under each fix, from the outcome of each."""
    return tuple(
        Setting(**dict(measure(name, outcome)), fix=None if fix is None else str(fix))
        for fix, outcome in outcomes
    )
