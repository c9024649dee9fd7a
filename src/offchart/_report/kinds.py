"""Find the code that renders a result.

A result of kind K is defined in `_results/K.py` and rendered by `_render/K/`. Each piece is
imported when it is needed, so that the terminal never loads the chart library.
"""

from importlib import import_module

from offchart._report.document import Section, Summary
from offchart._report.result import Result

TITLES = {
    "audit": "Popularity audit",
    "neighbors": "Neighbourhood bias",
    "network": "Network audit",
    "study": "Listening study",
    "sweep": "Sweep of fixes",
    "tail": "Long tail",
    "trends": "Trends",
    "tune": "Tuning",
}


def result_class(kind: str) -> type[Result]:
    """Return the class of one of the kinds in TITLES."""
    module = import_module(f"offchart._results.{kind}")
    return next(each for each in Result.__subclasses__() if each.__module__ == module.__name__)


def summary_of(result: Result) -> Summary:
    """Return a result's findings and main tables."""
    summary: Summary = import_module(f"offchart._render.{result.kind}.summary").summary(result)
    return summary


def sections_of(result: Result) -> list[Section]:
    """Return the body of a result's report."""
    from altair.utils.schemapi import debug_mode

    # By default Altair validates every object as it is built, which takes seconds a report.
    with debug_mode(False):
        return list(import_module(f"offchart._render.{result.kind}.sections").sections(result))
