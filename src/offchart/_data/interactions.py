"""Who played or bought what."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_choice, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.sparse import column_sums, csr, entry_rows, row_pointers
from offchart._data.tables.output import Columns, Tabular

PopularityBy = Literal["users", "value"]


class PairRows(NamedTuple):
    """The rows of a log, each array of shape (rows,). A user's rows are in the file's order."""

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[Any] | None
    times: NDArray[np.float64] | None

    def only(self, keep: NDArray[Any]) -> "PairRows":
        """Return some rows, given by a mask or by their positions."""
        values, times = (None if each is None else each[keep] for each in self[2:])
        return PairRows(self.users[keep], self.items[keep], values, times)


class Traits(NamedTuple):
    """What reading found out about a log's columns, which holds for any part of the log.

    Attributes:
        has_values: If not, an entry of the matrix is a number of rows.
        top_rating: The top of the scale, if the values are ratings.
        may_be_ratings: Whether nothing speaks against it, so that another log's scale can apply.
        nets_returns: Whether a negative value is a return, which is no interaction by itself.
        is_visits: Whether each user is one visit.
        why_no_times: The fault of a column of times that could not be used.
    """

    has_values: bool = True
    top_rating: int | None = None
    may_be_ratings: bool = False
    nets_returns: bool = False
    is_visits: bool = False
    why_no_times: str = ""


class Origin(NamedTuple):
    """The rows that a log was summed from. Its selections share them, and `rows_of` picks."""

    user_ids: Ids
    item_ids: Ids
    rows: PairRows
    pairs: int


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Tabular):
    """An immutable users x items matrix with its text ids. `read_interactions` makes one.

    Every user and item has at least one interaction, and neither the ids nor the entries depend
    on the order of the rows that were read.

    Attributes:
        user_ids: The id of each row.
        item_ids: The id of each column.
        matrix: A SciPy CSR array of float32, with one entry for each distinct pair: its summed
            value, or its number of rows where the log has no values.
        notes: What was assumed or skipped in reading.
        source: Where the log came from.
    """

    user_ids: Ids
    item_ids: Ids
    matrix: csr_array
    notes: tuple[str, ...] = ()
    source: Source = Source("the log")
    _times: NDArray[np.float64] | None = None  # Unix seconds of each entry's earliest row
    _traits: Traits = field(default_factory=Traits)
    _has_repeats: bool = False  # whether any rows were merged
    _origin: Origin | None = None  # where the pairs lack their rows' order or their own times

    def __repr__(self) -> str:
        users, items = self.matrix.shape
        return f"Interactions({users:,} users, {items:,} items, {self.matrix.nnz:,} pairs)"

    @cached_property
    def _listeners(self) -> NDArray[np.int64]:
        return column_sums(self.matrix, binary=True).astype(np.int64)

    def _columns(self) -> Columns:
        columns: Columns = {
            "user": self.user_ids.column(entry_rows(self.matrix.indptr)),
            "item": self.item_ids.column(self.matrix.indices),
            "value": self.matrix.data,
        }
        return columns if self._times is None else columns | {"timestamp": self._times}


def activity(log: Interactions) -> NDArray[np.int64]:
    """Return the number of distinct items of each user."""
    return np.asarray(np.diff(log.matrix.indptr), np.int64)


def popularity(log: Interactions, by: PopularityBy = "users") -> NDArray[Any]:
    """Return each item's distinct users, or its summed value, which returns cannot take below 0."""
    check_choice("popularity_by", by, ("users", "value"))
    return log._listeners if by == "users" else np.maximum(column_sums(log.matrix), 0)  # noqa: SLF001


def _times(log: Interactions) -> NDArray[np.float64] | None:
    return log._times  # noqa: SLF001


def _origin(log: Interactions) -> Origin | None:
    return log._origin  # noqa: SLF001


def has_values(log: Interactions) -> bool:
    """Return whether a log came with a column of values, such as plays or revenue."""
    return traits_of(log).has_values


def has_repeats(log: Interactions) -> bool:
    """Return whether any pair of a log had several rows, which were merged."""
    return log._has_repeats  # noqa: SLF001


def has_times(log: Interactions) -> bool:
    """Return whether a log knows when each pair began."""
    return _times(log) is not None


def times_of(log: Interactions) -> NDArray[np.float64]:
    """Return the Unix seconds of each pair's earliest row, or say why the log has none."""
    if (times := _times(log)) is not None:
        return times
    raise InputError(
        traits_of(log).why_no_times
        or f"This needs the time of each row, and no column of {log.source.name} was taken for it. "
        f"Name one with {option('time_col')}."
    )


def traits_of(log: Interactions) -> Traits:
    """Return what reading found out about a log's columns."""
    return log._traits  # noqa: SLF001


