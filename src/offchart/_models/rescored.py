"""Neighbours chosen by Vargas & Castells (2014), eq. 18, with similarities as the scores."""

import numpy as np
from numpy.typing import NDArray

from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors, links_of
from offchart._kernels.rows import times_vector, vector_times
from offchart._models.layouts import Vectors
from offchart._models.search import nearest
from offchart._models.similarity import ratings, squared_norms, vectors_of

_LEAST_MASS = 1e-9  # Rounding leaves a node that is similar to none near 0, on either side.


def bayes_neighbors(log: Interactions, *, of: str, k: int, alpha: float, values: bool) -> Neighbors:
    """Return the exact top `k` by cosine(x, y) * mass(y) ** -alpha, each with its plain cosine.

    The mass of y is the sum of its cosines to all others. It only rescales y's norm, so the
    ordinary search finds the re-scored neighbours among all nodes, not among a shortlist.
    """
    vectors = vectors_of(log, of, ratings(log, values=values))
    norms = squared_norms(vectors)
    penalty = _mass(vectors, norms) ** alpha
    ids = log.user_ids if of == "users" else log.item_ids
    graph = nearest(vectors, ids, k, norms, norms * penalty**2)
    starts, targets, rescored = links_of(graph)
    cosines = rescored * penalty.astype(np.float32)[targets]
    return Neighbors(ids, starts, targets, np.minimum(cosines, 1), source=log.source)


def _mass(vectors: Vectors, norms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each unit vector's dot product with the sum of them all, less that with itself."""
    scales, matrix = norms**-0.5, vectors.matrix
    if vectors.transposed:
        dots = vector_times(times_vector(matrix, scales), matrix, len(norms))
    else:
        dots = times_vector(matrix, vector_times(scales, matrix, len(vectors.sharers)))
    return np.maximum(dots * scales - 1, _LEAST_MASS)
