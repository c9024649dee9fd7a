"""How far each figure moves from one split, and one seed of a model, to the next."""

from collections.abc import Iterator, Sequence

import numpy as np

from offchart._data.holdout import TEST_SHARE, SplitBy, split_log
from offchart._data.interactions import Interactions
from offchart._data.records import Record
from offchart._evaluate.held_out import hold_out
from offchart._evaluate.intervals.bootstrap import t_interval
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.records import Recommender


class OverSeeds(Record):
    """One metric of one recommender: its mean over the runs, and that mean's 95% interval."""

    name: str
    metric: str
    runs: int
    mean: float
    low: float
    high: float


def further_splits(
    log: Interactions, by: SplitBy, seeds: range
) -> Iterator[tuple[Interactions, Interactions]]:
    """Yield the training and test logs of each seed after the first.

    A split by time has no seed, so each run ends the log a little earlier than the one before.
    """
    for run, seed in enumerate(seeds[1:], 1):
        dropped = TEST_SHARE * run / len(seeds)
        earlier = split_log(log, by=by, test_share=dropped)[0] if by == "time" else log
        yield hold_out(earlier, seed, by)[:2]


def over_seeds(runs: Sequence[Sequence[Recommender]]) -> tuple[OverSeeds, ...]:
    """Return each metric that all runs define. A run holds the same recommenders, in one order."""
    found = []
    for records in zip(*runs, strict=True):
        for metric in METRICS:
            values = [getattr(each, metric) for each in records]
            if None not in values:
                mean = t_interval(np.array(values, np.float64))
                ends = {"mean": mean.difference, "low": max(mean.low, 0), "high": mean.high}
                found.append(OverSeeds(name=records[0].name, metric=metric, runs=len(runs), **ends))
    return tuple(found)
