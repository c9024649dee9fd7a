"""Run a task over a large table, in stretches that each hold all the rows of their keys.

Most tables have each key's rows together, and are only cut where the key changes. Any other is
sorted on disk first: its rows are dealt into buckets by a hash of the key.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import scratch_file
from offchart._base.progress import track
from offchart._data.tables import limits, stretches
from offchart._data.tables.labels import trimmed_text
from offchart._data.tables.stretches import (
    Cells,
    Section,
    Stretch,
    joined,
    read_in_order,
    read_share,
    shares_of,
)
from offchart._data.tables.table import Table
from offchart._engine.blocks import map_blocks, stream

T = TypeVar("T")

_BUCKETS = 1 << 13
_BYTES_IN_A_ROW = 20  # a guess for the progress bar


class _Dealt(NamedTuple):
    """A file of rows in the order of their buckets, and how many each bucket has."""

    path: Path
    sizes: NDArray[np.int32]


@dataclass(frozen=True)
class Regrouping(Generic[T]):
    """The work on one table. Its task may go to a cluster, and may run more than once.

    Attributes:
        columns: Those that the task reads. `key` is one of them.
        folder: A scratch folder, in which the task may write too.
    """

    table: Table
    columns: Sequence[int]
    key: int
    task: Callable[[Stretch], T]
    folder: Path

    def in_order(self) -> Iterator[T]:
        """Yield the task's results for a table that has each key's rows together."""
        if not (shares := self._shares()):
            whole = _whole_keys(self, read_in_order(self.table, self.columns))
            yield from track(stream(self.run, whole), self._label, self._steps)
            return
        # The first and the last key of a share may go on in its neighbours, so those come back.
        ends = _Cutter(self)
        read = map_blocks(_run_share, self, shares, label=self._label, opens=self._paths)
        for results, rows in read:
            yield from results
            yield from map(self.run, ends.add(rows))
        yield from map(self.run, ends.rest())

    def sorted_on_disk(self) -> Iterator[T]:
        """Yield the task's results for any table. The rows of a key keep their order."""
        label = f"Sorting {self.table.name}"
        if shares := self._shares():
            dealt = map_blocks(_deal_share, self, shares, label=label, opens=self._paths)
        else:
            batches = _gathered(read_in_order(self.table, self.columns))
            dealt = track(stream(lambda cells: [_deal(self, cells)], batches), label, self._steps)
        files = [file for some in dealt for file in some]
        ends = sum((file.sizes for file in files), np.zeros(_BUCKETS, np.int64)).cumsum()
        cuts = np.flatnonzero(np.diff(-(-ends // stretches.ROWS), prepend=0))
        buckets = [*map(slice, cuts, [*cuts[1:], _BUCKETS])]
        yield from map_blocks(
            _run_buckets, (self, files), buckets, label=self._label, opens=[self.folder]
        )
        for file in files:
            file.path.unlink()

    def _shares(self) -> list[list[Section]]:
        for column in range(len(self.table.names)):
            self.table.first_cells(column)  # read once here, and not by every worker
        return shares_of(self.table)

    @property
    def _label(self) -> str:
        return f"Reading {self.table.name}"

    @property
    def _steps(self) -> int:
        return 1 + sum(file.size for file in self.table.files) // _BYTES_IN_A_ROW // stretches.ROWS

    @property
    def _paths(self) -> list[Path]:
        return [self.folder, *(file.location for file in self.table.files)]

    def run(self, cells: Cells) -> T:
        """Return the task's result for one stretch."""
        return self.task(Stretch(self.table, cells))


def _whole_keys(work: Regrouping[T], batches: Iterable[Cells]) -> Iterator[Cells]:
    cutter = _Cutter(work)
    yield from cutter.add(batches)
    yield from cutter.rest()


def _run_share(work: Regrouping[T], share: list[Section]) -> tuple[list[T], list[Cells]]:
    """Return the results of a share's inner keys, and the rows of its first and its last."""
    results, ends, key = [], list[Cells](), str(work.key)

    def run_after_first_key(cells: Cells) -> None:
        if not ends and len(cells):
            ends.append(_copied(cells.slice(0, _run_length(cells[key]))))
            cells = cells.slice(len(ends[0]))
        if len(cells):
            results.append(work.run(cells))

    cutter = _Cutter(work)
    for cells in cutter.add(read_share(share, work.columns)):
        run_after_first_key(cells)
    for cells in cutter.rest():
        cut = len(cells) - _run_length(cells[key], from_end=True)
        run_after_first_key(cells.slice(0, cut))
        ends.append(_copied(cells.slice(cut)))
    return results, ends


def _deal_share(work: Regrouping[T], share: list[Section]) -> list[_Dealt]:
    return [_deal(work, cells) for cells in _gathered(read_share(share, work.columns))]


def _deal(work: Regrouping[T], cells: Cells) -> _Dealt:
    stretch = Stretch(work.table, cells)
    labels, codes, _ = stretch.text(work.key)
    hashes = np.fromiter(map(crc32, map(str.encode, labels)), np.uint32, len(labels))
    buckets = np.append(hashes % _BUCKETS, 0).astype(np.uint16)[codes]
    cells = _plain(cells).take(np.argsort(buckets, kind="stable")).combine_chunks()
    path = work.folder / f"{stretch.origins()[0]}.arrow"
    with scratch_file(path) as file, pa.ipc.new_file(file, cells.schema) as writer:
        writer.write_table(cells)
    return _Dealt(path, np.bincount(buckets, minlength=_BUCKETS).astype(np.int32))


def _run_buckets(shared: tuple[Regrouping[T], list[_Dealt]], buckets: slice) -> T:
    work, files = shared
    _check_size(work, sum(int(file.sizes[buckets].sum()) for file in files))
    batches = []
    for path, sizes in files:
        with pa.memory_map(os.fsencode(path)) as file:
            cells = pa.ipc.open_file(file).read_all()
            batches.append(_copied(cells.slice(sizes[: buckets.start].sum(), sizes[buckets].sum())))
    return work.run(joined(batches).combine_chunks())


class _Cutter:
    """Gathers batches into stretches that end where the key changes."""

    def __init__(self, work: Regrouping[T]) -> None:
        self._key, self._check_size = str(work.key), partial(_check_size, work)
        self._held: list[Cells] = []

    def add(self, batches: Iterable[Cells]) -> Iterator[Cells]:
        """Take the next rows, and yield the stretches that they complete."""
        for cells in batches:
            self._held.append(cells)
            rows = sum(map(len, self._held))
            self._check_size(rows)
            if rows >= stretches.ROWS:
                held = joined(self._held)
                if cut := rows - _run_length(held[self._key], from_end=True):
                    self._held = [_copied(held.slice(cut))]
                    yield held.slice(0, cut)

    def rest(self) -> list[Cells]:
        """Return the last stretch, if any rows are left."""
        return [joined(self._held)] if self._held else []


def _check_size(work: Regrouping[T], rows: int) -> None:
    if rows > limits.ROWS_OF_ONE_KEY:
        raise InputError(
            f"{work.table.name} has over {limits.ROWS_OF_ONE_KEY:,} rows with one value in "
            f"{work.table.heading(work.key)}, which is the limit. Check the column."
        )


def _run_length(keys: pa.ChunkedArray, *, from_end: bool = False) -> int:
    """Return how many of the first rows, or the last, have the same key."""
    size = 1024
    while True:
        some = keys.slice(max(len(keys) - size, 0)) if from_end else keys.slice(0, size)
        try:
            texts = trimmed_text(some.combine_chunks()).fill_null("")
        except pa.ArrowException:  # reading the stretch will say what is wrong with the column
            return 1
        texts = texts[::-1] if from_end else texts
        if (change := pc.index(pc.equal(texts, texts[0]), False).as_py()) >= 0:
            return int(change)
        if size >= len(keys):
            return len(keys)
        size *= 8


def _gathered(batches: Iterable[Cells]) -> Iterator[Cells]:
    """Join small batches into stretches, wherever those end."""
    held: list[Cells] = []
    for cells in batches:
        held.append(cells)
        if sum(map(len, held)) >= stretches.ROWS:
            yield joined(held)
            held = []
    if held:
        yield joined(held)


def _copied(cells: Cells) -> Cells:
    """Return a slice in memory of its own, so that it keeps neither a batch nor a file alive."""
    columns = (pa.concat_arrays(each.chunks or [pa.array([], each.type)]) for each in _plain(cells))
    return pa.table([*columns], cells.column_names)


def _plain(cells: Cells) -> Cells:
    """Spell out the columns whose slices would each carry all their distinct values along."""
    for at, kind in enumerate(cells.schema.types):
        if pa.types.is_dictionary(kind) or kind == pa.string_view():
            plain = kind.value_type if pa.types.is_dictionary(kind) else pa.string()
            cells = cells.set_column(at, cells.column_names[at], cells[at].cast(plain))
    return cells
