"""The one command of a scheduled job."""

from collections.abc import Iterable
from contextlib import ExitStack
from math import floor
from pathlib import Path

import numpy as np

from offchart._base.errors import InputError, option
from offchart._base.files import PathLike, atomic
from offchart._base.notes import distinct
from offchart._base.reading import Reading
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.inputs.dated import DateLike, read_dated, seconds_of
from offchart._data.inputs.timestamps import spell_date
from offchart._data.records import Provenance, provenance
from offchart._data.tables.output import Coded
from offchart._data.tables.writing import check_folder, check_output
from offchart._evaluate.budget import BudgetMetric, read_budget
from offchart._fixes.rule import LiveRule
from offchart._launch.launcher import read_launcher
from offchart._launch.reach import SecondLike
from offchart._launch.releases import LaunchLike
from offchart._models.api import as_model, as_scorer
from offchart._models.fitted import input_sources
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import read_rules
from offchart._ranking.quotas import QuotaLike
from offchart._recommend.sources import Recommendations
from offchart._report.api import report
from offchart._run.lift import lift_of
from offchart._run.result import Run, total_of
from offchart._run.settings import read_settings
from offchart._run.shown import read_shown
from offchart._run.state import POLICY, REPORT, RESULT, STATE, locked, read_state, writing_state
from offchart._run.step import Served, advance, first_state, start_of
from offchart._serve.fitting import Rules, contents_of
from offchart._serve.manifest import NO_FIX
from offchart._serve.policy import Policy, read_policy

_ARMS = np.array(["plain", "fix"], object)


def run(
    log: LogLike,
    model: ModelLike,
    *,
    state: PathLike,
    output: PathLike | None = None,
    at: DateLike | None = None,
    holdout: float | str = 0.1,
    served: TableLike | None = None,
    policy: Policy | PathLike | None = None,
    max_loss: float | str = 0.02,
    confidence: float | str = 0.9,
    metric: BudgetMetric = "precision",
    n: int = 10,
    repeats: bool = False,
    families: Iterable[str] | None = None,
    live: bool = False,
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
    second: SecondLike | None = None,
    cold_slots: int = 0,
    small_batch: bool = False,
    reading: Reading | None = None,
    seed: int = 0,
) -> Run:
    """Judge the last period by what users did since, and serve the next one within a budget.

    Call it at any rhythm from daily to monthly. It starts with plain lists, serves a fix once the
    evidence holds the budget, and backs off when it no longer does. After an error, nothing has
    changed. The budget, the segments and the business rules are those of `tune`.

    Args:
        log: The log up to now, with times.
        model: Today's recommender: an export of all users, a fitted model or a SPEC.
        state: The folder that one run leaves for the next, with `policy` and report.html in it.
        output: Where to write the lists, in one step with the state.
        at: The date of this run. Later rows play no part. By default, the end of the log.
        holdout: The share of users who always get plain lists, for comparison.
        served: A table of the users and items that were really shown since the last run. By
            default, every list is taken to have been shown.
        policy: A policy from `tune`, or its folder, to serve from the first run on.
        max_loss: The share of the metric that may be lost, as 0.02 or "2%".
        confidence: How sure it must be that the budget holds.
        metric: What the budget is in. "value" is the log's value column, summed over the hits.
        n: The length of the lists.
        repeats: Allow items that the user already has.
        families: The names of the fixes to try. By default, "chance" and "bayes".
        live: Serve the users in turn as `Policy.live` would, counting what is shown.
        items: A table of items, for `by` and the quotas.
        by: A column of `items`, such as the artist or seller, whose exposure to even out.
        users: A table of users, for `segment`.
        segment: A column of `users`, such as the country, whose groups are segments too.
        max_segment_loss: The share that each segment of users must be shown to keep within.
        catalog: The only items that may be shown.
        exclude: Items, or user and item pairs, that may not be shown.
        cap_by: The column of `items` whose groups the next two apply to. By default, `by`.
        quota: Floors and caps on the shares of those groups. Their cost is in the budget.
        max_per_list: The most items of one such group in a list.
        launch: New items, as `recommend` takes them. Each one's slots are spread over its first
            week, and their cost is in the budget.
        launch_slots: The slots of a new item that has no number of its own.
        second: The second source, which finds the users of new items.
        cold_slots: The most new items in a list.
        small_batch: The export is meant to have far fewer users than the last one.
        reading: How to read the log.
        seed: The seed of every random choice. That of the first run fixes the holdout.

    Returns:
        The ledger, with today's `status`, `lists` and `policy`.

    Example:
        >>> ledger = oc.run("train.csv", "top200.csv", state="state", output="lists.csv")
        >>> ledger.status, list(ledger.lists.to_pandas())
        ('learning', ['user', 'item', 'rank', 'score', 'arm'])
    """
    budget, folder = read_budget(metric, max_loss, confidence, max_segment_loss), Path(state)
    date = None if at is None else seconds_of(at, option("at").rstrip("="))
    check_folder(folder, STATE, REPORT, RESULT)
    if output is not None:
        check_output(output)
    rows = read_dated(log, reading)
    data = read_data(rows.whole(), items=items, users=users, reading=reading)
    rules = read_rules(
        data,
        n=n,
        repeats=repeats,
        catalog=catalog,
        exclude=exclude,
        cap_by=by if cap_by is None else cap_by,
        quota=quota,
        max_per_list=max_per_list,
    )
    settings = read_settings(
        data,
        budget,
        rules,
        read_launcher(launch, launch_slots, second, cold_slots, reading=reading, seed=seed),
        families=families,
        holdout=holdout,
        by=by,
        segment=segment,
        live=live,
        seed=seed,
    )
    model = as_model(model, data.reading)
    shown = None if served is None else read_shown(served, data.reading)
    tuned = policy if policy is None or isinstance(policy, Policy) else read_policy(policy)
    inputs = settings.sources | input_sources(recs=model)
    inputs |= {"served": shown.source} if shown else {}
    spec = model if isinstance(model, str) else None
    origin = provenance(inputs, seed=seed, model=spec, **settings.recorded)

    with locked(folder):
        last, end = read_state(folder) or first_state(seed), float(rows.times.max())
        now = start_of(last, floor(end) + 1.0 if date is None else date)
        past = data.log if end < now else rows.between(end=now)
        if past is None:
            raise InputError(
                f"{data.log.source.name} has no row before {spell_date(now)}. Its first is of "
                f"{spell_date(rows.times.min())}."
            )
        scorer = as_scorer(past, model, seed=seed)
        found = advance(
            last,
            settings,
            rows,
            past,
            scorer,
            now,
            shown=shown,
            tuned=tuned,
            small_batch=small_batch,
        )
        result = _result(found, origin)
        _write(result, found, folder, output)
    return result


