"""Who played or bought what."""

# The functions here are the declared way into the private members of the classes here.
# ruff: noqa: SLF001

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, check_choice, option
from offchart._base.notes import remark
from offchart._base.source import Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.sparse import column_sums, csr, entry_rows, row_pointers
from offchart._data.tables.output import Columns, Tabular

PopularityBy = Literal["users", "value"]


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
    _why_no_times: str = ""  # where a column of times was found and could not be used
    _has_values: bool = True  # if not, an entry of the matrix is a number of rows
    _unclicked: NDArray[np.int32] | None = None  # each entry's rows, if none of them was clicked
    _has_repeats: bool = False  # whether any rows were merged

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
    return log._listeners if by == "users" else np.maximum(column_sums(log.matrix), 0)


def has_values(log: Interactions) -> bool:
    """Return whether a log came with a column of values, such as plays or revenue."""
    return log._has_values


def has_repeats(log: Interactions) -> bool:
    """Return whether any pair of a log had several rows, which were merged."""
    return log._has_repeats


def has_times(log: Interactions) -> bool:
    """Return whether a log knows when each pair began."""
    return log._times is not None


def times_of(log: Interactions) -> NDArray[np.float64]:
    """Return the Unix seconds of each pair's earliest row, or say why the log has none."""
    if log._times is not None:
        return log._times
    raise InputError(
        log._why_no_times
        or f"This needs the time of each row, and no column of {log.source.name} was taken for it. "
        f"Name one with {option('time_col')}."
    )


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
    return Interactions(
        log.user_ids if sizes.all() else log.user_ids[sizes > 0],
        log.item_ids if in_use.all() else log.item_ids[in_use],
        matrix,
        log.notes,
        log.source,
        None if log._times is None else log._times[keep],
        log._why_no_times,
        log._has_values,
        None if log._unclicked is None else log._unclicked[keep],
        log._has_repeats,
    )


def clicked_only(test: Interactions) -> Interactions:
    """Return a test set without the pairs that were shown and never clicked, which are no hits."""
    if test._unclicked is None or not test._unclicked.any():
        return test
    rows = counted(test._unclicked.sum(), "test row")
    note = remark(f"skipped {rows} with no click, since only a click is a hit.", test.source.name)
    if test._unclicked.all():
        raise InputError(f"No row is left to test on. {note} Give a test set that has clicks.")
    return replace(select(test, test._unclicked == 0), notes=(*test.notes, note))
