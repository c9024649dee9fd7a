"""The report of a listening study."""

import altair as alt

from offchart._base.words import number
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.intervals import Estimate, interval_chart
from offchart._report.style import INK
from offchart._study.result import WORDING, OutcomeTest, Position, StudyResults, outcome_names
from offchart._study.summary import (
    anova_table,
    cases_table,
    drift_in_words,
    pairs_table,
    sequential_table,
)

_ARM = alt.Y("arm:N", sort=None, title=None)


def sections(result: StudyResults) -> list[Section]:
    """Return the arms' means, the answers as the paper shows them, the order, and the tests."""
    boxes = [_boxes(result)] if result.unknown_ratings else []
    means = [_means(name, test, result) for name, test in result.tests if test.means]
    tables = [each for each in (anova_table(result), pairs_table(result)) if each.rows]
    verdict = sequential_table(result)
    method = "Each participant's answers are averaged for each arm first, and then compared."
    return [
        Section("Do the arms differ?", [method, *[verdict] * bool(verdict.rows), *means]),
        Section("The answers", [cases_table(result), *boxes]),
        *([_order(result.position)] if result.position else []),
        Section("The tests", tables, folded=True),
    ]


def _order(position: Position) -> Section:
    columns = [Column("Arm", numeric=False), Column("Mean position", "The first is 1.")]
    rows = [[each.arm, number(each.mean, 2)] for each in position.means]
    tables = [Table("When each arm came", columns, rows)] if rows else []
    return Section("Does the order matter?", [drift_in_words(position), *tables])


def _boxes(result: StudyResults) -> Figure:
    tooltip = ["arm:N", "lower_quartile:Q", "median:Q", "upper_quartile:Q"]
    rows = (box.model_dump() for box in result.unknown_ratings)
    base = chart_of(rows).encode(y=_ARM, tooltip=tooltip)
    rating = alt.X("lowest:Q", title="Rating", scale=alt.Scale(zero=False, padding=12))
    whiskers = base.mark_rule().encode(x=rating, x2="highest:Q")
    boxes = base.mark_bar(size=22).encode(
        x="lower_quartile:Q",
        x2="upper_quartile:Q",
        color=series_color("arm", result.arms).legend(None),
    )
    medians = base.mark_tick(color=INK, size=30, thickness=3).encode(x="median:Q")
    return Figure(
        "study-unknown-ratings",
        f"The spread of ratings of unknown {WORDING[result.medium].thing}s",
        "The box holds the middle half of the ratings, the mark is their median, and the line "
        "their range.",
        (whiskers + boxes + medians).properties(height=alt.Step(44)),
    )


def _means(name: str, test: OutcomeTest, result: StudyResults) -> Figure:
    estimates = [(each.arm, Estimate(each.mean, each.low, each.high)) for each in test.means]
    axis = ("Share", ".1%") if name == "unknown_share" else ("Rating", ".2f")
    return Figure(
        f"study-{name.replace('_', '-')}",
        outcome_names(result.medium)[name],
        "The mean over participants, with its 95% interval. Arms whose intervals overlap may "
        "still differ: see the test of each pair.",
        interval_chart(estimates, *axis, reference=None),
    )
