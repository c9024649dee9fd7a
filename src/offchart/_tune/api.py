"""Choose the fix that opens up the most of the catalogue within a budget of accuracy."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from offchart._base.errors import InputError, check_choice, check_count, option
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading
from offchart._base.words import sample
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import Data, read_data
from offchart._data.inputs.groups import group_items
from offchart._data.interactions import (
    Interactions,
    PopularityBy,
    has_times,
    has_values,
    latest_time,
    popularity,
    times_of,
)
from offchart._data.records import Provenance, provenance
from offchart._evaluate.budget import BudgetMetric, read_budget
from offchart._evaluate.held_out import check_test, hold_out, size_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.leaks import find_leak
from offchart._evaluate.long_tail import rank_items
from offchart._fixes.protocol import EvensOut
from offchart._fixes.spec import FIXES
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import ExportedLists, input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import BusinessRules, read_rules
from offchart._ranking.quotas import QuotaLike
from offchart._ranking.ranker import Ranker
from offchart._report.outcomes import outcome_details
from offchart._serve.fitting import contents_of, fit_rules
from offchart._serve.policy import Policy
from offchart._tune.bench import Bench
from offchart._tune.findings import Findings
from offchart._tune.result import Tuning
from offchart._tune.segments import segments_of
from offchart._tune.tuner import Tuner, fixes_for

# An export should be this many times as deep as a list.
_DEEP = 20


def tune(
    log: LogLike,
    model: ModelLike,
    *,
    test: LogLike | None = None,
    max_loss: float | str = 0.02,
    confidence: float | str = 0.9,
    metric: BudgetMetric = "precision",
    n: int = 10,
    repeats: bool = False,
    families: Iterable[str] | None = None,
    batch: bool = False,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    users: TableLike | None = None,
    segment: ColumnName | None = None,
    max_segment_loss: float | str | None = None,
    catalog: IdsLike | None = None,
    exclude: ExcludeLike | None = None,
    cap_by: ColumnName | None = None,
    quota: QuotaLike | None = None,
    max_per_list: int | None = None,
    strict: bool = True,
    popularity_by: PopularityBy = "users",
    reading: Reading | None = None,
    seed: int = 0,
) -> Tuning:
    """Find the fix that spreads exposure most, at a loss that holds for users it never saw.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        test: Interactions that the model never saw. Only a SPEC can do without: the log is split.
        max_loss: The share of the metric that may be lost, as 0.02 or "2%".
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
        max_segment_loss: The share that each segment of users must be shown to keep within. By
            default, none may be shown to lose more than five times `max_loss`.
        catalog: The only items that may be shown.
        exclude: Items, or user and item pairs, that may not be shown.
        cap_by: The column of `items` whose groups the next two apply to. By default, `by`.
        quota: Floors and caps on the shares of those groups. Their cost is in the budget.
        max_per_list: The most items of one such group in a list.
        strict: Give no policy where the export shows signs of having seen the test data, or where
            users who had no part in the choice lost more than the budget.
        popularity_by: Whether the long tail counts distinct "users" or the summed "value".
        reading: How to read the log and the test set.
        seed: The seed of the folds, the split and the intervals.

    Returns:
        The choices for frozen and for live serving, their cost on users who had no part in them,
        and what other budgets buy. Its `policy` is a fix for `recommend`, and can be written.

    Example:
        >>> tuning = oc.tune("train.csv", "top200.csv", test="test.csv", families=["chance"])
        >>> tuning.chosen.covered_items > tuning.plain.covered_items
        True
        >>> tuning.policy.write("policy")
    """
    budget, wanted = (
        read_budget(metric, max_loss, confidence, max_segment_loss),
        wanted_families(families),
    )
    check_count("seed", seed, least=0)
    if segment is not None and users is None:
        raise InputError(
            f"{option('segment')} is a column of users. Give them with {option('users')}."
        )
    data = read_data(log, test=test, items=items, users=users, reading=reading)
    groups = by if cap_by is None else cap_by
    rules = read_rules(
        data,
        n=n,
        repeats=repeats,
        catalog=catalog,
        exclude=exclude,
        cap_by=groups,
        quota=quota,
        max_per_list=max_per_list,
    )
    model = as_model(model, data.reading)
    train, held_out, notes = _train_and_test(data, rules, seed, may_split=isinstance(model, str))
    if metric == "value" and not has_values(held_out):
        raise InputError(
            "A budget in value needs a column such as revenue, and none of "
            f"{held_out.source.name} was taken for it. Name one with {option('value_col')}."
        )
    # As in `audit`, head, mid and tail are those of the whole log.
    ranked = rank_items(data.log.item_ids, popularity(data.log, popularity_by))
    judge = Judge(
        train, held_out, n=n, popularity=ranked, popularity_by=popularity_by, allowed=rules.allowed
    )
    ranker = rules.ranker(train, as_scorer(train, model, seed=seed))
    notes += check_depth(ranker.scorer.export, n) if ranker.scorer.export else []
    if len(ranker.user_ids) < 2:
        raise InputError("tune needs the scores of at least 2 users: one to fit on, one to serve.")

    bench, fixes = Bench(judge, ranker, seed), fixes_for(ranker, wanted)
    grouping = None if by is None else group_items(data.items, by, judge.popularity.ids)
    if by is not None:
        evening = {name: fix for name, fix in fixes.items() if isinstance(fix, EvensOut)}
        fixes |= {name: replace(fix, by=by, items=data.items) for name, fix in evening.items()}
    segments, quotas = segments_of(bench.judge, data.users, segment), rules.quotas_for(ranker)
    tuner = Tuner(
        bench, fixes, budget, segments, quotas=quotas, grouping=grouping, batch=batch, seed=seed
    )
    leaks = [] if isinstance(model, str) else _leaks(tuner, ranker)
    _check_hits(tuner, leaks)
    found = Findings(tuner, wanted)
    verdict = "leak" if leaks else found.verdict

    origin = provenance(
        data.sources | input_sources(recs=model) | rules.sources,
        seed=seed,
        model=model if isinstance(model, str) else None,
        popularity_by=popularity_by,
        n=n,
        repeats=repeats,
        batch=batch,
        by=by,
        cap_by=groups if rules.quotas else None,
        families=wanted,
        segment=segment,
        max_per_list=max_per_list,
        **vars(budget),
    )
    policy = None
    if found.serving in ("frozen", "live") and (verdict == "ship" or not strict):
        final = ranker
        if data.test is None:
            final = rules.ranker(data.log, as_scorer(data.log, model, seed=seed))
            notes.append(
                f"The policy is the chosen fix, fitted again on all of {data.log.source.name}."
            )
        policy = _policy(
            found, tuner, final, rules, origin, latest_time(held_out) or latest_time(train)
        )
    names = data.items.names_for(judge.popularity.ids) if data.items else judge.popularity.ids
    notes += [note for each in (grouping, bench, ranker) if each for note in each.notes]
    times = times_of(held_out) if has_times(held_out) else None
    return Tuning(
        notes=distinct(data.notes, notes, _unbounded(found, tuner), tuner.plain.remarks()),
        provenance=origin,
        data=size_of(data.log),
        n=n,
        by=grouping.column if grouping else None,
        verdict=verdict,
        leaks=tuple(leaks),
        quota_change=tuner.change(tuner.unfixed) if quotas else None,
        tested_from=None if times is None else datetime.fromtimestamp(times.min(), UTC).date(),
        tested_to=None if times is None else datetime.fromtimestamp(times.max(), UTC).date(),
        policy=policy,
        details=outcome_details(
            bench.judge, found.outcomes, names=names, item_table=data.items, grouping=grouping
        ),
        **vars(budget),
        **found.fields(names),
    )


def wanted_families(families: Iterable[str] | None) -> list[str]:
    listed = [families] if isinstance(families, str) else families or FIXES
    names = [name.strip().lower() for each in listed for name in each.split(",")]
    for name in names:
        check_choice("A family", name, FIXES)
    return [name for name in FIXES if name in names]


def _train_and_test(
    data: Data, rules: BusinessRules, seed: int, *, may_split: bool
) -> tuple[Interactions, Interactions, list[str]]:
    if data.test is not None:
        train, test = data.log, data.test
        notes = check_test(train, test, repeats=rules.repeats)
    elif may_split:
        train, test, notes = hold_out(data.log, seed)
    else:
        raise InputError(
            f"tune needs {option('test')}: interactions that this recommender never saw. Any part "
            "of the log would flatter it. Split the log with offchart split, train on the first "
            "part, and give the second. Or schedule offchart run, which needs no split."
        )
    if len(test.user_ids) < 2:
        raise InputError("tune needs at least 2 test users: some to choose, and some to check.")
    return train, test, notes


def check_depth(export: ExportedLists, n: int) -> list[str]:
    """Refuse an export that leaves a fix nothing to choose from, and warn of one with little."""
    name, advice = export.source.name, f"Export each user's top {_DEEP * n:,} or more, with scores."
    if export.longest <= n:
        raise InputError(
            f"{name} is too shallow to re-rank: it holds each user's top {export.longest:,}, and "
            f"the lists take {n:,}. {advice}"
        )
    text = f"with each user's top {export.depth:,}, no fix can reach far into the catalogue."
    return [warning(f"{name} is shallow: {text} {advice}")] * (export.depth < _DEEP * n // 2)


def _leaks(tuner: Tuner, ranker: Ranker) -> list[str]:
    export, sign = ranker.scorer.export, find_leak(ranker.scorer, tuner.plain)
    name = export.source.name if export else "The recommender"
    return [f"{name} seems to have seen the test data. {sign}"] if sign else []


def _check_hits(tuner: Tuner, leaks: list[str]) -> None:
    if tuner.search.plain.values.sum() <= 0:
        cause = leaks[0] if leaks else "Check that the test data is new to the log, or give more."
        what = "a test item" if not tuner.plain.hits.any() else "a test item with a value above 0"
        raise InputError(
            f"No list holds {what}, so there is no {tuner.budget.metric} to trade. {cause}"
        )


def _unbounded(found: Findings, tuner: Tuner) -> list[str]:
    """Name the segments that were given a budget, and are too small to be held to it."""
    advised = found.frozen or found.live
    if advised is None or tuner.budget.max_segment_loss is None:
        return []
    small = [f"{each.by}: {each.group}" for each in advised.unseen.segments if each.too_small]
    text = f"Too few users have a hit to bound the loss of {sample(small, len(small))}."
    return [warning(text)] if small else []


def _policy(
    found: Findings,
    tuner: Tuner,
    ranker: Ranker,
    rules: BusinessRules,
    origin: Provenance,
    tuned_until: float | None,
) -> Policy:
    """Return the policy of the very rules that were judged, or of their fixes on a larger log."""
    if ranker is tuner.bench.pool.ranker:
        fitted = found.rules()
    else:
        frozen, live = (each and tuner.learnt(each.trial) for each in (found.frozen, found.live))
        fitted = fit_rules(frozen, live, ranker)
    return Policy(contents_of(fitted, ranker, rules, origin, tuned_until))
