"""Rising items and trendsetters."""

from offchart._base.errors import InputError, check_count, option
from offchart._base.notes import warning
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike, TableLike
from offchart._data.dataset import read_data
from offchart._data.interactions import times_of
from offchart._data.records import provenance
from offchart._report.details import Details, Field, Listing
from offchart._trends.result import Trends
from offchart._trends.rising import Timeline, even_cuts, rising_items, timeline
from offchart._trends.trendsetters import trendsetters

_MOST_PERIODS = 100


def trends(
    log: LogLike,
    *,
    items: TableLike | None = None,
    periods: int = 4,
    k: int = 20,
    reading: Reading | None = None,
) -> Trends:
    """Find the items that took off, and the users who got to them early.

    Args:
        log: Interactions with times, or anything that `read_interactions` takes. A user counts
            for an item once, at the time of their first row.
        items: A table of item ids and names.
        periods: How many periods, of equally many interactions, to cut the log into.
        k: Links for each item in the network of a period.
        reading: How to read the log.

    Returns:
        The periods, the rising items and the trendsetters.

    Example:
        >>> len(oc.trends("plays.csv", items="items.csv", periods=3).periods)
        3
    """
    check_count("periods", periods, least=2)
    check_count("k", k)
    if periods > _MOST_PERIODS:
        raise InputError(
            f"{option('periods').rstrip('=')} must be at most {_MOST_PERIODS}, not {periods}."
        )
    data = read_data(log, items=items, reading=reading)
    log, table = data.log, data.items
    times = times_of(log)
    cuts = even_cuts(times, periods)
    if not len(cuts):
        raise InputError(
            f"Every pair in {log.source.name} starts at the same instant, so nothing can rise. "
            f"Choose another column with {option('time_col')}."
        )
    names = table.names_for(log.item_ids) if table else log.item_ids
    history = timeline(log, times, cuts, k=k)
    rising = rising_items(log, history, names)
    notes = list(data.notes)
    if (made := len(history.periods)) < periods:
        notes.append(
            warning(f"Many rows share a time, so there are {made} periods, not {periods}.")
        )
    listing = Listing("item", log.item_ids, _fields(history), names if table else None)
    return Trends(
        notes=tuple(notes),
        provenance=provenance(data.sources, seed=None, periods=periods, k=k),
        periods=history.periods,
        rising_items=tuple(rising.values()),
        trendsetters=trendsetters(log, times, rising),
        details=Details(listing, item_table=table),
    )


def _fields(history: Timeline) -> list[Field]:
    counted = {
        "users": ("New users", history.users),
        "in_degree": ("Links to it", history.in_degrees),
    }
    return [Field("popularity", "Popularity", history.users.sum(axis=0))] + [
        Field(f"{key}_{period}", f"{heading}: period {period}", values)
        for key, (heading, by_period) in counted.items()
        for period, values in enumerate(by_period, 1)
    ]
