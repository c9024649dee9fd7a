"""Add the columns that a file lacks, since its folder or its Delta table holds them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa

from offchart._data.tables.folders import Partition
from offchart._data.tables.labels import as_text
from offchart._data.tables.layout import IsHeading, kind
from offchart._data.tables.part import Batch, Part

_UNIX_TIME = re.compile(r"1\d{9}(\d{3})*(\.\d+)?")


class _Widened(Part):
    """A part, followed by columns that have one value in all its rows."""

    def __init__(self, part: Part, cells: dict[str, pa.Scalar]) -> None:
        self._part, self._cells = part, cells
        self.name, self.separator = part.name, part.separator
        self.rows, self.partition = part.rows, dict(part.partition)
        self.header, self.width = [*(part.header or ()), *cells], part.width + len(cells)

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return self._part.notes

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        stored = [at for at in columns if at < self._part.width] or [0]
        for batch in self._part.batches(stored):
            yield partial(self._widen, batch, stored, columns)

    def head(self, column: int, rows: int) -> pa.Array:
        if column < self._part.width:
            return self._part.head(column, rows)
        return self._repeat(column, len(self._part.head(0, rows)))

    def sections(self) -> list[Part] | None:
        sections = self._part.sections()
        return sections and [_Widened(each, self._cells) for each in sections]

    def place(self, row: int) -> str:
        return self._part.place(row)

    def _widen(self, batch: Batch, stored: list[int], columns: Sequence[int]) -> list[pa.Array]:
        read = dict(zip(stored, batch(), strict=True))
        return [
            read[at] if at in read else self._repeat(at, len(read[stored[0]])) for at in columns
        ]

    def _repeat(self, column: int, rows: int) -> pa.Array:
        return pa.repeat([*self._cells.values()][column - self._part.width], rows)


def with_partitions(
    parts: list[Part], partitions: list[Partition], is_heading: IsHeading
) -> list[Part]:
    """Add the partition columns that have a known heading, or hold the table's only dates."""
    filled = [(part, own) for part, own in zip(parts, partitions, strict=True) if part.width]
    for part, own in filled:
        part.partition = own.values
    if not filled or not all(part.header for part, _ in filled):
        return parts
    first = filled[0][0]
    stored = [heading.casefold() for heading in first.header or ()]
    keys = [
        key
        for key, cell in first.partition.items()
        if key.casefold() not in stored and all(key in own.values for _, own in filled)
        if (not _has_times(first) if kind(cell) == "date" else is_heading(key))
    ]
    widened = []
    for part, own in filled:
        known = {heading.casefold() for heading in (*(part.header or ()), *own.values)}
        lacked = [field for field in own.schema or () if field.name.casefold() not in known]
        cells = {field.name: pa.scalar(None, field.type) for field in lacked}
        cells |= {key: pa.scalar(own.values[key]) for key in keys}
        widened.append(_Widened(part, cells) if cells else part)
    return widened


def _has_times(part: Part) -> bool:
    """Whether a part has dates, or numbers as long as Unix times are."""
    cells: list[str] = []
    for column in range(part.width):
        with suppress(pa.ArrowException):
            cells += as_text(part.head(column, 1)).drop_null().to_pylist()
    return any(kind(cell) == "date" or _UNIX_TIME.fullmatch(cell) for cell in cells)
