"""The report of a listening study."""

from typing import Any

import altair as alt

from offchart._prove.study.result import Comparison, StudyResults
from offchart._prove.study.summary import OUTCOMES, anova_table, cases_table, pairs_table
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Figure, Section
from offchart._report.style import INK

_ARM = alt.Y("arm:N", sort=None, title=None)


def sections(result: StudyResults) -> list[Section]:
    """Return the answers as the paper shows them, and then the tests."""
    boxes = [_boxes(result)] if result.unknown_ratings else []
    means = [_means(name, test, result) for name, test in result.tests if test.means]
    tables = [each for each in (anova_table(result), pairs_table(result)) if each.rows]
    method = "Each participant's answers are averaged for each arm first, and then compared."
    return [
        Section("The answers", [cases_table(result), *boxes]),
        Section("Do the arms differ?", [method, *means, *tables]),
    ]


def _color(result: StudyResults) -> Any:
    return series_color("arm", result.arms).legend(None)


def _boxes(result: StudyResults) -> Figure:
    base = chart_of(box.model_dump() for box in result.unknown_ratings).encode(y=_ARM)
    rating = alt.X("lowest:Q", title="Rating", scale=alt.Scale(zero=False, padding=12))
    whiskers = base.mark_rule().encode(x=rating, x2="highest:Q")
    boxes = base.mark_bar(size=22).encode(
        x="lower_quartile:Q", x2="upper_quartile:Q", color=_color(result)
    )
    medians = base.mark_tick(color=INK, size=30, thickness=3).encode(x="median:Q")
    return Figure(
        "study-unknown-ratings",
        "Ratings of unknown songs",
        "The box holds the middle half of the ratings, the mark is their median, and the line "
        "their range.",
        (whiskers + boxes + medians).properties(height=alt.Step(44)),
    )


def _means(name: str, test: Comparison, result: StudyResults) -> Figure:
    base = chart_of(mean.model_dump() for mean in test.means).encode(y=_ARM, color=_color(result))
    axis = alt.Axis(format="%" if name == "unknown_share" else ".2f")
    mean = alt.X("mean:Q", title=None, axis=axis, scale=alt.Scale(zero=False, padding=12))
    points = base.mark_point(size=90).encode(x=mean, tooltip=alt.Tooltip("mean:Q", format=".3f"))
    intervals = base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q")
    return Figure(
        f"study-{name.replace('_', '-')}",
        OUTCOMES[name],
        "The mean over participants, with its 95% interval. Arms whose intervals overlap may "
        "still differ: see the test of each pair.",
        (points + intervals).properties(height=alt.Step(36)),
    )
