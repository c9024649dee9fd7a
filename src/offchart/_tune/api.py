"""Choose the fix that opens up the most of the catalogue within a budget of accuracy."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from offchart._base.errors import InputError, check_choice, check_count, check_fraction, option
from offchart._base.notes import distinct, text_of
from offchart._base.reading import Reading
from offchart._base.words import sample
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.inputs.groups import group_items
from offchart._data.interactions import PopularityBy
from offchart._data.records import provenance
from offchart._evaluate.held_out import size_of
from offchart._fixes.payers import EvensOut
from offchart._fixes.protocol import Fix, families_of
from offchart._fixes.spec import FIXES
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.quotas import QuotaLike, read_quotas
from offchart._ranking.ranker import Ranker
from offchart._report.outcomes import outcome_details
from offchart._report.result import with_details
from offchart._serve.api import as_policy
from offchart._tune.costs import is_too_small
from offchart._tune.export_checks import check_depth, leak_notes
from offchart._tune.findings import Findings
from offchart._tune.inputs import Inputs
from offchart._tune.pool import Bench
from offchart._tune.result import BudgetMetric, Tuning, with_policy
from offchart._tune.search import Budget
from offchart._tune.segments import Members, segments_of
from offchart._tune.tuner import Tuner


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
    reading: Reading | None = None,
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
        reading: How to read the files of `items`, `users`, `catalog`, `exclude` and `quota`.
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
    given = Inputs(log, model, test, seed=seed)
    given.read_tables(items, users, catalog, exclude, reading)
    judge = given.judge(n, popularity_by, needs_values=metric == "value")
    grouping = None if by is None else group_items(given.items, by, judge.popularity.ids)
    ranker = given.ranker(given.train, n=n, repeats=repeats)
    quotas = read_quotas(ranker.item_ids, given.items, by, quota, max_per_list, reading)
    shallow = check_depth(ranker.scorer.export, n) if ranker.scorer.export else []

    bench = Bench(judge, ranker)
    segments = segments_of(bench.judge, given.users, segment)
    tuner = Tuner(bench, Budget(max_loss, confidence), metric, grouping, seed)
    leaks = _leaks(tuner, ranker)
    notes = [*given.notes, *_bound_segments(tuner, segments, max_segment_loss)]
    tuner.line_up(_fixes(wanted, ranker, by, given.items), quotas, batch=batch)
    names = given.items.names_for(judge.popularity.ids) if given.items else judge.popularity.ids
    found = Findings(tuner, segments, names, wanted)

    origin = provenance(
        given.sources | (quotas.sources if quotas else {}),
        seed=seed,
        model=given.spec,
        popularity_by=popularity_by,
        n=n,
        max_loss=max_loss,
        repeats=repeats,
        batch=batch,
        by=by,
        confidence=confidence,
        metric=metric,
        families=wanted,
        segment=segment,
        max_segment_loss=max_segment_loss,
        max_per_list=max_per_list,
    )
    policy = None
    if found.ships and not (strict and leaks):
        if test is None:
            notes.append(
                f"The policy is the chosen fix, fitted again on all of {given.log.source.name}."
            )
        fitted_on = given.ranker(given.log, n=n, repeats=repeats) if test is None else ranker
        policy = as_policy(found.frozen_fix, fitted_on, origin, live=found.live_fix)
    notes += [note for each in (grouping, quotas, bench, ranker) if each for note in each.notes]
    tuning = Tuning(
        notes=distinct(leaks, shallow, notes, tuner.plain.remarks()),
        provenance=origin,
        data=size_of(given.log),
        n=n,
        max_loss=max_loss,
        confidence=confidence,
        metric=metric,
        max_segment_loss=max_segment_loss,
        by=grouping.column if grouping else None,
        leaks=tuple(map(text_of, leaks)),
        verdict="leak" if leaks else found.verdict,
        quota_change=tuner.change(tuner.unfixed) if quotas else None,
        **found.fields(),
    )
    details = outcome_details(bench.judge, found.outcomes, names=names, grouping=grouping)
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
