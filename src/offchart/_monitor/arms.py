"""Each arm's figures, over the whole log and period by period."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from offchart._data.inputs.groups import Grouping
from offchart._engine.blocks import map_threads
from offchart._evaluate.exposure import evenness
from offchart._evaluate.intervals.permutation import spread_at
from offchart._monitor.changes import real_changes
from offchart._monitor.exposure import Exposure
from offchart._monitor.periods import NO_DAY, Calendar, as_date
from offchart._monitor.result import ServedArm, ServedPeriod, Thinned

_GROUPS_IN_A_PERIOD = 6
_FEWEST_THINNED_SLOTS = 20


def describe_arms(
    exposures: Sequence[Exposure], calendar: Calendar, grouping: Grouping | None, seed: int
) -> tuple[list[ServedArm], int | None]:
    """Return the arms, and the number of slots at which their periods are compared."""
    whole = [_whole_periods(exposure, calendar) for exposure in exposures]
    sizes = [
        len(exposure.shown(start).items)
        for exposure, starts in zip(exposures, whole, strict=True)
        for start in starts or exposure.starts
    ]
    equal_slots = min(filter(None, sizes), default=None)
    pooled = sum(each.catalogue.laid_over(each.by_item("slots")) for each in exposures)
    leading = list(_group_shares(grouping, np.asarray(pooled), 1))[:_GROUPS_IN_A_PERIOD]
    changes = map_threads(
        lambda at: real_changes(exposures[at], whole[at], seed),
        range(len(exposures)),
        label="Looking for changes",
    )
    arms = []
    for exposure, starts, found in zip(exposures, whole, list(changes), strict=True):
        figures = exposure.figures()
        slots = exposure.catalogue.laid_over(exposure.by_item("slots"))
        periods = tuple(_periods(exposure, starts, equal_slots or 0, grouping, leading))
        arms.append(
            ServedArm(
                **figures.model_dump(),
                name=exposure.name,
                catalog_items=len(slots),
                users=exposure.user_count or None,
                days=len({*+exposure.tally.days} - {NO_DAY}) or None,
                new_items=sum(each.new_items or 0 for each in periods) if periods[1:] else None,
                group_evenness=evenness(grouping.totals(slots)) if grouping else None,
                group_shares=_group_shares(grouping, slots, figures.slots),
                periods=periods,
                changes=found,
                thinned=tuple(_thinned(slots, seed)),
            )
        )
    return arms, equal_slots


def made_comparable(arm: ServedArm, baseline: ServedArm) -> tuple[ServedArm, ServedArm]:
    """Return an arm and its baseline, with evenness and coverage that can be compared.

    Both are taken at the slots of the smaller. With no log, a catalogue is only what was shown, so
    showing fewer items could look more even: both are then taken over the larger catalogue.
    """
    pair = arm, baseline
    if all(each.thinned for each in pair):
        slots = min(each.thinned[0].slots for each in pair)
        pair = _cut_down(arm, slots), _cut_down(baseline, slots)
    if any(each.unknown_share is None for each in pair):
        own, theirs = (each.catalog_items for each in pair)
        pair = _widened(pair[0], own, max(own, theirs)), _widened(pair[1], theirs, max(own, theirs))
    return pair


def _cut_down(arm: ServedArm, slots: int) -> ServedArm:
    points = arm.thinned[::-1]
    sizes = np.log([each.slots for each in points])
    figures = {
        key: float(np.interp(np.log(slots), sizes, [getattr(each, key) for each in points]))
        for key in ("evenness", "catalog_coverage")
    }
    return arm.model_copy(update=figures)


def _widened(arm: ServedArm, items: int, wider: int) -> ServedArm:
    """Return an arm's figures with more items, never shown, in its catalogue."""
    if items == wider:
        return arm
    figures = {
        "evenness": (arm.evenness or 0) * (items - 1) / (wider - 1),
        "catalog_coverage": arm.catalog_coverage * items / wider,
    }
    return arm.model_copy(update=figures)


def _whole_periods(exposure: Exposure, calendar: Calendar) -> list[int]:
    """Return the periods that the log covers fully, and that have half the usual slots or more."""
    if not exposure.starts:
        return []
    slots = np.array([exposure.by_item("slots", [start]).sum() for start in exposure.starts])
    span = min(exposure.days), max(exposure.days)
    with_busy_day = np.isin(exposure.starts, calendar.starts(np.array([*exposure.days])))
    is_busy = with_busy_day & (slots >= np.median(slots[with_busy_day]) / 2)
    return [
        start
        for start, busy in zip(exposure.starts, is_busy, strict=True)
        if busy and calendar.is_covered(start, *span)
    ]


def _periods(
    exposure: Exposure,
    whole: list[int],
    equal_slots: int,
    grouping: Grouping | None,
    leading_groups: list[str],
) -> Iterator[ServedPeriod]:
    catalogue = exposure.catalogue
    seen = np.zeros(len(catalogue.places), bool)
    for start in exposure.starts:
        figures, served = exposure.figures([start]), exposure.by_item("slots", [start])
        new = (served > 0) & ~seen
        is_first = not seen.any()
        seen |= new
        equal = spread_at(exposure.shown(start), equal_slots, catalogue.in_tail)
        shares = _group_shares(grouping, catalogue.laid_over(served), figures.slots)
        yield ServedPeriod(
            **figures.model_dump(),
            start=as_date(start),
            partial=start not in whole,
            new_items=None if is_first else int(np.count_nonzero(new)),
            new_share=None if is_first else served[new].sum() / figures.slots,
            equal_evenness=equal.get("evenness"),
            equal_coverage=equal.get("catalog_coverage"),
            group_shares={group: shares[group] for group in leading_groups},
        )


def _group_shares(
    grouping: Grouping | None, slots: NDArray[np.float64], all_slots: int
) -> dict[str, float]:
    """Return each group's share of the slots, largest first."""
    if grouping is None:
        return {}
    shares = grouping.totals(slots) / all_slots
    order = np.argsort(-shares, kind="stable")
    return dict(zip(grouping.ids[order], shares[order].tolist(), strict=True))


def _thinned(slots: NDArray[np.float64], seed: int) -> Iterator[Thinned]:
    """Yield the figures of all slots, then of a random 70% of those, and so on."""
    generator, counts = np.random.default_rng(seed), slots.astype(np.int64)
    while counts.sum() >= _FEWEST_THINNED_SLOTS and (even := evenness(counts)) is not None:
        coverage = np.count_nonzero(counts) / len(counts)
        yield Thinned(slots=int(counts.sum()), evenness=even, catalog_coverage=coverage)
        counts = generator.binomial(counts, 0.7)
