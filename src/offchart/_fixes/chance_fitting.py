"""Fit the chance model: its facts to candidates, and its weights to their hits and misses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from offchart._data.interactions import has_times, times_of
from offchart._engine.blocks import map_threads, one_blas_thread, spans
from offchart._fixes.candidates import Candidates, Values
from offchart._fixes.chance_model import (
    MOST_USERS,
    ChanceModel,
    LinearSizes,
    QuantileSizes,
    blocks_in_cache,
)
from offchart._fixes.protocol import Evidence, Feedback

# The terms of the model, with weights that suit most recommenders. `python -m benchmarks.frontier
# weights` fits them, on the pairs of log and model that the benchmark keeps for development.
USUAL_WEIGHTS = {
    "1": -5.303, "rank": -0.136, "behind": 0.015, "score": 0.42, "listeners": 0.338,
    "total": -0.133, "surprise": 0.576, "gap": 0.355, "best": -0.351, "mainstream": 0.018,
    "choice": -0.028, "rank*rank": -0.022, "rank*score": 0.0, "rank*listeners": 0.106,
    "rank*surprise": -0.112, "behind*listeners": 0.06, "score*score": 0.081,
    "score*listeners": -0.022, "score*total": -0.262, "score*gap": 0.01, "score*mainstream": -0.021,
    "score*choice": -0.035, "listeners*listeners": 0.12, "listeners*surprise": 0.028,
    "listeners*gap": -0.082, "listeners*best": 0.168, "listeners*mainstream": 0.04,
    "listeners*choice": -0.142, "total*total": 0.023, "total*mainstream": -0.007,
    "total*choice": 0.112, "surprise*surprise": -0.046, "surprise*choice": 0.051,
    "mainstream*mainstream": -0.038, "mainstream*choice": -0.018,
}  # fmt: skip
_TERMS_OF_TIMES = "rising", "lasting", "age", "rising*rising", "rising*listeners", "rising*rank"
_TERMS_OF_PAGES = (
    "rank",
    "behind",
    "score",
    "gap",
    "best",
    "surprise",
    "total",
    "listeners",
    "source",
)
_TERMS = *USUAL_WEIGHTS, *_TERMS_OF_TIMES, "source", *(f"source*{x}" for x in _TERMS_OF_PAGES)

# A batch finds the quantiles of rescaled scores from the same users: the first so many.
_USERS_FOR_QUANTILES = 4000
_USERS_FOR_SCALING = 1000
# A feature that hardly varied in the fit must not leap when it does. The number of candidates is
# often constant, and falls when items go out of stock.
_LEAST_SPREAD, _LEAST_SPREADS = 0.05, {"choice": 1.0}
_DAY = 86_400

# How hard the weights are pulled toward the usual ones. It matters only with little test data.
_PULL = 10.0
# Users with short histories have low chances, so one bonus for all would cost them most, and the
# bound on segments would stop the fix early. So a hit's weight is 1 / history ** this power.
_FOR_LIGHT_USERS = 0.5
_MOST_EXAMPLES, _MOST_PICKED = 120_000, 30_000
_USERS_PER_BLOCK = 1024
_MOST_STEPS = 50
_LEAST_GAIN = 0.05  # in log likelihood


def unweighted_model(
    evidence: Evidence, depth: int, days: float | None, linear: LinearSizes | None = None
) -> ChanceModel:
    """Return the model of some users' candidates, with no weights yet. It needs no test data.

    Args:
        days: The period that it will look ahead. With None, or a log with no times, it knows
            nothing of what is recent.
    """
    days = days if has_times(evidence.train) else None
    key = "chance model", depth, days, linear
    return evidence.remembered(key, lambda: _fit_facts(evidence, depth, days, linear))


def _fit_facts(
    evidence: Evidence, depth: int, days: float | None, linear: LinearSizes | None
) -> ChanceModel:
    candidates, listeners = evidence.sample(depth, MOST_USERS), evidence.listeners
    sizes = (linear or QuantileSizes).of_sample(candidates.only(slice(_USERS_FOR_QUANTILES)))
    present = candidates.items >= 0
    items, own = candidates.items[present], sizes.of(candidates.scores[present])
    facts: dict[str, Any] = {
        "listeners": listeners,
        "total_score": np.bincount(items, own, len(listeners)),
        "appearances": np.bincount(items, None, len(listeners)),
    } | (_recent_facts(evidence, days) if days else {})
    model = ChanceModel.model_construct(
        depth=depth,
        sizes=sizes,
        usual=float(own.mean()) if len(own) else 1.0,
        centres={} if candidates.views is None else {"source": 0.0},
        spreads={},
        weights={},
        days=days,
    ).with_table(facts)
    some = candidates.only(slice(None, None, -(-len(candidates) // _USERS_FOR_SCALING)))
    raw = model.raw_features(some, as_new=True)[:-1]
    raw = raw[:, some.items >= 0] if some.counts.any() else raw[:, 0]
    spreads = zip(model.names, raw.std(axis=1).tolist(), strict=True)
    return model.changed(
        centres=dict(zip(model.names, raw.mean(axis=1).tolist(), strict=True)),
        spreads={x: max(each, _LEAST_SPREADS.get(x, _LEAST_SPREAD)) for x, each in spreads},
    )


def _recent_facts(evidence: Evidence, days: float) -> dict[str, Values]:
    """Return each item's listeners, fading at two speeds, and its age, at the end of the log."""
    log = evidence.train
    times, items = times_of(log), log.matrix.indices
    ago, ages = (times.max() - times) / _DAY, np.zeros(len(log.item_ids))
    np.maximum.at(ages, items, ago)
    half_lives = {"rising": days / 2, "lasting": 3 * days}
    facts = {
        x: np.bincount(items, np.exp2(-ago / each), len(ages)) for x, each in half_lives.items()
    }
    return {
        x: np.append(each, 0)[evidence.train_items] for x, each in (facts | {"age": ages}).items()
    }


