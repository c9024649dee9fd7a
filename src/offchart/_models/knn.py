"""User and item kNN, standard and inverted: Vargas & Castells (2014), eq. 9-13.

Row x of W holds the similarities to the neighbours of x, and R is the log.

    user kNN   W @ R (eq. 9)    inverted  W.T @ R (eq. 12)
    item kNN   R @ W (eq. 10)   inverted  R @ W.T (eq. 11)
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from offchart._base.errors import InputError, check_choice
from offchart._base.notes import remark
from offchart._base.words import counted
from offchart._data.ids import match
from offchart._data.interactions import Interactions, activity
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import csr, reindex
from offchart._kernels.rows import ONES, Rows, rows_of, times_vector
from offchart._models.fitted import FittedModel, Neighborhoods
from offchart._models.product import SparseProduct
from offchart._models.similarity import ratings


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
        notes.append(f"{name}: left out {counted(strangers, 'node')} that the log does not have.")
    return reindex(weights, graph.ids.find(ids), found, len(ids)), [*graph.notes, *notes]
