"""Text ids and their positions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import md5
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.mismatch import loose_form, mismatch_causes
from offchart._data.tables.output import Coded

if TYPE_CHECKING:
    import pyarrow as pa

_FLOAT_SPELLED = re.compile(r"-?\d+\.0")
_LEAST_PADDED = 3


class Ids(Sequence[str]):
    """Distinct text ids in a fixed order. Everywhere else, an id is its position here.

    Attributes:
        original_type: The Arrow type of number that the ids came in, or None if they came as text.
    """

    def __init__(
        self, labels: Iterable[object], original_type: "pa.DataType | None" = None
    ) -> None:
        self.original_type = original_type
        self.labels: NDArray[np.object_] = np.fromiter(map(str, labels), object)
        self.labels.flags.writeable = False

    @classmethod
    def sort(cls, labels: Iterable[object]) -> tuple["Ids", NDArray[np.int32]]:
        """Put distinct labels in the standard order: numbers by size, then text by code point.

        Returns:
            The ids, and the position that each label went to.
        """
        texts = [str(label) for label in labels]
        by_text = np.array(sorted(range(len(texts)), key=texts.__getitem__), np.intp)
        digits = np.array([len(text) if text.isdecimal() else np.inf for text in texts])
        order = by_text[np.argsort(digits[by_text], kind="stable")]
        return cls(texts[at] for at in order.tolist()), inverse(order)

    @classmethod
    def encode(cls, labels: Iterable[object]) -> tuple["Ids", NDArray[np.int32]]:
        """Return the distinct labels in the standard order, and the position of every label."""
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(str(label), len(seen)) for label in labels), np.intp)
        ids, positions = cls.sort(seen)
        return ids, positions[codes]

    def __len__(self) -> int:
        return len(self.labels)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice | NDArray[Any]) -> "Ids": ...
    def __getitem__(self, at: Any) -> "str | Ids":
        found = self.labels[at]
        return found if isinstance(found, str) else Ids(found, self.original_type)

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self.positions

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Sequence) and list(self) == list(other))

    def __repr__(self) -> str:
        return f"Ids({sample(self)}{', ...' * (len(self) > 3)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.labels.tolist(), self.original_type)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each id."""
        return dict(zip(self, range(len(self)), strict=True))

    @cached_property
    def float_spelled(self) -> bool:
        """Whether every id is a whole number that passed through a float, as `289.0` did."""
        return len(self) > 0 and all(map(_FLOAT_SPELLED.fullmatch, self))

    @cached_property
    def by_loose_form(self) -> dict[str, str]:
        """Each id that is not in its loose form, such as `Abba` or `007`, by that form."""
        return {form: label for label in self if (form := loose_form(label)) != label}

    @cached_property
    def tie_rank(self) -> NDArray[np.int32]:
        """Each id's place in a tie, lowest first: the order of the MD5 of its text.

        A hash favours neither early rows nor popular items, and every SQL engine has this one.
        """
        digests = [md5(label.encode(), usedforsecurity=False).digest() for label in self]
        return inverse(np.argsort(np.array(digests, "S16")))

    def column(self, positions: NDArray[Any]) -> Coded:
        """Return the ids at some positions as a column of a table."""
        return Coded(self.labels, positions, self.original_type)

    @cached_property
    def by_number(self) -> dict[str, str]:
        """The ids that a trip through numbers would respell, by what it would leave of them.

        They end in ".0", or have leading zeros where all numbers are padded to one width.
        """
        odd = [label for label in self if label[:1] == "0" or label.endswith(".0")]
        forms = {label[:-2]: label for label in odd if _FLOAT_SPELLED.fullmatch(label)}
        padded = [label for label in odd if label.isdecimal() and label != "0"]
        widths = {len(label) for label in self if label.isdecimal()} if padded else ()
        if len(padded) >= _LEAST_PADDED and len(widths) == 1:
            forms |= {loose_form(label): label for label in padded}
        return forms

    def find(self, other: "Ids") -> NDArray[np.int32]:
        """Return the position here of each of the other ids, or -1.

        `289.0` finds `289`, and `7` finds `007`, unless either side has both.
        """
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        position = self.positions.get
        found = np.fromiter((position(label, -1) for label in other), np.int32, len(other))
        if found.min(initial=0) >= 0 or not (self.by_number or other.by_number):
            return found
        numbers = {label: number for number, label in other.by_number.items()}
        for at in np.flatnonzero(found < 0).tolist():
            number = numbers.get(label := other.labels[at], label)
            twin = number if number in self else self.by_number.get(number)
            if twin is not None and twin not in other and (number == label or number not in other):
                found[at] = position(twin, -1)
        return found


def match(
    known: Ids, other: Ids, *, noun: str, names: tuple[str, str]
) -> tuple[NDArray[np.int32], list[str]]:
    """Find the ids of one input in another. Refuse inputs that share none, or are damaged.

    Args:
        noun: What the ids stand for, such as "user". Notes quote only items, nodes and tracks.
        names: The names of the inputs that `known` and `other` come from.

    Returns:
        The position in `known` of each of the other ids, or -1; and notes.
    """
    found, kind = known.find(other), noun if noun == "id" else f"{noun} id"
    missing = other[found < 0]

    def explain(*, quote: bool) -> tuple[list[str], bool]:
        if not missing:
            return [], False
        return mismatch_causes(known, other, missing, noun, names, quote=quote)

    if len(missing) == len(other):
        advice = "Check that both use the same ids, and that the right columns were read."
        raise InputError(
            f"{names[1]} and {names[0]} share no {noun}. {names[1]} has {sample(other)}; "
            f"{names[0]} has {sample(known)}. {' '.join(explain(quote=True)[0]) or advice}"
        )
    causes, grave = explain(quote=noun in ("item", "node", "track"))
    if grave:
        raise InputError(" ".join(explain(quote=True)[0]))
    notes = [*map(warning, causes)]
    if known.float_spelled != other.float_spelled:
        name = names[other.float_spelled]
        notes.append(f'Every {kind} in {name} ends in ".0". They were matched without it.')
    elif respelled := np.count_nonzero(known.labels[found[found >= 0]] != other.labels[found >= 0]):
        notes.append(
            f"{counted(respelled, kind)} of {names[1]} matched {names[0]} but for leading zeros "
            'or ".0".'
        )
    return found, notes


def inverse(order: NDArray[np.integer[Any]]) -> NDArray[np.int32]:
    """Return the place of each position in an ordering."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def id_text(value: object) -> str | None:
    """Return an id as a table spells it, though it came as bytes or through a float, or None."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return str(int(number)) if number.is_integer() else None if number != number else str(value)
    # The second is what pandas has for a missing value.
    return None if value is None or type(value).__name__ == "NAType" else str(value)
