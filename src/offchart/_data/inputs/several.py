"""Refuse an export that has several lists for one user, such as one for each day."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.inputs.columns import Choice
from offchart._data.inputs.headings import RANK, TIME
from offchart._data.tables.labels import Labelled
from offchart._data.tables.table import plain_name

_LIST_KEYS = ("requestid", "listid", "slateid", "impressionid", "dt", "ds", "day", "week", "fold")
# The rows of one list may each have the time at which they were written.
_SECONDS_TO_WRITE = 3600


def check_one_list_each(
    choice: Choice,
    users: Labelled,
    lists: NDArray[Any],
    items: NDArray[Any],
    measures: tuple[NDArray[np.float64] | None, NDArray[np.float64] | None],
) -> None:
    """Refuse rows that would merge into one list, though they were several.

    Args:
        lists: Each row's user and algorithm as one number, or -1 for a row that is skipped.
        measures: Each row's rank and score, where the table has them.
    """
    table, (ranks, scores) = choice.table, measures
    rows, cause, row = np.flatnonzero(lists >= 0), "", None
    if not len(rows):
        return
    if ranks is not None and RANK.candidates(table, [choice.taken["rank"]]):
        if _rise(lists, ranks) if len(rows) == len(lists) else _rise(lists[rows], ranks[rows]):
            return
        rows = rows[np.lexsort((items[rows], ranks[rows], lists[rows]))]
        if _rise(lists[rows], ranks[rows]):
            return
        tied = _conflict(lists[rows], ranks[rows], items[rows], scores, rows)
        cause, row = "the same ranks come again", tied
    for name, keys, spread in _keys(choice):
        if (found := _spread_list(lists[rows], keys[rows], spread)) is not None:
            cause, row = f"its rows differ in {name}", int(rows[found])
            break
    if row is not None:
        user = users.labels[users.codes[row]].as_py()
        raise InputError(
            f"{table.name} has several lists for user {sample([user])}: "
            f"{cause}. Give one list for each user, such as one day's, or name each list's model "
            'in a column "algorithm". To measure all that was served, use `offchart monitor`.'
        )


def key_columns(choice: Choice) -> list[int]:
    """Return the free columns that may tell one user's lists apart."""
    table = choice.table
    return [
        at
        for at in (choice.free if table.has_header else ())
        if plain_name(table.names[at]) in _LIST_KEYS or TIME.candidates(table, [at])
    ]


def _rise(lists: NDArray[Any], ranks: NDArray[Any]) -> bool:
    """Whether each list's rows stand together, with rising ranks, as in most exports."""
    same = lists[1:] == lists[:-1]
    starts = lists[1:][~same]
    together = len(np.unique(np.append(starts, lists[:1]))) > len(starts)
    return together and not (same & (ranks[1:] <= ranks[:-1])).any()


def _conflict(
    lists: NDArray[Any],
    ranks: NDArray[Any],
    items: NDArray[Any],
    scores: NDArray[Any] | None,
    rows: NDArray[Any],
) -> int | None:
    """Return a row of a list in which half of the ranks are shared, and not by a tie."""
    new_list = np.append(True, lists[1:] != lists[:-1])
    starts = np.flatnonzero(new_list | np.append(True, ranks[1:] != ranks[:-1]))
    sizes, ends = np.diff(starts, append=len(lists)), np.append(starts[1:], len(lists)) - 1
    shared = items[starts] != items[ends]
    if scores is not None:
        if ranks.min() == ranks.max():  # a filler, as in some TREC runs
            return None
        shared &= np.fmax.reduceat(scores[rows], starts) > np.fmin.reduceat(scores[rows], starts)
    else:  # after a tie, SQL's RANK() skips as many ranks as were shared
        is_last = np.append(new_list[starts][1:], True)
        skips = np.diff(ranks[starts], append=np.inf) > 1
        shared &= np.where(is_last, sizes > 1, ~skips)
    of_list = np.cumsum(new_list[starts]) - 1
    share = np.bincount(of_list, shared * sizes) / np.bincount(of_list, sizes)
    doubled = np.flatnonzero(shared & (share[of_list] > 0.5))
    return int(rows[starts[doubled[0]]]) if len(doubled) else None


def _keys(choice: Choice) -> Iterator[tuple[str, NDArray[Any], float]]:
    """Yield what tells lists apart: a name, each row's value, and the spread one list may have."""
    table = choice.table
    taken = {plain_name(table.names[at]) for at in choice.taken.values()}
    for key, column in table.partitions():
        if plain_name(key) not in taken:
            yield f'the folder "{key}="', column.codes, 0
    for at in key_columns(choice):
        times = None
        if plain_name(table.names[at]) not in _LIST_KEYS:
            with suppress(InputError):
                times = table.times(at)
        if times is None:
            yield table.heading(at), table.text(at, any_length=True).codes, 0
        else:
            yield table.heading(at), times, _SECONDS_TO_WRITE - 1


def _spread_list(lists: NDArray[Any], keys: NDArray[Any], spread: float) -> int | None:
    """Return a row whose key is further than `spread` from that of another row of its list."""
    some = np.zeros(lists.max(initial=0) + 1)
    some[lists] = keys
    far = np.abs(keys - some[lists]) > spread
    return int(far.argmax()) if far.any() else None
