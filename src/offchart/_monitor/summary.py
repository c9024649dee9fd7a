"""A served log in words and tables."""

from collections.abc import Iterator, Sequence
from datetime import date

from offchart._base.numerals import UNDEFINED, change, count, interval, percent
from offchart._base.words import counted
from offchart._monitor.metrics import SERVED_METRICS, in_a_sentence
from offchart._monitor.result import (
    Arm,
    ArmComparison,
    Difference,
    Figures,
    Monitoring,
    Shift,
)
from offchart._report.document import Brief, Column, Highlight, Summary, Table, Tone
from offchart._report.gates import gate_findings, move_tables, requirement_tables

TITLE = "What was served"

COMPARED = "click_rate", "value", "evenness", "catalog_coverage", "tail_share"
_MAIN = "slots", "users", "evenness", "catalog_coverage", "tail_share", "click_rate", "value"
_ROWS_SHOWN = 8
_TONES: dict[str, Tone] = {"ship": "good", "not yet": "neutral", "do not ship": "bad"}
_TERMS = {
    "arm": "One of the recommenders in an A/B test, with the users who were given it.",
    "margin": "The largest loss, in clicks or in value, that you accept for a wider spread.",
}


def summary(result: Monitoring) -> Summary:
    findings = [*_findings(result)]
    findings += gate_findings(result.requirements, result.moves, SERVED_METRICS)
    tables = [
        figure_table("Arms", "Arm", [(arm.name, arm) for arm in result.arms], _MAIN),
        *map(comparison_table, result.comparisons),
        *change_tables(result, _ROWS_SHOWN),
        *requirement_tables(result.requirements, "Arm"),
        *move_tables(result.moves, SERVED_METRICS, "Arm", _ROWS_SHOWN),
    ]
    if not result.comparisons:
        [arm] = result.arms
        return Summary(findings, tables, _arm_highlights(arm), _arm_brief(result, arm), _TERMS)
    leading = min(result.comparisons, key=lambda each: [*_TONES].index(each.verdict.decision))
    return Summary(findings, tables, _highlights(leading), _brief(result, leading), _TERMS)


def day(start: date) -> str:
    """Return "3 Apr 2024"."""
    return f"{start.day} {start:%b %Y}"


def headline(comparison: ArmComparison) -> str:
    """Return a verdict in a few words."""
    name = f'"{comparison.name}"'
    return {
        "ship": f"Ship {name}.",
        "do not ship": f"Do not ship {name}.",
        "not yet": f"Not yet: the test of {name} is not settled.",
    }[comparison.verdict.decision]


def _brief(result: Monitoring, comparison: ArmComparison) -> Brief:
    verdict, evenness, coverage = (
        comparison.verdict,
        comparison.evenness,
        comparison.catalog_coverage,
    )
    extent = cost = ""
    if evenness and coverage:
        items = result.arms[0].catalog_items
        its, theirs = count(coverage.after * items), count(coverage.before * items)
        if its != theirs:
            slots = counted(comparison.equal_slots or 0, "slot")
            extent = f"In {slots} it shows {its} different items, against {theirs}. "
        extent += f'Evenness differs by {change(evenness.change, 0)} from "{comparison.control}"'
        extent += ", which may be chance." if evenness.low <= 0 <= evenness.high else "."
    if result.metric and (guarded := getattr(comparison, result.metric)):
        write = SERVED_METRICS[result.metric].format.write
        cost = f"Its {in_a_sentence(result.metric)} is {write(guarded.after)}, against "
        cost += f"{write(guarded.before)}."
        if guarded.change_low is not None:
            cost += f" The true change is likely from {_relative_interval(guarded)}."
    tone = _TONES[verdict.decision]
    return Brief(headline(comparison), tone, verdict.reason, extent, verdict.advice, cost)


def _highlights(comparison: ArmComparison) -> list[Highlight]:
    return [
        Highlight(change(found.change), f"{in_a_sentence(key)}, against {comparison.control}")
        for key in COMPARED
        if (found := getattr(comparison, key)) and found.change is not None
    ][:4]


