"""A simulation in words and as tables."""

from offchart._base.numerals import count, number, percent
from offchart._base.words import counted
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone
from offchart._simulate.findings import LEAST_DIFFERENCE
from offchart._simulate.result import Arm, Scenario, Simulation, scenarios

TITLE = "Simulated feedback loop"

_VERDICTS: dict[str | None, tuple[str, Tone]] = {
    "concentrates": ("In this simulation, the recommender narrows what people pick.", "bad"),
    "level": ("In this simulation, the recommender neither narrows nor widens picks.", "neutral"),
    "spreads": ("In this simulation, the recommender widens what people pick.", "good"),
}
_DRIFTS = {
    "concentrates": "concentrates the log",
    "level": "leaves the log about as it would be",
    "spreads": "spreads the log",
}
_TERMS = {
    "follow rate": "The chance that a simulated user turns to their list for a pick.",
    "satisfaction": "How much simulated users like their picks, from 0 to 1. A typical item of "
    "their own history scores 0.5.",
}
_COLUMNS = (
    Column("Arm", numeric=False),
    Column("Evenness", "How evenly the whole log spreads over items. Higher is more even."),
    Column("Range", "The lowest and the highest evenness of any run."),
    Column("Never picked", "Items that nobody picked in any round. Lower is better."),
    Column("Similarity", "How alike two users' histories are, from 0 to 1."),
    Column("Satisfaction", "How much users liked their picks in all rounds, from 0 to 1."),
    Column("From lists", "The share of the last round's picks that came from a list."),
)


def summary(result: Simulation) -> Summary:
    alone, plain, *_ = result.arms
    findings = [
        f"With no recommender, the log's evenness goes from {number(result.start_evenness)} to "
        f"{number(alone.rounds[-1].evenness)}.",
        *(
            f"At a follow rate of {percent(each.follow, 0)}, {arm.name} {_DRIFTS[arm.drift]}: "
            f"its evenness ends at {number(arm.rounds[-1].evenness)}."
            for each in scenarios(result)
            for arm in each.arms
            if arm.drift
        ),
    ]
    named = [(alone, "with no recommender"), (plain, "with the recommender")]
    named += [(best, "with the best fix")] if (best := _best(result)) else []
    highlights = [
        Highlight(count(arm.rounds[-1].dead_items), f"items are never picked {label}")
        for arm, label in named
    ]
    table = end_table(Scenario(follow=result.follow, arms=result.arms))
    return Summary(findings, [table], highlights, _brief(result), _TERMS)


def end_table(scenario: Scenario) -> Table:
    """Return how each arm stands after the last round."""
    rows = [
        [
            arm.name,
            number(last.evenness),
            f"{number(last.low.evenness)} to {number(last.high.evenness)}",
            count(last.dead_items),
            number(last.similarity),
            number(arm.satisfaction),
            percent(last.from_lists, 0),
        ]
        for arm in scenario.arms
        for last in arm.rounds[-1:]
    ]
    rounds = counted(len(scenario.arms[0].rounds), "simulated round")
    return Table(
        f"After {rounds}, at a follow rate of {percent(scenario.follow, 0)}", _COLUMNS, rows
    )


def _brief(result: Simulation) -> Brief:
    alone, plain, *fixed = result.arms
    before, after, best = alone.rounds[-1], plain.rounds[-1], _best(result)
    remedy = cost = ""
    if best:
        remedy = (
            f"Under the best of the fixes tried, picks end "
            f"{_relative(best.rounds[-1].evenness, after.evenness)} evenly spread than with no "
            f"fix, and {count(best.rounds[-1].dead_items)} items are never picked. Confirm it in "
            "a live test."
        )
        cost = (
            "Under that fix, simulated users are "
            f"{_relative(best.satisfaction, plain.satisfaction)} satisfied than with no fix. That "
            "rests on assumed tastes: offchart tune measures the cost on your real users."
        )
    elif fixed:
        remedy = (
            "Try a stronger fix. None of those tried beat no fix in every run, and by more than "
            f"{percent(LEAST_DIFFERENCE, 0)} in evenness."
        )
    elif plain.drift == "concentrates":
        remedy = "Run offchart tune to choose a fix, and simulate again with that fix."
    return Brief(
        *_VERDICTS[plain.drift],
        problem=(
            f"After {counted(after.round, 'round')} of learning from its own recommendations, "
            f"picks are {_relative(after.evenness, before.evenness)} evenly spread over the items "
            "than with no recommender. Users are "
            f"{_relative(plain.satisfaction, alone.satisfaction)} satisfied."
        ),
        extent=(
            f"{count(after.dead_items)} of {counted(result.data.items, 'item')} are never picked, "
            f"against {count(before.dead_items)} with no recommender. Users' histories are "
            f"{_relative(after.similarity, before.similarity)} alike."
        ),
        remedy=remedy,
        cost=cost,
    )


def _best(result: Simulation) -> Arm | None:
    return next((arm for arm in result.arms if arm.fix and arm.fix == result.best_fix), None)


def _relative(value: float | None, baseline: float | None) -> str:
    """Return "12% more", "0.4% less" or "no more"."""
    if not baseline or value is None or value == baseline:
        return "no more"
    size = abs(value / baseline - 1)
    return f"{percent(size, 0 if size >= 0.1 else 1)} {'more' if value > baseline else 'less'}"