def is_visits(log: Interactions) -> bool:
    """Return whether each user of a log is one visit, so that a later log has other users."""
    return traits_of(log).is_visits


def latest_time(log: Interactions) -> float | None:
    """Return the Unix seconds of a log's latest row, or None if it has no times."""
    times = rows_of(log).times if has_repeats(log) and has_times(log) else _times(log)
    return None if times is None else float(times.max())


def rows_of(log: Interactions) -> PairRows:
    """Return a log's rows if it kept them, and otherwise one row for each pair. Read-only."""
    matrix, origin = log.matrix, _origin(log)
    if origin is None:
        values = matrix.data if has_values(log) or has_repeats(log) else None
        return PairRows(entry_rows(matrix.indptr), matrix.indices, values, _times(log))
    user_ids, item_ids, rows, pairs = origin
    if pairs == matrix.nnz and user_ids is log.user_ids and item_ids is log.item_ids:
        return rows
    users, items = log.user_ids.find(user_ids)[rows.users], log.item_ids.find(item_ids)[rows.items]
    rows = rows._replace(users=users, items=items)
    found = entries_of(log, rows) >= 0
    return rows if found.all() else rows.only(found)


def entries_of(log: Interactions, rows: PairRows) -> NDArray[np.int64]:
    """Return the place of each row's pair among the matrix's entries, or -1."""
    matrix, places = log.matrix, np.full(len(rows.users), -1)
    numbered = csr(matrix.indptr, matrix.indices, np.arange(1, matrix.nnz + 1), matrix.shape[1])
    if (known := (rows.users >= 0) & (rows.items >= 0)).any():
        places[known] = numbered[rows.users[known], rows.items[known]] - 1
    return places


def in_order(log: Interactions) -> tuple[NDArray[np.int64], NDArray[np.int32]] | None:
    """Return each user's items in turn, or None for a log with neither visits nor times.

    Rows go by time, and then as in the file.

    Returns:
        `starts` and `items`: user u had `items[starts[u]:starts[u + 1]]`.
    """
    origin = _origin(log)
    if not (is_visits(log) or has_times(log) or (origin and origin.rows.times is not None)):
        return None
    users, items, _, _ = _by_user_and_time(rows_of(log))
    return row_pointers(np.bincount(users, minlength=len(log.user_ids))), items


def _by_user_and_time(rows: PairRows) -> PairRows:
    keys = (rows.users,) if rows.times is None else (rows.times, rows.users)
    return rows.only(np.lexsort(keys))


def select(log: Interactions, keep: NDArray[np.bool_]) -> Interactions:
    """Return some of a log's pairs, without the users and items that are left with none.

    Args:
        keep: Shape (pairs,), in the order of the matrix's entries.
    """
    sizes = np.add.reduceat(keep, log.matrix.indptr[:-1], dtype=np.int32)
    items = log.matrix.indices[keep]
    in_use = np.zeros(len(log.item_ids), bool)
    in_use[items] = True
    if not in_use.all():
        items = (np.cumsum(in_use, dtype=np.int32) - 1)[items]
    matrix = csr(row_pointers(sizes[sizes > 0]), items, log.matrix.data[keep], int(in_use.sum()))
    return replace(
        log,
        user_ids=log.user_ids if sizes.all() else log.user_ids[sizes > 0],
        item_ids=log.item_ids if in_use.all() else log.item_ids[in_use],
        matrix=matrix,
        _times=times_of(log)[keep] if has_times(log) else None,
    )


def least_hit(top_rating: int) -> float:
    """Return where the upper part of a scale starts: at 3.5 of 5, and at 7 of 10."""
    return top_rating * 7 / 10


def hits_only(test: Interactions, log: Interactions | None = None) -> Interactions:
    """Return a test set without its poor ratings. Of a pair's several ratings, the last counts.

    Args:
        log: The training log, whose many rows show the scale better than a test set's few.
    """
    traits = traits_of(test)
    top = max(traits.top_rating or 0, (log and traits_of(log).top_rating) or 0)
    if not (top and traits.may_be_ratings):
        return test
    ratings, least = test.matrix.data, least_hit(top)
    if has_repeats(test):
        rows = _by_user_and_time(rows_of(test))
        ratings = np.zeros_like(ratings)
        ratings[entries_of(test, rows)] = rows.values
    hits = ratings >= least
    text = (
        f"ratings of {least:g} or more out of {top} count as hits: {np.count_nonzero(hits):,} of "
        f"{counted(len(hits), 'test pair')}. To choose another bound, give {option('min_value')}."
    )
    if not hits.any():
        raise InputError(f"Nothing is left to test on. {remark(text, test.source.name)}")
    note = (remark if hits.all() else warning)(text, test.source.name)
    judged = traits._replace(may_be_ratings=False)
    return replace(select(test, hits), notes=(*test.notes, note), _traits=judged)
