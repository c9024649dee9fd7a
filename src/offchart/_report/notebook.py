"""Summaries as a notebook shows them: plain HTML with no script, in the notebook's colours."""

from collections.abc import Iterable, Sequence

from offchart._report.document import Summary
from offchart._report.templates import template


def summary_html(title: str, summary: Summary, notes: Sequence[str], frames: Iterable[str]) -> str:
    """Return a result's summary, and say which frames it has besides its main table."""
    return template("notebook.html").render(
        title=title, summary=summary, notes=notes, frames=list(frames)
    )
