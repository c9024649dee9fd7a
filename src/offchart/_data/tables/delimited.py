"""Delimited text, read in blocks of whole rows that threads parse independently."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from offchart._base.errors import InputError
from offchart._base.notes import remark
from offchart._base.reading import layout_option
from offchart._data.tables.dialect import Dialect, find_dialect
from offchart._data.tables.files import BLOCK_BYTES, File, count_lines
from offchart._data.tables.layout import IsHeading, find_layout, join_comment, title_note
from offchart._data.tables.part import Batch, Part

_MAX_LINE_BYTES = 1_000_000
_SAMPLE_BYTES = 1 << 15
_SAMPLE_ROWS = 300
_NULL = r"\N"  # as Hive, MySQL and PostgreSQL write an empty cell
_MOVIE = re.compile(rb"^(\d+):$", re.M)
_NETFLIX_START = re.compile(rb"\s*\d+:\n\d+(,[-\d]+){0,2}\n")
_NETFLIX_COLUMNS = [[], ["date"], ["rating", "date"]]


class Delimited(Part):
    """CSV in any dialect, and the blocks of the Netflix Prize, which become CSV line for line."""

    def __init__(self, file: File, is_heading: IsHeading, separators: Sequence[str]) -> None:
        self.name, self._file, self._netflix = str(file.path), file, False
        self._netflix = bool(_NETFLIX_START.match(self._sample()))
        sample = self._sample()
        only = len(separators) == 1
        dialect = Dialect(separators[0]) if only else find_dialect(sample, is_heading, separators)
        self._dialect, self.separator = dialect, dialect.separator
        numbered = list(islice(dialect.rows(dialect.tidy(sample)), _SAMPLE_ROWS))
        rows = [[cell.strip() for cell in row] for _, row in numbered]
        self.header, self.width, self._head, self._title = None, 0, [], []
        self._nulls: list[str] = []
        self._first_line = sample.count(b"\n")
        if not rows:
            return
        if dialect.separator == " ":
            rows = [join_comment(row, len(rows[-1]), is_heading) for row in rows]
        layout = find_layout(rows, is_heading)
        self.header, self._title = layout.header, title_note(self.name, rows[: layout.title])
        start = layout.start + bool(self.header and _is_rule(rows[layout.start : layout.start + 1]))
        self._head = [row for row in rows[start:] if row != layout.header]
        if self.header and self.separator in " \t" and _has_row_names(self._head, self.header):
            self.header = ["", *self.header]
        self.width = len(self.header or ()) or Counter(map(len, self._head)).most_common(1)[0][0]
        if start < len(rows):
            self._first_line = numbered[start][0]
        if self._netflix:
            self.header = ["movie", "user", *_NETFLIX_COLUMNS[min(self.width, 4) - 2]]
            self.width = len(self.header)

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self._file.notes + self._title + self._nulls

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        for above, block in self._data():
            yield partial(self._parse, block, above, columns)

    def head(self, column: int, rows: int) -> pa.Array:
        cells = [row[column] if column < len(row) else "" for row in self._head[:rows]]
        return pa.array(["" if cell == _NULL else cell for cell in cells], pa.string())

    def place(self, row: int) -> str:
        for above, block in self._data():
            rows = len(self._parse(block, above, [0])[0])
            if row < rows:
                return self._line(self._dialect.tidy(block, self.header), above, row)
            row -= rows
        return f"{self.name}, its end"

    def first_lines(self) -> list[list[str]]:
        return self._head

    def lines(self) -> Iterator[pa.Array]:
        for _, block in self._data():
            rows = self._dialect.rows(self._dialect.tidy(block, self.header))
            yield pa.array([row for _, row in rows], pa.list_(pa.string()))

    def _line(self, tidied: bytes, above: int, row: int) -> str:
        line, _ = next(islice(self._dialect.rows(tidied), row, None), (0, []))
        return f"{self.name}, line {above + line + 1}"

    def _parse(self, block: bytes, above: int, columns: Sequence[int]) -> list[pa.Array]:
        tidied = self._dialect.tidy(block, self.header)
        table, uneven = self._read(tidied, columns)
        if uneven:
            self._check_padding(self.width * len(uneven), len(tidied))
            evened = "\n".join(self._evened(row, tidied, above) for row in uneven)
            table = pa.concat_tables([table, self._read(evened.encode(), columns)[0]])
            is_uneven = np.isin(np.arange(len(table)), [row.number - 1 for row in uneven])
            table = table.take(np.argsort(np.argsort(is_uneven, kind="stable")))
        cells = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table]
        if b"\\" in tidied and any(pc.equal(each, _NULL).true_count for each in cells):
            self._nulls = [remark(f"read {_NULL} as an empty cell.", self.name)]
            return [pc.if_else(pc.equal(each, _NULL), "", each) for each in cells]
        return cells

    def _read(self, tidied: bytes, columns: Sequence[int]) -> tuple[pa.Table, list[Any]]:
        """Return the rows that have the table's width, and Arrow's records of the others."""
        names, uneven = [str(column) for column in range(self.width)], []

        def set_aside(row: Any) -> str:
            uneven.append(row)
            return "skip"

        table = csv.read_csv(
            pa.BufferReader(tidied or b"\n"),
            csv.ReadOptions(use_threads=False, block_size=len(tidied) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self._dialect.delimiter,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[column] for column in columns],
            ),
        )
        return table, uneven

    def _evened(self, row: Any, tidied: bytes, above: int) -> str:
        """Pad a short row, and cut empty cells off a long one. Other cells may have shifted."""
        delimiter = self._dialect.delimiter
        if row.actual_columns < self.width:
            return str(row.text + delimiter * (self.width - row.actual_columns))
        cells = next(self._dialect.rows(row.text.encode()))[1]
        if extra := next(filter(str.strip, cells[self.width :]), None):
            raise InputError(
                f"{self._line(tidied, above, row.number - 1)}: the row has {len(cells)} columns, "
                f'not {self.width}; column {cells.index(extra, self.width) + 1} is "{extra[:60]}". '
                "Put quotes around a value that holds the separator, or fix the row."
                + (not self.header)
                * f" If each line is a list, give {layout_option('adjacency')}."
            )
        return delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells[: self.width])

    def _check_padding(self, cells: int, size: int) -> None:
        if cells > max(_MAX_LINE_BYTES, 10 * size):
            raise InputError(
                f"{self.name}: most rows have far fewer than the {self.width:,} columns of the "
                "first. Check that the file is one table."
            )

    def _sample(self) -> bytes:
        """Return the first rows: enough to see past a title and a few very long lines."""
        sample = b""
        for _, block in self._blocks(_SAMPLE_BYTES):
            sample += block
            if len(sample.split(None, 200)) > 200 and sample.count(b"\n") > 50:
                break
            if len(sample) > 8 * _MAX_LINE_BYTES:
                break
        return sample

    def _data(self) -> Iterator[tuple[int, bytes]]:
        """Yield the blocks from the first row of data on."""
        for above, block in self._blocks(BLOCK_BYTES):
            skipped = max(self._first_line - above, 0)
            rest = block.split(b"\n", skipped)[-1] if skipped else block
            if rest:
                yield above + skipped, rest

    def _blocks(self, size: int) -> Iterator[tuple[int, bytes]]:
        """Yield blocks of whole rows, each after the number of lines above it."""
        above, movie = 0, b""
        for text in _whole_rows(self._file.text(size)):
            self._check_lines(text, above)
            if self._netflix:
                text, movie = _spread_movies(text, movie)
            yield above, text
            above += count_lines(text)

    def _check_lines(self, text: bytes, above: int) -> None:
        start = 0
        while len(text) - start > _MAX_LINE_BYTES:
            end = text.rfind(b"\n", start, start + _MAX_LINE_BYTES + 1)
            if end < 0:
                line = above + text.count(b"\n", 0, start) + 1
                raise InputError(
                    f"{self.name}, line {line}: the line is over {_MAX_LINE_BYTES:,} bytes long, "
                    "which is the limit. Check that the file is a table, with one row on each line."
                )
            start = end + 1


def _is_rule(rows: list[list[str]]) -> bool:
    """Whether the rows are the dashes that SQL clients print under a header."""
    return bool(rows) and all(re.fullmatch("-{2,}[-+]*", cell) for row in rows for cell in row)


def _has_row_names(rows: list[list[str]], header: list[str]) -> bool:
    """Whether each row starts with a number of its own that has no heading, as R writes them."""
    numbers = {row[0] for row in rows if len(row) == len(header) + 1 and row[-1]}
    return len(numbers) == len(rows) > 2 and all(map(str.isdecimal, numbers))


def _whole_rows(texts: Iterator[bytes]) -> Iterator[bytes]:
    """Cut text again, at line ends outside quotes. A line past the limit is cut anywhere."""
    held = b""
    for text in texts:
        held += text
        end = held.rfind(b"\n") + 1
        if b'"' in held and held.count(b'"', 0, end) % 2:
            # Inside a cell of several lines, unless the odd quote is a stray one, long past.
            even = _before_open_quote(held, end)
            end = even if end - even < _MAX_LINE_BYTES else end
        if len(held) - end > 2 * _MAX_LINE_BYTES:
            end = len(held)
        if end:
            yield held[:end]
            held = held[end:]
    if held:
        yield held if held.endswith(b"\n") else held + b"\n"


def _before_open_quote(text: bytes, end: int) -> int:
    """Return the last line start before `end` with an even number of quotes above it."""
    while True:
        quote = text.rfind(b'"', 0, end)
        start = text.rfind(b"\n", 0, quote) + 1
        if text.count(b'"', start, end) % 2:
            return start
        end = start


def _spread_movies(text: bytes, movie: bytes) -> tuple[bytes, bytes]:
    """Blank each `123:` line and put its movie before the rows below. Also return the last one."""
    pieces = [movie, *_MOVIE.split(text)]
    spread = [
        re.sub(rb"(?m)^(?=.)", movie + b",", rows)
        for movie, rows in zip(pieces[::2], pieces[1::2], strict=True)
    ]
    return b"".join(spread), pieces[-2]
