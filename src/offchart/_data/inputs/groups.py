"""The one rule for which artists, sellers or genres an item belongs to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.words import counted
from offchart._data.arguments import ColumnName
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._data.sparse import csr, row_pointers

_SEPARATOR = "|"
_LEAST_SHARE_OF_LISTS = 0.1


@dataclass(frozen=True)
class Grouping:
    """Items' membership of groups.

    Where a column holds lists such as "Action|Comedy", an item divides equally between its groups.
    An item with an empty cell is in no group.

    Attributes:
        column: What the groups are called: the heading of their column.
        shares: Shape (items, groups). Each row sums to 1, or is empty.
    """

    column: str
    ids: Ids
    shares: csr_array
    notes: tuple[str, ...]

    def totals(self, by_item: NDArray[Any]) -> NDArray[np.float64]:
        """Return each group's share of something that is counted for each item."""
        return np.asarray(by_item @ self.shares)


def group_items(table: ItemTable | None, by: ColumnName, ids: Ids) -> Grouping:
    """Return the groups of some items, from a column of the item table."""
    column = f"column {by}" if str(by).isdecimal() else str(by)
    if table is None:
        raise InputError(
            f'Grouping by "{column}" needs the table that has that column. '
            f"Give it with {option('items')}."
        )
    values = table.column_for(by, ids)
    labels, notes = [value for value in values if value], []
    if not labels:
        raise InputError(f'No item of the log has a value in "{column}". Choose another column.')
    if missing := len(values) - len(labels):
        notes.append(f'Left out of the roll-up: {counted(missing, "item")} with no "{column}".')
    sizes = np.array([bool(value) for value in values], np.int64)
    if sum(_SEPARATOR in value for value in labels) >= _LEAST_SHARE_OF_LISTS * len(labels):
        notes.append(f'"{column}" holds lists. Each item divides equally between its values.')
        sizes[sizes > 0] += [value.count(_SEPARATOR) for value in labels]
        labels = [label.strip() for value in labels for label in value.split(_SEPARATOR)]
    names, groups = Ids.encode(labels)
    shares = csr(row_pointers(sizes), groups, 1 / np.repeat(sizes, sizes), len(names))
    return Grouping(column, names, shares, tuple(notes))
