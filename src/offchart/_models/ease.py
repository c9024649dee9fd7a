"""EASE: a linear item-to-item model in closed form (Steck, 2019)."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import inv
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from offchart._base.errors import InputError, check_positive
from offchart._base.memory import check_memory
from offchart._base.spec import spell_spec
from offchart._data.ids import Ids
from offchart._data.interactions import Interactions
from offchart._data.sparse import csr
from offchart._engine.blocks import spans, thread_count
from offchart._models.fitted import FittedModel, as_fitted
from offchart._models.similarity import ratings

_ROWS = 512


@dataclass(frozen=True, eq=False)
class Ease:
    """Scores R @ B."""

    user_ids: Ids
    item_ids: Ids
    _history: csr_array = field(repr=False)
    _weights: NDArray[np.float32] = field(repr=False)

    def scores(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        """Return the dense scores of some users."""
        return np.asarray(self._history[rows] @ self._weights)


def ease(
    train: Interactions, /, *, regularization: float = 100.0, values: bool = False
) -> FittedModel:
    """Fit EASE: B = I - P / diag(P), where P is the inverse of R.T @ R + regularization * I."""
    check_positive("regularization", regularization)
    users, items = train.matrix.shape
    check_memory(
        4 * items**2 + 16 * min(users, items) ** 2,
        f"EASE, which keeps a weight for each pair of {items:,} items,",
        "Use item-knn or rp3beta, or keep fewer items.",
    )
    entries = ratings(train, values=True).values if values else np.ones(train.matrix.nnz)
    history = csr(train.matrix.indptr, train.matrix.indices, entries.astype(np.float64), items)
    by_item = history.T.tocsr()
    if items <= users:
        weights = _inverse_gram(by_item, regularization).astype(np.float32, order="C")
    else:
        # By Woodbury's identity P is proportional to I - R.T @ inverse @ R: a smaller inverse.
        inverse = np.ascontiguousarray(_inverse_gram(history, regularization))
        weights = np.empty((items, items), np.float32)
        for block in spans(items, _ROWS):
            rows = -(by_item[block] @ inverse) @ history
            rows[:, block] += np.eye(len(rows))
            weights[block] = rows
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    name = spell_spec("ease", ease, regularization=regularization, values=values)
    return replace(
        as_fitted(Ease(train.user_ids, train.item_ids, history.astype(np.float32), weights)),
        name=name,
    )


def _inverse_gram(rows: csr_array, regularization: float) -> NDArray[np.float64]:
    columns = rows.T.tocsr()
    gram = np.empty((rows.shape[0],) * 2)
    for block in spans(len(gram), _ROWS):
        gram[block] = (rows[block] @ columns).toarray()
    gram[np.diag_indices_from(gram)] += regularization
    try:
        with threadpool_limits(thread_count()):
            return np.asarray(inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos"))
    except np.linalg.LinAlgError as error:
        raise InputError(
            f"EASE has no solution at regularization={regularization:g}. Choose a larger one."
        ) from error
