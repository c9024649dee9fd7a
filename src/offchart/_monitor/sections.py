"""The report of a served log."""

from collections.abc import Iterator

from offchart._base.words import count, percent
from offchart._evaluate.intervals.independent import Difference
from offchart._launch.result import launch_sections
from offchart._monitor.charts import over_time
from offchart._monitor.periods import day_in_words
from offchart._monitor.result import SERVED_METRICS, Monitoring, ServedArm, in_a_sentence
from offchart._monitor.summary import change_tables, comparison_table, figure_table, guarded
from offchart._network.sections import network_sections
from offchart._report.charts import part_bars
from offchart._report.document import Column, Figure, Section, Table
from offchart._report.gates import move_tables, requirement_tables
from offchart._report.intervals import Estimate, interval_chart

_GROUPS_SHOWN = 25
_SPREAD = (
    "slots",
    "users",
    "evenness",
    "catalog_coverage",
    "unknown_share",
    "cold_share",
    "new_items",
)
_EARNINGS = "click_rate", "tail_click_rate", "value", "tail_value"
_FEWER_SLOTS = "One period has fewer slots, so its effect can differ from that of the whole test."
_WEARS_OFF = "An early lift can wear off."
_DOING_WELL = "An item is doing well if its click rate beats that of other slots beyond chance."
_METHOD = (
    "Evenness and coverage grow with the number of slots, so the larger of two sides is cut down, "
    "by whole users, to the slots of the smaller. Their standard errors come from permuting the "
    "users between the sides. Those of clicks and value are a jackknife over users.",
    "Where the log has users' activity before the test, the figures per user are adjusted for it, "
    "which narrows their intervals.",
    "A period is marked as a real change if it differs from the first period since the last mark "
    "by over 5%, and by more than chance explains among so many comparisons.",
)


def sections(result: Monitoring) -> list[Section]:
    gates = requirement_tables(result.requirements, "Arm")
    gates += move_tables(result.moves, SERVED_METRICS, "Arm")
    timeline = list(_timeline(result))
    changed = {each.metric for arm in result.arms for each in arm.changes}
    main = [each for each in timeline if each.name in {"evenness", result.metric, *changed}]
    more = [each for each in timeline if each.name not in {"evenness", result.metric, *changed}]
    found = [
        Section("Requirements and baseline", gates),
        Section("The A/B test", list(_experiment(result))),
        *launch_sections(result.launches, *[_DOING_WELL] * any(x.clicks for x in result.launches)),
        Section("Over time", [*main, *change_tables(result)]),
        Section("Where the slots went", list(_exposure(result))),
        *(network_sections(result.networks) if result.networks else ()),
        Section(f"By {result.by}", list(_groups(result))),
        Section("More over time", more, folded=True),
        Section("Every period", [_periods(arm) for arm in result.arms if arm.periods], folded=True),
        Section("Method", _METHOD, folded=True),
    ]
    return [section for section in found if section.parts]


def _experiment(result: Monitoring) -> Iterator[str | Table | Figure]:
    yield from map(comparison_table, result.comparisons)
    if not result.comparisons:
        return
    axis, margin = f"Change against {result.arms[0].name}", " The dashed line is the margin."
    totals: dict[str, list[tuple[str, Estimate]]] = {}
    for each in result.comparisons:
        for name, found in (guarded(result, each) | {"evenness": each.evenness}).items():
            if found and found.change is not None:
                estimate = Estimate(found.change, found.change_low, found.change_high)
                totals.setdefault(name, []).append((each.name, estimate))
    looks = ", which holds at every look" * all(each.sequential for each in result.comparisons)
    for name, estimates in totals.items():
        limit = None if name == "evenness" else -result.max_loss
        caption = (
            f"Over the whole test, with its 95% interval{looks}.{margin * (limit is not None)}"
        )
        chart = interval_chart(estimates, axis, "+.1%", limit=limit)
        yield Figure(f"effect-{name.replace(' ', '_')}", f"The effect on {name}", caption, chart)
    for key in filter(None, (result.metric, "evenness")):
        series = {
            each.name: {p.start: e for p in each.periods if (e := _change(getattr(p, key)))}
            for each in result.comparisons
        }
        if any(len(each) > 1 for each in series.values()):
            rules = [0] if key == "evenness" else [0, -result.max_loss]
            chart = over_time(
                series, axis, "+.1%", rules=rules, names=[arm.name for arm in result.arms]
            )
            hint = _FEWER_SLOTS if key == "evenness" else _WEARS_OFF + margin
            caption = f"{hint} The band is each period's own 95% interval."
            title = f"The effect on {in_a_sentence(key)}, {result.every} by {result.every}"
            yield Figure(f"effect-{key}-over-time", title, caption, chart)


