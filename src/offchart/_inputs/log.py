"""Logs: who played or bought what."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse

from offchart._base.errors import InputError
from offchart._base.notes import Note, of_kind
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted
from offchart._core.ids import Ids
from offchart._core.interactions import Interactions
from offchart._inputs.columns import (
    Choice,
    check_finite,
    headings_in,
    read_table,
    sorted_ids,
)
from offchart._inputs.headings import HEADINGS, ITEM, TIME, USER, VALUE, is_fact
from offchart._inputs.pairs import Rows, sum_pairs
from offchart._tables.table import Table, plain_name

_UNIX_1990 = 6.3e8


def open_log(source: Any, reading: Reading, name: str = "the log") -> Table:
    """Open a source, or a SciPy matrix, whose row and column numbers become the ids."""
    if issparse(source) and source.ndim == 2:
        entries = coo_array(source)
        found = entries.data != 0
        columns = {"user": entries.row, "item": entries.col, "value": entries.data}
        source = {heading: column[found] for heading, column in columns.items()}
    named = headings_in([reading.user_col, reading.item_col, reading.value_col, reading.time_col])
    return read_table(source, reading, name=name, headings=named)


def has_value_column(table: Table, reading: Reading) -> bool:
    """Whether a log has the value column that the options name, or else one that is plainly it."""
    if headings_in([reading.value_col]):
        return table.named(str(reading.value_col)) is not None
    return "value" in _choose(table, replace(reading, min_value=None))[0].taken


@dataclass(frozen=True)
class LogRows:
    """The rows of a log that count, and which rows of its table those are, or None for all."""

    user_ids: Ids
    item_ids: Ids
    rows: Rows
    kept: NDArray[np.bool_] | None
    notes: tuple[str, ...]
    source: Source

    def summed(self) -> Interactions:
        """Return the log's distinct pairs. This leaves `rows` in another order."""
        matrix, times = sum_pairs(self.rows, (len(self.user_ids), len(self.item_ids)))
        why_no_times = "".join(note.text for note in of_kind(self.notes, "unread times"))
        ids = self.user_ids, self.item_ids
        log = Interactions(
            *ids, matrix, self.notes, self.source, times, why_no_times, self.rows.values is not None
        )
        return replace(log, _has_repeats=matrix.nnz < len(self.rows.users))


def read_rows(table: Table, flags: Reading) -> LogRows:
    """Read the rows that have a user, an item and enough value."""
    choice, notes = _choose(table, flags)
    user, item = choice.taken["user"], choice.taken["item"]
    value, time = choice.taken.get("value"), choice.taken.get("time")
    table.load([(user, "text"), (item, "text"), (value, "numbers"), (time, "times")])
    users, items, values, times = table.text(user), table.text(item), None, None
    keep = (users.codes >= 0) & (items.codes >= 0)
    if not keep.all():
        skipped = counted(len(keep) - np.count_nonzero(keep), "row")
        notes.append(f"{table.name}: skipped {skipped} with an empty user or item.")
    if value is not None:
        least = 1 if flags.min_value is None and "relevance" in choice.taken else flags.min_value
        values = _values(table, value, least, keep, notes)
    if not keep.any():
        raise InputError(f"No row is left to read. {' '.join(choice.notes() + notes)}")
    if time is not None:
        try:
            times = _times(table, time, keep)
        except InputError as error:
            if flags.time_col is not None:
                raise
            notes.append(Note(str(error), kind="unread times"))
            del choice.taken["time"]
    choice.taken.pop("relevance", None)
    kept = None if keep.all() else keep
    del keep
    user_ids, user_codes = sorted_ids(users, kept)
    del users
    item_ids, item_codes = sorted_ids(items, kept)
    del items
    if kept is not None:
        values, times = (None if each is None else each[kept] for each in (values, times))
    source = replace(table.source, reading=flags)
    rows = Rows(user_codes, item_codes, values, times)
    return LogRows(user_ids, item_ids, rows, kept, (*choice.notes(), *notes), source)


def is_trec(table: Table, width: int) -> bool:
    """Whether a table is TREC's judgements or run, whose second column is a fixed filler."""
    fits = not table.has_header and len(table.names) == width
    if not (fits and set(table.head(1)) in ({"0"}, {"Q0"}) and table.kind(3) == "number"):
        return False
    # A log that is sorted by item may start with a long run of item 0.
    return not _is_unix_time(table.head(3)) and len(table.text(1).labels) == 1


