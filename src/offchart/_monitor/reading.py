"""Read a log of what was served, a batch at a time."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, listed
from offchart._base.words import counted, sample
from offchart._data.arguments import ColumnName, TableLike
from offchart._data.inputs.columns import ColumnRoles, headings_in, is_split_by, read_table
from offchart._data.inputs.headings import CLICK, EVENT, LISTED, USER
from offchart._data.tables.numbers import CellError, parse_numbers
from offchart._data.tables.output import Coded
from offchart._data.tables.table import plain_name
from offchart._monitor.batches import (
    NONE,
    OUTCOME,
    OWN_CLICK,
    SLOT,
    Batch,
    Numbering,
    hashed,
    joint_hash,
)
from offchart._monitor.columns import (
    ARM,
    COUNT,
    COUNTED,
    DURATIONS,
    EVENT_ID,
    HEADINGS,
    POSITION,
    PRICE,
    QUANTITY,
    REQUEST,
    SERVED_TIME,
    VALUE,
    VISITOR,
    ServedColumns,
    event_kinds,
    with_a_row_for_each_slot,
)

_CELLS: dict[str, Any] = {
    **dict.fromkeys(("user", "visitor", "event id", "request"), "cells"),
    **dict.fromkeys(("position", "count", "price", "quantity", "share"), "numbers"),
    "time": "times",
}
_CLICK_WORDS = {"y": "1", "t": "1", "n": "0", "f": "0"}
_CLICK_WORDS |= dict.fromkeys(("nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"), "0")
_FLOAT_SPELLED = re.compile(r"-?\d+\.0")
_YEAR_1900, _YEAR_2200 = -2.2e9, 7.2e9
_LARGEST_VALUE, _LARGEST_COUNT = 1e30, 1e12
_COLUMN_OPTIONS = "user", "item", "time", "value", "session", "price", "event", "source"


class ServedLog:
    """An open log of what was served, or of the clicks or purchases that followed.

    Args:
        name: The arm that the user gave it as. No column of arms is then looked for.
        outcome: "clicks" or "purchases", if each row is one of those.

    Attributes:
        outcomes: The names of what it logs beside slots, such as "clicks" and "value".
        has_slots: Whether any of its rows are slots. `has_events` is whether any are outcomes.
        arms: The numbers of the arms that its slots have had so far.
    """

    def __init__(
        self,
        source: TableLike,
        reading: Reading,
        given: ServedColumns,
        *,
        name: str | None = None,
        outcome: str | None = None,
    ) -> None:
        self.name, self._outcome, self._max_position = name, outcome, given.max_position
        self._missing = ["-1", *listed(reading.missing)]
        flags = {role: getattr(reading, f"{role}_col") for role in _COLUMN_OPTIONS}
        flags["user"] = flags.pop("session") or flags["user"]
        flags |= {"arm": given.arm, "click": given.click, "position": given.position}
        flags["count"] = given.count
        headings = [*HEADINGS, *headings_in(flags.values())]
        called = f"the {outcome}" if outcome else "the served log"
        if "sep" in given.of_the_log and not is_split_by(source, reading):
            reading = replace(reading, sep=None)
        first = read_table(source, reading, name=called, headings=headings)
        self._first_table = first
        if outcome:  # a number is the place of a column in the served log
            flags = {role: each if headings_in([each]) else None for role, each in flags.items()}
        optional = {key.removesuffix("_col").replace("session", "user") for key in given.of_the_log}
        self._unpacked, flags = with_a_row_for_each_slot(
            first, reading, flags, self._missing, flags if outcome else optional
        )
        self.table = self._unpacked.table
        self._choice = self._chosen(flags, reading)
        self._events = self._kinds_of_event(listed(reading.events), is_named=bool(flags["event"]))
        kinds = {outcome} if outcome else set(self._events.values())
        self._is_labelled = "unclicked" in kinds and "slots" not in kinds
        self.has_slots = not kinds or bool(kinds & {"slots", "unclicked"})
        self.has_events = bool(kinds - {"slots", "unclicked"}) and not self._is_labelled
        self._amounts = self._outcome_columns(kinds)
        self.outcomes = {*self._amounts.values(), *kinds} - {"slots", "unclicked", "skipped"}
        self.outcomes |= {"clicks"} if "unclicked" in kinds else set()
        self.arms: set[int] = set()
        self._check_columns()
        self._skipped: Counter[str] = Counter()
        self._rows_above = self._clicked_often = 0

    def has(self, role: str) -> bool:
        """Return whether a column was taken for a role."""
        return role in self._choice.taken

    @property
    def arm_heading(self) -> str:
        """The heading of the column of arms, if there is one."""
        return self.table.names[self._choice.taken["arm"]] if self.has("arm") else ""

    @property
    def notes(self) -> list[str]:
        """How the log was read, and what was skipped."""
        choice = copy(self._choice)
        choice.taken = {role: at for role, at in choice.taken.items() if role != "share"}
        name, notes = self.table.name, choice.notes()
        for why, rows in (+self._skipped).items():
            note = warning if why.startswith("with an empty") else remark
            notes.append(note(f"skipped {counted(rows, 'row')} {why}.", name))
        if others := sorted(label for label, kind in self._events.items() if kind == "skipped"):
            notes.append(remark(f"the events {sample(others, 20)} are no slot or outcome.", name))
        if self._clicked_often:
            often = counted(self._clicked_often, "row")
            notes.append(remark(f"counted more clicks than slots in {often}.", name))
        if padding := self._unpacked.padding:
            notes.append(warning(f"{sample([padding])} pads the lists, and is no item.", name))
        return notes

    def batches(self, numbering: Numbering, arm: str, outcomes: Sequence[str]) -> Iterator[Batch]:
        """Yield the rows that count.

        Args:
            arm: The arm of all rows, or what goes before the names in the column of arms.
            outcomes: Those of all files. One that this file lacks is 0.
        """
        taken = self._choice.taken
        kinds: dict[str, Any] = _CELLS | dict.fromkeys(VALUE.headings, "numbers")
        wanted = [(column, kinds.get(role, "text")) for role, column in taken.items()]
        self._skipped, self._rows_above, self._clicked_often = Counter(), 0, 0
        rows_kept = 0
        for cells in self.table.batches(wanted, f"Reading {self.table.name}"):
            columns = dict(zip(taken, cells, strict=True))
            size = len(cells[0].codes if isinstance(cells[0], Coded) else cells[0])
            batch, keep = self._interpreted(columns, size, outcomes)
            self._rows_above += size
            if keep.any():
                rows_kept += int(np.count_nonzero(keep))
                yield self._numbered(batch, columns, keep, numbering, arm)
        if not rows_kept:
            raise InputError(f"No row is left to read. {' '.join(self.notes)}")

    def _chosen(self, flags: dict[str, ColumnName | None], reading: Reading) -> ColumnRoles:
        table, choice = self.table, ColumnRoles(self.table)
        if "rank" in choice.taken:  # each entry's place in a list that was unfolded into rows
            choice.taken["position"] = choice.taken.pop("rank")
        choice.taken.pop("score", None)
        choice.give(**flags)
        # Analytics tools leave the user empty until someone signs in.
        choice.by_heading(*([] if flags["user"] else [VISITOR]), USER, LISTED, SERVED_TIME, EVENT)
        user = table.names[choice.taken["user"]] if "user" in choice.taken else ""
        if "visitor" in choice.taken and plain_name(user).startswith("session"):
            del choice.taken["user"]
        choice.by_heading(EVENT_ID, REQUEST, *([] if self.name else [ARM]))
        choice.by_heading(*([] if self._outcome else [CLICK]))
        if "time" not in choice.taken and len(dated := choice.of_kind("date")) == 1:
            choice.taken["time"] = dated[0]
        if not self._first_table.has_header and "share" in choice.taken:
            named = [at for at in choice.of_kind("text") if " " not in "".join(table.head(at))]
            choice.taken |= (
                {"user": named[0]} if len(named) == 1 and "user" not in choice.taken else {}
            )
        if "count" not in choice.taken and "share" not in choice.taken:
            found = COUNT.candidates(table, choice.of_kind("number"))
            # Beside a user, "views" and "count" more often describe the item or what was bought.
            is_vague = found and plain_name(table.names[found[0]]) in COUNT.tiers[1].split()
            if found and not (is_vague and "user" in choice.taken):
                choice.taken["count"] = found[0]
        if self._max_position is not None:
            choice.by_heading(POSITION)
        elif "event id" in choice.taken and (
            found := POSITION.candidates(table, choice.of_kind("number"))
        ):
            choice.taken.setdefault("position", found[0])
        return choice

    def _kinds_of_event(self, wanted: Sequence[str], *, is_named: bool) -> dict[str, str]:
        """Return what each kind of event adds to. Nothing is returned if every row is a slot."""
        taken = self._choice.taken
        if "event" not in taken or self._outcome:
            taken.pop("event", None)
            return {}
        labels: set[str] = set()
        for (cells,) in self.table.batches([(taken["event"], "text")]):
            labels.update(cells.labels[:1000])
        kinds = event_kinds(labels, wanted)
        if {*kinds.values()} <= {"skipped"}:
            if is_named:
                raise InputError(
                    f"{self.table.name}: none of the events {sample(sorted(labels), 10)} is known "
                    f"as an impression. Name the impression, then the click and the purchase, with "
                    f"{option('events')}."
                )
            del taken["event"]
            return {}
        return kinds

    def _outcome_columns(self, kinds: Collection[str | None]) -> dict[str, str]:
        """Take every column that logs an outcome. Return the outcome's name for each role."""
        choice, table = self._choice, self.table
        numeric = choice.of_kind("number", "empty")
        for at in sorted(
            numeric, key=lambda at: VALUE.headings.get(plain_name(table.names[at]), (0,))
        ):
            if (word := plain_name(table.names[at])) in VALUE.headings:
                choice.taken.setdefault(word if "value" in choice.taken else "value", at)
        if "value" not in choice.taken:
            choice.by_heading(VALUE)
        for role in COUNTED:
            for at in role.candidates(table, choice.free)[:1]:
                if table.kind(at) != "date":
                    choice.taken.setdefault(role.name, at)
        if "purchases" in kinds and "value" not in choice.taken:
            choice.by_heading(PRICE)
            if "price" in choice.taken:
                choice.by_heading(QUANTITY)
        names = {"click": "clicks", "price": "value"}
        roles = *names, *VALUE.headings, *(role.name for role in COUNTED)
        return {role: names.get(role, role) for role in roles if role in choice.taken}

    def _check_columns(self) -> None:
        if self.has_slots:
            needed = ["item", *(["position"] if self._max_position is not None else [])]
        elif self.has("request"):
            needed = []
        else:
            needed = ["item", *(["user"] if self._outcome else [])]
        for role in needed:
            if not self.has(role) and not (role == "user" and self.has("visitor")):
                raise InputError(
                    f"{self.table.name} has no heading that names the {role}. It has "
                    f"{self.table.headings()}. Name the column with {option(f'{role}_col')}."
                )

    def _interpreted(
        self, columns: dict[str, Any], size: int, outcomes: Sequence[str]
    ) -> tuple[Batch, NDArray[np.bool_]]:
        """Return the times, kinds and amounts of some rows, and which of the rows count."""
        times = columns.get("time", np.full(size, np.nan))
        self._refuse((times < _YEAR_1900) | (times > _YEAR_2200), "time", "is not a date")
        weights = np.ones(size)
        if "count" in columns:
            weights = np.nan_to_num(columns["count"], posinf=-1)
            unfit = (weights < 0) | (weights > _LARGEST_COUNT) | (weights % 1 != 0)
            self._refuse(unfit, "count", "is not a whole number of slots")
        is_kind = self._rows_by_kind(columns.get("event"), size)
        is_other = is_kind.pop("skipped", np.zeros(size, bool))
        is_slot = is_kind.pop("slots", np.zeros(size, bool)) | is_kind.pop("unclicked", False)
        is_slot = ~is_other if self._is_labelled else is_slot
        batch = {"time": times, "slots": weights * is_slot}
        batch |= {
            name: weights * is_kind[name] if name in is_kind else np.zeros(size)
            for name in outcomes
        }
        for name, amounts in self._logged_amounts(columns).items():
            if name in VALUE.headings and self.has_events:
                # Analytics tools put the price on every event, and only a purchase earns it.
                is_money = name not in DURATIONS.split() and "purchases" in is_kind
                amounts = amounts * (is_kind["purchases"] if is_money else ~is_slot)
            batch[name] = np.maximum(batch[name], amounts) if name in is_kind else amounts
        if "clicks" in batch:
            self._clicked_often += int(np.count_nonzero(is_slot & (batch["clicks"] > weights)))
        # A click in the served log is a click on a slot, but a purchase may come from anywhere.
        is_own = is_kind.get("clicks", False) | (not self.has("user") and not self.has("visitor"))
        is_own &= self.has_slots and self._max_position is None
        batch["kind"] = np.where(is_slot, SLOT, np.where(is_own, OWN_CLICK, OUTCOME)).astype(
            np.int8
        )
        if self.has("event id"):
            batch["event"] = np.zeros(size, np.int64)
            for number, rows in enumerate(is_kind.get(name, False) for name in outcomes):
                batch["event"] = batch["event"] + (number + 1) * rows
        return batch, self._rows_to_keep(columns, is_slot, is_other)

    def _rows_by_kind(self, events: Coded | None, size: int) -> dict[str, NDArray[np.bool_]]:
        if events is None:
            return {self._outcome or "slots": np.ones(size, bool)}
        kinds = np.array(
            [*(self._events.get(each, "skipped") for each in events.labels), "skipped"]
        )
        return {kind: (kinds == kind)[events.codes] for kind in {*self._events.values(), "skipped"}}

    def _logged_amounts(self, columns: dict[str, Any]) -> dict[str, NDArray[np.float64]]:
        found: dict[str, NDArray[np.float64]] = {}
        for role, name in self._amounts.items():
            if isinstance(columns[role], Coded):
                amounts = self._counts(columns[role], role)
            else:
                self._refuse(np.abs(columns[role]) > _LARGEST_VALUE, role, "is too large")
                amounts = np.nan_to_num(columns[role])
            if self._choice.taken[role] in self._unpacked.of_request:
                amounts = amounts * columns["share"]
            found[name] = found.get(name, 1) * amounts  # a price multiplies the value
        if "quantity" in columns:
            found["value"] = found["value"] * np.nan_to_num(columns["quantity"], nan=1)
        return found

    def _rows_to_keep(
        self, columns: dict[str, Any], is_slot: NDArray[np.bool_], is_other: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        unfit = {"of other events": is_other}
        if (items := columns.get("item")) is not None:
            unfit["with an empty item"] = is_slot & (items.codes < 0)
            missing = {*self._missing, *(f"{each}.0" for each in self._missing)}
            if not missing.isdisjoint(items.labels):
                is_missing = np.array([each in missing for each in items.labels] + [False])
                unfit["that stand for no item"] = is_missing[items.codes]
        if "arm" in columns:
            unfit["with an empty arm"] = is_slot & (columns["arm"].codes < 0)
        if "time" in columns:
            unfit["with an empty time"] = np.isnan(columns["time"])
        if (last := self._max_position) is not None and self.has_slots:
            unfit[f"whose position is empty or past {last}"] = is_slot & ~(
                columns["position"] <= last
            )
        keep = np.ones(len(is_slot), bool)
        for why, rows in unfit.items():
            self._skipped[why] += int(np.count_nonzero(rows & keep))
            keep &= ~rows
        return keep

    def _numbered(
        self,
        batch: Batch,
        columns: dict[str, Any],
        keep: NDArray[np.bool_],
        numbering: Numbering,
        arm: str,
    ) -> Batch:
        """Return the rows to keep, with numbers for their ids."""
        some: Any = slice(None) if keep.all() else keep
        batch = {name: each[some] for name, each in batch.items()}
        size, is_slot = len(batch["kind"]), batch["kind"] == SLOT

        def hashes(role: str) -> NDArray[np.int64]:
            if role not in columns:
                return np.full(size, NONE, np.int64)
            return np.asarray(hashed(self._ids(columns[role], role))[some])

        for role in "item", "source":
            batch[role] = np.full(size, NONE, np.int32)
            if role in columns:
                labels, codes, rows = self._in_use(columns[role], some, role)
                numbers = np.full(len(labels) + 1, NONE, np.int32)
                numbers[:-1][rows > 0] = [*map(numbering.items.__getitem__, labels[rows > 0])]
                batch[role] = numbers[codes]
        if "arm" in columns:
            labels, codes, rows = self._in_use(columns["arm"], some, "arm")
            named = zip(labels, rows.tolist(), strict=True)
            arms = [numbering.arm(f"{arm} {each}".strip(), n) if n else NONE for each, n in named]
            batch["arm"] = np.array([*arms, NONE], np.int8)[codes]
        else:
            batch["arm"] = np.full(size, numbering.arm(arm) if arm else NONE, np.int8)
        self.arms.update(np.flatnonzero(np.bincount(batch["arm"][is_slot])).tolist())
        batch["user"], batch["request"] = hashes("user"), hashes("request")
        if "visitor" in columns:
            batch["user"] = np.where(batch["user"] == NONE, hashes("visitor"), batch["user"])
        events = hashes("event id")
        if "event id" in columns:
            # One event may show a whole list, and each arm's file may number its events from 0.
            places = (
                np.nan_to_num(columns["position"][some]).clip(0, 1e9)
                if "position" in columns
                else 0
            )
            parts = batch["event"], batch["item"], batch["user"], batch["arm"], places * is_slot
            events = np.where(events == NONE, NONE, joint_hash(events, *parts))
        return batch | {"event": events}

    def _in_use(
        self, cells: Coded, some: Any, role: str
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Return a column's labels, the codes of some rows, and their count for each label."""
        labels, codes = cells.labels, cells.codes[some]
        if self._is_float_spelled(role):
            labels = np.array([each.removesuffix(".0") for each in labels], object)
        return labels, codes, np.bincount(codes + 1, minlength=len(labels) + 1)[1:]

    def _ids(self, texts: pa.Array, role: str) -> pa.Array:
        if self._is_float_spelled(role):
            texts = pc.replace_substring_regex(texts, r"\.0$", "")
        # Small numbers are given as the padding of lists, and are also real users.
        nobody = [each for each in self._missing if not each.isdecimal() or not self.has("share")]
        if role in ("user", "visitor") and nobody[1:]:
            texts = pc.if_else(pc.is_in(texts, pa.array(nobody)), None, texts)
        return texts

    def _is_float_spelled(self, role: str) -> bool:
        """Whether a column's ids passed through a float, as `289.0` did."""
        cells = [cell for cell in self.table.head(self._choice.taken[role]) if cell]
        return bool(cells) and all(map(_FLOAT_SPELLED.fullmatch, cells))

    def _counts(self, cells: Coded, role: str) -> NDArray[np.float64]:
        """Read numbers of clicks, or words such as true and yes. An empty cell is no click."""
        texts = [_CLICK_WORDS.get(label.lower(), label) for label in cells.labels]
        try:
            numbers = parse_numbers(pa.array(texts, pa.string()), self.table.separator)
            unread = np.flatnonzero(~((numbers >= 0) & (numbers < _LARGEST_VALUE)))
        except CellError as error:
            unread = np.array([error.at])
        for at in unread[:1]:
            fault = f"is {sample([cells.labels[at]])}, not 0, 1, true or false"
            self._refuse(cells.codes == at, role, fault)
        return np.asarray(np.append(numbers, 0)[cells.codes])

    def _refuse(self, rows: NDArray[np.bool_], role: str, fault: str) -> None:
        if rows.any():
            has_flag = role in (*_COLUMN_OPTIONS, "click", "count")
            other = (
                f"choose another column with {option(f'{role}_col')}"
                if has_flag
                else "rename the column"
            )
            raise InputError(
                f"{self.table.where(self._rows_above + int(rows.argmax()))}: "
                f"{self.table.heading(self._choice.taken[role])} {fault}. Fix it, or {other}."
            )
