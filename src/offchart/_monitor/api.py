"""Measure what was really served, and judge an A/B test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, get_args

import numpy as np

from offchart._base.errors import (
    InputError,
    check_choice,
    check_count,
    check_positive,
    option,
    share_of,
)
from offchart._base.files import PathLike
from offchart._base.notes import distinct, remark, warning
from offchart._base.reading import Reading, for_side_table
from offchart._base.words import counted, percent, sample
from offchart._data.arguments import ColumnName, LogLike, TableLike
from offchart._data.ids import Ids
from offchart._data.inputs.api import named_entries, read_interactions, read_items
from offchart._data.inputs.groups import Grouping, group_items
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import Interactions, PopularityBy
from offchart._data.records import provenance
from offchart._evaluate.gates import Gates, GateScope
from offchart._evaluate.intervals.sequential import PLANNED_USERS
from offchart._evaluate.sizing import StoppingRule
from offchart._launch.releases import LaunchLike, read_releases
from offchart._monitor.arms import describe_arms, made_comparable
from offchart._monitor.columns import ServedColumns
from offchart._monitor.experiment import (
    Design,
    comparable_users,
    compare_arms,
    control_among,
    sample_ratio,
    unknown_control,
)
from offchart._monitor.exposure import Exposure, catalogue_of
from offchart._monitor.files import ServedFiles, reading_of_log
from offchart._monitor.joining import seconds_in
from offchart._monitor.periods import Calendar, Every, as_date
from offchart._monitor.result import RATES, SERVED_METRICS, Guarded, Monitoring, ServedArm
from offchart._monitor.surfaces import launches_shown, networks_shown
from offchart._monitor.tallies import Totals, tally_arms, tally_stretches
from offchart._monitor.verdict import Margin, best_arm
from offchart._ranking.allowed import IdsLike, read_ids
from offchart._report.details import Details, Field, Listing
from offchart._report.outcomes import group_listing, part_field

# One served log, or several: by their arm's name, or in a list that may hold (name, log) pairs.
ServedLike: TypeAlias = (
    TableLike | Mapping[str, TableLike] | Sequence[TableLike | tuple[str | None, TableLike]]
)

_ARMS = GateScope(Monitoring, "arm", ServedArm, SERVED_METRICS, made_comparable)
_MOST_UNREMARKED = 0.05  # of the slots, with an unknown item or no user


def monitor(
    served: ServedLike,
    *,
    log: LogLike | None = None,
    catalog: IdsLike | None = None,
    launch: LaunchLike | None = None,
    launch_slots: int | None = None,
    clicks: TableLike | None = None,
    purchases: TableLike | None = None,
    within: str = "7d",
    every: Every = "day",
    zone: str = "UTC",
    arm_col: ColumnName | None = None,
    click_col: ColumnName | None = None,
    position_col: ColumnName | None = None,
    count_col: ColumnName | None = None,
    event_col: ColumnName | None = None,
    source_col: ColumnName | None = None,
    max_position: int | None = None,
    control: str | None = None,
    split: Sequence[float] | None = None,
    metric: Guarded | None = None,
    max_loss: float | str = 0.02,
    planned_users: int | None = None,
    items: TableLike | None = None,
    by: ColumnName | None = None,
    popularity_by: PopularityBy = "users",
    require: Sequence[str] | str = (),
    baseline: PathLike | Monitoring | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> Monitoring:
    """Measure what a recommender really served and, with two or more arms, judge the A/B test.

    The intervals and the verdict hold at every look, so a running test may be read every day.

    Args:
        served: A table of what was shown, with a row for each slot, event or request: its items
            and, where there are any, its time, user, clicks, value and arm. Or one such table for
            each arm, by name.
        log: Who played or bought what. It gives the catalogue with its head, mid and tail, and
            each user's activity before the test.
        catalog: The items that may be shown. Those that the log lacks are new, and in the tail.
        launch: The new items that are being launched, as `recommend` takes them.
        launch_slots: The slots that were promised to each, where `launch` does not say.
        clicks: A table with a row for each click, and its request id or its user and item.
        purchases: Likewise, with a row for each purchase and perhaps its value.
        within: How long after a slot its user's click or purchase of its item counts, as "24h".
        every: The length of a period: "day", "week" or "month".
        zone: The time zone in which periods start, such as "Asia/Tokyo".
        arm_col: The column of arms. Like the next four, it is needed only where the headings do
            not settle it.
        click_col: The column that says whether a slot was clicked, or which id was.
        position_col: The column of each slot's place in its list.
        count_col: The column of the number of slots that a row stands for.
        event_col: The column that says whether a row is an impression, a click or a purchase.
        source_col: For "similar items", the column of the item on whose page a slot was.
        max_position: Count only the slots whose position is at most this.
        control: The arm to compare the others with, where the names do not say.
        split: The planned sizes of the arms, the control first, such as (90, 10). Equal by default.
        metric: "click_rate" or "value": the only outcome that must be shown to keep the margin.
            By default every logged outcome must.
        max_loss: The margin: the share of an outcome per user that an arm may lose and still ship.
        planned_users: The users of each arm at which the intervals are tightest. Choose it before
            the test starts, and keep it.
        items: A table of item ids and names.
        by: A column of that table, such as the artist, whose groups get their shares of slots.
        popularity_by: Whether the log's long tail counts distinct "users" or the summed "value".
        require: Rules such as "evenness>=baseline-5%", whose outcomes are `requirements`.
        baseline: An earlier result of this function, or its JSON file.
        seed: Of the random cuts to equal numbers of slots, and of their intervals.
        reading: How to read the log and the served tables. A heading applies to those that have it.

    Returns:
        The figures of each arm and period, and each arm's comparison with the control.

    Example:
        >>> result = oc.monitor("served.csv", log="train.csv", every="week")
        >>> result.comparisons[0].evenness.low > 0
        True
    """
    max_loss, seconds = share_of("max_loss", max_loss), seconds_in(within)
    _check_settings(seed, max_position, planned_users, metric, split)
    gates, calendar = Gates(_ARMS, require, baseline), Calendar(every, zone)
    named: dict[str, Any] = {"event_col": event_col, "source_col": source_col}
    reading = replace(reading or Reading(), **{k: v for k, v in named.items() if v is not None})
    of_log, headings = reading_of_log(log, reading)
    columns = ServedColumns(arm_col, click_col, position_col, count_col, max_position, headings)
    files = ServedFiles(
        named_entries(served), {"clicks": clicks, "purchases": purchases}, reading, columns
    )
    interactions = None if log is None else _read_log(log, of_log, reading, files)
    table = None if items is None else read_items(items, reading=for_side_table(reading))
    listed, sources = None, {}
    if catalog is not None:
        listed, sources["catalog"] = read_ids(catalog, "the catalogue", for_side_table(reading))
    releases = None if launch is None else read_releases(launch, launch_slots, reading)
    sources |= {"launch": releases.source} if releases else {}

    with files.rows(within=seconds) as rows:
        tallies = tally_arms(rows(), files.outcomes, calendar)
        numbers = files.arms_in_order(tallies)
        first = control_among(list(numbers), control, files.arm_heading)
        names = sorted(numbers, key=lambda name: name != first)
        notes = [*files.notes, *gates.check_names(names)]
        shown, new = Ids(files.numbering.items), releases.item_ids if releases else None
        catalogue = catalogue_of(shown, tallies.values(), interactions, listed, new, popularity_by)
        exposures = [
            Exposure(
                name,
                tallies[numbers[name]],
                files.outcomes_of(numbers[name]),
                catalogue,
                calendar,
                seed,
            )
            for name in names
        ]

        def recount(cuts: Sequence[int]) -> list[list[Totals]]:
            found = tally_stretches(rows(), files.outcomes, calendar, cuts)
            return [found[numbers[name]] for name in names]

        compared = comparable_users(exposures, interactions, recount)

    outcomes = [name for name in files.outcomes if all(name in each.outcomes for each in exposures)]
    margin = Margin(_leading_metric(metric, outcomes), max_loss, is_chosen=metric is not None)
    planned = PLANNED_USERS if planned_users is None else 2 * planned_users
    rule = StoppingRule(max(len(names) - 1, 1) * (1 + max(len(outcomes), 1)), planned)
    design = Design(outcomes, margin, rule, catalogue.in_tail, seed)
    checks = [] if first or files.arm_heading is None else [unknown_control(names)]
    checks += sample_ratio(exposures, split, compared.cuts)
    users = compared.users
    comparisons = [
        compare_arms(
            (exposures[0], each), users and [users[0], users[at]], design, calendar, checks
        )
        for at, each in enumerate(exposures[1:], 1)
    ]
    grouping = None if by is None else group_items(table, by, catalogue.ids)
    arms, equal_slots = describe_arms(exposures, calendar, grouping, seed)
    networks, network_notes = networks_shown(exposures, shown, table, seed)
    requirements = gates.requirements(arms)

    sources = files.sources | sources | ({"log": interactions.source} if interactions else {})
    sources |= ({"items": table.source} if table else {}) | gates.sources
    settings = {"every": every, "zone": zone, "max_position": max_position, "max_loss": max_loss}
    settings |= {
        "control": control,
        "metric": metric,
        "planned_users": planned_users,
        "within": within,
    }
    return Monitoring(
        notes=distinct(
            (warning(check.text) for comparison in comparisons for check in comparison.checks),
            compared.notes,
            notes,
            interactions.notes if interactions else (),
            catalogue.notes,
            (*table.notes, *table.check(catalogue.ids, "the catalogue")) if table else (),
            grouping.notes if grouping else (),
            _notes_on(arms, exposures, outcomes),
            network_notes,
            releases.notes if releases else (),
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
        requirements=requirements,
        moves=gates.moves(arms),
        best=best_arm(comparisons, {each.name for each in requirements if not each.met}),
        extreme_users=compared.extreme_users,
        split_changes=tuple(map(as_date, compared.cuts)),
        networks=networks,
        launches=launches_shown(exposures, shown, releases) if releases else (),
        details=_details(exposures, table, grouping),
    )


def _check_settings(
    seed: int,
    max_position: int | None,
    planned_users: int | None,
    metric: str | None,
    split: Sequence[float] | None,
) -> None:
    check_count("seed", seed, least=0)
    if max_position is not None:
        check_count("max_position", max_position, least=0)
    if planned_users is not None:
        check_count("planned_users", planned_users)
    if metric is not None:
        check_choice("metric", metric, RATES)
    for share in split or ():
        check_positive("split", share)


def _read_log(log: LogLike, own: Reading, reading: Reading, files: ServedFiles) -> Interactions:
    """A column's number is its place in the served log. This log gets it only if it needs it."""
    if isinstance(log, Interactions):
        return log
    own = own if files.has_events else replace(own, events=reading.events)
    try:
        return read_interactions(log, reading=own)
    except InputError:
        if (own.user_col, own.item_col) == (reading.user_col, reading.item_col):
            raise
    return read_interactions(
        log, reading=replace(own, user_col=reading.user_col, item_col=reading.item_col)
    )


