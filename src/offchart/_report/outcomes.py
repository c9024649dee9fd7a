"""The tables of items, groups and users, made from the outcomes of an evaluation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from offchart._data.ids import Ids
from offchart._data.inputs.groups import Grouping
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import Interactions, activity
from offchart._data.neighbors import Neighbors, from_edges
from offchart._data.sparse import entry_rows, pattern
from offchart._data.tables.output import Coded
from offchart._evaluate.metrics import METRICS
from offchart._evaluate.records import Recommender
from offchart._report.details import (
    MOST_NEIGHBORS,
    Details,
    Field,
    ItemLists,
    Listing,
    neighbor_lists,
)
from offchart._report.document import Column, Table
from offchart._report.style import PARTS

if TYPE_CHECKING:  # they load the compiler, which a command that only lists items does without
    from offchart._evaluate.judge import Judge
    from offchart._evaluate.outcome import Outcome

_SAMPLED_USERS = 100
_MOST_PICKS, _MOST_PAIRS_OF_PICKS = 2_000_000, 1_000_000_000
# Up to here, SciPy is done long before the search kernel could have been compiled.
_FEW_PAIRS_OF_PICKS = 5_000_000
_POPULARITY = "Its users in the log, or its summed value where that was asked for."
_SLOTS = "How many of the judged users have it in their list."
_PART = "The head is the few most popular items, the tail the many least, and the mid is between."
_SUMMED = "Summed over its items. An item of several groups divides equally between them."


def outcome_details(
    judge: Judge,
    outcomes: Mapping[str, Outcome],
    *,
    names: Sequence[str] | None = None,
    item_table: ItemTable | None = None,
    grouping: Grouping | None = None,
    neighbors: Mapping[str, Neighbors] | None = None,
) -> Details:
    """Return each item's and group's slots, and each user's hits, under some sets of lists.

    Args:
        outcomes: By label, such as "before" and "after". Their judges share the `popularity` of
            `judge`. Those that kept their lists give a sample of them to the page.
        names: The name of each of `judge.popularity.ids`: the items of the whole log.
        item_table: Where the names are from. The page also finds its other items.
        grouping: The groups of those same ids.
        neighbors: Graphs of similar items, by their heading on the page. With none, the page of
            a small log shows the items that are picked by the same users.
    """
    popularity = judge.popularity
    counted = [
        Field("popularity", "Popularity", popularity.counts, meaning=_POPULARITY),
        *(
            Field(f"slots_{label}", f"Slots: {label}", _slots(outcome), meaning=_SLOTS)
            for label, outcome in outcomes.items()
        ),
    ]
    similar = [neighbor_lists(*each, popularity.ids) for each in (neighbors or {}).items()]
    fields = [*_group_field(grouping), *counted, part_field(popularity.parts)]
    items = Listing("item", popularity.ids, fields, names, similar)
    if not similar and _is_small(judge.train):
        items = replace(items, deferred_lists=partial(_picked_together, judge.train, items.ids))
    groups = group_listing(grouping, counted) if grouping else None
    return Details(items, groups, _users(judge, outcomes), item_table)


def part_field(parts: NDArray[Any]) -> Field:
    """Return the column that says whether each item is in the head, the mid or the tail."""
    labels = np.array([part.lower() for part in PARTS], object)
    return Field("part", "Part", Coded(labels, parts), meaning=_PART)


def group_listing(grouping: Grouping, counted: Sequence[Field]) -> Listing:
    """Return the groups, each with its sum of some fields of items, and its number of items."""
    sizes = np.bincount(grouping.shares.indices, minlength=len(grouping.ids))
    fields = [
        replace(field, values=grouping.totals(np.asarray(field.values)), meaning=_SUMMED)
        for field in counted
    ]
    return Listing(grouping.column, grouping.ids, [*fields, Field("items", "Items", sizes)])


def _slots(outcome: Outcome) -> NDArray[np.int64]:
    from offchart._evaluate.outcome import slots_over_log

    return slots_over_log(outcome).astype(np.int64)


def _is_small(log: Interactions) -> bool:
    """Return whether the neighbours of a log's items are quick to find."""
    return log.matrix.nnz <= _MOST_PICKS and _pairs_of_picks(log) <= _MOST_PAIRS_OF_PICKS


def _pairs_of_picks(log: Interactions) -> float:
    return float(np.square(activity(log), dtype=np.float64).sum())


