"""Fit the long-tail model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offchart._base.notes import distinct
from offchart._core.interactions import PopularityBy
from offchart._core.records import provenance
from offchart._evaluate.long_tail import Popularity, fit_long_tail, rank_items
from offchart._inputs.counts import read_counts
from offchart._inputs.items import read_items
from offchart._measure.tail.result import PopularItem, Tail

_MOST_POPULAR = 10


def tail(
    source: Any,
    *,
    items: Any = None,
    popularity_by: PopularityBy | None = None,
    user_col: str | int | None = None,
    item_col: str | int | None = None,
    value_col: str | int | None = None,
    time_col: str | int | None = None,
    min_value: float | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Tail:
    """Fit the long-tail model of Celma & Herrera (2008), and cut head, mid and tail.

    Args:
        source: A list of counts, an `item,count` table or a log. The options from `user_col` on
            are those of `read_interactions`.
        items: A table of item ids and names.
        popularity_by: What counts in a log: distinct "users", the default, or the summed "value".
    """
    counts = read_counts(
        source,
        by=popularity_by,
        user_col=user_col,
        item_col=item_col,
        value_col=value_col,
        time_col=time_col,
        min_value=min_value,
        sep=sep,
        encoding=encoding,
    )
    table = None if items is None else read_items(items)
    top: tuple[PopularItem, ...] = ()
    if counts.ids is None:
        long_tail, notes = fit_long_tail(counts.values)
    else:
        ranked = rank_items(counts.ids, counts.values)
        long_tail, notes = ranked.long_tail, ranked.notes
        notes = [*notes, *(table.check(counts.ids, counts.source.name) if table else ())]
        top = most_popular(ranked, table.names_for(counts.ids) if table else counts.ids)
    sources = {"counts": counts.source} | ({"items": table.source} if table else {})
    return Tail(
        notes=distinct(counts.notes, table.notes if table else (), notes),
        provenance=provenance(sources, seed=None, popularity_by=popularity_by),
        long_tail=long_tail,
        most_popular=top,
    )


def most_popular(popularity: Popularity, names: Sequence[str]) -> tuple[PopularItem, ...]:
    """Return the ten most popular items."""
    ids, counts, total = popularity.ids, popularity.counts, popularity.long_tail.total
    return tuple(
        PopularItem(item=ids[at], name=names[at], count=counts[at], share=counts[at] / total)
        for at in np.argsort(popularity.ranks)[:_MOST_POPULAR].tolist()
    )
