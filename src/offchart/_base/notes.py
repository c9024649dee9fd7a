"""Notes: sentences on what was assumed, skipped or left undefined.

What could change a headline figure, a verdict or a served list is never a note: the code does the
right thing, or raises. That leaves two kinds. A warning is worth knowing though the result stands,
so a command prints it and a report shows it on its first screen. Any other note is bookkeeping,
which the result keeps and `--verbose` prints.

Notes are plain text, in Python as in the JSON, and a warning is one that starts with "Warning: ".
"""

from collections.abc import Iterable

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
