"""The results of a listening study."""

from typing import Literal

from offchart._core.records import Record, columns_of
from offchart._report.result import Result
from offchart._tables.output import Columns


class Case(Record):
    """One row of Celma & Herrera (2008), Table 4: an arm's answers of one familiarity."""

    arm: str
    familiarity: str
    answers: int
    share: float
    mean_rating: float | None
    sd_rating: float | None


class Box(Record):
    """One box of their Figure 5: the quartiles and range of an arm's ratings of unknown songs."""

    arm: str
    lowest: float
    lower_quartile: float
    median: float
    upper_quartile: float
    highest: float


class Mean(Record):
    """An arm's mean over participants, with its 95% interval."""

    arm: str
    mean: float
    low: float | None
    high: float | None


class Pair(Record):
    """First arm minus second, with Tukey's p and 95% family-wise interval.

    Attributes:
        no_worse: Those of the two arms that the interval shows to be rated no worse than the
            other by more than the margin.
    """

    first: str
    second: str
    difference: float
    low: float | None = None
    high: float | None = None
    p: float | None = None
    no_worse: tuple[str, ...] = ()


class Comparison(Record):
    """The within-subject tests of one outcome.

    Attributes:
        epsilon: The Greenhouse-Geisser factor, which gives `p_corrected`.
        participants: Those who have this outcome in every arm. The others are `dropped`.
    """

    f: float | None = None
    df1: int | None = None
    df2: int | None = None
    p: float | None = None
    epsilon: float | None = None
    p_corrected: float | None = None
    participants: int
    dropped: int
    means: tuple[Mean, ...] = ()
    pairs: tuple[Pair, ...] = ()


class Outcomes(Record):
    """The three outcomes that the paper tests."""

    unknown_rating: Comparison
    unknown_share: Comparison
    familiar_rating: Comparison


class StudyResults(Result):
    """What listeners knew and liked of each arm. Its table is the paper's Table 4."""

    kind: Literal["study"] = "study"
    verdict: str
    participants: int
    answers: int
    arms: tuple[str, ...]
    margin: float
    cases: tuple[Case, ...]
    unknown_ratings: tuple[Box, ...]
    tests: Outcomes

    def _columns(self) -> Columns:
        return columns_of(self.cases)
