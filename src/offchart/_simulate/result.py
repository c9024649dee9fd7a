"""The result of `simulate`: how each arm's log changes, round by round."""

from typing import Literal

from offchart._data.records import Record, columns_of, stored_fields
from offchart._data.tables.output import Columns
from offchart._evaluate.records import DataSize
from offchart._report.document import Section, Summary
from offchart._report.result import Result
from offchart._report.tables import record_tables

NO_RECOMMENDER = "no recommender"

Drift = Literal["concentrates", "level", "spreads"]


class Measures(Record):
    """How things stand after a round.

    Attributes:
        evenness: 1 - Gini of each item's users, in the whole log so far.
        picked_items: The distinct items that were picked in this round.
        dead_items: The items that nobody has picked in any round so far.
        similarity: The mean cosine similarity of two users' histories.
        satisfaction: How much users like this round's picks, from 0 to 1. None with no picks.
        from_lists: The share of this round's picks that came from a list.
        list_evenness: The evenness of this round's lists. None with no recommender.
    """

    evenness: float | None
    picked_items: float
    dead_items: float
    similarity: float
    satisfaction: float | None
    from_lists: float | None
    list_evenness: float | None


class Round(Measures):
    """The mean of the runs after one round, and the lowest and highest of any run."""

    round: int
    low: Measures
    high: Measures


class Arm(Record):
    """One recommender through all rounds.

    Attributes:
        fix: Its fix as a SPEC, or None.
        satisfaction: The mean of all rounds.
        drift: How its log ends beside that with no recommender. None for that arm itself.
    """

    name: str
    fix: str | None
    satisfaction: float | None
    drift: Drift | None
    rounds: tuple[Round, ...]


class Scenario(Record):
    """The arms at another follow rate."""

    follow: float
    arms: tuple[Arm, ...]


class _Scenarios(Record):
    scenarios: tuple[Scenario, ...]


class Simulation(Result):
    """A simulated feedback loop. Its main table has a row for each follow rate, arm and round.

    Attributes:
        follow: The chance that a user turns to their list for a pick, in `arms`.
        merit: The share of an item's popularity that is taken as deserved.
        start_evenness: The evenness of the log before the first round.
        arms: No recommender, the plain model, and then each fix.
        other_rates: The same arms at each further follow rate.
        best_fix: The fix whose log ends most even, if every run of it beats every plain run.
    """

    kind: Literal["simulate"] = "simulate"
    simulated: Literal[True] = True
    data: DataSize
    n: int
    runs: int
    follow: float
    merit: float
    assumptions: tuple[str, ...]
    start_evenness: float | None
    start_similarity: float
    arms: tuple[Arm, ...]
    other_rates: tuple[Scenario, ...]
    best_fix: str | None

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main table."""
        from offchart._simulate.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report."""
        from offchart._simulate.sections import sections

        return sections(self)

    def _tables(self) -> dict[str, Columns]:
        """Return the arms and their rounds at every follow rate, and not only at the first."""
        every = _Scenarios(scenarios=tuple(scenarios(self)))
        tables = record_tables(every, stored_fields(_Scenarios))
        return {"data": columns_of([self.data]), "arms": tables["arms"], "rounds": tables["rounds"]}

    def _columns(self) -> Columns:
        rows = [
            (scenario.follow, arm.name, each)
            for scenario in scenarios(self)
            for arm in scenario.arms
            for each in arm.rounds
        ]
        follows, names, rounds = map(list, zip(*rows, strict=True))
        measures = columns_of(rounds)
        return {"follow": follows, "arm": names, "round": measures.pop("round"), **measures}


def scenarios(result: Simulation) -> list[Scenario]:
    """Return the arms at every follow rate, from the lowest rate up."""
    main = Scenario(follow=result.follow, arms=result.arms)
    return sorted([main, *result.other_rates], key=lambda each: each.follow)
