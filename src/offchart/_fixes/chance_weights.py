"""Learn the weights of the chance model from candidates that are known to be hits or misses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from offchart._engine.blocks import map_threads, spans
from offchart._fixes.chance_model import TERMS, ChanceModel
from offchart._fixes.protocol import Top

# They follow TERMS. `python -m benchmarks.frontier weights` fits them, on the pairs of log and
# model that the benchmark keeps for development.
USUAL_WEIGHTS: tuple[float, ...] = (
    -5.345, -0.087, 0.037, 0.632, 0.401, -0.229, 0.617, 0.271, -0.492, 0.036, -0.012, -0.013,
    0.049, 0.03, -0.152, 0.004, 0.222, 0.035, -0.384, 0.018, -0.02, -0.055, 0.127, -0.001,
    -0.099, 0.194, 0.031, -0.068, 0.007, 0.006, 0.078, -0.133, 0.037, -0.032, 0.02,
)  # fmt: skip

# How hard the weights are pulled toward the usual ones. It matters only with little test data.
_PULL = 10.0
_MOST_EXAMPLES = 200_000
_USERS_PER_BLOCK = 256
_MOST_STEPS = 50
_LEAST_GAIN = 0.05  # in log likelihood


class Examples(NamedTuple):
    """Every hit and a sample of the misses.

    Attributes:
        users: Shape (examples,). The row that each comes from.
        terms: Shape (examples, terms).
        offsets: Shape (examples,). What sampling the misses has added to the log odds of a hit.
    """

    users: NDArray[np.intp]
    terms: NDArray[np.float64]
    is_hit: NDArray[np.bool_]
    offsets: NDArray[np.float64]

    def only(self, wanted: NDArray[np.bool_]) -> "Examples":
        """Return some of the examples."""
        return Examples._make(each[wanted] for each in self)


def examples_of(
    model: ChanceModel,
    candidates: Top,
    is_hit: NDArray[np.bool_],
    tested: NDArray[np.bool_],
    *,
    seed: int,
) -> Examples:
    """Return examples from users whom the model's item facts were made from, as if they were new.

    Most misses are far down the candidates, and teach little, so fewer of those are kept.

    Args:
        tested: Shape (users,). Who has test data. The others give no examples.
    """
    users, depth = is_hit.shape
    rates = np.clip(3 / np.arange(1, depth + 1) ** 0.75, 0.04, 1)
    rates *= min(1.0, _MOST_EXAMPLES / (max(tested.sum(), 1) * rates.sum()))

    def of_block(rows: slice) -> Examples:
        block = Top(candidates.items[rows], candidates.scores[rows])
        drawn = np.random.default_rng([seed, rows.start]).random(block.items.shape) < rates
        kept = np.nonzero((block.items >= 0) & (is_hit[rows] | drawn) & tested[rows, None])
        features = {
            name: np.broadcast_to(each, drawn.shape)[kept]
            for name, each in model.features(block, as_new=True).items()
        }
        terms = np.ones((len(TERMS), len(kept[0])))
        for values, term in zip(terms, TERMS, strict=True):
            for name in term:
                values *= features[name]
        return Examples(kept[0] + rows.start, terms.T, is_hit[rows][kept], -np.log(rates)[kept[1]])

    blocks = map_threads(of_block, spans(users, _USERS_PER_BLOCK))
    return Examples._make(map(np.concatenate, zip(*blocks, strict=True)))


def learn_weights(
    examples: Examples,
    *,
    start: tuple[float, ...] | None = None,
    usual: tuple[float, ...] = USUAL_WEIGHTS,
) -> tuple[float, ...]:
    """Fit a ridge logistic regression by Newton's method, halving any step that makes it worse."""
    _, terms, is_hit, offsets = examples
    pull = np.full(len(TERMS), _PULL)
    pull[0] = 0.01  # The share of hits differs a hundredfold between logs.
    # Other logs' weights can be far off here, and Newton's method is slow to come back from there.
    weights = np.array(start or np.zeros(len(TERMS)))
    if start is None:
        weights[0] = logit((is_hit.sum() + 1) / (np.exp(offsets).sum() + 2))

    def loss_and_odds(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = terms @ weights + offsets
        loss = np.logaddexp(0, odds).sum() - odds[is_hit].sum()
        return loss + pull @ (weights - usual) ** 2 / 2, odds

    loss, odds = loss_and_odds(weights)
    for _ in range(_MOST_STEPS):
        chances = expit(odds)
        scaled = terms * np.sqrt(chances * (1 - chances))[:, None]
        slope = terms.T @ (is_hit - chances) - pull * (weights - usual)
        step = np.linalg.solve(scaled.T @ scaled + np.diag(pull), slope)
        expected_gain = slope @ step / 2
        while (tried := loss_and_odds(weights + step))[0] > loss and np.abs(step).max() > 1e-9:
            step /= 2
        weights, (loss, odds) = weights + step, tried
        if expected_gain < _LEAST_GAIN:
            break
    # Rounding keeps the last digits, which depend on the processor, out of the lists.
    return tuple(weights.round(5).tolist())
