"""Choose the fix that opens up the most of the catalogue within a budget of precision."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, check_count, check_fraction
from offchart._base.notes import distinct
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import Interactions, PopularityBy
from offchart._core.records import provenance
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.tastes import Tastes
from offchart._fix.policy.api import as_policy
from offchart._fix.tune.frontier import Frontier, best_of, families_for
from offchart._fix.tune.result import Tuning, aim
from offchart._fix.tune.tradeoff import check_depth, cost_to, halves, leak_notes, movers
from offchart._inputs.api import read_interactions, read_test
from offchart._inputs.groups import Grouping, group_items
from offchart._inputs.items import read_items
from offchart._ranking.ranker import Ranker
from offchart._rerankers.protocol import Fix, name_of
from offchart._rerankers.spec import FIXES
from offchart._scorers.api import as_model, as_scorer
from offchart._scorers.fitted import input_sources
from offchart._scorers.protocol import Scorer


@log_or_train
def tune(
    log: LogLike,
    model: Any,
    *,
    test: Any = None,
    max_loss: float = 0.02,
    n: int = 10,
    repeats: bool = False,
    families: Iterable[str] | None = None,
    batch: bool = False,
    items: Any = None,
    by: str | None = None,
    popularity_by: PopularityBy = "users",
    seed: int = 0,
) -> Tuning:
    """Sweep the fixes, choose on half of the test users, and measure the cost on the other half.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        test: Interactions that the model never saw. Only a SPEC can do without: the log is split.
        max_loss: The share of precision that may be lost: 0.02 is 2% of it.
        families: The names of the fixes to try, such as "prices". By default, all.
        batch: Also choose among fixes that cannot be shipped as a policy.
        items: A table of items, for their names and for `by`.
        by: A column of `items`, such as the artist or seller, whose exposure to even out.

    Returns:
        The frontier and the choice. Its `policy` is a fix for `recommend`, and can be written.
    """
    check_fraction("max_loss", max_loss)
    check_count("n", n)
    check_count("seed", seed, least=0)
    wanted = _wanted(families)
    log, model = read_interactions(log), as_model(model)
    fitted, tested, notes = _logs(log, model, test, seed)
    names = list(fitted.item_ids)
    if items is not None:
        table = read_items(items)
        notes += [*table.notes, *table.check(log.item_ids, log.source.name)]
        names = table.names_for(fitted.item_ids)
    owners = (
        None
        if by is None
        else group_items(None if items is None else read_items(items), by, fitted.item_ids)
    )
    owner_notes = owners.notes if owners else ()
    choosing = halves(len(tested.user_ids), seed)
    scorer = as_scorer(fitted, model, seed=seed)
    ranker = Ranker(fitted, scorer, n=n, repeats=repeats)
    judge = Judge(fitted, tested, n=n, popularity_by=popularity_by)
    frontier, doubts = _start(judge, ranker, choosing, owners)
    frontier.sweep(_families(ranker, wanted, by, items), max_loss)
    plain = frontier.points[0]
    gains = [point for point in frontier.points if aim(point) > aim(plain)]
    chosen = best_of([each for each in gains if batch or not each.batch_only], max_loss)

    inputs = {"log": log.source} | ({} if test is None else {"test": tested.source})
    inputs |= input_sources(recs=scorer)
    settings = {"n": n, "max_loss": max_loss, "repeats": repeats, "batch": batch, "by": by}
    spec = model if isinstance(model, str) else None
    origin = provenance(inputs, seed=seed, model=spec, popularity_by=popularity_by, **settings)
    policy, outcome = None, {}
    if chosen:
        fix = frontier.fixes[chosen.fix]
        policy = None if chosen.batch_only else as_policy(fix, ranker, origin)
        (after,) = evaluate(judge, ranker, [policy or fix])
        outcome = _outcome(judge, frontier.plain, after, ~choosing, names, seed)
        if policy and test is None:
            whole = Ranker(log, as_scorer(log, model, seed=seed), n=n, repeats=repeats)
            policy = as_policy(fix, whole, origin)
            notes.append(f"The policy is the chosen fix, fitted again on all of {log.source.name}.")
    tuning = Tuning(
        notes=distinct(
            doubts, log.notes, notes, owner_notes, ranker.notes, frontier.plain.remarks()
        ),
        provenance=origin,
        data=size_of(log),
        n=n,
        max_loss=max_loss,
        by=by,
        choosing_users=int(choosing.sum()),
        plain=plain.model_copy(update={"name": "plain"}),
        frontier=tuple(frontier.points),
        chosen=chosen,
        **outcome,
    )
    tuning._policy = policy
    return tuning


def _wanted(families: Iterable[str] | None) -> list[str]:
    listed = [families] if isinstance(families, str) else families or FIXES
    names = [name.strip().lower() for each in listed for name in each.split(",")]
    for name in names:
        check_choice("A family", name, FIXES)
    return names


def _families(ranker: Ranker, wanted: list[str], by: str | None, items: Any) -> dict[str, Fix]:
    applicable = families_for(ranker, by, items).items()
    if families := {name: fix for name, fix in applicable if name_of(fix) in wanted}:
        return families
    raise InputError("Exclusivity needs positive scores. Try prices, which takes any.")


def _logs(
    log: Interactions, model: Scorer | str, test: Any, seed: int
) -> tuple[Interactions, Interactions, list[str]]:
    """Return the log to fit on, the log to test on, and notes."""
    if test is not None:
        tested = read_test(test)
        return log, tested, check_test(log, tested)
    if isinstance(model, str):
        return hold_out(log, seed)
    raise InputError(
        "tune needs --test (test= in Python): interactions that this recommender never saw. Any "
        "part of the log would flatter it. Split the log with offchart split, train on the first "
        "part, and give the second."
    )


def _start(
    judge: Judge, ranker: Ranker, choosing: NDArray[np.bool_], owners: Grouping | None
) -> tuple[Frontier, list[str]]:
    """Judge the plain lists, and return with them any doubts about an export."""
    export = ranker.scorer.export
    doubts = check_depth(export, judge.n) if export else []
    frontier = Frontier(judge, ranker, choosing, owners)
    leaks = leak_notes(judge, ranker, frontier.plain, export.source.name) if export else []
    if not frontier.plain.hits[choosing].any():
        cause = leaks[0] if leaks else "Check that the test data is new to the log, or give more."
        raise InputError(
            "No list of the users who choose holds a test item, so there is no precision to "
            f"trade. {cause}"
        )
    return frontier, [*leaks, *doubts]


def _outcome(
    judge: Judge,
    before: Outcome,
    after: Outcome,
    checking: NDArray[np.bool_],
    names: list[str],
    seed: int,
) -> dict[str, Any]:
    groups = {name: members & checking for name, members in Tastes(judge).members(judge).items()}
    held_out, *costs = (
        cost_to(name, members, before, after, n=judge.n, seed=seed)
        for name, members in ({"all": checking} | groups).items()
        if members.any()
    )
    return {
        "held_out": held_out,
        "groups": tuple(costs),
        "winners": movers(judge, before, after, names, 1),
        "losers": movers(judge, before, after, names, -1),
    }
