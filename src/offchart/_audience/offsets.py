"""Scores that compare only within a user: how to notice them, and how to make them comparable."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._data.sparse import csr, entry_rows

Rows = NDArray[np.intp]

_LEAST_VARIANCE_BETWEEN_USERS = 0.2
_LEAST_SHARE_OF_PLACES = 0.3
# Where most items take every user who has a score, places say little. Ordinary kNN exports have
# had up to 0.43 of their variance in offsets.
_CONCLUSIVE_VARIANCE = 0.6


def _moments(scores: csr_array) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the mean and the variance of each row's scores."""
    users, rows = scores.shape[0], entry_rows(scores.indptr)
    sizes = np.maximum(np.diff(scores.indptr), 1)
    means = np.bincount(rows, scores.data, users) / sizes
    return means, np.bincount(rows, (scores.data - means[rows]) ** 2, users) / sizes


def standardised(rows: Rows, scores: csr_array) -> tuple[Rows, csr_array]:
    """Return a block with each user's scores as z-scores."""
    (means, variances), users = _moments(scores), entry_rows(scores.indptr)
    values = (scores.data - means[users]) / np.sqrt(np.where(variances > 0, variances, 1))[users]
    return rows, csr(scores.indptr, scores.indices, values, scores.shape[1])


class Offsets:
    """Gathers the level of each user's scores."""

    def __init__(self, users: int) -> None:
        self._means, self._variances = np.zeros((2, users))
        self._scored = np.zeros(users, bool)

    def add(self, rows: Rows, scores: csr_array) -> None:
        """Add a block of users."""
        self._means[rows], self._variances[rows] = _moments(scores)
        self._scored[rows] = np.diff(scores.indptr) > 0

    def decided(self, chosen: NDArray[np.int32]) -> bool:
        """Return whether the users who were chosen owe it to an offset in all their scores.

        A heavy user's scores may be higher and also further apart, which is no offset.
        """
        means, variances = self._means[self._scored], self._variances[self._scored]
        if len(means) < 10 or not len(chosen):
            return False
        spreads = np.column_stack([np.ones(len(means)), np.sqrt(variances)])
        offsets = means - spreads @ np.linalg.lstsq(spreads, means)[0]
        between = offsets.var() / ((means.var() + variances.mean()) or 1)
        share = (self._means[chosen] > np.quantile(means, 0.9)).mean()
        is_likely = between > _LEAST_VARIANCE_BETWEEN_USERS and share > _LEAST_SHARE_OF_PLACES
        return bool(is_likely or between > _CONCLUSIVE_VARIANCE)
