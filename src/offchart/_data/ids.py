"""Text ids and their positions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import md5
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.mismatch import loose_form, mismatch_causes
from offchart._data.tables.columns import Coded

if TYPE_CHECKING:
    import pyarrow as pa

_FLOAT_SPELLED = re.compile(r"-?\d+\.0")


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

    def find(self, other: "Ids") -> NDArray[np.int32]:
        """Return the position here of each of the other ids, or -1. `289.0` finds `289`."""
        if other is self:
            return np.arange(len(self), dtype=np.int32)
        wanted: Iterable[str] = other
        if other.float_spelled and not self.float_spelled:
            wanted = (label if label in self else label[:-2] for label in other)
        elif self.float_spelled and not other.float_spelled:
            wanted = (label if label in self else label + ".0" for label in other)
        position = self.positions.get
        return np.fromiter((position(label, -1) for label in wanted), np.int32, len(other))


def match(
    known: Ids, other: Ids, *, noun: str, names: tuple[str, str]
) -> tuple[NDArray[np.int32], list[str]]:
    """Find the ids of one input in another, and refuse inputs that share none.

    Args:
        noun: What the ids stand for, such as "user".
        names: The names of the inputs that `known` and `other` come from.

    Returns:
        The position in `known` of each of the other ids, or -1; and notes.
    """
    found = known.find(other)
    causes = (
        [] if (found >= 0).all() else mismatch_causes(known, other, other[found < 0], noun, names)
    )
    if not (found >= 0).any():
        raise InputError(
            f"{names[1]} and {names[0]} share no {noun}. {names[1]} has {sample(other)}; "
            f"{names[0]} has {sample(known)}. "
            + (
                " ".join(causes)
                or "Check that both use the same ids, and that the right columns were read."
            )
        )
    if known.float_spelled == other.float_spelled:
        return found, causes
    name = names[other.float_spelled]
    each = noun if noun == "id" else f"{noun} id"
    return found, [f'Every {each} in {name} ends in ".0". They were matched without it.', *causes]


def inverse(order: NDArray[np.integer[Any]]) -> NDArray[np.int32]:
    """Return the place of each position in an ordering."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places
