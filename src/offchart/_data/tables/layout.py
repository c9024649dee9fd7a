"""Find the header of a grid of text, from its first rows.

Three rules decide, in this order:

1. A row with two known headings, or with one and no number, is the header, and so is one that
   starts as a pivot table's does in Excel. What stands above it is a title.
2. Without one, leading rows that hold a single cell are a title.
3. The next row is then a header only if it has words where the rows below have numbers or dates,
   if it alone is made of known words, as `item_a,item_b` is, or if a program numbered it, as in
   `V1,V2`. `u1` above `u2` and `u3` is data.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from offchart._base.notes import remark

Row = Sequence[str]
IsHeading = Callable[[str], bool]

_TITLE_ROWS = 30
_FEW_ROWS = 5
_HEADING_WORDS = 4
_PIVOT_CORNER = "Row Labels"
_NUMBER = re.compile(
    r"[-+\u2212(]?[$€£¥]? ?(\d[\d.,'\u2019\s]*|[.,]\d+)(e[-+]?\d+)?\s?[%$€£)]?|[-+]?inf(inity)?",
    re.I,
)
_UNIX_TIME = re.compile(r"[7-9]\d{8}|1\d{9}(\d{3})*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NUMBERED = ("", "V", "X", "_c", "col", "column", "column_", "Column")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}([-/.])\d\d?\3\d{{1,4}}|\d\d?[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}})([T ,].*)?",
    re.I,
)


class Layout(NamedTuple):
    """Where a table starts in a grid: after `title` rows and, if it has one, its header."""

    title: int
    header: list[str] | None

    @property
    def start(self) -> int:
        """The position of the first row of data."""
        return self.title + (self.header is not None)


def kind(cell: str) -> str:
    """Return "date", "number" or "text"."""
    cell = cell.strip()[:100]
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def words_of(cell: str) -> list[str]:
    """Return the words of a heading, whether marks or capitals divide them."""
    return _WORD.findall(cell[:100])


def main_kind(cells: Sequence[str]) -> str:
    """Return the kind of most of a column's filled cells, or "empty"."""
    kinds = [kind(cell) for cell in cells if cell]
    return max(("number", "date", "text"), key=kinds.count) if kinds else "empty"


def find_layout(rows: Sequence[Row], is_heading: IsHeading) -> Layout:
    """Return the layout of rows, none of them blank, whose cells are trimmed."""
    sizes = [sum(map(bool, row)) for row in rows]
    wide = sum(size > 1 for size in sizes[-_TITLE_ROWS:]) > 0 and sizes[-1] + max(sizes) > 2
    first = None
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if row[0] == _PIVOT_CORNER:
            return Layout(at, list(row))
        known, typed = sum(map(is_heading, row)), any(kind(cell) != "text" for cell in row)
        if known > 1 and not (typed and first is not None) and not _recurs(row, rows[at + 1 :]):
            return Layout(at, list(row))
        # A row of group headings, with gaps, may stand above a header such as `user,rec_1,rec_2`.
        under_groups = at == 1 and all(row) and not all(rows[0]) and is_heading(row[0])
        if under_groups and not typed and not _recurs(row, rows[2:]) and not is_heading(rows[0][0]):
            return Layout(at, list(row))
        if first is None and not _is_title(rows[at : at + 2], wide):
            first = at
    first = first or 0
    header = list(rows[first]) if _is_header(rows[first], rows[first + 1 :], is_heading) else None
    return Layout(first, header)


def join_comment(row: list[str], width: int, is_heading: IsHeading) -> list[str]:
    """Make one cell of a comment that spaces have split, unless it names the `width` columns."""
    if not (row[0] in ("#", "%") or row[0].startswith(("##", "%%"))):
        return row
    names = len(row) == width + 1 and sum(map(is_heading, row)) > 1
    return row[1:] if names else [" ".join(row)]


def title_note(name: str, rows: Sequence[Row]) -> list[str]:
    """Return a note on the rows above a table, if there are any."""
    if not rows:
        return []
    text = " ".join(filter(None, rows[0]))[:60]
    return [remark(f'skipped the title above the table, which starts "{text}".', name)]


