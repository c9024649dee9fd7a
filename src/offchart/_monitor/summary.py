"""A served log in words and tables."""

from collections.abc import Callable, Iterator, Sequence

from offchart._base.words import UNDEFINED, change, count, counted, interval, number, percent
from offchart._evaluate.intervals.independent import Difference
from offchart._launch.result import launch_finding
from offchart._monitor.periods import day_in_words
from offchart._monitor.result import (
    SERVED_METRICS,
    ArmComparison,
    Monitoring,
    ServedArm,
    ServedFigures,
    Shift,
    in_a_sentence,
)
from offchart._network.summary import network_findings, network_table
from offchart._report.document import Assessment, Brief, Column, Highlight, Summary, Table, Tone
from offchart._report.gates import gate_findings, move_tables, requirement_tables

COMPARED = "click_rate", "value", "evenness", "catalog_coverage", "tail_share"
_MAIN = "slots", "users", "evenness", "catalog_coverage", "tail_share", "click_rate", "value"
_ROWS_SHOWN = 8
_TONES: dict[str, Tone] = {"ship": "good", "not yet": "neutral", "do not ship": "bad"}
_TERMS = {
    "arm": "One of the recommenders in an A/B test, with the users who were given it.",
    "margin": "The largest loss, in clicks or in value, that you accept for a wider spread.",
}


def summary(result: Monitoring) -> Summary:
    findings = [*_findings(result), *network_findings(result.networks)]
    findings += [launch_finding(result.launches)] if result.launches else []
    findings += gate_findings(result.requirements, result.moves, SERVED_METRICS)
    tables = [
        figure_table("Arms", "Arm", [(arm.name, arm) for arm in result.arms], _MAIN),
        *map(comparison_table, result.comparisons),
        *([network_table(result.networks)] if result.networks else []),
        *change_tables(result, _ROWS_SHOWN),
        *requirement_tables(result.requirements, "Arm"),
        *move_tables(result.moves, SERVED_METRICS, "Arm", _ROWS_SHOWN),
    ]
    if result.comparisons:
        leading = min(
            result.comparisons,
            key=lambda each: (
                each.name != result.best,
                [*_TONES].index(each.verdict.decision),
                each.name,
            ),
        )
        highlights, brief = _highlights(result, leading), _brief(result, leading)
    else:
        highlights, brief = _arm_highlights(result.arms[0]), _arm_brief(result, result.arms[0])
    return Summary(findings, tables, highlights, brief, _TERMS, title="What was served")


def guarded(result: Monitoring, comparison: ArmComparison) -> dict[str, Difference]:
    """Return the outcomes per user by name or, where there are none, the leading rate."""
    if comparison.per_user or result.metric is None:
        return {f"{each.outcome} per user": each for each in comparison.per_user}
    rate = getattr(comparison, result.metric)
    return {in_a_sentence(result.metric): rate} if rate else {}


def _headline(result: Monitoring, comparison: ArmComparison) -> str:
    """Return a verdict in a few words."""
    arm, control = f'"{comparison.name}"', f'"{comparison.control}"'
    if comparison.verdict.decision == "ship":
        is_best = comparison.name == result.best
        return (
            f"Ship {arm} in place of {control}."
            if is_best
            else f"Hold {arm} back, though it beats {control}."
        )
    if comparison.verdict.decision == "do not ship":
        return f"Do not ship {arm}: keep {control}."
    if any(check.spoils for check in comparison.checks):
        return f"No verdict on {arm} against {control}."
    return f"Not yet: the test of {arm} against {control} is not settled."


