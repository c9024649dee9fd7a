"""Neighbourhood models: kNN (Vargas & Castells, 2014, eq. 9-13) and RP3beta (Paudel et al., 2016).

Row x of W holds the similarities to the neighbours of x, and R is the log.

    user kNN   W @ R (eq. 9)    inverted  W.T @ R (eq. 12)
    item kNN   R @ W (eq. 10)   inverted  R @ W.T (eq. 11)
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from offchart._base.errors import InputError, check_choice, check_count
from offchart._base.notes import remark, warning
from offchart._base.spec import spell_spec
from offchart._base.words import counted
from offchart._data.ids import match
from offchart._data.interactions import Interactions, activity, popularity
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import csr, reindex
from offchart._kernels.rows import ONES, Rows, rows_of, times_vector, vector_times
from offchart._models.fitted import FittedModel, Neighborhoods
from offchart._models.product import SparseProduct
from offchart._models.search import nearest
from offchart._models.similarity import ratings, vectors_of


def knn_scorer(
    log: Interactions,
    graph: Neighbors,
    *,
    name: str,
    of: Literal["items", "users"],
    inverted: bool = False,
    fallback: str = "standard",
    values: bool = False,
) -> FittedModel:
    """Return the kNN model of a log and a graph of its users or items.

    With the "standard" fallback, a user whom the inverted neighbourhoods do not reach gets the
    standard ones.
    """
    check_choice("fallback", fallback, ("standard", "none"))
    standard, notes = _weights(log, graph, of)
    weights = standard.T.tocsr() if inverted else standard
    history = ratings(log, values=values)
    left, right = (rows_of(weights), history) if of == "users" else (history, rows_of(weights))
    stranded = np.zeros(len(log.user_ids), bool)
    if inverted and fallback == "standard":
        stranded = _unreached(left, right)
    if stranded.any():
        users = np.arange(len(stranded))
        both = vstack([weights, standard], format="csr")
        if of == "users":
            left = rows_of(both[users + stranded * len(users)])
        else:
            shift = np.repeat(stranded * np.uint32(len(log.item_ids)), activity(log))
            left, right = left._replace(columns=left.columns + shift), rows_of(both)
        fell_back = counted(int(stranded.sum()), "user")
        text = f"{fell_back} had an empty inverted neighbourhood and got the standard one."
        notes.append(remark(text, f"Inverted {of[:-1]} kNN"))
    product = SparseProduct(log.user_ids, log.item_ids, left, right)
    return knn_model(name, Neighborhoods(graph, of, inverted, product), notes)


def knn_model(name: str, knn: Neighborhoods, notes: list[str]) -> FittedModel:
    """Return the model that scores by the product of some neighbourhoods and a log."""
    product = knn.product
    ids = product.user_ids, product.item_ids
    return FittedModel(name, *ids, product.scores, tuple(notes), product=product, knn=knn)


def _unreached(left: Rows, right: Rows) -> NDArray[np.bool_]:
    reach = times_vector(left._replace(values=ONES), np.diff(right.starts).astype(np.float64))
    return np.equal(reach, 0)


def _weights(log: Interactions, graph: Neighbors, of: str) -> tuple[csr_array, list[str]]:
    """Return W in the log's ids."""
    ids, name = log.user_ids if of == "users" else log.item_ids, graph.source.name
    if links_of(graph).similarities.min(initial=0) < 0:
        raise InputError(f"{name} has negative weights. A kNN model needs similarities from 0 up.")
    weights = csr(*links_of(graph), len(graph.ids))
    if graph.ids == ids:
        return weights, list(graph.notes)
    found, notes = match(ids, graph.ids, noun=of[:-1], names=(log.source.name, name))
    if strangers := int((found < 0).sum()):
        text = f"left out {counted(strangers, 'node')} that the log does not have."
        notes.append(warning(text, name))
    return reindex(weights, graph.ids.find(ids), found, len(ids)), [*graph.notes, *notes]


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
