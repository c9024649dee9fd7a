"""Read a log of what was served, a batch at a time, as columns of numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, listed
from offchart._base.words import counted, sample
from offchart._data.arguments import ColumnName, TableLike
from offchart._data.inputs.columns import ColumnRoles, headings_in, read_table
from offchart._data.inputs.headings import CLICK, EVENT, LISTED, RANK, TIME, USER, Role
from offchart._data.inputs.shapes.rows import EXPORT, as_rows
from offchart._data.tables.numbers import CellError, parse_numbers
from offchart._data.tables.output import Coded
from offchart._data.tables.table import OpenTable, plain_name
from offchart._kernels.served import hash_texts
from offchart._monitor.lists import Unpacked, unpack

# Some rows, by column. "item", "source" and "arm" are numbers from a `Numbering`, and "user",
# "event" and "request" are hashes: each is NONE where the row has none. "time" is Unix seconds or
# NaN, and "kind" is one of those below. The others are amounts: "slots", and each outcome.
Batch: TypeAlias = dict[str, NDArray[Any]]

NONE = -1
# A slot; a click that names its own arm, and so counts even if its slot is not found; and an
# outcome that counts only if it is.
SLOT, OWN_CLICK, OUTCOME = 0, 1, 2
MOST_ARMS = 20

_ARM = Role(
    "arm",
    (
        "arm variant variation treatment abgroup testgroup experimentgroup experimentarm abtest "
        "experimentvariant",
        "algorithm algo recommender policy model",
    ),
    ("", "name", "id"),
)
_VALUE_WORDS = "value revenue purchaserevenue itemrevenue amount spend gmv profit sales"
_DURATIONS = "minutes seconds msplayed watchtime playtime dwelltime"
_VALUE = Role("value", (*_VALUE_WORDS.split(), *_DURATIONS.split()))
_COUNTED = (
    Role(
        "purchases",
        (
            "purchase purchases purchased ispurchase bought ordered orders",
            "converted conversion conversions",
        ),
    ),
    Role("carts", ("addtocart addedtocart cart carts carted",)),
    Role("likes", ("like liked saved",)),
)
_TIME = Role("time", (*TIME.tiers, "servedat shownat impressiontime day"), TIME.endings)
_POSITION = Role("position", (*RANK.tiers, "slot"))
_COUNT = Role(
    "count",
    (
        "impressions impressioncount nimpressions numimpressions imps timesshown slots",
        "views count",
    ),
)
_VISITOR = Role("visitor", ("userpseudoid", "anonymousid"))
_EVENT_ID = Role("event id", ("eventid eventuuid insertid messageid",))
_REQUEST = Role(
    "request", ("requestid", "impressionid", "slateid recommendationid attributiontoken")
)
_PRICE, _QUANTITY = Role("price", ("price unitprice",)), Role("quantity", ("quantity qty",))
_HEADINGS = [
    word
    for role in (_ARM, CLICK, EVENT, _VALUE, _TIME, _COUNT, _REQUEST, _EVENT_ID)
    for word in role.headings
]

# What each kind of event adds to, by a part of its name. The first that fits wins.
_EVENTS = {
    "unclicked": r"^(no|not|non|un)click|^skip|^ignore",
    "slots": r"impression|^view(itemlist|promotion)$|(listviewed|shown|served)$|^(show|expos)",
    "clicks": r"click|^select(item|promotion|content)?$|^tap",
    "purchases": r"purchase|^buy$|^bought$|^order(ed|completed)?$|^transaction$|^conversion$",
    "carts": r"^(add(ed)?(to)?)?cart$|^productadded$",
    "likes": r"^(like|save)d?$",
}
_OPENED = "view", "viewed", "play", "played", "watch"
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


@dataclass(frozen=True)
class ServedColumns:
    """The user's choices that only a served log has.

    Attributes:
        of_the_log: The options of `Reading`, such as "time_col", that name a column of the log of
            interactions. A served log need not have that column.
    """

    arm: ColumnName | None = None
    click: ColumnName | None = None
    position: ColumnName | None = None
    count: ColumnName | None = None
    max_position: int | None = None
    of_the_log: Collection[str] = ()


class Numbering:
    """The numbers that stand for items and arms in all files. A new one gets the next number."""

    def __init__(self) -> None:
        self.items: dict[str, int] = defaultdict(count().__next__)
        self._arms: dict[str, int] = {}
        self._spellings: dict[int, Counter[str]] = defaultdict(Counter)

    def arm(self, name: str, rows: int = 1) -> int:
        """Return the number of an arm. Letter case makes no new one."""
        number = self._arms.setdefault(normalize("NFKC", name).casefold(), len(self._arms))
        self._spellings[number][name] += rows
        if number >= MOST_ARMS:
            raise InputError(
                f"The served log has over {MOST_ARMS} arms, such as {sample(self._arms)}. Choose "
                f"the column of arms with {option('arm_col')}, or give several files one name, as "
                "NAME=FILE, to read them as one arm."
            )
        return number

    def arm_name(self, number: int) -> str:
        """Return an arm's commonest spelling."""
        spellings = self._spellings[number]
        return max(spellings, key=lambda name: (spellings[name], name))


