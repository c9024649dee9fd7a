"""Measure one recommender under several fixes."""

from collections.abc import Iterable

from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct, remark, warning
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.dataset import read_data
from offchart._data.holdout import SplitBy, method_for
from offchart._data.interactions import PopularityBy, popularity
from offchart._data.records import provenance
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.leaks import find_leak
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
from offchart._sweep.result import PLAIN, Split, Sweep, most_even

NO_ACCURACY = (
    "Precision, recall and nDCG need test data. A recommender that was fitted elsewhere may have "
    "seen any row of the log, so it is judged on all of it, for exposure only."
)


def sweep(
    log: LogLike,
    model: ModelLike,
    fixes: Iterable[Fix | str | None],
    *,
    test: LogLike | None = None,
    n: int = 10,
    split_by: SplitBy | None = None,
    seed: int = 0,
    popularity_by: PopularityBy = "users",
    repeats: bool = False,
    reading: Reading | None = None,
) -> Sweep:
    """Measure a recommender under each fix. Each block of users is scored once for all of them.

    Args:
        log: Interactions, or anything that `read_interactions` takes.
        model: A scorer, a SPEC, or an export as a path or a data frame.
        fixes: Fixes or their SPECs. None stands for the plain lists.
        test: Held-out interactions. Without them, a SPEC is fitted on 80% of the
            log, and any other recommender is judged on exposure alone.
        n: The length of the lists.
        split_by: How to split the log then: by "time", the default where it has times, or "random".
        seed: The seed of a random split and of random models.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        repeats: Allow items that the user already has.
        reading: How to read the log and the test set.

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
    data = read_data(log, test=test, reading=reading)
    train = log = data.log
    model, test = as_model(model, reading), data.test
    split: Split | None = None
    if test is not None:
        split, notes = "given", check_test(log, test, repeats=repeats)
    elif isinstance(model, str):
        split = method_for(log, split_by)
        train, test, notes = hold_out(log, seed, split)
    else:
        notes = [NO_ACCURACY]
    ranked = rank_items(log.item_ids, popularity(log, popularity_by))
    ranker = Ranker(train, as_scorer(train, model, seed=seed), n=n, repeats=repeats)
    judge = Judge(train, test, n=n, popularity=ranked, popularity_by=popularity_by)
    name = model if isinstance(model, str) else model.name
    # The checks need the plain lists, even where they were not asked for.
    evaluated = parsed if None in parsed else [*parsed, None]
    outcomes = evaluate(judge, ranker, evaluated)
    plain, outcomes = outcomes[evaluated.index(None)], outcomes[: len(parsed)]
    leak = None if isinstance(model, str) else find_leak(ranker.scorer, plain)
    notes += [remark(each, name) for each in plain.remarks()]
    notes += [leak_warning(name, leak)] if leak else []
    frontier = measure_settings(name, zip(parsed, outcomes, strict=True))
    labels = [each.fix or PLAIN for each in frontier]
    settings = {"n": n, "popularity_by": popularity_by, "repeats": repeats}
    return Sweep(
        notes=distinct(data.notes, notes, ranked.notes, ranker.notes),
        provenance=provenance(data.sources | input_sources(recs=model), seed=seed, **settings),
        data=size_of(log),
        split=split,
        leak=leak,
        frontier=frontier,
        most_even=most_even(frontier),
        details=outcome_details(judge, dict(zip(labels, outcomes, strict=True))),
    )


def leak_warning(name: str, leak: str) -> str:
    """Return the note on a recommender that has seen the test data."""
    advice = "Train it on the training log alone."
    return warning(f"It has seen the test data. {leak} {advice}", name)


def measure_settings(
    name: str, outcomes: Iterable[tuple[Fix | None, Outcome]]
) -> tuple[Setting, ...]:
    """Return a recommender's metrics under each fix, from the outcome of each."""
    return tuple(
        Setting(**dict(measure(name, outcome)), fix=None if fix is None else str(fix))
        for fix, outcome in outcomes
    )
