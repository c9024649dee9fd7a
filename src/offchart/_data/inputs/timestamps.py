"""A log's times: which columns hold them, and which rows have none that can be believed."""

import re

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.inputs.headings import HEADINGS, TIME, is_fact
from offchart._data.tables.table import OpenTable, plain_name

_YEAR = 365 * 86_400
_UNIX_1971, _UNIX_1990, _UNIX_2090 = _YEAR, 6.3e8, 120 * _YEAR
_STRAY_SHARE, _MOST_UNDATED, _LEAST_ROWS = 0.01, 0.05, 10
_SAMPLE_ROWS = 100_000
# Seconds or milliseconds from 2004 to 2033. Made-up ids often start with 10, and are left out.
_RECENT = re.compile(r"1[1-9]\d{8}(\d{3})?(\.\d+)?")


def is_unix_time(cells: list[str]) -> bool:
    """Whether most cells are large enough to be Unix times."""
    whole = [cell.partition(".")[0] for cell in cells if cell]
    large = [cell for cell in whole if cell.isdecimal() and float(cell) > _UNIX_1990]
    return len(large) > 0.9 * len(whole)


def time_columns(table: OpenTable, columns: list[int]) -> list[int]:
    """Return those of the columns that are headed as times, or hold dates."""
    return [at for at in columns if TIME.candidates(table, [at]) or table.kind(at) == "date"]


def seems_unix_time(table: OpenTable, column: int) -> bool:
    """Whether a column with no telling heading holds recent Unix times, as a few ids also do."""
    cells = [cell for cell in table.head(column) if cell]
    headed = plain_name(table.names[column]) in HEADINGS or is_fact(table, column)
    return not headed and sum(bool(_RECENT.fullmatch(cell)) for cell in cells) > 0.9 * len(cells)


def read_times(
    table: OpenTable, column: int, keep: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], list[str]]:
    """Return each row's Unix seconds, and notes.

    Rows that lie far after all others would pass for the present, so they are taken out of `keep`.
    A few rows with no time, or with a program's zero, count from the start: they are never tested.
    """
    advice = f", or choose another column with {option('time_col')}"
    times, heading = table.times(column, advice=advice), table.heading(column)
    undated, rows = np.isnan(times) & keep, np.count_nonzero(keep)
    if np.count_nonzero(undated) > _MOST_UNDATED * rows:
        raise InputError(
            f"{table.where(int(undated.argmax()))}: {heading} is empty. Give every row a "
            f"time{advice}."
        )
    step = 1 + rows // _SAMPLE_ROWS
    some = times[::step][(keep & ~undated)[::step]]
    if len(some) < _LEAST_ROWS and not undated.any():
        return times, []
    middle, notes = np.median(some), []
    if middle > _UNIX_1990:
        undated |= keep & (times < _UNIX_1971)
        some = some[some >= _UNIX_1971]
    if undated.any():
        times[undated] = times.min(where=keep & ~undated, initial=np.inf)
        text = (
            f"{heading} is empty or before 1971 in {counted(np.count_nonzero(undated), 'row')}, "
            "first here. They count from the start of the log."
        )
        notes.append(warning(text, table.where(int(undated.argmax()))))
    end = _end_of(times, keep, some)
    if (late := keep & (times > (min(end, _UNIX_2090) if middle < _UNIX_2090 else end))).any():
        first = int(late.argmax())
        text = (
            f"{heading} is {spell_date(times[first])}, long after the rest of the log. Left out "
            f"{counted(np.count_nonzero(late), 'such row')}."
        )
        notes.append(warning(text, table.where(first)))
        keep &= ~late
    return times, notes


def spell_date(seconds: float) -> str:
    """Return Unix seconds as an ISO date in UTC, with the time unless that is midnight."""
    moment = np.datetime64(int(np.floor(seconds)), "s")
    return str(moment).removesuffix("T00:00:00")


def _end_of(
    times: NDArray[np.float64], keep: NDArray[np.bool_], some: NDArray[np.float64]
) -> float:
    """Return the time after which only a few rows come, past a silence longer than the log."""
    first, last = np.quantile(some, [_STRAY_SHARE, 1 - _STRAY_SHARE], method="lower")
    after = np.r_[last, np.sort(times[keep & (times > last)])]
    silent = np.diff(after) > max(last - first, _YEAR)
    return float(after[silent.argmax()]) if silent.any() else np.inf