def _brief(result: Monitoring, comparison: ArmComparison) -> Brief:
    verdict, outcomes = comparison.verdict, guarded(result, comparison)
    tone, advice = _TONES[verdict.decision], verdict.advice
    spread = _spread(result, comparison)
    gains = [_outcome(comparison, name, each) for name, each in outcomes.items() if each.low > 0]
    losses = [_cost(comparison, name, each) for name, each in outcomes.items() if each.low <= 0]
    if tone == "bad":  # the reader is told how bad it is, so a benefit has no place here
        is_less_even = comparison.evenness is not None and comparison.evenness.high < 0
        extent, cost = (spread, " ".join(losses)) if is_less_even else (" ".join(losses), "")
    else:
        extent, cost = " ".join([spread, *gains]).strip(), " ".join(losses)
    if verdict.decision == "ship" and comparison.name != result.best:
        advice = f'Meet the requirements before you ship "{comparison.name}".'
    others = [each for each in result.comparisons if each is not comparison]
    assessments = [_assessment(result, each) for each in others]
    return Brief(
        _headline(result, comparison), tone, verdict.reason, extent, advice, cost, assessments
    )


def _assessment(result: Monitoring, comparison: ArmComparison) -> Assessment:
    """Word an arm that does not lead. Its failing is no bad news while another arm may ship."""
    control, decision = f'"{comparison.control}"', comparison.verdict.decision
    texts = {
        "ship": f"also beats {control}"
        + (f', but "{result.best}" is better.' if result.best else "."),
        "not yet": f"is not yet settled against {control}.",
        "do not ship": f"should not replace {control}.",
    }
    if any(each.name == comparison.name and not each.met for each in result.requirements):
        texts["ship"] = f"beats {control}, but fails a requirement."
    return Assessment(comparison.name, texts[decision], "good" if result.best else "neutral")


def _spread(result: Monitoring, comparison: ArmComparison) -> str:
    arm, control = f'"{comparison.name}"', f'"{comparison.control}"'
    evenness, coverage = comparison.evenness, comparison.catalog_coverage
    if not (evenness and coverage):
        return ""
    text = f"The evenness of {arm} is {_against(evenness, 0)} that of {control}"
    text += ", which may be chance." if evenness.low <= 0 <= evenness.high else "."
    items = result.arms[0].catalog_items
    if (its := count(coverage.after * items)) != (theirs := count(coverage.before * items)):
        slots = counted(comparison.equal_slots or 0, "slot")
        text += f" In {slots}, {arm} shows {its} different items and {control} {theirs}."
    return text


def _against(found: Difference, digits: int) -> str:
    """Return "3.1% higher than"."""
    if not found.difference:
        return "the same as"
    size = "" if found.change is None else f"{percent(abs(found.change), digits)} "
    return f"{size}{'higher' if found.difference > 0 else 'lower'} than"


def _outcome(comparison: ArmComparison, name: str, found: Difference) -> str:
    arm, control = f'"{comparison.name}"', f'"{comparison.control}"'
    text = f"In {name}, {arm} is {_against(found, 1)} {control}"
    return text + ("." if found.change_low is None else f" (likely {_relative_interval(found)}).")


def _cost(comparison: ArmComparison, name: str, found: Difference) -> str:
    if found.difference < 0:
        return _outcome(comparison, name, found)
    most = "" if found.change_low is None else f"up to {percent(-found.change_low)} "
    arm, control = f'"{comparison.name}"', f'"{comparison.control}"'
    return f"No loss shows in {name}, but {arm} may still be {most}lower than {control}."


def _highlights(result: Monitoring, comparison: ArmComparison) -> list[Highlight]:
    spread = {in_a_sentence(key): getattr(comparison, key) for key in ("evenness", "tail_share")}
    return [
        Highlight(change(found.change), f"{name}, against {comparison.control}", comparison.name)
        for name, found in (guarded(result, comparison) | spread).items()
        if found and found.change is not None
    ][:4]


def _arm_brief(result: Monitoring, arm: ServedArm) -> Brief:
    extent = (
        f"{counted(arm.slots, 'slot')} went to {count(arm.covered_items)} of the "
        f"{counted(arm.catalog_items, 'item')}, and {percent(arm.head_share, 0)} to the head."
    )
    if arm.changes:
        verdict = f"What was served changed on {day_in_words(arm.changes[-1].start)}."
        remedy = "Look for what was released, retrained or promoted at that time."
        return Brief(verdict, "caution", _shift(arm.changes[-1]), extent, remedy)
    whole = sum(not each.partial for each in arm.periods)
    if whole < 2:
        return Brief(
            f"{percent(arm.catalog_coverage, 0)} of the catalogue was shown.", extent=extent
        )
    return Brief(f"No real change shows over {counted(whole, result.every)}.", extent=extent)


