"""Read a log of what was served, a batch of slots at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import remark
from offchart._base.reading import Reading
from offchart._base.words import counted, sample
from offchart._data.arguments import ColumnName, TableLike
from offchart._data.inputs.columns import Choice, headings_in, read_table
from offchart._data.inputs.headings import CLICK, LISTED, RANK, TIME, USER, Role
from offchart._data.inputs.shapes.cells import decoders
from offchart._data.inputs.shapes.ends import EXPORT
from offchart._data.inputs.shapes.rows import as_rows
from offchart._data.tables.columns import Coded
from offchart._data.tables.numbers import CellError, parse_numbers
from offchart._data.tables.table import Table
from offchart._kernels.served import hash_texts

_ARM = Role(
    "arm",
    (
        "arm variant variation treatment abgroup testgroup experimentgroup experimentarm abtest",
        "algorithm algo recommender policy model",
    ),
    ("", "name", "id"),
)
_VALUE = Role("value", ("value revenue amount spend gmv profit", "minutes seconds msplayed"))
_TIME = Role("time", (*TIME.tiers, "servedat shownat impressiontime day"), TIME.endings)
_POSITION = Role("position", (*RANK.tiers, "slot"))
_HEADINGS = [word for role in (_ARM, CLICK, _VALUE, _TIME) for word in role.headings]

_KINDS: dict[str, Any] = {
    "user": "cells",
    "time": "times",
    "value": "numbers",
    "position": "numbers",
}
_CLICK_WORDS = {"y": "1", "t": "1", "n": "0", "f": "0"}
_YEAR_1900, _YEAR_2200 = -2.2e9, 7.2e9
_LARGEST_VALUE = 1e30

# A slot with no user stands for itself. Past this many, slots share units, which bounds memory and
# leaves the units independent.
_ANONYMOUS_UNITS = 1 << 20
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class ServedColumns:
    """The user's choices of columns that only a served log has."""

    arm: ColumnName | None = None
    click: ColumnName | None = None
    position: ColumnName | None = None
    max_position: int | None = None


class Slots(NamedTuple):
    """Some rows of a served log. A column that the log lacks is None.

    Attributes:
        units: A hash of each slot's user, which is even, or an odd number for a slot with none.
        times: Unix seconds.
    """

    items: Coded
    units: NDArray[np.int64]
    arms: Coded | None
    times: NDArray[np.float64] | None
    clicks: NDArray[np.float64] | None
    values: NDArray[np.float64] | None


def is_user(units: NDArray[Any]) -> NDArray[np.bool_]:
    """Return which units are users, and not slots with no user."""
    return np.asarray(units % 2 == 0)


