"""Find the code that shows a result.

A result's class is in its feature's `result.py`. Beside it are `summary.py`, with `summary(result)`
and `TITLE` or `title(result)`, and `sections.py`, with `sections(result)`. Each is imported when it
is needed, so that the terminal never loads the chart library.
"""

from importlib import import_module
from types import ModuleType

from offchart._data.records import Record
from offchart._report.document import Figure, Section, Summary


def title_of(result: Record) -> str:
    """Return the heading of a result's report."""
    module = _beside(result, "summary")
    title: str = module.title(result) if hasattr(module, "title") else module.TITLE
    return title


def summary_of(result: Record) -> Summary:
    """Return a result's findings and main tables."""
    summary: Summary = _beside(result, "summary").summary(result)
    return summary


def sections_of(result: Record) -> list[Section]:
    """Return the body of a result's report."""
    from altair.utils.schemapi import debug_mode

    # By default Altair validates every object as it is built, which takes seconds a report.
    with debug_mode(False):
        return list(_beside(result, "sections").sections(result))


def figures_of(result: Record) -> list[Figure]:
    """Return the figures of a result's report."""
    parts = [part for section in sections_of(result) for part in section.parts]
    return [part for part in parts if isinstance(part, Figure)]


def _beside(result: Record, module: str) -> ModuleType:
    feature = type(result).__module__.rpartition(".")[0]
    return import_module(f"{feature}.{module}")