def hashed(texts: pa.Array) -> NDArray[np.int64]:
    """Return a hash of each text, which is the same in every file, or NONE for a null."""
    if texts.null_count == len(texts):
        return np.full(len(texts), NONE, np.int64)
    large = texts.cast(pa.large_string())
    _, starts, text = large.buffers()
    starts = np.frombuffer(starts, np.int64, len(large) + 1, 8 * large.offset)
    hashes = hash_texts(starts, np.frombuffer(text, np.uint8))
    return np.where(np.asarray(texts.is_valid()), hashes, NONE) if texts.null_count else hashes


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
        headings = [*_HEADINGS, *headings_in(flags.values())]
        called = f"the {outcome}" if outcome else "the served log"
        first = read_table(source, reading, name=called, headings=headings)
        self._first_table = first
        if outcome:  # a number is the place of a column in the served log
            flags = {role: each if headings_in([each]) else None for role, each in flags.items()}
        optional = {key.removesuffix("_col").replace("session", "user") for key in given.of_the_log}
        self._unpacked, flags = _with_a_row_for_each_slot(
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
        kinds: dict[str, Any] = _CELLS | dict.fromkeys(_VALUE.headings, "numbers")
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
        choice.by_heading(*([] if flags["user"] else [_VISITOR]), USER, LISTED, _TIME, EVENT)
        user = table.names[choice.taken["user"]] if "user" in choice.taken else ""
        if "visitor" in choice.taken and plain_name(user).startswith("session"):
            del choice.taken["user"]
        choice.by_heading(_EVENT_ID, _REQUEST, *([] if self.name else [_ARM]))
        choice.by_heading(*([] if self._outcome else [CLICK]))
        if "time" not in choice.taken and len(dated := choice.of_kind("date")) == 1:
            choice.taken["time"] = dated[0]
        if not self._first_table.has_header and "share" in choice.taken:
            named = [at for at in choice.of_kind("text") if " " not in "".join(table.head(at))]
            choice.taken |= (
                {"user": named[0]} if len(named) == 1 and "user" not in choice.taken else {}
            )
        if "count" not in choice.taken and "share" not in choice.taken:
            found = _COUNT.candidates(table, choice.of_kind("number"))
            # Beside a user, "views" and "count" more often describe the item or what was bought.
            is_vague = found and plain_name(table.names[found[0]]) in _COUNT.tiers[1].split()
            if found and not (is_vague and "user" in choice.taken):
                choice.taken["count"] = found[0]
        if self._max_position is not None:
            choice.by_heading(_POSITION)
        elif "event id" in choice.taken and (
            found := _POSITION.candidates(table, choice.of_kind("number"))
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
        kinds = _event_kinds(labels, wanted)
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
            numeric, key=lambda at: _VALUE.headings.get(plain_name(table.names[at]), (0,))
        ):
            if (word := plain_name(table.names[at])) in _VALUE.headings:
                choice.taken.setdefault(word if "value" in choice.taken else "value", at)
        if "value" not in choice.taken:
            choice.by_heading(_VALUE)
        for role in _COUNTED:
            for at in role.candidates(table, choice.free)[:1]:
                if table.kind(at) != "date":
                    choice.taken.setdefault(role.name, at)
        if "purchases" in kinds and "value" not in choice.taken:
            choice.by_heading(_PRICE)
            if "price" in choice.taken:
                choice.by_heading(_QUANTITY)
        names = {"click": "clicks", "price": "value"}
        roles = *names, *_VALUE.headings, *(role.name for role in _COUNTED)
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
            if name in _VALUE.headings and self.has_events:
                # Analytics tools put the price on every event, and only a purchase earns it.
                is_money = name not in _DURATIONS.split() and "purchases" in is_kind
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
            events = np.where(events == NONE, NONE, _mixed(events, *parts))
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


def _with_a_row_for_each_slot(
    table: OpenTable,
    reading: Reading,
    flags: dict[str, ColumnName | None],
    missing: Collection[str],
    optional: Collection[str],
) -> tuple[Unpacked, dict[str, ColumnName | None]]:
    """Return a table as rows of slots, and the user's columns as that table heads them.

    Args:
        optional: The roles whose column the user may have named for another file.
    """
    names: dict[str, str | None] = dict.fromkeys(flags)
    for role, given in flags.items():
        if given is not None:
            is_number = not headings_in([given])
            names[role] = (
                table.names[table.find(given, option(f"{role}_col"))] if is_number else str(given)
            )
    unpacked = None
    if reading.layout in (None, "lists"):
        item = names["item"]
        item = None if "item" in optional and table.named(item or "") is None else item
        unpacked = unpack(table, item, names["click"], missing, as_lists=reading.layout == "lists")
    if unpacked is None:
        # Numbered columns beside a column of single items are no wide list.
        has_item = names["item"] is not None or LISTED.best_of(table.names) is not None
        is_plain = (has_item and reading.layout is None) or (not has_item and "arm" in optional)
        own = replace(reading, user_col=names["user"], item_col=names["item"])
        unpacked = Unpacked(table if is_plain else as_rows(table, own, EXPORT))
    rows = unpacked.table
    found: dict[str, ColumnName | None] = dict(flags)
    for role, name in names.items():
        if name is not None and rows is not table:
            found[role] = unpacked.headings.get(name, name)
        if name is not None and role in optional and rows.named(str(found[role])) is None:
            found[role] = None
    return unpacked, found


def _event_kinds(labels: Collection[str], wanted: Sequence[str]) -> dict[str, str]:
    """Return what each kind of event adds to.

    Args:
        wanted: The events that the user named. Unknown ones are the impression, the click and the
            purchase, in that order.
    """
    kinds = {
        label: next(
            (k for k, words in _EVENTS.items() if re.search(words, plain_name(label))), "skipped"
        )
        for label in sorted(labels)
    }
    named = [label for each in wanted for label in kinds if plain_name(label) == plain_name(each)]
    if named:
        kinds = {k: v if k in named or v == "slots" else "skipped" for k, v in kinds.items()}
    # A view is the impression in a log that has none, and the click in one that has no clicks.
    unknown = named or [label for label in kinds if plain_name(label) in _OPENED]
    unknown = [label for label in unknown if kinds[label] == "skipped"]
    taken = {*kinds.values(), *(["slots"] if "unclicked" in kinds.values() else [])}
    if not named and not (unknown and plain_name(unknown[-1]).startswith("view")):
        taken.add("slots")
    free = [
        each for each in ("slots", "clicks", "purchases")[: 2 + bool(named)] if each not in taken
    ]
    return kinds | dict(zip(unknown if named else unknown[::-1], free, strict=False))


def _mixed(*columns: Any) -> NDArray[np.int64]:
    """Return one hash of several columns of whole numbers."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state = (state ^ np.asarray(column, np.int64).view(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        state ^= state >> np.uint64(29)
    return (state >> np.uint64(1)).astype(np.int64)
