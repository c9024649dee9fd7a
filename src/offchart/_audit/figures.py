"""The charts of an audit's report. One that shows a single recommender has its name."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import altair as alt

from offchart._audit.comparison import Choice
from offchart._audit.k_range import NeighborhoodSize
from offchart._audit.recommender import AuditedRecommender, ExposureShare, Extremes
from offchart._audit.result import Audit
from offchart._evaluate.metrics import METRICS
from offchart._report.charts import chart_of, log_axis, part_bars, series_color
from offchart._report.document import Figure
from offchart._report.intervals import Estimate, Spot, interval_scatter
from offchart._report.outcomes import metric_tooltips
from offchart._report.style import ACCENT, FAINT, INK, MUTED, SERIES

_LOG = "The log itself"
_QUIET_COLORS = {"popular": MUTED, "random": FAINT}
_KNN = [f"{of} kNN{form}" for of in ("User", "Item") for form in ("", ", inverted")]


def accuracy_against_bias(choice: Choice) -> Figure:
    # Random lists are so even that they would press the real contenders into a corner.
    shown = [each for each in choice.points if each.name != "random" or len(choice.points) < 3]
    left_out = " Random lists are left out." * (len(shown) < len(choice.points))
    spots = [
        Spot(
            each.name,
            Estimate(each.evenness, *each.evenness_interval),
            Estimate(each.precision, *each.precision_interval),
            beaten=bool(each.dominated_by),
        )
        for each in shown
    ]
    return Figure(
        "accuracy-against-bias",
        "Accuracy against bias",
        "Up is more accurate, and right is less biased. The bars are 95% intervals. A hollow point "
        "is dominated: another is clearly better one way, and as good the other." + left_out,
        interval_scatter(spots, ("Evenness", "Precision"), (".3f", ".3f")),
    )


def head_mid_tail(result: Audit) -> Figure:
    """Return the head, mid and tail shares of the log and of each recommender's slots."""
    tail = result.long_tail
    mixes: dict[str, Any] = {_LOG: (tail.head_share, tail.mid_share, tail.tail_share)}
    for each in result.recommenders:
        mixes[each.name] = each.head_share, each.mid_share, each.tail_share
    return Figure(
        "head-mid-tail",
        "Slots that go to head, mid and tail",
        "More head than in the log means that the recommender amplifies hits.",
        part_bars(mixes, "Share of slots"),
    )


def lorenz(result: Audit) -> Figure:
    """Return the Lorenz curves, drawn from the top down on a log axis, where they differ."""
    tail = result.long_tail
    curves = {
        _LOG: ([rank / tail.items for rank in tail.curve.ranks], tail.curve.cumulative_shares)
    }
    for each in result.recommenders:
        curves[each.name] = list(each.lorenz.item_shares), each.lorenz.slot_shares
    rows = [
        {"name": name, "items": items, "share": share}
        for name, curve in curves.items()
        for items, share in zip(*curve, strict=True)
    ]
    series = cycle(SERIES)
    colors = [INK, *(_QUIET_COLORS.get(each.name) or next(series) for each in result.recommenders)]
    axis = log_axis(min(1 / tail.items, 0.5), 1, "~%")
    base = chart_of(rows).encode(
        x=alt.X("items:Q", title="Share of the catalogue, most shown first", **axis),
        y=alt.Y("share:Q", title="Share of slots", axis=alt.Axis(format="%")),
        color=series_color("name", list(curves), colors),
    )
    dashed = alt.expr(f"datum.name == '{_LOG}' ? [5, 3] : [1, 0]")
    shares = [alt.Tooltip(f"{field}:Q", format=".2%") for field in ("items", "share")]
    hover = base.mark_point(opacity=0, size=200).encode(tooltip=["name:N", *shares])
    return Figure(
        "lorenz",
        "How slots pile up on a few items",
        "Lorenz curves: the share of slots that the most shown items take. Right is more even.",
        (base.mark_line(strokeDash=dashed) + hover).properties(height=300),
    )


def widest_gaps(extremes: Extremes, model: str, label: str, noun: str) -> list[Figure]:
    """Return the most over- and under-exposed, where `label` is "items" or such as "by artist"."""
    sides = {"over": extremes.over_exposed, "under": extremes.under_exposed}
    return [
        Figure(
            f"{side}-exposed-{label}-{model}",
            f"Most {side}-exposed {label} under {model}",
            f"Shown {'more' if side == 'over' else 'less'} than their popularity explains.",
            _exposed_chart(exposed, noun),
        )
        for side, exposed in sides.items()
        if exposed
    ]


def _exposed_chart(exposed: Sequence[ExposureShare], noun: str) -> Any:
    """Return, for each item or group, a line from its share of popularity to its share of slots."""
    labels = f"Share of {noun}", "Share of slots"
    rows = [
        {"place": place, "name": each.name, "id": each.id, "measure": label, "share": share}
        for place, each in enumerate(exposed)
        for label, share in zip(labels, (each.popularity_share, each.slot_share), strict=True)
    ]
    # Names can repeat, so the axis is keyed by place and looks each label up.
    names = alt.param(name="names", value=[each.name for each in exposed])
    base = chart_of(rows).encode(
        x=alt.X("share:Q", title=None, axis=alt.Axis(format="~%")),
        y=alt.Y(
            "place:O",
            title=None,
            axis=alt.Axis(
                labelExpr="names[datum.value]",
                ticks=False,
                domain=False,
                labelColor=INK,
                labelPadding=10,
            ),
        ),
    )
    dots = base.mark_point(size=80).encode(
        color=series_color("measure", labels, [FAINT, ACCENT]),
        tooltip=["name:N", "id:N", "measure:N", alt.Tooltip("share:Q", format=".2%")],
    )
    lines = base.mark_line(color=FAINT, strokeWidth=1.5).encode(detail="place:O")
    return (lines + dots).add_params(names).properties(height=alt.Step(24))


def user_mix(recommender: AuditedRecommender) -> Figure:
    """Return each group's own mix above that of its lists."""
    mixes = {
        f"{group.group.capitalize()}: {label}": (mix.head, mix.mid, mix.tail)
        for group in recommender.user_groups
        for label, mix in (("own items", group.own), ("lists", group.listed))
        if mix
    }
    return Figure(
        f"user-mix-{recommender.name}",
        f"What users have, and what {recommender.name} shows them",
        "Lists that follow a group's taste look like its own items.",
        part_bars(mixes, "Share of items"),
    )


def over_k(sizes: Sequence[NeighborhoodSize], key: str) -> Figure:
    """Return one metric of the four kNN models over the range of K."""
    rows = [
        {
            "model": _KNN[2 * (each.of == "items") + each.inverted],
            "K": each.k,
            key: getattr(each, key),
        }
        for each in sizes
    ]
    ks = sorted({each.k for each in sizes})
    axis = alt.Axis(format="~%") if key == "user_coverage" else alt.Axis()
    chart = (
        chart_of(rows)
        .mark_line(point=True)
        .encode(
            x=alt.X(
                "K:Q",
                title="Neighbours (K)",
                scale=alt.Scale(type="log", nice=False),
                axis=alt.Axis(values=ks, format="~s", labelOverlap=False, tickCount=20),
            ),
            y=alt.Y(f"{key}:Q", title=METRICS[key].heading, scale=alt.Scale(zero=False), axis=axis),
            color=series_color("model", _KNN),
            tooltip=["model:N", "K:Q", *metric_tooltips([key])],
        )
    )
    title = f"{METRICS[key].heading} of kNN by K"
    return Figure(f"k-{key}", title, METRICS[key].meaning, chart.properties(height=200))