def _picked_together(log: Interactions, ids: Ids) -> ItemLists:
    if _pairs_of_picks(log) <= _FEW_PAIRS_OF_PICKS:
        graph = _every_cosine(log).top(MOST_NEIGHBORS)
    else:
        from offchart._models.similarity import cosine_neighbors

        graph = cosine_neighbors(log, k=MOST_NEIGHBORS)
    return neighbor_lists("Neighbours: picked by the same users", graph, ids)


def _every_cosine(log: Interactions) -> Neighbors:
    picks = pattern(log.matrix).astype(np.float64)
    shared, listeners = (picks.T @ picks).tocsr(), picks.sum(axis=0)
    items, others = entry_rows(shared.indptr), shared.indices
    cosines = shared.data * (items != others) / np.sqrt(listeners[items] * listeners[others])
    # Sorting every pair would take longer than the rest of a page, so most are dropped first.
    cosines, least = cosines.astype(np.float32), np.zeros(len(listeners), np.float32)
    for item in np.flatnonzero(np.diff(shared.indptr) > MOST_NEIGHBORS).tolist():
        own = cosines[shared.indptr[item] : shared.indptr[item + 1]]
        least[item] = np.partition(own, -MOST_NEIGHBORS)[-MOST_NEIGHBORS]
    kept = (cosines >= least[items]) & (items != others)
    return from_edges(log.item_ids, items[kept], others[kept], cosines[kept])


def _group_field(grouping: Grouping | None) -> list[Field]:
    """Return the column that names each item's group, unless items can be in several."""
    if grouping is None or (sizes := np.diff(grouping.shares.indptr)).max() > 1:
        return []
    codes = np.full(len(sizes), -1)
    codes[sizes > 0] = grouping.shares.indices
    values = Coded(grouping.ids.labels, codes)
    return [Field(grouping.column, grouping.column.capitalize(), values, searched=True)]


def _users(judge: Judge, outcomes: Mapping[str, Outcome]) -> Listing:
    history = np.where(judge.train_rows >= 0, activity(judge.train)[judge.train_rows], 0)
    fields = [Field("history", "History", history, meaning="The user's items in training.")]
    if judge.test is not None:
        fields += _hits(judge, outcomes)
    # The same users on every run, spread evenly over the ids.
    sample = np.unique(np.linspace(0, len(judge.rows) - 1, _SAMPLED_USERS).astype(np.intp))
    lists = []
    for label, outcome in outcomes.items():
        if len(outcome.lists):
            found = outcome.judge.user_ids.find(judge.user_ids[sample])
            listed = outcome.lists[found[found >= 0]]
            kept = np.where(listed < 0, listed, outcome.judge.places[np.maximum(listed, 0)])
            lists.append(ItemLists(f"List: {label}", sample[found >= 0], kept))
    return Listing("user", judge.user_ids, fields, lists=lists)


def _hits(judge: Judge, outcomes: Mapping[str, Outcome]) -> Iterator[Field]:
    sizes = np.diff(judge.test_spans()).ravel()
    yield Field("test_items", "Test items", sizes, meaning="The user's items in the test data.")
    for label, outcome in outcomes.items():
        if outcome.judge.test is None:
            continue
        hits = outcome.hits
        if outcome.judge.user_ids is not judge.user_ids:
            found = outcome.judge.user_ids.find(judge.user_ids)
            hits = hits[found] if found.min() >= 0 else np.where(found >= 0, hits[found], np.nan)
        meaning = "How many of the test items the list holds."
        yield Field(f"hits_{label}", f"Hits: {label}", hits, meaning=meaning)


MAIN = "precision", "recall", "ndcg", "epc", "evenness", "catalog_coverage"


def metric_table(
    title: str, heading: str, rows: Sequence[tuple[str, Recommender]], keys: Sequence[str] = MAIN
) -> Table:
    """Return a table of labelled recommenders, without the metrics that none of them has."""
    keys = [key for key in keys if any(getattr(each, key) is not None for _, each in rows)]
    columns = [Column(METRICS[key].heading, METRICS[key].meaning) for key in keys]
    cells = [
        [label, *(METRICS[key].format.write(getattr(each, key)) for key in keys)]
        for label, each in rows
    ]
    return Table(title, [Column(heading, numeric=False), *columns], cells)


def metric_tooltips(keys: Sequence[str]) -> list[Any]:
    """Return the tooltip lines of a chart whose rows hold these metrics."""
    from altair import Tooltip  # the terminal needs the table above, and no chart

    return [
        Tooltip(f"{key}:Q", title=METRICS[key].heading, format=METRICS[key].format.in_charts)
        for key in keys
    ]
