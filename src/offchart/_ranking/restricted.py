"""A scorer that has no score for the items that may not be shown.

Every fix sees scores only through the ranker, so none of them can bring such an item back.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.sparse import csr, row_pointers
from offchart._kernels.rows import Rows
from offchart._models.fitted import FittedModel
from offchart._models.protocol import Block

Users = NDArray[np.intp]


def restricted(scorer: FittedModel, allowed: NDArray[np.bool_]) -> FittedModel:
    """Return a scorer with the same ids, and with scores for the allowed items alone."""
    if allowed.all():
        return scorer
    if scorer.product:
        starts, columns, values = scorer.product.right
        kept = allowed[columns]
        right = Rows(
            row_pointers(kept)[starts], columns[kept], values[kept] if len(values) else values
        )
        product = replace(scorer.product, right=right)
        return replace(scorer, scores=product.scores, product=product)
    first_items = scorer.first_items and partial(_first_items, scorer.first_items, allowed)
    return replace(scorer, scores=partial(_scores, scorer.scores, allowed), first_items=first_items)


def _allowed_entries(block: csr_array, allowed: NDArray[np.bool_]) -> csr_array:
    kept = allowed[block.indices]
    starts = row_pointers(kept)[block.indptr]
    return csr(starts, block.indices[kept], block.data[kept], len(allowed))


def _scores(score: Callable[[Users], Block], allowed: NDArray[np.bool_], rows: Users) -> Block:
    block = score(rows)
    if isinstance(block, np.ndarray):
        return np.where(allowed, block, -np.inf)
    return _allowed_entries(block, allowed)


def _first_items(
    first: Callable[[Users, NDArray[np.int64]], csr_array],
    allowed: NDArray[np.bool_],
    rows: Users,
    counts: NDArray[np.int64],
) -> csr_array:
    """Ask for twice as many items each time, until every user has `counts` that are allowed."""
    asked, wanted = counts, np.minimum(counts, allowed.sum())
    while True:
        block = _allowed_entries(first(rows, asked), allowed)
        short = (np.diff(block.indptr) < wanted) & (asked < len(allowed))
        if not short.any():
            return block
        asked = np.where(short, 2 * asked, asked)
