"""What the reader needs from each format: a header, rows in batches, and each row's place."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from types import MappingProxyType

import numpy as np
import pyarrow as pa

BATCH_ROWS = 1 << 20
MAX_COLUMNS = 10_000
MAX_ID_CHARACTERS = 4_096

Batch = Callable[[], list[pa.Array]]


class Part(ABC):
    """One file or data frame of a table.

    Attributes:
        header: The names of the columns, or None where there are none.
        separator: What divides the cells of delimited text. It hints at the decimal mark.
        rows: The number of rows, where the file states it.
        partition: The `key=value` folders that the file lies in.
    """

    name: str
    header: list[str] | None
    width: int
    notes: Sequence[str] = ()
    separator: str | None = None
    rows: int = 0
    partition: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        """Yield jobs, which may run on any thread, that each return some rows of the columns."""

    @abstractmethod
    def head(self, column: int, rows: int) -> pa.Array:
        """Return the first cells of a column, cheaply."""

    def sample(self, column: int, rows: int) -> pa.Array:
        """Return about as many cells from all through a column if that is cheap, else the first."""
        return self.head(column, rows)

    def typed(self) -> "Part":
        """Return the same rows with their numbers and dates, if reading made text of them."""
        return self

    def records(self) -> list[str] | None:
        """Return the JSON text of each row, if that is how the rows are stored."""
        return None

    def sections(self) -> "list[Part] | None":
        """Return its rows as parts that can each be read alone and pickled, if the format can."""
        return None

    def place(self, row: int) -> str:
        """Say where a row, counted from 0, stands, with the file's name."""
        return f"{self.name}, row {row + 1}"

    def first_lines(self) -> list[list[str]]:
        """Return the first rows, each of its own length, if this is delimited text."""
        return []

    def lines(self) -> Iterator[pa.Array]:
        """Yield all such rows in blocks, each row as a list of its cells."""
        return iter(())


class Loaded(Part):
    """A table in memory, with the number of each row in its file where that is not its position."""

    def __init__(self, name: str, table: pa.Table, numbers: Sequence[int] | None = None) -> None:
        self.name, self.header, self.width = name, table.column_names, table.num_columns
        self._table, self._numbers = table, numbers

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        for batch in self._table.select(columns).to_batches(BATCH_ROWS):
            yield partial(list, batch.columns)

    def head(self, column: int, rows: int) -> pa.Array:
        return self._table.column(column).slice(0, rows).combine_chunks()

    def sample(self, column: int, rows: int) -> pa.Array:
        spread = np.unique(np.linspace(0, len(self._table) - 1, rows, dtype=int))
        cells = self._table.column(column)
        return pa.chunked_array(
            [chunk for row in spread[: len(cells)] for chunk in cells.slice(row, 1).chunks],
            cells.type,
        ).combine_chunks()

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1 if self._numbers is None else self._numbers[row]}"
