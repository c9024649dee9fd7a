"""Why the ids of one input are missing from another, where their spelling shows it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol
from unicodedata import normalize

from offchart._base.notes import remark
from offchart._base.reading import layout_option
from offchart._base.words import counted, sample

_LIST_MARK = re.compile(r"[\s,;|]+")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \xa0\u202f]\d{3})+")
_NUMBER_FORMAT = "leading zeros or thousands marks"
_LEAST_ROW_NUMBERS = 10


class Known(Collection[str], Protocol):
    """Distinct ids."""

    @property
    def by_loose_form(self) -> dict[str, str]: ...


def loose_form(label: str) -> str:
    """Return an id without its letter case, Unicode form, width and number format."""
    if label.isascii() and label.isdecimal():
        return label.lstrip("0") or "0"
    if _GROUPED.fullmatch(label):
        return re.sub(r"\D", "", label)
    return label.lower() if label.isascii() else normalize("NFKC", label).casefold()


def twin_notes(ids: Iterable[str], noun: str, name: str) -> list[str]:
    """Return notes on the ids of one input that are spelled nearly alike, and may be the same."""
    firsts: dict[str, str] = {}
    twins: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for label in ids:
        if (first := firsts.setdefault(loose_form(label), label)) != label:
            twins[_difference(first, label)].append((first, label))
    return [
        remark(
            f"{counted(len(found), f'pair of {noun} ids differs', f'pairs of {noun} ids differ')} "
            f"only in {cause}, such as {_shown(found[0], cause)}. Each id counts on its own.",
            name,
        )
        for cause, found in twins.items()
        if cause != _NUMBER_FORMAT
    ]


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
        f"{cause}, such as {_shown(pairs[0], cause)}. Ids must "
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
    is_number = loose_form(label).isdecimal()
    return _NUMBER_FORMAT if is_number else "letter case"


def _shown(pair: tuple[str, str], cause: str) -> str:
    """Quote two ids, and spell out the characters of those that would look the same."""
    texts = [ascii(label)[1:-1] for label in pair] if cause == "Unicode form" else pair
    return " and ".join(sample([text]) for text in texts)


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
