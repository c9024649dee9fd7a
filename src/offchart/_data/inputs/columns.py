"""Open a table, and decide which column is for what."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import remark
from offchart._base.reading import Reading, layout_option
from offchart._data.ids import Ids
from offchart._data.inputs.headings import HEADINGS, Role
from offchart._data.tables.dialect import SEPARATORS
from offchart._data.tables.formats import open_table
from offchart._data.tables.output import Coded
from offchart._data.tables.table import OpenTable, plain_name

Column = str | int | None

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "\\s+": " ", "comma": ","}
_SEPARATOR_NAMES |= dict.fromkeys([r"\001", r"\x01", r"\u0001", "^a", "ctrl-a"], "\x01")
_FRAME_INDEX = re.compile(r"|unnamed0\d?|indexlevel0|row(number|num|index)")


def is_split_by(source: Any, reading: Reading) -> bool:
    """Return whether a separator that was given for one of several tables fits this one."""
    try:
        return bool(reading.sep) and len(read_table(source, reading).names) > 1
    except InputError:  # reading it in earnest will say what is wrong
        return False


def read_table(
    source: Any,
    reading: Reading | None = None,
    *,
    name: str = "the table",
    headings: Iterable[str] = (),
    spaces: bool = True,
) -> OpenTable:
    """Open a path, a folder, a pattern or a data frame.

    Args:
        name: What messages call a data frame.
        headings: More words that mark a row as the header.
        spaces: Whether spaces may separate columns. They may not where a row can be one name.
    """
    reading = reading or Reading()
    sep = reading.sep
    known = set(map(plain_name, headings)) - {""}
    return open_table(
        source,
        name=name,
        is_heading=lambda cell: (
            is_heading(cell) or (plain_name(cell[:200]) in known and not _is_phrase(cell))
        ),
        separators=[_separator(sep)] if sep else [s for s in SEPARATORS if spaces or s != " "],
        reading=reading,
    )


def is_heading(cell: str) -> bool:
    """Whether a cell is one of the usual headings."""
    return plain_name(cell[:200]) in HEADINGS and not _is_phrase(cell)


def headings_in(columns: Iterable[Column]) -> list[str]:
    """Return those of the user's columns that are given by heading and not by number."""
    return [each for each in columns if isinstance(each, str) and not each.isdecimal()]


def is_frame_index(heading: str) -> bool:
    """Whether a heading is one that pandas, R or SQL gives to row numbers."""
    return heading == "...1" or bool(_FRAME_INDEX.fullmatch(plain_name(heading)))


