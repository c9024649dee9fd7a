"""The launch file: the new items, each with its release date and the slots that it is promised."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_count
from offchart._base.reading import Reading, Source, for_side_table
from offchart._data.arguments import TableLike
from offchart._data.ids import Ids, id_text
from offchart._data.inputs.columns import ColumnRoles, read_table
from offchart._data.inputs.items import id_column, lists_nothing, read_id_list
from offchart._data.tables.formats import is_table
from offchart._data.tables.table import OpenTable, plain_name

# A file or a table of new items, their ids, or the slots of each.
LaunchLike: TypeAlias = TableLike | Iterable[str | int] | Mapping[str, int] | Mapping[int, int]

DEFAULT_SLOTS = 100
_MOST_SLOTS = 2**31 - 1
_NAME = "the new items"
_HEADINGS = "slots", "promised", "impressions", "release", "released", "release_date", "launch_date"
# A heading that fits an earlier pattern wins.
_SLOTS = "slot", "promise|impression|exposure", "^(n|count|number|quantity|users|audience)$"
_DATE = "^(?=.*(releas|launch))(?=.*(date|day|time|(at|on)$))", "^(released?|launch(ed)?)$"
_DATE_TOO = "^(date|day|time|timestamp|at|from|start(s|date|sat)?|available(from|at|on)?)$"


@dataclass(frozen=True, eq=False)
class Releases:
    """The new items, in the order of their file.

    Attributes:
        promised: Shape (items,). The slots of each.
        stated: Whether each number was given, and is not `DEFAULT_SLOTS` for want of one.
        dates: Each release in Unix seconds, or NaN where the item is out already.
    """

    item_ids: Ids
    promised: NDArray[np.int64]
    stated: NDArray[np.bool_]
    dates: NDArray[np.float64]
    source: Source
    notes: tuple[str, ...] = ()


def read_releases(
    launch: LaunchLike, launch_slots: int | None = None, reading: Reading | None = None
) -> Releases:
    """Read the `launch=` and `launch_slots=` of a public function. `reading` is the log's."""
    if launch_slots is not None:
        check_count("launch_slots", launch_slots)
    notes: list[str] = []
    if isinstance(launch, Mapping) and all(map(np.isscalar, launch.values())):
        for item, slots in launch.items():
            check_count(f'The slots of "{item}"', slots, least=0)
        rows = {str(id_text(item)): (float(slots), np.nan) for item, slots in launch.items()}
        source = Source(_NAME)
    elif not is_table(launch):
        rows, source = _undated(map(id_text, launch)), Source(_NAME)  # type: ignore[arg-type]
    elif lists_nothing(launch):  # Nothing is new today.
        rows, source = {}, Source(str(launch))
    else:
        rows, source, notes = _read(launch, for_side_table(reading))
    own, dates = np.array([*rows.values()], np.float64).reshape(-1, 2).T
    promised = np.where(np.isnan(own), launch_slots or DEFAULT_SLOTS, own)
    stated = ~np.isnan(own) | (launch_slots is not None)
    counts = promised.clip(max=_MOST_SLOTS).astype(np.int64)
    return Releases(Ids(rows), counts, stated, dates, source, tuple(notes))


def _undated(items: Iterable[str | None]) -> dict[str, tuple[float, float]]:
    return dict.fromkeys(filter(None, items), (np.nan, np.nan))


def _read(
    launch: Any, reading: Reading | None
) -> tuple[dict[str, tuple[float, float]], Source, list[str]]:
    table = read_table(launch, reading, name=_NAME, headings=_HEADINGS, spaces=False)
    if not table.head(0):
        return {}, table.source, []
    roles = _roles(table)
    slots_at, date_at = roles.taken.get("number of slots"), roles.taken.get("release date")
    if not table.has_header and slots_at is date_at is None and isinstance(launch, str | Path):
        return _undated(read_id_list(launch, reading)), table.source, table.notes
    items = table.strings(roles.taken["item"])
    nothing = np.full(len(items), np.nan)
    slots = nothing if slots_at is None else _slots(table, slots_at)
    dates = nothing if date_at is None else table.times(date_at)
    first: dict[str, int] = {}
    terms = np.column_stack([slots, dates])
    for row, item in enumerate(items):
        if item is None and not np.isnan(terms[row]).all():
            raise InputError(f"{table.where(row)}: the row names no item.")
        earlier = row if item is None else first.setdefault(item, row)
        if earlier != row and not np.array_equal(terms[earlier], terms[row], equal_nan=True):
            raise InputError(f'{table.where(row)}: "{item}" has two rows that differ. Keep one.')
    return {item: (slots[at], dates[at]) for item, at in first.items()}, table.source, roles.notes()


def _roles(table: OpenTable) -> ColumnRoles:
    roles = ColumnRoles(table, "Head them item, release_date and slots.")
    if not table.has_header:
        roles.taken["item"] = 0
        # Ids across one line are no row of an id and its slots.
        is_row = len(table.head(0)) > 1 or len(table.names) == 2 or roles.of_kind("date")
        kinds = {"release date": "date", "number of slots": "number"} if is_row else {}
        for role, kind in kinds.items():
            _take(roles, role, roles.of_kind(kind))
        return roles
    for role, patterns in ("number of slots", _SLOTS), ("release date", (*_DATE, _DATE_TOO)):
        headings = {at: plain_name(table.names[at]) for at in roles.free}
        fits = ([at for at in headings if re.search(each, headings[at])] for each in patterns)
        _take(roles, role, next(filter(None, fits), []))
    roles.need(1)
    if not roles.free:
        raise InputError(f"{table.name} has no column of items. It has {table.headings()}.")
    roles.taken["item"] = id_column(table, roles.free)
    if "release date" not in roles.taken:
        _take(roles, "release date", roles.of_kind("date"))
    return roles


def _take(roles: ColumnRoles, role: str, columns: list[int]) -> None:
    if len(columns) > 1:
        raise roles.doubt(role, columns)
    if columns:
        roles.taken[role] = columns[0]


def _slots(table: OpenTable, column: int) -> NDArray[np.float64]:
    slots = table.numbers(column)
    if (wrong := (slots < 0) | (slots > np.floor(slots)) | np.isinf(slots)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.where(row)}: {table.heading(column)} is {slots[row]:g}. Give a whole number "
            "of slots, or leave the cell empty for the default."
        )
    return slots
