"""Where the slots go: head, mid and tail, and item by item."""

from itertools import cycle
from typing import Any

import altair as alt

from offchart._audit.result import Audit
from offchart._base.words import counted
from offchart._report.charts import chart_of, log_axis, part_bars, series_color
from offchart._report.document import Figure, Section
from offchart._report.style import FAINT, INK, MUTED, SERIES

_LOG = "The log itself"
_QUIET_COLORS = {"popular": MUTED, "random": FAINT}


def section(result: Audit) -> Section:
    text = (
        f"Each user's list has {counted(result.n, 'slot')}. A recommender that only mirrored its "
        "users would divide them as the log itself divides."
    )
    parts = Figure(
        "head-mid-tail",
        "Slots that go to head, mid and tail",
        "More head than in the log means that the recommender amplifies hits.",
        _parts_chart(result),
    )
    between = "The next chart takes the items one by one. The dashed line is the log itself."
    lorenz = Figure(
        "lorenz",
        "How slots pile up on a few items",
        "Lorenz curves: the share of slots that the most shown items take. Right is more even.",
        _lorenz_chart(result),
    )
    return Section("Where recommendations go", [text, parts, between, lorenz])


def _parts_chart(result: Audit) -> Any:
    """Return the head, mid and tail shares of the log and of each recommender's slots."""
    tail = result.long_tail
    mixes: dict[str, Any] = {_LOG: (tail.head_share, tail.mid_share, tail.tail_share)}
    for each in result.recommenders:
        mixes[each.name] = each.head_share, each.mid_share, each.tail_share
    return part_bars(mixes, "Share of slots")


def _lorenz_chart(result: Audit) -> Any:
    """Return the Lorenz curves, drawn from the top down on a log axis, where they differ."""
    tail = result.long_tail
    curves = {
        _LOG: ([rank / tail.items for rank in tail.curve.ranks], tail.curve.cumulative_shares)
    }
    for each in result.recommenders:
        curves[each.name] = list(each.lorenz.item_shares), each.lorenz.slot_shares
    rows = [
        {"name": name, "items": items, "share": share}
        for name, curve in curves.items()
        for items, share in zip(*curve, strict=True)
    ]
    series = cycle(SERIES)
    colors = [INK, *(_QUIET_COLORS.get(each.name) or next(series) for each in result.recommenders)]
    axis = log_axis(min(1 / tail.items, 0.5), 1, "~%")
    base = chart_of(rows).encode(
        x=alt.X("items:Q", title="Share of the catalogue, most shown first", **axis),
        y=alt.Y("share:Q", title="Share of slots", axis=alt.Axis(format="%")),
        color=series_color("name", list(curves), colors),
    )
    dashed = alt.expr(f"datum.name == '{_LOG}' ? [5, 3] : [1, 0]")
    shares = [alt.Tooltip(f"{field}:Q", format=".2%") for field in ("items", "share")]
    hover = base.mark_point(opacity=0, size=200).encode(tooltip=["name:N", *shares])
    return (base.mark_line(strokeDash=dashed) + hover).properties(height=300)
