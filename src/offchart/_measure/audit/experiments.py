"""The experiments of Vargas & Castells (2014), section 8, for any log."""

from collections.abc import Sequence
from typing import NamedTuple

from offchart._base.errors import InputError
from offchart._base.progress import track
from offchart._evaluate.exposure import correlation
from offchart._evaluate.judge import Judge
from offchart._evaluate.neighborhoods import NeighborhoodBias, Side, neighborhood_bias
from offchart._evaluate.outcome import Outcome, evaluate
from offchart._evaluate.records import Setting, measure
from offchart._measure.audit.result import NeighborhoodSize
from offchart._measure.sweep.api import measure_settings
from offchart._ranking.ranker import Ranker
from offchart._rerankers.bayes import Bayes, check_signs
from offchart._rerankers.novelty import Novelty
from offchart._rerankers.protocol import Fix
from offchart._scorers.models import Models

_STRENGTHS = [step / 10 for step in range(11)]
_SIZES = 10, 20, 50, 100, 200, 500
_MOST_LINKS = 60_000_000  # in one search, which with its copies takes about 2 GB


class TradeOffs(NamedTuple):
    """Figure 2 and Table 6 for one recommender, and why any part is missing."""

    settings: tuple[Setting, ...]
    mass_correlation: float | None
    notes: tuple[str, ...]


def trade_offs(
    name: str, judge: Judge, ranker: Ranker, *, sweep: bool
) -> tuple[Outcome, TradeOffs]:
    """Return the outcome of the plain lists and, with `sweep`, the curves, from one scoring."""
    fixes, notes = _rescorings(ranker) if sweep else ([], ())
    plain, *outcomes = evaluate(judge, ranker, [None, *fixes], keep_lists=True)
    mass = None
    if any(isinstance(fix, Bayes) for fix in fixes):
        known = ranker.train_items >= 0
        mass = correlation(ranker.mass()[known], ranker.listeners[known])
        if mass is None:
            notes = ("The mass correlation is undefined, since mass or popularity does not vary.",)
    return plain, TradeOffs(measure_settings(name, fixes, outcomes), mass, notes)


def _rescorings(ranker: Ranker) -> tuple[Sequence[Fix], tuple[str, ...]]:
    """Return the Bayes and novelty settings that a recommender allows, and why any are missing."""
    scorer = ranker.scorer
    if scorer.first_items:
        return [], ()
    if scorer.export and scorer.export.depth <= ranker.n:
        note = (
            f"No trade-off curves: a top {scorer.export.depth:,} is too shallow to re-rank "
            f"into a top {ranker.n:,}. Export {20 * ranker.n:,} items a user."
        )
        return [], (note,)
    novelty = [Novelty(weight) for weight in _STRENGTHS]
    try:
        check_signs(ranker, Bayes(_STRENGTHS[-1]))
    except InputError as refusal:
        return novelty, (f"No Bayes curve or mass correlation: {refusal}",)
    return [*map(Bayes, _STRENGTHS), *novelty], ()


def k_range(
    judge: Judge, models: Models, *, repeats: bool
) -> tuple[tuple[NeighborhoodSize, ...], tuple[NeighborhoodBias, ...]]:
    """Return Figure 1 with Table 7, and Tables 4 and 5, from one neighbour search a side."""
    train = judge.train
    sides: dict[Side, int] = {"users": len(train.user_ids), "items": len(train.item_ids)}
    sizes: list[NeighborhoodSize] = []
    biases: list[NeighborhoodBias] = []
    for of, population in sides.items():
        ks = [k for k in _SIZES if k < population and k * population <= _MOST_LINKS]
        if ks:
            models.neighbors(of, ks[-1])
        for k in track(ks, f"Neighbourhoods of {of}", len(ks)):
            biases += neighborhood_bias(train, models.neighbors(of, k), of=of, k=k)
            for inverted in False, True:
                scorer = models.knn(of, k=k, inverted=inverted, fallback="none")
                (outcome,) = evaluate(judge, Ranker(train, scorer, n=judge.n, repeats=repeats))
                name = f"{of[:-1]}-knn:k={k}" + ",inverted=true,fallback=none" * inverted
                metrics = dict(measure(name, outcome))
                sizes.append(NeighborhoodSize(**metrics, of=of, k=k, inverted=inverted))
    return tuple(sizes), tuple(biases)
