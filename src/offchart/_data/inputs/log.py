"""Logs: who played or bought what."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.caps import apply_caps
from offchart._data.inputs.clicks import click_column, unclicked_rows
from offchart._data.inputs.columns import (
    check_finite,
    headings_in,
    read_table,
    sorted_ids,
)
from offchart._data.inputs.log_columns import choose_columns
from offchart._data.inputs.pairs import Rows, sum_pairs
from offchart._data.inputs.shapes.ends import LOG
from offchart._data.inputs.shapes.rows import as_rows
from offchart._data.interactions import Interactions
from offchart._data.mismatch import twin_notes
from offchart._data.tables.table import Table


def open_log(source: Any, reading: Reading, name: str = "the log") -> Table:
    """Open a log of any shape, as a table with a row for each interaction."""
    return as_rows(open_source(source, reading, name), reading, LOG)


def open_source(source: Any, reading: Reading, name: str) -> Table:
    """Open a source, or a SciPy matrix, whose row and column numbers become the ids."""
    gaps = 0
    if issparse(source) and source.ndim == 2:
        entries = coo_array(source)
        gaps = int(np.isnan(entries.data).sum())
        found = (entries.data != 0) & ~np.isnan(entries.data)
        if not found.any():
            raise InputError(f"{name} has no interaction: each entry of the matrix is 0 or NaN.")
        columns = {"user": entries.row, "item": entries.col, "value": entries.data}
        source = {heading: column[found] for heading, column in columns.items()}
    named = headings_in([reading.user_col, reading.item_col, reading.value_col, reading.time_col])
    table = read_table(source, reading, name=name, headings=named)
    if gaps:
        table.notes.append(remark(f"skipped {counted(gaps, 'entry', 'entries')} of NaN.", name))
    return table


def has_value_column(table: Table, reading: Reading) -> bool:
    """Whether a log has the value column that the options name, or else one that is plainly it."""
    if headings_in([reading.value_col]):
        return table.named(str(reading.value_col)) is not None
    choice = choose_columns(table, replace(reading, min_value=None))[0]
    return "value" in choice.taken or click_column(choice) is not None


@dataclass(frozen=True)
class LogRows:
    """The rows of a log that count, and which rows of its table those are, or None for all."""

    user_ids: Ids
    item_ids: Ids
    rows: Rows
    kept: NDArray[np.bool_] | None
    notes: tuple[str, ...]
    source: Source
    unclicked: NDArray[np.bool_] | None = None
    why_no_times: str = ""

    def summed(self) -> Interactions:
        """Return the log's distinct pairs. This leaves `rows` in another order."""
        shape, valued = (len(self.user_ids), len(self.item_ids)), self.rows.values is not None
        unclicked = self._unclicked_rows(shape)
        matrix, times = sum_pairs(self.rows, shape)
        notes, merged = self.notes, len(self.rows.users) - matrix.nnz
        if merged:
            how = "added their values" if valued else "took the number of its rows as its value"
            text = (
                f"merged {counted(merged, 'row')} into an earlier one of the same pair, and {how}."
            )
            notes += (remark(text, self.source.name),)
        log = Interactions(self.user_ids, self.item_ids, matrix, notes, self.source, times)
        return replace(
            log,
            _why_no_times=self.why_no_times,
            _has_values=valued,
            _unclicked=unclicked,
            _has_repeats=merged > 0,
        )

    def _unclicked_rows(self, shape: tuple[int, int]) -> NDArray[np.int32] | None:
        """Return the number of rows of each pair that was never clicked, and 0 for the others."""
        if self.unclicked is None:
            return None
        clicks, others = (
            sum_pairs(Rows(self.rows.users.copy(), self.rows.items.copy(), each, None), shape)[
                0
            ].data
            for each in ((~self.unclicked).astype(np.float32), self.unclicked.astype(np.float32))
        )
        return np.where(clicks > 0, 0, others).astype(np.int32)


def read_rows(table: Table, flags: Reading) -> LogRows:
    """Read the rows that have a user, an item and enough value."""
    choice, notes, why_no_times = choose_columns(table, flags)
    user, item = choice.taken["user"], choice.taken["item"]
    value, time = choice.taken.get("value"), choice.taken.get("time")
    table.load([(user, "text"), (item, "text"), (value, "numbers"), (time, "times")])
    users, items, values, times = table.text(user), table.text(item), None, None
    keep = (users.codes >= 0) & (items.codes >= 0)
    if not keep.all():
        skipped = counted(len(keep) - np.count_nonzero(keep), "row")
        notes.append(remark(f"skipped {skipped} with an empty user or item.", table.name))
    if value is not None:
        advice = f"Fix it or choose another column with {option('value_col')}."
        values = table.compact_numbers(value, advice=advice)
    unclicked = unclicked_rows(choice, values)
    if value is not None and values is not None:
        least = 1 if flags.min_value is None and "relevance" in choice.taken else flags.min_value
        notes += _check_values(table, value, values, least, keep, clicks=unclicked is not None)
    notes += [remark(text, table.name) for text in apply_caps(users, items, flags, keep)]
    if not keep.any():
        raise InputError(f"No row is left to read. {' '.join(choice.notes() + notes)}")
    if time is not None:
        try:
            times = _times(table, time, keep)
        except InputError as error:
            if flags.time_col is not None:
                raise
            why_no_times = str(error)
            del choice.taken["time"]
    if why_no_times:
        notes.append(warning(f"Times were left out. {why_no_times}"))
    choice.taken.pop("relevance", None)
    kept = None if keep.all() else keep
    del keep
    user_ids, user_codes = sorted_ids(users, kept)
    del users
    item_ids, item_codes = sorted_ids(items, kept)
    del items
    if kept is not None:
        values, times = (None if each is None else each[kept] for each in (values, times))
        unclicked = None if unclicked is None else unclicked[kept]
    source = replace(table.source, reading=flags)
    notes += twin_notes(item_ids, "item", table.name)
    rows = Rows(user_codes, item_codes, values, times)
    all_notes = (*choice.notes(), *notes)
    return LogRows(user_ids, item_ids, rows, kept, all_notes, source, unclicked, why_no_times)


def _check_values(
    table: Table,
    column: int,
    values: NDArray[Any],
    least: float | None,
    keep: NDArray[np.bool_],
    *,
    clicks: bool,
) -> list[str]:
    """Fill the empty values, take the rows below `least` out of `keep`, and return notes."""
    heading, texts = table.heading(column), []
    check_finite(table, column, values)
    if empty := np.count_nonzero(np.isnan(values) & keep):
        values[np.isnan(values)] = 1
        texts.append(f"{heading} is empty in {counted(empty, 'row')}, taken as 1.")
    if least is None:
        if returns := np.count_nonzero((values <= 0) & keep):
            texts.append(
                f"{heading} is 0 or less in {counted(returns, 'row')}, which still count as "
                f"interactions{', though not as hits' * clicks}. --min-value skips them."
            )
    elif low := np.count_nonzero((values < least) & keep):
        keep &= values >= least
        texts.append(f"skipped {counted(low, 'row')} with {heading} below {least:g}.")
    return [remark(text, table.name) for text in texts]


def _times(table: Table, column: int, keep: NDArray[np.bool_]) -> NDArray[np.float64]:
    advice = f", or choose another column with {option('time_col')}"
    times = table.times(column, advice=advice)
    if (empty := np.isnan(times) & keep).any():
        raise InputError(
            f"{table.where(int(empty.argmax()))}: {table.heading(column)} is empty. Give every "
            f"row a time{advice}."
        )
    return times
