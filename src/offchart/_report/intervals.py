"""Charts of estimates with their intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np

from offchart._report.charts import chart_of
from offchart._report.style import ACCENT, INK, MUTED, PAPER

# All in pixels. A number may stand at a corner of its point, near or further off.
_SCATTER_HEIGHT, _SMALLEST_PLOT, _ROOM_FOR_NUMBER = 320, 230, 14
_OFFSETS = np.array([(x * far, y * far) for far in (11, 22, 33) for y in (-1, 1) for x in (1, -1)])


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

    Each point has a number that the legend spells out, since names would overlap.
    """
    rows = [
        {"number": number, "name": f"{number}. {spot.name}", "dx": dx, "dy": dy}
        | {f"x_{key}": value for key, value in spot.x._asdict().items()}
        | {f"y_{key}": value for key, value in spot.y._asdict().items()}
        for number, (spot, (dx, dy)) in enumerate(
            zip(spots, _number_offsets(spots), strict=True), 1
        )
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
    names = [str(row["name"]) for row in rows]
    outlines = alt.Scale(domain=names, range=[MUTED if each.beaten else ACCENT for each in spots])
    insides = alt.Scale(domain=names, range=[PAPER if each.beaten else ACCENT for each in spots])
    base = chart_of(rows).encode(
        x=alt.X("x_value:Q", **x), y=alt.Y("y_value:Q", **y), tooltip=["name:N", *tooltip]
    )
    bars = base.mark_rule(strokeWidth=1.5)
    points = base.mark_point(size=60, strokeWidth=1.5).encode(
        stroke=alt.Stroke("name:N", scale=outlines), fill=alt.Fill("name:N", scale=insides)
    )
    numbers = base.mark_text(fontWeight="bold", dx=alt.expr("datum.dx"), dy=alt.expr("datum.dy"))
    return alt.layer(
        bars.encode(x=alt.X("x_low:Q", **x), x2="x_high:Q"),
        bars.encode(y=alt.Y("y_low:Q", **y), y2="y_high:Q"),
        points,
        numbers.encode(text="number:Q"),
    ).properties(height=_SCATTER_HEIGHT)


def _number_offsets(spots: Sequence[Spot]) -> list[tuple[float, float]]:
    """Return where each point's number goes: the nearest place that is clear even on a phone."""
    values = np.array([(spot.x.value, -spot.y.value) for spot in spots], float).reshape(-1, 2)
    spans = values.max(axis=0, initial=-np.inf) - values.min(axis=0, initial=np.inf)
    pixels = values / np.where(spans > 0, spans, 1) * _SMALLEST_PLOT
    taken, offsets = pixels, []
    for point in pixels:
        room = np.linalg.norm(point + _OFFSETS[:, None] - taken, axis=2).min(axis=1)
        offset = _OFFSETS[np.minimum(room, _ROOM_FOR_NUMBER).argmax()]
        taken = np.vstack([taken, point + offset])
        offsets.append((float(offset[0]), float(offset[1])))
    return offsets


def _axis(title: str, number_format: str) -> dict[str, Any]:
    without_trailing_zeros = number_format[:-1].removesuffix("~") + "~" + number_format[-1]
    return {
        "title": title,
        "axis": alt.Axis(format=without_trailing_zeros),
        "scale": alt.Scale(zero=False, padding=16),
    }
