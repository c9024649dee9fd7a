"""Top-N lists with their text ids."""

from dataclasses import dataclass, field

import numpy as np

from offchart._base.reading import Source
from offchart._data.ids import Ids
from offchart._data.tables.output import Columns, Tabular
from offchart._fixes.candidates import Top


@dataclass(frozen=True, eq=False, repr=False)
class Lists(Tabular):
    """Each user's recommendations. As a table it is `user,item,rank,score`, with rank from 1.

    Attributes:
        notes: What was assumed, skipped or left short.
        sources: The files that they were made from, by their role.
    """

    _user_ids: Ids
    _item_ids: Ids
    _top: Top
    notes: tuple[str, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Lists({len(self._user_ids):,} users, top {self.n:,})"

    @property
    def n(self) -> int:
        """The length of a full list."""
        return int(self._top.items.shape[1])

    def _columns(self) -> Columns:
        listed = self._top.items >= 0
        users, places = (np.arange(size, dtype=np.int32) for size in listed.shape)
        return {
            "user": self._user_ids.column(np.broadcast_to(users[:, None], listed.shape)[listed]),
            "item": self._item_ids.column(self._top.items[listed]),
            "rank": np.broadcast_to(places + 1, listed.shape)[listed],
            "score": self._top.scores[listed],
        }


def union(first: Ids, *others: Ids) -> Ids:
    """Return some ids, followed by those of others that they lack."""
    for other in others:
        if len(new := other.labels[first.find(other) < 0]):
            # Ids match `289.0` with `289` only while all are spelled alike.
            if first.float_spelled and not other.float_spelled:
                first = Ids(label[:-2] for label in first)
            elif other.float_spelled and not first.float_spelled:
                new = np.array([label[:-2] for label in new], object)
            first = Ids(np.r_[first.labels, new], first.original_type)
    return first
