"""Shapes that spread a list over columns: one for each rank, one for each item, or a whole line."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.notes import remark
from offchart._data.inputs.headings import TOTALS
from offchart._data.inputs.shapes.pairs import NETWORK, PairRoles, empty_texts
from offchart._data.tables.labels import take, trimmed_text, without_point
from offchart._data.tables.table import OpenTable, plain_name
from offchart._data.tables.unfolded import Cells, NewRows, unfolded

_NO_INTERACTION = r"(?i)^([-+]?0*([.,]0*)?(e[-+]?\d+)?|nan|na|false)$"
_PADDING = ["-1", "-1.0", r"\N"]
# "Sum" and "All" may be ids, so they mark a row of totals only beside such a column.
TOTAL_ROWS = ("total", "totals", "grand total")


def unfold_wide(
    table: OpenTable,
    pair: PairRoles,
    outer: Sequence[int],
    members: Sequence[int],
    measures: Sequence[int] = (),
) -> OpenTable:
    """Make rows of a column for each rank.

    Args:
        outer: The owner's column, then others that apply to its whole list.
        members: The column of each rank, best first.
        measures: The column of each rank's score, if there are such.
    """
    padding = _padding(table, pair, members[0])

    def unfold(cells: Cells, first: int) -> NewRows:
        listed = _by_row([cells[at] for at in members])
        totals = _rows_of_totals(table, cells[outer[0]], TOTAL_ROWS)
        kept = np.flatnonzero(_are_ids(listed, padding) & np.repeat(~totals, len(members)))
        old_rows, places = np.divmod(kept, len(members))
        new = [take(cells[at], old_rows) for at in outer] + [_spelled_alike(listed.take(kept))]
        new += [_by_row([cells[at] for at in measures]).take(kept)] if measures else []
        return dict(enumerate([*new, pa.array(places + 1)])), old_rows

    header = [*(table.names[at] for at in outer), pair.member]
    # A heading such as "source" stays, so that a network that is given as an export can be told.
    if not table.has_header or NETWORK.find_owner(header[:1]) is None:
        header[0] = pair.owner
    roles = {pair.owner: 0, pair.member: len(outer)}
    header += [pair.measure or "value"] * bool(measures) + ["rank"] * bool(pair.measure)
    origins = [[*outer, *members, *measures]] * len(header)
    note = f"read {table.headings(members[:3])}{', ...' * (len(members) > 3)} as one list."
    return unfolded(table, header, origins, unfold, roles=roles, note=note)


def unfold_lines(table: OpenTable, pair: PairRoles) -> OpenTable:
    """Make rows of lines of any length, each an owner and then its members."""
    padding = _padding(table, pair, min(1, len(table.names) - 1))

    def unfold(cells: Cells, first: int) -> NewRows:
        lines = cells[0]
        if len(table.names) == 1:  # lines of uneven length hide that spaces separate their cells
            lines = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.binary_join(lines, " ")))
        sizes, found = np.asarray(pc.list_value_length(lines)), trimmed_text(lines.flatten())
        starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
        places = np.arange(len(found)) - starts
        totals = _rows_of_totals(table, found.take(np.cumsum(sizes) - sizes), TOTAL_ROWS)
        kept = np.flatnonzero((places > 0) & _are_ids(found, padding) & np.repeat(~totals, sizes))
        owners = pc.utf8_rtrim(found.take(starts[kept]), ":")
        old_rows = np.repeat(np.arange(len(sizes)), sizes)[kept]
        return dict(enumerate([owners, found.take(kept), pa.array(places[kept])])), old_rows

    header = [pair.owner, pair.member] + ["rank"] * bool(pair.measure)
    note = f"read each line as an adjacency list: a {pair.owner}, then its {pair.member}s."
    return unfolded(table, header, None, unfold, roles={pair.owner: 0, pair.member: 1}, note=note)


def unfold_matrix(
    table: OpenTable, pair: PairRoles, owner: int | None, members: Sequence[int]
) -> OpenTable:
    """Make rows of a column for each member. Rows or columns with no ids count from 0."""
    totals = [*TOTAL_ROWS]
    if _ends_in_totals(table, members):
        *members, last = members
        totals.append(table.names[last].lower())
        table.notes.append(remark(f'skipped the column "{table.names[last]}".', table.name))
    labels = pa.array(
        [table.names[at] if table.has_header else str(place) for place, at in enumerate(members)]
    )

    def unfold(cells: Cells, first: int) -> NewRows:
        numbers = _by_row([cells[at] for at in members])
        is_pair = _filled(numbers)
        if owner is not None:
            is_pair &= np.repeat(~_rows_of_totals(table, cells[owner], totals), len(members))
        kept = np.flatnonzero(is_pair)
        old_rows, columns = np.divmod(kept, len(members))
        owners = pa.array(first + old_rows) if owner is None else take(cells[owner], old_rows)
        return dict(enumerate([owners, labels.take(columns), numbers.take(kept)])), old_rows

    header = [pair.owner, pair.member, pair.measure or "value"]
    origins = [[*members, *([] if owner is None else [owner])]] * len(header)
    note = f"read a matrix with a column for each {pair.member}, in which 0 or nothing is no pair."
    return unfolded(
        table, header, origins, unfold, roles={pair.owner: 0, pair.member: 1}, note=note
    )


def _ends_in_totals(table: OpenTable, members: Sequence[int]) -> bool:
    """Whether the last column of a matrix is named as a total, and is empty only in empty rows."""
    if plain_name(table.names[members[-1]]) not in TOTALS:
        return False
    *others, last = (_filled(table.first_cells(at)) for at in members)
    return bool(np.array_equal(np.any(others, axis=0), last))


def _rows_of_totals(table: OpenTable, owners: pa.Array, names: Sequence[str]) -> NDArray[np.bool_]:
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


def _padding(table: OpenTable, pair: PairRoles, column: int) -> pa.Array:
    """Return what fills a short list up. The readers of exports and networks count their -1s."""
    return pa.array([*empty_texts(table, column), *([] if pair.measure else _PADDING)], pa.string())


def _are_ids(cells: pa.Array, padding: pa.Array) -> NDArray[np.bool_]:
    if cells.type != pa.string():
        numbers = [int(each) for each in padding.to_pylist() if re.fullmatch(r"-?\d{1,18}", each)]
        cells, padding = cells.cast(pa.int64(), safe=False), pa.array(numbers, pa.int64())
    return np.asarray(pc.and_not(cells.is_valid(), pc.is_in(cells, padding)))


def _filled(cells: pa.Array) -> NDArray[np.bool_]:
    """Return the cells of a matrix that hold an interaction."""
    nothing = pc.match_substring_regex(cells.cast(pa.string()), _NO_INTERACTION)
    return ~np.asarray(nothing.fill_null(True))


def _spelled_alike(ids: pa.Array) -> pa.Array:
    """Spell ids alike, since pandas writes `30.0` in a column with gaps and `30` in the rest."""
    return without_point(ids) if ids.type == pa.string() else ids
