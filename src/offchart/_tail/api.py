"""Fit the long-tail model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from offchart._base.notes import distinct
from offchart._base.reading import Reading, for_side_table
from offchart._data.arguments import LogLike, TableLike
from offchart._data.inputs.counts import read_counts
from offchart._data.inputs.items import read_items
from offchart._data.interactions import PopularityBy
from offchart._data.records import provenance
from offchart._evaluate.long_tail import Popularity, fit_long_tail, rank_items
from offchart._report.details import Details, Field, Listing
from offchart._report.outcomes import part_field
from offchart._tail.result import PopularItem, Tail, is_concentrated

_MOST_POPULAR = 10

# A log, an `item,count` table, a mapping from item to count, or bare counts.
CountsLike: TypeAlias = LogLike | Mapping[str, float] | Mapping[int, float] | Iterable[float]


def tail(
    source: CountsLike,
    *,
    items: TableLike | None = None,
    popularity_by: PopularityBy | None = None,
    reading: Reading | None = None,
) -> Tail:
    """Cut a catalogue into head, mid and tail, by the model of Celma & Herrera (2008).

    Args:
        source: A list of counts, an `item,count` table or a log.
        items: A table of item ids and names.
        popularity_by: What counts in a log: distinct "users", the default, or the summed "value".
        reading: How to read `source`, where its header does not settle it.

    Returns:
        The fitted model, the three parts and the most popular items.

    Example:
        >>> oc.tail({"a": 6, "b": 3, "c": 1}).long_tail.gini
        0.5
    """
    counts = read_counts(source, reading, by=popularity_by)
    table = None if items is None else read_items(items, for_side_table(reading))
    top: tuple[PopularItem, ...] = ()
    details = Details()
    if counts.ids is None:
        long_tail, notes = fit_long_tail(counts.values)
    else:
        ranked = rank_items(counts.ids, counts.values)
        long_tail, notes = ranked.long_tail, ranked.notes
        notes = [*notes, *(table.check(counts.ids, counts.source.name) if table else ())]
        names = table.names_for(counts.ids) if table else None
        top, details = most_popular(ranked, names or counts.ids), _details(ranked, names)
    sources = {"counts": counts.source} | ({"items": table.source} if table else {})
    return Tail(
        notes=distinct(counts.notes, table.notes if table else (), notes),
        provenance=provenance(sources, seed=None, popularity_by=popularity_by),
        long_tail=long_tail,
        most_popular=top,
        concentrated=is_concentrated(long_tail.observed_n50, long_tail.items),
        details=replace(details, item_table=table),
    )


def _details(ranked: Popularity, names: Sequence[str] | None) -> Details:
    fields = [
        Field("popularity", "Popularity", ranked.counts),
        part_field(ranked.parts),
    ]
    return Details(items=Listing("item", ranked.ids, fields, names))


def most_popular(popularity: Popularity, names: Sequence[str]) -> tuple[PopularItem, ...]:
    """Return the ten most popular items."""
    ids, counts, total = popularity.ids, popularity.counts, popularity.long_tail.total
    return tuple(
        PopularItem(item=ids[at], name=names[at], count=counts[at], share=counts[at] / total)
        for at in np.argsort(popularity.ranks)[:_MOST_POPULAR].tolist()
    )
