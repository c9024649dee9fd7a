"""Matrix factorisation: any pair of factor matrices, and implicit ALS."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from offchart._base.errors import InputError, check_count, check_extra, check_positive
from offchart._base.memory import check_memory
from offchart._base.spec import spell_spec
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions
from offchart._engine.blocks import thread_count
from offchart._models.fitted import FittedModel, as_fitted
from offchart._models.similarity import ratings


@dataclass(frozen=True, eq=False)
class Factors:
    """Scores by the dot product of a user's and an item's factors: Vargas & Castells, eq. 8."""

    user_ids: Ids
    item_ids: Ids
    _users: NDArray[Any] = field(repr=False)
    _items: NDArray[Any] = field(repr=False)

    def scores(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the dense scores of some users."""
        # The order in which BLAS adds depends on the block's shape. In float32 that would show.
        return np.asarray(self._users[rows] @ self._items.T, np.float32)


def als(
    train: Interactions,
    /,
    *,
    factors: int = 64,
    regularization: float = 10.0,
    confidence: float = 10.0,
    iterations: int = 15,
    values: bool = False,
    seed: int = 0,
) -> FittedModel:
    """Fit implicit ALS (Hu, Koren & Volinsky, 2008), where a pair weighs 1 + confidence * r."""
    check_extra("als", "implicit")
    from implicit.cpu.als import AlternatingLeastSquares
    from implicit.recommender_base import ModelFitError

    check_count("factors", factors)
    check_count("iterations", iterations)
    check_count("seed", seed, least=0)
    check_positive("regularization", regularization)
    check_positive("confidence", confidence)
    size = 12 * factors * (sum(train.matrix.shape) + factors) + 24 * train.matrix.nnz
    check_memory(size, f"ALS with {factors:,} factors", "Choose fewer factors.")
    weights = csr_matrix(train.matrix, copy=True)
    strengths = ratings(train, values=True).values if values else 1
    weights.data[:] = 1 + confidence * strengths
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factors=factors,
            regularization=regularization,
            iterations=iterations,
            num_threads=thread_count(),
            random_state=seed,
        )
        try:
            model.fit(weights, show_progress=False)
        except ModelFitError as error:
            raise InputError(
                f"ALS overflowed, with weights of up to {weights.data.max():.3g}. Choose a lower "
                "confidence, or leave values off."
            ) from error
    users, items = model.user_factors.astype(np.float64), model.item_factors.astype(np.float64)
    name = spell_spec(
        "als",
        als,
        factors=factors,
        regularization=regularization,
        confidence=confidence,
        iterations=iterations,
        values=values,
        seed=seed,
    )
    return replace(as_fitted(Factors(train.user_ids, train.item_ids, users, items)), name=name)
