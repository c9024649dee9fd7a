"""The report of a tuning: what each budget buys, who pays, who gains, and how it was chosen."""

from typing import Any

import altair as alt

from offchart._base.words import number
from offchart._launch.result import launch_sections
from offchart._network.sections import before_and_after_section
from offchart._report.charts import chart_of, part_bars, series_color
from offchart._report.document import Figure, Section
from offchart._report.intervals import Estimate, interval_chart
from offchart._report.style import INK, MUTED
from offchart._tune import tables
from offchart._tune.result import Tuning
from offchart._tune.tables import aim_name, metric_name, segment_name, share

_NOT_SALES = (
    "Being shown is not being bought: users made their picks without seeing the new lists. Only an "
    "A/B test shows what they do with them."
)


def sections(tuning: Tuning) -> list[Section]:
    """Return the body of the report."""
    found = [
        Section("What each budget buys", tables.budgets(tuning)),
        Section("Who pays", [*_who_pays(tuning), *tables.segments(tuning), *tables.costs(tuning)]),
    ]
    if tuning.winners:
        found.append(
            Section(
                "Who gains",
                [
                    f"These count the lists of all {tuning.plain.users:,} test users. {_NOT_SALES}",
                    _slots(tuning),
                    *_movers(tuning),
                ],
            )
        )
    found += launch_sections(tuning.launches, tables.launch_cost(tuning))
    if len(tuning.networks) == 2:
        found.append(before_and_after_section(*tuning.networks))
    method: list[Any] = [_method(tuning), _frontier(tuning), *tables.families(tuning)]
    found.append(
        Section("How it was chosen", [*method, tables.before_and_after(tuning)], folded=True)
    )
    return [each for each in found if each.parts]


def _movers(tuning: Tuning) -> list[Any]:
    moves = {"Most slots gained": tuning.winners, "Most slots lost": tuning.losers}
    return [tables.movers(*each) for each in moves.items()]


def _method(tuning: Tuning) -> str:
    cap = f" One user counts for at most {number(tuning.value_cap)}." if tuning.value_cap else ""
    return (
        "Each fix was tried at rising strengths. The choice is the most even setting that loses at "
        f"most {share(tuning.max_loss)} of {metric_name(tuning.metric)}, with "
        f"{share(tuning.confidence)} confidence. Its cost was then measured on users who had no "
        f"part in the choice that served them.{cap}"
    )


def _who_pays(tuning: Tuning) -> list[Figure]:
    figures = []
    for serving, found in tables.servings(tuning).items():
        shown = [x for x in tables.own_segments(tuning, found) if x.over or not x.too_small]
        costs = [("All users", found.costs[0]), *((segment_name(x), x) for x in shown)]
        rows = [
            (name, Estimate(x.change.difference, x.change.low, x.change.high))
            for name, x in costs
            if x.change
        ]
        axis = f"Change in {metric_name(tuning.metric)}"
        figures.append(
            Figure(
                "tuned-cost-live" if serving == "Live" else "tuned-cost",
                serving if tuning.networks else f"{serving} serving",
                f"With 95% intervals. The dashed line is the budget of {share(tuning.max_loss)}.",
                interval_chart(rows, axis, "+.1%", limit=-tuning.max_loss),
            )
        )
    return figures


def _slots(tuning: Tuning) -> Figure:
    points = {"Before": tuning.plain, "After": tuning.chosen}
    points |= {"After, live": tuning.live} if tuning.live != tuning.chosen else {}
    mixes = {name: (x.head_share, x.mid_share, x.tail_share) for name, x in points.items() if x}
    caption = "The head is the few most popular items, and the tail the many least popular."
    return Figure("tuned-slots", "Where the slots go", caption, part_bars(mixes, "Share of slots"))


def _frontier(tuning: Tuning) -> Figure:
    rows: list[dict[str, Any]] = [
        each.model_dump(include={"fix", "knob", "change", "evenness"})
        | {"family": each.family + ", live" * (each.serving == "live")}
        | {"batch": each.serving == "batch"}
        for each in tuning.tried
    ]
    families = {row["family"]: row["batch"] for row in rows}
    start = {"fix": "no fix", "knob": 0, "change": 0, "evenness": tuning.plain_unseen.evenness}
    rows += [start | {"family": name, "batch": batch} for name, batch in families.items()]
    # Strong settings lose most of the accuracy, and would squeeze the budget into a corner.
    left = -min(max(5 * tuning.max_loss, 0.1), 1.0)
    right = max(row["change"] for row in rows) - left / 20
    top = 1.12 * max(row["evenness"] for row in rows if row["change"] >= left)
    x = alt.X(
        "change:Q",
        title=f"Change in {metric_name(tuning.metric)}",
        axis=alt.Axis(format="+.1~%"),
        scale=alt.Scale(domain=[left, right], nice=False),
    )
    y = alt.Y("evenness:Q", title=aim_name(tuning), scale=alt.Scale(domain=[0, min(top, 1) or 1]))
    tooltip = [
        "fix:N",
        alt.Tooltip("change:Q", format="+.2%"),
        alt.Tooltip("evenness:Q", format=".4f"),
    ]
    base = chart_of(rows).encode(x=x, y=y, color=series_color("family", list(families)))
    limit = chart_of([{"change": -tuning.max_loss}]).encode(x=x)
    chosen = {
        (each.fix, each.family + live)
        for each, live in ((tuning.chosen, ""), (tuning.live, ", live"))
        if each
    }
    rings = chart_of(row for row in rows if (row["fix"], row["family"]) in chosen).encode(x=x, y=y)
    chart = alt.layer(
        limit.mark_rule(color=MUTED),
        limit.mark_text(
            align="right", dx=-5, y=8, color=MUTED, text=f"budget {share(tuning.max_loss)}"
        ),
        base.mark_line(clip=True, strokeDash=alt.expr("datum.batch ? [4, 3] : [1, 0]")).encode(
            order="knob:Q"
        ),
        base.mark_point(clip=True, size=18).encode(tooltip=tooltip),
        rings.mark_point(clip=True, filled=False, size=190, color=INK).encode(tooltip=tooltip),
    ).properties(height=340)
    caption = (
        "Higher and further right is better. Rings mark the choices. Dashed fixes are batch only."
    )
    return Figure("frontier", f"What {metric_name(tuning.metric)} buys", caption, chart)
