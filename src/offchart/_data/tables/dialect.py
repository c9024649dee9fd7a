"""Split delimited text into cells, and find out what separates them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from offchart._data.tables.layout import IsHeading, kind

# Of two separators that fit equally well, the earlier is the less likely to stand inside a cell.
SEPARATORS = ("\x01", "\t", "::", ";", ",", "|", " ")
_STAND_IN = "\x1f"
# A quoted cell in which a backslash stands before a quote, as Spark and MySQL write it.
_BACKSLASHED = r'"(?:[^"\\\n]|\\[^"\n])*+\\"(?:[^"\\\n]|\\.)*+"'
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Dialect:
    """A separator, and the tidying that makes text with it plain CSV, line for line."""

    separator: str

    @property
    def delimiter(self) -> str:
        """The one byte that separates cells in tidied text."""
        return self.separator if len(self.separator.encode()) == 1 else _STAND_IN

    def tidy(self, text: bytes, header: Sequence[str] | None = None) -> bytes:
        """Blank the rows that are empty or repeat the header, and mend unusual quotes."""
        if self.delimiter != self.separator:
            text = text.replace(self.separator.encode(), _STAND_IN.encode())
        if self.separator == " ":
            text = replace_all(replace_all(text, r"[ \t]+", " "), r"(?m)^ | $", "")
        if b"\r" in text:  # a line end of another kind than the file's first, or part of a cell
            ends = rf"(?<![^{_escaped(self.delimiter)}\r\n])(?:{self._quoted})|(\r\n?)"
            text = re.sub(ends.encode(), lambda each: b"\n" if each[1] else each[0], text)
        if b'"' in text and (b'\\"' in text or not matches(text, self._well_quoted)):
            text = re.sub(self._opens_a_quote, _mend, text.decode()).encode()
        gap = f'[ "{_escaped(self.delimiter)}]'
        blank = f"{gap}+"
        if header and len(header) > 1:
            blank += (
                f"|{gap}*(?i:{f'{gap}+'.join(_escaped(cell) for cell in header if cell)}){gap}*"
            )
        pattern = f"(?m)^(?:{blank})$"
        # A pattern that starts with a line feed lets the search skip from one line to the next.
        first_line = text[: text.find(b"\n") + 1]
        if not (matches(first_line, pattern) or matches(text, f"(?m)\n(?:{blank})$")):
            return text
        # A lone quote may be the end of a cell of several lines.
        keep = f'(?m)^("(?:[ {_escaped(self.delimiter)}]*))$|{pattern}'
        return replace_all(text, keep, r"\1")

    def rows(self, tidied: bytes) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank, after the number of lines above it.

        This is for looking at a few rows of any length. Arrow parses the data itself.
        """
        text, delimiter = tidied.decode(), _escaped(self.delimiter)
        cell = re.compile(rf'"([^"]*+(?:""[^"]*+)*+)"(?![^{delimiter}\n])|([^{delimiter}\n]*)')
        start = above = 0
        while start < len(text):
            end = text.find("\n", start)
            end = len(text) if end < 0 else end
            row = text[start:end].split(self.delimiter)
            if text.find('"', start, end) >= 0:
                row, end = [], start - 1
                while (not row or text.startswith(self.delimiter, end)) and (
                    found := cell.match(text, end + 1)
                ):
                    row.append(found[2] if found[1] is None else found[1].replace('""', '"'))
                    end = found.end()
            if end > start:
                yield above, row
            start, above = end + 1, above + text.count("\n", start, end) + 1

    @cached_property
    def _quoted(self) -> str:
        """A quoted cell. Tab-separated files often quote nothing, so there it spans no two rows."""
        if self.separator in ",;":
            return '"[^"]*(?:""[^"]*)*"'
        return "|".join(f'"[^"{c}]*(?:""[^"{c}]*)*"' for c in (r"\n", _escaped(self.delimiter)))

    @cached_property
    def _well_quoted(self) -> str:
        ends = rf"{_escaped(self.delimiter)}\n"
        return rf'\A(?:(?:{self._quoted}| *(?:[^ "{ends}][^{ends}]*)?)[{ends}])*\z'

    @cached_property
    def _opens_a_quote(self) -> str:
        ends, space = rf"{_escaped(self.delimiter)}\n", "" if self.separator == " " else " *"
        closed = rf"(?:({_BACKSLASHED})|({self._quoted})){space}(?=[{ends}])"
        return rf'(?<![^{ends}]){space}(?:{closed}|("[^{ends}]*))'


def find_dialect(sample: bytes, is_heading: IsHeading, separators: Sequence[str]) -> Dialect:
    """Return the dialect that best splits the start of a file. One column fits any."""
    fits = {each: _fit(Dialect(each), sample, is_heading) for each in separators}
    best = max(fits, key=fits.__getitem__)
    return Dialect(best if any(fits[best]) else _STAND_IN)


def _fit(dialect: Dialect, sample: bytes, is_heading: IsHeading) -> tuple[float, ...]:
    """Score a dialect: by the headings it uncovers, then even rows, then cells that are numbers."""
    if dialect.separator.encode() not in sample:
        return (0,)
    rows = [row for _, row in islice(dialect.rows(dialect.tidy(sample)), _SAMPLE_ROWS)]
    headings = max((sum(map(is_heading, row)) for row in rows[:30] if len(row) > 1), default=0)
    # Titles stand at the top, so the later half shows the table itself.
    later = rows[len(rows) // 2 :]
    split = [row for row in later if len(row) > 1]
    if not split or (2 * len(split) < len(later) and headings < 2):
        return (0,)
    if all("\t" in row[0] or "\x01" in row[0] for row in split):
        return (0,)  # it only divides a list, which stands after the real separator
    even = Counter(map(len, split)).most_common(1)[0][1] / len(later)
    numbers = sum(kind(cell) != "text" for row in split for cell in row[:20]) / len(split)
    if dialect.separator != " ":
        return (1 + (headings > 1), even, round(numbers))
    # Spaces stand inside names, so they lose to any other separator unless all else is numbers.
    if even < 0.9:
        return (0,)
    bare = all(kind(cell) == "number" and cell[-1].isdigit() for row in split for cell in row)
    mixed = any(mark in cell for row in split for cell in row[:2] for mark in SEPARATORS[:-1])
    return (1 + (headings > 1), even, round(numbers)) if bare and not mixed else (0.5,)


def _mend(cell: re.Match[str]) -> str:
    """Keep a properly quoted cell. Respell one with backslashes, or with a stray opening quote."""
    text = re.sub(r'\\(["\\])', r"\1", cell[1][1:-1]) if cell[1] else cell[3]
    return cell[2] or '"' + text.replace('"', '""') + '"'


def _escaped(text: str) -> str:
    return "".join(c if c.isalnum() or not c.isascii() else rf"\x{ord(c):02x}" for c in text)


# Arrow's regular expressions run in linear time and release the GIL.
def _one_cell(text: bytes) -> pa.Array:
    offsets = pa.py_buffer(bytes(4) + len(text).to_bytes(4, "little"))
    return pa.StringArray.from_buffers(1, offsets, pa.py_buffer(text))


def matches(text: bytes, pattern: str) -> bool:
    """Whether a pattern is found in some UTF-8 text."""
    return bool(pc.match_substring_regex(_one_cell(text), pattern).true_count)


def replace_all(text: bytes, pattern: str, replacement: str) -> bytes:
    """Replace every match of a pattern in some UTF-8 text."""
    return bytes(pc.replace_substring_regex(_one_cell(text), pattern, replacement)[0].as_buffer())