def _choose(table: Table, flags: Reading) -> tuple[Choice, list[str]]:
    choice = Choice(table)
    notes: list[str] = []
    choice.give(
        user=flags.user_col, item=flags.item_col, value=flags.value_col, time=flags.time_col
    )
    if is_trec(table, 4) and not choice.taken:
        choice.taken |= {"user": 0, "item": 2, "value": 3, "relevance": 3}
        return choice, notes
    if _numbers_the_rows(table):
        choice.usable.remove(0)
    choice.by_heading(USER, ITEM)
    # A log can do without a value or a time, so a doubt about either is no reason to stop.
    doubts, spare = {}, set()
    for role in (VALUE, TIME):
        found = [] if role.name in choice.taken else role.candidates(table, choice.free)
        if len(found) == 1:
            choice.taken[role.name] = found[0]
        elif found:
            doubts[role.name] = found
            spare |= set(found)
    if not {"user", "item"} <= set(choice.taken):
        _take_ids_by_position(choice, spare)
    for name, found in _unnamed_measures(choice).items():
        if len(found) == 1 and name not in doubts:
            choice.taken.setdefault(name, found[0])
        elif found and name not in choice.taken:
            doubts.setdefault(name, found)
    if "value" in doubts:
        notes.append(f"{choice.doubt('value', doubts['value'])} Until then, each row counts as 1.")
    if "time" in doubts:
        notes.append(Note(str(choice.doubt("time", doubts["time"])), kind="unread times"))
    if flags.min_value is not None and "value" not in choice.taken:
        raise InputError(
            f"--min-value needs a value column, and none of {table.name} is plainly one. "
            f"It has {table.headings()}. Name one with --value-col."
        )
    return choice, notes


def _take_ids_by_position(choice: Choice, spare: set[int]) -> None:
    """Take the first free columns, if all that follow are measures and no heading says else."""
    table, missing = choice.table, [role for role in ("user", "item") if role not in choice.taken]
    spare |= set(choice.of_kind("date", "empty"))
    if len(missing) == 2:
        _refuse_matrix(table)
    if not table.has_header or len(choice.usable) <= 3:
        spare |= {at for at in choice.of_kind("number") if not is_fact(table, at)}
    if dated := set(choice.free[: len(missing)]) & set(choice.of_kind("date")):
        choice.taken.setdefault("time", min(dated))
    choice.by_position(*missing, spare=spare)
    if len(missing) == 2:
        user, item = choice.taken["user"], choice.taken["item"]
        first, second = (
            ITEM.is_mentioned(table.names[at]) - USER.is_mentioned(table.names[at])
            for at in (user, item)
        )
        if first > 0 > second:
            choice.taken |= {"user": item, "item": user}


def _numbers_the_rows(table: Table) -> bool:
    """Whether the first column is an index that was saved, read back and saved again."""
    if len(table.names) < 3 or plain_name(table.names[0]) not in ("index", "x", "level0"):
        return False
    cells = table.head(0)
    return len(set(cells)) == len(cells) and all(map(str.isdecimal, cells))


def _refuse_matrix(table: Table) -> None:
    """The items above a pivot table would otherwise pass for a row, and its cells for items."""
    if table.has_header or len(table.names) < 4:
        return
    corner, *top = (next(iter(table.head(at)), "") for at in range(len(table.names)))
    ids = {cell for cell in top if cell.isdecimal() and not _is_unix_time([cell])}
    if len(ids) == len(top) and (not corner or plain_name(corner) in HEADINGS):
        raise InputError(
            f"{table.name} seems to be a matrix, with a column for each item. Give one row for "
            "each user and item. In pandas, melt does that."
        )


def _unnamed_measures(choice: Choice) -> dict[str, list[int]]:
    """Return the free columns whose cells look like times and, in a narrow table, like values."""
    table = choice.table
    if {"value", "time"} <= set(choice.taken):
        return {}
    narrow = not table.has_header or len(choice.free) == 1
    numbers = [at for at in choice.of_kind("number") if not is_fact(table, at)] if narrow else []
    unix = [at for at in numbers if _is_unix_time(table.head(at))]
    return {"time": choice.of_kind("date") + unix, "value": [n for n in numbers if n not in unix]}


def _is_unix_time(cells: list[str]) -> bool:
    whole = [cell.partition(".")[0] for cell in cells if cell]
    large = [cell for cell in whole if cell.isdecimal() and float(cell) > _UNIX_1990]
    return len(large) > 0.9 * len(whole)


def _values(
    table: Table, column: int, least: float | None, keep: NDArray[np.bool_], notes: list[str]
) -> NDArray[Any]:
    """Return the values, and take the rows below `least` out of `keep`."""
    advice = "Fix it or choose another column with --value-col."
    values, heading = table.compact_numbers(column, advice=advice), table.heading(column)
    check_finite(table, column, values)
    if empty := np.count_nonzero(np.isnan(values) & keep):
        values[np.isnan(values)] = 1
        notes.append(f"{table.name}: {heading} is empty in {counted(empty, 'row')}, taken as 1.")
    if least is None:
        if returns := np.count_nonzero((values <= 0) & keep):
            notes.append(
                f"{table.name}: {heading} is 0 or less in {counted(returns, 'row')}, which still "
                "count as interactions. --min-value skips them."
            )
    elif low := np.count_nonzero((values < least) & keep):
        keep &= values >= least
        notes.append(f"{table.name}: skipped {counted(low, 'row')} with {heading} below {least:g}.")
    return values


def _times(table: Table, column: int, keep: NDArray[np.bool_]) -> NDArray[np.float64]:
    times = table.times(column, advice=", or choose another column with --time-col")
    if (empty := np.isnan(times) & keep).any():
        raise InputError(
            f"{table.where(int(empty.argmax()))}: {table.heading(column)} is empty. Give every "
            "row a time, or choose another column with --time-col."
        )
    return times
