"""Charts of estimates with their intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt

from offchart._report.charts import chart_of, series_color
from offchart._report.style import ACCENT, INK, MUTED, PAPER


class Estimate(NamedTuple):
    """A value, with the ends of its interval where it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class Spot(NamedTuple):
    """A named point with an interval on each axis. A beaten one is drawn hollow and grey."""

    name: str
    x: Estimate
    y: Estimate
    beaten: bool = False


def interval_chart(
    estimates: Sequence[tuple[str, Estimate]],
    title: str,
    number_format: str,
    *,
    reference: float | None = 0,
    limit: float | None = None,
) -> Any:
    """Return a row for each label: a dot at its value, on a line across its interval.

    Args:
        title: The title of the axis. `number_format` is its D3 format, such as "+.1%".
        reference: Where to draw a solid line, such as at no change.
        limit: Where to draw a dashed line, such as at a budget.
    """
    rows = [{"name": name, **estimate._asdict()} for name, estimate in estimates]
    tooltip = [alt.Tooltip(f"{key}:Q", format=number_format) for key in Estimate._fields]
    base = chart_of(rows).encode(
        y=alt.Y("name:N", sort=None, title=None), tooltip=["name:N", *tooltip]
    )
    lines = [
        chart_of([{"value": at}]).mark_rule(strokeDash=dashes).encode(x="value:Q")
        for at, dashes in ((reference, [1, 0]), (limit, [4, 3]))
        if at is not None
    ]
    return alt.layer(
        base.mark_rule(strokeWidth=2, color=INK).encode(
            x=alt.X("low:Q", **_axis(title, number_format)), x2="high:Q"
        ),
        *lines,
        base.mark_point(size=90).encode(x="value:Q"),
    ).properties(height=alt.Step(34))


def interval_scatter(
    spots: Sequence[Spot], titles: tuple[str, str], number_formats: tuple[str, str]
) -> Any:
    """Return points with an interval on each axis. `titles` and formats are those of x and y.

    Each point holds a number that the legend spells out, since names would overlap.
    """
    rows = [
        {"number": number, "name": f"{number}. {spot.name}", "beaten": spot.beaten}
        | {f"x_{key}": value for key, value in spot.x._asdict().items()}
        | {f"y_{key}": value for key, value in spot.y._asdict().items()}
        for number, spot in enumerate(spots, 1)
    ]
    tooltip = [
        alt.Tooltip(
            f"{axis}_{key}:Q",
            format=number_format,
            title=title if key == "value" else f"{title}, {key}",
        )
        for axis, title, number_format in zip("xy", titles, number_formats, strict=True)
        for key in Estimate._fields
    ]
    x, y = (_axis(*each) for each in zip(titles, number_formats, strict=True))
    colors = [MUTED if spot.beaten else ACCENT for spot in spots]
    color = series_color("name", [str(row["name"]) for row in rows], colors)
    base = chart_of(rows).encode(
        x=alt.X("x_value:Q", **x), y=alt.Y("y_value:Q", **y), tooltip=["name:N", *tooltip]
    )
    bars = base.mark_rule(strokeWidth=1.5).encode(color=color.legend(symbolType="circle"))
    inside = alt.expr(f"datum.beaten ? '{PAPER}' : '{ACCENT}'")
    outline = alt.expr(f"datum.beaten ? '{MUTED}' : '{PAPER}'")
    return alt.layer(
        bars.encode(x=alt.X("x_low:Q", **x), x2="x_high:Q"),
        bars.encode(y=alt.Y("y_low:Q", **y), y2="y_high:Q"),
        base.mark_point(size=330, fill=inside, stroke=outline, strokeWidth=1.2),
        base.mark_text(fontSize=11, fontWeight="bold", color=outline).encode(text="number:Q"),
    ).properties(height=320)


def _axis(title: str, number_format: str) -> dict[str, Any]:
    without_trailing_zeros = number_format[:-1].removesuffix("~") + "~" + number_format[-1]
    return {
        "title": title,
        "axis": alt.Axis(format=without_trailing_zeros),
        "scale": alt.Scale(zero=False, padding=16),
    }
