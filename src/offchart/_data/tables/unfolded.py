"""A table in which one row holds many pairs, as a table with a row for each pair."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._data.tables.part import BATCH_ROWS, Batch, Part

# Takes the cells of some rows by column, and the number of the first row. Returns the new columns
# by position, of which it may leave out those whose cells it was not given, and the old row of
# each new one. A bad cell raises ValueError.
Unfold = Callable[[dict[int, pa.Array], int], tuple[dict[int, pa.Array], NDArray[Any]]]

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Unfolding:
    """How to turn one shape into rows.

    Attributes:
        header: The headings of the new columns.
        origins: For each new column, the old ones that it needs. None stands for the whole line.
        roles: The new columns whose use the shape settles.
        note: What the shape is, in words.
    """

    header: list[str]
    origins: Sequence[Sequence[int]] | None
    unfold: Unfold
    roles: dict[str, int]
    note: str


class Folded(Protocol):
    """What is needed of the table in its first shape."""

    name: str
    notes: list[str]

    @property
    def separator(self) -> str | None: ...
    def first_cells(self, column: int) -> pa.Array: ...
    def first_rows(self) -> list[list[str]]: ...
    def rows(self, columns: Sequence[int]) -> Iterator[list[pa.Array]]: ...
    def lines(self) -> Iterator[list[pa.Array]]: ...
    def where(self, row: int) -> str: ...


class Unfolded(Part):
    """The rows that an unfolding makes of a table. They are made a few at a time."""

    def __init__(self, table: Folded, unfolding: Unfolding) -> None:
        self._table, self._unfolding = table, unfolding
        self.name, self.separator = table.name, table.separator
        self.header, self.width = unfolding.header, len(unfolding.header)

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self._table.notes

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        for first, cells in self._slices(columns):
            yield partial(self._columns, cells, first, columns)

    def head(self, column: int, rows: int) -> pa.Array:
        if self._unfolding.origins is None:
            cells = {0: pa.array(self._table.first_rows(), pa.list_(pa.string()))}
        else:
            cells = {at: self._table.first_cells(at) for at in self._unfolding.origins[column]}
        return self._columns(cells, 0, [column])[0].slice(0, rows)

    def place(self, row: int) -> str:
        for first, cells in self._slices([0]):
            old_rows = self._unfolding.unfold(cells, first)[1]
            if row < len(old_rows):
                return self._table.where(first + int(old_rows[row]))
            row -= len(old_rows)
        return self.name

    def _slices(self, columns: Sequence[int]) -> Iterator[tuple[int, dict[int, pa.Array]]]:
        """Yield the old cells that some new columns need, each time after their first row."""
        origins, first = self._unfolding.origins, 0
        needed = [0] if origins is None else sorted({at for c in columns for at in origins[c]})
        step = min(_ROWS_AT_ONCE, max(1, BATCH_ROWS // len(needed)))
        for batch in self._table.lines() if origins is None else self._table.rows(needed):
            for start in range(0, len(batch[0]), step):
                cells = (each.slice(start, step) for each in batch)
                yield first + start, dict(zip(needed, cells, strict=True))
            first += len(batch[0])

    def _columns(
        self, cells: dict[int, pa.Array], first: int, columns: Sequence[int]
    ) -> list[pa.Array]:
        try:
            found = self._unfolding.unfold(cells, first)[0]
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
