"""A log with its test set and its tables, read once at the door of a public function."""

from dataclasses import dataclass

from offchart._base.notes import distinct
from offchart._base.reading import Reading, Source, for_side_table
from offchart._data.arguments import LogLike, TableLike
from offchart._data.inputs.api import read_interactions, read_split
from offchart._data.inputs.items import ItemTable, read_items
from offchart._data.interactions import Interactions


@dataclass(frozen=True)
class Data:
    """What a public function was given to learn from and to judge on.

    Attributes:
        items: The table of items, such as their names and artists. `users` is that of users.
        reading: How the log was read. `for_export` and `for_side_table` give what others share.
        notes: What was assumed or skipped in reading all of these.
    """

    log: Interactions
    test: Interactions | None
    items: ItemTable | None
    users: ItemTable | None
    reading: Reading
    notes: tuple[str, ...]

    @property
    def sources(self) -> dict[str, Source]:
        """The inputs by their role, as provenance lists them."""
        inputs = {"log": self.log, "test": self.test, "items": self.items, "users": self.users}
        return {role: each.source for role, each in inputs.items() if each is not None}


def read_data(
    log: LogLike,
    *,
    test: LogLike | None = None,
    items: TableLike | None = None,
    users: TableLike | None = None,
    reading: Reading | None = None,
) -> Data:
    """Read whatever is not read yet. `reading` is for the log and the test set."""
    reading, held_out = reading or Reading(), None
    if test is None:
        log = read_interactions(log, reading=reading)
    else:
        log, held_out = read_split(log, test, reading=reading)
    item_table, user_table = (
        None if each is None else read_items(each, for_side_table(reading))
        for each in (items, users)
    )
    notes = [*log.notes, *(held_out.notes if held_out else ())]
    judged = held_out or log
    for table, ids, whose in (item_table, log.item_ids, log), (user_table, judged.user_ids, judged):
        if table is not None:
            remarks = table.check(ids, whose.source.name)
            notes += [*table.notes, *remarks]
    return Data(log, held_out, item_table, user_table, reading, distinct(notes))
