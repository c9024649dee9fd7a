"""Run a task over a table that is too large to load, a stretch of rows at a time.

A stretch holds all the rows of its keys. Most tables have each key's rows together, and are only
cut where the key changes. DuckDB sorts any other first, on disk.

Rows travel as Arrow tables whose columns are named by their numbers. The last column is each row's
origin: the number of its part and its place in there, as one number that rises through the table.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import scratch_file
from offchart._base.notes import track
from offchart._data.tables.labels import as_text, without_point
from offchart._data.tables.output import Coded
from offchart._data.tables.part import Batch, Loaded, Part
from offchart._data.tables.table import OpenTable
from offchart._engine.blocks import map_blocks, stream

T = TypeVar("T")
# Row groups that any machine can read alone, each with its order of columns and its first origin.
_Share: TypeAlias = list[tuple[Part, list[int], int]]

ROWS = 1 << 19
_MAX_ROWS_OF_KEY = 20_000_000  # which are in memory at once
_ROWS_IN_A_PART = 1 << 32  # which leaves 18 of an origin's 50 bits for the part
_BYTES_IN_A_ROW = 20  # a guess for the progress bar
_ORIGIN = "origin"
_KEY, _BUCKET = "key", "bucket"
# One number sorts far faster than text does. It is 14 bits of the key's hash, then the origin.
_SORT = """
    SELECT * EXCLUDE (place),
        (place & ((1::BIGINT << 50) - 1)::UBIGINT)::BIGINT AS origin,
        (place >> 50)::SMALLINT AS bucket
    FROM (
        SELECT {columns}, (hash("{key}") >> 50 << 50) | origin::UBIGINT AS place
        FROM stored ORDER BY place
    )
