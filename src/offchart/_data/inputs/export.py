"""Exports: the lists that someone's own recommender made."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.notes import remark
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, sample
from offchart._data.ids import Ids, inverse
from offchart._data.inputs.columns import Choice, Column, headings_in, read_table
from offchart._data.inputs.export_rows import ADVICE, Counts, Piece, read_pieces
from offchart._data.inputs.headings import ALGORITHM, DISTANCE, LISTED, RANK, SCORE, USER
from offchart._data.inputs.large_export import read_large
from offchart._data.inputs.log_columns import is_trec
from offchart._data.inputs.shapes.ends import EXPORT
from offchart._data.inputs.shapes.rows import as_rows, rival_layout
from offchart._data.sparse import csr, row_pointers
from offchart._data.stored_lists import StoredLists
from offchart._data.tables.table import Table

_COMPRESSED = re.compile(r"\.(gz|zst)$")
_MANY_TIES = 0.05
# A file with more rows or more bytes than these is read in stretches, and its lists stay on disk.
_LARGE_ROWS, _LARGE_BYTES = 2_000_000, 40_000_000

# Takes the final positions of some pieces' users and items, and the score for entries with none.
_Join = Callable[[NDArray[np.int32], NDArray[np.int32], float | None], csr_array | StoredLists]


@dataclass(frozen=True, eq=False)
class Export:
    """One recommender's lists, each best first, with no repeats and no padding.

    Attributes:
        lists: `lists[rows]` gives some users' items and scores, in the order of each list.
        sizes: Shape (users,). The length of each list.
        has_scores: False where the file has ranks or an order alone. The scores are then NaN.
        has_rising_scores: Whether some scores disagree with the ranks.
        is_named_in_file: Whether its name is from a column of algorithms.
        rival: The other reading, where each cell such as `a b` may be one item or several.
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
    rival: "Export | None" = None


def read_exports(source: Any, reading: Reading | None = None) -> list[Export]:
    """Return the lists of each algorithm in a table, in the order in which they first appear.

    The options may be the log's, so a user or item column counts only if the table has its heading.
    """
    reading = reading or Reading()
    named = {"user": reading.user_col, "item": reading.item_col}
    table = read_table(source, reading, name="the export", headings=headings_in(named.values()))
    exports = _read_rows(as_rows(table, reading, EXPORT), named)
    if layout := rival_layout(table, reading, EXPORT):
        with suppress(InputError):
            rivals = _read_rows(as_rows(table, replace(reading, layout=layout), EXPORT), named)
            return [replace(own, rival=other) for own, other in zip(exports, rivals, strict=False)]
    return exports


def _read_rows(table: Table, named: dict[str, Column]) -> list[Export]:
    choice = Choice(table, ADVICE)
    choice.give(
        **{
            role: word
            for role, word in named.items()
            if table.named(*headings_in([word])) is not None
        }
    )
    _choose(choice)
    size = sum(file.size for file in table.files)
    found: list[tuple[Sequence[Piece], pa.Array, _Join]]
    if size > _LARGE_BYTES or sum(part.rows for part, _ in table.parts) > _LARGE_ROWS:
        found = [([*each.pieces.values()], each.items(), each.lists) for each in read_large(choice)]
    else:
        found = [([each], each.items, partial(_in_memory, each)) for each in read_pieces(choice)]
    found.sort(key=lambda each: min(piece.origin for piece in each[0]))
    is_named = any(pieces[0].algorithm is not None for pieces, _, _ in found)
    exports = (_export(choice, *each, is_alone=len(found) == 1) for each in found)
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


def _choose(choice: Choice) -> None:
    table = choice.table
    if is_trec(table, 6) and not choice.taken:
        choice.taken |= {"user": 0, "item": 2, "rank": 3, "score": 4, "algorithm": 5}
        choice.usable.remove(1)
        return
    choice.by_heading(USER, LISTED, RANK, SCORE, ALGORITHM)
    if "score" not in choice.taken:
        choice.by_heading(DISTANCE)
    narrow = len(table.names) <= (3 if table.has_header else 4)
    if not {"user", "item"} <= set(choice.taken):
        choice.by_position("user", "item", spare=choice.of_kind("empty", *["number"] * narrow))


def _export(
    choice: Choice, pieces: Sequence[Piece], items: pa.Array, join: _Join, *, is_alone: bool
) -> Export:
    """Return one algorithm's pieces as an export, with its ids in the standard order."""
    source, notes = choice.table.source, choice.notes()
    own_name = Path(_COMPRESSED.sub("", Path(source.name).name)).stem if source.sha256 else "export"
    name = pieces[0].algorithm or own_name
    counts = Counts(*np.sum([astuple(piece.counts) for piece in pieces], axis=0).tolist())
    if not counts.entries:
        raise InputError(f'No row of "{name}" has both a user and an item. {notes[0]}')
    user_ids, user_places = Ids.sort(np.concatenate([piece.users for piece in pieces]))
    item_ids, item_places = Ids.sort(items.to_pylist())
    user_ids.original_type = choice.table.number_type(choice.taken["user"])
    item_ids.original_type = choice.table.number_type(choice.taken["item"])
    has_scores = counts.unscored < counts.entries
    lowest = np.nanmin([each.lowest for each in pieces]) if has_scores and counts.unscored else None
    place = source.name if is_alone else f"{source.name}, {name}"
    remarks = _remarks(counts, has_scores=has_scores, has_ranks="rank" in choice.taken)
    return Export(
        name,
        user_ids,
        item_ids,
        join(user_places, item_places, lowest),
        np.concatenate([piece.sizes for piece in pieces])[inverse(user_places)],
        has_scores,
        counts.rising > 0,
        (*notes, *(remark(text, place) for text in remarks)),
        source,
    )


def _in_memory(
    piece: Piece,
    user_places: NDArray[np.int32],
    item_places: NDArray[np.int32],
    lowest: float | None,
) -> csr_array:
    scores = piece.scores if lowest is None else np.nan_to_num(piece.scores, nan=lowest)
    lists = csr(row_pointers(piece.sizes), item_places[piece.entries], scores, len(item_places))
    return lists[inverse(user_places)]


def _remarks(counts: Counts, *, has_scores: bool, has_ranks: bool) -> list[str]:
    skipped = {
        "skipped {} with an empty user": counts.no_user,
        "skipped {} of padding, with no item or with item -1": counts.padding,
        "skipped {} with an item that stands higher in the same list": counts.repeats,
        "gave the lowest score to {} with none": counts.unscored * has_scores,
    }
    remarks = [f"{text.format(counted(n, 'row'))}." for text, n in skipped.items() if n]
    if has_scores and not has_ranks and (share := counts.tied / counts.entries) >= _MANY_TIES:
        remarks.append(
            f"{share:.0%} of the scores are tied within their list, and the order of the file "
            "decided among them. A rank column would settle it."
        )
    return remarks
