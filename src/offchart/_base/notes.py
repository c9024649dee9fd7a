"""What the library says as it works: notes, and news of long work.

A note is a sentence on what was assumed, skipped or left undefined.

What could change a headline figure, a verdict or a served list is never a note: the code does the
right thing, or raises. That leaves two kinds. A warning is worth knowing though the result stands,
so a command prints it and a report shows it on its first screen. Any other note is bookkeeping,
which the result keeps and `--verbose` prints.

Notes are plain text, in Python as in the JSON, and a warning is one that starts with "Warning: ".

News of long work is only logged. The command line listens, and shows it.
"""

import logging
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

_WARNING = "Warning: "


def remark(text: str, subject: str = "") -> str:
    """Return a note about a file, a model or a network. A warning stays one."""
    if is_warning(text):
        return warning(text, subject)
    return f"{subject}: {text}" if subject else text


def warning(text: str, subject: str = "") -> str:
    """Return a note that the user should see without asking."""
    return _WARNING + remark(text_of(text), subject)


def is_warning(note: str) -> bool:
    """Return whether a note is a warning."""
    return note.startswith(_WARNING)


def text_of(note: str) -> str:
    """Return a note's sentence alone, which as a note is bookkeeping."""
    return note.removeprefix(_WARNING)


def distinct(*notes: Iterable[str]) -> tuple[str, ...]:
    """Join lists of notes, keeping the first of any that repeat."""
    return tuple(dict.fromkeys(note for some in notes for note in some))


T = TypeVar("T")

logger = logging.getLogger("offchart")


class Tracker(Protocol):
    """Something that passes steps on and shows how many are done."""

    def __call__(self, steps: Iterable[T], label: str, total: int) -> Iterator[T]: ...


tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(steps: Iterable[T], label: str | None, total: int) -> Iterator[T]:
    """Pass the steps on, under a progress bar if they have a label and someone is watching."""
    show = tracker.get()
    return show(steps, label, total) if show and label else iter(steps)
