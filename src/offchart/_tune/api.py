"""Choose the fix that opens up the most of the catalogue within a budget of accuracy."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from offchart._base.errors import InputError, WithheldError, check_choice, check_count, option
from offchart._base.notes import distinct, warning
from offchart._base.reading import Reading
from offchart._base.words import sample
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import Data, read_data
from offchart._data.inputs.groups import group_items
from offchart._data.interactions import (
    PopularityBy,
    has_times,
    latest_time,
    times_of,
)
from offchart._data.neighbors import Neighbors
from offchart._data.records import Provenance, provenance
from offchart._evaluate.budget import BudgetMetric, read_budget
from offchart._evaluate.held_out import size_of
from offchart._fixes.protocol import EvensOut
from offchart._fixes.spec import FIXES
from offchart._launch.launcher import read_launcher
from offchart._launch.reach import SecondLike
from offchart._launch.releases import LaunchLike
from offchart._models.api import as_scorer
from offchart._models.protocol import ModelLike
from offchart._network.api import measure_networks
from offchart._network.result import Network
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import BusinessRules, read_rules
from offchart._ranking.quotas import QuotaLike
from offchart._report.outcomes import outcome_details
from offchart._serve.fitting import contents_of, fit_rules
from offchart._serve.policy import Policy
from offchart._tune import subject
from offchart._tune.evaluator import Evaluator
from offchart._tune.findings import Findings
from offchart._tune.pages import PageEvaluator, graphs_of
from offchart._tune.result import Tuning
from offchart._tune.segments import segments_of
from offchart._tune.subject import Subject
from offchart._tune.tuner import Tuner, fixes_for

# With many more requests than this, the families first race on so many, if enough users have a hit.
_RACE_SIZE, _FEWEST_HITS_TO_RACE = 3000, 300


def tune(
    log: LogLike,
    model: ModelLike | Neighbors | None = None,
    *,
    network: TableLike | None = None,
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
    launch: LaunchLike | None = None,
    launch_slots: int | None = None,
    cold_slots: int = 0,
    second: SecondLike | None = None,
    strict: bool = True,
    popularity_by: PopularityBy = "users",
    reading: Reading | None = None,
    seed: int = 0,
) -> Tuning:
    """Find the fix that spreads exposure most, at a loss that holds for users it never saw.

    Args:
        log: The log, as `read_interactions` takes or returns it.
        model: A fitted model, your own `Scorer`, a SPEC, or an export as a path or a table.
        network: In place of `model`, a graph of similar items, as `read_network` takes it. Each
            item's page is then a request, and the budget is in precision for each page view.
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
        launch: New items that get slots, as in `recommend`. Their cost is in the budget.
        launch_slots: The slots of a new item that has no number of its own.
        cold_slots: The most new items in a list or, with no `launch`, the slots for them.
        second: The source that finds their users.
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
    launcher = read_launcher(launch, launch_slots, second, cold_slots, reading=reading, seed=seed)
    if isinstance(model, Neighbors) and network is None:
        model, network = None, model
    if model is not None and network is None:
        tuned = subject.recommender(data, model, rules, launcher, budget, popularity_by, seed)
    elif network is not None and model is None and launcher is None:
        tuned = subject.network(data, network, rules, budget, popularity_by)
    else:
        raise InputError(
            f"Give either a recommender, perhaps with a launch, or {option('network')}."
        )
    judge, ranker = tuned.judge, tuned.ranker
    evaluator = (Evaluator if network is None else PageEvaluator)(judge, ranker, seed)
    fixes = fixes_for(ranker, wanted)
    grouping = None if by is None else group_items(data.items, by, judge.popularity.ids)
    if by is not None:
        evening = {name: fix for name, fix in fixes.items() if isinstance(fix, EvensOut)}
        fixes |= {name: replace(fix, by=by, items=data.items) for name, fix in evening.items()}
    quotas = rules.quotas_for(ranker)
    slots = launcher.choose(ranker, rules.quotas) if launcher else None

    def tuner_on(evaluator: Evaluator) -> Tuner:
        segments = segments_of(evaluator.judge, data.users, segment)
        shaping: dict[str, Any] = {"quotas": quotas, "slots": slots, "grouping": grouping}
        return Tuner(evaluator, fixes, budget, segments, batch=batch, seed=seed, **shaping)

    tuner = tuner_on(evaluator)
    leaks = tuned.leaks(tuner.plain)
    _check_hits(tuner, leaks)
    if len(evaluator.pool.rows) > 2 * _RACE_SIZE and len(fixes) > 1:
        few = tuner_on(type(evaluator)(judge, ranker, seed, _RACE_SIZE))
        if np.count_nonzero(few.before) >= _FEWEST_HITS_TO_RACE and (behind := tuner.race(few)):
            tuned.notes.append(f"Left behind on a sample of {_RACE_SIZE:,}: {'; '.join(behind)}.")
    found = Findings(tuner, wanted)
    verdict = "leak" if leaks else found.verdict

    origin = provenance(
        data.sources | tuned.sources | rules.sources | (launcher.sources if launcher else {}),
        seed=seed,
        model=tuned.spec,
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
        policy = _policy(found, tuner, tuned, data, rules, origin)
    names = data.items.names_for(judge.popularity.ids) if data.items else judge.popularity.ids
    graphs, networks = dict[str, Neighbors](), tuple[Network, ...]()
    if network is not None:
        graphs = graphs_of(ranker, found.rules() if found.serving else None, quotas)
        networks, _ = measure_networks(graphs, judge.popularity, data.items, seed=seed)
    notes = [
        note for each in (tuned, grouping, evaluator, ranker, slots) if each for note in each.notes
    ]
    notes += _unbounded(found, tuner) + (tuner.plain.remarks() if network is None else [])
    times = times_of(tuned.test) if has_times(tuned.test) else None
    return Tuning(
        notes=distinct(data.notes, notes),
        provenance=origin,
        data=size_of(data.log),
        n=n,
        by=grouping.column if grouping else None,
        verdict=verdict,
        leaks=tuple(leaks),
        quota_change=tuner.change_from(quotas=quotas) if quotas else None,
        launch_change=tuner.change_from(slots=slots) if slots else None,
        launches=slots.launches() if slots else (),
        tested_from=None if times is None else datetime.fromtimestamp(times.min(), UTC).date(),
        tested_to=None if times is None else datetime.fromtimestamp(times.max(), UTC).date(),
        networks=networks,
        policy=policy,
        details=outcome_details(
            evaluator.judge,
            found.outcomes,
            names=names,
            item_table=data.items,
            grouping=grouping,
            neighbors={f"Links: {x}": graphs[x] for x in graphs},
        ),
        **vars(budget),
        **found.fields(names),
    )


def wanted_families(families: Iterable[str] | None) -> list[str]:
    """Return the names of the fixes to try, in their usual order."""
    listed = [families] if isinstance(families, str) else families or FIXES
    names = [name.strip().lower() for each in listed for name in each.split(",")]
    for name in names:
        check_choice("A family", name, FIXES)
    return [name for name in FIXES if name in names]


def _check_hits(tuner: Tuner, leaks: list[str]) -> None:
    if tuner.before.sum() <= 0:
        cause = leaks[0] if leaks else "Check that the test data is new to the log, or give more."
        what = "a test item" if not tuner.plain.hits.any() else "a test item with a value above 0"
        raise (WithheldError if leaks else InputError)(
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
    tuned: Subject,
    data: Data,
    rules: BusinessRules,
    origin: Provenance,
) -> Policy:
    """Return the policy of the very rules that were judged, or of their fixes on the whole log."""
    ranker, until = tuned.ranker, latest_time(tuned.test) or latest_time(data.log)
    if data.test is None and tuned.spec:
        ranker = rules.ranker(data.log, as_scorer(data.log, tuned.spec, seed=tuner.seed))
        frozen, live = (each and tuner.learnt(each.trial) for each in (found.frozen, found.live))
        fitted, name = fit_rules(frozen, live, ranker), data.log.source.name
        tuned.notes.append(f"The policy is the chosen fix, fitted again on all of {name}.")
    else:
        fitted = found.rules()
    return Policy(contents_of(fitted, ranker, rules, origin, until))
