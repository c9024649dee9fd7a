"""Exports: the lists that someone's own recommender made."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import Note
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, sample
from offchart._core.ids import Ids
from offchart._core.sparse import row_pointers
from offchart._inputs.columns import (
    Choice,
    Column,
    check_finite,
    headings_in,
    read_table,
    sorted_ids,
)
from offchart._inputs.headings import ALGORITHM, DISTANCE, LISTED, RANK, SCORE, USER
from offchart._inputs.log_columns import is_trec
from offchart._inputs.ranked import best_first, pads, take_unnamed_measures
from offchart._inputs.several import check_one_list_each
from offchart._inputs.shapes.ends import EXPORT
from offchart._inputs.shapes.rows import as_rows, rival_layout
from offchart._tables.output import Coded
from offchart._tables.table import Table

_ADVICE = (
    'Head the right one "{role}". An export has the columns user and item, and may have rank, '
    "score and algorithm."
)
_COMPRESSED = re.compile(r"\.(gz|zst)$")
_MANY_TIES = 0.05
_LOWEST_SCORE = -3e38


@dataclass(frozen=True, eq=False)
class Export:
    """One recommender's lists, each best first, with no repeats and no padding.

    Attributes:
        starts: Shape (users + 1,). Where each user's list starts in `items` and `scores`.
        scores: None where the file has ranks or an order alone.
        is_named_in_file: Whether its name is from a column of algorithms.
        rival: The other reading, where each cell such as `a b` may be one item or several.
    """

    name: str
    user_ids: Ids
    item_ids: Ids
    starts: NDArray[np.int64]
    items: NDArray[np.int32]
    scores: NDArray[np.float64] | None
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
    choice = Choice(table, _ADVICE)
    choice.give(
        **{
            role: word
            for role, word in named.items()
            if table.named(*headings_in([word])) is not None
        }
    )
    _choose(choice)
    texts = {r: choice.taken[r] for r in ("user", "item", "algorithm") if r in choice.taken}
    measures = [
        at for at in (choice.taken.get("rank"), choice.taken.get("score")) if at is not None
    ]
    table.load([*((at, "text") for at in texts.values()), *((at, "numbers") for at in measures)])
    users, items = table.text(texts["user"]), table.text(texts["item"])
    ranks, scores = take_unnamed_measures(choice, users.codes, "score")
    padding = pads(items)
    if scores is not None:
        padding |= scores <= _LOWEST_SCORE
        check_finite(table, choice.taken["score"], np.where(padding, 0, scores))
    names = table.text(texts["algorithm"]) if "algorithm" in texts else None
    owners = users.codes
    if names is not None:
        owners = np.unique(names.codes * np.int64(len(users.labels)) + owners, return_inverse=True)[
            1
        ]
    owners = np.where(padding | (users.codes < 0), -1, owners)
    check_one_list_each(choice, users, owners, items.codes, (ranks, scores))
    lists = _Lists(users, items, ranks, scores, padding, choice.notes(), table.source)
    own_name = _COMPRESSED.sub("", Path(table.name).name)
    own_name = Path(own_name).stem if table.source.sha256 else "export"
    if names is None or not len(names.labels):
        return [lists.export(own_name, np.ones(len(padding), bool))]
    codes, firsts = np.unique(names.codes, return_index=True)
    if len(codes) > 100:
        raise InputError(
            f"{table.name}: {table.heading(texts['algorithm'])} names {len(codes):,} algorithms, "
            "and the limit is 100. Rename the column if it holds something else."
        )
    labels = np.append(names.labels, own_name)
    found = [lists.export(labels[code], names.codes == code) for code in codes[firsts.argsort()]]
    return [replace(export, is_named_in_file=True) for export in found]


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


def _tie_notes(users: NDArray[np.int32], scores: NDArray[np.float64]) -> list[str]:
    """Say so if many rows, which run best first, have the same score as a neighbour in the list."""
    same = (users[1:] == users[:-1]) & (scores[1:] == scores[:-1])
    share = np.mean(np.append(same, False) | np.append(False, same))
    text = (
        f"{share:.0%} of the scores are tied within their list, and the order of the file decided "
        "among them. A rank column would settle it."
    )
    return [text] if share >= _MANY_TIES else []


@dataclass(frozen=True)
class _Lists:
    """All the rows of an export."""

    users: Coded
    items: Coded
    ranks: NDArray[np.float64] | None
    scores: NDArray[np.float64] | None
    padding: NDArray[np.bool_]
    notes: list[str]
    source: Source

    def export(self, name: str, rows: NDArray[np.bool_]) -> Export:
        """Return the lists in some of the rows. A user with padding alone has an empty list."""
        named = rows & (self.users.codes >= 0)
        kept = named & ~self.padding
        if not kept.any():
            raise InputError(f'No row of "{name}" has both a user and an item. {self.notes[0]}')
        user_ids, users = sorted_ids(self.users, named)
        item_ids, items = sorted_ids(self.items, kept)
        users = users[kept[named]]
        ranks, scores = (None if each is None else each[kept] for each in (self.ranks, self.scores))
        order = best_first(users, items, ranks, scores)
        scores = None if scores is None or np.isnan(scores).all() else scores[order]
        unscored = 0 if scores is None else np.count_nonzero(np.isnan(scores))
        if scores is not None and unscored:
            scores[np.isnan(scores)] = np.nanmin(scores)
        counts = {
            "skipped {} with an empty user": rows.sum() - named.sum(),
            "skipped {} of padding, with no item or with item -1": named.sum() - kept.sum(),
            "skipped {} with an item that stands higher in the same list": len(items) - len(order),
            "gave the lowest score to {} with none": unscored,
        }
        place = self.source.name if rows.all() else f"{self.source.name}, {name}"
        notes = [f"{text.format(counted(n, 'row'))}." for text, n in counts.items() if n]
        if scores is not None and ranks is None:
            notes += _tie_notes(users[order], scores)
        starts = row_pointers(np.bincount(users[order], minlength=len(user_ids)))
        return Export(
            name,
            user_ids,
            item_ids,
            starts,
            items[order],
            scores,
            (*self.notes, *(Note(text, place) for text in notes)),
            self.source,
        )
