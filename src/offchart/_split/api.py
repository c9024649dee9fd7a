"""Split a log for testing."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option, share_of
from offchart._base.files import PathLike, keeping_inputs
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.holdout import (
    TEST_SHARE,
    SplitBy,
    check_split,
    divide,
    drawn_pairs,
    ignored_times,
    method_for,
    time_cut,
)
from offchart._data.inputs.api import read_interactions
from offchart._data.inputs.dated import DateLike, dated, read_dated, seconds_of
from offchart._data.inputs.log import LogRows, open_log, read_rows
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import Interactions, entries_of
from offchart._data.records import WrittenSplit, provenance
from offchart._split.rows import output_paths, write_sides


def split(
    log: LogLike,
    *,
    by: SplitBy | None = None,
    test_share: float | str = TEST_SHARE,
    at: DateLike | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> tuple[Interactions, Interactions]:
    """Split a log into a part to train on and a part to test on.

    Args:
        log: What `read_interactions` takes or returns.
        by: "time" cuts at the instant from which `test_share` of the pairs begin. "random" holds
            out that share of each user's pairs, but never their only one. The default is "time"
            if the log has times.
        test_share: The share of pairs to hold out, as 0.2 or "20%".
        at: A date, in place of `by` and `test_share`. The rows before it train, and the others
            test. No later row counts toward a training pair's value.
        seed: The seed of a random split.
        reading: How to read the log, where its header does not settle it.

    Returns:
        The training log and the test log.

    Example:
        >>> train, test = oc.split("plays.csv", at="2024-10-01")
        >>> bool(train.to_pandas().timestamp.max() < test.to_pandas().timestamp.min())
        True
    """
    share = share_of("test_share", test_share)
    if (cut := _checked_cut(by, share, at, seed)) is not None:
        return read_dated(log, reading).sides(cut)
    whole = read_interactions(log, reading=reading)
    if (method := method_for(whole, by)) == "random":
        whole = replace(whole, notes=(*whole.notes, *ignored_times(whole)))
    return divide(whole, method, share, seed)


def write_split(
    log: PathLike,
    folder: PathLike,
    *,
    by: SplitBy | None = None,
    test_share: float | str = TEST_SHARE,
    at: DateLike | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> WrittenSplit:
    """Split a log's file as `split` does, and write its own rows, with all their columns.

    Args:
        log: A file, a folder or a glob of parts.
        folder: Where to write `train` and `test`, in the format of the log.
        by: "random" or "time", as in `split`.
        test_share: The share of pairs to hold out, as 0.2 or "20%".
        at: A date, in place of `by` and `test_share`: the rows from then on are held out.
        seed: The seed of a random split.
        reading: How to read the log, where its header does not settle it.

    Returns:
        The paths of both files, their numbers of rows, and notes.

    Example:
        >>> oc.write_split("plays.csv", "parts", at="2024-10-01").test
        'parts/test.csv'
    """
    share, reading = share_of("test_share", test_share), reading or Reading()
    cut = _checked_cut(by, share, at, seed)
    settings: dict[str, object] = {} if cut is not None else {"test_share": share}
    with keeping_inputs():
        table = open_log(log, reading)
        train, test = output_paths(table, Path(log), Path(folder))
        read, notes = read_rows(table, reading), []
        if cut is None:
            # Summing reorders the rows, and they must stay as in the table, so it gets a copy.
            counted = np.ones(len(read.rows.users), bool) if read.idle is None else ~read.idle
            pairs = read.only(counted).summed()
            if method_for(pairs, by) == "time":
                cut = time_cut(pairs, share)
        if cut is None:
            held, notes = (
                _rows_of(drawn_pairs(pairs, share, seed), pairs, read),
                ignored_times(pairs),
            )
            settings |= {"by": "random"}
        else:
            dated(read).check_cut(cut)
            held = np.asarray(read.rows.times) >= cut
            settings |= {"by": "time", "at": spell_date(cut)}
        write_sides(table, read.kept, held, train, test)
    return WrittenSplit(
        notes=(*read.notes, *notes),
        provenance=provenance({"log": read.source}, seed=seed, **settings),
        train=str(train),
        train_rows=int((~held).sum()),
        test=str(test),
        test_rows=int(held.sum()),
    )


def _rows_of(held: NDArray[np.bool_], pairs: Interactions, read: LogRows) -> NDArray[np.bool_]:
    """Return the rows of the held pairs. Those of a pair that is no interaction are not held."""
    users, items = pairs.user_ids.find(read.user_ids), pairs.item_ids.find(read.item_ids)
    rows = read.rows._replace(users=users[read.rows.users], items=items[read.rows.items])
    return np.asarray(np.append(held, False)[entries_of(pairs, rows)])


def _checked_cut(
    by: SplitBy | None, test_share: float, at: DateLike | None, seed: int
) -> float | None:
    """Check the settings, and return the date to cut at, if there is one, in Unix seconds."""
    check_split(by, test_share, seed)
    if at is not None and test_share != TEST_SHARE:
        raise InputError(
            f"Give {option('at')} or {option('test_share')}, not both: a date settles the share."
        )
    if at is not None and by == "random":
        raise InputError(f"{option('at')} splits by time. Leave out {option('by')}.")
    return None if at is None else seconds_of(at, option("at"))