"""
_DISTINCT_TEXTS = pa.dictionary(pa.int32(), pa.string())


class _Stretch(OpenTable):
    """Some rows as a table. Its headings, first cells and messages are those of the whole."""

    def __init__(self, whole: OpenTable, cells: pa.Table) -> None:
        held = dict(zip(cells.column_names, cells.columns, strict=True))
        columns = [held.get(str(at), pa.nulls(len(cells))) for at in range(len(whole.names))]
        part = Loaded(whole.name, pa.table(columns, whole.names))
        part.separator = whole.separator
        super().__init__(whole.name, [part], [], whole.reading)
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


@dataclass(frozen=True)
class Stretches(Generic[T]):
    """A task for each stretch of a table. It may go to a cluster, and may run more than once.

    Attributes:
        columns: Those that the task reads. `key` is one of them.
        folder: A scratch folder, in which the task may write too.
    """

    table: OpenTable
    columns: Sequence[int]
    key: int
    task: Callable[[OpenTable], T]
    folder: Path

    def as_stored(self) -> Generator[T, None, None]:
        """Yield the task's results for a table that has each key's rows together."""
        if not (shares := self._shares()):
            yield from self._run_all(self._read(), str(self.key))
            return
        label, held = f"Reading {self.table.name}", list[pa.Table]()
        read: Iterator[tuple[list[T], list[pa.Table]]] = map_blocks(
            type(self).run_share,
            self,
            shares,
            label=label,
            opens=self._paths,
        )
        for results, edges in read:
            yield from results
            yield from map(self._run, self._cut(edges, held, str(self.key)))
        if held:
            yield self._run(_joined(held))

    def sorted(self) -> Generator[T, None, None]:
        """Yield the task's results for any table. The rows of a key keep their order."""
        from offchart._data.tables.database import query_on_disk

        label, of_text = f"Sorting {self.table.name}", self._columns_of_text()
        if shares := self._shares():
            shared = self, of_text
            saved = map_blocks(_save_share, shared, shares, label=label, opens=self._paths)
        else:
            saved = track(
                stream(lambda c: [self.save(c, of_text)], self._read()), label, self._steps
            )
        if files := [file for some in saved for file in some]:
            pa.default_memory_pool().release_unused()
            columns = ", ".join(f'"{at}"' for at in self.columns)
            query = _SORT.format(columns=columns, key=_KEY if self.key in of_text else self.key)
            with closing(query_on_disk(query, files, self.folder, ROWS // 8 + 1)) as rows:
                yield from self._run_all(rows, _BUCKET)
        for file in files:
            file.unlink()

    def save(self, cells: pa.Table, of_text: set[int]) -> Path:
        """Write rows for DuckDB to sort, with their key in the form that is equal for equal ids."""
        from pyarrow.parquet import write_table

        for at in of_text:
            cells = cells.set_column(self.columns.index(at), str(at), self._text(cells, at))
        if self.key in of_text:
            key = _key_text(cells[str(self.key)].combine_chunks())
            cells = cells.append_column(_KEY, key.cast(pa.binary()))
        path = self.folder / f"{cells[_ORIGIN][0]}.parquet"
        with scratch_file(path) as file:
            write_table(
                cells, file, use_dictionary=False, compression="none", write_statistics=False
            )
        return path

    def read_share(self, share: _Share) -> Iterator[pa.Table]:
        """Yield the rows of a share, a batch at a time."""
        for part, order, origin in share:
            batches = part.batches([order[at] for at in self.columns])
            yield from self._with_origins(map(_call, batches), origin)

    def _run(self, cells: pa.Table) -> T:
        return self.task(_Stretch(self.table, cells))

    def _run_all(self, batches: Iterable[pa.Table], key: str) -> Iterator[T]:
        def stretches() -> Iterator[pa.Table]:
            held: list[pa.Table] = []
            yield from self._cut(batches, held, key)
            if held:
                yield _joined(held)

        return track(stream(self._run, stretches()), f"Reading {self.table.name}", self._steps)

    def run_share(self, share: _Share) -> tuple[list[T], list[pa.Table]]:
        """Return the results of a share's inner keys, and the rows of its first and its last.

        Those two may go on in the shares beside it.
        """
        results, edges, held, key = [], list[pa.Table](), list[pa.Table](), str(self.key)

        def run_after_first_key(cells: pa.Table) -> None:
            if not edges and len(cells):
                edges.append(_copied(cells.slice(0, _run_length(cells[key]))))
                cells = cells.slice(len(edges[0]))
            if len(cells):
                results.append(self._run(cells))

        for cells in self._cut(self.read_share(share), held, key):
            run_after_first_key(cells)
        if held:
            cells = _joined(held)
            cut = len(cells) - _run_length(cells[key], from_end=True)
            run_after_first_key(cells.slice(0, cut))
            edges.append(_copied(cells.slice(cut)))
        return results, edges

    def _cut(
        self, batches: Iterable[pa.Table], held: list[pa.Table], key: str
    ) -> Iterator[pa.Table]:
        """Yield the stretches that more rows complete. Those left over wait in `held`."""
        for cells in batches:
            held.append(cells)
            rows = sum(map(len, held))
            if rows > _MAX_ROWS_OF_KEY:
                raise InputError(
                    f"{self.table.name} has over {_MAX_ROWS_OF_KEY:,} rows with one value in "
                    f"{self.table.heading(self.key)}, which is the limit. Check the column."
                )
            # Smaller stretches leave room for the memory of the sort.
            if rows >= (3 * ROWS // 4 if key == _BUCKET else ROWS):
                whole = _joined(held)
                if cut := rows - _run_length(whole[key], from_end=True):
                    held[:] = [_copied(whole.slice(cut))]
                    yield whole.slice(0, cut)

    def _shares(self) -> list[_Share]:
        """Cut the table into shares. Only Parquet has any."""
        for column in range(len(self.table.names)):
            self.table.first_cells(column)  # read once here, and not by every worker
        shares: list[_Share] = []
        rows = ROWS
        for number, (part, order) in enumerate(self.table.parts):
            sections, origin = part.sections(), number * _ROWS_IN_A_PART
            if sections is None:
                return []
            for section in sections:
                if rows >= ROWS:
                    shares.append([])
                    rows = 0
                shares[-1].append((section, order, origin))
                origin, rows = origin + section.rows, rows + section.rows
        return shares

    def _read(self) -> Iterator[pa.Table]:
        """Yield the rows of any table a batch at a time, from this machine's threads."""
        for number, (part, order) in enumerate(self.table.parts):
            batches = stream(_call, part.batches([order[at] for at in self.columns]))
            yield from self._with_origins(batches, number * _ROWS_IN_A_PART)

    def _with_origins(self, batches: Iterable[list[pa.Array]], origin: int) -> Iterator[pa.Table]:
        names = [*map(str, self.columns), _ORIGIN]
        for arrays in batches:
            rows = len(arrays[0])
            cells = pa.table([*arrays, np.arange(origin, origin + rows)], names)
            yield from (cells.slice(start, ROWS) for start in range(0, rows, ROWS))
            origin += rows

    def _columns_of_text(self) -> set[int]:
        """Return the columns to sort as text: all but the numbers of one type in every part."""
        found = set()
        for at in self.columns:
            kind, *others = {part.head(order[at], 1).type for part, order in self.table.parts}
            is_float = kind in (pa.float32(), pa.float64())
            if others or not (pa.types.is_integer(kind) or is_float):
                found.add(at)
        return found

    def _text(self, cells: pa.Table, column: int) -> pa.Array:
        try:
            return as_text(cells[str(column)].combine_chunks())
        except pa.ArrowException:
            _Stretch(self.table, cells).labelled(column)  # which says what is wrong with it
            raise

    @property
    def _paths(self) -> list[Path]:
        return [self.folder, *(file.location for file in self.table.files)]

    @property
    def _steps(self) -> int:
        return 1 + sum(file.size for file in self.table.files) // _BYTES_IN_A_ROW // ROWS


def _save_share(shared: tuple[Stretches[T], set[int]], share: _Share) -> list[Path]:
    stretches, of_text = shared
    return [stretches.save(cells, of_text) for cells in stretches.read_share(share)]


def _call(batch: Batch) -> list[pa.Array]:
    return batch()


def _key_text(keys: pa.Array) -> pa.Array:
    """Return keys in the form that is equal wherever they may be the same id."""
    return without_point(pc.utf8_trim_whitespace(as_text(keys))).fill_null("")


def _run_length(keys: pa.ChunkedArray, *, from_end: bool = False) -> int:
    """Return how many of the first rows, or the last, have the same key."""
    size = 1024
    while True:
        some = keys.slice(max(len(keys) - size, 0)) if from_end else keys.slice(0, size)
        try:
            texts = _key_text(some.combine_chunks())
        except pa.ArrowException:  # reading the stretch will say what is wrong with the column
            return 1
        texts = texts[::-1] if from_end else texts
        if (change := pc.index(pc.equal(texts, texts[0]), False).as_py()) >= 0:
            return int(change)
        if size >= len(keys):
            return len(keys)
        size *= 8


def _joined(batches: Sequence[pa.Table]) -> pa.Table:
    """Return batches end to end. A column whose type differs between files becomes text."""
    names = batches[0].column_names
    return pa.table([_joined_column([each[name] for each in batches]) for name in names], names)


def _joined_column(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    chunks = [chunk for column in columns for chunk in column.chunks]
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [*map(_as_distinct_texts, chunks)]
    return pa.chunked_array(chunks, None if chunks else columns[0].type)


def _as_distinct_texts(cells: pa.Array) -> pa.Array:
    return cells if cells.type == _DISTINCT_TEXTS else as_text(cells).dictionary_encode()


def _copied(cells: pa.Table) -> pa.Table:
    """Return a slice in memory of its own, so that it keeps no batch and no dictionary alive."""
    columns = []
    for column in cells.columns:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        plain = column.cast(pa.string() if kind == pa.string_view() else kind)
        columns.append(pa.concat_arrays(plain.chunks or [pa.array([], plain.type)]))
    return pa.table(columns, cells.column_names)
