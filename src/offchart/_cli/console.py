"""Notes, errors and progress bars, all on stderr."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console

from offchart._base.notes import distinct, is_warning, logger, tracker
from offchart._base.words import printable

T = TypeVar("T")

_QUIET_SECONDS = 0.5
_drawing = threading.Lock()
_verbose = ContextVar("verbose", default=False)
_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Print news of the work, such as the path of a file that was written."""
    _stderr.print(printable(message))


def show_notes(notes: Iterable[str]) -> None:
    """Print the warnings, and under --verbose the bookkeeping too."""
    for note in distinct(notes):
        if is_warning(note):
            _stderr.print(printable(note), style="yellow")
        elif _verbose.get():
            _stderr.print(printable(f"Note: {note}"), style="dim")


def fail(message: str) -> None:
    """Print an error."""
    _stderr.print(printable(f"Error: {message}"), style="red")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _show_bar(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Draw the bar of the outermost work alone. Its steps may have bars of their own."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    if not _drawing.acquire(blocking=False):
        yield from steps
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=_stderr, transient=True, redirect_stdout=False)
    bar = progress.add_task(printable(label), total=total)
    started = time.monotonic()
    try:
        for each in steps:
            progress.advance(bar)
            if time.monotonic() - started > _QUIET_SECONDS:
                progress.start()
            yield each
    finally:
        _drawing.release()
        progress.live.stop()


@contextmanager
def watching(*, verbose: bool = False) -> Iterator[None]:
    """Show the library's news, and in a terminal its progress."""
    handler, level = _Handler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    token = tracker.set(_show_bar if _stderr.is_terminal else None)
    detail = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(detail)
        tracker.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(level)
