"""The training and test logs of an evaluation, and what there is to say about them."""

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.holdout import (
    TEST_SHARE,
    SplitBy,
    ignored_times,
    last_pairs,
    method_for,
    split_log,
    time_cut,
)
from offchart._data.ids import match
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import (
    Interactions,
    activity,
    has_times,
    hits_only,
    is_visits,
    latest_time,
    select,
    times_of,
)
from offchart._data.sparse import csr, entry_rows, reindex, shared_entries
from offchart._engine.blocks import spans
from offchart._evaluate.records import DataSize

_BLOCK_USERS = 1 << 15
# With fewer of the later pairs from users who were there before, a cut at one date tests nothing.
_LEAST_RETURNING = 0.05
_NEARLY_ALL, _WORTH_A_WARNING = 0.95, 0.1
_MANY_COPIES, _FEWEST_TIMED = 0.2, 100
_LONGEST_VISIT = 4 * 3600


def size_of(log: Interactions) -> DataSize:
    """Return the numbers of users, items and distinct pairs."""
    return DataSize(users=len(log.user_ids), items=len(log.item_ids), interactions=log.matrix.nnz)


def hold_out(
    log: Interactions, seed: int, by: SplitBy | None = None
) -> tuple[Interactions, Interactions, list[str]]:
    """Return an 80/20 split and notes on it. Unless told, a log with times is split by time."""
    by, name = method_for(log, by), log.source.name
    opening = "No test file was given, so models were"
    if by == "random":
        train, test = split_log(log, by=by, seed=seed)
        how = f"fitted on a random 80% of {name} and tested on the other 20% (seed {seed})"
        notes = [f"{opening} {how}.", *ignored_times(log)]
    elif _returning_share(log, cut := time_cut(log, TEST_SHARE)) >= _LEAST_RETURNING:
        train, test = split_log(log, by=by)
        how = f"fitted on {name} before {spell_date(cut)} and tested on the rest"
        notes = [f"{opening} {how}: a split by time, which holds out the latest 20% of pairs."]
        notes += _cold_notes(train.user_ids.find(test.user_ids), "The test part", "the earlier one")
    else:
        held = last_pairs(log, TEST_SHARE, seed)
        train, test = select(log, ~held), hits_only(select(log, held))
        who = "visit" if is_visits(log) else "user"
        how = f"tested on the latest 20% of each {who}'s items, by time"
        notes = [warning(f"{opening} {how}: too few users of {name} return to cut at one date.")]
    return train, test, [*notes, *(note for note in test.notes if note not in log.notes)]


def _returning_share(log: Interactions, cut: float) -> float:
    """Return the share of the pairs from an instant on whose user has an earlier one."""
    later = np.add.reduceat(times_of(log) >= cut, log.matrix.indptr[:-1], dtype=np.int64)
    return float(later[later < activity(log)].sum() / later.sum())


def check_test(train: Interactions, test: Interactions, *, repeats: bool = False) -> list[str]:
    """Refuse a test set that cannot judge users' lists, and describe how it overlaps the log.

    Args:
        repeats: Whether lists may hold items that their user already has.
    """
    names = train.source.name, test.source.name
    if names[0] == names[1]:
        names = "the training part", f"the test part of {names[1]}"
    log_name, test_name = names
    _check_not_visits(train, test)
    rows, user_notes = match(train.user_ids, test.user_ids, noun="user", names=names)
    _, item_notes = match(train.item_ids, test.item_ids, noun="item", names=names)
    notes = [*test.notes, *user_notes, *item_notes]
    notes += _cold_notes(rows, test_name, log_name)
    columns, shared = test.item_ids.find(train.item_ids), 0
    for block in spans(len(rows), _BLOCK_USERS):
        seen = reindex(train.matrix, rows[block], columns, len(test.item_ids))
        shared += shared_entries(seen, test.matrix[block])
    if not shared:
        return notes
    text = f"{test_name} shares {counted(shared, 'pair')} of {test.matrix.nnz:,} with {log_name}."
    allow = option("repeats")
    if shared >= _NEARLY_ALL * test.matrix.nnz:
        if not repeats or _overlap_in_time(train, test):
            raise InputError(
                f"{text} The log holds the test set, so no figure would be true. Give the log "
                "without it, as `offchart split` writes it."
                + f" If these are later repeats, give {allow}."
                * (not repeats)
            )
        return [*notes, warning(f"{text} Make sure that they are later repeats.")]
    if shared >= _MANY_COPIES * test.matrix.nnz:
        _check_not_copies(train, test, rows, text)
    if repeats:
        return [*notes, text]
    text += f" Without {allow}, items that a user already has are not recommended, so are no hits."
    return [*notes, warning(text) if shared >= _WORTH_A_WARNING * test.matrix.nnz else text]


