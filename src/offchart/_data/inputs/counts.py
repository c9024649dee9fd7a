"""Popularity counts: a bare list, a table of items with their counts, or a log."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from offchart._base.errors import InputError, check_choice, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.columns import ColumnRoles, check_finite, read_table, sorted_ids
from offchart._data.inputs.headings import COUNT, ITEM, KEY, TOTALS, USER, is_fact
from offchart._data.inputs.items import id_column
from offchart._data.inputs.log import open_source, read_rows
from offchart._data.inputs.shapes.rows import LOG, as_rows
from offchart._data.inputs.timestamps import seems_unix_time, time_columns
from offchart._data.interactions import Interactions, PopularityBy, popularity
from offchart._data.mismatch import check_uncut
from offchart._data.tables.output import Coded
from offchart._data.tables.table import OpenTable, plain_name

_LEAST_DISTINCT = 0.98  # A table of counts may name a few items twice.


@dataclass(frozen=True, eq=False)
class ItemCounts:
    """How popular each item is. A bare list has no ids."""

    ids: Ids | None
    values: NDArray[np.float64]
    notes: tuple[str, ...]
    source: Source


def read_counts(
    source: Any, reading: Reading | None = None, *, by: PopularityBy | None = None
) -> ItemCounts:
    """Read counts. Those of a log are `by` users unless told."""
    check_choice("popularity_by", by or "users", ("users", "value"))
    settings = reading or Reading()
    if not isinstance(source, Interactions):
        table = open_source(_as_columns(source), settings, "the counts")
        if settings.session_col is not None:
            settings = replace(settings, user_col=settings.session_col)
        if settings.user_col is None and _is_one_line(table):
            return _read_line(table, settings.min_value)
        if settings.layout or not table.has_header or USER.best_of(table.names) is not None:
            table = as_rows(table, settings, LOG)
        if not table.roles and not _is_log(table, settings):
            return _read_table(table, settings)
        source = read_rows(table, settings).summed()
        if not table.has_header and popularity(source).max() == 1:
            doubt = (
                f"{table.name} was read as a log, in which every item has one user. If it is a "
                "table of counts, name its columns with --item-col and --value-col."
            )
            source = replace(source, notes=(*source.notes, warning(doubt)))
    values = popularity(source, by or "users").astype(np.float64)
    return ItemCounts(source.item_ids, values, source.notes, source.source)


def _as_columns(source: Any) -> Any:
    """Give a sequence of counts, or a mapping or Series from item to count, the form of a table."""
    if isinstance(source, dict) and all(map(np.isscalar, source.values())):
        return {"item": list(source), "count": list(source.values())}
    if hasattr(source, "iloc") and source.ndim == 1:
        return {"item": source.index, "count": source}
    flat = hasattr(source, "dtype") and not issparse(source) and len(source.shape) == 1
    return {"count": list(source)} if flat or isinstance(source, list | tuple | range) else source


def _is_one_line(table: OpenTable) -> bool:
    """Whether a table is a list of counts that was written across and not down."""
    columns = range(len(table.names))
    across = not table.has_header and len(columns) > 2 and len(table.head(0)) == 1
    return across and all(table.kind(at) == "number" for at in columns)


def _read_line(table: OpenTable, min_value: float | None) -> ItemCounts:
    cells = [table.head(at)[0] for at in range(len(table.names))]
    counts = _read_table(
        read_table({"count": cells}, name=table.name), Reading(min_value=min_value)
    )
    note = remark("read its one line as a list of counts.", table.name)
    return replace(counts, notes=(note, *counts.notes[1:]), source=table.source)


def _is_log(table: OpenTable, flags: Reading) -> bool:
    """Whether rows are a user's and an item's. With no heading to say so, an id must recur."""
    choice = ColumnRoles(table)
    choice.need(2)
    columns = _without_times(choice, flags)
    if flags.user_col is not None or len(columns) <= 1:
        return len(columns) > 1
    if USER.candidates(table, columns):
        return True
    if len(columns) < len(choice.free) and _is_history(table, columns):
        return False
    if any(role.candidates(table, columns) for role in (ITEM, KEY)) or flags.item_col is not None:
        return False
    if len(columns) == 2 and (flags.value_col is not None or COUNT.candidates(table, columns)):
        return False
    labels, codes, _ = table.text(columns[0])
    could_count = len(columns) == 2 and table.kind(columns[1]) == "number"
    if len(labels) < np.count_nonzero(codes >= 0) * (_LEAST_DISTINCT if could_count else 1):
        return True
    return flags.value_col is None and (
        len(columns) > 2 or table.kind(columns[0]) == table.kind(columns[1]) == "text"
    )


def _without_times(choice: ColumnRoles, flags: Reading) -> list[int]:
    """Return the free columns that hold no times. A lone column of large numbers is counts."""
    table, free = choice.table, choice.free
    times = time_columns(table, free) + [
        at
        for at in free
        if len(free) > 1 and flags.value_col is None and seems_unix_time(table, at)
    ]
    if flags.time_col is not None:
        times.append(table.find(flags.time_col, option("time_col")))
    return [at for at in free if at not in times]


def _is_history(table: OpenTable, columns: list[int]) -> bool:
    """Whether dated rows are one person's plays, which name an artist, an album and a track."""
    return not table.has_header and len(columns) > 2 and {*map(table.kind, columns)} == {"text"}


