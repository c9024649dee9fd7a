"""The one reader of tables, whatever their format.

    source -> files -> parts -> batches of cells -> labels, numbers or times

A column is first read the fast way, a batch at a time. If a batch holds anything unusual, the
column is read again as its distinct cells, which are then interpreted together.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.memory import check_memory
from offchart._base.notes import Note
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import sample
from offchart._engine.blocks import stream
from offchart._tables import limits
from offchart._tables.files import File, find_files, fingerprint
from offchart._tables.formats import open_file, open_frame
from offchart._tables.labels import Labeller, Piece, as_text, label_piece
from offchart._tables.layout import IsHeading, main_kind
from offchart._tables.numbers import CellError, number_piece, parse_numbers
from offchart._tables.output import Coded
from offchart._tables.part import Batch, Part
from offchart._tables.partitions import with_partitions
from offchart._tables.times import parse_times, time_piece

Kind = Literal["text", "numbers", "times"]

_HEAD_ROWS = 200
_FIELD_TYPE = re.compile(r":(token|float)(_seq)?$")


def plain_name(name: str) -> str:
    """Return a heading without its letter case, punctuation and RecBole's `:type`."""
    return re.sub(r"[\W_]+", "", _FIELD_TYPE.sub("", name.strip()).casefold())


class Table:
    """An open table. Columns are numbered from 0, and all that are read line up by row.

    Attributes:
        names: The heading of each column, or its number from 1 where there is no header.
        notes: What was assumed or skipped so far.
    """

    def __init__(self, name: str, parts: list[Part], files: list[File], reading: Reading) -> None:
        self.name, self._files, self._reading = name, files, reading
        self._parts = [part for part in parts if part.width]
        if not self._parts:
            raise InputError(f"{name} is empty. Check the path, or export the table again.")
        first = self._parts[0]
        if first.width > limits.COLUMNS:
            raise InputError(
                f"{name} has {first.width:,} columns, and the limit is {limits.COLUMNS:,}. "
                "Give one row for each pair, not a matrix."
            )
        self.has_header = first.header is not None
        self.names = [each.strip() for each in first.header or map(str, range(1, first.width + 1))]
        self.notes: list[str] = []
        self._orders = [self._align(part) for part in self._parts]
        self._read: dict[tuple[int, Kind], Any] = {}
        self._sizes: list[int] = []
        self._sha256: str | None = None

    @property
    def source(self) -> Source:
        """The name and the hash of the input."""
        if self._files and not self._sha256:
            self._sha256 = fingerprint(self._files)
        return Source(self.name, self._sha256, self._reading)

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

    def head(self, column: int) -> list[str]:
        """Return the first cells of a column as text, with "" for empty ones."""
        for part, order in zip(self._parts, self._orders, strict=True):
            if len(cells := part.head(order[column], _HEAD_ROWS)):
                try:
                    return [(cell or "").strip() for cell in as_text(cells).to_pylist()]
                except pa.ArrowException:
                    return [""] * len(cells)
        return []

    def kind(self, column: int) -> str:
        """Return what most of a column's first cells are: "number", "date", "text" or "empty"."""
        return main_kind(self.head(column))

    def text(self, column: int, *, any_length: bool = False) -> Coded:
        """Return a column's distinct trimmed texts, and each row's code: -1 for an empty cell."""
        found: Coded = self._take(column, "text")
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

    def where(self, row: int) -> str:
        """Return the file and line of a row, once any column has been read."""
        for part, size in zip(self._parts, self._sizes, strict=True):
            if row < size:
                return f"{part.name}, {part.place(row)}"
            row -= size
        return self.name

    def load(self, wanted: Sequence[tuple[int | None, Kind]]) -> None:
        """Read several columns in one pass, for the next call that asks for each."""
        pairs = list(dict.fromkeys((column, kind) for column, kind in wanted if column is not None))
        gathered: list[Any] = [Labeller() if kind == "text" else [] for _, kind in pairs]
        self._sizes = [0] * len(self._parts)
        with ThreadPoolExecutor(1) as hasher:
            hasher.submit(lambda: self.source)
            for at, rows, pieces in stream(partial(self._convert, pairs), self._jobs(pairs)):
                self._sizes[at] += rows
                for into, piece in zip(gathered, pieces, strict=True):
                    into.add(piece) if isinstance(into, Labeller) else into.append(piece)
        self._check_rows()
        check_memory(8 * len(pairs) * sum(self._sizes), f"Reading {self.name}", "Use fewer rows.")
        finished = stream(_finish, gathered)
        self._read |= dict(zip(pairs, finished, strict=True))
        pa.default_memory_pool().release_unused()

    def batches(self, wanted: Sequence[tuple[int, Kind]]) -> Iterator[list[Any]]:
        """Yield some columns a batch at a time, for a table that is too large to load.

        Text is `Coded` with the batch's own labels. Numbers and times are float64, with NaN for an
        empty cell. `where` knows the rows yielded so far.
        """
        pairs = list(dict.fromkeys(wanted))
        self._sizes = [0] * len(self._parts)
        spellings: dict[tuple[int, Kind], tuple[pa.Array, NDArray[np.float64]]] = {}

        def convert(job: tuple[int, Batch]) -> tuple[int, dict[int, pa.Array], list[Any]]:
            cells = dict(zip(dict.fromkeys(column for column, _ in pairs), job[1](), strict=True))
            pieces = self._convert(pairs, (job[0], lambda: [*cells.values()]))[2]
            coded = [
                _coded(p) if k == "text" else p for p, (_, k) in zip(pieces, pairs, strict=True)
            ]
            return job[0], cells, coded

        for at, cells, pieces in stream(convert, self._jobs(pairs)):
            found = dict(zip(pairs, pieces, strict=True))
            for (column, kind), piece in found.items():
                if kind == "text":
                    self._check_length(column, piece, sum(self._sizes))
                elif piece is not None:
                    found[column, kind] = piece.astype(np.float64, copy=False)
                else:
                    if (column, kind) not in spellings:
                        spellings[column, kind] = self._spellings(column, kind)
                    texts, numbers = spellings[column, kind]
                    places = pc.index_in(_trimmed(cells[column]), texts).fill_null(-1)
                    found[column, kind] = numbers[np.asarray(places)]
            self._sizes[at] += len(cells[pairs[0][0]])
            yield [found[pair] for pair in wanted]
        self._check_rows()

    def _spellings(self, column: int, kind: Kind) -> tuple[pa.Array, NDArray[np.float64]]:
        """Return a column's distinct cells and what each means, then NaN for an empty one."""
        texts = pa.array([], pa.string())
        for cells in stream(lambda job: _trimmed(job[1]()[0]), self._jobs([(column, kind)])):
            texts = pa.chunked_array([texts, cells.drop_null()]).unique()
        try:
            return texts, np.append(self._parse(kind, texts), np.nan)
        except CellError:
            # Reading the column whole finds the line of the bad cell.
            self._interpret(column, kind, ". Fix it.")
            raise

    def rows(self) -> Iterator[list[pa.Array]]:
        """Yield all columns as they are stored, a batch at a time."""
        jobs = self._jobs([(column, "text") for column in range(len(self.names))])
        return stream(lambda job: job[1](), jobs)

    def _jobs(self, pairs: Sequence[tuple[int, Kind]]) -> Iterator[tuple[int, Batch]]:
        columns = list(dict.fromkeys(column for column, _ in pairs))
        for at, (part, order) in enumerate(zip(self._parts, self._orders, strict=True)):
            for batch in part.batches([order[column] for column in columns]):
                yield at, batch

    def _convert(
        self, pairs: Sequence[tuple[int, Kind]], job: tuple[int, Batch]
    ) -> tuple[int, int, list[Any]]:
        at, batch = job
        cells = dict(zip(dict.fromkeys(column for column, _ in pairs), batch(), strict=True))
        numbers = partial(number_piece, separator=self._parts[at].separator)
        convert: dict[Kind, Any] = {"text": label_piece, "numbers": numbers, "times": time_piece}
        pieces = []
        for column, kind in pairs:
            try:
                pieces.append(convert[kind](cells[column]))
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
                if kind == "text":
                    raise InputError(
                        f"{self._parts[at].name}: {self.heading(column)} holds lists, records or "
                        "bytes. Give one row for each pair, with plain text or numbers in it."
                    ) from error
                pieces.append(None)
        return at, len(cells[pairs[0][0]]), pieces

    def _take(self, column: int, kind: Kind) -> Any:
        """Hand a column over and forget it, so that its memory is the caller's to free."""
        if (column, kind) not in self._read:
            self.load([(column, kind)])
        found = self._read.pop((column, kind))
        if kind != "text":
            return found
        if found[1]:
            self._note(Note(f"ignored spaces around values in {self.heading(column)}.", self.name))
        return Coded(found[0].labels, found[0].codes, self._number_type(column))

    def _number_type(self, column: int) -> pa.DataType | None:
        """Return a column's type if it holds numbers as such, and not as text."""
        kind = self._parts[0].head(self._orders[0][column], 1).type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return kind if pa.types.is_integer(kind) or pa.types.is_floating(kind) else None

    def _check_rows(self) -> None:
        """End a pass over the table: refuse one with no rows, and take the notes of its parts."""
        if not sum(self._sizes):
            raise InputError(f"{self.name} has a header and no rows. Export the table again.")
        for part in self._parts:
            self._note(*part.notes)

    def _check_length(self, column: int, found: Coded, rows_above: int = 0) -> None:
        labels, codes, _ = found
        if max(map(len, labels), default=0) > limits.ID_CHARACTERS:
            longest = np.argmax([*map(len, labels)])
            place = self.where(rows_above + int((codes == longest).argmax()))
            raise InputError(
                f"{place}: {self.heading(column)} has {len(labels[longest]):,} characters, and the "
                f"limit for an id is {limits.ID_CHARACTERS:,}. Check the column, and look for an "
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
        self.notes += [note for note in notes if note not in self.notes]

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


def _coded(piece: Piece) -> Coded:
    labeller = Labeller()
    labeller.add(piece)
    return labeller.finish()[0]


def _trimmed(cells: pa.Array) -> pa.Array:
    """Return cells as trimmed text, with null for empty ones."""
    texts = pc.utf8_trim_whitespace(as_text(cells))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _finish(gathered: Any) -> Any:
    if isinstance(gathered, Labeller):
        return gathered.finish()
    whole = None if any(piece is None for piece in gathered) else np.concatenate(gathered)
    gathered.clear()
    return whole


def open_table(
    source: Any,
    *,
    name: str,
    is_heading: IsHeading,
    separators: Sequence[str],
    reading: Reading,
) -> Table:
    """Open a path, a folder, a pattern or a data frame, which messages call `name`.

    Args:
        separators: Those that delimited text may have.
    """
    if not isinstance(source, str | os.PathLike):
        return Table(name, [open_frame(source, name)], [], reading)
    files = find_files(source, reading.encoding)
    parts = [open_file(file, is_heading, separators) for file in files]
    parts = with_partitions(parts, Path(source), is_heading)
    return Table(os.fspath(source), parts, files, reading)
