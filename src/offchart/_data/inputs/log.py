"""Logs: who played or bought what."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, issparse

from offchart._base.errors import InputError, option
from offchart._base.notes import remark, text_of, warning
from offchart._base.reading import Reading, Source
from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._data.inputs.columns import ColumnRoles, headings_in, read_table, sorted_ids
from offchart._data.inputs.counting import count_rows
from offchart._data.inputs.headings import USER, VISIT
from offchart._data.inputs.left_out import apply_caps, giant_user_notes, without_placeholders
from offchart._data.inputs.log_columns import choose_columns
from offchart._data.inputs.pairs import sum_pairs
from offchart._data.inputs.shapes.pairs import missing_items
from offchart._data.inputs.shapes.rows import LOG, as_rows
from offchart._data.inputs.timestamps import read_times
from offchart._data.interactions import Interactions, Origin, PairRows, Traits, activity, select
from offchart._data.mismatch import check_uncut, twin_notes
from offchart._data.tables.output import Coded
from offchart._data.tables.table import OpenTable

# With no repeats, a dated log's rows add only their order among equal times, which matters in a
# test set. A log with more rows than this is spared their memory.
_MOST_ROWS_KEPT = 10_000_000


def open_log(source: Any, reading: Reading, name: str = "the log") -> OpenTable:
    """Open a log of any shape, as a table with a row for each interaction."""
    return as_rows(open_source(source, reading, name), reading, LOG)


def open_source(source: Any, reading: Reading, name: str) -> OpenTable:
    """Open a source, or a SciPy matrix, whose row and column numbers become the ids."""
    gaps = 0
    if issparse(source) and source.ndim == 2:
        entries = coo_array(source)
        gaps = int(np.isnan(entries.data).sum())
        found = (entries.data != 0) & ~np.isnan(entries.data)
        if not found.any():
            raise InputError(f"{name} has no interaction: each entry of the matrix is 0 or NaN.")
        columns = {"user": entries.row, "item": entries.col, "value": entries.data}
        source = {heading: column[found] for heading, column in columns.items()}
    named = headings_in(value for name, value in vars(reading).items() if name.endswith("_col"))
    table = read_table(source, reading, name=name, headings=named)
    if gaps:
        table.notes.append(remark(f"skipped {counted(gaps, 'entry', 'entries')} of NaN.", name))
    return table


@dataclass(frozen=True)
class LogRows:
    """The rows of a log.

    Attributes:
        kept: Which rows of the table these are, or None for all.
        idle: Which of them show no interest, or None. Only `split` has a use for those.
        user_heading: That of the column that was taken for the users, if it has one.
    """

    user_ids: Ids
    item_ids: Ids
    rows: PairRows
    notes: tuple[str, ...]
    source: Source
    traits: Traits
    kept: NDArray[np.bool_] | None = None
    idle: NDArray[np.bool_] | None = None
    user_heading: str | None = None

    def only(self, keep: NDArray[np.bool_]) -> "LogRows":
        """Return some of the rows, with the ids that they use."""
        rows = self.rows.only(keep)
        user_ids, users = _in_use(self.user_ids, rows.users)
        item_ids, items = _in_use(self.item_ids, rows.items)
        rows = rows._replace(users=users, items=items)
        return LogRows(user_ids, item_ids, rows, self.notes, self.source, self.traits)

    def counted(self) -> "LogRows":
        """Return the rows that show interest."""
        return self if self.idle is None else self.only(~self.idle)

    def returns(self) -> NDArray[np.bool_] | None:
        """Return which rows take something back, or None if none does."""
        values = self.rows.values
        if values is None or not self.traits.nets_returns:
            return None
        found = np.signbit(values)  # the return of something free is -0.0
        return found if found.any() else None

    def summed(self) -> Interactions:
        """Return the log's distinct pairs. This reorders `rows`, but not those of one user."""
        if self.idle is not None:
            return self.counted().summed()
        rows, traits, name = self.rows, self.traits, self.source.name
        shape, bought = (len(self.user_ids), len(self.item_ids)), None
        if (returns := self.returns()) is not None:
            purchases = PairRows(
                rows.users.copy(), rows.items.copy(), 1 - returns.astype("f4"), None
            )
            bought = sum_pairs(purchases, shape)[0].data > 0
        matrix, times = sum_pairs(rows, shape)
        notes, merged = [*self.notes], len(rows.users) - matrix.nnz
        if merged:
            how = "added their values"
            how = how if traits.has_values else "took the number of its rows as its value"
            text = f"merged {counted(merged, 'row')} into an earlier one of the same pair"
            notes.append(remark(f"{text}, and {how}.", name))
        dated = times is not None and (merged > 0 or matrix.nnz <= _MOST_ROWS_KEPT)
        needed = dated or traits.is_visits or (merged > 0 and traits.may_be_ratings)
        ids = self.user_ids, self.item_ids
        origin = Origin(*ids, rows, matrix.nnz) if needed else None
        log = Interactions(*ids, matrix, (), self.source, times, traits, merged > 0, origin)
        if bought is not None and not bought.all():
            text = (
                f"left out {counted(np.count_nonzero(~bought), 'pair')} with only negative values, "
                f"such as returns or dislikes. To keep them, give a negative {option('min_value')}."
            )
            if not bought.any():
                raise InputError(f"No row is left to read. {remark(text, name)}")
            log = select(log, bought)
            notes.append(warning(text, name))
        notes += [remark(note, name) for note in giant_user_notes(activity(log))]
        return replace(log, notes=tuple(notes))