class ColumnRoles:
    """The columns taken so far. A flag wins over a heading, and a heading over a position."""

    def __init__(self, table: OpenTable, advice: str = "Name one with {option}.") -> None:
        """Start with none. `advice` settles a doubt, and may name `{role}` or `{option}`."""
        self.table, self._advice = table, advice
        self.taken = dict(table.roles)
        self.usable = [at for at, name in enumerate(table.names) if not is_frame_index(name)]

    @property
    def free(self) -> list[int]:
        """The columns not taken, other than empty ones and the row numbers that pandas saves."""
        return [at for at in self.usable if at not in self.taken.values()]

    def give(self, **columns: Column) -> None:
        """Take the columns that the user named."""
        for role, column in columns.items():
            if column is not None and role not in self.table.roles:
                at = self.table.find(column, option(f"{role}_col"))
                if other := next((r for r, each in self.taken.items() if each == at), None):
                    raise InputError(
                        f"{self.table.name}: {self.table.heading(at)} cannot be both the {other} "
                        f"and the {role}. Name two different columns."
                    )
                self.taken[role] = at

    def by_heading(self, *roles: Role) -> None:
        """Take the column whose heading fits each role, and refuse to choose among several."""
        for role in roles:
            found = [] if role.name in self.taken else role.candidates(self.table, self.free)
            if len(found) > 1:
                raise self.doubt(role.name, found)
            if found:
                self.taken[role.name] = found[0]

    def by_position(self, *roles: str, spare: Iterable[int] = ()) -> None:
        """Give the roles still open the free columns in order, if all the rest are `spare`."""
        missing = [role for role in roles if role not in self.taken]
        if self.table.kind(0) == "text":  # numbers in an index may only count the rows
            self.need(len(missing))
        free = self.free
        if len(free) < len(missing):
            raise InputError(
                f"{self.table.name} has no column for the {missing[len(free)]}: it has only "
                f"{self.table.headings()}. Check that it is the right file, and if its columns "
                f"were not told apart, its separator ({option('sep')}). {_other_layouts()}"
            )
        if missing and (others := set(free[len(missing) :]) - set(spare)):
            doubt = self.doubt(missing[-1], sorted({*free[: len(missing)], *others}))
            raise InputError(f"{doubt} {_other_layouts()}")
        self.taken |= dict(zip(missing, free, strict=False))

    def need(self, count: int) -> None:
        """Free a data frame's index if `count` columns are not free without it: it holds ids."""
        if len(self.free) < count and 0 not in self.usable:
            self.usable.insert(0, 0)

    def of_kind(self, *kinds: str) -> list[int]:
        """Return the free columns that hold the given kinds of cell."""
        return [at for at in self.free if self.table.kind(at) in kinds]

    def doubt(self, role: str, columns: list[int]) -> InputError:
        """Return the error for several columns that could play one role."""
        advice = self._advice.format(role=role, option=option(f"{role}_col"))
        return InputError(
            f"{self.table.name}: several columns could be the {role}: "
            f"{self.table.headings(columns)}. {advice}"
        )

    def notes(self) -> list[str]:
        """Return which columns were taken for what, and the table's own notes."""
        table = self.table
        # A column of clicks may be the value too, and is named once.
        first_roles = {at: role for role, at in reversed(self.taken.items())}
        taken = [(role, at) for at, role in sorted(first_roles.items())]
        said = ", ".join(f"{table.heading(at)} as the {role}" for role, at in taken)
        return [
            remark(f"{'' if table.has_header else 'no header; '}read {said}.", table.name),
            *table.notes,
        ]


def sorted_ids(
    column: Coded, keep: NDArray[np.bool_] | None = None
) -> tuple[Ids, NDArray[np.int32]]:
    """Return the ids in the kept rows, in the standard order, and each kept row's position.

    The column is used up: its codes may be overwritten.
    """
    labels, codes, original_type = column
    used = np.ones(len(labels), bool)
    if keep is not None:
        codes, used = codes[keep], ~used
        used[codes] = True
    positions = np.zeros(len(labels), np.int32)
    ids, positions[used] = Ids.sort(labels[used])
    ids.original_type = original_type
    for piece in np.array_split(codes, 1 + len(codes) // 2**18):
        piece[:] = positions.take(piece)
    return ids, codes


def check_finite(table: OpenTable, column: int, numbers: NDArray[Any]) -> None:
    """Refuse a number that is infinite, or will be in float32."""
    limit = np.finfo(np.float32).max
    if np.fmax.reduce(numbers) > limit or np.fmin.reduce(numbers) < -limit:
        row = int((np.abs(numbers) > limit).argmax())
        raise InputError(
            f"{table.where(row)}: {table.heading(column)} is {numbers[row]}, and a number must be "
            f"smaller than {limit:.1e}. Fix it."
        )


def _other_layouts() -> str:
    return (
        f"If a row is one list, give {layout_option('adjacency')}, and if the table has a column "
        f"for each item, {layout_option('matrix')}."
    )


def _is_phrase(cell: str) -> bool:
    """Whether a cell was split wrongly, as `item,id` is, or is a name such as `Time!`."""
    return any(mark in cell for mark in ",;|\t!?")


def _separator(sep: str) -> str:
    separator = _SEPARATOR_NAMES.get(sep.lower(), sep)
    if any(mark in separator for mark in '"\r\n\0'):
        raise InputError(
            f"{sep!r} cannot separate columns. Give {option('sep')} one such as , ; or tab."
        )
    return separator
