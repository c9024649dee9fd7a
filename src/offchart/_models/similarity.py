"""Similarity between the users or the items of a log."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, check_count, option
from offchart._data.interactions import Interactions, activity, popularity
from offchart._data.neighbors import Neighbors, links_of
from offchart._kernels.rows import Rows, rows_of, times_vector, vector_times
from offchart._models.layouts import Vectors
from offchart._models.search import nearest

_LEAST_MASS = 1e-9  # Rounding leaves a node that is similar to none near 0, on either side.

_LARGEST_VALUE = 1e18


def ratings(log: Interactions, *, values: bool) -> Rows:
    """Return the matrix R that models learn from: all ones, or the summed values."""
    if values and not 0 <= log.matrix.data.min() <= log.matrix.data.max() <= _LARGEST_VALUE:
        raise InputError(
            f"{log.source.name} has pairs whose values sum to below 0 or above {_LARGEST_VALUE}, "
            f"which cannot be weights. Skip returns by setting {option('min_value')} to 0, or "
            "leave values off."
        )
    return rows_of(log.matrix, binary=not values)


def vectors_of(log: Interactions, of: str, matrix: Rows) -> Vectors:
    """Return the users or the items of a matrix that has the log's entries."""
    if of == "users":
        return Vectors(matrix, False, activity(log), popularity(log))
    return Vectors(matrix, True, popularity(log), activity(log))


def cosine_neighbors(
    log: Interactions,
    *,
    of: str = "items",
    k: int,
    values: bool = False,
    bit_sliced: bool | None = None,
) -> Neighbors:
    """Return the exact top `k` by cosine. Nothing is its own neighbour, and zero is no link."""
    check_choice("of", of, ("items", "users"))
    check_count("k", k)
    vectors = vectors_of(log, of, ratings(log, values=values))
    norms = squared_norms(vectors)
    ids = log.user_ids if of == "users" else log.item_ids
    graph = nearest(vectors, ids, k, norms, norms, bit_sliced=bit_sliced)
    return replace(graph, source=log.source)


def squared_norms(vectors: Vectors) -> NDArray[np.float64]:
    """Return each vector's dot product with itself."""
    if not len(vectors.matrix.values):
        return vectors.sizes.astype(np.float64)
    squares = vectors.matrix._replace(values=np.square(vectors.matrix.values, dtype=np.float64))
    ones = np.ones(len(vectors.sharers))
    if vectors.transposed:
        norms = vector_times(ones, squares, len(vectors.sizes))
    else:
        norms = times_vector(squares, ones)
    # A vector of zeros has no neighbours. Any norm but 0 keeps its similarities at 0.
    return np.where(norms > 0, norms, 1)


def bayes_neighbors(log: Interactions, *, of: str, k: int, alpha: float, values: bool) -> Neighbors:
    """Return the exact top `k` by cosine(x, y) * mass(y) ** -alpha, each with its plain cosine.

    The mass of y is the sum of its cosines to all others. It only rescales y's norm, so the
    ordinary search finds the re-scored neighbours among all nodes, not among a shortlist.

    Vargas & Castells (2014), eq. 18, with similarities as the scores.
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
