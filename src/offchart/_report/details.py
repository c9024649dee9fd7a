"""A result's full tables: a row for every item, group and user.

They are arrays in memory, and never go into the JSON. The page's look-up and a notebook's frames
are both made from them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from offchart._base.words import free_name
from offchart._data.ids import Ids
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import entry_places, entry_rows
from offchart._data.tables.output import Coded, Columns

if TYPE_CHECKING:
    from offchart._data.inputs.items import ItemTable

MOST_NEIGHBORS = 10


@dataclass(frozen=True, eq=False)
class Field:
    """One column of a listing.

    Attributes:
        key: Its name in a frame. `heading` is its name on the page.
        values: One for each row: numbers, with NaN for undefined, or `Coded` text.
        format: How the page writes a number: 1,235 or 31.4% or 0.314.
        searched: Whether the page's search looks in this text, as it does in ids and names.
    """

    key: str
    heading: str
    values: NDArray[Any] | Coded
    format: Literal["count", "share", "number"] = "count"
    meaning: str = ""
    searched: bool = False


@dataclass(frozen=True, eq=False)
class ItemLists:
    """A short list of items for some rows of a listing: items' neighbours, or users' lists.

    Attributes:
        rows: Shape (lists,). The row of the listing that each list belongs to.
        items: Shape (lists, length). Rows of the items' listing, best first. `NO_ITEM` pads a
            short list, and `UNKNOWN_ITEM` stands for an item that is not in that listing.
    """

    heading: str
    rows: NDArray[Any]
    items: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Listing:
    """A table with one row for each id.

    Attributes:
        noun: What a row is, such as "item" or "artist". It heads the column of ids.
        names: A name for each id, where there are names.
        deferred_lists: Makes more lists, which take work that only a page needs.
    """

    noun: str
    ids: Ids
    fields: Sequence[Field]
    names: Sequence[str] | None = None
    lists: Sequence[ItemLists] = ()
    deferred_lists: Callable[[], ItemLists] | None = None

    def columns(self) -> Columns:
        """Return the ids, the names and the fields as a table."""
        columns: Columns = {self.noun: self.ids.column(np.arange(len(self.ids)))}
        if self.names is not None:
            columns["name"] = list(self.names)
        for field in self.fields:
            columns[free_name(field.key, columns)] = field.values
        return columns


@dataclass(frozen=True, eq=False)
class Details:
    """The listings of one result. Of the users, a page holds only those who have `lists`.

    Attributes:
        item_table: The user's table of items, so that the page also finds those that the log lacks.
    """

    items: Listing | None = None
    groups: Listing | None = None
    users: Listing | None = None
    item_table: "ItemTable | None" = None

    def without_users(self) -> "Details":
        """Return the listings of items and groups alone."""
        return replace(self, users=None)

    def listings(self) -> dict[str, Listing]:
        """Return the listings that there are, by name."""
        listings = {"items": self.items, "groups": self.groups, "users": self.users}
        return {name: listing for name, listing in listings.items() if listing}


def neighbor_lists(heading: str, graph: Neighbors, ids: Ids) -> ItemLists:
    """Return the first few neighbours in a graph of each of the items that have these ids."""
    from offchart._evaluate.outcome import NO_ITEM  # which loads the compiler, unlike a result

    links = links_of(graph.top(MOST_NEIGHBORS))
    rows = ids.find(graph.ids)
    items = np.full((len(rows), np.diff(links.starts).max(initial=0)), NO_ITEM, np.int32)
    items[entry_rows(links.starts), entry_places(links.starts)] = rows[links.targets]
    return ItemLists(heading, rows[rows >= 0], items[rows >= 0])
