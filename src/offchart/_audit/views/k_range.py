"""Standard against inverted kNN, over a range of K."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._audit.k_range import NeighborhoodSize
from offchart._audit.result import Audit
from offchart._evaluate.records import METRICS
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Figure, Section
from offchart._report.metrics import metric_tooltips

_KNN = [f"{of} kNN{form}" for of in ("User", "Item") for form in ("", ", inverted")]


def section(result: Audit) -> Section:
    text = (
        "A standard neighbourhood holds the K nearest; an inverted one holds all who count you "
        "among their K nearest. Here a user with an empty one gets no list, and counts 0."
    )
    figures = [
        Figure(
            f"k-{key}",
            METRICS[key].heading,
            METRICS[key].meaning,
            _chart(result.k_range, key),
        )
        for key in ("precision", "evenness", "epc", "user_coverage")
    ]
    return Section(
        "Standard against inverted", [text, *figures] if result.k_range else [], folded=True
    )


def _chart(sizes: Sequence[NeighborhoodSize], key: str) -> Any:
    """Return one metric of the four kNN models over the range of K."""
    rows = [
        {
            "model": _KNN[2 * (each.of == "items") + each.inverted],
            "K": each.k,
            key: getattr(each, key),
        }
        for each in sizes
    ]
    ks = sorted({each.k for each in sizes})
    axis = alt.Axis(format="~%") if key == "user_coverage" else alt.Axis()
    chart = (
        chart_of(rows)
        .mark_line(point=True)
        .encode(
            x=alt.X(
                "K:Q",
                title="Neighbours (K)",
                scale=alt.Scale(type="log", nice=False),
                axis=alt.Axis(values=ks, format="~s", labelOverlap=False, tickCount=20),
            ),
            y=alt.Y(f"{key}:Q", title=METRICS[key].heading, scale=alt.Scale(zero=False), axis=axis),
            color=series_color("model", _KNN),
            tooltip=["model:N", "K:Q", *metric_tooltips([key])],
        )
    )
    return chart.properties(height=200)
