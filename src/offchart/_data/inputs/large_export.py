"""Read an export a stretch at a time, and keep its lists on disk.

Whoever reads a stretch, here or on a cluster, writes its lists to the scratch folder. Only the ids
and a few counts come back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import scratch_errors, scratch_file
from offchart._data.inputs.columns import Choice
from offchart._data.inputs.export_rows import (
    ADVICE,
    Piece,
    ScatteredError,
    check_algorithms,
    read_pieces,
)
from offchart._data.inputs.several import key_columns
from offchart._data.stored_lists import Scratch, StoredLists
from offchart._data.tables.regroup import Regrouping
from offchart._data.tables.stretches import Stretch
from offchart._engine.blocks import map_blocks

_NO_IDS = pa.array([], pa.string())


class _Read(NamedTuple):
    """The pieces of a stretch by the names of their files, its columns' roles, and its notes."""

    pieces: dict[str, Piece]
    taken: dict[str, int]
    notes: list[str]


class Stored:
    """One algorithm's pieces, whose entries and scores are on disk.

    Attributes:
        pieces: By the names of their files.
    """

    def __init__(self, scratch: Scratch) -> None:
        self.scratch, self.pieces = scratch, dict[str, Piece]()
        self._users: set[str] = set()
        self._items = _NO_IDS
        self._waiting: dict[str, pa.Array] = {}

    def add(self, stem: str, piece: Piece) -> None:
        """Take the next piece, unless an earlier one has some of its users."""
        known = len(self._users)
        self._users.update(piece.users)
        if len(self._users) < known + len(piece.users):
            raise ScatteredError
        self.pieces[stem] = replace(piece, items=_NO_IDS)
        if len(piece.items):
            self._waiting[stem] = piece.items
        # Each round hashes the known ids again, so it waits for several times as many.
        if sum(map(len, self._waiting.values())) > 4 * len(self._items):
            self.items()

    def items(self) -> pa.Array:
        """Return the distinct items so far. Each piece gets a file of its own items' numbers."""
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
        folder, stems = self.scratch.path, list(self.pieces)
        with scratch_errors():
            list(map_blocks(_renumber, (folder, item_places), stems, opens=[folder]))
        for stem in stems:
            (folder / f"{stem}.entries").unlink()
        sizes = [piece.sizes for piece in self.pieces.values()]
        places = np.empty((len(user_places), 3), np.int32)
        places[user_places, 0] = np.repeat(np.arange(len(sizes)), [*map(len, sizes)])
        places[user_places, 1] = np.concatenate([each.cumsum() - each for each in sizes])
        places[user_places, 2] = np.concatenate(sizes)
        return StoredLists(self.scratch, stems, places, len(item_places), lowest)


def read_large(choice: Choice) -> list[Stored]:
    """Return each algorithm's pieces, and add any rank or score with no heading to `choice`."""
    try:
        return _read(choice, is_grouped=True)
    except ScatteredError:
        pass  # leaving the handler frees what the first try made
    return _read(choice, is_grouped=False)


def _read(choice: Choice, *, is_grouped: bool) -> list[Stored]:
    table, taken, scratch = choice.table, dict(choice.taken), Scratch()
    columns = sorted({*taken.values(), *_unnamed_numbers(choice), *key_columns(choice)})
    task = partial(_read_stretch, taken, choice.usable, scratch.path, is_grouped)
    work = Regrouping(table, columns, taken["user"], task, scratch.path)
    reads = work.in_order() if is_grouped else work.sorted_on_disk()
    found: dict[str | None, Stored] = defaultdict(partial(Stored, scratch))
    roles, notes = [], list[str]()
    with scratch_errors():
        for read in reads:
            for stem, piece in read.pieces.items():
                found[piece.algorithm].add(stem, piece)
            check_algorithms(choice, len(found))
            roles.append(read.taken)
            notes += read.notes
    table.end_pass(is_empty=not roles, notes=notes)
    table.hash_on_workers()
    choice.taken = _agreed(choice, roles)
    return list(found.values())


def _unnamed_numbers(choice: Choice) -> Iterable[int]:
    """Return the columns that may turn out to be the rank or the score."""
    return () if {"rank", "score"} <= set(choice.taken) else choice.of_kind("number")


def _agreed(choice: Choice, roles: list[dict[str, int]]) -> dict[str, int]:
    if other := next((each for each in roles if each != roles[0]), None):
        doubtful = sorted({at for _, at in other.items() ^ roles[0].items()})
        raise InputError(
            f"{choice.table.name}: {choice.table.headings(doubtful)} may be ranks or scores. "
            'Head the columns "rank" and "score".'
        )
    return roles[0]


def _read_stretch(
    taken: dict[str, int], usable: list[int], folder: Path, must_be_grouped: bool, stretch: Stretch
) -> _Read:
    choice = Choice(stretch, ADVICE)
    choice.taken, choice.usable = dict(taken), usable
    pieces = dict(_saved(read_pieces(choice, must_be_grouped=must_be_grouped), folder))
    return _Read(pieces, choice.taken, stretch.notes)


def _saved(pieces: list[Piece], folder: Path) -> Iterator[tuple[str, Piece]]:
    for piece in pieces:
        stem = str(piece.origin)
        _write(folder / f"{stem}.entries", piece.entries)
        _write(folder / f"{stem}.scores", piece.scores)
        yield stem, replace(piece, entries=piece.entries[:0].copy(), scores=np.empty(0))


def _renumber(shared: tuple[Path, NDArray[np.int32]], stem: str) -> None:
    """Write a piece's entries again, as positions among the items of the whole export."""
    folder, places = shared
    entries = np.fromfile(folder / f"{stem}.entries", np.int32)
    if len(entries):
        entries = places[np.fromfile(folder / f"{stem}.numbers", np.int32)].take(entries)
    _write(folder / f"{stem}.items", entries)


def _write(path: Path, values: NDArray[Any]) -> None:
    with scratch_errors(), scratch_file(path) as file:
        file.write(np.ascontiguousarray(values).data)
