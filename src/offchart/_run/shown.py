"""A log of what users were really shown."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.reading import Reading, Source, for_export
from offchart._data.arguments import TableLike
from offchart._data.ids import Ids
from offchart._data.inputs.columns import ColumnRoles, headings_in, read_table
from offchart._data.inputs.headings import LISTED, TIME, USER, Role
from offchart._data.inputs.shapes.rows import EXPORT, as_rows

_TIME = Role("time", (*TIME.tiers, "servedat shownat impressiontime day"), TIME.endings)


class ShownLog(NamedTuple):
    """Rows of a user and an item, as positions in their ids, with Unix seconds if it has times."""

    user_ids: Ids
    item_ids: Ids
    users: NDArray[np.int32]
    items: NDArray[np.int32]
    times: NDArray[np.float64] | None
    source: Source

    def between(self, start: float, end: float) -> "ShownLog":
        """Return the rows of a period. One with no time is taken to be of it."""
        if self.times is None:
            return self
        kept = ~((self.times < start) | (self.times >= end))
        return self._replace(users=self.users[kept], items=self.items[kept], times=None)


def read_shown(source: TableLike, reading: Reading) -> ShownLog:
    """Read a table with a row for each slot. Its other columns, such as clicks, play no part."""
    own = for_export(reading)
    given = {"user": own.user_col, "item": own.item_col}
    headings = headings_in(given.values())
    table = as_rows(read_table(source, own, name="the served log", headings=headings), own, EXPORT)
    roles = ColumnRoles(table, 'Head the right one "{role}".')
    roles.give(**{role: each for role, each in given.items() if each in table.names})
    roles.by_heading(USER, LISTED, _TIME)
    if not {"user", "item"} <= set(roles.taken):
        raise InputError(
            f"{table.name} has {table.headings()}, and {option('served')} needs to know who was "
            'shown what. Head those columns "user" and "item".'
        )
    user, item, time = roles.taken["user"], roles.taken["item"], roles.taken.get("time")
    table.load([(user, "text"), (item, "text"), (time, "times")])
    users, items = table.text(user), table.text(item)
    kept = (users.codes >= 0) & (items.codes >= 0)
    times = None if time is None else table.times(time, advice="")[kept]
    ids = Ids(users.labels), Ids(items.labels)
    return ShownLog(*ids, users.codes[kept], items.codes[kept], times, table.source)