def _result(found: Served, origin: Provenance) -> Run:
    state, batch, chooser, rule = found.state, found.batch, found.chooser, found.rule
    settings, ranker, entry, period = batch.settings, batch.ranker, state.ledger[-1], state.open
    assert period
    budget, spec = settings.budget, entry.fix or entry.trial or NO_FIX
    rules = Rules(live=rule) if isinstance(rule, LiveRule) else Rules(spec, rule)
    contents = contents_of(rules, ranker, settings.rules, origin, period.start)
    notes = distinct(settings.data.notes, state.notes, ranker.notes)
    arms = np.broadcast_to(found.in_fix[:, None].view(np.int8), found.top.items.shape)
    judged = [each for each in state.ledger[:-1] if each.metric == budget.metric]
    total = total_of(judged, for_others=False) if judged else None
    return Run(
        notes=notes,
        provenance=origin,
        at=entry.at,
        status=entry.status,
        reason=entry.reason,
        fix=entry.fix,
        n=ranker.n,
        by=None if settings.by is None else str(settings.by),
        metric=budget.metric,
        max_loss=budget.max_loss,
        confidence=budget.confidence,
        holdout=settings.holdout,
        periods=state.ledger,
        total=total,
        standing=budget.standing(total.interval if total else None),
        users_with_hits=chooser.users_with_hits,
        lift=lift_of(state.exposures, 0.975) if state.exposures else None,
        against_holdout=chooser.direct,
        segments=tuple(chooser.segment_costs()),
        launches=period.launches,
        lists=Recommendations(
            ranker.user_ids,
            batch.item_ids,
            found.top,
            notes,
            launches=period.launches,
            _extra={"arm": Coded(_ARMS, arms)},
        ),
        policy=Policy(contents.changed(arms=period.arms)),
    )


def _write(result: Run, found: Served, folder: Path, output: PathLike | None) -> None:
    """Prepare every file before any is replaced. The state goes last, since it records the rest."""
    assert result.lists
    assert result.policy
    with writing_state(found.state, folder), ExitStack() as drafts:
        report(result).write(drafts.enter_context(atomic(folder / REPORT)))
        result.write(drafts.enter_context(atomic(folder / RESULT)))
        if output is not None:
            result.lists.write(drafts.enter_context(atomic(output)))
        result.policy.write(folder / POLICY)
