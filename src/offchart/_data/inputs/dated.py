"""A log whose rows keep their own times, so that it can be cut at a date.

`Interactions` sums the rows of each pair and keeps only the earliest time. Cutting that would put
later rows into the value of an earlier pair.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.ids import Ids
from offchart._data.inputs.api import read_interactions
from offchart._data.inputs.log import LogRows, open_log, read_rows
from offchart._data.inputs.pairs import Rows
from offchart._data.interactions import (
    Interactions,
    clicked_only,
    has_repeats,
    has_values,
    times_of,
)
from offchart._data.sparse import entry_rows, pattern, reindex
from offchart._data.tables.numbers import CellError
from offchart._data.tables.times import parse_times

# A date or a time, as an object, in any spelling that a log may use, or in Unix seconds.
DateLike: TypeAlias = str | date | float


@dataclass(frozen=True)
class DatedLog:
    """The rows of a log, and the Unix seconds of each."""

    read: LogRows
    times: NDArray[np.float64]

    def between(self, start: float = -np.inf, end: float = np.inf) -> Interactions | None:
        """Return the log of the rows from `start` up to, but not at, `end`; None if it is empty."""
        keep = (self.times >= start) & (self.times < end)
        if not keep.any():
            return None
        rows = self.read.rows
        user_ids, users = _in_use(self.read.user_ids, rows.users[keep])
        item_ids, items = _in_use(self.read.item_ids, rows.items[keep])
        values = None if rows.values is None else rows.values[keep]
        kept = Rows(users, items, values, self.times[keep])
        unclicked = None if self.read.unclicked is None else self.read.unclicked[keep]
        part = replace(self.read, user_ids=user_ids, item_ids=item_ids, rows=kept)
        return replace(part, unclicked=unclicked).summed()

    def whole(self) -> Interactions:
        """Return the log of all rows."""
        log = self.between()
        assert log is not None
        return log

    def check_cut(self, at: float) -> None:
        """Refuse a date that leaves no row on one of its sides."""
        first, last = self.times.min(), self.times.max()
        if not first < at <= last:
            raise InputError(
                f"{self.read.source.name} has no row {'before' if at <= first else 'from'} "
                f"{spell_date(at)}. Its rows run from {spell_date(first)} to {spell_date(last)}. "
                "Choose a date between them."
            )


def dated(read: LogRows) -> DatedLog:
    """Return rows with their times, or say why they have none."""
    times = read.rows.times
    return DatedLog(read, times_of(read.summed()) if times is None else times)


def read_dated(log: LogLike, reading: Reading | None) -> DatedLog:
    """Read a log that has times."""
    if isinstance(log, Interactions):
        return dated(_first_rows(read_interactions(log, reading=reading)))
    reading = reading or Reading()
    return dated(read_rows(open_log(log, reading), reading))


def seconds_of(when: DateLike, name: str) -> float:
    """Return a date in Unix seconds. One with no zone is taken as UTC, as a log's times are."""
    text = when.isoformat() if isinstance(when, date) else str(when).strip()
    try:
        return float(parse_times(pa.array([text]))[0])
    except CellError as error:
        raise InputError(f'{name} is "{text}", {error.fault}.') from error


def spell_date(seconds: float) -> str:
    """Return Unix seconds as an ISO date in UTC, with the time unless that is midnight."""
    moment = np.datetime64(int(np.floor(seconds)), "s")
    return str(moment).removesuffix("T00:00:00")


def _in_use(ids: Ids, codes: NDArray[np.int32]) -> tuple[Ids, NDArray[np.int32]]:
    """Return the ids that some rows use, and the rows' positions among those."""
    used = np.bincount(codes, minlength=len(ids)) > 0
    return ids[used], (np.cumsum(used, dtype=np.int32) - 1)[codes]


def _first_rows(log: Interactions) -> LogRows:
    """Return a row for each pair of a log that is already read, with nothing from later rows."""
    matrix, notes = log.matrix, log.notes
    values = matrix.data if has_values(log) else None
    if has_repeats(log):
        values = None
        notes += (
            f"{log.source.name} was already read, which sums the rows of each pair. A sum may "
            "hold rows from after a date, so each pair counts once, at its first time. To keep "
            "values and repeats, give the file or the data frame itself.",
        )
    rows = Rows(entry_rows(matrix.indptr), matrix.indices, values, times_of(log))
    return LogRows(log.user_ids, log.item_ids, rows, None, notes, log.source, _unclicked(log, rows))


def _unclicked(log: Interactions, rows: Rows) -> NDArray[np.bool_] | None:
    """Return whether each pair was shown and never clicked, or None if none was."""
    clicked = clicked_only(log)
    if clicked is log:
        return None
    users, items = clicked.user_ids.find(log.user_ids), log.item_ids.find(clicked.item_ids)
    has_click = pattern(reindex(clicked.matrix, users, items, len(log.item_ids)))
    return np.asarray(~has_click[rows.users, rows.items])
