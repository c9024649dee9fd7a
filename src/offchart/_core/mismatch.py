"""Why the ids of one input are missing from another, where their spelling shows it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Protocol
from unicodedata import normalize

from offchart._base.reading import layout_option
from offchart._base.words import counted, sample

_LIST_MARK = re.compile(r"[\s,;|]+")
_LEAST_ROW_NUMBERS = 10


class Known(Collection[str], Protocol):
    """Distinct ids."""

    @property
    def by_loose_form(self) -> dict[str, str]: ...


def loose_form(label: str) -> str:
    """Return an id without its letter case, Unicode form, width and leading zeros."""
    if label.isascii():
        return label.lstrip("0") or "0" if label.isdecimal() else label.lower()
    return normalize("NFKC", label).casefold()


def mismatch_causes(
    known: Known, other: Sequence[str], missing: Sequence[str], noun: str, names: tuple[str, str]
) -> list[str]:
    """Return a sentence for each cause. `missing` are those of the other ids that are not known."""
    kind, (ours, theirs) = noun if noun == "id" else f"{noun} id", names
    twins: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for label in missing:
        form = loose_form(label)
        if twin := form if form in known else known.by_loose_form.get(form):
            twins[_difference(label, twin)].append((label, twin))
    causes = [
        f"{theirs} has {counted(len(pairs), kind)} that {ours} has too but for a difference in "
        f"{cause}, such as {_shown(pairs[0][0], cause)} and {_shown(pairs[0][1], cause)}. Ids must "
        "be equal to match, so spell them alike."
        for cause, pairs in twins.items()
    ]
    if lists := [label for label in missing if _is_list_of(label, known)]:
        causes.append(
            f"{theirs} has {counted(len(lists), kind)} made of several of {ours}, such as "
            f"{sample(lists, 1)}. If its cells are lists, give {layout_option('lists')}."
        )
    if _are_row_numbers(other, missing, known):
        causes.append(
            f"The {kind}s of {theirs} lie between 0 and {max(map(int, other))} and those of {ours} "
            "do not, so they may be a model's internal ids. If so, map them back to the real ones."
        )
    return causes


def _difference(label: str, twin: str) -> str:
    if normalize("NFC", label) == normalize("NFC", twin):
        return "Unicode form"
    if normalize("NFKC", label) == normalize("NFKC", twin):
        return "width"
    return "leading zeros" if label.isdecimal() else "letter case"


def _shown(label: str, cause: str) -> str:
    """Spell out the characters of ids that would look the same."""
    return sample([ascii(label)[1:-1] if cause == "Unicode form" else label])


def _is_list_of(label: str, known: Known) -> bool:
    return not label.isalnum() and all(part in known for part in _LIST_MARK.split(label))


def _are_row_numbers(other: Sequence[str], missing: Sequence[str], known: Known) -> bool:
    """Whether ids could be positions among the known ones, and miss too often to be real."""
    many = len(other) >= _LEAST_ROW_NUMBERS and 5 * len(missing) >= len(other)
    if not ("0" in missing or many):
        return False
    return all(
        label.isdecimal()
        and len(label) < 19
        and str(int(label)) == label
        and int(label) < len(known)
        for label in other
    )
