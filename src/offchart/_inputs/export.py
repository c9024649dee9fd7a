"""Exports: the lists that someone's own recommender made."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.reading import Reading
from offchart._base.source import Source
from offchart._base.words import counted, sample
from offchart._core.ids import Ids
from offchart._core.sparse import row_pointers
from offchart._inputs.columns import (
    Choice,
    check_finite,
    headings_in,
    read_table,
    sorted_ids,
)
from offchart._inputs.headings import ALGORITHM, DISTANCE, LISTED, RANK, SCORE, USER
from offchart._inputs.log import is_trec
from offchart._inputs.ranked import best_first, pads, take_unnamed_measures
from offchart._tables.output import Coded

_ADVICE = (
    'Head the right one "{role}". An export has the columns user and item, and may have rank, '
    "score and algorithm."
)
_LOWEST_SCORE = -3e38


@dataclass(frozen=True, eq=False)
class Export:
    """One recommender's lists, each best first, with no repeats and no padding.

    Attributes:
        starts: Shape (users + 1,). Where each user's list starts in `items` and `scores`.
        scores: None where the file has ranks or an order alone.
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


def read_exports(source: Any, reading: Reading | None = None) -> list[Export]:
    """Return the lists of each algorithm in a table, in the order in which they first appear.

    The options may be the log's, so a user or item column counts only if the table has its heading.
    """
    reading = reading or Reading()
    named = {"user": reading.user_col, "item": reading.item_col}
    table = read_table(source, reading, name="the export", headings=headings_in(named.values()))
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
    lists = _Lists(users, items, ranks, scores, padding, choice.notes(), table.source)
    own_name = Path(table.name).name.removesuffix(".gz")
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
        return
    choice.by_heading(USER, LISTED, RANK, SCORE, ALGORITHM)
    if "score" not in choice.taken:
        choice.by_heading(DISTANCE)
    if "user" in choice.taken and "item" not in choice.taken:
        _refuse_wide(choice)
    narrow = len(table.names) <= (3 if table.has_header else 4)
    if not {"user", "item"} <= set(choice.taken):
        choice.by_position("user", "item", spare=choice.of_kind("empty", *["number"] * narrow))


def _refuse_wide(choice: Choice) -> None:
    """Numbered headings, as in `user,rec_1,rec_2`, would otherwise pass for an item and a score."""
    table = choice.table
    numbered = [at for at in choice.free if table.names[at][-1:].isdecimal()]
    if len(numbered) > 1:
        raise InputError(
            f"{table.name} seems to have a column for each place in a list: "
            f"{table.headings(numbered[:3])}. Give one row for each user and item, best first or "
            "with a rank. In pandas, melt does that."
        )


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
        notes = [f"{place}: {text.format(counted(n, 'row'))}." for text, n in counts.items() if n]
        starts = row_pointers(np.bincount(users[order], minlength=len(user_ids)))
        return Export(
            name,
            user_ids,
            item_ids,
            starts,
            items[order],
            scores,
            (*self.notes, *notes),
            self.source,
        )
