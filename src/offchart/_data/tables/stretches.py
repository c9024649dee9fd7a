"""A table that is too large to load, as stretches of rows that each fit in memory.

`Cells` are some rows as they are stored. Their last column is each row's origin: the number of its
part and its place in there, as one number that rises through the table.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.reading import Reading
from offchart._data.tables.columns import Coded
from offchart._data.tables.labels import as_text
from offchart._data.tables.part import Batch, Loaded, Part
from offchart._data.tables.table import Table
from offchart._engine.blocks import stream

Cells: TypeAlias = pa.Table

ROWS = 1 << 19
_ROWS_IN_A_PART = 1 << 40
_ORIGIN = "origin"
_DISTINCT_TEXTS = pa.dictionary(pa.int32(), pa.string())


class Section(NamedTuple):
    """Rows that can be read without those above them, and the origin of the first."""

    part: Part
    order: list[int]
    origin: int


class Stretch(Table):
    """Some cells as a table. Its headings, first cells and messages are those of the whole."""

    def __init__(self, whole: Table, cells: Cells) -> None:
        held = dict(zip(cells.column_names, cells.columns, strict=True))
        columns = [held.get(str(at), pa.nulls(len(cells))) for at in range(len(whole.names))]
        part = Loaded(whole.name, pa.table(columns, whole.names))
        part.separator = whole.separator
        super().__init__(whole.name, [part], [], Reading())
        self.has_header, self.roles = whole.has_header, whole.roles
        self._whole, self._origins = whole, cells[_ORIGIN]

    def first_cells(self, column: int) -> pa.Array:
        return self._whole.first_cells(column)

    def origins(self) -> NDArray[np.int64]:
        return np.asarray(self._origins)

    def where(self, row: int) -> str:
        part, place = divmod(int(self._origins[row].as_py()), _ROWS_IN_A_PART)
        return self._whole.parts[part][0].place(place)

    def partitions(self) -> Iterator[tuple[str, Coded]]:
        for key, folders in self._whole.folders():
            yield key, folders._replace(codes=folders.codes[self.origins() // _ROWS_IN_A_PART])


def shares_of(table: Table) -> list[list[Section]]:
    """Cut a table into shares that any machine can read alone. Only Parquet has any."""
    shares: list[list[Section]] = []
    rows = ROWS
    for number, (part, order) in enumerate(table.parts):
        sections, origin = part.sections(), number * _ROWS_IN_A_PART
        if sections is None:
            return []
        for section in sections:
            if rows >= ROWS:
                shares.append([])
                rows = 0
            shares[-1].append(Section(section, order, origin))
            origin, rows = origin + section.rows, rows + section.rows
    return shares


def read_share(share: Sequence[Section], columns: Sequence[int]) -> Iterator[Cells]:
    """Yield some columns of a share, a batch at a time."""
    for part, order, origin in share:
        batches = part.batches([order[at] for at in columns])
        yield from _with_origins(map(_call, batches), columns, origin)


def read_in_order(table: Table, columns: Sequence[int]) -> Iterator[Cells]:
    """Yield some columns of any table, a batch at a time, from this machine's threads."""
    for number, (part, order) in enumerate(table.parts):
        batches = stream(_call, part.batches([order[at] for at in columns]))
        yield from _with_origins(batches, columns, number * _ROWS_IN_A_PART)


def joined(batches: Sequence[Cells]) -> Cells:
    """Return batches end to end. A column whose type differs between files becomes text."""
    names = batches[0].column_names
    return pa.table([_joined([each[name] for each in batches]) for name in names], names)


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    chunks = [chunk for column in columns for chunk in column.chunks]
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [*map(_as_distinct_texts, chunks)]
    return pa.chunked_array(chunks, None if chunks else columns[0].type)


def _as_distinct_texts(cells: pa.Array) -> pa.Array:
    return cells if cells.type == _DISTINCT_TEXTS else as_text(cells).dictionary_encode()


def _call(batch: Batch) -> list[pa.Array]:
    return batch()


def _with_origins(
    batches: Iterable[list[pa.Array]], columns: Sequence[int], origin: int
) -> Iterator[Cells]:
    for arrays in batches:
        rows = len(arrays[0])
        cells = pa.table([*arrays, np.arange(origin, origin + rows)], [*map(str, columns), _ORIGIN])
        yield from (cells.slice(start, ROWS) for start in range(0, rows, ROWS))
        origin += rows
