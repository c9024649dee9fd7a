"""The charts of a sweep."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from offchart._evaluate.records import Setting
from offchart._report.charts import chart_of, series_color
from offchart._report.document import Figure, Section
from offchart._report.outcomes import MAIN, metric_tooltips
from offchart._report.style import INK
from offchart._sweep.result import PLAIN, Sweep
from offchart._sweep.summary import summary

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
