"""What a chosen fix costs, whom it moves, and whether the export behind it can be trusted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._core.interactions import popularity
from offchart._evaluate.intervals import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._fix.tune.result import Cost, Mover
from offchart._ranking.ranker import Ranker
from offchart._scorers.baselines import popular
from offchart._scorers.fitted import ExportedLists
from offchart._scorers.models import Models
from offchart._scorers.protocol import Scorer

_NAMED = 10
_LEAST_HITS = 30
_DEEP = 20


def halves(users: int, seed: int) -> NDArray[np.bool_]:
    """Return which test users choose the fix. The others check it."""
    if users < 2:
        raise InputError("tune needs at least 2 test users: some to choose, and some to check.")
    return np.random.default_rng(seed).permutation(users) < users // 2


def cost_to(
    group: str, members: NDArray[np.bool_], before: Outcome, after: Outcome, *, n: int, seed: int
) -> Cost:
    """Return some users' precision without and with a fix, and its paired interval."""
    old, new = before.hits[members], after.hits[members]
    change = relative_interval(old, new, seed=seed)
    return Cost(
        group=group, users=len(old), before=old.mean() / n, after=new.mean() / n, change=change
    )


def movers(
    judge: Judge, before: Outcome, after: Outcome, names: Sequence[str], sign: int
) -> tuple[Mover, ...]:
    """Return the items that gain the most slots, or with a sign of -1 that lose the most."""
    ids, gains = judge.train.item_ids, sign * (after.slots - before.slots)
    return tuple(
        Mover(
            item=ids[at],
            name=names[at],
            listeners=popularity(judge.train)[at],
            before=before.slots[at],
            after=after.slots[at],
        )
        for at in np.lexsort((ids.tie_rank, -gains))[:_NAMED].tolist()
        if gains[at] > 0
    )


def check_depth(export: ExportedLists, n: int) -> list[str]:
    """Refuse an export that leaves a fix nothing to choose from, and warn of one with little."""
    name = export.source.name
    advice = f"Export each user's top {_DEEP * n:,} or more, with scores."
    if export.longest <= n:
        raise InputError(
            f"{name} is too shallow to re-rank: it holds each user's top {export.longest:,}, and "
            f"the lists take {n:,}. {advice}"
        )
    if export.depth < _DEEP * n // 2:
        return [
            f"{name} is shallow: with each user's top {export.depth:,}, no fix can reach far into "
            f"the catalogue. {advice}"
        ]
    return []


def leak_notes(judge: Judge, ranker: Ranker, plain: Outcome, name: str) -> list[str]:
    """Warn if an export is too right, or too wrong, for a model that never saw the test data."""
    train, listed = judge.train, judge.rows_in(ranker.user_ids) >= 0

    def hits_of(scorer: Scorer) -> int:
        rival = Ranker(train, scorer, n=judge.n, repeats=ranker.repeats)
        return int(evaluate(judge, rival)[0].hits[listed].sum())

    hits, by_charts = int(plain.hits.sum()), hits_of(popular(train))
    advice = "Train it on the training log alone, and export again."
    if by_charts >= _LEAST_HITS and hits < by_charts / 10:
        return [
            f"{name} may have seen the test data and left those items out as already played: it "
            f"has {hits:,} hits where the most popular items have {by_charts:,}. {advice}"
        ]
    if hits >= max(_LEAST_HITS, 2 * by_charts):
        by_knn = hits_of(Models(train).knn("items", k=100, inverted=True))
        if hits >= 2 * by_knn:
            return [
                f"{name} seems to have seen the test data: it has {hits:,} hits where item kNN "
                f"has {by_knn:,}. If so, the cost shown here is wrong. {advice}"
            ]
    return []
