"""Read an export a stretch at a time, and keep its lists on disk.

Whoever reads a stretch, here or on a cluster, writes its lists to the scratch folder. Only the ids
and a few counts come back.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import ScratchFolder, scratch_errors, scratch_file
from offchart._data.inputs.columns import ColumnRoles
from offchart._data.inputs.export_lists import (
    ADVICE,
    ListBatch,
    ScatteredError,
    check_algorithms,
    key_columns,
    read_lists,
)
from offchart._data.stored_lists import StoredLists
from offchart._data.tables.labels import without_point
from offchart._data.tables.stretches import Stretches
from offchart._data.tables.table import OpenTable
from offchart._engine.blocks import map_blocks

_NO_IDS = pa.array([], pa.string())


class ListWriter:
    """One algorithm's batches, whose entries and scores are on disk.

    Attributes:
        batches: By the names of their files.
    """

    def __init__(self, scratch: ScratchFolder) -> None:
        self.scratch, self.batches = scratch, dict[str, ListBatch]()
        self._users: set[str] = set()
        self._items = _NO_IDS
        self._waiting: dict[str, pa.Array] = {}

    def add(self, batch: ListBatch) -> None:
        """Take the next batch, unless an earlier one has some of its users."""
        stem, users = str(batch.origin), batch.users
        if len(users) and users[0].endswith(".0"):  # another file may spell the same ids without
            users = without_point(pa.array(users, pa.string())).to_pylist()
        if not self._users.isdisjoint(users):
            raise ScatteredError
        self._users.update(users)
        self.batches[stem] = replace(batch, items=_NO_IDS)
        if len(batch.items):
            self._waiting[stem] = batch.items
        # Each round hashes the known ids again, so it waits for several times as many.
        if sum(map(len, self._waiting.values())) > 4 * len(self._items):
            self.items()

    def items(self) -> pa.Array:
        """Return the distinct items so far. Each batch gets a file of its own items' numbers."""
        chunks = pa.chunked_array([self._items, *self._waiting.values()]).dictionary_encode().chunks
        for stem, chunk in zip(reversed(self._waiting), reversed(chunks), strict=False):
            _write(self.scratch.path / f"{stem}.numbers", np.asarray(chunk.indices))
            self._items = chunk.dictionary
        self._waiting = {}
        return self._items

    def lists(
        self, user_places: NDArray[np.int32], item_places: NDArray[np.int32], lowest: float | None
    ) -> StoredLists:
        """Return the lists, given the final position of each of its users and items."""
        folder, stems = self.scratch.path, list(self.batches)
        with scratch_errors():
            list(map_blocks(_renumber, (folder, item_places), stems, opens=[folder]))
        for stem in stems:
            (folder / f"{stem}.entries").unlink()
        sizes = [batch.sizes for batch in self.batches.values()]
        places = np.empty((len(user_places), 3), np.int32)
        places[user_places, 0] = np.repeat(np.arange(len(sizes)), [*map(len, sizes)])
        places[user_places, 1] = np.concatenate([each.cumsum() - each for each in sizes])
        places[user_places, 2] = np.concatenate(sizes)
        return StoredLists(self.scratch, stems, places, int(item_places.max()) + 1, lowest)


def read_large(roles: ColumnRoles) -> list[ListWriter]:
    """Return each algorithm's batches, and add any rank or score with no heading to `roles`."""
    if _starts_grouped(roles):
        with suppress(ScatteredError):
            return _read(roles, is_grouped=True)
    return _read(roles, is_grouped=False)


def _starts_grouped(roles: ColumnRoles) -> bool:
    """Whether the first rows may be those of whole lists. A shuffled file shows in them."""
    users = roles.table.head(roles.taken["user"])
    return any(first == second for first, second in pairwise(users))


def _read(roles: ColumnRoles, *, is_grouped: bool) -> list[ListWriter]:
    table, taken, scratch = roles.table, dict(roles.taken), ScratchFolder()
    columns = sorted({*taken.values(), *_unnamed_numbers(roles), *key_columns(roles)})
    task = partial(_read_stretch, taken, roles.usable, scratch.path, is_grouped)
    stretches = Stretches(table, columns, taken["user"], task, scratch.path)
    reads = stretches.as_stored() if is_grouped else stretches.sorted()
    found: dict[str | None, ListWriter] = defaultdict(partial(ListWriter, scratch))
    agreed, notes = [], list[str]()
    with scratch_errors(), closing(reads):
        for batches, own_roles, own_notes in reads:
            for batch in batches:
                found[batch.algorithm].add(batch)
            check_algorithms(roles, len(found))
            agreed.append(own_roles)
            notes += own_notes
    table.end_pass(is_empty=not agreed, notes=notes)
    table.hash_on_workers()
    roles.taken = _agreed(roles, agreed)
    return list(found.values())


def _unnamed_numbers(roles: ColumnRoles) -> Iterable[int]:
    """Return the columns that may turn out to be the rank or the score."""
    return () if {"rank", "score"} <= set(roles.taken) else roles.of_kind("number")


def _agreed(roles: ColumnRoles, found: list[dict[str, int]]) -> dict[str, int]:
    if other := next((each for each in found if each != found[0]), None):
        doubtful = sorted({at for _, at in other.items() ^ found[0].items()})
        raise InputError(
            f"{roles.table.name}: {roles.table.headings(doubtful)} may be ranks or scores. "
            'Head the columns "rank" and "score".'
        )
    return found[0]


def _read_stretch(
    taken: dict[str, int],
    usable: list[int],
    folder: Path,
    must_be_grouped: bool,
    stretch: OpenTable,
) -> tuple[list[ListBatch], dict[str, int], list[str]]:
    """Save a stretch's lists. Return the rest of its batches, its columns' roles, and its notes."""
    roles = ColumnRoles(stretch, ADVICE)
    roles.taken, roles.usable = dict(taken), usable
    batches = []
    for batch in read_lists(roles, must_be_grouped=must_be_grouped):
        _write(folder / f"{batch.origin}.entries", batch.entries)
        _write(folder / f"{batch.origin}.scores", batch.scores)
        batches.append(replace(batch, entries=batch.entries[:0].copy(), scores=np.empty(0)))
    return batches, roles.taken, stretch.notes


def _renumber(shared: tuple[Path, NDArray[np.int32]], stem: str) -> None:
    """Write a batch's entries again, as positions among the items of the whole export."""
    folder, places = shared
    entries = np.fromfile(folder / f"{stem}.entries", np.int32)
    if len(entries):
        entries = places[np.fromfile(folder / f"{stem}.numbers", np.int32)].take(entries)
    _write(folder / f"{stem}.items", entries)


def _write(path: Path, values: NDArray[Any]) -> None:
    with scratch_errors(), scratch_file(path) as file:
        file.write(np.ascontiguousarray(values).data)
