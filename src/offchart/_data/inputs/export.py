"""Exports: the lists that someone's own recommender made."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids, inverse
from offchart._data.inputs.columns import ColumnRoles, headings_in, read_table
from offchart._data.inputs.export_lists import ADVICE, ListBatch, read_lists
from offchart._data.inputs.headings import (
    ALGORITHM,
    DISTANCE,
    ITEM,
    LISTED,
    RANK,
    SCORE,
    SOURCE,
    TARGET,
    USER,
)
from offchart._data.inputs.large_export import read_large
from offchart._data.inputs.log_columns import is_trec
from offchart._data.inputs.shapes.rows import EXPORT, as_rows
from offchart._data.sparse import csr, entry_places, entry_rows, row_pointers
from offchart._data.stored_lists import StoredLists
from offchart._data.tables.labels import spelled_alike
from offchart._data.tables.table import OpenTable

_COMPRESSED = re.compile(r"\.(gz|zst)$")
_MANY_TIES = 0.05
# A file with more rows or more bytes than these is read in stretches, and its lists stay on disk.
_LARGE_ROWS, _LARGE_BYTES = 2_000_000, 40_000_000

# Takes the final positions of some batches' users and items, and the score for entries with none.
_Join = Callable[[NDArray[np.int32], NDArray[np.int32], float | None], csr_array | StoredLists]


@dataclass(frozen=True, eq=False)
class Export:
    """One recommender's lists, each best first, with no repeats and no padding.

    Attributes:
        lists: `lists[rows]` gives some users' items and the file's scores, each list in order.
        sizes: Shape (users,). The length of each list.
        has_scores: False where the file has ranks or an order alone. The scores are then NaN.
        has_rising_scores: Whether some scores disagree with the ranks.
        is_named_in_file: Whether its name is from a column of algorithms.
    """

    name: str
    user_ids: Ids
    item_ids: Ids
    lists: csr_array | StoredLists
    sizes: NDArray[np.int64]
    has_scores: bool
    has_rising_scores: bool
    notes: tuple[str, ...]
    source: Source
    is_named_in_file: bool = False

    def scores(self, rows: NDArray[np.intp]) -> csr_array:
        """Return some users' lists, with scores that never rise along one."""
        block = self.lists[rows]
        if not self.has_scores:
            block.data = 1 / np.log2(entry_places(block.indptr) + 2.0)
        elif self.has_rising_scores:
            block.data = block.data[np.lexsort((-block.data, entry_rows(block.indptr)))]
        return block

    @property
    def own_scores(self) -> Callable[[NDArray[np.intp]], csr_array] | None:
        """What returns each item's own score, where `scores` sorts them to follow the ranks."""
        return self.lists.__getitem__ if self.has_scores and self.has_rising_scores else None

    @property
    def assumed(self) -> str | None:
        """A warning on what `scores` assumes, if anything."""
        if not self.has_scores:
            return warning(
                f"{self.source.name} has no scores, so a fix assumes 1 / log2(rank + 1). "
                "Real ones do better."
            )
        return _sorted_scores(self.source) if self.has_rising_scores else None

    @cached_property
    def depth(self) -> int:
        """The median length of a list."""
        return int(np.median(self.sizes))

    @cached_property
    def longest(self) -> int:
        """The greatest length of a list."""
        return int(self.sizes.max())

    @property
    def folder(self) -> Path | None:
        """Where the lists are, if they are on disk."""
        return self.lists.scratch.path if isinstance(self.lists, StoredLists) else None


def read_exports(source: Any, reading: Reading | None = None) -> list[Export]:
    """Return the lists of each algorithm in a table, in the order in which they first appear.

    The options may be the log's, so a user or item column counts only if the table has its heading.
    """
    reading = reading or Reading()
    named = {"user": reading.user_col, "item": reading.item_col}
    table = read_table(source, reading, name="the export", headings=headings_in(named.values()))
    table = as_rows(table, reading, EXPORT)
    roles = ColumnRoles(table, ADVICE)
    given = {r: word for r, word in named.items() if table.named(*headings_in([word])) is not None}
    roles.give(**given)
    if "user" not in given:
        _refuse_a_network(table)
    _choose(roles)
    size = sum(file.size for file in table.files)
    found: list[tuple[Sequence[ListBatch], pa.Array, _Join]]
    if size > _LARGE_BYTES or sum(part.rows for part, _ in table.parts) > _LARGE_ROWS:
        found = [([*each.batches.values()], each.items(), each.lists) for each in read_large(roles)]
    else:
        found = [([each], each.items, partial(_in_memory, each)) for each in read_lists(roles)]
    found.sort(key=lambda each: min(batch.origin for batch in each[0]))
    is_named = any(batches[0].algorithm is not None for batches, _, _ in found)
    exports = (_export(roles, *each, is_alone=len(found) == 1) for each in found)
    return [replace(export, is_named_in_file=is_named) for export in exports]


def named_exports(name: str | None, exports: list[Export]) -> list[tuple[str, Export]]:
    """Apply a user's name to a file's exports. It picks an algorithm, or else goes before each."""
    chosen = [export for export in exports if export.name == name] or exports
    if name and len(chosen) == 1:
        return [(name, chosen[0])]
    return [(f"{name} {export.name}" if name else export.name, export) for export in chosen]


