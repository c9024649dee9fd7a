"""A report as plain data, between the results and their HTML or terminal form.

All text here is plain text. Whatever shows it does the escaping.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Tone = Literal["good", "caution", "bad", "neutral"]


@dataclass(frozen=True)
class Column:
    """A column's heading, and one line on what it means and which way is better."""

    heading: str
    meaning: str = ""
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    """Rows of cells that are already formatted.

    Attributes:
        marked: The positions of the rows to emphasise, such as the chosen one.
    """

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    marked: Collection[int] = ()


@dataclass(frozen=True)
class Figure:
    """An Altair chart with no size or theme of its own.

    Attributes:
        name: Its file name for export. Like the title, it names the model if there are several.
    """

    name: str
    title: str
    caption: str
    chart: Any


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, tables and figures. Neighbouring figures share a row.

    Attributes:
        folded: Whether it is closed until the reader opens it. Such sections come last.
        names_users: Whether it holds users' ids, so that a page without user data leaves it out.
    """

    title: str
    parts: Sequence[str | Table | Figure]
    folded: bool = False
    names_users: bool = False


@dataclass(frozen=True)
class Highlight:
    """A figure in large type on the first screen, and the words that finish it.

    Attributes:
        subject: The name of what the figure belongs to, such as a model, an arm or the log.
    """

    value: str
    label: str
    subject: str


@dataclass(frozen=True)
class Assessment:
    """The verdict on one of several things, such as one network. `text` follows its name."""

    subject: str
    text: str
    tone: Tone


@dataclass(frozen=True)
class Brief:
    """A result's verdict in everyday words. An answer that is empty is left out.

    Attributes:
        verdict: The headline: one short sentence that answers the reader's question.
        tone: Whether that is good or bad news. A worse assessment overrules it.
        assessments: The verdict on each thing, where there are several, and other findings that
            must not be missed.
    """

    verdict: str
    tone: Tone = "neutral"
    problem: str = ""
    extent: str = ""
    remedy: str = ""
    cost: str = ""
    assessments: Sequence[Assessment] = ()


@dataclass(frozen=True)
class Summary:
    """What a terminal and a notebook show of a result, and what its report opens with.

    Attributes:
        findings: The results in exact terms. With no brief, the first is the report's headline.
        terms: The feature's own terms with their meanings, beside those of `terms.py`.
        title: What kind of report it is, such as "Long tail".
    """

    findings: Sequence[str]
    tables: Sequence[Table] = ()
    highlights: Sequence[Highlight] = ()
    brief: Brief | None = None
    terms: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
