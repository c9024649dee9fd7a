"""The report of a simulation."""

from typing import Any

from offchart._base.words import counted, percent
from offchart._report.charts import axis, line_chart
from offchart._report.document import Figure, Section
from offchart._report.style import MUTED, SERIES
from offchart._simulate.result import Scenario, Simulation, scenarios
from offchart._simulate.summary import end_table

# For each measure that is drawn: its title, its axis, its number format and its caption.
_CHARTS = {
    "evenness": (
        "How evenly picks spread",
        "Evenness of the log",
        ".3~f",
        "A falling line means that the hits take a growing share of the log.",
    ),
    "dead_items": (
        "Items that nobody has picked",
        "Items never picked",
        ",.0f",
        "Every item starts unpicked. Those that remain have died out.",
    ),
    "similarity": (
        "How alike users become",
        "Similarity of two users",
        ".4~f",
        "Histories overlap more as they grow, so compare with no recommender.",
    ),
    "satisfaction": (
        "How much users like their picks",
        "Satisfaction",
        ".3~f",
        "A typical item of a user's own history scores 0.5.",
    ),
}


def sections(result: Simulation) -> list[Section]:
    main = Scenario(follow=result.follow, arms=result.arms)
    opening = (
        f"Each line is the mean of {counted(result.runs, 'simulated run')}, and its band reaches "
        "from the lowest run to the highest."
    )
    figures = [
        Figure(key.replace("_", "-"), title, caption, _lines(main, key))
        for key, (title, _, _, caption) in _CHARTS.items()
    ]
    found = [Section("Round by round", [opening, *figures, end_table(main)])]
    if result.other_rates:
        found.append(_rates(result))
    return [*found, Section("What the simulation assumes", list(result.assumptions), folded=True)]


def _rates(result: Simulation) -> Section:
    """Return the evenness at each follow rate, all on one scale."""
    every = scenarios(result)
    rounds = [each for scenario in every for arm in scenario.arms for each in arm.rounds]
    ends = [band.evenness or 0 for each in rounds for band in (each.low, each.high)]
    figures = [
        Figure(
            f"evenness-follow-{each.follow * 100:g}",
            f"Evenness at a follow rate of {percent(each.follow, 0)}",
            "",
            _lines(each, "evenness", domain=[min(ends), max(ends)], nice=True),
        )
        for each in every
    ]
    opening = (
        "The log cannot tell how much people follow their lists, and the outcome depends on it."
    )
    tables = map(end_table, result.other_rates)
    return Section("If people follow their lists more or less", [opening, *figures, *tables])


def _lines(scenario: Scenario, key: str, **scale: Any) -> Any:
    _, title, number_format, _ = _CHARTS[key]
    rows = [
        {"name": arm.name, "x": each.round, "y": getattr(each, key)}
        | {"low": getattr(each.low, key), "high": getattr(each.high, key)}
        for arm in scenario.arms
        for each in arm.rounds
    ]
    return line_chart(
        rows,
        [arm.name for arm in scenario.arms],
        axis("Simulated round", "d", domain=[1, len(scenario.arms[0].rounds)], nice=False),
        axis(title, number_format, **scale),
        colors=(MUTED, *SERIES),
    )
