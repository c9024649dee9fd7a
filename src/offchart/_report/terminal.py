"""A summary as terminal text."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from offchart._base.words import printable
from offchart._report.document import Table
from offchart._report.first_screen import FirstScreen

_ROOMY = 90
_UNLIMITED = 10_000


def print_line(text: str) -> None:
    """Print one line on stdout."""
    _console().print(printable(text), soft_wrap=True)


def print_summary(screen: FirstScreen) -> None:
    """Print the verdict, findings and tables on stdout. Warnings go to stderr with the notes."""
    console = _console()
    for place, finding in enumerate(_lines(screen)):
        style = None if place else "bold"
        console.print(printable(finding), style=style, soft_wrap=not console.is_terminal)
    if not console.is_terminal:
        console.size = _UNLIMITED, _UNLIMITED  # a pipe gets each row on one line
    for table in screen.summary.tables:
        console.print()
        console.print(printable(table.title), style="bold")
        console.print(_grid(table, padding=int(console.width >= _ROOMY)))
    console.print()


def _lines(screen: FirstScreen) -> list[str]:
    assessments = [f"{each.subject}: {each.text}" for each in screen.assessments]
    answers = [f"{question}: {answer}" for question, answer in screen.answers]
    gap = [""] if answers and screen.findings else []
    return [screen.headline, *screen.failures, *assessments, *answers, *gap, *screen.findings]


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _grid(table: Table, padding: int) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, padding))
    for column in table.columns:
        grid.add_column(
            printable(column.heading),
            justify="right" if column.numeric else "left",
            overflow="fold",
        )
    for row in table.rows:
        grid.add_row(*map(printable, row))
    return grid
