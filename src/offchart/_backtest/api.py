"""Replay `run` on a log's past, and see whether the budget held."""

from collections.abc import Iterable, Mapping

from offchart._backtest.periods import Every, calendar_periods, export_periods
from offchart._backtest.replay import Replay, shelf_life, verdict_of
from offchart._backtest.result import Backtest
from offchart._base.errors import InputError, check_choice, check_count, option
from offchart._base.notes import distinct, track
from offchart._base.reading import Reading
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.inputs.dated import DateLike, read_dated, seconds_of
from offchart._data.inputs.timestamps import spell_date
from offchart._data.records import provenance
from offchart._evaluate.budget import BudgetMetric, read_budget
from offchart._evaluate.held_out import size_of
from offchart._launch.launcher import read_launcher
from offchart._launch.reach import SecondLike
from offchart._launch.releases import LaunchLike
from offchart._models.api import as_model
from offchart._models.fitted import FittedModel, input_sources
from offchart._models.models import ModelFactory, as_factory
from offchart._models.protocol import ModelLike
from offchart._ranking.allowed import ExcludeLike, IdsLike
from offchart._ranking.business import read_rules
from offchart._ranking.quotas import QuotaLike
from offchart._run.settings import read_settings

_MOST_FOLDS = 120


def backtest(
    log: LogLike,
    model: str | ModelFactory | None = None,
    *,
    recs: Mapping[DateLike, ModelLike] | Iterable[tuple[DateLike, ModelLike]] | None = None,
    every: Every = "month",
    folds: int = 12,
    holdout: float | str = 0.1,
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
    seed: int = 0,
    reading: Reading | None = None,
) -> Backtest:
    """Replay `run` on past weeks or months, and judge its lists by the rows that followed.

    The budget, the holdout and the business rules are those of `run`. The first date only teaches.

    Args:
        log: The whole log, with times.
        model: The SPEC of a built-in model, or a function that fits your own `Scorer` to a log.
        recs: In place of `model`, an export for each date, made from the rows before that date.
        every: The length of a period: "week" or "month".
        folds: The most dates to serve at. The latest are taken.
        holdout: The share of users who always get plain lists.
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
        seed: The seed of every random choice.
        reading: How to read the log, where its header does not settle it.

    Returns:
        What was served at each date, whether the budget held, and how fast a policy goes stale.

    Example:
        >>> result = oc.backtest("plays.csv", "user-knn", folds=2, families="bayes")
        >>> [fold.at for fold in result.folds]
        ['2024-11-01', '2024-12-01']
    """
    check_choice("every", every, ("week", "month"))
    budget = read_budget(metric, max_loss, confidence, max_segment_loss)
    check_count("folds", folds)
    if folds > _MOST_FOLDS:
        raise InputError(f"{option('folds')} is {folds:,}, and the limit is {_MOST_FOLDS}.")
    if (model is None) == (recs is None):
        raise InputError(
            f"Give either {option('model')}, such as item-knn:k=10, or {option('recs')} with an "
            "export for each date."
        )
    exports, rows = _exports(recs or (), reading), read_dated(log, reading)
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
    if recs is None:
        name, factory = as_factory(model, seed)
        periods = calendar_periods(rows, every, folds + 1)
    else:
        name, periods = "the exports", export_periods(rows, every, sorted(exports))[-folds - 1 :]

    replay = Replay(rows, settings, every)
    for period in track(periods, "Backtesting", len(periods)):
        replay.visit(period, exports[period.start] if exports else factory)
    if not replay.folds or not replay.state.open:
        raise InputError(f"No {every} could be served. {' '.join(replay.notes)}")

    ages = replay.ages()
    refit_every, goes_stale = shelf_life(ages, budget)
    used = {f"recs {each}": exports[each.start] for each in periods if exports}
    return Backtest(
        notes=distinct(replay.leaks, data.notes, replay.notes),
        provenance=provenance(
            settings.sources | input_sources(**used),
            seed=seed,
            model=None if exports else name,
            every=every,
            folds=folds,
            **settings.recorded,
        ),
        data=size_of(data.log),
        model=name,
        every=every,
        n=n,
        metric=metric,
        max_loss=budget.max_loss,
        confidence=budget.confidence,
        holdout=settings.holdout,
        live=live,
        verdict=verdict_of(ages, budget),
        leak=bool(replay.leaks),
        folds=tuple(replay.folds),
        ages=tuple(ages),
        refit_every=refit_every,
        goes_stale=goes_stale,
        launches=replay.state.open.launches,
    )


def _exports(
    recs: Mapping[DateLike, ModelLike] | Iterable[tuple[DateLike, ModelLike]],
    reading: Reading | None,
) -> dict[float, FittedModel]:
    """Read the exports, by their dates in Unix seconds."""
    exports: dict[float, FittedModel] = {}
    for date, source in recs.items() if isinstance(recs, Mapping) else recs:
        start, export = seconds_of(date, f"A date in {option('recs')}"), as_model(source, reading)
        if isinstance(export, str):
            raise InputError(f'"{export}" is a SPEC, not an export. Give it as {option("model")}.')
        if exports.setdefault(start, export) is not export:
            raise InputError(f"Two exports are dated {spell_date(start)}. Give one for each date.")
    return exports
