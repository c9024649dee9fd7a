"""Choose the fix that opens up the most of the catalogue within a budget of accuracy."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

from offchart._base.errors import InputError, check_choice, check_count, check_fraction, option
from offchart._base.notes import distinct, of_kind
from offchart._base.words import sample
from offchart._core.arguments import ColumnName, LogLike, TableLike, log_or_train
from offchart._core.interactions import Interactions, PopularityBy, has_values, popularity
from offchart._core.records import provenance
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.long_tail import rank_items
from offchart._evaluate.outcome import Outcome
from offchart._fix.policy.api import as_policy
from offchart._fix.tune.costs import cost_to, is_too_small, movers, unseen
from offchart._fix.tune.export_checks import check_depth, leak_notes
from offchart._fix.tune.pool import Bench
from offchart._fix.tune.result import BudgetMetric, Tuning, Verdict, with_policy
from offchart._fix.tune.search import Budget, Trial
from offchart._fix.tune.segments import TASTE, Members, segments_of
from offchart._fix.tune.tuner import Tuner, fix_of
from offchart._inputs.api import read_interactions, read_test
from offchart._inputs.groups import group_items
from offchart._inputs.items import read_items
from offchart._ranking.allowed import ExcludeLike, IdsLike, read_allowed
from offchart._ranking.quotas import QuotaLike, read_quotas
from offchart._ranking.ranker import Ranker
from offchart._report.outcomes import outcome_details
from offchart._report.result import with_details
from offchart._rerankers.payers import EvensOut
from offchart._rerankers.protocol import Fix, families_of, ships
from offchart._rerankers.spec import FIXES
from offchart._scorers.api import as_model, as_scorer
from offchart._scorers.fitted import FittedModel, input_sources
from offchart._scorers.protocol import ModelLike


@log_or_train
def tune(
    log: LogLike,
    model: ModelLike,
    *,
    test: LogLike | None = None,
    max_loss: float = 0.02,
    confidence: float = 0.9,
    metric: BudgetMetric = "precision",
    n: int = 10,
    repeats: bool = False,
    families: Iterable[str] | None = None,
    batch: bool = False,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    users: TableLike | None = None,
    segment: ColumnName | None = None,
    max_segment_loss: float | None = None,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    quota: QuotaLike | None = None,
    max_per_list: int | None = None,
    strict: bool = False,
    popularity_by: PopularityBy = "users",
    seed: int = 0,
) -> Tuning:
    """Find the fix that spreads exposure most, at a loss that holds for users it never saw.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        test: Interactions that the model never saw. Only a SPEC can do without: the log is split.
        max_loss: The share of the metric that may be lost: 0.02 is 2% of it.
        confidence: How sure it must be that the budget holds. 0.5 chooses at its very edge.
        metric: What the budget is in. "value" is the test's value column, summed over the hits.
        n: The length of the lists.
        repeats: Allow items that the user already has.
        families: The names of the fixes to try, such as "chance". By default, all.
        batch: Also choose among fixes that cannot be shipped as a policy.
        items: A table of items, for their names and for `by`.
        by: A column of `items`, such as the artist or seller, whose exposure to even out.
        users: A table of users, for `segment`.
        segment: A column of `users`, such as the country, by which to show who pays.
        max_segment_loss: The share that each segment of users may lose.
        catalog: The only items that may be shown.
        exclude: Items, or user and item pairs, that may not be shown.
        quota: Floors and caps on the shares of the groups of `by`. Their cost is in the budget.
        max_per_list: The most items of one such group in a list.
        strict: Give no policy where an export shows signs of having seen the test data.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        seed: The seed of the folds, the split and the intervals.

    Returns:
        The choices for frozen and for live serving, their cost on users who had no part in them,
        and what other budgets buy. Its `policy` is a fix for `recommend`, and can be written.

    Example:
        >>> tuning = oc.tune("train.csv", "top200.csv", test="test.csv", families=["chance"])
        >>> tuning.unseen.covered_items > tuning.plain.covered_items
        True
        >>> tuning.policy.write("policy")
    """
    _check(max_loss, confidence, metric, max_segment_loss, users, segment)
    check_count("n", n)
    check_count("seed", seed, least=0)
    wanted = _wanted(families)
    log, model = read_interactions(log), as_model(model)
    train, tested, notes = _logs(log, model, test, metric, seed)
    item_table, user_table = (None if each is None else read_items(each) for each in (items, users))
    for table, ids in (item_table, log.item_ids), (user_table, tested.user_ids):
        notes += [*table.check(ids, log.source.name), *table.notes] if table else []
    allowed = read_allowed(log, catalog, exclude)
    ranked = rank_items(log.item_ids, popularity(log, popularity_by))
    judge = Judge(
        train, tested, n=n, popularity=ranked, popularity_by=popularity_by, allowed=allowed
    )
    grouping = None if by is None else group_items(item_table, by, judge.popularity.ids)

    def ranker_of(log: Interactions) -> Ranker:
        return Ranker(log, as_scorer(log, model, seed=seed), n=n, repeats=repeats, allowed=allowed)

    ranker = ranker_of(train)
    quotas = read_quotas(ranker.item_ids, item_table, by, quota, max_per_list)
    doubts = check_depth(ranker.scorer.export, n) if ranker.scorer.export else []
    bench = Bench(judge, ranker)
    segments = segments_of(bench.judge, user_table, segment)
    tuner = Tuner(bench, Budget(max_loss, confidence), metric, grouping, seed)
    doubts = [*_leaks(tuner, ranker), *doubts]
    notes += _bound_segments(tuner, segments, max_segment_loss)
    tuner.line_up(_fixes(wanted, ranker, by, item_table), quotas, batch=batch)
    chosen, live = (tuner.choice(live=each).chosen for each in (False, True))
    if (chosen and not ships(fix_of(chosen))) or not (
        chosen or (live and live.family.name in wanted)
    ):
        live = None

    sources = {"log": log.source} | ({} if test is None else {"test": tested.source})
    sources |= (
        input_sources(recs=ranker.scorer) | allowed.sources | (quotas.sources if quotas else {})
    )
    sources |= {
        role: each.source for role, each in (("items", item_table), ("users", user_table)) if each
    }
    settings: dict[str, Any] = {
        "n": n,
        "max_loss": max_loss,
        "confidence": confidence,
        "metric": metric,
    }
    settings |= {
        "repeats": repeats,
        "families": wanted,
        "batch": batch,
        "by": by,
        "segment": segment,
    }
    settings |= {"max_segment_loss": max_segment_loss, "max_per_list": max_per_list}
    spec = model if isinstance(model, str) else None
    origin = provenance(sources, seed=seed, model=spec, popularity_by=popularity_by, **settings)

    names = item_table.names_for(judge.popularity.ids) if item_table else judge.popularity.ids
    found, outcomes = _findings(tuner, chosen, live, segments, names)
    verdict = _verdict(chosen, live, found["users_needed"], has_leak=bool(of_kind(doubts, "leak")))
    policy = None
    if verdict == "ship" or (
        verdict == "leak" and not strict and (live or (chosen and ships(fix_of(chosen))))
    ):
        if test is None:
            ranker = ranker_of(log)
            quotas = read_quotas(ranker.item_ids, item_table, by, quota, max_per_list)
            notes.append(f"The policy is the chosen fix, fitted again on all of {log.source.name}.")
        fix, live_fix = (each and fix_of(each) for each in (chosen, live))
        policy = as_policy(fix, ranker, origin, live=live_fix, quotas=quotas)
    notes += [
        note for each in (allowed, grouping, quotas, bench, ranker) if each for note in each.notes
    ]
    tuning = Tuning(
        notes=distinct(doubts, log.notes, notes, tuner.plain.remarks()),
        provenance=origin,
        data=size_of(log),
        n=n,
        max_loss=max_loss,
        confidence=confidence,
        metric=metric,
        max_segment_loss=max_segment_loss,
        by=grouping.column if grouping else None,
        choosing_users=tuner.plain.users,
        verdict=verdict,
        quota_change=tuner.change(tuner.unfixed) if quotas else None,
        **found,
    )
    details = outcome_details(bench.judge, outcomes, names=names, grouping=grouping)
    return with_policy(with_details(tuning, details), policy)


def _check(
    max_loss: float,
    confidence: float,
    metric: str,
    max_segment_loss: float | None,
    users: object,
    segment: object,
) -> None:
    check_fraction("max_loss", max_loss)
    check_fraction("confidence", confidence)
    if not 0.5 <= confidence < 1:
        raise InputError(
            f"{option('confidence')} is {confidence:.4g}. It runs from 0.5, which chooses at the "
            "edge of the budget, up to but not including 1."
        )
    check_choice("metric", metric, get_args(BudgetMetric))
    if max_segment_loss is not None:
        check_fraction("max_segment_loss", max_segment_loss)
    if (users is None) != (segment is None):
        raise InputError(
            f"Give a table of users with {option('users')} and name its column with "
            f"{option('segment')}, or give neither."
        )


def _wanted(families: Iterable[str] | None) -> list[str]:
    listed = [families] if isinstance(families, str) else families or FIXES
    names = [name.strip().lower() for each in listed for name in each.split(",")]
    for name in names:
        check_choice("A family", name, FIXES)
    return [name for name in FIXES if name in names]


def _fixes(
    wanted: list[str], ranker: Ranker, by: ColumnName | None, items: TableLike | None
) -> dict[str, Fix]:
    """Return each form of the wanted fixes that suits the scores, at no strength."""
    fixes = {name: fix for kind in wanted for name, fix in families_of(FIXES[kind], ranker).items()}
    if not fixes:
        raise InputError("Exclusivity needs positive scores. Try chance or prices, which take any.")
    return {
        name: replace(fix, by=by, items=items)
        if by is not None and isinstance(fix, EvensOut)
        else fix
        for name, fix in fixes.items()
    }


def _logs(
    log: Interactions, model: FittedModel | str, test: LogLike | None, metric: str, seed: int
) -> tuple[Interactions, Interactions, list[str]]:
    """Return the log to fit on, the log to test on, and notes."""
    if test is not None:
        train, tested = log, read_test(test)
        notes = check_test(log, tested)
    elif isinstance(model, str):
        train, tested, notes = hold_out(log, seed)
    else:
        raise InputError(
            f"tune needs {option('test')}: interactions that this recommender never saw. Any part "
            "of the log would flatter it. Split the log with offchart split, train on the first "
            "part, and give the second."
        )
    if len(tested.user_ids) < 2:
        raise InputError("tune needs at least 2 test users: some to choose, and some to check.")
    if metric == "value" and not has_values(tested):
        raise InputError(
            f"A budget in value needs a column such as revenue, and none of {tested.source.name} "
            f"was taken for it. Name one with {option('value_col')}."
        )
    return train, tested, notes


def _leaks(tuner: Tuner, ranker: Ranker) -> list[str]:
    """Return any signs that an export saw the test data, and refuse lists with nothing to lose."""
    export = ranker.scorer.export
    leaks = leak_notes(tuner.bench.judge, ranker, tuner.plain, export.source.name) if export else []
    if not tuner.search.plain.values.any():
        cause = leaks[0] if leaks else "Check that the test data is new to the log, or give more."
        what = "a test item" if not tuner.plain.hits.any() else "a test item with a value above 0"
        raise InputError(f"No list holds {what}, so there is no {tuner.metric} to trade. {cause}")
    return leaks


def _bound_segments(tuner: Tuner, segments: list[Members], max_loss: float | None) -> list[str]:
    """Put each segment that is large enough under its budget, and name the others."""
    if max_loss is None:
        return []
    small = [each for each in segments if is_too_small(tuner.search.plain.values[each.users])]
    bounded = [each.users for each in segments if not any(each is other for other in small)]
    tuner.budget = replace(tuner.budget, max_segment_loss=max_loss, segments=bounded)
    names = sample((f"{each.by}: {each.name}" for each in small), len(small))
    return [f"Too few users have a hit to bound the loss of {names}."] if small else []


def _findings(
    tuner: Tuner,
    chosen: Trial | None,
    live: Trial | None,
    segments: list[Members],
    names: Sequence[str],
) -> tuple[dict[str, Any], dict[str, Outcome]]:
    """Return the fields of the result that describe the choices, and the outcomes behind them."""
    found: dict[str, Any] = {"chosen": None, "plain_unseen": tuner.spread(tuner.search.plain)}
    outcomes = {"before": tuner.plain}
    if live:
        outcomes["after"] = tuner.on_seen(live)
        found["live"] = tuner.point(live, outcomes["after"])
        found["live_unseen"] = unseen(
            tuner, live, tuner.held_out(tuner.choice(live=True)), segments
        )
    if chosen:
        after, held_out = tuner.on_seen(chosen), tuner.held_out(tuner.choice(live=False))
        outcomes = {"before": tuner.plain, "after": after} | (
            {"live": outcomes["after"]} if live else {}
        )
        found["chosen"] = tuner.point(chosen, after)
        found["unseen"] = unseen(tuner, chosen, held_out, segments)
        found["held_out"] = cost_to(tuner, held_out, "precision")
        tastes = [each for each in segments if each.by == TASTE]
        found["groups"] = [cost_to(tuner, held_out, "precision", each) for each in tastes]
    if chosen and not live and ships(fix_of(chosen)):
        # With no live strength, a policy serves live as it does frozen.
        found |= {"live": found["chosen"], "live_unseen": found["unseen"]}
    if "after" in outcomes:
        found["winners"] = movers(tuner.plain, outcomes["after"], names, 1)
        found["losers"] = movers(tuner.plain, outcomes["after"], names, -1)
    found["users_needed"] = None if chosen or live else tuner.users_needed()
    found["budgets"] = tuner.budgets()
    found["frontier"] = frontier = tuner.frontier(with_also=found["chosen"])
    found["plain"] = frontier[0].model_copy(update={"name": "plain"})
    found["tried"] = tried = tuner.tried()
    best = max(
        (x for x in tried if x.best and x.serving == "batch"),
        key=lambda x: x.evenness,
        default=None,
    )
    found["better_in_batch"] = (
        best.fix if best and best.evenness > (chosen or tuner.unfixed).aim else None
    )
    return found, outcomes


def _verdict(
    chosen: Trial | None, live: Trial | None, users_needed: int | None, *, has_leak: bool
) -> Verdict:
    if has_leak:
        return "leak"
    if chosen or live:
        return "ship" if live or (chosen and ships(fix_of(chosen))) else "batch only"
    return "too few users" if users_needed else "nothing fits"