class Examples(NamedTuple):
    """Every candidate that was picked, and a sample of the others.

    Attributes:
        names: The name of each term.
        terms: Shape (terms, examples).
        hits: Shape (examples,). How often each was picked, out of `tries`.
        offsets: Shape (examples,). What to add to each one's log odds, such as for the sampling.
        places: The request and the place among its candidates that each comes from.
    """

    names: Sequence[str]
    terms: NDArray[np.float32]
    hits: Values
    tries: Values
    offsets: Values
    places: tuple[NDArray[np.intp], ...]


def examples_of(
    model: ChanceModel, candidates: Candidates, feedback: Feedback, *, as_new: bool = True
) -> Examples:
    """Return examples from the users whom the model's facts were made from.

    Most misses are far down the candidates, and teach little, so fewer of those are kept.

    Args:
        as_new: Whether the model will serve other users than these, whose scores are in its facts.
    """
    # Requests come in no order, and past so many picked candidates more teach nothing.
    enough = np.count_nonzero(feedback.hits > 0, axis=1).cumsum().searchsorted(_MOST_PICKED) + 1
    candidates = candidates if enough >= len(candidates) else candidates.only(slice(enough))
    depth, tries = candidates.items.shape[1], feedback.tries[:enough]
    hits, names = (
        feedback.hits[:enough, :depth],
        list(model.with_weights(dict.fromkeys(_TERMS, 0)).weights),
    )
    rates = np.clip(3 / np.arange(1, depth + 1) ** 0.75, 0.04, 1)
    rates *= min(1.0, _MOST_EXAMPLES / (max(np.count_nonzero(tries), 1) * rates.sum()))
    drawn = np.random.default_rng(feedback.seed).random(hits.shape, np.float32) < rates
    kept = (candidates.items >= 0) & ((hits > 0) | (drawn & (hits == 0))) & (tries > 0)[:, None]
    firsts, seconds = np.array([model.factors(name) for name in names]).T

    def terms_of(rows: slice) -> NDArray[np.float32]:
        some, wanted = candidates.only(rows), kept[rows]
        features = np.hstack(
            [
                model.features(some.only(x), as_new=as_new)[:, wanted[x]]
                for x in blocks_in_cache(some)
            ]
        ).astype(np.float32)
        return np.asarray(features[firsts] * features[seconds])

    terms = np.hstack(list(map_threads(terms_of, spans(len(candidates), _USERS_PER_BLOCK))))
    rows, places = np.nonzero(kept)
    picked, tried = hits[kept].astype(np.float64), tries[rows].astype(np.float64)
    if candidates.views is None:
        offsets = -np.log(rates)[places]
        if feedback.histories is not None:
            lengths = np.log1p(feedback.histories)
            offsets += _FOR_LIGHT_USERS * (lengths[rows] - np.median(lengths))
        return Examples(names, terms, picked, tried, offsets, (rows, places))
    # A link that is picked in any of many views is kept whole, so only the others stand for more.
    tried /= np.where(picked > 0, 1, rates[places])
    return Examples(names, terms, picked, tried, np.zeros(len(rows)), (rows, places))


def learn_weights(
    examples: Examples, usual: Mapping[str, float] = USUAL_WEIGHTS
) -> dict[str, float]:
    """Fit a ridge logistic regression by Newton's method, halving any step that makes it worse."""
    names, terms, hits, tries, offsets, _ = examples
    prior, pull = np.array([usual.get(name, 0.0) for name in names]), np.full(len(names), _PULL)
    pull[0] = 0.01  # The share of hits differs a hundredfold between logs.
    # Other logs' weights can be far off here, and Newton's method is slow to come back from there.
    weights, exact = np.zeros(len(names)), terms.astype(np.float64)
    weights[0] = logit(min((hits.sum() + 1) / (tries @ np.exp(offsets) + 2), 0.5))

    def loss_and_odds(weights: Values) -> tuple[float, Values]:
        odds = weights @ exact + offsets
        softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
        return tries @ softplus - hits @ odds + pull @ (weights - prior) ** 2 / 2, odds

    with one_blas_thread():  # which gives the same digits on any number of cores
        loss, odds = loss_and_odds(weights)
        for _ in range(_MOST_STEPS):
            chances = expit(odds)
            # The curvature only steers the steps, so single precision does.
            scaled = terms * np.sqrt(tries * chances * (1 - chances)).astype(np.float32)
            slope = exact @ (hits - tries * chances) - pull * (weights - prior)
            step = np.linalg.solve(scaled @ scaled.T + np.diag(pull), slope)
            expected_gain = slope @ step / 2
            while (tried := loss_and_odds(weights + step))[0] > loss and np.abs(step).max() > 1e-9:
                step /= 2
            weights, (loss, odds) = weights + step, tried
            if expected_gain < _LEAST_GAIN:
                break
    # Rounding keeps the last digits, which depend on the processor, out of the lists.
    return dict(zip(names, weights.round(4).tolist(), strict=True))
