"""How near two vectors are: by cosine, or by mutual proximity.

In many dimensions a few vectors, the hubs, are near almost everything, and others near nothing.
Mutual proximity (Schnitzer, Flexer, Schedl & Widmer 2012) undoes that: it is the chance that x is
nearer to y than to a random vector, times the chance that y is nearer to x. Taking each vector's
cosines as normal, that needs only their mean and variance, and both follow exactly from the
library's mean and covariance, with no pair ever formed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri_exp

from offchart._engine.blocks import map_threads, spans

Positions = NDArray[np.integer[Any]]
Values = NDArray[np.float64]

FEWEST_FOR_PROXIMITY = 30
_ROWS = 4096
_ROUNDING = 1e-6
_FAINTEST = 1e-30


@dataclass(frozen=True)
class Space:
    """Unit vectors, and for mutual proximity the mean and deviation of each one's cosines."""

    vectors: NDArray[np.float32]
    moments: tuple[Values, Values] | None

    def nearness(self, cosines: NDArray[Any], rows: Positions, columns: Positions) -> Values:
        """Return what pairs are ranked by: the cosine, or the logarithm of mutual proximity."""
        if self.moments is None:
            return cosines.astype(np.float64)
        mean, deviation = self.moments
        one, other = (log_ndtr((cosines - mean[at]) / deviation[at]) for at in (rows, columns))
        return np.asarray(one + other)

    def least_cosine(self, nearness: Values, rows: Positions) -> NDArray[np.float32]:
        """Return for each row a cosine below which no pair can reach the given nearness."""
        if self.moments is not None:
            # A product of two chances is at most the first of them.
            mean, deviation = self.moments
            nearness = mean[rows] + deviation[rows] * ndtri_exp(np.minimum(nearness, -1e-300))
        return (nearness - _ROUNDING).astype(np.float32)

    def similarity(self, nearness: Values) -> Values:
        """Return nearness on a scale from 0 (excluded) to 1, in the same order."""
        if self.moments is None:
            return np.clip((1 + nearness) / 2, _FAINTEST, 1)
        # Among near neighbours the chance itself would round to 1.
        surprise = -np.log(-np.expm1(np.minimum(nearness, -1e-300)))
        return np.asarray(np.maximum(surprise / (1 + surprise), _FAINTEST))


def space_of(vectors: NDArray[np.float32], *, mutual_proximity: bool) -> Space:
    """Scale vectors of shape (items, dimensions) to length 1 in place, and return their space."""
    lengths = np.sqrt(np.einsum("id,id->i", vectors, vectors, dtype=np.float64))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    enough = len(vectors) >= FEWEST_FOR_PROXIMITY
    return Space(vectors, _moments(vectors) if mutual_proximity and enough else None)


def _moments(vectors: NDArray[np.float32]) -> tuple[Values, Values]:
    """Return the mean and deviation of each vector's cosines with all the others."""
    blocks, others = spans(len(vectors), _ROWS), len(vectors) - 1
    total = vectors.sum(axis=0, dtype=np.float64)

    def scatter_of(rows: slice) -> Values:
        some = vectors[rows].astype(np.float64)
        return some.T @ some

    scatter = sum(map_threads(scatter_of, blocks))

    def moments_of(rows: slice) -> Values:
        some = vectors[rows].astype(np.float64)
        own = (some**2).sum(axis=1)
        mean = (some @ total - own) / others
        variance = (((some @ scatter) * some).sum(axis=1) - own**2) / others - mean**2
        return np.stack([mean, np.sqrt(np.maximum(variance, _ROUNDING**2))])

    mean, deviation = np.hstack(list(map_threads(moments_of, blocks)))
    return mean, deviation
