"""Shapes that spread a list over columns: one for each rank, one for each item, or a whole line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.notes import remark
from offchart._data.inputs.headings import TOTALS
from offchart._data.inputs.shapes.ends import Ends
from offchart._data.tables.labels import take, trimmed_text
from offchart._data.tables.table import Table, plain_name
from offchart._data.tables.unfolded import Unfolding

Unfolded = tuple[dict[int, pa.Array], NDArray[Any]]

_NO_INTERACTION = r"(?i)^([-+]?0*([.,]0*)?(e[-+]?\d+)?|nan|na|false)$"
_PADDING = r"^(-1(\.0)?|\\N)$"


def unfold_wide(
    table: Table,
    ends: Ends,
    outer: Sequence[int],
    members: Sequence[int],
    measures: Sequence[int] = (),
) -> Unfolding:
    """Return how to read a column for each rank.

    Args:
        outer: The owner's column, then others that apply to its whole list.
        members: The column of each rank, best first.
        measures: The column of each rank's score, if there are such.
    """

    def unfold(cells: dict[int, pa.Array], first: int) -> Unfolded:
        listed = _by_row([cells[at] for at in members])
        kept = np.flatnonzero(_filled(listed, None if ends.measure else _PADDING))
        old_rows, places = np.divmod(kept, len(members))
        new = [take(cells[at], old_rows) for at in outer] + [_without_point(listed.take(kept))]
        new += [_by_row([cells[at] for at in measures]).take(kept)] if measures else []
        return dict(enumerate([*new, pa.array(places + 1)])), old_rows

    header = [ends.owner, *(table.names[at] for at in outer[1:]), ends.member]
    roles = {ends.owner: 0, ends.member: len(outer)}
    header += [ends.measure or "value"] * bool(measures) + ["rank"] * bool(ends.measure)
    origins = [[*outer, *members, *measures]] * len(header)
    note = f"read {table.headings(members[:3])}{', ...' * (len(members) > 3)} as one list."
    return Unfolding(header, origins, unfold, roles, note)


def unfold_lines(table: Table, ends: Ends) -> Unfolding:
    """Return how to read lines of any length, each an owner and then its members."""

    def unfold(cells: dict[int, pa.Array], first: int) -> Unfolded:
        lines = cells[0]
        if len(table.names) == 1:  # lines of uneven length hide that spaces separate their cells
            lines = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.binary_join(lines, " ")))
        sizes, found = np.asarray(pc.list_value_length(lines)), trimmed_text(lines.flatten())
        starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        places = np.arange(len(found)) - starts
        kept = np.flatnonzero((places > 0) & _filled(found, None if ends.measure else _PADDING))
        owners = pc.utf8_rtrim(found.take(starts[kept]), ":")
        old_rows = np.repeat(np.arange(len(sizes)), sizes)[kept]
        return dict(enumerate([owners, found.take(kept), pa.array(places[kept])])), old_rows

    header = [ends.owner, ends.member] + ["rank"] * bool(ends.measure)
    note = f"read each line as an adjacency list: a {ends.owner}, then its {ends.member}s."
    return Unfolding(header, None, unfold, {ends.owner: 0, ends.member: 1}, note)


def unfold_matrix(table: Table, ends: Ends, owner: int | None, members: Sequence[int]) -> Unfolding:
    """Return how to read a column for each member. Rows or columns with no ids count from 0."""
    # "Sum" and "All" may be ids, so they mark a row of totals only beside such a column.
    totals = ["total", "grand total"]
    if _ends_in_totals(table, members):
        *members, last = members
        totals.append(table.names[last].lower())
        table.notes.append(remark(f'skipped the column "{table.names[last]}".', table.name))
    labels = pa.array(
        [table.names[at] if table.has_header else str(place) for place, at in enumerate(members)]
    )

    def unfold(cells: dict[int, pa.Array], first: int) -> Unfolded:
        numbers = _by_row([cells[at] for at in members])
        is_pair = _filled(numbers, _NO_INTERACTION)
        if owner is not None:
            is_pair &= np.repeat(~_rows_of_totals(table, cells[owner], totals), len(members))
        kept = np.flatnonzero(is_pair)
        old_rows, columns = np.divmod(kept, len(members))
        owners = pa.array(first + old_rows) if owner is None else take(cells[owner], old_rows)
        return dict(enumerate([owners, labels.take(columns), numbers.take(kept)])), old_rows

    header = [ends.owner, ends.member, ends.measure or "value"]
    origins = [[*members, *([] if owner is None else [owner])]] * len(header)
    note = f"read a matrix with a column for each {ends.member}, in which 0 or nothing is no pair."
    return Unfolding(header, origins, unfold, {ends.owner: 0, ends.member: 1}, note)


def _ends_in_totals(table: Table, members: Sequence[int]) -> bool:
    """Whether the last column of a matrix is named as a total, and is empty only in empty rows."""
    if plain_name(table.names[members[-1]]) not in TOTALS:
        return False
    *others, last = (_filled(table.first_cells(at), _NO_INTERACTION) for at in members)
    return bool(np.array_equal(np.any(others, axis=0), last))


def _rows_of_totals(table: Table, owners: pa.Array, names: list[str]) -> NDArray[np.bool_]:
    """Return the rows whose owner has one of some names in any letter case, and note them."""
    owners = trimmed_text(owners)
    found = pc.is_in(pc.utf8_lower(owners), pa.array(names))
    for name in owners.filter(found).to_pylist():
        table.notes.append(remark(f'skipped the row "{name}".', table.name))
    return np.asarray(found)


def _by_row(columns: list[pa.Array]) -> pa.Array:
    """Return the cells of some columns as one, a row at a time. Only integers keep their type."""
    if len({each.type for each in columns}) > 1 or not pa.types.is_integer(columns[0].type):
        columns = [trimmed_text(each) for each in columns]
    order = np.arange(len(columns) * len(columns[0])).reshape(len(columns), -1).T.ravel()
    return pa.concat_arrays(columns).take(order)


def _filled(cells: pa.Array, nothing: str | None) -> NDArray[np.bool_]:
    """Return the cells that are not empty, and do not match a pattern that stands for nothing."""
    if nothing is None:
        return np.asarray(cells.is_valid())
    return ~np.asarray(pc.match_substring_regex(cells.cast(pa.string()), nothing).fill_null(True))


def _without_point(ids: pa.Array) -> pa.Array:
    """Spell ids alike, since pandas writes `30.0` in a column with gaps and `30` in the rest."""
    if ids.type != pa.string():
        return ids
    return pc.replace_substring_regex(ids, r"^(-?\d+)\.0$", r"\1")
