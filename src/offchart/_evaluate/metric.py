"""What a metric is: its formula, with the words and the format that show it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.numerals import count, number, percent
from offchart._evaluate.outcome import Outcome

Formula = Callable[[Outcome], float | None]
PerUser = Callable[[Outcome], NDArray[np.float64]]


class Format(NamedTuple):
    """How a number is written in a table, and its D3 format in a chart."""

    write: Callable[[float | None], str]
    in_charts: str


SHARE, COUNT = Format(percent, ".1%"), Format(count, ",")


def decimals(digits: int) -> Format:
    """Return the format with so many digits after the point."""
    return Format(partial(number, digits=digits), f",.{digits}f")


@dataclass(frozen=True)
class Metric:
    """One metric.

    Attributes:
        meaning: One line that says what it is, and which way is better.
        needs_test: Whether it is undefined without test data.
        per_user: Each judged user's own value, if the metric is their mean. Intervals need it.
    """

    heading: str
    meaning: str
    format: Format
    formula: Formula
    needs_test: bool = False
    per_user: PerUser | None = None

    def of(self, outcome: Outcome) -> float | None:
        """Return the metric of an outcome, or None where it is undefined."""
        return None if self.needs_test and outcome.judge.test is None else self.formula(outcome)


def metric(
    heading: str,
    meaning: str,
    format: Format,
    *,
    needs_test: bool = False,
    per_user: PerUser | None = None,
) -> Callable[[Formula], Metric]:
    """Make a metric of a formula."""
    return lambda formula: Metric(heading, meaning, format, formula, needs_test, per_user)


def accuracy(heading: str, meaning: str) -> Callable[[PerUser], Metric]:
    """Make a metric of accuracy from its value for each user."""

    def define(per_user: PerUser) -> Metric:
        def mean(outcome: Outcome) -> float:
            return float(per_user(outcome).mean())

        return Metric(heading, meaning, decimals(4), mean, True, per_user)

    return define
