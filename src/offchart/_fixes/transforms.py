"""Ways to turn scores of any sign into the positive ones that Bayes' rule needs."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from offchart._data.sparse import csr, entry_rows

TRANSFORMS = ("softmax", "sigmoid")


def transformed(scores: csr_array, transform: str) -> csr_array:
    """Return a block with the softmax of each row's scores, or the sigmoid of each score."""
    values = scores.data.astype(np.float64)
    if transform == "sigmoid":
        values = expit(values)
    else:
        rows = entry_rows(scores.indptr)
        highest = np.full(scores.shape[0], -np.inf)
        np.maximum.at(highest, rows, values)
        values = np.exp(values - highest[rows])
        values /= np.bincount(rows, values)[rows]
    return csr(scores.indptr, scores.indices, values, scores.shape[1])