def read_rows(table: OpenTable, reading: Reading, *, is_test: bool = False) -> LogRows:
    """Read the rows that have a user and an item, and that the options do not leave out."""
    roles, notes, why_no_times = choose_columns(table, reading)
    value, time = roles.taken.get("value"), roles.taken.get("time")
    texts = [roles.taken.get(role) for role in ("user", "item", "event")]
    table.load([*((at, "text") for at in texts), (value, "numbers"), (time, "times")])
    values, times = None, None
    if value is not None:
        advice = f"Fix it or choose another column with {option('value_col')}."
        values = table.compact_numbers(value, advice=advice)
    users, items, keep, said = _read_ids(roles, reading, values)
    values, idle, traits, more = count_rows(roles, reading, values, keep, is_test=is_test)
    notes += [*said, *more]
    if reading.max_user_items or reading.max_item_users:
        within = keep.copy() if idle is None else keep & ~idle
        notes += [remark(text, table.name) for text in apply_caps(users, items, reading, within)]
        keep = within
    if not (keep if idle is None else keep & ~idle).any():
        why = " ".join(map(text_of, roles.notes() + notes))
        raise InputError(f"No row is left to read. {why}")
    if time is not None:
        try:
            times, said = read_times(table, time, keep)
            notes += said
        except InputError as error:
            if reading.time_col is not None:
                raise
            why_no_times = str(error)
            del roles.taken["time"]
    if why_no_times:
        notes.append(warning(f"Times were left out. {why_no_times}"))
    roles.taken.pop("relevance", None)
    kept = None if keep.all() else keep
    del keep
    user_ids, user_codes = sorted_ids(users, kept)
    del users
    item_ids, item_codes = sorted_ids(items, kept)
    del items
    if kept is not None:
        values, times = (None if each is None else each[kept] for each in (values, times))
        idle = None if idle is None else idle[kept]
    user = roles.taken["user"]
    is_visits = reading.session_col is not None or bool(VISIT.candidates(table, [user]))
    return LogRows(
        user_ids,
        item_ids,
        PairRows(user_codes, item_codes, values, times),
        (*roles.notes(), *notes, *twin_notes(item_ids, "item", table.name)),
        replace(table.source, reading=reading),
        traits._replace(is_visits=is_visits, why_no_times=why_no_times),
        kept,
        idle,
        table.names[user] if table.has_header else None,
    )


def _read_ids(
    roles: ColumnRoles, reading: Reading, values: NDArray[Any] | None
) -> tuple[Coded, Coded, NDArray[np.bool_], list[str]]:
    """Return the users, the items, the rows that have both, and notes."""
    table = roles.table

    def read(at: int, noun: str, missing: object) -> tuple[Coded, NDArray[np.bool_], list[str]]:
        column = table.text(at)
        empty = column.codes < 0
        column, skipped = without_placeholders(column, noun, missing, values)
        cut = check_uncut(column, noun, f"{table.name}: {table.heading(at)}")
        return column, empty, [*(remark(note, table.name) for note in skipped), *cut]

    users, no_user, notes = read(roles.taken["user"], "user", reading.missing)
    may_choose = reading.user_col is None and reading.session_col is None
    if may_choose and (filled := float(np.mean(users.codes >= 0))) < 0.5:
        first, free = roles.taken["user"], roles.free
        while rivals := USER.candidates(table, free):
            free.remove(rivals[0])
            other = read(rivals[0], "user", reading.missing)
            if np.mean(other[0].codes >= 0) > 0.5:
                (users, no_user, notes), roles.taken["user"] = other, rivals[0]
                text = (
                    f"{table.heading(first)} is missing in {'most' if filled else 'all'} rows, so "
                    f"{table.heading(rivals[0])} is the user. Choose with {option('user_col')}."
                )
                notes.append((warning if filled else remark)(text, table.name))
                break
    items, no_item, more = read(roles.taken["item"], "item", missing_items(reading))
    if empty := np.count_nonzero(no_user | no_item):
        text = f"skipped {counted(empty, 'row')} with an empty user or item."
        notes.append(warning(text, table.name))
    return users, items, (users.codes >= 0) & (items.codes >= 0), notes + more


def _in_use(ids: Ids, codes: NDArray[np.int32]) -> tuple[Ids, NDArray[np.int32]]:
    """Return the ids that some rows use, and the rows' positions among those."""
    used = np.bincount(codes, minlength=len(ids)) > 0
    return ids[used], (np.cumsum(used, dtype=np.int32) - 1)[codes]
