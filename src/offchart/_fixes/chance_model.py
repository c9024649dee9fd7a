"""The chance that a candidate is a hit: a small logistic model.

A score is no probability, and a point of it is worth more for some users and items than for
others. The model needs only the request's candidates and three numbers for each item, so it can
be served from a table, with no user history.

Scores first become sizes, which no unit or sign changes:

    size = max((score - origin) / unit, 0.0001)
    gap  = max(the request's best size - its 100th or last, 0.001)

`FEATURES` says what is then taken of each candidate. Each feature is standardised as
`clip((feature - centre) / spread, -4, 4)`, and

    chance = 1 / (1 + exp(-sum of weight * term))

where a term of `TERMS` is the product of no, one or two standardised features.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat
from scipy.special import expit

from offchart._data.records import Record
from offchart._engine.blocks import map_threads, spans
from offchart._fixes.candidates import score_gaps
from offchart._fixes.protocol import Top

LEAST_SIZE, LEAST_GAP, FARTHEST = 1e-4, 1e-3, 4.0
LEADING = 10

FEATURES = {
    "rank": "ln(place among the candidates, from 1)",
    "behind": "max((size - best size) / gap, -3)",
    "score": "ln(size)",
    "listeners": "ln(1 + the item's listeners)",
    "total": "ln(the item's total_score + usual)",
    "surprise": "ln(size * (the item's appearances + 1) / (its total_score + usual))",
    "gap": "ln(gap)",
    "best": "ln(best size)",
    "mainstream": "the mean of `listeners` over the first 10 candidates",
    "choice": "ln(number of candidates)",
}
_PAIRS = {
    "rank": "rank score listeners surprise",
    "behind": "listeners",
    "score": "score listeners total gap mainstream choice",
    "listeners": "listeners surprise gap best mainstream choice",
    "total": "total mainstream choice",
    "surprise": "surprise choice",
    "mainstream": "mainstream choice",
}
TERMS: tuple[tuple[str, ...], ...] = (
    (),
    *((name,) for name in FEATURES),
    *((first, second) for first, others in _PAIRS.items() for second in others.split()),
)

# The features of this many candidates fit in the processor's cache.
_CANDIDATES_PER_BLOCK = 16_384
_USERS_FOR_SCALING = 2000
_LEAST_SPREAD = 0.05

Features = dict[str, NDArray[np.float64]]


class Scaling(Record):
    """How scores become sizes and features are standardised. `usual` is the mean size."""

    origin: float
    unit: PositiveFloat
    usual: PositiveFloat
    centres: dict[str, float]
    spreads: dict[str, PositiveFloat]


@dataclass(frozen=True)
class ItemFacts:
    """What the model knows of each item. All three are 0 for an item that it has never seen.

    Attributes:
        listeners: Its distinct users in the log.
        total_score: The sum of its sizes over the candidates of the users who were fitted on.
        appearances: How many of those users had it as a candidate.
    """

    listeners: NDArray[Any]
    total_score: NDArray[np.float64]
    appearances: NDArray[Any]


@dataclass(frozen=True)
class ChanceModel:
    """The chance of a hit. `weights` follows TERMS."""

    facts: ItemFacts
    scaling: Scaling
    weights: tuple[float, ...]

    def of(
        self, items: NDArray[np.int32], scores: NDArray[np.float64], *, as_new: bool = False
    ) -> NDArray[np.float64]:
        """Return the chance of each candidate, and 0 for a pad.

        Args:
            items: Shape (users, depth), best first. -1 pads a short row.
            as_new: For users who were fitted on: take their own scores out of the items' totals.
        """
        chances = np.empty(items.shape)
        for rows in _blocks(items):
            features = self.features(Top(items[rows], scores[rows]), as_new=as_new)
            chances[rows] = expit(self._log_odds(features))
        chances[items < 0] = 0
        return chances

    def features(self, candidates: Top, *, as_new: bool) -> Features:
        """Return the standardised features, each in a shape that broadcasts to the candidates'."""
        centres, spreads = self.scaling.centres, self.scaling.spreads
        raw = _raw_features(candidates, self.facts, self.scaling, as_new=as_new)
        return {
            name: ((each - centres[name]) / spreads[name]).clip(-FARTHEST, FARTHEST)
            for name, each in raw.items()
        }

    def _log_odds(self, features: Features) -> NDArray[np.float64]:
        slopes: dict[str, Any] = {}
        for term, weight in zip(TERMS[1:], self.weights[1:], strict=True):
            part = weight * features[term[1]] if len(term) == 2 else weight
            slopes[term[0]] = slopes.get(term[0], 0.0) + part
        return np.asarray(sum((features[name] * slopes[name] for name in slopes), self.weights[0]))


