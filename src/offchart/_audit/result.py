"""The audit of a log and its recommenders."""

from typing import Any, Literal

from offchart._audit.comparison import Choice, Contender, Pair, choice_among
from offchart._audit.first_look import FirstLook
from offchart._audit.k_range import NeighborhoodSize
from offchart._audit.recommender import AuditedRecommender, Bias, bias_of
from offchart._audit.seeds import OverSeeds
from offchart._data.records import columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.gates import Move, Requirement
from offchart._evaluate.long_tail import LongTail
from offchart._evaluate.neighborhoods import NeighborhoodBias
from offchart._evaluate.records import DataSize
from offchart._network.result import Network, transition_columns, upgrade_networks
from offchart._report.document import Section, Summary
from offchart._report.result import Result
from offchart._sweep.result import Split, stored_split
from offchart._tail.result import PopularItem


class Audit(Result):
    """What `audit` returns. As a table, it has one row a recommender.

    Attributes:
        n: The length of the lists.
        split: Where the test data is from: "given", or split off by "time" or at "random".
        focus: The recommender that the report opens with, whatever order they were given in.
        bias: Whether that one "amplifies" the log's hits, "mirrors" them or "spreads" attention.
        first_look: What re-ranking that one would buy.
        pairs: Each recommender against each later one.
        choice: Which recommender to use, and which are dominated.
        why_no_choice: Why several recommenders with test data gave no choice.
        seeds: Each metric over several splits, if they were asked for.
        moves: Each metric in the baseline and now, if a baseline was given.
    """

    kind: Literal["audit"] = "audit"
    n: int
    split: Split | None
    focus: str
    data: DataSize
    long_tail: LongTail
    most_popular: tuple[PopularItem, ...]
    recommenders: tuple[AuditedRecommender, ...]
    bias: Bias | None
    first_look: FirstLook | None = None
    pairs: tuple[Pair, ...]
    choice: Choice | None = None
    why_no_choice: str | None = None
    seeds: tuple[OverSeeds, ...] = ()
    k_range: tuple[NeighborhoodSize, ...]
    neighborhoods: tuple[NeighborhoodBias, ...]
    networks: tuple[Network, ...]
    requirements: tuple[Requirement, ...]
    moves: tuple[Move, ...] = ()

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._audit.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._audit.sections import sections

        return sections(self)

    def _columns(self) -> Columns:
        columns = columns_of(self.recommenders)
        columns.pop("by", None)
        over_seeds = {(each.name, each.metric): each for each in self.seeds}
        for metric in dict.fromkeys(each.metric for each in self.seeds):
            rows = [over_seeds.get((each.name, metric)) for each in self.recommenders]
            for key in "mean", "low", "high":
                columns[f"{metric}_{key}"] = [row and getattr(row, key) for row in rows]
        return columns

    def _tables(self) -> dict[str, Columns]:
        return super()._tables() | {"transitions": transition_columns(self.networks)}

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Version 1 kept some differences in `comparisons`, and release 1.0 had no verdicts."""
        recommenders = {each["name"]: each for each in stored["recommenders"]}
        for each in recommenders.values():
            each["bias"] = bias_of(each["top_share"], stored["long_tail"]["top_share"])
        pairs = {(each["first"], each["second"]): each for each in stored.get("pairs", ())}
        for each in stored.pop("comparisons"):
            names = {"first": each.pop("baseline"), "second": each.pop("name")}
            key = names["first"], names["second"]
            pairs[key] = names | each | pairs.get(key, {})
        if choice := stored.get("choice"):
            points = [Contender.model_validate(each) for each in choice["points"]]
            named = {each.name for each in points}
            among = [Pair.model_validate(each) for key, each in pairs.items() if {*key} <= named]
            today = choice_among(points, among)
            # The stored choice stands, though today's rule may prefer another of equals.
            rival = today.lead.first if today.best == choice["best"] else today.best
            lead = next(
                each for each in among if {each.first, each.second} == {rival, choice["best"]}
            )
            choice["lead"] = lead.with_second(choice["best"])
            choice["not_beaten"] = sorted({*today.not_beaten, today.best} - {choice["best"]})
        return stored | {
            "split": stored_split(stored, recommenders.values()),
            "bias": recommenders[stored["focus"]]["bias"],
            "pairs": list(pairs.values()),
            "networks": upgrade_networks(stored["networks"], stored["long_tail"]),
        }


def recommender(result: Audit, name: str | None = None) -> AuditedRecommender:
    """Return one of an audit's recommenders: by default, the one that the report opens with."""
    return next(each for each in result.recommenders if each.name == (name or result.focus))


def given_networks(result: Audit) -> list[Network]:
    """Return the networks that are inputs, and not the graphs of kNN models."""
    return [each for each in result.networks if f"network {each.name}" in result.provenance.inputs]


def popularity_noun(result: Audit) -> str:
    """Return what the log's popularity is a count of."""
    by_value = result.provenance.settings.get("popularity_by") == "value"
    return "volume" if by_value else "interactions"
