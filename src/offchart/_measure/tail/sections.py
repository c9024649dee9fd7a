"""The report's section on the long tail, which other kinds of result share."""

from typing import Any

import altair as alt

from offchart._evaluate.long_tail import LongTail
from offchart._measure.tail.result import Tail
from offchart._measure.tail.summary import model_table, parts_table, popular_table
from offchart._report.charts import chart_of, log_axis, series_color
from offchart._report.document import Figure, Section
from offchart._report.style import HIGHLIGHT, INK, PART_COLORS, PART_TINTS, PARTS

_SHORT_COUNT = "format(datum.value, datum.value < 1e4 ? ',' : '~s')"
_TOOLTIP = [
    alt.Tooltip("rank:Q", format=","),
    alt.Tooltip("popularity:Q", format=",.2~f"),
    alt.Tooltip("observed:Q", title="cumulative share", format=".1%"),
]


def sections(result: Tail) -> list[Section]:
    section = long_tail_section(result.long_tail)
    top = [popular_table(result.most_popular)] if result.most_popular else []
    return [Section(section.title, [*section.parts, *top])]


def long_tail_section(tail: LongTail, measure: str = "Popularity") -> Section:
    """Return the curves and the tables of a long tail. `measure` labels the axis of counts."""
    rule = (
        "Celma's long-tail model sets the two cuts."
        if tail.model_holds
        else "Celma's long-tail model does not hold here, so the cuts are at 20% and 80%."
    )
    text = (
        "Ranked by popularity, a catalogue falls into a head of hits, a mid of known items, and a "
        f"tail that few have found. {rule}"
    )
    figures = _figures(tail, measure)
    return Section("The long tail", [text, *figures, parts_table(tail), model_table(tail)])


def _figures(tail: LongTail, measure: str) -> list[Figure]:
    """Return Figure 1 of Celma & Herrera (2008): popularity by rank, and its cumulative share."""
    curve = tail.curve
    rows = [
        {"rank": rank, "popularity": count, "observed": share}
        for rank, count, share in zip(
            curve.ranks, curve.counts, curve.cumulative_shares, strict=True
        )
    ]
    return [
        Figure(
            "long-tail",
            "Popularity by rank",
            "Each step of the axis holds ten times as many items as the one before.",
            _by_rank(tail, rows, measure),
        ),
        Figure(
            "long-tail-fit",
            "Cumulative share",
            "How much of all popularity lies above each rank. The thin lines are the two cuts.",
            _cumulative(tail, rows),
        ),
    ]


def _ranks(tail: LongTail) -> Any:
    return alt.X("rank:Q", title="Rank of item", **log_axis(1, max(tail.items, 2), ","))


def _by_rank(tail: LongTail, rows: list[dict[str, Any]], measure: str) -> Any:
    # Each part runs on to the first rank of the next, so that the areas meet.
    cuts = 1, tail.head_end + 1, tail.mid_end + 1, tail.items
    parts = [
        row | {"part": part}
        for part, start, end in zip(PARTS, cuts, cuts[1:], strict=False)
        for row in rows
        if start <= row["rank"] <= end
    ]
    base = chart_of(parts).encode(
        x=_ranks(tail),
        y=alt.Y("popularity:Q", title=measure, stack=None, axis=alt.Axis(labelExpr=_SHORT_COUNT)),
        color=series_color("part", PARTS, PART_COLORS),
    )
    tints = alt.Scale(domain=PARTS, range=PART_TINTS)
    bands = chart_of(
        {"rank": start, "end": min(end, tail.items), "part": part}
        for part, start, end in zip(PARTS, cuts, cuts[1:], strict=False)
        if start < tail.items
    ).encode(x=_ranks(tail), x2="end:Q", fill=alt.Fill("part:N", scale=tints, legend=None))
    return (bands.mark_rect() + base.mark_area() + _hover(base)).resolve_scale(fill="independent")


def _cumulative(tail: LongTail, rows: list[dict[str, Any]]) -> Any:
    lines = [row | {"line": "Observed", "share": row["observed"]} for row in rows]
    names = ["Observed"]
    if tail.n50 and tail.alpha and tail.beta:
        names.append("Fitted model")
        lines += [
            row
            | {"line": names[1], "share": tail.beta / ((tail.n50 / row["rank"]) ** tail.alpha + 1)}
            for row in rows
        ]
    base = chart_of(lines).encode(
        x=_ranks(tail),
        y=alt.Y(
            "share:Q",
            title="Share of popularity",
            axis=alt.Axis(format="%"),
            scale=alt.Scale(nice=False),
        ),
        color=series_color("line", names, [INK, HIGHLIGHT]),
    )
    curves = base.mark_line(strokeDash=alt.expr("datum.line == 'Observed' ? [1, 0] : [5, 3]"))
    cuts = chart_of({"rank": rank} for rank in (tail.head_end, tail.mid_end))
    return cuts.mark_rule().encode(x=_ranks(tail)) + curves + _hover(base)


def _hover(base: Any) -> Any:
    return base.mark_point(opacity=0, size=300).encode(tooltip=_TOOLTIP)
