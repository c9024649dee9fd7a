"""Tune on the past, serve the next period, and see whether the budget held."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import get_args

from offchart._backtest.findings import ages_of, shelf_life, verdict_of
from offchart._backtest.periods import Every, calendar_periods, export_periods
from offchart._backtest.result import Backtest
from offchart._backtest.walk import Walk
from offchart._base.errors import InputError, check_choice, check_count, check_fraction, option
from offchart._base.notes import distinct
from offchart._base.progress import track
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.inputs.dated import DateLike, read_dated, seconds_of, spell_date
from offchart._data.records import provenance
from offchart._evaluate.budget import BudgetMetric
from offchart._evaluate.held_out import size_of
from offchart._models.api import as_model
from offchart._models.factory import ModelFactory, as_factory
from offchart._models.fitted import FittedModel, input_sources
from offchart._models.protocol import ModelLike
from offchart._tune.api import tune

_MOST_FOLDS = 120


def backtest(
    log: LogLike,
    model: str | ModelFactory | None = None,
    *,
    recs: Mapping[DateLike, ModelLike] | Iterable[tuple[DateLike, ModelLike]] | None = None,
    every: Every = "month",
    folds: int = 12,
    max_loss: float = 0.02,
    confidence: float = 0.9,
    metric: BudgetMetric = "precision",
    families: Iterable[str] | None = None,
    live: bool = False,
    n: int = 10,
    repeats: bool = False,
    seed: int = 0,
    reading: Reading | None = None,
) -> Backtest:
    """Replay history: at each date, tune on what came before, and serve the period after it.

    At a date, `tune` tests the previous date's recommender on the period that followed that one.
    Its policy is refitted to this date's recommender, and then served in each later period.

    Args:
        log: The whole log, with times. Give the file or the data frame, not a log that is read.
        model: The SPEC of a built-in model, or a function that fits your own `Scorer` to a log.
        recs: In place of `model`, an export for each date, made from the rows before that date.
        every: The length of a period: "week" or "month".
        folds: The most dates to serve at. The latest are taken.
        max_loss: The share of the metric that may be lost: 0.02 is 2% of it.
        confidence: How sure `tune` must be that a setting is within the budget.
        metric: What the budget is in: "precision", "recall", "ndcg" or "value".
        families: The names of the fixes to try, such as "prices". By default, all.
        live: Serve each policy live, counting exposure within each period.
        n: The length of each list.
        repeats: Allow items that the user already has.
        seed: The seed of every random choice.
        reading: How to read the log, where its header does not settle it.

    Returns:
        What each date's policy did, whether the budget held, and how often to refit.

    Example:
        >>> result = oc.backtest("plays.csv", "user-knn", folds=2, families="bayes")
        >>> [fold.at for fold in result.folds]
        ['2024-11-01', '2024-12-01']
    """
    check_choice("every", every, ("week", "month"))
    check_choice("metric", metric, get_args(BudgetMetric))
    check_fraction("max_loss", max_loss)
    check_count("folds", folds)
    check_count("seed", seed, least=0)
    if folds > _MOST_FOLDS:
        raise InputError(f"{option('folds')} is {folds:,}, and the limit is {_MOST_FOLDS}.")
    if (model is None) == (recs is None):
        raise InputError(
            f"Give either {option('model')}, such as item-knn:k=10, or {option('recs')} with an "
            "export for each date."
        )
    exports, rows = _exports(recs or ()), read_dated(log, reading)
    if metric == "value" and rows.read.rows.values is None:
        raise InputError(
            f"A budget in value needs a column of values, and {rows.read.source.name} has none. "
            f"Name one with {option('value_col')}."
        )
    if recs is None:
        name, factory = as_factory(model, seed)
        periods = calendar_periods(rows, every, folds + 1)
    else:
        name, periods = "the exports", export_periods(rows, every, sorted(exports))[-folds - 1 :]

    tried = families if families is None or isinstance(families, str) else list(families)
    tuner = partial(
        tune,
        max_loss=max_loss,
        confidence=confidence,
        metric=metric,
        families=tried,
        n=n,
        repeats=repeats,
        seed=seed,
    )
    walk = Walk(rows, tuner, every, metric, max_loss, live, n, repeats, seed)
    for period in track(periods, "Backtesting", len(periods)):
        walk.visit(period, exports[period.start] if exports else factory)
    if not walk.folds:
        raise InputError(f"No {every} could be served. {' '.join(walk.notes)}")

    ages = ages_of(walk.trials, seed)
    refit_every, goes_stale = shelf_life(ages, max_loss)
    used = {f"recs {each}": exports[each.start] for each in periods if exports}
    return Backtest(
        notes=distinct(walk.leaks, walk.notes, rows.read.notes),
        provenance=provenance(
            {"log": rows.read.source} | input_sources(**used),
            model=None if exports else name,
            every=every,
            folds=folds,
            live=live,
            **tuner.keywords,
        ),
        data=size_of(rows.whole()),
        model=name,
        every=every,
        n=n,
        metric=metric,
        max_loss=max_loss,
        confidence=confidence,
        live=live,
        verdict=verdict_of(ages, max_loss),
        leak=bool(walk.leaks),
        folds=tuple(walk.folds),
        ages=tuple(ages),
        refit_every=refit_every,
        goes_stale=goes_stale,
    )


def _exports(
    recs: Mapping[DateLike, ModelLike] | Iterable[tuple[DateLike, ModelLike]],
) -> dict[float, FittedModel]:
    """Read the exports, by their dates in Unix seconds."""
    exports: dict[float, FittedModel] = {}
    for date, source in recs.items() if isinstance(recs, Mapping) else recs:
        start, export = seconds_of(date, f"A date in {option('recs')}"), as_model(source)
        if isinstance(export, str):
            raise InputError(f'"{export}" is a SPEC, not an export. Give it as {option("model")}.')
        if exports.setdefault(start, export) is not export:
            raise InputError(f"Two exports are dated {spell_date(start)}. Give one for each date.")
    return exports
