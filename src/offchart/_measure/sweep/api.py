"""Measure one recommender under several fixes."""

from collections.abc import Iterable, Sequence
from typing import Any

from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import PopularityBy, popularity
from offchart._core.records import provenance
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import Setting, measure
from offchart._inputs.api import read_interactions, read_test
from offchart._measure.sweep.result import Sweep
from offchart._ranking.ranker import Ranker
from offchart._rerankers.protocol import Fix
from offchart._rerankers.spec import parse_fix
from offchart._scorers.api import as_model, as_scorer
from offchart._scorers.fitted import input_sources


@log_or_train
def sweep(
    log: LogLike,
    model: Any,
    fixes: Iterable[Fix | str | None],
    *,
    test: Any = None,
    n: int = 10,
    seed: int = 0,
    popularity_by: PopularityBy = "users",
    repeats: bool = False,
) -> Sweep:
    """Measure a recommender under each fix. Each block of users is scored once for all of them.

    Args:
        model: A scorer, a SPEC or an export. The other options mean what they do in `audit`.
        fixes: Fixes or their SPECs. None stands for the plain lists.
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
    frontier = measure_settings(name, parsed, evaluate(judge, ranker, parsed))
    return Sweep(
        notes=distinct(log.notes, notes, ranked.notes, ranker.notes),
        provenance=provenance(
            sources, seed=seed, n=n, popularity_by=popularity_by, repeats=repeats
        ),
        data=size_of(log),
        frontier=frontier,
    )


def measure_settings(
    name: str, fixes: Sequence[Fix | None], outcomes: Sequence[Outcome]
) -> tuple[Setting, ...]:
    """Return a recommender's metrics under each fix, from the outcome of each."""
    return tuple(
        Setting(**dict(measure(name, outcome)), fix=None if fix is None else str(fix))
        for fix, outcome in zip(fixes, outcomes, strict=True)
    )