def _is_title(rows: Sequence[Row], wide: bool) -> bool:
    """Whether the first of two rows is a comment, or a lone cell above wider rows or a heading."""
    row, below = rows[0], rows[-1]
    if len(rows) < 2 or sum(map(bool, row)) > 1:
        return len(rows) > 1 and row[0].startswith(("# ", "% "))
    return wide and bool(row[0]) and bool(below)


def _is_header(row: Row, below: Sequence[Row], is_heading: IsHeading) -> bool:
    columns = [[each[at] for each in below[:100] if at < len(each)] for at in range(len(row))]
    pairs = list(zip(row, columns, strict=True))
    if not row[0] and len(below) > 2 and columns[0] == [*map(str, range(len(columns[0])))]:
        return True
    if is_numbered(row) and (not row[0] or any(_stands_out(*pair) for pair in pairs)):
        return True
    if _heads_numbered_columns(row, columns[0], is_heading):
        return True
    if any(kind(cell) != "text" for cell in row) or _recurs(row, below):
        return False
    over_typed = [
        c for c, column in pairs if c and main_kind(column) != "text" and _all_typed(column, c)
    ]
    if any(map(is_heading, over_typed)) or (over_typed and len(below) > _FEW_ROWS):
        return True
    if any(_in_series(*pair) for pair in pairs):
        return False
    return bool(over_typed) or any(map(is_heading, row)) or _alone_worded(row, below, is_heading)


def _heads_numbered_columns(row: Row, first_column: Sequence[str], is_heading: IsHeading) -> bool:
    """Whether a row is like `user,10,11,12`, above a pivot table or a column for each rank."""
    corner, *others = row
    numbers = {cell for cell in others if cell.isdecimal() and not _UNIX_TIME.fullmatch(cell)}
    if len(numbers) < len(others) or corner in first_column:
        return False
    return len(numbers) > 1 and is_heading(corner) if corner else len(numbers) > 2


def is_numbered(row: Row) -> bool:
    """Whether a row is what pandas, R or Spark call columns with no names, after any index."""
    cells = list(row if row[0] else row[1:])
    return any(
        cells == [f"{word}{first + at}" for at in range(len(cells))]
        for word in _NUMBERED
        for first in ((0, 1) if word else (0,))
        if cells and cells[0] == f"{word}{first}" and len(row) > 1
    )


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is above text, none of which differs from it in its digits alone."""
    shape, *others = (re.sub(r"\d+", "0", each) for each in (cell, *column))
    return main_kind(column) == "text" and shape not in others


def _in_series(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell differs from most of those below it in its digits alone."""
    shape, *others = (re.sub(r"\d+", "0", each) for each in (cell, *column))
    return "0" in shape and 2 * others.count(shape) > len(others)


def _alone_worded(row: Row, below: Sequence[Row], is_heading: IsHeading) -> bool:
    """Whether each cell of a row is built on a known heading, and few of the cells below are."""

    def worded(cell: str) -> bool:
        words = words_of(cell)
        # "Love Song" has a known word too, and so may a long random id.
        name = " " in cell and not all(len(word) < 3 or is_heading(word) for word in words)
        return not name and len(words) <= _HEADING_WORDS and any(map(is_heading, words))

    cells = [cell for each in below[:100] for cell in each]
    return len(row) > 1 and all(map(worded, row)) and sum(map(worded, cells)) < 0.1 * len(cells)


def _all_typed(column: Sequence[str], heading: str) -> bool:
    """Whether a column holds numbers or dates, bar a few slips, and has any."""
    kinds = [kind(cell) for cell in column if cell and cell != heading]
    return kinds.count("text") < 0.2 * len(kinds)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Whether a cell comes again in its column in a different row, as an id does and no heading."""
    folded = [cell.casefold() for cell in row]
    return any(
        any(cell and cell == other for cell, other in zip(row, each, strict=False))
        and any(kind(cell) != "text" for cell in row) == any(kind(cell) != "text" for cell in each)
        and folded != [cell.casefold() for cell in each]
        for each in below
    )
