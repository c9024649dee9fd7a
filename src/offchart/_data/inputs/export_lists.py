"""From the rows of an export, or of a stretch of one, to one tidy list for each user."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.inputs.columns import ColumnRoles, check_finite
from offchart._data.inputs.headings import RANK, TIME
from offchart._data.inputs.left_out import without_placeholders
from offchart._data.inputs.ranked import (
    best_first,
    is_tidy,
    pads,
    run_starts,
    take_unnamed_measures,
)
from offchart._data.inputs.shapes.grids import TOTAL_ROWS
from offchart._data.inputs.shapes.pairs import missing_items
from offchart._data.mismatch import check_uncut
from offchart._data.tables.labels import Labelled
from offchart._data.tables.table import OpenTable, plain_name

ADVICE = (
    'Head the right one "{role}". An export has the columns user and item, and may have rank, '
    "score and algorithm."
)
_MOST_ALGORITHMS = 100
_LOWEST_SCORE = -3e38
_LIST_KEYS = ("requestid", "listid", "slateid", "impressionid", "dt", "ds", "day", "week", "fold")
# The rows of one list may each have the time at which they were written.
_SECONDS_TO_WRITE = 3600


class ScatteredError(Exception):
    """A user's rows do not stand together, so a stretch may hold only a part of a list."""


@dataclass(frozen=True)
class ListBatch:
    """Some users' lists, end to end, each best first and with no repeats or padding.

    Attributes:
        algorithm: None where the rows name none.
        origin: A number that orders batches as their first rows stand in the table.
        users: Their ids. `sizes` are the lengths of their lists.
        items: The distinct ids that `entries` are positions in.
        scores: One for each entry, NaN where it has none. The `lowest` is NaN if all are.
        counts: The rows that were skipped, as "no user", "padding" or "repeats". The "entries" that
            were kept, and those of them that are "unscored", "tied" with a neighbour in their list,
            or "rising" above the one before.
    """

    algorithm: str | None
    origin: int
    users: NDArray[np.object_]
    sizes: NDArray[np.int64]
    items: pa.Array
    entries: NDArray[np.int32]
    scores: NDArray[np.float64]
    lowest: float
    counts: Counter[str]


def read_lists(roles: ColumnRoles, *, must_be_grouped: bool = False) -> list[ListBatch]:
    """Return a batch for each algorithm, and add any rank or score with no heading to `roles`."""
    table, taken = roles.table, roles.taken
    table.load(
        [
            *((taken.get(role), "text") for role in ("user", "item", "algorithm")),
            *((taken.get(role), "numbers") for role in ("rank", "score")),
        ]
    )
    users, items = _ids(table, taken["user"], "user"), _ids(table, taken["item"], "item")
    names = table.text(taken["algorithm"]) if "algorithm" in taken else None
    owners = users.codes
    if names is not None:
        check_algorithms(roles, len(names.labels))
        pairs = names.codes * np.int64(len(users.labels)) + owners
        owners = np.where(owners < 0, -1, np.unique(pairs, return_inverse=True)[1])
    if must_be_grouped and not (_is_grouped(users.codes) or _is_grouped(owners)):
        raise ScatteredError
    ranks, scores = take_unnamed_measures(roles, users.codes, "score")
    padding = pads(items)
    if scores is not None:
        padding |= scores <= _LOWEST_SCORE
        check_finite(table, taken["score"], np.where(padding, 0, scores))
    _check_one_list_each(roles, users, np.where(padding, -1, owners), items.codes, (ranks, scores))
    targets = np.where(padding, np.int32(-1), items.codes) if padding.any() else items.codes
    columns, origins = [users.codes, targets, ranks, scores], table.origins()
    if names is None or not len(names.labels):
        return [_tidied(None, int(origins.min()), (users, items), columns)]
    labels = [*names.labels, None]
    masks = ((labels[code], names.codes == code) for code in np.unique(names.codes))
    return [
        _tidied(name, int(origins[own].min()), (users, items), _rows(columns, own))
        for name, own in masks
    ]


def check_algorithms(roles: ColumnRoles, count: int) -> None:
    """Refuse a column of algorithms that has too many values to be one."""
    if count > _MOST_ALGORITHMS:
        table = roles.table
        raise InputError(
            f"{table.name}: {table.heading(roles.taken['algorithm'])} names {count:,} algorithms, "
            f"and the limit is {_MOST_ALGORITHMS}. Rename the column if it holds something else."
        )


def _is_grouped(owners: NDArray[Any]) -> bool:
    firsts = owners[run_starts(owners)]
    firsts = firsts[firsts >= 0]
    return bool(np.bincount(firsts[run_starts(firsts)]).max(initial=0) <= 1)


