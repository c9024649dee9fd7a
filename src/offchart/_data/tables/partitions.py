"""Folders such as `date=2024-04-03`, in which Spark, Hive and pandas keep a column's value."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa

from offchart._base.errors import InputError
from offchart._data.tables.labels import as_text
from offchart._data.tables.layout import IsHeading, kind
from offchart._data.tables.part import Batch, Part

_UNIX_TIME = re.compile(r"1\d{9}(\d{3})*(\.\d+)?")


class _Partition(Part):
    """A part, followed by the columns that its folders hold."""

    def __init__(self, part: Part, cells: dict[str, str]) -> None:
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
        return sections and [_Partition(each, self._cells) for each in sections]

    def place(self, row: int) -> str:
        return self._part.place(row)

    def _widen(self, batch: Batch, stored: list[int], columns: Sequence[int]) -> list[pa.Array]:
        read = dict(zip(stored, batch(), strict=True))
        return [
            read[at] if at in read else self._repeat(at, len(read[stored[0]])) for at in columns
        ]

    def _repeat(self, column: int, rows: int) -> pa.Array:
        return pa.repeat([*self._cells.values()][column - self._part.width], rows)


def with_partitions(parts: list[Part], source: Path, is_heading: IsHeading) -> list[Part]:
    """Add the folders below `source` that have a known heading, or hold the table's only dates."""
    filled = [part for part in parts if part.width]
    folders = [_folders(Path(part.name), source) for part in filled]
    for part, cells in zip(filled, folders, strict=True):
        part.partition = cells
    if not filled or not all(folders) or not all(part.header for part in filled):
        return parts
    own = [heading.casefold() for heading in filled[0].header or ()]
    keys = [
        key
        for key, cell in folders[0].items()
        if key.casefold() not in own and all(key in each for each in folders)
        if (not _has_times(filled[0]) if kind(cell) == "date" else is_heading(key))
    ]
    return [
        _Partition(part, {key: cells[key] for key in keys})
        for part, cells in zip(filled, folders, strict=True)
    ]


def _folders(file: Path, source: Path) -> dict[str, str]:
    """Return the keys and values of the folders between `source` and a file."""
    steps = [step for step in file.parent.parts if "=" in step and step not in source.parts]
    if not steps:
        return {}
    from pyarrow.dataset import HivePartitioning, get_partition_keys

    keys = dict.fromkeys((step.partition("=")[0] for step in steps), pa.string())
    try:
        cells = get_partition_keys(HivePartitioning(pa.schema(keys)).parse("/".join([*steps, ""])))
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Cannot read {file}: a folder's name is not UTF-8. Rename it.") from error
    return {key: cells.get(key) or "" for key in keys}


def _has_times(part: Part) -> bool:
    """Whether a part has dates, or numbers as long as Unix times are."""
    cells: list[str] = []
    for column in range(part.width):
        with suppress(pa.ArrowException):
            cells += as_text(part.head(column, 1)).drop_null().to_pylist()
    return any(kind(cell) == "date" or _UNIX_TIME.fullmatch(cell) for cell in cells)
