"""Notes, shortened for a terminal. The report and the JSON keep them all."""

from collections.abc import Iterable, Sequence

from offchart._base.notes import as_note, of_kind
from offchart._base.words import counted


def brief_notes(notes: Sequence[str]) -> list[str]:
    """Say once what several subjects share, and only count the background notes."""
    background = of_kind(notes, "background")
    if len(background) < 2:
        return _merged(notes)
    more = counted(len(background), "more note")
    shown = _merged(note for note in notes if note not in background)
    return [*shown, f"The report and the JSON have {more} on the built-in models."]


def _merged(notes: Iterable[str]) -> list[str]:
    """Join notes that differ only in their subject, as "a and b: text"."""
    subjects: dict[str, list[str]] = {}
    for note in map(as_note, notes):
        if note.subject:
            subjects.setdefault(note.text, []).append(note.subject)
        else:
            subjects.setdefault(note, [])
    return [f"{' and '.join(names)}: {text}" if names else text for text, names in subjects.items()]
