"""Intervals over users: Student's for a mean, and a paired bootstrap for a relative change.

Resampling users changes only how often each value occurs. So a resample is one multinomial draw
over the distinct values, at a cost that does not grow with the number of users.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from offchart._evaluate.records import Interval

_RESAMPLES = 2000
_BINS, _BASELINE_BINS = 256, 32
_ENDS = 0.025, 0.975


def t_interval(values: NDArray[Any], *, alpha: float = 0.05) -> Interval:
    """Return the mean of two or more values, such as users' differences, with Student's interval.

    Unlike resampling, it is as steady at the far quantiles that many comparisons at once need.
    """
    mean, error = values.mean(), values.std(ddof=1) / np.sqrt(len(values))
    margin = stdtrit(len(values) - 1, 1 - alpha / 2) * error
    return Interval(difference=mean, low=mean - margin, high=mean + margin)


def relative_interval(baseline: NDArray[Any], other: NDArray[Any], *, seed: int) -> Interval | None:
    """Return the relative change in a total with its 95% interval, or None from a total of 0."""
    if not baseline.any():
        return None
    differences = np.subtract(other, baseline, dtype=np.float64)
    cells = _bins(differences, _BINS) * _BASELINE_BINS + _bins(baseline, _BASELINE_BINS)
    before, gained = _resampled_sums(cells, [baseline, differences], seed)
    low, high = np.quantile(gained[before > 0] / before[before > 0], _ENDS)
    return Interval(difference=differences.sum() / baseline.sum(), low=low, high=high)


def _bins(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    return np.asarray(scaled * (count - 1), np.intp)


def _resampled_sums(
    bins: NDArray[np.intp], columns: list[NDArray[Any]], seed: int
) -> list[NDArray[np.float64]]:
    """Return each column's sum in each resample. Users who share a narrow bin stand at its mean."""
    counts = np.bincount(bins)
    resamples = _resample(counts[counts > 0], seed)
    means = (np.bincount(bins, each)[counts > 0] / counts[counts > 0] for each in columns)
    return [resamples @ each for each in means]


def _resample(counts: NDArray[Any], seed: int) -> NDArray[np.int64]:
    """Return how often each value occurs in each resample: shape (resamples, values)."""
    return np.random.default_rng(seed).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
