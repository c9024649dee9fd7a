"""Requirements, and what moved since a baseline, in words and tables."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from offchart._base.words import UNDEFINED, change, counted, percent
from offchart._evaluate.gates import MOST_UNKNOWN, Move, Requirement
from offchart._evaluate.metrics import Format
from offchart._report.document import Column, Table


class Shown(Protocol):
    """How a metric is headed and written."""

    @property
    def heading(self) -> str: ...
    @property
    def format(self) -> Format: ...


def failure(requirement: Requirement) -> str:
    """Say why a requirement failed."""
    value = "undefined" if requirement.value is None else f"{requirement.value:.6g}"
    opening = f"{requirement.name} fails {requirement.rule}"
    if requirement.too_many_unknown:
        return (
            f"{opening}: over {percent(MOST_UNKNOWN, 0)} of its slots hold ids that the log does "
            "not have. Check the ids, or allow more with a rule such as 'unknown_share<30%'."
        )
    if requirement.bound is None:
        return f"{opening}: the baseline has no such figure for it."
    return f"{opening}: its value is {value}, and the bound is {requirement.bound:.6g}."


def gate_findings(
    requirements: Sequence[Requirement], moves: Sequence[Move], metrics: Mapping[str, Shown]
) -> list[str]:
    """Count the failed requirements, and name the largest move."""
    findings = []
    if failed := sum(not each.met for each in requirements):
        findings.append(
            f"Requirements failed in {failed:,} of {counted(len(requirements), 'check')}."
        )
    if moved := _largest_first(moves, metrics):
        most, shown = moved[0], metrics[moved[0].metric]
        findings.append(
            f"The largest move since the baseline is in {most.name}: {shown.heading} went from "
            f"{shown.format.write(most.before)} to {shown.format.write(most.after)}."
        )
    elif moves:
        findings.append("Nothing has moved since the baseline.")
    return findings


def requirement_tables(requirements: Sequence[Requirement], heading: str) -> list[Table]:
    """Return the table of requirements, if there are any. `heading` says what a row is."""
    columns = [Column(heading, numeric=False), Column("Rule", numeric=False)]
    columns += [Column("Value"), Column("Bound"), Column("Outcome", numeric=False)]
    rows = [
        [each.name, each.rule, _figure(each.value), _figure(each.bound), _outcome(each)]
        for each in requirements
    ]
    return [Table("Requirements", columns, rows)] if rows else []


def move_tables(
    moves: Sequence[Move], metrics: Mapping[str, Shown], heading: str, most: int | None = None
) -> list[Table]:
    """Return the table of what moved since the baseline, largest first, if anything did."""
    columns = [Column(heading, numeric=False), Column("Metric", numeric=False)]
    columns += [Column("Baseline"), Column("Now"), Column("Change", "As a share of the baseline.")]
    rows = [
        [
            each.name if each.name == each.baseline else f"{each.name} (was {each.baseline})",
            metrics[each.metric].heading,
            *map(metrics[each.metric].format.write, (each.before, each.after)),
            change(each.change),
        ]
        for each in _largest_first(moves, metrics)[:most]
    ]
    return [Table("What moved since the baseline", columns, rows)] if rows else []


def _largest_first(moves: Sequence[Move], metrics: Mapping[str, Shown]) -> list[Move]:
    moved = [each for each in moves if each.before != each.after and each.metric in metrics]
    return sorted(moved, key=lambda each: -abs(1 if each.change is None else each.change))


def _figure(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.{4 if abs(value) >= 0.01 else 6}f}"


def _outcome(requirement: Requirement) -> str:
    if requirement.too_many_unknown:
        return "FAILED: unknown ids"
    return "met" if requirement.met else "FAILED"
