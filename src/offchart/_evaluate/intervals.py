"""Paired bootstrap intervals over users.

Resampling users changes only how often each value occurs. So a resample is one multinomial draw
over the distinct values, at a cost that does not grow with the number of users.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.records import Interval

_RESAMPLES = 2000
_BINS = 256
_ENDS = 0.025, 0.975


def paired_interval(baseline: NDArray[Any], other: NDArray[Any], *, seed: int) -> Interval:
    """Return the mean of `other - baseline`, each of shape (users,), with its 95% interval."""
    differences = np.subtract(other, baseline, dtype=np.float64)
    # Values that share a narrow bin stand at their mean, which bounds the number of values.
    scaled = (differences - differences.min()) / (np.ptp(differences) or 1)
    bins = (scaled * (_BINS - 1)).astype(np.intp)
    counts = np.bincount(bins)
    values = np.bincount(bins, differences)[counts > 0] / counts[counts > 0]
    means = _resample(counts[counts > 0], seed) @ values / len(differences)
    low, high = np.quantile(means, _ENDS)
    return Interval(difference=differences.mean(), low=low, high=high)


def relative_interval(baseline: NDArray[Any], other: NDArray[Any], *, seed: int) -> Interval | None:
    """Return the relative change in total hits with its 95% interval, or None from no hits."""
    if not baseline.any():
        return None
    base = int(other.max()) + 1
    pairs, counts = np.unique(baseline.astype(np.int64) * base + other, return_counts=True)
    resamples = _resample(counts, seed)
    before, after = resamples @ (pairs // base), resamples @ (pairs % base)
    low, high = np.quantile(after[before > 0] / before[before > 0] - 1, _ENDS)
    return Interval(difference=other.sum() / baseline.sum() - 1, low=low, high=high)


def _resample(counts: NDArray[Any], seed: int) -> NDArray[np.int64]:
    """Return how often each value occurs in each resample: shape (resamples, values)."""
    return np.random.default_rng(seed).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