def _arm_brief(result: Monitoring, arm: Arm) -> Brief:
    extent = (
        f"{counted(arm.slots, 'slot')} went to {count(arm.covered_items)} of the "
        f"{counted(arm.catalog_items, 'item')}, and {percent(arm.head_share, 0)} to the head."
    )
    failed = [each.rule for each in result.requirements if not each.met]
    if failed:
        return Brief(f"What was served fails {', '.join(failed)}.", "bad", extent=extent)
    if arm.changes:
        verdict = f"What was served changed on {day(arm.changes[-1].start)}."
        remedy = "Look for what was released, retrained or promoted at that time."
        return Brief(verdict, "caution", _shift(arm.changes[-1]), extent, remedy)
    whole = sum(not each.partial for each in arm.periods)
    if whole < 2:
        return Brief(
            f"{percent(arm.catalog_coverage, 0)} of the catalogue was shown.", extent=extent
        )
    return Brief(f"No real change shows over {counted(whole, result.every)}.", extent=extent)


def _arm_highlights(arm: Arm) -> list[Highlight]:
    return [
        Highlight(SERVED_METRICS[key].format.write(value), in_a_sentence(key))
        for key in ("evenness", "catalog_coverage", "tail_share", "click_rate")
        if (value := getattr(arm, key)) is not None
    ]


def _findings(result: Monitoring) -> Iterator[str]:
    if len(result.comparisons) > 1:
        for each in result.comparisons:
            yield f"{headline(each)} {each.verdict.reason} {each.verdict.advice}"
    for arm in result.arms:
        if arm.changes:
            changes, last = counted(len(arm.changes), "real change"), arm.changes[-1]
            yield f"{arm.name} has {changes} over time. The latest: {_shift(last)}"


def _shift(shift: Shift) -> str:
    write = SERVED_METRICS[shift.metric].format.write
    return (
        f"{in_a_sentence(shift.metric).capitalize()} went from {write(shift.before)} on "
        f"{day(shift.since)} to {write(shift.after)} on {day(shift.start)}."
    )


def figure_table(
    title: str, heading: str, rows: Sequence[tuple[str, Figures]], keys: Sequence[str]
) -> Table:
    """Return a table of labelled figures, without the metrics that none of them has."""
    keys = [key for key in keys if any(getattr(each, key, None) is not None for _, each in rows)]
    columns = [Column(SERVED_METRICS[key].heading, SERVED_METRICS[key].meaning) for key in keys]
    cells = [
        [label, *(SERVED_METRICS[key].format.write(getattr(each, key)) for key in keys)]
        for label, each in rows
    ]
    return Table(title, [Column(heading, numeric=False), *columns], cells)


def comparison_table(comparison: ArmComparison) -> Table:
    """Return an arm beside the first. Differences that chance does not explain are marked."""
    columns = [Column("Metric", numeric=False), Column(comparison.control), Column(comparison.name)]
    columns += [
        Column("Change", "The difference, as a share of the first arm's figure."),
        Column("95% interval", "Where the true change likely lies. Bold rows exclude 0."),
    ]
    found = {key: each for key in COMPARED if (each := getattr(comparison, key))}
    rows = [
        [
            in_a_sentence(key).capitalize(),
            *map(SERVED_METRICS[key].format.write, (each.before, each.after)),
            change(each.change),
            _interval(key, each),
        ]
        for key, each in found.items()
    ]
    title = f"{comparison.name} against {comparison.control}"
    if comparison.equal_slots:
        title += f", with exposure compared on {counted(comparison.equal_slots, 'slot')} each"
    marked = [at for at, each in enumerate(found.values()) if each.low > 0 or each.high < 0]
    return Table(title, columns, rows, marked)


def change_tables(result: Monitoring, most: int | None = None) -> list[Table]:
    """Return the table of the latest real changes, if there are any."""
    columns = [Column(heading, numeric=False) for heading in ("Period", "Arm", "Metric", "Since")]
    columns += [Column("From"), Column("To")]
    changes = [(arm.name, each) for arm in result.arms for each in arm.changes]
    rows = [
        [
            day(each.start),
            name,
            in_a_sentence(each.metric).capitalize(),
            day(each.since),
            *map(SERVED_METRICS[each.metric].format.write, (each.before, each.after)),
        ]
        for name, each in sorted(changes, key=lambda pair: pair[1].start, reverse=True)[:most]
    ]
    return [Table("Real changes, latest first", columns, rows)] if rows else []


def _relative_interval(difference: Difference) -> str:
    if difference.change_low is None:
        return UNDEFINED
    return f"{change(difference.change_low)} to {change(difference.change_high)}"


def _interval(metric: str, difference: Difference) -> str:
    """Return the interval of the change or, where that has none, of the difference."""
    if difference.change_low is not None:
        return _relative_interval(difference)
    if metric in ("value", "evenness"):
        return f"{interval(difference.low, difference.high, 4)}, as a difference"
    return f"{interval(100 * difference.low, 100 * difference.high, 1)} points"
