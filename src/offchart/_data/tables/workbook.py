"""Spreadsheets."""

import re
import zipfile
import zlib

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from offchart._base.errors import InputError
from offchart._base.memory import check_memory
from offchart._base.notes import warning
from offchart._data.tables.files import BLOCK_BYTES, File
from offchart._data.tables.layout import IsHeading, find_layout, title_note
from offchart._data.tables.numbers import plain_numbers
from offchart._data.tables.part import Loaded, Part

_MAX_CELLS = 20_000_000  # rows times columns; a sheet that is filled may have more
_SAMPLE_ROWS = 300
_FILLED = re.compile(rb"""c\s(?:[^<>]{0,80}\s)??r=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>/]*>""")


class _Sheet(Loaded):
    """The table on a sheet, as text."""

    def __init__(
        self, name: str, book: fastexcel.ExcelReader, sheet: str, is_heading: IsHeading
    ) -> None:
        cells = _cells(book, sheet)
        self._book, self._sheet, self._places, columns = book, sheet, [*cells], [*cells.values()]
        filled = np.flatnonzero(np.any([_differs(column, "") for column in columns], axis=0))
        if not len(filled):
            super().__init__(name, pa.table({}))
            return
        first = (column.take(filled[:_SAMPLE_ROWS]).to_pylist() for column in columns)
        rows = list(zip(*first, strict=True))
        layout = find_layout(rows, is_heading)
        kept = filled[layout.start :]
        if layout.header:
            kept = kept[np.any([*map(_differs, columns, layout.header)], axis=0)[kept]]
        table = pa.table([c.take(kept) for c in columns], layout.header or [""] * len(columns))
        super().__init__(name, table, (kept + 1).tolist())
        self.header, self.notes = layout.header, title_note(name, rows[: layout.title])

    def typed(self) -> Part:
        rows = np.array(self._numbers) - 1
        found = self._book.load_sheet(
            self._sheet, header_row=None, skip_rows=int(rows[0]), schema_sample_rows=None
        ).to_arrow()
        # A column of several types has only its text, and ours is exact.
        columns = [
            text
            if found.schema.types[at] in (pa.string(), pa.null())
            else found[at].take(rows - rows[0])
            for at, text in zip(self._places, self._table.columns, strict=True)
        ]
        return Loaded(self.name, pa.table(columns, self._table.column_names))


def read_workbook(file: File, is_heading: IsHeading) -> Loaded:
    """Return the first visible sheet with known headings, or else the longest."""
    with file.open() as stream:
        if zipfile.is_zipfile(stream):
            size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            file.check_unpacked(size)
            check_memory(3 * size, f"Reading {file.path}", "Save the sheet as CSV.")
            _check_extent(file, zipfile.ZipFile(stream), size)
        stream.seek(0)
        stored = stream.read()
    sheets: dict[str, Loaded] = {}
    try:
        book = fastexcel.read_excel(stored)
        visible = book.sheet_names
        if len(visible) > 1:  # the library parses a whole sheet to say whether it is hidden
            visible = [n for n in visible if book.load_sheet(n, n_rows=0).visible == "visible"]
        for name in visible or book.sheet_names:
            sheets[name] = _Sheet(str(file.path), book, name, is_heading)
            if sum(map(is_heading, sheets[name].header or ())) > 1:
                break
        else:
            name = max(
                sheets, key=lambda each: sheets[each].width and len(sheets[each].head(0, 999))
            )
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"Cannot read {file.path}: the workbook is damaged or locked. Save it again, or as CSV."
        ) from error
    if len(visible) > 1:
        note = warning(f'read the sheet "{name}" only.', str(file.path))
        sheets[name].notes = [note, *sheets[name].notes]
    return sheets[name]


def _check_extent(file: File, archive: zipfile.ZipFile, size: int) -> None:
    """Refuse a sheet with a far cell. The library makes room for every cell up to the last one."""
    for member in archive.namelist():
        if not (member.startswith("xl/worksheets/") and member.endswith(".xml")):
            continue
        column, row, held = b"A", 1, b""
        try:
            with archive.open(member) as sheet:
                while block := sheet.read(BLOCK_BYTES):
                    letters, rows = zip((column, b"1"), *_FILLED.findall(held + block), strict=True)
                    column = max(set(letters), key=_column_number)
                    row, held = max(row, *map(int, set(rows))), block[-200:]
        except (zlib.error, RuntimeError) as error:
            raise file.unreadable(error) from error
        if _column_number(column) * row > max(_MAX_CELLS, size):
            raise InputError(
                f"{file.path} has a sheet that reaches as far as {column.decode()}{row}, and is "
                f"mostly empty. The limit is {_MAX_CELLS:,} cells. Delete the far cell, or "
                "save the table as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum(
        (letter - ord("@")) * 26**place for place, letter in enumerate(letters.upper()[::-1])
    )


def _cells(book: fastexcel.ExcelReader, sheet: str) -> dict[int, pa.Array]:
    """Return the columns of a sheet that hold anything, as text, by their place."""
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_arrow().columns
        for kind in ("string", "float")
    )
    columns = {}
    for at, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        # The library's text of a number is rounded to nine decimals.
        rounded = pc.and_(pc.is_valid(number), pc.not_equal(plain_numbers(text), number))
        exact = pc.if_else(rounded.fill_null(False), number.cast(pa.string()), text)
        if exact.null_count < len(exact):
            columns[at] = pc.utf8_trim_whitespace(exact.fill_null(""))
    return columns


def _differs(column: pa.Array, text: str) -> np.ndarray:
    return np.asarray(pc.not_equal(column, text))
