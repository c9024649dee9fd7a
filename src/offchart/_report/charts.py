"""Pieces of charts that several reports share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from colorsys import hls_to_rgb
from itertools import accumulate
from typing import Any

import altair as alt

from offchart._report.style import PART_COLORS, PARTS, SERIES


class _Chart(alt.Chart):
    """A chart that is quick to build. Altair searches its whole schema for each "field:Q"."""

    def encode(self, *channels: Any, **named: Any) -> Any:
        def built(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [built(name, each) for each in value]
            channel = getattr(alt, name[0].upper() + name[1:])
            return channel(value) if isinstance(value, str) else value

        return super().encode(
            *channels, **{name: built(name, each) for name, each in named.items()}
        )


def chart_of(rows: Iterable[Mapping[str, Any]]) -> Any:
    """Start a chart of a few rows. Users' text belongs in their values, never in their keys."""
    return _Chart({"values": list(rows)})


def series_color(field: str, names: Sequence[str], colors: Sequence[str] = SERIES) -> Any:
    """Colour by a field, so that each name keeps its colour and its place in every chart."""
    palette = [*colors, *map(_further_color, range(len(names) - len(colors)))]
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=list(names), range=palette[: len(names)]))


def _further_color(number: int) -> str:
    """Return a colour that shows on light and dark. Steps of the golden angle repeat no hue."""
    rgb = hls_to_rgb(number * 0.381966 % 1, (0.42, 0.6)[number % 2], 0.6)
    return "#" + bytes(round(255 * each) for each in rgb).hex()


def line_chart(
    rows: Iterable[Mapping[str, Any]],
    names: Sequence[str],
    x: Mapping[str, Any],
    y: Mapping[str, Any],
    *,
    colors: Sequence[str] = SERIES,
) -> Any:
    """Return a line for each name, within a band if the rows have "low" and "high".

    Args:
        rows: Each has "name", "x" and "y".
        x: The channel's title, axis and scale, as `axis` makes them. So is `y`.
    """
    rows = list(rows)
    banded = any("low" in row for row in rows)
    fields = [("x", x, x["title"]), ("y", y, y["title"])]
    fields += [(end, y, end) for end in ("low", "high") if banded]
    tooltip = [
        alt.Tooltip(f"{key}:Q", title=title, format=channel["axis"]["format"])
        for key, channel, title in fields
    ]
    base = chart_of(rows).encode(
        x=alt.X("x:Q", **x),
        color=series_color("name", names, colors).legend(symbolOpacity=1),
        tooltip=["name:N", *tooltip],
    )
    lines = base.mark_line(point={"size": 14}).encode(y=alt.Y("y:Q", **y))
    if not banded:
        return lines
    return base.mark_area(opacity=0.2).encode(y=alt.Y("low:Q", **y), y2="high:Q") + lines


def axis(title: str, number_format: str, **scale: Any) -> dict[str, Any]:
    """Return the title, axis and scale of a channel of numbers. The format is D3's."""
    # A short axis of whole numbers would be labelled 1, 2, 2, 3, 3.
    whole = {"tickMinStep": 1, "labelExpr": "datum.value % 1 ? '' : datum.label"}
    steps = whole if number_format.endswith("d") else {}
    return {
        "title": title,
        "axis": {"format": number_format, **steps},
        "scale": {"zero": False, **scale},
    }


def log_axis(low: float, high: float, number_format: str) -> dict[str, Any]:
    """Return the scale and axis of a channel that is marked only at powers of ten."""
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    return {
        "scale": alt.Scale(type="log", domain=[low, high], nice=False),
        "axis": alt.Axis(values=[10.0**power for power in powers], format=number_format),
    }


def part_bars(mixes: Mapping[str, Sequence[float | None]], title: str) -> Any:
    """Return a stacked bar for each name, from its shares of head, mid and tail."""
    # Stacked here, since Vega's own stacking trips over names such as "constructor".
    rows = [
        {"name": name, "part": part, "share": share, "from": end - share, "to": end}
        | {"middle": end - share / 2}
        for name, mix in mixes.items()
        if (shares := [each for each in mix if each is not None])
        for part, share, end in zip(PARTS, shares, accumulate(shares), strict=True)
    ]
    base = chart_of(rows).encode(
        y=alt.Y("name:N", sort=None, title=None, scale=alt.Scale(paddingInner=0.25)),
        tooltip=["name:N", "part:N", alt.Tooltip("share:Q", format=".1%")],
    )
    quarters = alt.Axis(format="%", grid=False, values=[0, 0.25, 0.5, 0.75, 1])
    bars = base.mark_bar().encode(
        x=alt.X("from:Q", title=title, axis=quarters, scale=alt.Scale(domain=[0, 1])),
        x2="to:Q",
        color=series_color("part", PARTS, PART_COLORS),
    )
    labels = base.mark_text(fontSize=11, color=alt.expr("datum.part == 'Head' ? 'white' : 'black'"))
    fitting = alt.expr("datum.share * width > 28 ? format(datum.share, '.0%') : ''")
    labels = labels.encode(x="middle:Q", text=alt.TextValue(fitting))
    return (bars + labels).properties(height=alt.Step(30))
