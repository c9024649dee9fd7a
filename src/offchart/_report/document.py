"""A report as plain data, between the results and their HTML or terminal form.

All text here is plain text. Whatever shows it does the escaping.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Column:
    """A column's heading, and one line on what it means and which way is better."""

    heading: str
    meaning: str = ""
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    """Rows of cells that are already formatted."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Figure:
    """An Altair chart with no size or theme of its own. `name` is its file name for export."""

    name: str
    title: str
    caption: str
    chart: Any


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, tables and figures. Neighbouring figures share a row."""

    title: str
    parts: Sequence[str | Table | Figure]


@dataclass(frozen=True)
class Highlight:
    """A figure in large type under a report's opening sentence, and the words that finish it."""

    value: str
    label: str


@dataclass(frozen=True)
class Summary:
    """What the terminal shows of a result. The first finding also opens the report."""

    findings: Sequence[str]
    tables: Sequence[Table] = ()
    highlights: Sequence[Highlight] = ()
