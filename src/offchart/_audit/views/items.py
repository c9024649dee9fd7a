"""The items that gain and lose most."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._audit.brief import popularity_noun
from offchart._audit.result import Audit, focus_of
from offchart._audit.tables import RECOMMENDER
from offchart._audit.topics.items import Exposed, Extremes
from offchart._base.numerals import UNDEFINED
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.style import ACCENT, FAINT, INK

_NAMES_A_ROW = 3


def section(result: Audit) -> Section:
    first, noun = focus_of(result), popularity_noun(result)
    text = (
        f"An item is over-exposed when its share of slots is above its share of the {noun}. The "
        f"charts show the widest gaps under {first.name}. Exposure is not sales."
    )
    figures = gap_figures(first.items, noun, "items", "items")
    return Section("Who gains and who pays", [text, *figures, *_extremes(result)])


def gap_figures(extremes: Extremes, noun: str, name: str, label: str) -> list[Figure]:
    """Return the charts of the most over- and under-exposed items or groups."""
    sides = {"over": extremes.over_exposed, "under": extremes.under_exposed}
    return [
        Figure(
            f"{side}-exposed-{name}",
            f"Most {side}-exposed {label}",
            f"Shown {'more' if side == 'over' else 'less'} than their popularity explains.",
            _exposed_chart(exposed, noun),
        )
        for side, exposed in sides.items()
        if exposed
    ]


def _exposed_chart(exposed: Sequence[Exposed], noun: str) -> Any:
    """Return, for each item or group, a line from its share of popularity to its share of slots."""
    labels = f"Share of {noun}", "Share of slots"
    rows = [
        {"place": place, "name": each.name, "id": each.id, "measure": label, "share": share}
        for place, each in enumerate(exposed)
        for label, share in zip(labels, (each.popularity_share, each.slot_share), strict=True)
    ]
    # Names can repeat, so the axis is keyed by place and looks each label up.
    names = alt.param(name="names", value=[each.name for each in exposed])
    base = chart_of(rows).encode(
        x=alt.X("share:Q", title=None, axis=alt.Axis(format="~%")),
        y=alt.Y(
            "place:O",
            title=None,
            axis=alt.Axis(
                labelExpr="names[datum.value]",
                ticks=False,
                domain=False,
                labelColor=INK,
                labelPadding=10,
            ),
        ),
    )
    dots = base.mark_point(size=80).encode(
        color=series_color("measure", labels, [FAINT, ACCENT]),
        tooltip=["name:N", "id:N", "measure:N", alt.Tooltip("share:Q", format=".2%")],
    )
    lines = base.mark_line(color=FAINT, strokeWidth=1.5).encode(detail="place:O")
    return (lines + dots).add_params(names).properties(height=alt.Step(24))


def _extremes(result: Audit) -> list[Table]:
    def names(items: Sequence[Exposed]) -> str:
        return " · ".join(each.name for each in items[:_NAMES_A_ROW]) or UNDEFINED

    headings = "Most over-exposed", "Most under-exposed"
    columns = [RECOMMENDER, *(Column(heading, numeric=False) for heading in headings)]
    rows = [
        [each.name, names(each.items.over_exposed), names(each.items.under_exposed)]
        for each in result.recommenders
    ]
    return [Table("Each recommender's winners and losers", columns, rows)] if len(rows) > 1 else []