def _check_not_copies(
    train: Interactions, test: Interactions, rows: NDArray[np.int32], text: str
) -> None:
    """Refuse a test set whose times show that its shared pairs are the log's own rows."""
    if not (has_times(train) and has_times(test)):
        return
    times = times_of(test)
    # Where many rows share a time, such as a day, so may a pair and its repeat.
    if len(times) < _FEWEST_TIMED or 2 * len(np.unique(times)) < len(times):
        return
    dated = csr(train.matrix.indptr, train.matrix.indices, times_of(train), len(train.item_ids))
    dated = reindex(dated, rows, test.item_ids.find(train.item_ids), len(test.item_ids))
    in_log = dated[entry_rows(test.matrix.indptr), test.matrix.indices]
    if (copies := np.count_nonzero((in_log == times) & (times != 0))) >= _MANY_COPIES * len(times):
        raise InputError(
            f"{text} {copies:,} of them have the same time in both, so the two overlap, and no "
            "figure would be true. Cut them at one date, as `offchart split --at` does."
        )


def _cold_notes(rows: NDArray[np.int32], test_name: str, log_name: str) -> list[str]:
    """Count the test users with no history, given each one's row of the log, or -1."""
    if not (cold := int((rows < 0).sum())):
        return []
    text = (
        f"{test_name} has {counted(cold, 'cold user')} of {len(rows):,}, with no row in "
        f"{log_name}. Those who get no list count 0."
    )
    return [warning(text) if cold >= _WORTH_A_WARNING * len(rows) else text]


def _overlap_in_time(train: Interactions, test: Interactions) -> bool:
    end = latest_time(train) if has_times(test) else None
    return end is not None and bool(np.median(times_of(test)) < end)


def _check_not_visits(train: Interactions, test: Interactions) -> None:
    """Refuse to judge users' lists on visits, none of which was there to make a list for."""
    known = train.user_ids.find(test.user_ids) >= 0
    if is_visits(test):
        # A cut by time goes through the few visits that were under way.
        are_new = known.mean() < _LEAST_RETURNING
    else:
        are_new = not known.any() and has_times(train) and has_times(test)
        are_new = are_new and not _overlap_in_time(train, test)
        are_new = are_new and _median_stay(train) <= _LONGEST_VISIT
    if not are_new:
        return
    raise InputError(
        f"{test.source.name} and {train.source.name} share {'almost ' * bool(known.any())}no user "
        f"({sample(test.user_ids)} against {sample(train.user_ids)}). These look like visits, and "
        'a new visit has no list of its own. Judge "similar items" on them, with `offchart '
        "network EDGES --popularity LOG --test TEST`, or give no test set, to hold out the end "
        f"of each visit. If a column has the people, name it with {option('user_col')}."
    )


def _median_stay(log: Interactions) -> float:
    """Return the seconds between a typical user's first and last pair."""
    times, starts = times_of(log), log.matrix.indptr[:-1]
    return float(np.median(np.maximum.reduceat(times, starts) - np.minimum.reduceat(times, starts)))
