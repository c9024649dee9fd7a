"""Ids that were damaged on the way: why they match nothing, and whether that changes figures."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol
from unicodedata import normalize

import numpy as np

from offchart._base.errors import InputError
from offchart._base.notes import remark, warning
from offchart._base.reading import layout_option
from offchart._base.words import counted, sample
from offchart._data.tables.output import Coded

_LIST_MARK = re.compile(r"[\s,;|]+")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. \xa0\u202f]\d{3})+")
_NUMBER_FORMAT = "leading zeros or another number format"
_LEAST_ROW_NUMBERS = 10
# A spreadsheet shows a number of 12 digits or more like this, and saves what it shows.
_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+0?(1[1-9]|[2-9]\d)")
_KEPT_DIGITS = 15
_CUT_SHORT = (
    "a spreadsheet has cut long ids short, and their last digits are lost. Export the file again, "
    "or open its ids as text."
)
# With fewer ids at fault than both of these, the figures stand and a warning is enough.
_FEW_IDS, _SMALL_SHARE = 3, 0.01
# Names differ in letter case for reasons of their own, so it takes more of them.
_SMALL_SHARE_OF_NAMES = 0.05


class Known(Collection[str], Protocol):
    """Distinct ids."""

    @property
    def by_loose_form(self) -> dict[str, str]: ...


def loose_form(label: str) -> str:
    """Return an id without its letter case, Unicode form, width and number format."""
    if label.isascii() and label.isdecimal():
        return label.lstrip("0") or "0"
    if label.endswith(".0") and label[:-2].isdecimal():
        return loose_form(label[:-2])
    if _GROUPED.fullmatch(label):
        return re.sub(r"\D", "", label)
    return label.lower() if label.isascii() else normalize("NFKC", label).casefold()


def check_uncut(column: Coded, noun: str, place: str) -> list[str]:
    """Refuse ids such as `4.00638E+12`, or warn of a few. `place` is their file and column."""
    labels, codes, _ = column
    if not (cut := [at for at, label in enumerate(labels) if _is_cut(label)]):
        return []
    rows = np.count_nonzero(np.isin(codes, cut))
    text = f"{place} has an exponent for its {noun} in {counted(rows, 'row')}"
    if rows >= _SMALL_SHARE * len(codes):
        raise InputError(f"{text}, such as {sample(labels[cut], 1)}: {_CUT_SHORT}")
    return [warning(f"{text}: {_CUT_SHORT}")]


def _is_cut(label: str) -> bool:
    return "+" in label and bool(_EXPONENT.fullmatch(label))


def twin_notes(ids: Iterable[str], noun: str, name: str, *, quote: bool = True) -> list[str]:
    """Return notes on the ids of one input that are spelled nearly alike, and may be the same."""
    firsts: dict[str, str] = {}
    twins: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for label in ids:
        if (first := firsts.setdefault(loose_form(label), label)) != label:
            twins[_difference(first, label)].append((first, label))
    return [
        remark(
            f"{counted(len(found), f'pair of {noun} ids differs', f'pairs of {noun} ids differ')} "
            f"only in {cause}{f', such as {_shown(found[0], cause)}' * quote}. Each id counts on "
            "its own.",
            name,
        )
        for cause, found in twins.items()
        if cause != _NUMBER_FORMAT
    ]


def mismatch_causes(
    known: Known,
    other: Known,
    missing: Sequence[str],
    noun: str,
    names: tuple[str, str],
    *,
    quote: bool,
) -> tuple[list[str], bool]:
    """Return a sentence for each cause, and whether so many ids are damaged that figures change.

    Args:
        missing: Those of the other ids that are not known.
        quote: Whether to give examples.
    """
    kind, (ours, theirs) = noun if noun == "id" else f"{noun} id", names

    def such_as(text: str) -> str:
        return f", such as {text}" if quote else ""

    twins: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for label in missing:
        form = loose_form(label)
        if twin := form if form in known else known.by_loose_form.get(form):
            twins[_difference(label, twin)].append((label, twin))
    causes, grave = [], False
    for cause, pairs in twins.items():
        causes.append(
            f"{theirs} has {counted(len(pairs), kind)} that {ours} has too but for a difference in "
            f"{cause}{such_as(_shown(pairs[0], cause))}. Ids must be equal to match, so spell them "
            "alike."
        )
        # An input that has both spellings of an id means two things by them, but for ".0".
        lost = sum(twin not in other or label.endswith(".0") for label, twin in pairs)
        share = _SMALL_SHARE if cause == _NUMBER_FORMAT else _SMALL_SHARE_OF_NAMES
        grave |= lost >= max(_FEW_IDS, share * len(other))
    for name, ids in (theirs, missing), (ours, known):
        if cut := [label for label in ids if _is_cut(label)]:
            causes.append(
                f"{name} has {counted(len(cut), kind)} with an exponent"
                f"{such_as(sample(cut, 1))}: {_CUT_SHORT}"
            )
            # One such id stands for many, which the other input has in full.
            whole = missing if ids is known else [each for each in known if each not in other]
            long = sum(len(label) > 11 and label.isdecimal() for label in whole)
            grave |= long >= max(_FEW_IDS, _SMALL_SHARE * len(other))
    if cut := _zero_filled(missing, known):
        causes.append(
            f"{theirs} has {counted(len(cut), kind)} with zeros after the 15th digit"
            f"{such_as(sample(cut, 1))}: {_CUT_SHORT}"
        )
        grave |= len(cut) >= max(_FEW_IDS, _SMALL_SHARE * len(other))
    if lists := [label for label in missing if _is_list_of(label, known)]:
        causes.append(
            f"{theirs} has {counted(len(lists), kind)} made of several of {ours}"
            f"{such_as(sample(lists, 1))}. If its cells are lists, give {layout_option('lists')}."
        )
    if _are_row_numbers(other, missing, known):
        causes.append(
            f"The {kind}s of {theirs} lie between 0 and {max(map(int, other))} and those of {ours} "
            "do not, so they may be a model's internal ids. If so, map them back to the real ones."
        )
        grave |= len(missing) >= max(2 * _LEAST_ROW_NUMBERS, len(other) / 2)
    return causes, grave


def _zero_filled(missing: Sequence[str], known: Known) -> list[str]:
    """Return the ids that are a known one as a spreadsheet keeps it: 15 digits, then zeros."""
    found = [
        label
        for label in missing
        if len(label) > _KEPT_DIGITS and label.isdecimal() and not label[_KEPT_DIGITS:].strip("0")
    ]
    # Among ids that count up, a tenth of the new ones end in a zero.
    if 2 * len(found) <= len(missing):
        return []
    starts = {(label[:_KEPT_DIGITS], len(label)) for label in known}
    return [label for label in found if (label[:_KEPT_DIGITS], len(label)) in starts]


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


def _are_row_numbers(other: Known, missing: Sequence[str], known: Known) -> bool:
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
