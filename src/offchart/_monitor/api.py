"""Measure what was really served, and judge an A/B test."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, get_args

import numpy as np

from offchart._base.errors import (
    InputError,
    check_choice,
    check_count,
    check_fraction,
    check_positive,
    option,
)
from offchart._base.files import PathLike
from offchart._base.notes import distinct, remark
from offchart._base.numerals import percent
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, free_name
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.inputs.api import read_interactions, read_items
from offchart._data.inputs.groups import Grouping, group_items
from offchart._data.inputs.items import ItemTable
from offchart._data.inputs.named import named_entries
from offchart._data.interactions import PopularityBy
from offchart._data.records import provenance
from offchart._evaluate.gates import Gates, Subject
from offchart._monitor.arms import describe_arms, made_comparable
from offchart._monitor.checks import sample_ratio
from offchart._monitor.experiment import compare_arms
from offchart._monitor.exposure import Exposure, catalogue_of
from offchart._monitor.metrics import RATES, SERVED_METRICS
from offchart._monitor.periods import Calendar, Every
from offchart._monitor.reading import ServedColumns, ServedLog
from offchart._monitor.result import Arm, Guarded, Monitoring
from offchart._monitor.tallies import Served
from offchart._monitor.verdict import Margin
from offchart._report.details import Details, Field, Listing
from offchart._report.outcomes import group_listing, part_field
from offchart._report.result import with_details

# One served log, or several: by their arm's name, or in a list that may hold (name, log) pairs.
ServedLike: TypeAlias = (
    TableLike | Mapping[str, TableLike] | Sequence[TableLike | tuple[str | None, TableLike]]
)

_ARMS = Subject("monitor", "arm", Arm, SERVED_METRICS, made_comparable)
_CONTROL_NAMES = "control", "baseline", "a"


def monitor(
    served: ServedLike,
    *,
    log: LogLike | None = None,
    every: Every = "day",
    zone: str = "UTC",
    arm_col: ColumnName | None = None,
    click_col: ColumnName | None = None,
    position_col: ColumnName | None = None,
    max_position: int | None = None,
    control: str | None = None,
    split: Sequence[float] | None = None,
    metric: Guarded | None = None,
    max_loss: float = 0.02,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    popularity_by: PopularityBy = "users",
    require: Sequence[str] | str = (),
    baseline: PathLike | Monitoring | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> Monitoring:
    """Measure what a recommender really served and, with two or more arms, judge the A/B test.

    Args:
        served: A table with a row for each slot that was shown: its item and, where there are
            any, its time, user, click, value and arm. Or one such table for each arm, by name.
        log: Who played or bought what. It gives the catalogue, and its head, mid and tail.
        every: The length of a period: "day", "week" or "month".
        zone: The time zone in which periods start, such as "Asia/Tokyo".
        arm_col: The column of arms. Like the next two, it is needed only where the headings do
            not settle it.
        click_col: The column that says whether a slot was clicked.
        position_col: The column of each slot's place in its list.
        max_position: Count only the slots whose position is at most this.
        control: The arm to put first, and so to compare the others with.
        split: The planned sizes of the arms, in their order, such as (90, 10). Equal by default.
        metric: What the verdict guards: "click_rate" (the default, given clicks) or "value".
        max_loss: The share of that metric that an arm may lose and still ship.
        items: A table of item ids and names.
        by: A column of that table, such as the artist, whose groups get their shares of slots.
        popularity_by: Whether the log's long tail counts distinct "users" or the summed "value".
        require: Rules such as "evenness>=baseline-5%", whose outcomes are `requirements`.
        baseline: An earlier result of this function, or its JSON file.
        seed: Of the random cuts to equal numbers of slots, and of their intervals.
        reading: How to read the served tables: their user, item, time and value columns.

    Returns:
        The figures of each arm and period, and each arm's comparison with the first.

    Example:
        >>> result = oc.monitor("served.csv", log="train.csv", every="week")
        >>> result.comparisons[0].evenness.low > 0
        True
    """
    _check_settings(seed, max_loss, max_position, metric, split)
    gates, tallies = Gates(_ARMS, require, baseline), Served(Calendar(every, zone))
    interactions = None if log is None else read_interactions(log)
    table = None if items is None else read_items(items)
    columns = ServedColumns(arm_col, click_col, position_col, max_position)
    sources, notes = _read_all(served, reading or Reading(), columns, tallies)
    names = _in_order(list(tallies.arms), control, may_guess=len(sources) == 1)
    notes += gates.check_names(names)

    catalogue = catalogue_of(tallies, interactions, popularity_by)
    ids = catalogue.popularity.ids
    grouping = None if by is None else group_items(table, by, ids)
    notes += catalogue.notes + ([*table.notes, *table.check(ids, "the catalogue")] if table else [])
    exposures = [Exposure(name, tallies.arms[name], catalogue, seed) for name in names]
    margin = Margin(_guarded(metric, exposures), max_loss)
    arms, equal_slots = describe_arms(exposures, tallies.calendar, grouping, seed)
    checks = sample_ratio(arms, split)
    comparisons = [compare_arms(exposures[0], each, margin, checks, seed) for each in exposures[1:]]

    sources |= {"log": interactions.source} if interactions else {}
    sources |= ({"items": table.source} if table else {}) | gates.sources
    settings = {"every": every, "zone": zone, "max_position": max_position, "max_loss": max_loss}
    result = Monitoring(
        notes=distinct(
            notes,
            grouping.notes if grouping else (),
            _notes_on(arms, exposures, has_baseline=bool(gates.sources)),
            (check.text for comparison in comparisons for check in comparison.checks),
        ),
        provenance=provenance(
            sources, seed=seed, **settings, split=split and [*map(float, split)], by=by
        ),
        every=every,
        equal_slots=equal_slots,
        metric=margin.metric,
        max_loss=max_loss,
        by=grouping.column if grouping else None,
        arms=tuple(arms),
        comparisons=tuple(comparisons),
        requirements=gates.requirements(arms),
        moves=gates.moves(arms),
    )
    return with_details(result, _details(exposures, table, grouping))


def _check_settings(
    seed: int,
    max_loss: float,
    max_position: int | None,
    metric: str | None,
    split: Sequence[float] | None,
) -> None:
    check_count("seed", seed, least=0)
    check_fraction("max_loss", max_loss)
    if max_position is not None:
        check_count("max_position", max_position, least=0)
    if metric is not None:
        check_choice("metric", metric, RATES)
    for share in split or ():
        check_positive("split", share)


def _read_all(
    served: ServedLike, reading: Reading, columns: ServedColumns, tallies: Served
) -> tuple[dict[str, Source], list[str]]:
    """Count every table. Return their sources by role, and the notes on reading them."""
    entries = named_entries(served)
    if not entries:
        raise InputError("Give at least one log of what was served.")
    logs = [ServedLog(each, reading, columns, is_one_arm=bool(name)) for name, each in entries]
    sources: dict[str, Source] = {}
    for (name, source), log in zip(entries, logs, strict=True):
        file = Path(source).name.partition(".")[0] if isinstance(source, str | os.PathLike) else ""
        own_name = free_name(file.strip("*?") or "served", tallies.arms)
        for slots in log.batches():
            tallies.add(slots, name or ("" if slots.arms else own_name))
        role = "served" if len(entries) == 1 else f"served {name or own_name}"
        sources[free_name(role, sources)] = log.table.source
    for arm in tallies.arms.values():
        arm.finish()
    return sources, [note for log in logs for note in log.notes]


def _in_order(names: list[str], control: str | None, *, may_guess: bool) -> list[str]:
    """Put the control first. In a single table, the order of rows says little about which it is."""
    if control is not None:
        check_choice("control", control, names)
    elif may_guess:
        control = next((name for name in names if name.lower() in _CONTROL_NAMES), None)
    return sorted(names, key=lambda name: name != control)


def _guarded(metric: Guarded | None, exposures: Sequence[Exposure]) -> Guarded | None:
    """Return the metric that was asked for or, by default, the first that every arm has."""
    logged: list[Guarded] = [
        each
        for each in get_args(Guarded)
        if all(RATES[each] in exposure.tally.amounts for exposure in exposures)
    ]
    if metric is not None and metric not in logged:
        column = option("value_col" if metric == "value" else "click_col")
        raise InputError(f"To guard {metric}, every arm needs its column. Name it with {column}.")
    return metric or next(iter(logged), None)


def _notes_on(arms: list[Arm], exposures: list[Exposure], *, has_baseline: bool) -> list[str]:
    notes: list[str] = []
    for arm, exposure in zip(arms, exposures, strict=True):
        anonymous = exposure.tally.anonymous_slots if arm.users else 0
        remarks = {
            f"{percent(arm.unknown_share)} of the slots hold ids that the log does not have. They "
            "count in no part of the long tail, nor in evenness.": arm.unknown_share,
            f"{counted(anonymous, 'slot')} with no user count as independent.": anonymous,
            "no time column was found, so there are no periods. "
            f"{option('time_col')} names one.": not arm.periods,
            "no click column was found, so the click rate is undefined. "
            f"{option('click_col')} names one.": arm.click_rate is None,
            "evenness is undefined without two items and a slot of one.": arm.evenness is None,
            "no slot went to the tail, so its rates are undefined.": not arm.tail_share,
        }
        notes += [remark(text, arm.name) for text, applies in remarks.items() if applies]
    if len(arms) > 2:
        notes.append(
            f"Each of the {len(arms) - 1} comparisons has its own 95% intervals, so the chance "
            "that one of them misleads is higher than 5%."
        )
    if has_baseline:
        notes.append("Evenness and coverage are compared with the baseline at equal size.")
    return notes


def _details(
    exposures: list[Exposure], table: ItemTable | None, grouping: Grouping | None
) -> Details:
    catalogue = exposures[0].catalogue
    ids = catalogue.popularity.ids
    fields = [
        Field(
            f"{amount}_{arm.name}",
            f"{amount.capitalize()}: {arm.name}",
            np.rint(catalogue.laid_over(arm.by_item(amount))).astype(np.int64),
        )
        for amount in ("slots", "clicks")
        for arm in exposures
        if amount in arm.tally.amounts
    ]
    names = table.names_for(ids) if table else None
    items = Listing("item", ids, [*fields, part_field(catalogue.popularity.parts)], names)
    return Details(items, group_listing(grouping, fields) if grouping else None)
