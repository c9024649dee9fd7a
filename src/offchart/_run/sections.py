"""The body of the ledger's report."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._base.words import change, count, percent
from offchart._launch.result import launch_sections
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.intervals import Estimate, interval_chart
from offchart._report.style import ACCENT, MUTED
from offchart._run.result import BeforeAfter, Run
from offchart._run.summary import ledger_table, metric_name, span

BUDGET_LINE = "Lines are 95% intervals. Left of the dashed line is over the budget."
_MOST_CHARTED = 14
_METHOD = (
    "Each run keeps the lists that every strength of each fix would give. The next run counts "
    "their hits in the rows that have come since, so nothing is judged on what it was fitted to.",
    "It serves the most even setting that held the budget in the last three periods, or in more "
    "where hits are few. What earlier periods saved lets it go closer to the edge of the budget, "
    "and what they overspent is made up for. One period alone is a noisy measure.",
    "People pick what they are shown. So a pick of an item that was not shown counts as many times "
    "as the lift. If users with the fix do worse than the holdout by more than the budget, it "
    "backs off whatever that estimate says.",
)


def sections(result: Run) -> list[Section]:
    """Return the periods, the checks on them, any launches and the method."""
    shown = result.periods[: -_MOST_CHARTED - 1 : -1]
    caption = "Of all lists, the holdout's included. Higher is more even."
    chart = evenness_chart([(each.at, each.evenness) for each in shown])
    bought = Figure("evenness-by-period", "What it bought", caption, chart)
    parts: list[Figure | Table] = [bought] * (len(shown) > 1)
    costs = [(x.at, Estimate(x.change, x.low, x.high)) for x in shown if x.change is not None]
    if any(each.low != each.high for _, each in costs):
        total = result.total
        if total and total.change is not None and total.low is not None:
            costs.insert(0, ("So far", Estimate(total.change, total.low, total.high)))
        title = f"Change in {metric_name(result.metric)}"
        chart = interval_chart(costs, title, "+.1%", limit=-result.max_loss)
        parts.insert(0, Figure("cost-by-period", "What it cost", BUDGET_LINE, chart))
    parts.append(ledger_table(result, result.periods, "Every period"))
    return [
        Section("Period by period", parts),
        *_checks(result),
        *launch_sections(result.launches, *cost_apart(result.periods, "launch_change")),
        Section("How this was measured", _METHOD, folded=True),
    ]


def evenness_chart(dated: Sequence[tuple[str, BeforeAfter]]) -> Any:
    """Return a row for each date, with the evenness of plain lists and as served."""
    names = "plain", "served"
    rows = [
        {"date": date, "lists": name, "evenness": value}
        for date, each in dated
        for name, value in zip(names, (each.before, each.after), strict=True)
        if name == "plain" or value != each.before
    ]
    points = chart_of(rows).mark_point(size=90)
    return points.encode(
        x=alt.X("evenness:Q", title="Evenness"),
        y=alt.Y("date:N", sort=None, title=None),
        color=series_color("lists", names, (MUTED, ACCENT)),
        tooltip=["date:N", "lists:N", alt.Tooltip("evenness:Q", format=".4f")],
    ).properties(height=alt.Step(34))


def cost_apart(periods: Sequence[Any], key: str) -> list[str]:
    """Return a sentence on what launches, or all business rules, last cost by themselves."""
    last = next((each for each in reversed(periods) if getattr(each, key) is not None), None)
    if last is None:
        return []
    what = "the launches" if key == "launch_change" else "the quotas, caps and launches"
    return [
        f"In the period from {last.at}, {what} alone changed accuracy by "
        f"{change(getattr(last, key))}. That counts in the budget."
    ]


def _checks(result: Run) -> list[Section]:
    parts: list[str | Table] = []
    if lift := result.lift:
        parts.append(
            f"The lift is about {lift.estimate:.1f}, with an interval of {lift.low:.1f} to "
            f"{lift.high:.1f}. Every cost here allows for it."
        )
    elif not result.holdout:
        parts.append("There is no holdout, so the log may flatter a fix that is being served.")
    if direct := result.against_holdout:
        parts.append(
            f"Directly against the holdout of {percent(result.holdout, 0)}, users with the fix had "
            f"{change(direct.difference)} in {metric_name(result.metric)}. The interval, which "
            f"holds however often it is read, is {span(direct.low, direct.high)}."
        )
    if any(each.rules_change != each.launch_change for each in result.periods):
        parts += cost_apart(result.periods, "rules_change")
    if result.segments:
        columns = (
            Column("Users", "By taste for hits, length of history, or your column.", numeric=False),
            Column("With a hit", "Those with a hit in a plain list, summed over the periods."),
            Column("Change", "Against plain lists. With few users it is mostly chance."),
        )
        rows = [
            [f"{each.by}: {each.group}", count(each.users_with_hits), change(each.change)]
            for each in result.segments
        ]
        parts.append(Table("Who paid in the last periods", columns, rows))
    return [Section("Checks", parts)] if parts else []
