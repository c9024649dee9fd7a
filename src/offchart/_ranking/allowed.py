"""What may be shown: a catalogue, less the items and the user and item pairs that are excluded."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

if TYPE_CHECKING:
    from typing_extensions import TypeIs

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, Source
from offchart._base.words import counted, sample
from offchart._data.arguments import TableLike
from offchart._data.ids import Ids, id_text, match
from offchart._data.inputs.columns import ColumnRoles, read_table
from offchart._data.inputs.headings import ITEM, KEY, USER
from offchart._data.inputs.items import id_column, lists_nothing, read_id_list
from offchart._data.interactions import Interactions
from offchart._data.tables.output import Tabular
from offchart._data.tables.table import OpenTable

# Ids, or a file or a table of them.
IdsLike: TypeAlias = TableLike | Iterable[str | int]
# The same, or (user, item) pairs.
ExcludeLike: TypeAlias = TableLike | Iterable[str | int | tuple[str | int, str | int]]


class Exclusions(NamedTuple):
    """Rows of a user and an item, as positions in their ids. User -1 stands for everyone."""

    user_ids: Ids
    users: NDArray[np.int32]
    item_ids: Ids
    items: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Allowed:
    """What may be shown. With no catalogue and no exclusions, that is everything.

    Attributes:
        sources: The files that it was read from, by their role in provenance.
    """

    catalog: Ids | None = None
    excluded: Exclusions | None = None
    notes: tuple[str, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)

    def items(self, item_ids: Ids) -> NDArray[np.bool_]:
        """Return whether each item may be shown to anyone."""
        allowed = np.ones(len(item_ids), bool)
        if self.catalog is not None:
            allowed &= self.catalog.find(item_ids) >= 0
        if excluded := self.excluded:
            found = item_ids.find(excluded.item_ids)[excluded.items[excluded.users < 0]]
            allowed[found[found >= 0]] = False
        return allowed

    def for_single_users(self) -> "Allowed":
        """Return only the exclusions that are of one user each."""
        if not (excluded := self.excluded):
            return Allowed()
        own = excluded.users >= 0
        return Allowed(
            None, excluded._replace(users=excluded.users[own], items=excluded.items[own])
        )

    def barred_pairs(self, user_ids: Ids, item_ids: Ids) -> csr_array:
        """Return True for each pair that is excluded for one user. Shape (users, items)."""
        shape = len(user_ids), len(item_ids)
        if not (excluded := self.excluded):
            return csr_array(shape, dtype=bool)
        users = np.append(user_ids.find(excluded.user_ids), -1)[excluded.users]
        items = item_ids.find(excluded.item_ids)[excluded.items]
        known = (users >= 0) & (items >= 0)
        return csr_array((np.ones(known.sum(), bool), (users[known], items[known])), shape=shape)


EVERYTHING = Allowed()


def read_allowed(
    log: Interactions,
    catalog: IdsLike | None,
    exclude: ExcludeLike | None,
    reading: Reading | None = None,
) -> Allowed:
    """Read the `catalog=` and `exclude=` of a public function, and check them against the log."""
    listed, excluded, sources = None, None, {}
    notes: list[str] = []
    if catalog is not None:
        listed, sources["catalog"] = read_ids(catalog, "the catalogue", reading)
        names = log.source.name, sources["catalog"].name
        found, notes = match(log.item_ids, listed, noun="item", names=names)
        if new := int((found < 0).sum()):
            text = f"{counted(new, 'new item')}, with no history in {log.source.name}."
            notes.append(remark(text, names[1]))
    if exclude is not None:
        excluded, sources["exclude"] = _read_exclusions(exclude, log, reading)
        notes += _describe(excluded, log, sources["exclude"].name)
    allowed = Allowed(listed, excluded, tuple(notes), sources)
    if not allowed.items(log.item_ids if listed is None else listed).any():
        raise InputError(f"{option('exclude')} leaves no item to show. Check the list.")
    return allowed


def read_ids(given: IdsLike, name: str, reading: Reading | None = None) -> tuple[Ids, Source]:
    """Return the distinct ids of a collection, a file or a table, and where they came from."""
    if not _is_table(given):
        ids, source = Ids(dict.fromkeys(filter(None, map(id_text, given)))), Source(name)
    else:
        table = read_table(given, reading, name=name, spaces=False)
        ids, source = Ids(_ids_in(table, given, reading)), table.source
    if not ids:
        raise InputError(f"There is no id in {source.name}.")
    return ids, source


def _ids_in(table: OpenTable, given: TableLike, reading: Reading | None) -> list[str]:
    if not table.has_header and len(table.names) > 1:
        return read_id_list(given, reading)  # names that hold commas, or ids across one line
    return list(table.text(id_column(table, ColumnRoles(table, "").free)).labels)


def _is_table(given: object) -> "TypeIs[TableLike]":
    return isinstance(given, str | os.PathLike | Tabular) or hasattr(given, "columns")


def _read_exclusions(
    given: ExcludeLike, log: Interactions, reading: Reading | None
) -> tuple[Exclusions, Source]:
    name = "the exclusions"
    if not _is_table(given):
        return _of_rows(given), Source(name)
    if lists_nothing(given):  # Nothing is out of stock today.
        return _of_rows([]), Source(str(given) if isinstance(given, str | os.PathLike) else name)
    table = read_table(given, reading, name=name, spaces=False)
    if not table.head(0):
        return _of_rows([]), table.source
    columns = _pair_columns(table, log)
    if columns is None:
        return _of_rows(_ids_in(table, given, reading)), table.source
    table.load([(at, "text") for at in columns])
    users, items = (table.text(at) for at in columns)
    named = items.codes >= 0
    rows = Exclusions(Ids(users.labels), users.codes[named], Ids(items.labels), items.codes[named])
    return rows, table.source


def _of_rows(given: Iterable[object]) -> Exclusions:
    pairs = [tuple(row) if isinstance(row, tuple | list) else (None, row) for row in given]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{option('exclude')} takes item ids, or pairs of a user and an item.")
    rows = [(id_text(user), text) for user, item in pairs if (text := id_text(item))]
    users = np.full(len(rows), -1, np.int32)
    personal = np.array([user is not None for user, _ in rows], bool)
    user_ids, users[personal] = Ids.encode(user for user, _ in rows if user is not None)
    return Exclusions(user_ids, users, *Ids.encode(item for _, item in rows))


def _pair_columns(table: OpenTable, log: Interactions) -> tuple[int, int] | None:
    """Return the columns of users and of items, or None if the table lists items alone."""
    choice = ColumnRoles(table, 'Head the right one "{role}".')
    choice.by_heading(USER)
    if "user" in choice.taken:
        choice.by_heading(ITEM)
        choice.by_position("item")
        return choice.taken["user"], choice.taken["item"]
    free = choice.free
    if len(free) < 2 or ITEM.candidates(table, free[:1]) or KEY.candidates(table, free):
        return None
    # With no heading to go by, two columns are pairs if they hold the log's users and items.
    known = (
        (ids.find(Ids(table.head(at))) >= 0).mean()
        for ids, at in zip((log.user_ids, log.item_ids), free, strict=False)
    )
    return (free[0], free[1]) if min(known) > 0.5 else None


def _describe(excluded: Exclusions, log: Interactions, name: str) -> list[str]:
    for_all = len(np.unique(excluded.items[excluded.users < 0]))
    pairs = counted(int((excluded.users >= 0).sum()), "user and item pair")
    notes = [remark(f"excluded {counted(for_all, 'item')} for everyone, and {pairs}.", name)]
    if users := int((log.user_ids.find(excluded.user_ids) < 0).sum()):
        notes.append(remark(f"{counted(users, 'user')} that {log.source.name} lacks.", name))
    found, causes = log.item_ids.find(excluded.item_ids), list[str]()
    if len(unknown := excluded.item_ids.labels[found < 0]):
        text = (
            f"{counted(len(unknown), 'item')} that {log.source.name} lacks, such as "
            f"{sample(unknown)}. Check that both spell ids alike."
        )
        if (found >= 0).any():
            names = log.source.name, name
            causes = match(log.item_ids, excluded.item_ids, noun="item", names=names)[1]
        notes.append(warning(text, name))
    return notes + causes
