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
    """An Altair chart with no size or theme of its own. `name` is its file name for export."""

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
    """A figure in large type under a report's opening sentence, and the words that finish it."""

    value: str
    label: str


@dataclass(frozen=True)
class Brief:
    """A report's first screen, in everyday words. An answer that is empty is left out.

    Attributes:
        verdict: The headline: one short sentence that answers the reader's question.
        tone: Whether that is good or bad news.
    """

    verdict: str
    tone: Tone = "neutral"
    problem: str = ""
    extent: str = ""
    remedy: str = ""
    cost: str = ""

    def answers(self) -> list[tuple[str, str]]:
        """Return each question that has an answer, with that answer."""
        is_wrong = self.tone in ("bad", "caution")
        questions = {
            "What is wrong" if is_wrong else "What was found": self.problem,
            "How bad" if is_wrong else "How much": self.extent,
            "What to do": self.remedy,
            "What it costs": self.cost,
        }
        return [(question, answer) for question, answer in questions.items() if answer]


@dataclass(frozen=True)
class Summary:
    """What a terminal and a notebook show of a result, and what its report opens with.

    Attributes:
        findings: The results in exact terms. With no brief, the first is the report's headline.
        terms: The feature's own terms with their meanings, beside those of `terms.py`.
    """

    findings: Sequence[str]
    tables: Sequence[Table] = ()
    highlights: Sequence[Highlight] = ()
    brief: Brief | None = None
    terms: Mapping[str, str] = field(default_factory=dict)