def _read_table(table: OpenTable, flags: Reading) -> ItemCounts:
    choice = ColumnRoles(table)
    choice.need(2)
    choice.give(item=flags.item_col, value=flags.value_col)
    undated = _without_times(choice, flags)
    is_dated, choice.usable = len(undated) < len(choice.free), undated
    choice.by_heading(COUNT)
    if not choice.taken and [*map(table.kind, choice.free)] == ["number", "text"]:
        choice.taken["value"] = choice.free[0]
    if "item" not in choice.taken and len(choice.free) > (
        not is_dated and "value" not in choice.taken
    ):
        choice.taken["item"] = id_column(table, choice.free)
    if "value" not in choice.taken:
        numbers = choice.of_kind("number") if is_dated or len(choice.free) > 1 else choice.free
        numbers = [at for at in numbers if not (is_dated and _is_no_count(table, at))]
        if len(numbers) > 1:
            raise choice.doubt("value", numbers)
        if not numbers and is_dated and "item" in choice.taken:
            return _count_rows(choice)
        if not numbers:
            raise InputError(
                f"{table.name} has no column of counts or of users: it has {table.headings()}. "
                f"Name the counts with {option('value_col')}, or the users of a log with "
                f"{option('user_col')}."
            )
        choice.taken["value"] = numbers[0]
    item, value = choice.taken.get("item"), choice.taken["value"]
    table.load([(item, "text"), (value, "numbers")])
    values = table.numbers(
        value, advice=f"Fix it or choose another column with {option('value_col')}."
    )
    check_finite(table, value, values)
    items, cut = None, []
    if item is not None:
        items = table.text(item)
        cut = check_uncut(items, "item", f"{table.name}: {table.heading(item)}")
    keep = ~np.isnan(values) & (True if items is None else items.codes >= 0)
    counts = {"with an empty item or count": len(keep) - keep.sum()}
    if items is not None and _ends_in_total(items, values, keep):
        keep[-1], counts["with the total of the others"] = False, 1
    if flags.min_value is not None:
        counts[f"with a count below {flags.min_value:g}"] = (
            keep & (values < flags.min_value)
        ).sum()
        keep &= values >= flags.min_value
    notes = [
        (warning if "empty" in why else remark)(f"skipped {counted(n, 'row')} {why}.", table.name)
        for why, n in counts.items()
        if n
    ]
    if not keep.any():
        raise InputError(f"No row is left to read. {' '.join(choice.notes() + notes)}")
    if (negative := keep & (values < 0)).any():
        raise InputError(
            f"{table.where(int(negative.argmax()))}: {table.heading(value)} is "
            f"{values[negative][0]:g}, and a count cannot be negative. Fix it, or skip such rows "
            f"with {option('min_value')}."
        )
    ids, values = None, values[keep]
    if items is not None:
        ids, codes = sorted_ids(items, keep)
        if len(ids) < len(codes):
            notes.append(remark("summed the counts of items that have several rows.", table.name))
        order = np.argsort(values)
        values = np.bincount(codes[order], values[order]).astype(np.float64)
    return ItemCounts(ids, values, (*choice.notes(), *notes, *cut), table.source)


def _is_no_count(table: OpenTable, column: int) -> bool:
    """Whether the numbers beside a play's time are an id or how long it lasted."""
    heading = plain_name(table.names[column])
    return is_fact(table, column) or bool(re.search("duration|length|^ms|ms$|seconds", heading))


def _count_rows(choice: ColumnRoles) -> ItemCounts:
    """Count the rows of each item in one person's history, which has times and no users."""
    table = choice.table
    items = table.text(choice.taken["item"])
    keep = items.codes >= 0
    if not keep.any():
        raise InputError(f"No row has an item. {choice.notes()[0]}")
    ids, codes = sorted_ids(items, keep)
    texts = ["it has times and no users or counts, so each row counts as one play."]
    texts += [f"skipped {counted(len(keep) - len(codes), 'row')} with an empty item."] * (
        not keep.all()
    )
    notes = (*choice.notes(), *(remark(text, table.name) for text in texts))
    return ItemCounts(ids, np.bincount(codes).astype(np.float64), notes, table.source)


def _ends_in_total(items: Coded, values: NDArray[np.float64], keep: NDArray[np.bool_]) -> bool:
    """Whether the last row is the total that a spreadsheet adds, which would be the biggest hit."""
    called = keep[-1] and plain_name(items.labels[items.codes[-1]]) in TOTALS
    return bool(called and np.isclose(np.nansum(values[:-1]), values[-1]))
