"""What can be known about a table without reading it: its headings and its first cells."""

import re
from collections.abc import Iterable

import pyarrow as pa

from offchart._base.errors import InputError
from offchart._data.tables import limits
from offchart._data.tables.labels import as_text
from offchart._data.tables.layout import main_kind
from offchart._data.tables.part import Part

HEAD_ROWS = 200
_FIELD_TYPE = re.compile(r":(token|float)(_seq)?$")


def plain_name(name: str) -> str:
    """Return a heading without its letter case, punctuation and RecBole's `:type`."""
    return re.sub(r"[\W_]+", "", _FIELD_TYPE.sub("", name.strip()).casefold())


class Header:
    """The columns that the parts of a table share, numbered from 0.

    Attributes:
        names: The heading of each column, or its number from 1 where there is no header.
    """

    def __init__(self, name: str, parts: list[Part]) -> None:
        self.name = name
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
        self._orders = [self._align(part) for part in self._parts]
        self._heads: dict[int, pa.Array] = {}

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
                self._heads[column] = part.head(order[column], HEAD_ROWS)
                if len(self._heads[column]):
                    break
        return self._heads[column]

    def head(self, column: int) -> list[str]:
        """Return the first cells of a column as text, with "" for empty ones."""
        cells = self.first_cells(column)
        try:
            return [(cell or "").strip() for cell in as_text(cells).to_pylist()]
        except (pa.ArrowException, UnicodeError):
            return [""] * len(cells)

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
