"""RP3beta: a three-step random walk, with a penalty on where it ends (Paudel et al., 2016)."""

import numpy as np

from offchart._base.errors import InputError, check_count
from offchart._base.spec import spell_spec
from offchart._data.interactions import Interactions, activity, popularity
from offchart._kernels.rows import rows_of, times_vector, vector_times
from offchart._models.fitted import FittedModel
from offchart._models.product import SparseProduct
from offchart._models.search import nearest
from offchart._models.similarity import ratings, vectors_of


def rp3beta(
    train: Interactions,
    /,
    *,
    k: int = 100,
    alpha: float = 1.0,
    beta: float = 0.5,
    values: bool = False,
) -> FittedModel:
    """Fit RP3beta: scores R @ W, where each row of W keeps its top `k`.

    W[i, j] is the chance of the step from i to a user times that of the step on to j, each to the
    power `alpha`, summed over users and divided by listeners(j) ** beta.
    """
    check_count("k", k)
    if not (0 <= alpha <= 2 and 0 <= beta <= 2):
        raise InputError(f"alpha and beta must be from 0 to 2, not {alpha} and {beta}.")
    history, sizes = ratings(train, values=values), activity(train)
    entries = history.values.astype(np.float64) if values else 1.0
    user_totals = times_vector(history, np.ones(len(train.item_ids)))
    item_totals = vector_times(np.ones(len(sizes)), history, len(train.item_ids))
    for totals in user_totals, item_totals:
        totals[totals == 0] = 1
    # Each of the two entries in a dot product carries half of the user's factor.
    halves = np.repeat(user_totals ** (-alpha / 2), sizes)
    halves *= entries**alpha * (entries > 0)
    items = vectors_of(train, "items", history._replace(values=halves.astype(np.float32)))
    listeners = popularity(train).astype(np.float64)
    walk = nearest(items, train.item_ids, k, item_totals ** (2 * alpha), listeners ** (2 * beta))
    product = SparseProduct(train.user_ids, train.item_ids, history, rows_of(walk.matrix))
    name = spell_spec("rp3beta", rp3beta, k=k, alpha=alpha, beta=beta, values=values)
    return FittedModel(name, train.user_ids, train.item_ids, product.scores, product=product)
