"""A sweep in words, tables and charts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt

from offchart._base.words import counted, number, percent
from offchart._evaluate.records import Setting
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Brief, Figure, Section, Summary
from offchart._report.outcomes import MAIN, metric_table, metric_tooltips
from offchart._report.style import INK
from offchart._sweep.result import PLAIN, Sweep


def summary(result: Sweep) -> Summary:
    settings, widest = result.frontier, result.frontier[result.most_even]
    rows = [(each.fix or PLAIN, each) for each in settings]
    table = metric_table("Settings, with the most even marked", "Fix", rows)
    finding = (
        f"{widest.name} was measured under {counted(len(settings), 'setting')}. "
        f"The most even is {_called(widest)}, at {number(widest.evenness)}."
    )
    tables = [replace(table, marked=[result.most_even])]
    return Summary([finding], tables, brief=_brief(result, widest), title="Sweep of fixes")


def _called(setting: Setting) -> str:
    return setting.fix or "the one with no fix"


def _brief(result: Sweep, widest: Setting) -> Brief:
    if result.leak:
        verdict = f'"{widest.name}" has seen the test data, so the costs shown here are not real.'
        return Brief(verdict, "bad", remedy="Train it on the training log alone, and try again.")
    # The plain lists are the reference, or else the setting that is nearest to them.
    base = min(result.frontier, key=lambda s: (s.fix is not None, s.evenness or 0, s.fix or ""))
    if widest.evenness == base.evenness:
        return Brief(f"No setting spreads recommendations more evenly than {_called(base)}.")
    cost = "Without test data, the cost in accuracy is unknown."
    if base.precision is not None and widest.precision is not None:
        cost = (
            f"Precision goes from {percent(base.precision, 2)} to {percent(widest.precision, 2)}."
        )
    return Brief(
        f"The most even setting, {_called(widest)}, shows {counted(widest.covered_items, 'item')}.",
        extent=f"In the lists of the same {counted(base.users, 'user')}, {_called(base)} shows "
        f"{base.covered_items:,}.",
        remedy="The most even setting may cost too much. To find the best one within a budget, "
        "and check it on other users, run offchart tune.",
        cost=cost,
    )


_AXES = {"evenness": "Evenness", "epc": "Novelty (EPC)", "precision": "Precision"}


def sections(result: Sweep) -> list[Section]:
    figures = trade_off_figures(result.frontier)
    return [Section("What each setting buys", [*figures, *summary(result).tables])]


def trade_off_figures(settings: Sequence[Setting]) -> list[Figure]:
    """Return Figure 2 of Vargas & Castells (2014) or, with no test data, novelty by evenness."""
    name = settings[0].name
    if settings[0].precision is None:
        caption = (
            "The ring is the first setting. Without test data, the cost in accuracy is unknown."
        )
        chart = _curves(settings, "evenness", "epc")
        return [Figure(f"trade-off-{name}", f"Evenness and novelty of {name}", caption, chart)]
    return [
        Figure(
            f"trade-off-{key}-{name}",
            f"Precision against {goal} of {name}",
            "The curves start at the ring. Up and to the right is better.",
            _curves(settings, key, "precision"),
        )
        for key, goal in (("evenness", "evenness"), ("epc", "novelty"))
    ]


def _curves(settings: Sequence[Setting], across: str, up: str) -> Any:
    keys = [key for key in MAIN if getattr(settings[0], key) is not None]
    rows: list[dict[str, Any]] = [
        each.model_dump(include={*MAIN})
        | {"fix": each.fix or PLAIN, "family": (each.fix or PLAIN).partition(":")[0], "step": step}
        for step, each in enumerate(settings)
    ]
    position = {
        "x": alt.X(f"{across}:Q", title=_AXES[across], scale=alt.Scale(zero=across != "epc")),
        "y": alt.Y(f"{up}:Q", title=_AXES[up], scale=alt.Scale(zero=up != "epc", nice=True)),
    }
    curves = (
        chart_of(rows)
        .mark_line(point=True)
        .encode(
            color=series_color("family", list(dict.fromkeys(row["family"] for row in rows))),
            order="step:Q",
            tooltip=["fix:N", *metric_tooltips(keys)],
            **position,
        )
    )
    start = chart_of(rows[:1]).mark_point(filled=False, size=170, color=INK, strokeWidth=1.5)
    return start.encode(**position) + curves
