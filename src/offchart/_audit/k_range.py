"""Standard against inverted kNN over a range of K: Vargas & Castells (2014), section 8."""

from collections.abc import Mapping, Sequence
from typing import Literal

from offchart._base.errors import option
from offchart._base.memory import check_memory
from offchart._base.notes import track
from offchart._data.interactions import Interactions
from offchart._evaluate.judge import Judge
from offchart._evaluate.neighborhoods import NeighborhoodBias, Side, neighborhood_bias
from offchart._evaluate.outcome import evaluate
from offchart._evaluate.records import Recommender, measure
from offchart._models.forecast import BYTES_A_LINK
from offchart._models.models import Models
from offchart._ranking.ranker import Ranker

_SIZES = 10, 20, 50, 100, 200, 500, 1000, 2000, 5000
SMALLEST_K = _SIZES[0]
_USUAL_MAX_K, _USUAL_MOST_LINKS = 500, 60_000_000


class NeighborhoodSize(Recommender):
    """A pure kNN model at one K: Vargas & Castells, Figure 1 and Table 7."""

    of: Literal["items", "users"]
    k: int
    inverted: bool


def choose_range(train: Interactions, max_k: int | None) -> tuple[dict[Side, list[int]], list[str]]:
    """Return the values of K for each side that has any, and a note on a range that was cut short.

    With no `max_k`, a large log gets a shorter range. With one, it gets all of it or is refused.
    """
    populations: dict[Side, int] = {"users": len(train.user_ids), "items": len(train.item_ids)}
    ranges: dict[Side, list[int]] = {}
    notes = []
    for of, population in populations.items():
        ks = [k for k in _SIZES if k <= (max_k or _USUAL_MAX_K) and k < population]
        if max_k is None and (too_wide := [k for k in ks if k * population > _USUAL_MOST_LINKS]):
            ks = ks[: -len(too_wide)]
            text = f"The range of K for {of} stops before {too_wide[0]}, to save memory."
            notes.append(f"{text} Ask for more with {option('max_k')}.")
        if ks:
            job = f"K = {ks[-1]:,} for each of {population:,} {of}"
            advice = f"Choose a lower {option('max_k')}, or audit a sample of the users."
            check_memory(BYTES_A_LINK * ks[-1] * population, job, advice)
            ranges[of] = ks
    return ranges, notes


def k_range(
    judge: Judge, models: Models, ranges: Mapping[Side, Sequence[int]], *, repeats: bool
) -> tuple[tuple[NeighborhoodSize, ...], tuple[NeighborhoodBias, ...]]:
    """Return Figure 1 with Table 7, and Tables 4 and 5, from one neighbour search a side."""

    # A function of its own, so that each model is freed before the next is made.
    def measure_size(of: Side, k: int, inverted: bool) -> NeighborhoodSize:
        scorer = models.knn(of, k=k, inverted=inverted, fallback="none")
        ranker = Ranker(judge.train, scorer, n=judge.n, repeats=repeats, allowed=judge.allowed)
        (outcome,) = evaluate(judge, ranker)
        name = f"{of[:-1]}-knn:k={k}" + ",inverted=true,fallback=none" * inverted
        return NeighborhoodSize(**dict(measure(name, outcome)), of=of, k=k, inverted=inverted)

    sizes: list[NeighborhoodSize] = []
    biases: list[NeighborhoodBias] = []
    for of, ks in ranges.items():
        models.neighbors(of, ks[-1])
        for k in track(ks, f"Neighbourhoods of {of}", len(ks)):
            biases += neighborhood_bias(judge.train, models.neighbors(of, k), of=of, k=k)
            sizes += [measure_size(of, k, inverted) for inverted in (False, True)]
        models.release(of)
    return tuple(sizes), tuple(biases)
