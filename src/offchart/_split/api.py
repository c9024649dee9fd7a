"""Split a log for testing."""

from dataclasses import replace
from pathlib import Path

from offchart._base.errors import InputError, option
from offchart._base.files import PathLike, keeping_inputs
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.holdout import SplitBy, check_split, ignored_times, split_log
from offchart._data.inputs.api import read_interactions
from offchart._data.inputs.dated import (
    DateLike,
    dated,
    read_dated,
    seconds_of,
    spell_date,
)
from offchart._data.inputs.log import open_log, read_rows
from offchart._data.interactions import Interactions
from offchart._data.records import provenance
from offchart._data.written import WrittenSplit
from offchart._split.rows import output_paths, rows_of_held_pairs, write_sides

_TEST_SHARE = 0.2


def split(
    log: LogLike,
    *,
    by: SplitBy = "random",
    test_share: float = _TEST_SHARE,
    at: DateLike | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> tuple[Interactions, Interactions]:
    """Split a log into a part to train on and a part to test on.

    Args:
        log: What `read_interactions` takes or returns.
        by: "random" holds out a share of each user's pairs, but never their only one. "time"
            holds out the pairs that began last.
        test_share: The share of pairs to hold out.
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
    cut = _checked_cut(by, test_share, at, seed)
    if cut is None:
        whole = read_interactions(log, reading=reading)
        if by == "random":
            whole = replace(whole, notes=(*whole.notes, *ignored_times(whole)))
        return split_log(whole, by=by, test_share=test_share, seed=seed)
    rows = read_dated(log, reading)
    rows.check_cut(cut)
    train, test = rows.between(end=cut), rows.between(start=cut)
    assert train is not None
    assert test is not None
    return train, test


def write_split(
    file: PathLike,
    folder: PathLike,
    *,
    by: SplitBy = "random",
    test_share: float = _TEST_SHARE,
    at: DateLike | None = None,
    seed: int = 0,
    reading: Reading | None = None,
) -> WrittenSplit:
    """Split a log's file as `split` does, and write its own rows, with all their columns.

    Args:
        file: The log: a file, a folder or a glob of parts.
        folder: Where to write `train` and `test`, in the format of the log.
        by: "random" or "time", as in `split`.
        test_share: The share of pairs to hold out.
        at: A date, in place of `by` and `test_share`: the rows from then on are held out.
        seed: The seed of a random split.
        reading: How to read the log, where its header does not settle it.

    Returns:
        The paths of both files, their numbers of rows, and notes.

    Example:
        >>> oc.write_split("plays.csv", "parts", at="2024-10-01").test
        'parts/test.csv'
    """
    cut, reading = _checked_cut(by, test_share, at, seed), reading or Reading()
    with keeping_inputs():
        table = open_log(file, reading)
        train, test = output_paths(table, Path(file), Path(folder))
        read = read_rows(table, reading)
        if cut is None:
            held, notes = rows_of_held_pairs(read, by=by, test_share=test_share, seed=seed)
            settings: dict[str, object] = {"by": by, "test_share": test_share}
        else:
            rows = dated(read)
            rows.check_cut(cut)
            held, notes = rows.times >= cut, []
            settings = {"by": "time", "at": spell_date(cut)}
        write_sides(table, read.kept, held, train, test)
    return WrittenSplit(
        notes=(*read.notes, *notes),
        provenance=provenance({"log": read.source}, seed=seed, **settings),
        train=str(train),
        train_rows=int((~held).sum()),
        test=str(test),
        test_rows=int(held.sum()),
    )


def _checked_cut(by: SplitBy, test_share: float, at: DateLike | None, seed: int) -> float | None:
    """Check the settings, and return the date to cut at, if there is one, in Unix seconds."""
    check_split(by, test_share, seed)
    if at is not None and test_share != _TEST_SHARE:
        raise InputError(
            f"Give {option('at')} or {option('test_share')}, not both: a date settles the share."
        )
    return None if at is None else seconds_of(at, option("at"))