def only_export(exports: list[Export]) -> Export:
    """Return the one export, or ask which of several is meant."""
    if len(exports) > 1:
        raise InputError(
            f"{exports[0].source.name} holds the lists of "
            f"{sample((export.name for export in exports), 20)}. Name one of them with "
            f"{option('name', '--recs NAME=FILE')}."
        )
    return exports[0]


def _refuse_a_network(table: OpenTable) -> None:
    """Refuse lists that belong to items: read as users, those would match the log's by chance."""
    names = table.names if table.has_header else []
    if any(map(USER.is_mentioned, names)) or USER.best_of(names) is not None:
        return
    if "user" in table.roles:
        owner = [names[table.roles["user"]]]
        is_network = any(role.best_of(owner) is not None for role in (SOURCE, ITEM))
    else:
        source, item, target = (role.best_of(names) is not None for role in (SOURCE, ITEM, TARGET))
        is_network = target and (source or item)
    if is_network:
        raise InputError(
            f"{table.name} links items to items: it has {table.headings()}, and no user. Give it "
            f"as a network, with {option('networks', '--network')}. If one of its columns holds "
            f"users, name it with {option('user_col')}."
        )


def _choose(roles: ColumnRoles) -> None:
    table = roles.table
    if is_trec(table, 6) and not roles.taken:
        roles.taken |= {"user": 0, "item": 2, "rank": 3, "score": 4, "algorithm": 5}
        roles.usable.remove(1)
        return
    roles.by_heading(USER, LISTED, RANK, SCORE, ALGORITHM)
    if "score" not in roles.taken:
        roles.by_heading(DISTANCE)
    narrow = len(table.names) <= (3 if table.has_header else 4)
    if not {"user", "item"} <= set(roles.taken):
        roles.by_position("user", "item", spare=roles.of_kind("empty", *["number"] * narrow))


def _export(
    roles: ColumnRoles,
    batches: Sequence[ListBatch],
    items: pa.Array,
    join: _Join,
    *,
    is_alone: bool,
) -> Export:
    """Return one algorithm's batches as an export, with its ids in the standard order."""
    source, notes = roles.table.source, roles.notes()
    own_name = Path(_COMPRESSED.sub("", Path(source.name).name)).stem if source.sha256 else "export"
    name = batches[0].algorithm or own_name
    counts = sum((batch.counts for batch in batches), Counter[str]())
    if not counts["entries"]:
        raise InputError(f'No row of "{name}" has both a user and an item. {notes[0]}')
    users = np.concatenate([batch.users for batch in batches])
    if len({batch.users[0].endswith(".0") for batch in batches if len(batch.users)}) > 1:
        users = np.asarray(spelled_alike(pa.array(users, pa.string())))
    user_ids, user_places = Ids.sort(users)
    alike = spelled_alike(items)
    item_ids, item_places = (Ids.sort if alike is items else Ids.encode)(alike.to_pylist())
    user_ids.original_type = roles.table.number_type(roles.taken["user"])
    item_ids.original_type = roles.table.number_type(roles.taken["item"])
    has_scores = counts["unscored"] < counts["entries"]
    lowest = (
        np.nanmin([each.lowest for each in batches]) if has_scores and counts["unscored"] else None
    )
    place = source.name if is_alone else f"{source.name}, {name}"
    notes += _notes(counts, place, has_scores=has_scores, has_ranks="rank" in roles.taken)
    notes += [_sorted_scores(source)] * (has_scores and counts["rising"] > 0)
    return Export(
        name,
        user_ids,
        item_ids,
        join(user_places, item_places, lowest),
        np.concatenate([batch.sizes for batch in batches])[inverse(user_places)],
        has_scores,
        counts["rising"] > 0,
        tuple(notes),
        source,
    )


def _in_memory(
    batch: ListBatch,
    user_places: NDArray[np.int32],
    item_places: NDArray[np.int32],
    lowest: float | None,
) -> csr_array:
    scores = batch.scores if lowest is None else np.nan_to_num(batch.scores, nan=lowest)
    lists = csr(
        row_pointers(batch.sizes), item_places[batch.entries], scores, int(item_places.max()) + 1
    )
    return lists[inverse(user_places)]


def _notes(counts: Counter[str], place: str, *, has_scores: bool, has_ranks: bool) -> list[str]:
    texts = [
        (warning, "skipped {} with an empty user or a placeholder.", counts["no user"]),
        (remark, "skipped {} of padding, with no item or with item -1.", counts["padding"]),
        (
            warning,
            "skipped {} with an item that stands higher in the same list.",
            counts["repeats"],
        ),
        (warning, "gave the lowest score to {} with none.", counts["unscored"] * has_scores),
    ]
    notes = [note(text.format(counted(n, "row")), place) for note, text, n in texts if n]
    if has_scores and not has_ranks and (share := counts["tied"] / counts["entries"]) >= _MANY_TIES:
        text = (
            f"{share:.0%} of the scores are tied within their list, and the order of the file "
            "decided among them. A rank column would settle it."
        )
        notes.append(warning(text, place))
    return notes


def _sorted_scores(source: Source) -> str:
    return warning(
        f"In {source.name} some scores rise as the rank falls. The ranks win: each user's scores "
        "were sorted to follow them."
    )
