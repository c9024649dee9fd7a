"""The charts of networks: Celma & Herrera (2008), Figures 3 and 4, and Tables 2 and 3."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._base.words import percent
from offchart._network.result import Network
from offchart._report.charts import chart_of, series_color
from offchart._report.style import INK, PAPER, PARTS

Rows = list[dict[str, Any]]


def degree_count_chart(networks: Sequence[Network]) -> Any:
    """Plot eq. 2. Return None if there are no counts to plot."""
    rows = [
        {"Network": network.name, "Links": links, "Degree": point.degree, "Nodes": point.nodes}
        for network in networks
        for links, points in (
            ("in-links", network.in_degree_counts),
            ("out-links", network.out_degree_counts),
        )
        for point in points
        if point.degree > 0
    ]
    shapes = alt.Scale(domain=["in-links", "out-links"], range=["circle", "cross"])
    legend = alt.Legend(orient="top", symbolFillColor=INK, symbolStrokeWidth=0)
    # Points, since a line would pass over the degrees that no node has.
    dots = chart_of(rows).mark_point(filled=True, size=40, opacity=0.8)
    chart = dots.encode(
        x=_log(alt.X, "Degree", "Degree", "~s"),
        y=_log(alt.Y, "Nodes", "Nodes with exactly this degree", "~s"),
        color=_color(networks),
        shape=alt.Shape("Links:N", scale=shapes, legend=legend),
        tooltip=["Network:N", "Links:N", "Degree:Q", alt.Tooltip("Nodes:Q", format=",")],
    )
    return chart if rows else None


def degree_chart(networks: Sequence[Network]) -> Any:
    rows = [
        {"Network": network.name, "Links": links, "Degree": point.degree, "Share": point.share}
        for network in networks
        for links, points in (("in-links", network.in_degrees), ("out-links", network.out_degrees))
        for point in points
        if point.degree > 0
    ]
    return _lines(rows, networks).encode(
        x=_log(alt.X, "Degree", "Degree", "~s"),
        y=_log(alt.Y, "Share", "Nodes with this degree or more", "~p"),
        strokeDash=_dashes("Links"),
        tooltip=["Network:N", "Links:N", "Degree:Q", alt.Tooltip("Share:Q", format=".2%")],
    )


def by_in_degree_chart(networks: Sequence[Network], field: str, title: str) -> Any:
    """Plot one of the means of `DegreeBin`. Return None if log axes could show none of it."""
    rows = [
        {"Network": network.name, "In-degree": each.in_degree, "Mean": mean, "Nodes": each.nodes}
        for network in networks
        for each in network.by_in_degree
        if each.in_degree > 0 and (mean := getattr(each, field))
    ]
    tooltips = [alt.Tooltip(f"{name}:Q", format=",.1~f") for name in ("In-degree", "Mean", "Nodes")]
    chart = _lines(rows, networks).encode(
        x=_log(alt.X, "In-degree", "Links to it", "~s"),
        y=_log(alt.Y, "Mean", title, "~s"),
        tooltip=["Network:N", *tooltips],
    )
    return chart if rows else None


def transition_chart(network: Network) -> Any:
    rows = [
        {"From": source, "To": target, "Share": share or 0, "Label": percent(share)}
        for source, shares in zip(PARTS, network.transitions or (), strict=True)
        for target, share in zip(PARTS, shares, strict=True)
    ]
    grid = chart_of(rows).encode(
        x=alt.X("To:N", sort=PARTS, title="Links lead to", axis=alt.Axis(labelAngle=0)),
        y=alt.Y("From:N", sort=PARTS, title="From"),
        tooltip=["From:N", "To:N", alt.Tooltip("Label:N", title="Share of links")],
    )
    cells = grid.mark_rect(stroke=PAPER, strokeWidth=2).encode(
        color=alt.Color("Share:Q", scale=alt.Scale(domain=[0, 1]), legend=None)
    )
    # The cells keep their colours in the dark theme, so their text must too.
    legible = alt.condition("datum.Share > 0.55", alt.value("white"), alt.value("black"))
    return cells + grid.mark_text(fontSize=14).encode(text="Label:N", color=legible)


def click_chart(networks: Sequence[Network]) -> Any:
    surfed = [(each.name, each.surfing) for each in networks if each.surfing]
    rows = [
        {"Network": name, "Surfer": surfer, "Clicks": click} | dict(zip(PARTS, shares, strict=True))
        for name, surfing in surfed
        for surfer, curve in (("chain", surfing.chain), ("graph", surfing.graph))
        for click, shares in enumerate(curve)
    ]
    tooltips = [alt.Tooltip(f"{part}:Q", format=".1%") for part in PARTS]
    curves = _lines(rows, networks).encode(
        x=alt.X("Clicks:Q", title="Clicks from the head", axis=alt.Axis(tickMinStep=1)),
        y=alt.Y("Tail:Q", title="Chance of being in the tail", axis=alt.Axis(format="%")),
        strokeDash=_dashes("Surfer"),
        tooltip=["Network:N", "Surfer:N", "Clicks:Q", *tooltips],
    )
    goal = chart_of([{"Tail": surfed[0][1].probability}])
    return goal.mark_rule().encode(y="Tail:Q") + curves


def _lines(rows: Rows, networks: Sequence[Network]) -> Any:
    lines = chart_of(rows).mark_line(point=alt.OverlayMarkDef(size=22))
    return lines.encode(color=_color(networks))


def _color(networks: Sequence[Network]) -> Any:
    color = series_color("Network", [network.name for network in networks])
    return color if len(networks) > 1 else color.legend(None)


def _dashes(field: str) -> Any:
    legend = alt.Legend(orient="top", symbolType="stroke", symbolSize=200, symbolStrokeColor=INK)
    return alt.StrokeDash(f"{field}:N", legend=legend)


def _log(channel: Any, field: str, title: str, labels: str) -> Any:
    scale = alt.Scale(type="log", nice=False, padding=8)
    return channel(
        f"{field}:Q", title=title, scale=scale, axis=alt.Axis(format=labels, gridOpacity=0.5)
    )
