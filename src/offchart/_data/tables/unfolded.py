"""A table in which one row holds many pairs, as a table with a row for each pair."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.notes import remark
from offchart._data.tables.part import BATCH_ROWS, Batch, Part
from offchart._data.tables.table import OpenTable

# The cells of some rows, by column.
Cells = dict[int, pa.Array]
# New cells, and the old row of each new one.
NewRows = tuple[Cells, NDArray[Any]]
# Takes some cells and the number of their first row. It may leave out the new columns whose old
# ones it was not given. A bad cell raises ValueError.
Unfold = Callable[[Cells, int], NewRows]

_ROWS_AT_ONCE = 4096


def unfolded(
    table: OpenTable,
    header: list[str],
    origins: Sequence[Sequence[int]] | None,
    unfold: Unfold,
    *,
    roles: dict[str, int],
    note: str,
) -> OpenTable:
    """Return the table of the rows that `unfold` makes, a few at a time.

    Args:
        header: The headings of the new columns.
        origins: For each new column, the old ones that it needs. None stands for the whole line.
        roles: The new columns whose use the shape settles.
        note: What the shape is, in words.
    """
    new = OpenTable(
        table.name, [_Unfolded(table, header, origins, unfold)], table.files, table.reading
    )
    new.roles, new.notes = roles, [remark(note, table.name)]
    return new


class _Unfolded(Part):
    def __init__(
        self,
        table: OpenTable,
        header: list[str],
        origins: Sequence[Sequence[int]] | None,
        unfold: Unfold,
    ) -> None:
        self._table, self._origins, self._unfold = table, origins, unfold
        self.name, self.separator = table.name, table.separator
        self.header, self.width = header, len(header)

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self._table.notes

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        for first, cells in self._slices(columns):
            yield partial(self._columns, cells, first, columns)

    def head(self, column: int, rows: int) -> pa.Array:
        if self._origins is None:
            cells = {0: pa.array(self._table.first_rows(), pa.list_(pa.string()))}
        else:
            cells = {at: self._table.first_cells(at) for at in self._origins[column]}
        return self._columns(cells, 0, [column])[0].slice(0, rows)

    def records(self) -> list[str] | None:
        return self._table.records()

    def place(self, row: int) -> str:
        for first, cells in self._slices([0]):
            old_rows = self._unfold(cells, first)[1]
            if row < len(old_rows):
                return self._table.where(first + int(old_rows[row]))
            row -= len(old_rows)
        return self.name

    def _slices(self, columns: Sequence[int]) -> Iterator[tuple[int, Cells]]:
        """Yield the old cells that some new columns need, each time after their first row."""
        origins, first = self._origins, 0
        needed = [0] if origins is None else sorted({at for c in columns for at in origins[c]})
        step = min(_ROWS_AT_ONCE, max(1, BATCH_ROWS // len(needed)))
        for batch in self._table.lines() if origins is None else self._table.rows(needed):
            for start in range(0, len(batch[0]), step):
                cells = (each.slice(start, step) for each in batch)
                yield first + start, dict(zip(needed, cells, strict=True))
            first += len(batch[0])

    def _columns(self, cells: Cells, first: int, columns: Sequence[int]) -> list[pa.Array]:
        try:
            found = self._unfold(cells, first)[0]
            return [found[column] for column in columns]
        except (ValueError, KeyError, pa.ArrowException) as error:
            rows = len(next(iter(cells.values())))
            if rows > 1:  # each half is tried alone, to find the row
                for half in np.array_split(np.arange(rows), 2):
                    some = {at: each.slice(half[0], len(half)) for at, each in cells.items()}
                    self._columns(some, first + int(half[0]), columns)
            cause = "it is unlike the first" if isinstance(error, KeyError) else str(error)[:200]
            raise InputError(
                f"{self._table.where(first)}: cannot read the list, since {cause}. Fix it."
            ) from error
