"""Charts over time."""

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
) -> Any:
    """Return a line for each name, in a band where its estimates have intervals.

    Args:
        marks: The names and dates to draw a ring around.
        rules: The heights of a solid and then a dashed line.
        names: All names in the order of their colours, where this chart has only some of them.
    """
    rows = [
        {"name": name, "start": start.isoformat(), "marked": (name, start) in marks}
        | estimate._asdict()
        for name, estimates in series.items()
        for start, estimate in estimates.items()
    ]
    starts = sorted({row["start"] for row in rows})
    has_bands = any(row["low"] is not None for row in rows)
    color = series_color("name", names or list(series)).legend(values=list(series))
    tooltip = [
        "name:N",
        alt.Tooltip("start:N", title="period"),
        *(
            alt.Tooltip(f"{key}:Q", format=number_format)
            for key in Estimate._fields[: 3 if has_bands else 1]
        ),
    ]
    # Both the data and the scale are in UTC, so that a date is the same in every reader's zone.
    ticks = [_milliseconds(start) for start in starts[:: 1 + len(starts) // 6]]
    x = alt.X(
        "time:T",
        title=None,
        scale=alt.Scale(type="utc", padding=12),
        axis=alt.Axis(values=ticks, format="%-d %b", grid=False, labelOverlap=True),
    )
    y = {"title": title, "axis": alt.Axis(format=f"{number_format[:-1]}~{number_format[-1]}")}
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


def _milliseconds(start: Any) -> int:
    return (date.fromisoformat(start) - date(1970, 1, 1)).days * 86_400_000