def _change(found: Difference | None) -> Estimate | None:
    """Return a period's difference as a share of the control's figure in that period."""
    if found is None or found.change is None:
        return None
    # The ratio's own interval has no end where a period has few clicks, and could not be drawn.
    low, high = found.low / abs(found.before), found.high / abs(found.before)
    return Estimate(
        found.change, max(low, -1) if min(found.before, found.after) >= 0 else low, high
    )


def _timeline(result: Monitoring) -> Iterator[Figure]:
    equal = f"At {count(result.equal_slots)} slots of each arm and {result.every}."
    # The field of a period, the metric that gives its format and its marks, and the caption.
    drawn = [
        ("equal_evenness", "evenness", equal),
        ("equal_coverage", "catalog_coverage", equal),
        *((key, key, SERVED_METRICS[key].meaning) for key in ("tail_share", "click_rate", "value")),
        ("tail_click_rate", "tail_click_rate", "Clicks for each slot that went to the tail."),
        ("new_items", "new_items", "Items that the arm had not shown before."),
        ("slots", "slots", SERVED_METRICS["slots"].meaning),
    ]
    for field, key, caption in drawn:
        series = {
            arm.name: {
                period.start: Estimate(value)
                for period in arm.periods
                if (value := getattr(period, field)) is not None
            }
            for arm in result.arms
        }
        if any(len(each) > 1 for each in series.values()):
            marks = {(a.name, c.start) for a in result.arms for c in a.changes if c.metric == key}
            title = in_a_sentence(key).capitalize()
            chart = over_time(series, title, SERVED_METRICS[key].format.in_charts, marks=marks)
            yield Figure(key, title, caption + " A ring marks a real change." * bool(marks), chart)


def _exposure(result: Monitoring) -> Iterator[str | Table | Figure]:
    rows = [(arm.name, arm) for arm in result.arms]
    mixes = {arm.name: (arm.head_share, arm.mid_share, arm.tail_share) for arm in result.arms}
    caption = "Any gap at the right is the share of ids that are not in the catalogue."
    caption = caption if any(arm.unknown_share for arm in result.arms) else "Over the whole log."
    yield Figure("parts", "Head, mid and tail", caption, part_bars(mixes, "Share of slots"))
    yield figure_table("All slots of each arm", "Arm", rows, (*_SPREAD, "group_evenness"))
    earnings = figure_table("What the slots earned", "Arm", rows, _EARNINGS)
    if len(earnings.columns) > 1:
        yield earnings


def _groups(result: Monitoring) -> Iterator[Table | Figure]:
    if result.by is None:
        return
    shares = (p.group_shares.values() for arm in result.arms for p in arm.periods)
    top = max(map(max, shares), default=None)
    for arm in result.arms:
        if len(arm.periods) > 1:
            series = {
                group: {each.start: Estimate(each.group_shares[group]) for each in arm.periods}
                for group in arm.periods[0].group_shares
            }
            chart = over_time(series, "Share of slots", ".1%", top=top)
            yield Figure("groups", f"Shares in {arm.name}", "The groups shown most.", chart)
    largest = sorted(
        result.arms[0].group_shares,
        key=lambda group: -max(arm.group_shares[group] for arm in result.arms),
    )
    columns = [Column(result.by, numeric=False), *(Column(arm.name) for arm in result.arms)]
    rows = [
        [group, *(percent(arm.group_shares[group]) for arm in result.arms)]
        for group in largest[:_GROUPS_SHOWN]
    ]
    yield Table("The largest shares of slots", columns, rows)


def _periods(arm: ServedArm) -> Table:
    rows = [(day_in_words(each.start) + " (part)" * each.partial, each) for each in arm.periods]
    keys = *_SPREAD, "head_share", "mid_share", "tail_share", *_EARNINGS
    return figure_table(f"{arm.name}: all slots of each period", "Period", rows, keys)
