"""The one reader of tables, whatever their format.

    source -> files -> parts -> batches of cells -> labels, numbers or times

A column is first read the fast way, a batch at a time. If a batch holds anything unusual, the
column is read again as its distinct cells, which are then interpreted together.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.memory import check_memory
from offchart._base.notes import remark, track
from offchart._base.reading import Reading, Source
from offchart._base.words import sample
from offchart._data.tables.files import BLOCK_BYTES, File, fingerprint
from offchart._data.tables.labels import (
    Labelled,
    Labeller,
    as_text,
    label_piece,
    labelled_piece,
    trimmed_text,
)
from offchart._data.tables.layout import main_kind
from offchart._data.tables.numbers import CellError, number_piece, parse_numbers
from offchart._data.tables.output import Coded
from offchart._data.tables.part import BATCH_ROWS, MAX_COLUMNS, MAX_ID_CHARACTERS, Batch, Part
from offchart._data.tables.times import parse_times, time_piece
from offchart._engine.blocks import map_blocks, stream

Kind = Literal["text", "numbers", "times"]


_HEAD_ROWS = 200
_FIELD_TYPE = re.compile(r":(token|float)(_seq)?$")


def plain_name(name: str) -> str:
    """Return a heading without its letter case, punctuation and RecBole's `:type`."""
    return re.sub(r"[\W_]+", "", _FIELD_TYPE.sub("", name.strip()).casefold())