def _ids(table: OpenTable, column: int, noun: str) -> Labelled:
    """Return a column of users or items, by the same rules as a log's on which ids are none."""
    ids = table.labelled(column)
    missing = table.reading.missing if noun == "user" else missing_items(table.reading)
    # The rules go through every id in Python, so Arrow first asks whether any could apply.
    others = ids.labels.filter(pc.invert(pc.ascii_is_decimal(ids.labels)))
    is_odd = pc.match_substring(others, "E+").true_count or (
        2 * len(others) < len(ids.labels) and pc.match_substring_regex(others, r"^\D+$").true_count
    )
    if not (is_odd or missing or noun == "user"):
        return ids
    found = ids.coded()
    table.notes += check_uncut(found, noun, f"{table.name}: {table.heading(column)}")
    labels, codes, _ = without_placeholders(found, noun, missing)[0]
    return Labelled(pa.array(labels, pa.string()), codes)


def _tidied(
    algorithm: str | None,
    origin: int,
    ids: tuple[Labelled, Labelled],
    columns: list[Any],
) -> ListBatch:
    """Return the lists in some rows. A user with padding alone has an empty one.

    Args:
        ids: The table's users and items.
        columns: Each row's user, item, rank and score. The item is -1 in padding, and the last two
            are None if the table lacks them.
    """
    owners, targets = columns[:2]
    named = owners >= 0
    kept = _rows(columns, named & (targets >= 0))
    tidy = kept if is_tidy(*kept) else _rows(kept, best_first(*kept))
    size, starts = len(tidy[0]), run_starts(tidy[0])
    listed = tidy[0][starts]
    unlisted = np.setdiff1d(owners[named & (targets < 0)], listed)
    # A last line of totals or of marks, such as a code fence, is no user with an empty list.
    labels = ids[0].coded().labels
    names = (user.lower() for user in labels[unlisted])
    unlisted = unlisted[[name not in TOTAL_ROWS and any(map(str.isalnum, name)) for name in names]]
    sizes = np.r_[np.diff(starts, append=size), np.zeros(len(unlisted), np.int64)]
    scores = np.full(size, np.nan) if tidy[3] is None else tidy[3]
    items, entries = ids[1]._replace(codes=tidy[1]).in_use()
    counts = _count_scores(starts, scores)
    counts["no user"], counts["entries"] = len(named) - int(np.count_nonzero(named)), size
    counts["padding"] = len(named) - counts["no user"] - len(kept[0])
    counts["repeats"] = len(kept[0]) - size
    users, lowest = labels[np.r_[listed, unlisted]], float(np.fmin.reduce(scores, initial=np.nan))
    return ListBatch(algorithm, origin, users, sizes, items, entries, scores, lowest, counts)


def _rows(columns: list[Any], rows: NDArray[Any]) -> list[Any]:
    """Return the rows of a mask, or at some positions."""
    if rows.dtype == bool and rows.all():
        return columns
    return [None if each is None else each[rows] for each in columns]


def _count_scores(starts: NDArray[np.intp], scores: NDArray[np.float64]) -> Counter[str]:
    """Return how many entries are unscored, tied and rising. No score counts as the lowest."""
    if unscored := np.count_nonzero(np.isnan(scores)):
        scores = np.nan_to_num(scores, nan=-np.inf)
    same, higher = scores[1:] == scores[:-1], scores[1:] > scores[:-1]
    same[starts[1:] - 1] = higher[starts[1:] - 1] = False
    tied = 2 * np.count_nonzero(same) - np.count_nonzero(same[1:] & same[:-1])
    return Counter(unscored=int(unscored), tied=int(tied), rising=int(np.count_nonzero(higher)))


def _check_one_list_each(
    roles: ColumnRoles,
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
    table, (ranks, scores) = roles.table, measures
    rows, cause, row = np.flatnonzero(lists >= 0), "", None
    if not len(rows):
        return
    if ranks is not None and RANK.candidates(table, [roles.taken["rank"]]):
        if _rise(lists, ranks) if len(rows) == len(lists) else _rise(lists[rows], ranks[rows]):
            return
        rows = rows[np.lexsort((items[rows], ranks[rows], lists[rows]))]
        if _rise(lists[rows], ranks[rows]):
            return
        tied = _conflict(lists[rows], ranks[rows], items[rows], scores, rows)
        cause, row = "the same ranks come again", tied
    for name, keys, spread in _keys(roles):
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


def key_columns(roles: ColumnRoles) -> list[int]:
    """Return the free columns that may tell one user's lists apart."""
    table = roles.table
    return [
        at
        for at in (roles.free if table.has_header else ())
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


def _keys(roles: ColumnRoles) -> Iterator[tuple[str, NDArray[Any], float]]:
    """Yield what tells lists apart: a name, each row's value, and the spread one list may have."""
    table = roles.table
    taken = {plain_name(table.names[at]) for at in roles.taken.values()}
    for key, column in table.partitions():
        if plain_name(key) not in taken:
            yield f'the folder "{key}="', column.codes, 0
    for at in key_columns(roles):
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
