"""A result's notes, shortened for a terminal. The report and the JSON keep them all."""

from collections.abc import Iterable

from offchart._base.words import counted
from offchart._measure.audit.result import Audit
from offchart._report.result import Result


def brief_notes(result: Result) -> list[str]:
    """Say once what several subjects share, and only count the notes on an audit's own networks."""
    asides = _asides(result) if isinstance(result, Audit) else ()
    kept = [note for note in result.notes if not note.startswith(asides)]
    if (left := len(result.notes) - len(kept)) < 2:
        return _merged(result.notes)
    pointer = f"The report and the JSON have {counted(left, 'more note')} on the built-in models."
    return [*_merged(kept), pointer]


def _asides(audit: Audit) -> tuple[str, ...]:
    """Return the openings of notes on what the audit chose to run, and the user did not name."""
    networks = [f"Network {each.name}: " for each in audit.networks if not audit._was_given(each)]
    if audit.focus == audit.recommenders[0].name:
        return tuple(networks)
    # Only the default models open with one that is not the first.
    models = [each.name for each in audit.recommenders] + ["Inverted user kNN", "Inverted item kNN"]
    return *networks, *(f"{name}: " for name in models)


def _merged(notes: Iterable[str]) -> list[str]:
    """Join "a: text" and "b: text" as "a and b: text"."""
    subjects: dict[str, list[str]] = {}
    for note in notes:
        subject, _, text = note.partition(": ")
        subjects.setdefault(text or note, []).extend([subject] if text else [])
    return [f"{' and '.join(names)}: {text}" if names else text for text, names in subjects.items()]
