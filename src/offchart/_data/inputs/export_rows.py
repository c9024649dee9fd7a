"""From the rows of an export, or of a stretch of one, to each algorithm's tidy lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._data.inputs.columns import Choice, check_finite
from offchart._data.inputs.ranked import (
    best_first,
    is_tidy,
    pads,
    run_starts,
    take_unnamed_measures,
)
from offchart._data.inputs.several import check_one_list_each
from offchart._data.tables.labels import Labelled

ADVICE = (
    'Head the right one "{role}". An export has the columns user and item, and may have rank, '
    "score and algorithm."
)
MOST_ALGORITHMS = 100
_LOWEST_SCORE = -3e38


class ScatteredError(Exception):
    """A user's rows do not stand together, so a stretch may hold only a part of a list."""


@dataclass(frozen=True)
class Counts:
    """What was found in some rows.

    Attributes:
        no_user: Rows that were skipped for an empty user, as `padding` and `repeats` were skipped.
        entries: The rows that were kept. `unscored` of them have no score.
        tied: The entries that have the same score as a neighbour in their list.
        rising: The entries that have a higher score than the one above them.
    """

    no_user: int
    padding: int
    repeats: int
    entries: int
    unscored: int
    tied: int
    rising: int


@dataclass(frozen=True)
class Piece:
    """Some users' lists, end to end, each best first and with no repeats or padding.

    Attributes:
        algorithm: None where the rows name none.
        origin: A number that orders pieces as their first rows stand in the table.
        users: Their ids. `sizes` are the lengths of their lists.
        items: The distinct ids that `entries` are positions in.
        scores: One for each entry, NaN where it has none. The `lowest` is NaN if all are.
    """

    algorithm: str | None
    origin: int
    users: NDArray[np.object_]
    sizes: NDArray[np.int64]
    items: pa.Array
    entries: NDArray[np.int32]
    scores: NDArray[np.float64]
    lowest: float
    counts: Counts


def read_pieces(choice: Choice, *, must_be_grouped: bool = False) -> list[Piece]:
    """Return a piece for each algorithm, and add any rank or score with no heading to `choice`."""
    table, taken = choice.table, choice.taken
    table.load(
        [
            *((taken.get(role), "text") for role in ("user", "item", "algorithm")),
            *((taken.get(role), "numbers") for role in ("rank", "score")),
        ]
    )
    users, items = table.labelled(taken["user"]), table.labelled(taken["item"])
    names = table.text(taken["algorithm"]) if "algorithm" in taken else None
    owners = users.codes
    if names is not None:
        check_algorithms(choice, len(names.labels))
        pairs = names.codes * np.int64(len(users.labels)) + owners
        owners = np.where(owners < 0, -1, np.unique(pairs, return_inverse=True)[1])
    if must_be_grouped and not (_is_grouped(users.codes) or _is_grouped(owners)):
        raise ScatteredError
    ranks, scores = take_unnamed_measures(choice, users.codes, "score")
    padding = pads(items)
    if scores is not None:
        padding |= scores <= _LOWEST_SCORE
        check_finite(table, taken["score"], np.where(padding, 0, scores))
    check_one_list_each(choice, users, np.where(padding, -1, owners), items.codes, (ranks, scores))
    rows, origins = _Rows(users, items, ranks, scores, padding), table.origins()
    if names is None or not len(names.labels):
        return [rows.piece(None, int(origins.min()))]
    labels = [*names.labels, None]
    masks = ((labels[code], names.codes == code) for code in np.unique(names.codes))
    return [rows.only(own).piece(name, int(origins[own].min())) for name, own in masks]


def check_algorithms(choice: Choice, count: int) -> None:
    """Refuse a column of algorithms that has too many values to be one."""
    if count > MOST_ALGORITHMS:
        table = choice.table
        raise InputError(
            f"{table.name}: {table.heading(choice.taken['algorithm'])} names {count:,} algorithms, "
            f"and the limit is {MOST_ALGORITHMS}. Rename the column if it holds something else."
        )


def _is_grouped(owners: NDArray[Any]) -> bool:
    firsts = owners[run_starts(owners)]
    firsts = firsts[firsts >= 0]
    return bool(np.bincount(firsts[run_starts(firsts)]).max(initial=0) <= 1)


@dataclass(frozen=True)
class _Rows:
    users: Labelled
    items: Labelled
    ranks: NDArray[np.float64] | None
    scores: NDArray[np.float64] | None
    padding: NDArray[np.bool_]

    def only(self, rows: NDArray[Any]) -> "_Rows":
        """Return the rows of a mask, or at some positions."""
        if rows.dtype == bool and rows.all():
            return self
        users, items = (each._replace(codes=each.codes[rows]) for each in (self.users, self.items))
        ranks, scores = (None if each is None else each[rows] for each in (self.ranks, self.scores))
        return _Rows(users, items, ranks, scores, self.padding[rows])

    def piece(self, algorithm: str | None, origin: int) -> Piece:
        """Return the lists in these rows. A user with padding alone has an empty one."""
        named = self.only(self.users.codes >= 0)
        kept = named.only(~named.padding)
        columns = kept.users.codes, kept.items.codes, kept.ranks, kept.scores
        tidy = kept if is_tidy(*columns) else kept.only(best_first(*columns))
        starts = run_starts(tidy.users.codes)
        listed = tidy.users.codes[starts]
        unlisted = np.setdiff1d(named.users.codes[named.padding], listed)
        sizes = np.r_[np.diff(starts, append=len(tidy)), np.zeros(len(unlisted), np.int64)]
        scores = np.full(len(tidy), np.nan) if tidy.scores is None else tidy.scores
        users = self.users.coded().labels[np.r_[listed, unlisted]]
        items, entries = tidy.items.in_use()
        skipped = len(self) - len(named), len(named) - len(kept), len(kept) - len(tidy)
        return Piece(
            algorithm,
            origin,
            users,
            sizes,
            items,
            entries,
            scores,
            float(np.fmin.reduce(scores, initial=np.nan)),
            Counts(*skipped, len(tidy), *_count_scores(starts, scores)),
        )

    def __len__(self) -> int:
        return len(self.padding)


def _count_scores(starts: NDArray[np.intp], scores: NDArray[np.float64]) -> tuple[int, int, int]:
    """Return how many entries are unscored, tied and rising. No score counts as the lowest."""
    if unscored := np.count_nonzero(np.isnan(scores)):
        scores = np.nan_to_num(scores, nan=-np.inf)
    same, higher = scores[1:] == scores[:-1], scores[1:] > scores[:-1]
    same[starts[1:] - 1] = higher[starts[1:] - 1] = False
    tied = 2 * np.count_nonzero(same) - np.count_nonzero(same[1:] & same[:-1])
    return int(unscored), int(tied), int(np.count_nonzero(higher))
