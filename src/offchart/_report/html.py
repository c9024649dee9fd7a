"""Results as one HTML page that needs no network."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from offchart._base.notes import is_warning
from offchart._report.document import Figure, Section, Table
from offchart._report.figures import sections_of, specification
from offchart._report.first_screen import first_screen
from offchart._report.lookup import pack
from offchart._report.result import Result
from offchart._report.scripts import chart_library, page_script
from offchart._report.style import DARK
from offchart._report.templates import template
from offchart._report.terms import Glossary

# With 1 MB of scripts, and the text and charts, this keeps a page under 5 MB.
_LOOKUP_BYTES = 3_500_000


def page(results: Sequence[Result], *, users: bool) -> str:
    """Return the report of some results, one chapter each. `users` lets it hold users' data."""
    searchable = sum(bool(result.details.listings()) for result in results)
    chapters = [_chapter(each, users, _LOOKUP_BYTES // max(searchable, 1)) for each in results]
    return template("report.html").render(
        chapters=chapters,
        specification=specification,
        dark_colors=DARK,
        chart_library=chart_library(),
        page_script=page_script(),
    )


def _chapter(result: Result, users: bool, lookup_bytes: int) -> dict[str, Any]:
    screen = first_screen(result)
    sections = [
        {"title": each.title, "folded": each.folded, "blocks": list(_blocks(each))}
        for each in sections_of(result)
        if users or not each.names_users
    ]
    return {
        "title": screen.summary.title,
        "result": result,
        "screen": screen,
        "notes": [note for note in result.notes if not is_warning(note)],
        "sections": sections,
        "glossary": Glossary(screen.summary.terms),
        "lookup": pack(result.details, users=users, most_bytes=lookup_bytes),
    }


def _blocks(section: Section) -> Iterator[tuple[str, Any]]:
    """Yield a section's parts with their kinds. Neighbouring figures come together in a list."""
    for kind, run in groupby(section.parts, key=type):
        if kind is Figure:
            yield "figures", list(run)
        else:
            yield from (("table" if kind is Table else "text", part) for part in run)
