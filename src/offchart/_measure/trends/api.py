"""Rising items and trendsetters."""

from typing import Any

from offchart._base.errors import InputError, check_count
from offchart._base.notes import distinct
from offchart._core.arguments import LogLike, log_or_train
from offchart._core.interactions import times_of
from offchart._core.records import provenance
from offchart._inputs.api import read_interactions
from offchart._inputs.items import read_items
from offchart._measure.trends.result import Trends
from offchart._measure.trends.rising import even_cuts, rising_items, timeline
from offchart._measure.trends.trendsetters import trendsetters

_MOST_PERIODS = 100


@log_or_train
def trends(log: LogLike, *, items: Any = None, periods: int = 4, k: int = 20) -> Trends:
    """Find the items that took off, and the users who got to them early.

    Args:
        log: Interactions with times, or anything that `read_interactions` takes. A user counts
            for an item once, at the time of their first row.
        items: A table of item ids and names.
        periods: How many periods, of equally many interactions, to cut the log into.
        k: Links for each item in the network of a period.
    """
    check_count("periods", periods, least=2)
    check_count("k", k)
    if periods > _MOST_PERIODS:
        raise InputError(f"periods must be at most {_MOST_PERIODS}, not {periods}.")
    log = read_interactions(log)
    table = None if items is None else read_items(items)
    times = times_of(log)
    cuts = even_cuts(times, periods)
    if not len(cuts):
        raise InputError(
            f"Every pair in {log.source.name} starts at the same instant, so nothing can rise. "
            "Choose another column with --time-col."
        )
    notes = table.check(log.item_ids, log.source.name) if table else []
    names = table.names_for(log.item_ids) if table else log.item_ids
    history = timeline(log, times, cuts, k=k)
    rising = rising_items(log, history, names)
    if len(history.periods) < periods:
        notes.append(f"Many rows share a time, so there are {len(history.periods)} periods.")
    inputs = {"log": log.source} | ({"items": table.source} if table else {})
    return Trends(
        notes=distinct(log.notes, table.notes if table else (), notes),
        provenance=provenance(inputs, seed=None, periods=periods, k=k),
        periods=history.periods,
        rising_items=tuple(rising.values()),
        trendsetters=trendsetters(log, times, rising),
    )
