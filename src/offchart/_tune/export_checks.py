"""Whether an export can be trusted, and is deep enough to re-rank."""

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._models.baselines import popular
from offchart._models.fitted import ExportedLists
from offchart._models.models import Models
from offchart._models.protocol import Scorer
from offchart._ranking.ranker import Ranker

_LEAST_HITS = 30
_DEEP = 20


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
        rival = Ranker(train, scorer, n=judge.n, repeats=ranker.repeats, allowed=ranker.allowed)
        return int(evaluate(judge, rival)[0].hits[listed].sum())

    hits, by_charts = int(plain.hits.sum()), hits_of(popular(train))
    advice = "Train it on the training log alone, and export again."
    if by_charts >= _LEAST_HITS and hits < by_charts / 10:
        return [
            warning(
                f"{name} may have seen the test data and left those items out as already played: "
                f"it has {hits:,} hits where the most popular items have {by_charts:,}. {advice}",
            )
        ]
    if hits >= max(_LEAST_HITS, 2 * by_charts):
        by_knn = hits_of(Models(train).knn("items", k=100, inverted=True))
        if hits >= 2 * by_knn:
            return [
                warning(
                    f"{name} seems to have seen the test data: it has {hits:,} hits where item "
                    f"kNN has {by_knn:,}. If so, the cost shown here is wrong. {advice}",
                )
            ]
    return []