def _arm_highlights(arm: ServedArm) -> list[Highlight]:
    return [
        Highlight(SERVED_METRICS[key].format.write(value), in_a_sentence(key), arm.name)
        for key in ("evenness", "catalog_coverage", "tail_share", "click_rate")
        if (value := getattr(arm, key)) is not None
    ]


def _findings(result: Monitoring) -> Iterator[str]:
    if len(result.comparisons) > 1:
        for each in result.comparisons:
            yield f"{each.verdict.reason} {each.verdict.advice}"
    for arm in result.arms:
        if arm.changes:
            changes, last = counted(len(arm.changes), "real change"), arm.changes[-1]
            yield f"{arm.name} has {changes} over time. The latest: {_shift(last)}"


def _shift(shift: Shift) -> str:
    write = SERVED_METRICS[shift.metric].format.write
    return (
        f"{in_a_sentence(shift.metric).capitalize()} went from {write(shift.before)} on "
        f"{day_in_words(shift.since)} to {write(shift.after)} on {day_in_words(shift.start)}."
    )


def figure_table(
    title: str, heading: str, rows: Sequence[tuple[str, ServedFigures]], keys: Sequence[str]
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
    """Return an arm beside the control. Differences that chance does not explain are marked."""
    looks = "It holds however often you look" if comparison.sequential else "It is for one look"
    columns = [Column("Metric", numeric=False), Column(comparison.control), Column(comparison.name)]
    columns += [
        Column("Change", "The difference, as a share of the control's figure."),
        Column("95% interval", f"Where the true change likely lies. {looks}. Bold rows exclude 0."),
    ]
    found: list[tuple[str, Callable[[float], str], Difference]] = [
        (f"{each.outcome} per user", number, each) for each in comparison.per_user
    ]
    found += [
        (in_a_sentence(key), SERVED_METRICS[key].format.write, each)
        for key in COMPARED
        if (each := getattr(comparison, key))
    ]
    rows = [
        [
            name.capitalize(),
            write(each.before),
            write(each.after),
            change(each.change),
            _interval(each),
        ]
        for name, write, each in found
    ]
    title = f"{comparison.name} against {comparison.control}"
    if comparison.equal_slots:
        title += f", with exposure compared on {counted(comparison.equal_slots, 'slot')} each"
    marked = [at for at, (_, _, each) in enumerate(found) if each.low > 0 or each.high < 0]
    return Table(title, columns, rows, marked)


def change_tables(result: Monitoring, most: int | None = None) -> list[Table]:
    """Return the table of the latest real changes, if there are any."""
    columns = [Column(heading, numeric=False) for heading in ("Period", "Arm", "Metric", "Since")]
    columns += [Column("From"), Column("To")]
    changes = [(arm.name, each) for arm in result.arms for each in arm.changes]
    rows = [
        [
            day_in_words(each.start),
            name,
            in_a_sentence(each.metric).capitalize(),
            day_in_words(each.since),
            *map(SERVED_METRICS[each.metric].format.write, (each.before, each.after)),
        ]
        for name, each in sorted(changes, key=lambda pair: pair[1].start, reverse=True)[:most]
    ]
    return [Table("Real changes, latest first", columns, rows)] if rows else []


def _relative_interval(difference: Difference) -> str:
    if difference.change_low is None:
        return UNDEFINED
    return f"{change(difference.change_low)} to {change(difference.change_high)}"


def _interval(difference: Difference) -> str:
    """Return the interval of the change or, where that has none, of the difference."""
    if difference.change_low is not None:
        return _relative_interval(difference)
    return f"{interval(difference.low, difference.high, 4)}, as a difference"
