"""What exports and edge lists share: each owner has a list, in the order of a rank or a score."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._data.inputs.columns import ColumnRoles
from offchart._data.inputs.headings import TIME, is_fact
from offchart._data.sparse import stable_order
from offchart._data.tables.labels import Labelled
from offchart._data.tables.table import plain_name

Numbers = NDArray[np.float64]


def pads(targets: Labelled) -> NDArray[np.bool_]:
    """Return the rows that only fill a short list up: with no target, or with -1 for one."""
    is_pad = np.asarray(pc.is_in(targets.labels, pa.array(["-1", "-1.0"])))
    return np.append(is_pad, True)[targets.codes] if is_pad.any() else targets.codes < 0


def take_unnamed_measures(
    roles: ColumnRoles, owners: NDArray[np.int32], score: str
) -> tuple[Numbers | None, Numbers | None]:
    """Return the ranks and the scores. Where no heading marks either, the numbers tell which."""
    table, found = roles.table, {}
    for role in ("rank", score):
        if role in roles.taken:
            found[role] = table.numbers(roles.taken[role])
    names = {at: plain_name(table.names[at]) for at in roles.of_kind("number")}
    unnamed = [at for at in names if not TIME.candidates(table, [at])]
    if table.has_header and found:
        scores = [at for at in unnamed if names[at].endswith(("score", "similarity"))]
        unnamed = scores if score not in found and len(scores) == 1 else []
    if len(unnamed) > 2:
        raise roles.doubt(score, unnamed)
    for at in unnamed:
        numbers = table.numbers(at)
        whole = bool((numbers == np.rint(numbers)).all())
        called_rank = names[at].endswith(("rank", "position"))
        is_rank = "rank" not in found and whole and (called_rank or _are_ranks(owners, numbers))
        role = "rank" if is_rank else score
        # A year is no score, but a Jaccard index or a PageRank is.
        if not is_rank and is_fact(table, at) and (whole or names[at].endswith("price")):
            continue
        if role in found:
            raise roles.doubt(role, [roles.taken[role], at])
        roles.taken[role], found[role] = at, numbers
    return found.get("rank"), found.get(score)


def best_first(
    owners: NDArray[np.int32],
    targets: NDArray[np.int32],
    ranks: Numbers | None,
    scores: Numbers | None,
) -> NDArray[np.int64]:
    """Order rows by owner, then rank, then score, then as they came, and leave out repeats."""
    keys = _keys(ranks, scores)

    def is_sorted(rows: NDArray[Any]) -> bool:
        return _in_order(owners[rows], [key[rows] for key in keys])

    # The first list alone shows that a table is shuffled, at far less cost.
    first_list = np.flatnonzero(owners == owners[:1])
    if not (is_sorted(first_list) and is_sorted(order := stable_order(owners))):
        order = _sorted(owners, keys)
    owners, targets = owners[order], targets[order]
    if not _has_repeats(owners, targets):
        return order
    by_pair = stable_order(targets, owners)
    repeats = (np.diff(owners[by_pair]) == 0) & (np.diff(targets[by_pair]) == 0)
    return np.delete(order, by_pair[1:][repeats])


def is_tidy(
    owners: NDArray[np.int32],
    targets: NDArray[np.int32],
    ranks: Numbers | None,
    scores: Numbers | None,
) -> bool:
    """Whether each owner's rows already stand together, best first and with no repeats."""
    firsts = owners[run_starts(owners)]
    if np.bincount(firsts).max(initial=0) > 1 or not _in_order(owners, _keys(ranks, scores)):
        return False
    return not _has_repeats(owners, targets)


def _has_repeats(owners: NDArray[np.int32], targets: NDArray[np.int32]) -> bool:
    width = int(targets.max(initial=0)) + 1
    kind = np.int32 if width * (int(owners.max(initial=0)) + 1) < 2**31 else np.int64
    pairs = owners * kind(width) + targets
    pairs.sort()
    return bool((pairs[1:] == pairs[:-1]).any())


def run_starts(owners: NDArray[Any]) -> NDArray[np.intp]:
    """Return the rows at which the owner changes, the first row included."""
    return np.flatnonzero(np.r_[True, owners[1:] != owners[:-1]][: len(owners)])


def _sorted(owners: NDArray[np.int32], keys: list[Numbers]) -> NDArray[Any]:
    """Return `np.lexsort` by owner and keys, several times faster where few rows of a list tie."""
    order = np.argsort(keys[0])  # not stable, so the ties are sorted again
    order = order[stable_order(owners[order])]
    firsts, lists = keys[0][order], owners[order]
    same = (lists[1:] == lists[:-1]) & ((firsts[1:] == firsts[:-1]) | np.isnan(firsts[:-1]))
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    rows = np.sort(order[tied])
    order[tied] = rows[np.lexsort([*(key[rows] for key in keys[::-1]), owners[rows]])]
    return np.asarray(order)


def _keys(ranks: Numbers | None, scores: Numbers | None) -> list[NDArray[Any]]:
    return [each for each in (ranks, None if scores is None else -scores) if each is not None]


def _in_order(owners: NDArray[np.int32], keys: list[Numbers]) -> bool:
    """Whether each list already runs best first, as most do, which saves a slow sort."""
    tied = owners[1:] == owners[:-1]
    for key in keys:
        if (tied & ~(key[1:] >= key[:-1])).any():
            return False
        tied &= key[1:] == key[:-1]
    return True


def _are_ranks(owners: NDArray[np.int32], numbers: NDArray[Any]) -> bool:
    """Whether whole numbers rise down each list, or count its rows from 0 or 1 without falling."""
    if numbers.min() < 0:
        return False
    order = stable_order(owners + 1)
    same = np.diff(owners[order]) == 0
    steps = np.diff(numbers[order])[same]
    if (steps <= 0).all():
        return not len(steps) and numbers.max() <= 1
    counted = numbers[np.lexsort((numbers, owners))]
    counts_rows = (np.diff(counted)[same] == 1).all() and (counted[1:][~same] == counted[0]).all()
    return bool(counted[0] <= 1 and counts_rows) or bool(numbers.min() <= 1 and (steps > 0).all())