def chance_model(
    candidates: Top, listeners: NDArray[np.int64], weights: tuple[float, ...]
) -> ChanceModel:
    """Return the model of some weights for these users' candidates. It needs no test data."""
    items, scores = (
        candidates.items[candidates.items >= 0],
        candidates.scores[candidates.items >= 0],
    )
    origin, unit = _origin_and_unit(candidates, scores)
    sizes = np.maximum((scores - origin) / unit, LEAST_SIZE)
    totals, appearances = (np.bincount(items, each, len(listeners)) for each in (sizes, None))
    facts = ItemFacts(listeners, totals.astype(np.float64), appearances)
    usual = float(sizes.mean()) if len(sizes) else 1.0
    scaling = Scaling(origin=origin, unit=unit, usual=usual, centres={}, spreads={})
    step = -(-len(candidates.items) // _USERS_FOR_SCALING)
    some = Top(candidates.items[::step], candidates.scores[::step])
    raw = _raw_features(some, facts, scaling, as_new=True)
    present = some.items >= 0 if len(items) else np.ones(some.items.shape, bool)
    values = {name: np.broadcast_to(each, present.shape)[present] for name, each in raw.items()}
    centres = {name: float(each.mean()) for name, each in values.items()}
    spreads = {name: max(float(each.std()), _LEAST_SPREAD) for name, each in values.items()}
    scaling = scaling.model_copy(update={"centres": centres, "spreads": spreads})
    return ChanceModel(facts, scaling, weights)


def chances_of(model: ChanceModel, candidates: Top, *, as_new: bool = False) -> Top:
    """Return many users' candidates with their chances in place of their scores."""
    chances = np.empty(candidates.items.shape)

    def fill(rows: slice) -> None:
        chances[rows] = model.of(candidates.items[rows], candidates.scores[rows], as_new=as_new)

    list(map_threads(fill, spans(len(chances), 512)))
    return Top(candidates.items, chances)


def _blocks(items: NDArray[np.int32]) -> list[slice]:
    return spans(len(items), max(_CANDIDATES_PER_BLOCK // max(items.shape[1], 1), 1))


def _origin_and_unit(candidates: Top, scores: NDArray[np.float64]) -> tuple[float, float]:
    """Measure scores from 0 where nearly all are above it, and else from just under the lowest."""
    if not len(scores):
        return 0.0, 1.0
    best = float(candidates.scores[candidates.items[:, 0] >= 0, 0].mean())
    origin = 0.0
    if (scores <= 0).mean() > 0.1:
        low = float(np.quantile(scores, 0.01))
        origin = low - (best - low) / 20
    return origin, abs(best - origin) or 1.0


def _raw_features(candidates: Top, facts: ItemFacts, scaling: Scaling, *, as_new: bool) -> Features:
    items, present = candidates.items, candidates.items >= 0
    size = np.maximum((candidates.scores - scaling.origin) / scaling.unit, LEAST_SIZE)
    best, gap = size[:, :1], np.maximum(score_gaps(Top(items, size)), LEAST_GAP)[:, None]
    total, appearances = facts.total_score[items], facts.appearances[items]
    if as_new:
        total, appearances = np.maximum(total - size, 0), np.maximum(appearances - 1, 0)
    listeners, log_size = np.log(facts.listeners[items] + 1.0), np.log(size)
    log_total = np.log(total + scaling.usual)
    choice = np.maximum(present.sum(axis=1, keepdims=True), 1)
    leading = (listeners[:, :LEADING] * present[:, :LEADING]).sum(axis=1, keepdims=True)
    return {
        "rank": np.log(np.arange(1.0, items.shape[1] + 1))[None, :],
        "behind": np.maximum((size - best) / gap, -3),
        "score": log_size,
        "listeners": listeners,
        "total": log_total,
        "surprise": log_size + np.log(appearances + 1.0) - log_total,
        "gap": np.log(gap),
        "best": log_size[:, :1],
        "mainstream": leading / np.minimum(choice, LEADING),
        "choice": np.log(choice),
    }
