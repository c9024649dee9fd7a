"""Notes, errors and progress bars, all on stderr."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from offchart._base.notes import is_warning
from offchart._base.progress import logger, tracker
from offchart._base.words import printable

T = TypeVar("T")

_QUIET_SECONDS = 0.5
_drawing = threading.Lock()
_stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Print news of the work, such as the path of a file that was written."""
    _stderr.print(printable(message))


def show_notes(notes: Iterable[str]) -> None:
    """Print what was assumed or skipped."""
    for note in notes:
        _stderr.print(printable(note if is_warning(note) else f"Note: {note}"), style="dim")


def fail(message: str) -> None:
    """Print an error."""
    _stderr.print(printable(f"Error: {message}"), style="red")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _show_bar(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Draw the bar of the outermost work alone. Its steps may have bars of their own."""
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
def watching() -> Iterator[None]:
    """Show the library's news, and in a terminal its progress."""
    handler, level = _Handler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    token = tracker.set(_show_bar if _stderr.is_terminal else None)
    try:
        yield
    finally:
        tracker.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(level)
