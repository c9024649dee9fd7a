"""The report's section on the long tail, which other kinds of result share."""

from typing import Any

import altair as alt
import numpy as np

from offchart._evaluate.long_tail import LongTail
from offchart._report.charts import chart_of, log_axis, part_bars, series_color
from offchart._report.document import Figure, Section
from offchart._report.style import HIGHLIGHT, INK, PART_COLORS, PARTS
from offchart._tail.result import Tail
from offchart._tail.summary import model_table, parts_table, popular_table

_TOOLTIP = [
    alt.Tooltip("rank:Q", format=","),
    alt.Tooltip("popularity:Q", format=",.2~f"),
    alt.Tooltip("observed:Q", title="cumulative share", format=".1%"),
]


def sections(result: Tail) -> list[Section]:
    section = long_tail_section(result.long_tail)
    top = [popular_table(result.most_popular)] if result.most_popular else []
    return [Section(section.title, [*section.parts, *top]), model_section(result.long_tail)]


def long_tail_section(tail: LongTail, measure: str = "Popularity") -> Section:
    """Return the curve and the three parts of a long tail. `measure` labels the axis of counts."""
    text = (
        "Ranked by popularity, a catalogue falls into a head of hits, a mid of known items, and a "
        "tail that few have found."
    )
    by_rank = Figure(
        "long-tail",
        "Popularity by rank",
        "Every item gets the same width. Each step up the axis is ten times the popularity.",
        _by_rank(tail, measure),
    )
    sizes = np.diff([0, tail.head_end, tail.mid_end, tail.items]) / tail.items
    mixes = {"Items": sizes.tolist(), measure: [tail.head_share, tail.mid_share, tail.tail_share]}
    shares = Figure(
        "long-tail-parts",
        "Share of items, and share of attention",
        "Each part's share of the items, and its share of all popularity.",
        part_bars(mixes, "Share"),
    )
    return Section("The long tail", [text, by_rank, shares, parts_table(tail)])


def model_section(tail: LongTail) -> Section:
    """Return Figure 1 of Celma & Herrera (2008), and the fitted model."""
    text = (
        "Celma's long-tail model sets the two cuts."
        if tail.model_holds
        else "Celma's long-tail model does not hold here, so the cuts are at 20% and 80%."
    )
    figure = Figure(
        "long-tail-fit",
        "Cumulative share",
        "How much of all popularity lies above each rank. The thin lines are the two cuts.",
        _cumulative(tail, _rows(tail)),
    )
    return Section("How the long tail was cut", [text, figure, model_table(tail)], folded=True)


def _rows(tail: LongTail) -> list[dict[str, Any]]:
    points = zip(tail.curve.ranks, tail.curve.counts, tail.curve.cumulative_shares, strict=True)
    return [{"rank": rank, "popularity": count, "observed": share} for rank, count, share in points]


def _by_rank(tail: LongTail, measure: str) -> Any:
    rows = [row for row in _rows(tail) if row["popularity"] > 0]
    # The floor lies under the least popular item, so that the tail has a height.
    floor, top = rows[-1]["popularity"] / 3, rows[0]["popularity"]
    # Each part runs on to the first rank of the next, so that the areas meet.
    cuts = 1, tail.head_end + 1, tail.mid_end + 1, tail.items
    parts = [
        row | {"part": part, "floor": floor}
        for part, start, end in zip(PARTS, cuts, cuts[1:], strict=False)
        for row in rows
        if start <= row["rank"] <= end
    ]
    base = chart_of(parts).encode(
        x=alt.X(
            "rank:Q", title="Rank of item", scale=alt.Scale(nice=False), axis=alt.Axis(format=",d")
        ),
        y=alt.Y("popularity:Q", title=measure, stack=None, **log_axis(floor, top, "~s")),
        color=series_color("part", PARTS, PART_COLORS),
    )
    return base.mark_area().encode(y2="floor:Q") + base.mark_line() + _hover(base)


def _ranks(tail: LongTail) -> Any:
    return alt.X("rank:Q", title="Rank of item", **log_axis(1, max(tail.items, 2), ","))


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