def _leading_metric(metric: Guarded | None, outcomes: Sequence[str]) -> Guarded | None:
    """Return the metric that was asked for or, by default, the first that every arm has."""
    logged: list[Guarded] = [each for each in get_args(Guarded) if RATES[each] in outcomes]
    if metric is not None and metric not in logged:
        column = option("value_col" if metric == "value" else "click_col")
        raise InputError(f"To guard {metric}, every arm needs its column. Name it with {column}.")
    return metric or next(iter(logged), None)


def _notes_on(
    arms: Sequence[ServedArm], exposures: Sequence[Exposure], outcomes: Sequence[str]
) -> Iterator[str]:
    for arm, exposure in zip(arms, exposures, strict=True):
        if arm.unknown_share:
            text = (
                f"{percent(arm.unknown_share)} of the slots hold ids outside the catalogue, which "
                f"are in no part of the long tail. List new items in {option('catalog')}."
            )
            yield (warning if arm.unknown_share > _MOST_UNREMARKED else remark)(text, arm.name)
        if exposure.users is not None and exposure.anonymous:
            text = f"comparisons leave out {counted(exposure.anonymous, 'slot')} with no user."
            yield (warning if exposure.anonymous > _MOST_UNREMARKED * arm.slots else remark)(
                text, arm.name
            )
        if own := sorted({*exposure.outcomes} - {*outcomes}):
            yield warning(
                f"not every arm logs {sample(own, 9)}, so the verdict does not guard it.", arm.name
            )
        remarks = {
            f"no time column was found. {option('time_col')} names one.": not arm.periods,
            f"no click column was found. {option('click_col')} names one.": arm.click_rate is None,
            "evenness is undefined without two items and a slot of one.": arm.evenness is None,
            "no slot went to the tail, so its rates are undefined.": not arm.tail_share,
        }
        yield from (remark(text, arm.name) for text, applies in remarks.items() if applies)


def _details(
    exposures: list[Exposure], table: ItemTable | None, grouping: Grouping | None
) -> Details:
    catalogue = exposures[0].catalogue
    ids = catalogue.ids
    fields = [
        Field(
            f"{amount}_{arm.name}",
            f"{amount.capitalize()}: {arm.name}",
            np.rint(catalogue.laid_over(arm.by_item(amount))).astype(np.int64),
        )
        for amount in ("slots", "clicks")
        for arm in exposures
        if amount in ("slots", *arm.outcomes)
    ]
    names = table.names_for(ids) if table else None
    items = Listing("item", ids, [*fields, part_field(catalogue.parts)], names)
    return Details(items, group_listing(grouping, fields) if grouping else None, item_table=table)
