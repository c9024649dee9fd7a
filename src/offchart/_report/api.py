"""Reports of results."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from offchart._base.errors import InputError
from offchart._base.files import PathLike, atomic
from offchart._report.result import Result

HTML_SUFFIXES = ".html", ".htm"


@dataclass(frozen=True, repr=False)
class Report:
    """Results as one offline HTML page. `report` makes one, and a notebook shows it inline."""

    _results: tuple[Result, ...]
    _users: bool = False

    def __repr__(self) -> str:
        return f"Report({', '.join(result.kind for result in self._results)})"

    def write(self, path: PathLike) -> None:
        """Write the page to an `.html` file."""
        if Path(path).suffix.lower() not in HTML_SUFFIXES:
            raise InputError(f"Cannot write a report to {path}. Give it a name that ends in .html.")
        with atomic(path) as draft:
            draft.write_text(self._page(), encoding="utf-8", errors="backslashreplace")

    def write_charts(self, folder: PathLike) -> list[Path]:
        """Write each chart to a folder as SVG and PNG, and return the paths."""
        from offchart._report.figures import figures_of, write_figures

        figures = [figure for result in self._results for figure in figures_of(result)]
        return write_figures(figures, Path(folder))

    def _page(self) -> str:
        from offchart._report.html import page

        return page(self._results, users=self._users)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's. In a frame, a
        # link to a section would lead to the notebook's address unless the base says otherwise.
        page = self._page().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            '<iframe title="offchart report" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{escape(page)}" style="width: 100%; height: 46rem; border: 0"></iframe>'
        )


def report(*results: Result, users: bool = False) -> Report:
    """Make one offline HTML page of one or more results.

    Args:
        results: What `audit`, `tune` or another function returned. Each gets a chapter.
        users: Whether the page may hold users' ids, and a sample of their lists.

    Returns:
        The report, which `write` saves and a notebook shows inline.

    Example:
        >>> oc.report(oc.tail("plays.csv")).write("tail.html")
    """
    if not results or not all(isinstance(result, Result) for result in results):
        given = ", ".join(type(result).__name__ for result in results) or "nothing"
        raise InputError(
            f"report takes one or more results, as audit or tune returns them, and got {given}."
        )
    return Report(tuple(each if users else each.without_users() for each in results), users)
