"""The report of a tuning: the frontier, before and after, who pays, and who gains."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._base.numerals import change, count, number
from offchart._base.words import counted
from offchart._fix.tune.result import Cost, Mover, Point, Tuning, aim
from offchart._fix.tune.summary import aim_name, before_and_after, budget, family_table, span
from offchart._report.charts import chart_of, part_bars, series_color
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.style import INK, MUTED


def sections(tuning: Tuning) -> list[Section]:
    """Return the body of the report."""
    method = (
        f"Each fix was tried at many strengths. Half of the test users, {tuning.choosing_users:,} "
        f"drawn at random, chose the most even setting that cost them at most {budget(tuning)} of "
        "their precision. The other half then measured its cost. Evenness needs no test data, and "
        "is over both halves."
    )
    frontier = Section("The frontier", [method, _frontier(tuning), family_table(tuning)])
    if tuning.chosen is None or tuning.held_out is None:
        return [frontier]
    costs = [tuning.held_out, *tuning.groups]
    moves = [
        _movers("Most slots gained", tuning.winners),
        _movers("Most slots lost", tuning.losers),
    ]
    return [
        frontier,
        _before_and_after(tuning, tuning.chosen),
        Section("Who pays", [_cost_figure(tuning, costs), _cost_table(costs)]),
        Section("Winners and losers", moves),
    ]


def _frontier(tuning: Tuning) -> Figure:
    families = {point.family: point.batch_only for point in tuning.frontier}
    starts = [
        tuning.plain.model_copy(update={"family": name, "batch_only": batch_only})
        for name, batch_only in families.items()
    ]
    rows = [
        {
            "fix": point.fix if point.knob else "no fix",
            "family": point.family,
            "knob": point.knob,
            "batch": point.batch_only,
            "loss": -point.choosing_change,
            "evenness": aim(point),
        }
        for point in (*starts, *tuning.frontier[1:])
    ]
    # Strong settings lose most of the precision, and would squeeze the budget into a corner.
    right = min(max(5 * tuning.max_loss, 0.1), 1.0)
    left = min(-each.choosing_change for each in tuning.frontier) - right / 20
    top = 1.12 * max(aim(each) for each in tuning.frontier if -each.choosing_change <= right)
    x = alt.X(
        "loss:Q",
        title="Precision lost",
        axis=alt.Axis(format=".1~%"),
        scale=alt.Scale(domain=[left, right], nice=False),
    )
    y = alt.Y("evenness:Q", title=aim_name(tuning), scale=alt.Scale(domain=[0, min(top, 1) or 1]))
    tooltip = [
        "fix:N",
        alt.Tooltip("loss:Q", format=".2%"),
        alt.Tooltip("evenness:Q", format=".4f"),
    ]
    color = series_color("family", list(families)).legend(columns=2)
    base = chart_of(rows).encode(x=x, y=y, color=color)
    dashes = alt.expr("datum.batch ? [4, 3] : [1, 0]")
    limit = chart_of([{"loss": tuning.max_loss}]).encode(x=x)
    layers = [
        limit.mark_rule(color=MUTED),
        limit.mark_text(align="left", dx=5, y=8, color=MUTED, text=f"budget {budget(tuning)}"),
        base.mark_line(clip=True, strokeDash=dashes).encode(order="knob:Q"),
        base.mark_point(clip=True, size=18).encode(tooltip=tooltip),
    ]
    if tuning.chosen:
        chosen = chart_of(row for row in rows if row["fix"] == tuning.chosen.fix).encode(x=x, y=y)
        layers += [
            chosen.mark_point(filled=False, size=190, color=INK).encode(tooltip=tooltip),
            chosen.mark_text(align="right", dx=-10, dy=-10, fontWeight="bold", text="chosen"),
        ]
    caption = (
        f"Higher and further left is better. The loss is that of the {tuning.choosing_users:,} "
        "users who chose; below 0, precision rose. Dashed fixes are batch only."
    )
    chart = alt.layer(*layers).properties(height=340)
    return Figure("frontier", "What precision buys", caption, chart)


def _before_and_after(tuning: Tuning, chosen: Point) -> Section:
    plain = tuning.plain
    mixes = {
        label: (point.head_share, point.mid_share, point.tail_share)
        for label, point in (("Before", plain), ("After", chosen))
    }
    gained = (chosen.correct_items or 0) - (plain.correct_items or 0)
    correct = (
        f"{counted(chosen.correct_items or 0, 'different item')} went to someone who then picked "
        f"them, {abs(gained):,} {'more' if gained >= 0 else 'fewer'} than before. Exposure is not "
        "sales: these figures count places on lists, and picks that users made without seeing "
        "them. Only a live test shows what users do with the new lists."
    )
    caption = "The head is the few most popular items, and the tail the many least popular."
    figure = Figure(
        "tuned-slots", "Where the slots go", caption, part_bars(mixes, "Share of slots")
    )
    return Section("Before and after", [before_and_after(tuning, chosen), correct, figure])


def _label(cost: Cost) -> str:
    return cost.group.capitalize()


def _cost_figure(tuning: Tuning, costs: Sequence[Cost]) -> Figure:
    rows = [{"users": _label(each), **each.change.model_dump()} for each in costs if each.change]
    axis = alt.Axis(format="+.1~%")
    tooltip: list[Any] = [
        alt.Tooltip(f"{key}:Q", format="+.1%") for key in ("difference", "low", "high")
    ]
    base = chart_of(rows).encode(y=alt.Y("users:N", sort=None, title=None), tooltip=tooltip)
    chart = alt.layer(
        base.mark_rule(strokeWidth=2, color=INK).encode(
            x=alt.X("low:Q", title="Change in precision", axis=axis), x2="high:Q"
        ),
        base.mark_point(size=80).encode(x="difference:Q"),
        chart_of([{"low": -tuning.max_loss}]).mark_rule(strokeDash=[4, 3]).encode(x="low:Q"),
    ).properties(height=alt.Step(30))
    caption = (
        "With 95% paired intervals; the dashed line is the budget. Niche users are the fifth with "
        "the least popular tastes, and mainstream users the fifth with the most."
    )
    return Figure("tuned-cost", "The cost to users who took no part in the choice", caption, chart)


def _cost_table(costs: Sequence[Cost]) -> Table:
    headings = "Users", "Before", "After", "Change", "95% interval"
    rows = [
        [
            _label(each),
            count(each.users),
            number(each.before, 4),
            number(each.after, 4),
            change(each.change.difference if each.change else None),
            span(each.change),
        ]
        for each in costs
    ]
    ungrouped = sum(each.users for each in costs[1:]) < costs[0].users
    meaning = "Users with no history in the log are in no group, and count only in All." * ungrouped
    columns = [Column("Group", meaning, numeric=False), *map(Column, headings)]
    return Table("Precision of the users who took no part in the choice", columns, rows)


def _movers(title: str, items: Sequence[Mover]) -> Table:
    columns = [
        Column("Item", numeric=False),
        *map(Column, ("Users", "Lists before", "Lists after")),
    ]
    rows = [[each.name, *map(count, (each.listeners, each.before, each.after))] for each in items]
    return Table(title, columns, rows)
