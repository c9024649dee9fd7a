"""What the study's functions return, and what they call things in each medium."""

from typing import Any, Literal, NamedTuple

from pydantic import computed_field

from offchart._base.notes import warning
from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._report.document import Section, Summary
from offchart._report.result import Result

Finding = Literal["best", "alike", "no worse", "inconclusive"]


Medium = Literal["audio", "cards"]


class Wording(NamedTuple):
    """The words of one medium. `known` names each level of familiarity."""

    thing: str
    person: str
    trial: str
    known: dict[str, str]


WORDING: dict[Medium, Wording] = {
    "audio": Wording(
        "song",
        "listener",
        "clip",
        {"unknown": "Unknown", "artist": "Artist only", "song": "Artist and title"},
    ),
    "cards": Wording(
        "item",
        "participant",
        "card",
        {"unknown": "Unknown", "artist": "Maker only", "song": "By name"},
    ),
}
STUDY_NAMES: dict[Medium, str] = {"audio": "Listening study", "cards": "Rating study"}


def outcome_names(medium: Medium) -> dict[str, str]:
    """Return the heading of each outcome, by its key in the results."""
    thing = WORDING[medium].thing
    return {
        "unknown_rating": f"Rating of unknown {thing}s",
        "unknown_share": f"Share of unknown {thing}s",
        "familiar_rating": f"Rating of familiar {thing}s",
    }


class NewStudy(Record):
    """What a new study holds.

    Attributes:
        items: How many items some arm can play.
        participants_needed: How many participants the study is planned for.
        overlap: The share of their items that the two most alike arms both give a participant.
    """

    arms: tuple[str, ...]
    items: int
    invitations: int
    participants_needed: int
    overlap: float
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


class ArmMean(Record):
    """An arm's mean over participants, with its 95% interval."""

    arm: str
    mean: float
    low: float | None
    high: float | None


class ArmPair(Record):
    """First arm minus second, with a p and a 95% interval that allow for the number of pairs.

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


class OutcomeTest(Record):
    """The within-subject tests of one outcome.

    Attributes:
        epsilon: The Greenhouse-Geisser factor, which gives `p_corrected`.
        participants: Those who have this outcome in every arm. The others are `dropped`.
        pairs: Tukey's test of each pair, as in the paper. It holds for one look at the answers.
        sequential: The same pairs, with tests that hold at every look. The verdict rests on them.
    """

    f: float | None = None
    df1: int | None = None
    df2: int | None = None
    p: float | None = None
    epsilon: float | None = None
    p_corrected: float | None = None
    participants: int
    dropped: int
    means: tuple[ArmMean, ...] = ()
    pairs: tuple[ArmPair, ...] = ()
    sequential: tuple[ArmPair, ...] = ()


class Outcomes(Record):
    """The three outcomes that the paper tests."""

    unknown_rating: OutcomeTest
    unknown_share: OutcomeTest
    familiar_rating: OutcomeTest


class Lead(Record):
    """The arm with the best rating of unknown items, against the runner-up.

    Its interval and its p hold however often the results were read.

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
    means: tuple[ArmMean, ...]
    imbalances: tuple[Imbalance, ...]


class StudyResults(Result):
    """What participants knew and liked of each arm. Its table is the paper's Table 4.

    Attributes:
        verdict: One finding a line: the headline, any doubts about it, then each pair of arms.
        planned: The number of participants that the study was planned for, if it is known.
        worth: How many participants who finish as planned would give as much power.
        answers: One for each rated item and each arm that proposed it.
        distinct_answers: The same, with an item that several arms proposed counted once.
        overlap: The share of `answers` that count for another arm too.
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
    planned: int | None = None
    worth: int | None = None
    distinct_answers: int
    overlap: float | None = None
    position: Position | None = None
    medium: Medium = "audio"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes that a command prints without being asked."""
        return super().warnings

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._study.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._study.sections import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        one_look = "This verdict is from offchart 1. It holds only if the answers were read once."
        stored["notes"] += map(warning, [*stored.pop("warnings", ()), one_look])
        return stored | {"distinct_answers": stored["answers"]}

    def _columns(self) -> Columns:
        return columns_of(self.cases)
