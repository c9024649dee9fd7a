"""What a study's arms are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from offchart._data.ids import Ids
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors


@dataclass(frozen=True)
class UserLists:
    """Each user's list, best first. `starts` says where each one begins in `items`."""

    user_ids: Ids
    item_ids: Ids
    starts: NDArray[Any]
    items: NDArray[Any]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Sources:
    """The arms by name, and a log. `names` spells out ids that are not names themselves."""

    arms: Mapping[str, UserLists | Neighbors]
    log: Interactions | None = None
    names: ItemTable | None = None
