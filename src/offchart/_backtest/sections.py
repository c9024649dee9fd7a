"""The report of a backtest."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._backtest.replay import LEAST_GAIN_KEPT
from offchart._backtest.result import Age, Backtest, Fold
from offchart._backtest.summary import age_name, age_table, fold_table
from offchart._base.words import percent
from offchart._launch.result import launch_sections
from offchart._report.charts import chart_of
from offchart._report.document import Figure, Section
from offchart._report.intervals import Estimate, interval_chart
from offchart._run.sections import BUDGET_LINE, cost_apart, evenness_chart
from offchart._run.summary import metric_name


def sections(result: Backtest) -> list[Section]:
    """Return the dates, the ages of a policy, any launches and the method."""
    launches = launch_sections(result.launches, *cost_apart(result.folds, "launch_change"))
    figures = [
        Figure(
            "evenness-by-date",
            "Evenness at each date",
            "Higher is more even.",
            evenness_chart([(each.at, each.evenness) for each in result.folds]),
        )
    ]
    if not result.ages:
        return [Section("Date by date", [*figures, fold_table(result)]), *launches, _method(result)]
    by_date = _changes(result, [(fold.at, fold) for fold in result.folds if fold.fix])
    by_age = _changes(result, [(age_name(each, result), each) for each in result.ages])
    figures.insert(0, Figure("cost-by-date", "The cost at each date", BUDGET_LINE, by_date))
    aging = [
        Figure("cost-by-age", "The cost as a policy ages", BUDGET_LINE, by_age),
        Figure(
            "evenness-by-age",
            "The gain as a policy ages",
            "At the solid line a policy gains nothing. Older ages hold fewer policies.",
            _gains(result),
        ),
    ]
    return [
        Section("Date by date", [*figures, fold_table(result)]),
        Section("How fast a policy goes stale", [*aging, age_table(result)]),
        *launches,
        _method(result),
    ]


def _method(result: Backtest) -> Section:
    steps = [
        f"At each date, a fix was chosen from the {result.every}s before it. No row from that date "
        f"on had a part. Its lists were judged by what users picked in the next {result.every}.",
        f"Each policy was also left in place for later {result.every}s, while the recommender was "
        "retrained.",
        "A policy counts as stale from the first age at which the policies together are over the "
        f"budget, or keep less than {percent(LEAST_GAIN_KEPT, 0)} of their first gain in evenness.",
        "The log records what people did under the recommender of that time, not under these "
        "policies. Only a live test shows how they would respond.",
    ]
    return Section("How this was measured", steps, folded=True)


def _changes(result: Backtest, named: Sequence[tuple[str, Fold | Age]]) -> Any:
    estimates = [
        (name, Estimate(each.change, each.low, each.high))
        for name, each in named
        if each.change is not None
    ]
    title = f"Change in {metric_name(result.metric)}"
    return interval_chart(estimates, title, "+.1%", limit=-result.max_loss)


def _gains(result: Backtest) -> Any:
    rows = [{"age": age_name(each, result), "ratio": each.evenness_ratio} for each in result.ages]
    points = chart_of(rows).mark_point(size=90)
    no_gain = chart_of([{"ratio": 1}]).mark_rule().encode(x="ratio:Q")
    scale = alt.Scale(zero=False, padding=16)
    dots = points.encode(
        x=alt.X("ratio:Q", title="Evenness, as a multiple of no fix", scale=scale),
        y=alt.Y("age:N", sort=None, title=None),
        tooltip=["age:N", alt.Tooltip("ratio:Q", format=".2f")],
    )
    return (dots + no_gain).properties(height=alt.Step(34))
