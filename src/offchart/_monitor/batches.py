"""A batch of served rows as columns of numbers, and the numbers that stand for its texts."""

from collections import Counter, defaultdict
from itertools import count
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.words import sample
from offchart._kernels.served import hash_texts

# Some rows, by column. "item", "source" and "arm" are numbers from a `Numbering`, and "user",
# "event" and "request" are hashes: each is NONE where the row has none. "time" is Unix seconds or
# NaN, and "kind" is one of those below. The others are amounts: "slots", and each outcome.
Batch: TypeAlias = dict[str, NDArray[Any]]

NONE = -1
# A slot; a click that names its own arm, and so counts even if its slot is not found; and an
# outcome that counts only if it is.
SLOT, OWN_CLICK, OUTCOME = 0, 1, 2
MOST_ARMS = 20


class Numbering:
    """The numbers that stand for items and arms in all files. A new one gets the next number."""

    def __init__(self) -> None:
        self.items: dict[str, int] = defaultdict(count().__next__)
        self._arms: dict[str, int] = {}
        self._spellings: dict[int, Counter[str]] = defaultdict(Counter)

    def arm(self, name: str, rows: int = 1) -> int:
        """Return the number of an arm. Letter case makes no new one."""
        number = self._arms.setdefault(normalize("NFKC", name).casefold(), len(self._arms))
        self._spellings[number][name] += rows
        if number >= MOST_ARMS:
            raise InputError(
                f"The served log has over {MOST_ARMS} arms, such as {sample(self._arms)}. Choose "
                f"the column of arms with {option('arm_col')}, or give several files one name, as "
                "NAME=FILE, to read them as one arm."
            )
        return number

    def arm_name(self, number: int) -> str:
        """Return an arm's commonest spelling."""
        spellings = self._spellings[number]
        return max(spellings, key=lambda name: (spellings[name], name))


def hashed(texts: pa.Array) -> NDArray[np.int64]:
    """Return a hash of each text, which is the same in every file, or NONE for a null."""
    if texts.null_count == len(texts):
        return np.full(len(texts), NONE, np.int64)
    large = texts.cast(pa.large_string())
    _, starts, text = large.buffers()
    starts = np.frombuffer(starts, np.int64, len(large) + 1, 8 * large.offset)
    hashes = hash_texts(starts, np.frombuffer(text, np.uint8))
    return np.where(np.asarray(texts.is_valid()), hashes, NONE) if texts.null_count else hashes


def joint_hash(*columns: Any) -> NDArray[np.int64]:
    """Return one hash of several columns of whole numbers."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state = (state ^ np.asarray(column, np.int64).view(np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        state ^= state >> np.uint64(29)
    return (state >> np.uint64(1)).astype(np.int64)