class ServedLog:
    """An open log of what was served.

    Args:
        is_one_arm: Whether the log was given as one arm, so that no arm column is looked for.
    """

    def __init__(
        self, source: TableLike, reading: Reading, given: ServedColumns, *, is_one_arm: bool
    ) -> None:
        flags = {
            "user": reading.user_col,
            "item": reading.item_col,
            "time": reading.time_col,
            "value": reading.value_col,
            "arm": given.arm,
            "click": given.click,
            "position": given.position,
        }
        headings = [*_HEADINGS, *headings_in(flags.values())]
        table = read_table(source, reading, name="the served log", headings=headings)
        if reading.layout or not _has_a_row_for_each_slot(table, reading):
            table = as_rows(table, reading, EXPORT)
        self.table = table
        self._choice = choice = Choice(table)
        if "rank" in choice.taken:  # each entry's place in a list that was unfolded into rows
            choice.taken["position"] = choice.taken.pop("rank")
        choice.taken.pop("score", None)
        choice.give(**flags)
        choice.by_heading(USER, LISTED, _TIME, CLICK, _VALUE, *([] if is_one_arm else [_ARM]))
        if "time" not in choice.taken and len(dated := choice.of_kind("date")) == 1:
            choice.taken["time"] = dated[0]
        self._max_position = given.max_position
        if given.max_position is not None:
            choice.by_heading(_POSITION)
        for role in ["item", *(["position"] if given.max_position is not None else [])]:
            if role not in choice.taken:
                raise InputError(
                    f"{table.name} has no heading that names the {role}. It has "
                    f"{table.headings()}. Name the column with {option(f'{role}_col')}."
                )
        self._skipped: Counter[str] = Counter()
        self._rows_above = self._clicked_often = 0

    @property
    def notes(self) -> list[str]:
        """How the log was read, and what was skipped."""
        texts = [f"skipped {counted(n, 'row')} {why}." for why, n in self._skipped.items() if n]
        if self._clicked_often:
            texts.append(f"counted more than one click in {counted(self._clicked_often, 'row')}.")
        if (totals := self.table.named("impressions")) is not None:
            texts.append(f"each row counts as one slot, whatever {self.table.heading(totals)} is.")
        return [*self._choice.notes(), *(remark(text, self.table.name) for text in texts)]

    def batches(self) -> Iterator[Slots]:
        """Yield the rows that count."""
        taken = self._choice.taken
        wanted = [(column, _KINDS.get(role, "text")) for role, column in taken.items()]
        rows_kept = 0
        for batch in self.table.batches(wanted, f"Reading {self.table.name}"):
            columns = dict(zip(taken, batch, strict=True))
            slots, keep = self._interpreted(columns), self._rows_to_keep(columns)
            self._rows_above += len(keep)
            rows_kept += int(np.count_nonzero(keep))
            if keep.any():
                yield slots if keep.all() else Slots(*(_kept(each, keep) for each in slots))
        if not rows_kept:
            raise InputError(f"No row is left to read. {' '.join(self.notes)}")

    def _interpreted(self, columns: dict[str, Any]) -> Slots:
        items, times, values = columns["item"], columns.get("time"), columns.get("value")
        if times is not None:
            self._refuse((times < _YEAR_1900) | (times > _YEAR_2200), "time", "is not a date")
        if values is not None:
            self._refuse(np.abs(values) > _LARGEST_VALUE, "value", "is too large")
            values = np.nan_to_num(values)
        clicks = self._clicks(columns["click"]) if "click" in columns else None
        units = self._units(columns.get("user"), len(items.codes))
        return Slots(items, units, columns.get("arm"), times, clicks, values)

    def _rows_to_keep(self, columns: dict[str, Any]) -> NDArray[np.bool_]:
        unfit = {"with an empty item": columns["item"].codes < 0}
        if "arm" in columns:
            unfit["with an empty arm"] = columns["arm"].codes < 0
        if "time" in columns:
            unfit["with an empty time"] = np.isnan(columns["time"])
        if (last := self._max_position) is not None:
            unfit[f"whose position is empty or past {last}"] = ~(columns["position"] <= last)
        keep = np.ones(len(columns["item"].codes), bool)
        for why, rows in unfit.items():
            self._skipped[why] += int(np.count_nonzero(rows & keep))
            keep &= ~rows
        return keep

    def _units(self, users: "pa.Array | None", rows: int) -> NDArray[np.int64]:
        numbers = (self._rows_above + np.arange(rows)) % _ANONYMOUS_UNITS
        units = (numbers.astype(np.uint64) * _GOLDEN_STEP >> np.uint64(2)).astype(np.int64) | 1
        if users is None or users.null_count == rows:
            return units
        texts = users.cast(pa.large_string())
        _, starts, text = texts.buffers()
        starts = np.frombuffer(starts, np.int64, rows + 1, 8 * texts.offset)
        hashes = hash_texts(starts, np.frombuffer(text, np.uint8))
        return np.where(np.asarray(users.is_valid()), 2 * hashes, units)

    def _clicks(self, cells: Coded) -> NDArray[np.float64]:
        """Read numbers of clicks, or words such as true and yes. An empty cell is no click."""
        texts = [_CLICK_WORDS.get(label.lower(), label) for label in cells.labels]
        try:
            numbers = parse_numbers(pa.array(texts, pa.string()), self.table.separator)
            unread = np.flatnonzero(~((numbers >= 0) & (numbers < _LARGEST_VALUE)))
        except CellError as error:
            unread = np.array([error.at])
        for at in unread[:1]:
            fault = f"is {sample([cells.labels[at]])}, not 0, 1, true or false"
            self._refuse(cells.codes == at, "click", fault)
        clicks = np.asarray(np.append(numbers, 0)[cells.codes])
        self._clicked_often += int(np.count_nonzero(clicks > 1))
        return clicks

    def _refuse(self, rows: NDArray[np.bool_], role: str, fault: str) -> None:
        if rows.any():
            raise InputError(
                f"{self.table.where(self._rows_above + int(rows.argmax()))}: "
                f"{self.table.heading(self._choice.taken[role])} {fault}. Fix it, or choose "
                f"another column with {option(f'{role}_col')}."
            )


def _has_a_row_for_each_slot(table: Table, reading: Reading) -> bool:
    """Whether a column holds single items. Numbered columns beside it are then no wide list."""
    item = EXPORT.given(table, reading).find_member(table.names)
    return item is not None and item not in decoders(table)


def _kept(column: Any, keep: NDArray[np.bool_]) -> Any:
    if isinstance(column, Coded):
        used, codes = np.unique(column.codes[keep], return_inverse=True)
        return Coded(column.labels[used], codes)
    return None if column is None else column[keep]
