"""Notes: what was assumed, skipped or left undefined.

Code asks a note for its kind and its subject, and never searches its words. A note is also a `str`,
the sentence that users read, because `notes` holds strings in Python and in the JSON.
"""

from collections.abc import Iterable
from typing import Literal, Self

# A "background" note is about something that the product chose to run, and the user did not name.
Kind = Literal["remark", "background", "unread times", "leak"]

_OPENINGS = {"unread times": "Times were left out. "}


class Note(str):
    """A note with its kind, and its subject: the file, model or network that it is about."""

    text: str
    subject: str
    kind: Kind

    def __new__(cls, text: str, subject: str = "", kind: Kind = "remark") -> Self:
        opening = f"{subject}: " if subject else _OPENINGS.get(kind, "")
        note = super().__new__(cls, opening + text)
        note.text, note.subject, note.kind = text, subject, kind
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, Kind]]:
        return type(self), (self.text, self.subject, self.kind)


def as_note(note: str) -> Note:
    """Return a note as it is, and a bare sentence as a remark with no subject."""
    return note if isinstance(note, Note) else Note(note)


def of_kind(notes: Iterable[str], kind: Kind) -> list[Note]:
    """Return the notes of one kind."""
    return [note for note in map(as_note, notes) if note.kind == kind]


def as_background(notes: Iterable[str]) -> list[Note]:
    """Mark notes as background, which the terminal counts and does not print."""
    return [Note(note.text, note.subject, "background") for note in map(as_note, notes)]


def distinct(*notes: Iterable[str]) -> tuple[Note, ...]:
    """Join lists of notes, keeping the first of any that repeat."""
    return tuple(dict.fromkeys(as_note(note) for some in notes for note in some))