class OpenTable:
    """An open table. Columns are numbered from 0, and all that are read line up by row.

    Attributes:
        names: The heading of each column, or its number from 1 where there is no header.
        files: Those that it is read from. A data frame has none.
        notes: What was assumed or skipped so far.
        roles: The columns whose use follows from the shape that the table was unfolded from.
    """

    def __init__(self, name: str, parts: list[Part], files: list[File], reading: Reading) -> None:
        self.name = name
        self._parts = [part for part in parts if part.width]
        if not self._parts:
            raise InputError(f"{name} is empty. Check the path, or export the table again.")
        first = self._parts[0]
        if first.width > MAX_COLUMNS:
            raise InputError(
                f"{name} has {first.width:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Give one row for each pair, not a matrix."
            )
        self.has_header = first.header is not None
        self.names = [each.strip() for each in first.header or map(str, range(1, first.width + 1))]
        self._orders = [self._align(part) for part in self._parts]
        self._heads: dict[int, pa.Array] = {}
        self.files, self.reading = files, reading
        self.roles: dict[str, int] = {}
        self.notes: list[str] = []
        self._read: dict[tuple[int, Kind], Any] = {}
        self._sizes: list[int] = []
        self._sha256: str | None = None

    @property
    def separator(self) -> str | None:
        """What divides the cells, if this is delimited text."""
        return self._parts[0].separator

    def heading(self, column: int) -> str:
        """Return how messages refer to a column."""
        named = self.has_header and self.names[column]
        return f'"{self.names[column][:60]}"' if named else f"column {column + 1}"

    def headings(self, columns: Iterable[int] | None = None) -> str:
        """Return a list of some or all columns, for a message."""
        shown = list(range(len(self.names)) if columns is None else columns)
        return ", ".join(map(self.heading, shown[:20])) + ", ..." * (len(shown) > 20)

    def named(self, *words: str) -> int | None:
        """Return the column of the first of the words that is a heading, however it is written."""
        plain = [plain_name(name) for name in self.names] if self.has_header else []
        return next((plain.index(w) for w in map(plain_name, words) if w and w in plain), None)

    def find(self, column: str | int, flag: str) -> int:
        """Return the column that a user gave to `flag`: a heading, or a number from 1."""
        text = str(column).strip()
        if isinstance(column, str) and self.names.count(text) == 1:
            return self.names.index(text)
        if text.isdecimal() and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        if self.names.count(text) < 2 and (found := self.named(text)) is not None:
            return found
        raise InputError(
            f'{self.name} has no single column "{text}". It has {self.headings()}. '
            f"Give {flag} one of them, or its number from 1."
        )

    def first_cells(self, column: int) -> pa.Array:
        """Return the first cells of a column, as they are stored."""
        if column not in self._heads:
            for part, order in zip(self._parts, self._orders, strict=True):
                self._heads[column] = part.head(order[column], _HEAD_ROWS)
                if len(self._heads[column]):
                    break
        return self._heads[column]

    def sample(self, column: int) -> list[str]:
        """Return the first cells of a column as text, then some later ones where that is cheap."""
        part, order = self.parts[0]
        return self.head(column) + _texts(part.sample(order[column], _HEAD_ROWS))

    def head(self, column: int) -> list[str]:
        """Return the first cells of a column as text, with "" for empty ones."""
        return _texts(self.first_cells(column))

    def first_rows(self) -> list[list[str]]:
        """Return the first rows as text. Those of a text file each have their own length."""
        columns = map(self.head, range(len(self.names)))
        return self._parts[0].first_lines() or [*map(list, zip(*columns, strict=False))]

    def kind(self, column: int) -> str:
        """Return what most of a column's first cells are: "number", "date", "text" or "empty"."""
        return main_kind(self.head(column))

    def number_type(self, column: int) -> pa.DataType | None:
        """Return a column's type if it holds numbers as such, and not as text."""
        kind = self.first_cells(column).type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return kind if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None

    @property
    def source(self) -> Source:
        """The name and the hash of the input."""
        if self.files and not self._sha256:
            self._sha256 = fingerprint(self.files)
        return Source(self.name, self._sha256, self.reading)

    def hash_on_workers(self) -> None:
        """Let a cluster work out the hash for `source`, so that the bytes do not come here."""
        paths = [file.location for file in self.files]
        (self._sha256,) = map_blocks(_fingerprint, self.files, [None], opens=paths)

    @property
    def parts(self) -> list[tuple[Part, list[int]]]:
        """Each part, with where it has each column."""
        return list(zip(self._parts, self._orders, strict=True))

    def text(self, column: int, *, any_length: bool = False) -> Coded:
        """Return a column's distinct trimmed texts, and each row's code: -1 for an empty cell."""
        return self.labelled(column, any_length=any_length).coded(self.number_type(column))

    def labelled(self, column: int, *, any_length: bool = False) -> Labelled:
        """Return `text`, with the labels as an Arrow array."""
        found: Labelled = self._take(column, "text")
        if not any_length:
            self._check_length(column, found)
        return found

    def strings(self, column: int) -> list[str | None]:
        """Return each row's text, or None."""
        labels, codes, _ = self.text(column, any_length=True)
        return list(np.array([*labels, None], object)[codes])

    def numbers(self, column: int, *, advice: str = "Fix it.") -> NDArray[np.float64]:
        """Return each row's number, or NaN for an empty cell."""
        return self.compact_numbers(column, advice=advice).astype(np.float64, copy=False)

    def compact_numbers(self, column: int, *, advice: str) -> NDArray[Any]:
        """Return `numbers`, but in float32 where that loses nothing."""
        return self._interpret(column, "numbers", f". {advice}")

    def times(self, column: int, *, advice: str = "") -> NDArray[np.float64]:
        """Return each row's Unix seconds, or NaN for an empty cell."""
        return self._interpret(column, "times", f"{advice}.")

    def origins(self) -> NDArray[np.int64]:
        """Return numbers that order the rows as they stand in the input, once they are read."""
        return np.arange(sum(self._sizes))

    def where(self, row: int) -> str:
        """Return the file and line of a row that has been read, or is among the first."""
        if not self._sizes:
            return self._parts[0].place(row)
        for part, size in zip(self._parts, self._sizes, strict=True):
            if row < size:
                return part.place(row)
            row -= size
        return self.name

    def load(self, wanted: Sequence[tuple[int | None, Kind]]) -> None:
        """Read several columns in one pass, for the next call that asks for each."""
        pairs = list(dict.fromkeys((column, kind) for column, kind in wanted if column is not None))
        self._check_memory(len(pairs) * sum(part.rows for part in self._parts))
        gathered: list[Any] = [Labeller() if kind == "text" else [] for _, kind in pairs]
        self._sizes = [0] * len(self._parts)
        columns = list(dict.fromkeys(column for column, _ in pairs))

        def convert(job: tuple[int, Batch]) -> tuple[int, int, list[Any]]:
            cells = dict(zip(columns, job[1](), strict=True))
            pieces = [self._piece(job[0], column, kind, cells[column]) for column, kind in pairs]
            return job[0], len(cells[columns[0]]), pieces

        with ThreadPoolExecutor(1) as hasher:
            hasher.submit(lambda: self.source)
            for at, rows, pieces in stream(convert, self._jobs(columns)):
                self._sizes[at] += rows
                for into, piece in zip(gathered, pieces, strict=True):
                    into.add(piece) if isinstance(into, Labeller) else into.append(piece)
        self._check_rows()
        self._check_memory(len(pairs) * sum(self._sizes))
        finished = stream(_finish, gathered)
        self._read |= dict(zip(pairs, finished, strict=True))
        pa.default_memory_pool().release_unused()

    def batches(
        self, wanted: Sequence[tuple[int, Kind | Literal["cells"]]], label: str | None = None
    ) -> Iterator[list[Any]]:
        """Yield some columns a batch at a time, for a table that is too large to load.

        "text" is `Coded` with the batch's own labels, and "cells" is Arrow's trimmed strings, with
        null for empty ones. Numbers and times are float64, with NaN for an empty cell.

        Args:
            label: The words of a progress bar.
        """
        columns = list(dict.fromkeys(column for column, _ in wanted))
        self._sizes = [0] * len(self._parts)
        meanings = cache(self._meanings)

        def convert(job: tuple[int, Batch]) -> tuple[int, dict[int, pa.Array], list[Any]]:
            cells = dict(zip(columns, job[1](), strict=True))
            pieces = [self._piece(job[0], column, kind, cells[column]) for column, kind in wanted]
            coded = zip(pieces, wanted, strict=True)
            return job[0], cells, [labelled_piece(p) if k == "text" else p for p, (_, k) in coded]

        steps = sum(-(-part.rows // BATCH_ROWS) for part in self._parts)
        steps = steps or sum(-(-file.size // BLOCK_BYTES) for file in self.files)
        for at, cells, pieces in track(stream(convert, self._jobs(columns)), label, steps):
            rows_above = sum(self._sizes)
            self._sizes[at] += len(cells[columns[0]])
            for place, (column, kind) in enumerate(wanted):
                if kind == "text":
                    self._check_length(column, pieces[place], rows_above)
                    pieces[place] = pieces[place].coded()
                elif kind != "cells" and pieces[place] is None:
                    texts, numbers = meanings(column, kind)
                    found = pc.index_in(trimmed_text(cells[column]), texts).fill_null(-1)
                    pieces[place] = numbers[np.asarray(found)]
                elif kind != "cells":
                    pieces[place] = pieces[place].astype(np.float64, copy=False)
            yield pieces
        self._check_rows()

    def rows(self, columns: Sequence[int] | None = None) -> Iterator[list[pa.Array]]:
        """Yield some or all columns as they are stored, a batch at a time."""
        sizes = [0] * len(self._parts)
        jobs = self._jobs(range(len(self.names)) if columns is None else columns)
        for at, cells in stream(lambda job: (job[0], job[1]()), jobs):
            sizes[at] += len(cells[0])
            self._sizes = [*map(max, sizes, self._sizes or sizes)]
            yield cells
        self._check_rows()

    def typed_rows(self) -> Iterator[list[pa.Array]]:
        """Yield `rows` with the numbers and dates of a workbook, which reading makes text."""
        for part, order in self.parts:
            yield from stream(lambda batch: batch(), part.typed().batches(order))

    def records(self) -> list[str] | None:
        """Return the JSON text of each row of the files, if that is how all are stored."""
        found = [part.records() for part in self._parts]
        return None if None in found else [record for each in found for record in each or ()]

    def lines(self) -> Iterator[list[pa.Array]]:
        """Yield batches of one column, in which each row of a text file is a list of its cells."""
        self._sizes = [0] * len(self._parts)
        for at, part in enumerate(self._parts):
            for lines in part.lines():
                self._sizes[at] += len(lines)
                yield [lines]
        self._check_rows()

    def partitions(self) -> Iterator[tuple[str, Coded]]:
        """Yield each key of the `key=value` folders with each row's value, once rows are read."""
        for key, folders in self.folders():
            yield key, folders._replace(codes=np.repeat(folders.codes, self._sizes))

    def folders(self) -> Iterator[tuple[str, Coded]]:
        """Yield each key of the `key=value` folders with each part's value."""
        for key in dict.fromkeys(key for part in self._parts for key in part.partition):
            values = [part.partition.get(key, "") for part in self._parts]
            labels, codes = np.unique(np.array(values, object), return_inverse=True)
            yield key, Coded(labels, codes.astype(np.int32))

    def end_pass(self, *, is_empty: bool, notes: Sequence[str] = ()) -> None:
        """Refuse a table that turned out to have no rows, and take the notes of its parts."""
        if is_empty:
            raise InputError(f"{self.name} has a header and no rows. Export the table again.")
        for part in self._parts:
            self._note(*part.notes)
        self._note(*dict.fromkeys(notes))

    def _align(self, part: Part) -> list[int]:
        """Return where a part has each column. One with no header continues the part before."""
        ours, theirs = ([*map(plain_name, each or ())] for each in (self.names, part.header))
        if part.width == len(ours) and (not theirs or theirs == ours or part is self._parts[0]):
            return list(range(part.width))
        if self.has_header and sorted(ours) == sorted(set(theirs)):
            return [theirs.index(name) for name in ours]
        raise InputError(
            f"{part.name} and {self._parts[0].name} have different columns, so they are not parts "
            "of one table. Name one file, or a pattern that matches the parts alone."
        )

    def _meanings(self, column: int, kind: Kind) -> tuple[pa.Array, NDArray[np.float64]]:
        """Return a column's distinct cells and what each means, then NaN for an empty one."""
        texts = pa.array([], pa.string())
        for cells in stream(lambda job: trimmed_text(job[1]()[0]), self._jobs([column])):
            texts = pa.chunked_array([texts, cells.drop_null()]).unique()
        try:
            return texts, np.append(self._parse(kind, texts), np.nan)
        except CellError:
            self._interpret(column, kind, ". Fix it.")  # which finds the line of the bad cell
            raise

    def _jobs(self, columns: Sequence[int]) -> Iterator[tuple[int, Batch]]:
        for at, (part, order) in enumerate(self.parts):
            for batch in part.batches([order[column] for column in columns]):
                yield at, batch

    def _piece(self, part: int, column: int, kind: str, cells: pa.Array) -> Any:
        """Convert a batch the fast way. Numbers or times that need a closer look give None."""
        numbers = partial(number_piece, separator=self._parts[part].separator)
        convert: dict[str, Any] = {"numbers": numbers, "times": time_piece}
        try:
            return (convert | {"text": label_piece, "cells": trimmed_text})[kind](cells)
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
            if kind in convert and not pa.types.is_nested(cells.type):
                return None
            raise InputError(
                f"{self._parts[part].name}: {self.heading(column)} holds lists, records or "
                "bytes. Give one row for each pair, with plain text or numbers in it."
            ) from error

    def _take(self, column: int, kind: Kind) -> Any:
        """Hand a column over and forget it, so that its memory is the caller's to free."""
        if (column, kind) not in self._read:
            self.load([(column, kind)])
        found = self._read.pop((column, kind))
        if kind != "text":
            return found
        if found[1]:
            self._note(
                remark(f"ignored spaces around values in {self.heading(column)}.", self.name)
            )
        return found[0]

    def _check_memory(self, cells: int) -> None:
        check_memory(8 * cells, f"Reading {self.name}", "Use fewer rows or a larger machine.")

    def _check_rows(self) -> None:
        self.end_pass(is_empty=not sum(self._sizes))

    def _check_length(self, column: int, found: Labelled, rows_above: int = 0) -> None:
        lengths = np.asarray(pc.utf8_length(found.labels))
        if lengths.max(initial=0) > MAX_ID_CHARACTERS:
            place = self.where(rows_above + int((found.codes == lengths.argmax()).argmax()))
            raise InputError(
                f"{place}: {self.heading(column)} has {lengths.max():,} characters, and the limit "
                f"for an id is {MAX_ID_CHARACTERS:,}. Check the column, and look for an "
                "unclosed quote."
            )

    def _parse(self, kind: Kind, texts: pa.Array) -> NDArray[np.float64]:
        return parse_times(texts) if kind == "times" else parse_numbers(texts, self.separator)

    def _interpret(self, column: int, kind: Kind, advice: str) -> NDArray[Any]:
        if (fast := self._take(column, kind)) is not None:
            return np.asarray(fast)
        labels, codes, _ = self.text(column, any_length=True)
        try:
            return np.asarray(
                np.append(self._parse(kind, pa.array(labels, pa.string())), np.nan)[codes]
            )
        except CellError as error:
            raise InputError(
                f"{self.where(int((codes == error.at).argmax()))}: {self.heading(column)} is "
                f"{sample([labels[error.at]])}, {error.fault}{advice}"
            ) from error

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]


def _texts(cells: pa.Array) -> list[str]:
    try:
        return [(cell or "").strip() for cell in as_text(cells).to_pylist()]
    except (pa.ArrowException, UnicodeError):
        return [""] * len(cells)


def _fingerprint(files: list[File], _: None) -> str:
    return fingerprint(files)


def _finish(gathered: Any) -> Any:
    if isinstance(gathered, Labeller):
        return gathered.finish()
    whole = None if any(piece is None for piece in gathered) else np.concatenate(gathered)
    gathered.clear()
    return whole
