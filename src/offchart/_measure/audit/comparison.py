"""Compare two recommenders user by user."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._evaluate.intervals import paired_interval
from offchart._evaluate.outcome import Outcome
from offchart._evaluate.records import METRICS
from offchart._measure.audit.result import Comparison


class PerUser(NamedTuple):
    """A recommender's metrics that are means over users, for each user who was judged."""

    name: str
    rows: NDArray[Any]
    metrics: dict[str, NDArray[np.float64]]


def per_user(name: str, outcome: Outcome) -> PerUser:
    """Return each user's metrics, from an outcome that has kept its lists."""
    tested = outcome.judge.test is not None
    metrics = {
        key: metric.per_user(outcome)
        for key, metric in METRICS.items()
        if key in Comparison.model_fields and metric.per_user and (tested or not metric.needs_test)
    }
    return PerUser(name, outcome.judge.rows, metrics)


def compare(own: PerUser, baseline: PerUser, *, seed: int) -> Comparison | None:
    """Return the differences on the users that both were judged on, if they are two or more."""
    _, here, there = np.intersect1d(
        own.rows, baseline.rows, assume_unique=True, return_indices=True
    )
    if len(here) < 2:
        return None
    intervals = {
        key: paired_interval(baseline.metrics[key][there], values[here], seed=seed)
        for key, values in own.metrics.items()
    }
    return Comparison(name=own.name, baseline=baseline.name, users=len(here), **intervals)
