"""Leave out robots and ubiquitous items: those with more distinct pairs than a cap."""

import numpy as np
from numpy.typing import NDArray

from offchart._base.reading import Reading
from offchart._base.words import counted, sample
from offchart._data.tables.columns import Coded


def apply_caps(users: Coded, items: Coded, flags: Reading, keep: NDArray[np.bool_]) -> list[str]:
    """Take the rows of users and items that are over their cap out of `keep`, and return notes.

    Both sides are counted before either is left out.
    """
    sides = [
        (users, items, flags.max_user_items, "user", "item"),
        (items, users, flags.max_item_users, "item", "user"),
    ]
    notes, skipped = [], []
    for own, other, cap, noun, other_noun in sides:
        if cap is not None and len(over := _over_cap(own, other, cap, keep)):
            skipped.append(keep & np.isin(own.codes, over))
            notes.append(
                f"skipped {counted(np.count_nonzero(skipped[-1]), 'row')} of "
                f"{counted(len(over), noun)} with more than {counted(cap, other_noun)}: "
                f"{sample(sorted(map(str, own.labels[over])))}."
            )
    for rows in skipped:
        keep &= ~rows
    return notes


def _over_cap(own: Coded, other: Coded, cap: int, keep: NDArray[np.bool_]) -> NDArray[np.intp]:
    # Only those with more rows than the cap can have more distinct pairs, so few rows are sorted.
    suspects = np.flatnonzero(np.bincount(own.codes[keep]) > cap)
    rows = keep & np.isin(own.codes, suspects)
    pairs = np.unique(own.codes[rows].astype(np.int64) * len(other.labels) + other.codes[rows])
    return np.flatnonzero(np.bincount(pairs // len(other.labels)) > cap)
