"""Similarity between the users or the items of a log."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, check_count, option
from offchart._data.interactions import Interactions, activity, popularity
from offchart._data.neighbors import Neighbors
from offchart._kernels.rows import Rows, rows_of, times_vector, vector_times
from offchart._models.layouts import Vectors
from offchart._models.search import nearest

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
