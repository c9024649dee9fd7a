"""Find the code that shows a result whose class does not import it itself."""

from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from offchart._report.document import Figure, Section, Summary

if TYPE_CHECKING:
    from offchart._report.result import Result


def summary_beside(result: "Result") -> Summary:
    module = _beside(result, "summary")
    summary: Summary = module.summary(result)
    if summary.title:
        return summary
    return replace(
        summary, title=module.title(result) if hasattr(module, "title") else module.TITLE
    )


def sections_beside(result: "Result") -> list[Section]:
    return list(_beside(result, "sections").sections(result))


def summary_of(result: "Result") -> Summary:
    return result.summary()


def sections_of(result: "Result") -> list[Section]:
    from offchart._report.figures import sections_of

    return sections_of(result)


def figures_of(result: "Result") -> list[Figure]:
    from offchart._report.figures import figures_of

    return figures_of(result)


def _beside(result: "Result", module: str) -> ModuleType:
    feature = type(result).__module__.rpartition(".")[0]
    return import_module(f"{feature}.{module}")
