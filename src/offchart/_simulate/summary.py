"""A simulation in words and as tables."""

from offchart._base.words import count, counted, number, percent
from offchart._report.document import Assessment, Brief, Column, Highlight, Summary, Table, Tone
from offchart._simulate.findings import LEAST_DIFFERENCE
from offchart._simulate.result import Arm, Scenario, Simulation, scenarios

_DRIFTS: dict[str | None, tuple[str, Tone]] = {
    "concentrates": ("concentrates picks on the hits", "bad"),
    "level": ("neither concentrates nor spreads picks", "neutral"),
    "spreads": ("spreads picks more evenly", "good"),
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
    Column("Satisfaction", "How much users liked the last round's picks, from 0 to 1."),
    Column("Mean satisfaction", "The mean of all rounds."),
    Column("From lists", "The share of the last round's picks that came from a list."),
)


def summary(result: Simulation) -> Summary:
    alone, plain, *_ = result.arms
    findings = [
        f"With no recommender, the log's evenness goes from {number(result.start_evenness)} to "
        f"{number(alone.rounds[-1].evenness)}.",
        *(
            f"At a follow rate of {percent(each.follow, 0)}, {arm.name} {_DRIFTS[arm.drift][0]}: "
            f"its evenness ends at {number(arm.rounds[-1].evenness)}."
            for each in scenarios(result)
            for arm in each.arms
            if arm.drift
        ),
    ]
    # The verdict is on evenness, so that is the figure that stands under it.
    label = f"evenness of all picks after {counted(len(plain.rounds), 'round')}"
    highlights = [
        Highlight(number(arm.rounds[-1].evenness), label, arm.name)
        for arm in (alone, plain, _best(result))
        if arm
    ]
    table = end_table(Scenario(follow=result.follow, arms=result.arms))
    return Summary(findings, [table], highlights, _brief(result), _TERMS, "Simulated feedback loop")


def end_table(scenario: Scenario) -> Table:
    """Return how each arm stands after the last round."""
    rows = [
        [
            arm.name,
            number(last.evenness),
            f"{number(last.low.evenness)} to {number(last.high.evenness)}",
            count(last.dead_items),
            number(last.similarity),
            number(last.satisfaction),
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
    alone, plain, *_ = result.arms
    before, after = alone.rounds[-1], plain.rounds[-1]
    drift, tone = _DRIFTS[plain.drift]
    remedy, cost = _remedy(result)
    # Picks can gather on the hits while more items get one pick, and the other way round.
    against = "concentrates" if after.dead_items <= before.dead_items else "spreads"
    even_so = "Even so, " * (plain.drift == against)
    return Brief(
        f'In this simulation, "{plain.name}" {drift}.',
        tone,
        problem=(
            f"After {counted(after.round, 'round')} of learning from its own recommendations, at a "
            f"follow rate of {percent(result.follow, 0)}, picks are "
            f"{_relative(after.evenness, before.evenness)} evenly spread over the items than with "
            "no recommender."
        ),
        extent=(
            f"{even_so}{count(after.dead_items)} of {counted(result.data.items, 'item')} are never "
            f"picked, against {count(before.dead_items)} with no recommender. Users' histories are "
            f"{_relative(after.similarity, before.similarity)} alike, and users are "
            f"{_satisfaction(plain, alone)}."
        ),
        remedy=remedy,
        cost=cost,
        assessments=[
            Assessment(
                f"At a follow rate of {percent(each.follow, 0)}",
                f'"{plain.name}" {_DRIFTS[each.arms[1].drift][0]}.',
                _DRIFTS[each.arms[1].drift][1],
            )
            for each in result.other_rates
            if each.arms[1].drift != plain.drift
        ],
    )


def _remedy(result: Simulation) -> tuple[str, str]:
    """Return what to do, and what it costs."""
    _, plain, *fixed = result.arms
    if best := _best(result):
        last, which = best.rounds[-1], ", the most even of the fixes tried" * (len(fixed) > 1)
        left = " That is still less even than with no recommender." * (best.drift == "concentrates")
        return (
            f'Under "{best.name}"{which}, picks end '
            f"{_relative(last.evenness, plain.rounds[-1].evenness)} evenly spread than with no "
            f"fix.{left} Confirm it in a live test.",
            f"Against no fix, simulated users are {_satisfaction(best, plain)}. That rests on "
            "assumed tastes: offchart tune measures the cost on your real users.",
        )
    if plain.drift != "concentrates" and not fixed:
        return "", ""
    if not fixed:
        return "Run offchart tune to choose a fix, and simulate again with that fix.", ""
    return (
        "Try a stronger fix. None of those tried beat no fix in every run, and by more than "
        f"{percent(LEAST_DIFFERENCE, 0)} in evenness."
    ), ""


def _satisfaction(arm: Arm, other: Arm) -> str:
    return (
        f"{_relative(arm.rounds[-1].satisfaction, other.rounds[-1].satisfaction)} satisfied in the "
        f"last round ({_relative(arm.satisfaction, other.satisfaction)} over all rounds)"
    )


def _best(result: Simulation) -> Arm | None:
    return next((arm for arm in result.arms if arm.fix and arm.fix == result.best_fix), None)


def _relative(value: float | None, baseline: float | None) -> str:
    """Return "12% more", "0.4% less" or "no more"."""
    if not baseline or value is None or value == baseline:
        return "no more"
    size = abs(value / baseline - 1)
    return f"{percent(size, 0 if size >= 0.1 else 1)} {'more' if value > baseline else 'less'}"
