"""A log whose rows keep their own times, so that it can be cut at a date.

A pair has one value and one time. Cutting pairs would put later rows into an earlier pair's value.
"""

from dataclasses import dataclass
from datetime import date
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.reading import Reading
from offchart._data.arguments import LogLike
from offchart._data.inputs.api import read_interactions
from offchart._data.inputs.log import LogRows, open_log, read_rows
from offchart._data.inputs.timestamps import spell_date
from offchart._data.interactions import Interactions, rows_of, times_of, traits_of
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
        returns = self.read.returns()
        if not (keep if returns is None else keep & ~returns).any():
            return None
        return self.read.only(keep).summed()

    def whole(self) -> Interactions:
        """Return the log of all rows."""
        log = self.between()
        assert log is not None
        return log

    def sides(self, at: float) -> tuple[Interactions, Interactions]:
        """Return the log before an instant, and the log from then on."""
        self.check_cut(at)
        before, after = self.between(end=at), self.between(start=at)
        if before is None or after is None:
            side = "before" if before is None else "from"
            raise InputError(
                f"{self.read.source.name} has only returns {side} {spell_date(at)}. "
                "Cut it at another date."
            )
        return before, after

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
    read = read.counted()
    times = read.rows.times
    return DatedLog(read, times_of(read.summed()) if times is None else times)


def read_dated(log: LogLike, reading: Reading | None) -> DatedLog:
    """Read a log that has times."""
    if isinstance(log, Interactions):
        log = read_interactions(log, reading=reading)
        ids = log.user_ids, log.item_ids
        return dated(LogRows(*ids, rows_of(log), log.notes, log.source, traits_of(log)))
    reading = reading or Reading()
    return dated(read_rows(open_log(log, reading), reading))


def seconds_of(when: DateLike, name: str) -> float:
    """Return a date in Unix seconds. One with no zone is taken as UTC, as a log's times are."""
    text = when.isoformat() if isinstance(when, date) else str(when).strip()
    try:
        return float(parse_times(pa.array([text]))[0])
    except CellError as error:
        raise InputError(f'{name} is "{text}", {error.fault}.') from error
