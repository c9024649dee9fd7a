"""Standard against inverted kNN over a range of K: Vargas & Castells (2014), section 8."""

from typing import Literal

from offchart._base.progress import track
from offchart._evaluate.judge import Judge
from offchart._evaluate.neighborhoods import NeighborhoodBias, Side, neighborhood_bias
from offchart._evaluate.outcome import evaluate
from offchart._evaluate.records import Recommender, measure
from offchart._ranking.ranker import Ranker
from offchart._scorers.models import Models

_SIZES = 10, 20, 50, 100, 200, 500
_MOST_LINKS = 60_000_000  # in one search, which with its copies takes about 2 GB


class NeighborhoodSize(Recommender):
    """A pure kNN model at one K: Vargas & Castells, Figure 1 and Table 7."""

    of: Literal["items", "users"]
    k: int
    inverted: bool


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
                ranker = Ranker(train, scorer, n=judge.n, repeats=repeats, allowed=judge.allowed)
                (outcome,) = evaluate(judge, ranker)
                name = f"{of[:-1]}-knn:k={k}" + ",inverted=true,fallback=none" * inverted
                metrics = dict(measure(name, outcome))
                sizes.append(NeighborhoodSize(**metrics, of=of, k=k, inverted=inverted))
    return tuple(sizes), tuple(biases)
