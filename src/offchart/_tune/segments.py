"""The kinds of user whose cost is shown apart."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._data.arguments import ColumnName
from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import activity
from offchart._evaluate.judge import Judge
from offchart._evaluate.tastes import Tastes

TASTE, HISTORY = "taste", "history"
MOST_SEGMENTS = 200


class SegmentUsers(NamedTuple):
    """The judged users of one segment. `by` is what the users were divided by."""

    by: str
    name: str
    users: NDArray[np.bool_]


def segments_of(
    judge: Judge, table: ItemTable | None, column: ColumnName | None
) -> list[SegmentUsers]:
    """Divide the judged users by taste, by length of history, and by a column of their own."""
    found = [SegmentUsers(TASTE, *each) for each in Tastes(judge).members(judge).items()]
    found += _by_history(judge)
    if table and column is not None:
        found += _by_column(judge.user_ids, table, column)
    return [each for each in found if each.users.any()]


def _by_history(judge: Judge) -> list[SegmentUsers]:
    """Light users are the fifth with the fewest items, and heavy ones the fifth with the most."""
    known = judge.train_rows >= 0
    lengths = activity(judge.train)[judge.train_rows]
    low, high = np.quantile(lengths[known], [0.2, 0.8]) if known.any() else (0, 0)
    light = (lengths <= low) & (low < high)
    kinds = {"light": light, "medium": ~light & (lengths <= high), "heavy": lengths > high}
    return [SegmentUsers(HISTORY, name, members & known) for name, members in kinds.items()] + [
        SegmentUsers(HISTORY, "new", ~known)
    ]


def _by_column(users: Ids, table: ItemTable, column: ColumnName) -> list[SegmentUsers]:
    by = f"column {column}" if str(column).isdecimal() else str(column)
    names, codes = Ids.encode(cell or "(empty)" for cell in table.column_for(column, users))
    if len(names) > MOST_SEGMENTS:
        raise InputError(
            f'"{by}" has {len(names):,} different values, and {option("segment")} takes at most '
            f"{MOST_SEGMENTS}. Choose a coarser column, such as a country or a plan."
        )
    return [SegmentUsers(by, name, codes == at) for at, name in enumerate(names)]
