"""Charts over time."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any

import altair as alt

from offchart._report.charts import chart_of, series_color
from offchart._report.intervals import Estimate
from offchart._report.style import INK

_MOST_DOTS = 40


def over_time(
    series: Mapping[str, Mapping[date, Estimate]],
    title: str,
    number_format: str,
    *,
    marks: Collection[tuple[str, date]] = (),
    rules: Sequence[float] = (),
    names: Sequence[str] = (),
    top: float | None = None,
) -> Any:
    """Return a line for each name, in a band where its estimates have intervals.

    Args:
        marks: The names and dates to draw a ring around.
        rules: The heights of a solid and then a dashed line.
        names: All names in the order of their colours, where this chart has only some of them.
        top: The highest value to make room for, so that charts side by side share a scale.
    """
    rows = [
        {"name": name, "start": start.isoformat(), "marked": (name, start) in marks}
        | estimate._asdict()
        for name, estimates in series.items()
        for start, estimate in estimates.items()
    ]
    starts = sorted({start for estimates in series.values() for start in estimates})
    has_bands = any(row["low"] is not None for row in rows)
    color = series_color("name", names or list(series)).legend(values=list(series), symbolOpacity=1)
    tooltip = [
        "name:N",
        alt.Tooltip("start:N", title="period"),
        *(
            alt.Tooltip(f"{key}:Q", format=number_format)
            for key in Estimate._fields[: 3 if has_bands else 1]
        ),
    ]
    # Both the data and the scale are in UTC, so that a date is the same in every reader's zone.
    ticks = [
        alt.DateTime(year=day.year, month=day.month, date=day.day, utc=True)
        for day in starts[:: 1 + len(starts) // 6]
    ]
    layout = "%-d %b" if (starts[-1] - starts[0]).days < 300 else "%b %Y"
    x = alt.X(
        "time:T",
        title=None,
        scale=alt.Scale(type="utc", padding=12),
        axis=alt.Axis(values=ticks, format=layout, grid=False, labelOverlap=True),
    )
    # With no precision given, the axis shows as many digits as its ticks need.
    axis_format = ",f" if number_format == "," else re.sub(r"\.\d", "", number_format)
    y: dict[str, Any] = {"title": title, "axis": alt.Axis(format=axis_format)}
    if top is not None:
        y["scale"] = alt.Scale(domain=[0, top], nice=True)
    base = (
        chart_of(rows)
        .transform_calculate(time="toDate(datum.start)")
        .encode(x=x, y=alt.Y("value:Q", **y), color=color, tooltip=tooltip)
    )
    layers = [base.mark_line(point=len(starts) <= _MOST_DOTS)]
    if has_bands:
        band = base.mark_area(opacity=0.16) if len(starts) > 1 else base.mark_rule()
        layers.insert(0, band.encode(y=alt.Y("low:Q", **y), y2="high:Q"))
    for height, dashes in zip(rules, ([1, 0], [4, 3]), strict=False):
        rule = chart_of([{"value": height}]).mark_rule(strokeDash=dashes)
        layers.append(rule.encode(y=alt.Y("value:Q", **y)))
    if marks:
        rings = base.mark_point(size=220, filled=False, strokeWidth=1.5)
        layers.append(rings.transform_filter("datum.marked").encode(color=alt.value(INK)))
    return alt.layer(*layers)
