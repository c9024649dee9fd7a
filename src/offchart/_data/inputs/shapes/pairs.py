"""What the two ends of a pair are called in a log, an export and a network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from offchart._base.reading import Layout, Reading, layout_option, listed
from offchart._data.inputs.columns import Column, is_frame_index
from offchart._data.inputs.headings import (
    ALGORITHM,
    ITEM,
    KEY,
    LISTED,
    SOURCE,
    TARGET,
    TIME,
    USER,
    Role,
)
from offchart._data.tables.layout import main_kind
from offchart._data.tables.table import OpenTable, plain_name

_RECOMMENDED = re.compile(r"rec(?!ord|ent|ipe)|predict|suggest|similar(?!it)|neighbo|related|^top")
_NO_NUMBER = ("NA", "<NA>", "N/A", "#N/A", "nan", "NaN", "None", "null", "NULL")


@dataclass(frozen=True)
class PairRoles:
    """A pair is an owner, such as a user, and a member of the owner's list, such as an item.

    Attributes:
        owners: The roles whose headings mark the owner, best first. The first is its own.
        members: The same for the member.
        measure: The role of a number beside each member, or None in a log, which has no ranks.
        input: What the command line calls the input.
        owner_col: The heading that the user gave for the owner. `member_col` is the member's.
    """

    owners: tuple[Role, ...]
    members: tuple[Role, ...]
    measure: str | None
    input: str
    owner_col: str | None = None
    member_col: str | None = None

    @property
    def owner(self) -> str:
        """The role of the owner: "user" or "source"."""
        return self.owners[0].name

    @property
    def member(self) -> str:
        """The role of the member: "item" or "target"."""
        return self.members[0].name

    def given(self, table: OpenTable, reading: Reading) -> "PairRoles":
        """Return these roles with the columns that the user named."""

        def heading(column: Column) -> str | None:
            # An export shares the log's options, and so takes headings but no numbers.
            if not str(column).isdecimal() or (table.has_header and column in table.names):
                return None if column is None else str(column)
            exists = self.input != "recs" and 0 < int(str(column)) <= len(table.names)
            return table.names[int(str(column)) - 1] if exists else None

        owner, member = (heading(getattr(reading, f"{r}_col")) for r in (self.owner, self.member))
        return replace(self, owner_col=owner, member_col=member)

    def find_owner(self, names: Sequence[str]) -> int | None:
        """Return the position of the heading that marks the owner."""
        return _find(names, self.owner_col, self.owners)

    def find_member(self, names: Sequence[str], *, strictly: bool = False) -> int | None:
        """Return the position of the heading that marks the member, `strictly` as nothing else."""
        return _find(names, self.member_col, self.members[:1] if strictly else self.members)

    def asking(self, layout: Layout) -> str:
        """Return how the user asks for a layout of this input."""
        return layout_option(layout, self.input)


LOG = PairRoles((USER,), (ITEM,), None, "log")
EXPORT = PairRoles((USER,), (LISTED,), "score", "recs")
NETWORK = PairRoles((SOURCE, ITEM, USER, KEY), (TARGET, LISTED), "similarity", "network")


def missing_items(reading: Reading) -> tuple[str, ...] | None:
    """Return the `missing` of items. That user 0 is nobody says nothing of item 0."""
    if not (given := listed(reading.missing)):
        return None if reading.missing is None else ()
    return tuple(each for each in given if not each.removesuffix(".0").isdecimal()) or None


def empty_texts(table: OpenTable, column: int) -> list[str]:
    """Return what fills a short list: the user's own words, and R's or Python's among numbers."""
    missing = missing_items(table.reading)
    ids = [cell for cell in table.head(column) if cell and cell not in _NO_NUMBER]
    by_default = main_kind(ids) == "number" and missing != ()
    return [*listed(missing), *_NO_NUMBER * by_default]


def could_own(name: str) -> bool:
    """Whether an unknown heading may be the owner's: it marks no time, algorithm or row number."""
    return not is_frame_index(name) and all(r.best_of([name]) is None for r in (TIME, ALGORITHM))


def is_recommended(name: str) -> bool:
    """Whether a heading speaks of what is recommended, as `als_recs` and `top_10` do."""
    return bool(_RECOMMENDED.search(plain_name(name)))


def has_one_row_each(table: OpenTable, column: int) -> bool:
    """Whether no id comes twice in a column. The whole of it is read only if its start allows."""
    first = [cell for cell in table.head(column) if cell]
    if len(set(first)) < len(first):
        return False
    labels, codes, _ = table.text(column, any_length=True)
    return len(labels) == np.count_nonzero(codes >= 0)


def _find(names: Sequence[str], given: str | None, roles: Sequence[Role]) -> int | None:
    plain = [plain_name(name) for name in names]
    if given is not None and plain_name(given) in plain:
        return plain.index(plain_name(given))
    return next((at for role in roles if (at := role.best_of(names)) is not None), None)
