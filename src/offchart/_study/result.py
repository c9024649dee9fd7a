"""What the study's functions return."""

from typing import Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._report.result import Result
from offchart._study.wording import Medium

Finding = Literal["best", "alike", "no worse", "inconclusive"]


class NewStudy(Record):
    """What a new study holds.

    Attributes:
        items: How many items some arm can play.
        participants_needed: How many participants the study is planned for.
    """

    arms: tuple[str, ...]
    items: int
    invitations: int
    participants_needed: int
    notes: tuple[str, ...]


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
        p: Where the difference is the same for everyone, there is no interval, and this is the p
            of an exact sign test, times the number of pairs.
        p_pooled: Tukey's p with the ANOVA's pooled error, as most statistics programs give it.
        no_worse: Those of the two arms that the interval shows to be rated no worse than the
            other by more than the margin.
    """

    first: str
    second: str
    difference: float
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_pooled: float | None = None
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


class Lead(Record):
    """The arm with the best rating of unknown items, against the runner-up.

    Attributes:
        finding: "best" if it is shown to beat every other arm. "alike" if it and the runner-up
            are within the margin of each other, and "no worse" if only its own loss is ruled out.
        unbeaten: The arms that it is not shown to beat.
    """

    finding: Finding
    arm: str
    runner_up: str
    difference: float
    low: float | None
    high: float | None
    p: float | None
    unbeaten: tuple[str, ...]


class Drift(Record):
    """The change in rating from one position to the next, with its 95% interval."""

    slope: float
    low: float
    high: float


class Imbalance(Record):
    """Two arms of which one came earlier, by `places` on average."""

    earlier: str
    later: str
    places: float
    could_explain: bool


class Position(Record):
    """The effect of the order of play on the ratings of unknown items.

    Attributes:
        drift: None where it cannot be told apart from the effect of the arms.
        means: Each arm's mean position.
    """

    drift: Drift | None
    means: tuple[Mean, ...]
    imbalances: tuple[Imbalance, ...]


class StudyResults(Result):
    """What participants knew and liked of each arm. Its table is the paper's Table 4.

    Attributes:
        verdict: One finding a line: the headline, then the `warnings`, then each pair of arms.
        planned: The number of participants that the study was planned for, if it is known.
    """

    kind: Literal["study"] = "study"
    verdict: str
    participants: int
    answers: int
    arms: tuple[str, ...]
    margin: float
    cases: tuple[Case, ...]
    unknown_ratings: tuple[Box, ...]
    tests: Outcomes
    lead: Lead | None = None
    warnings: tuple[str, ...] = ()
    planned: int | None = None
    position: Position | None = None
    medium: Medium = "audio"

    def _columns(self) -> Columns:
        return columns_of(self.cases)
