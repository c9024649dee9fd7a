"""The one rule for which artists, sellers or genres an item belongs to."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.arguments import ColumnName
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable, cells_for
from offchart._data.sparse import csr, row_pointers

# A list as Python, JSON, NumPy, Spark or PostgreSQL prints it.
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\((['\"].*)\)", re.DOTALL)
_ENTRY = re.compile(r"""\s*(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|([^,]+))""")
# How a name with a comma of its own ends: "Earth, Wind & Fire", "Tyler, The Creator", "Acme, Inc."
_END_OF_A_NAME = re.compile(r"(^| )(&|and) |^the\b|^(inc|ltd|llc|co|jr|sr)$")
_LEAST_SHARE_OF_LISTS = 0.1


@dataclass(frozen=True)
class Grouping:
    """Items' membership of groups.

    An item with several groups, in several rows or in a cell such as "Action|Comedy", divides
    equally between them. An item with an empty cell is in no group.

    Attributes:
        column: What the groups are called: the heading of their column.
        ids: Each group's commonest spelling. Letter case and spacing do not tell groups apart.
        shares: Shape (items, groups). Each row sums to 1, or is empty.
    """

    column: str
    ids: Ids
    shares: csr_array
    notes: tuple[str, ...]

    def totals(self, by_item: NDArray[Any]) -> NDArray[np.float64]:
        """Return each group's share of something that is counted for each item."""
        return np.asarray(by_item @ self.shares)

    def find(self, names: Iterable[object]) -> NDArray[np.int32]:
        """Return the position of each named group, however it is spelled, or -1."""
        places = {_folded(name): at for at, name in enumerate(self.ids)}
        return np.array([places.get(_folded(str(name)), -1) for name in names], np.int32)


def group_items(
    table: ItemTable | None, by: ColumnName, ids: Ids, *, named: Iterable[object] = ()
) -> Grouping:
    """Return the groups of some items, from a column of the item table.

    Args:
        named: The groups that rules name. They show which cells are lists, and which are one name.
    """
    column = f"column {by}" if str(by).isdecimal() else str(by)
    if table is None:
        raise InputError(
            f'Grouping by "{column}" needs the table that has that column. '
            f"Give it with {option('items')}."
        )
    items, cells, distinct = cells_for(table, by, ids)
    entries = _entries(distinct, {_folded(str(name)) for name in named}, table.source.name)
    spellings: Counter[str] = Counter()
    for cell, rows in enumerate(np.bincount(cells, minlength=len(entries)).tolist()):
        spellings.update(dict.fromkeys(entries[cell] if rows else (), rows))
    if not spellings:
        raise InputError(f'No item of the log has a value in "{column}". Choose another column.')
    rarest_first = sorted(sorted(spellings, reverse=True), key=spellings.__getitem__)
    usual = {_folded(name): name for name in rarest_first}
    names = Ids.sort(usual.values())[0]
    places = {name: names.positions[usual[_folded(name)]] for name in spellings}
    lists = [[places[name] for name in each if name in places] for each in entries]
    groups = np.array([group for each in lists for group in each], np.int32)
    of_cells = csr(
        row_pointers(np.array([*map(len, lists)])), groups, np.ones(len(groups)), len(names)
    )
    of_items = csr_array((np.ones(len(items)), (items, cells)), shape=(len(ids), len(entries)))
    shares = of_items @ of_cells
    shares.sort_indices()
    sizes, notes = np.diff(shares.indptr), []
    if missing := np.count_nonzero(sizes == 0):
        notes.append(
            warning(f'Left out of the roll-up: {counted(missing, "item")} with no "{column}".')
        )
    if sizes.max() > 1:
        notes.append(f'"{column}" holds lists. Each item divides equally between its values.')
    if merged := len(spellings) - len(names):
        notes.append(f'"{column}" has {counted(merged, "other spelling")} of its groups.')
    shares = csr(shares.indptr, shares.indices, 1 / np.repeat(sizes, sizes), len(names))
    return Grouping(column, names, shares, tuple(notes))


def _folded(name: str) -> str:
    name = " ".join(normalize("NFKC", name).casefold().split()).removesuffix(".")
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name


def _entries(cells: list[str], named: set[str], source: str) -> list[list[str]]:
    """Return the groups in each of a column's distinct cells."""
    found = [None if _folded(cell) in named else _bracketed(cell) for cell in cells]
    alone = [each for cell, some in zip(cells, found, strict=True) for each in some or [cell]]
    known = named | {*map(_folded, alone)}
    for mark in "|;,":
        parts = {
            at: [part.strip() for part in cell.split(mark) if part.strip()]
            for at, cell in enumerate(cells)
            if mark in cell and found[at] is None and _folded(cell) not in named
        }
        folded = {at: [*map(_folded, each)] for at, each in parts.items()}
        names = {at for at, each in folded.items() if mark == "," and _is_one_name(each)}
        # A comma is common within names, so its cells must show that they are lists of groups.
        proven = sum(not known.isdisjoint(folded[at]) for at in folded.keys() - names)
        are_lists = proven >= max(2, (len(parts) - len(names)) / 2)
        are_lists |= mark != "," and len(parts) >= _LEAST_SHARE_OF_LISTS * len(cells)
        for at, each in folded.items():
            is_ruled = not named.isdisjoint(each)
            is_list = (
                are_lists and not known.isdisjoint(each) if at in names else are_lists or is_ruled
            )
            if is_list or known.issuperset(each):
                found[at] = parts[at]
            elif is_ruled:
                raise InputError(
                    f"{source}: {sample([cells[at]])} may be one name, or a list that holds a "
                    'group with a quota. Divide a list with "|". For one name, give it a quota of '
                    "its own, even an empty one."
                )
    return [[cell] if each is None else each for cell, each in zip(cells, found, strict=True)]


def _is_one_name(parts: list[str]) -> bool:
    return bool(parts and _END_OF_A_NAME.search(parts[-1]))


def _bracketed(cell: str) -> list[str] | None:
    """Return the entries of a printed list, or None for any other cell."""
    if not (found := _BRACKETED.fullmatch(cell)):
        return None
    entries = _ENTRY.findall("".join(found.groups("")))
    return [*filter(None, (re.sub(r"\\(.)", r"\1", "".join(each)).strip() for each in entries))]
