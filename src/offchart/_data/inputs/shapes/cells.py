"""Find the columns whose cells hold lists or records, as such or as text."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from offchart._base.errors import InputError
from offchart._base.words import sample
from offchart._data.inputs.columns import is_heading
from offchart._data.inputs.shapes.pairs import PairRoles, has_one_row_each, is_recommended
from offchart._data.tables.labels import trimmed_text
from offchart._data.tables.layout import kind
from offchart._data.tables.nested import (
    is_bracketed,
    nested_array,
    nested_type,
    parse_cell,
    split_cell,
)
from offchart._data.tables.table import OpenTable, plain_name

Decoder = Callable[[pa.Array], pa.Array]

_MARKS = ("\x02", "\t", "|", ";", ",", " ")
_LEAST_PLAIN_LIST = 3
_STRUCTURED = re.compile(r"""[\[{(]\s*(["'\[{(]|[\]}]$)|.*,|\[[\d\s.e+-]+\]$|\w""", re.S)
_TITLE = re.compile(r"[A-Z][a-z]+ ")
_PLURAL = re.compile(r"(s|list|sequence|seq|history|basket)$")


def decoders(table: OpenTable) -> dict[int, Decoder]:
    """Return what makes Arrow's lists and records of each column that has them, or has brackets."""
    found: dict[int, Decoder] = {}
    for column, name in enumerate(table.names):
        if pa.types.is_nested(table.first_cells(column).type):
            found[column] = lambda cells: cells
            continue
        first = [cell for cell in table.head(column) if cell]
        if not all(map(is_bracketed, first)):
            continue
        # The first rows may all be empty, or lack a field that later ones have.
        cells = [cell for cell in table.sample(column) if is_bracketed(cell)]
        if not cells:
            continue
        # `[unknown]` is an artist, `{5F2A-11}` a GUID and `(1, 2)` may be a key.
        listed = any(_STRUCTURED.match(cell) for cell in cells) and cells[0][0] != "("
        if listed or is_plural(name):
            spaces = not any("," in cell.partition("]")[0] for cell in cells)
            found[column] = _decoder(cells, partial(parse_cell, spaces=spaces))
    return found


def marked_decoders(table: OpenTable, pair: PairRoles, *, told: bool) -> dict[int, Decoder]:
    """Return the decoders of lists with no brackets, such as `a b c`, and of those beside them.

    Args:
        told: Whether the user said that the table holds lists.
    """
    if (found := _marked_column(table, pair, told=told)) is None:
        return {}
    column, split = found[0], partial(split_cell, mark=found[1])
    sizes = [[len(split(cell)) for cell in table.head(at)] for at in range(len(table.names))]
    own = sizes[column]
    beside = [at for at, each in enumerate(sizes) if each == own and max(own, default=0) > 1]
    return {at: _decoder(table.head(at), split) for at in (column, *beside)}


def _marked_column(table: OpenTable, pair: PairRoles, *, told: bool) -> tuple[int, str] | None:
    """Return the column of members and what divides its entries, if its cells are lists."""
    owner = pair.find_owner(table.names) or 0
    others = [at for at in range(len(table.names)) if at != owner]
    names = [table.names[at] for at in others]
    named = pair.find_member([singular(name) for name in names])
    if named is None and table.has_header:
        named = next((at for at, name in enumerate(names) if is_recommended(name)), None)
    if not others or (named is None and len(others) > 1 and not told):
        return None
    column = others[named or 0]
    cells = [cell for cell in table.head(column) if cell]
    mark = next((mark for mark in _MARKS if any(mark in cell for cell in cells)), " " * told)
    if told or not mark or any(kind(cell) == "date" for cell in cells):
        return (column, mark) if told else None
    lists = [split_cell(cell, mark) for cell in cells]
    ids = all(re.search(r"\d", str(entry)) for entries in lists for entry in entries)
    plural = is_plural(table.names[column])
    if mark == "\x02" or (plural and (ids or mark not in " ,")):  # Hive's mark is in no name
        return column, mark
    long = 2 * sum(len(entries) >= _LEAST_PLAIN_LIST for entries in lists) > len(lists)
    are_titles = mark == " " and not ids and any(_TITLE.search(cell) for cell in cells)
    if (plural and not are_titles) or (ids and long):
        return (column, mark) if has_one_row_each(table, owner) else None
    # An export with one row a user and no rank or score is far more often lists than a top 1.
    several = 2 * sum(len(entries) > 1 for entries in lists) >= len(lists)
    is_bare = all(table.kind(at) != "number" for at in others if at != column)
    is_doubtful = plural or (pair.input == "recs" and several and is_bare and not are_titles)
    if is_doubtful and has_one_row_each(table, owner):
        example = sample([next(cell for cell in cells if mark in cell)])
        raise InputError(
            f"{table.name}: a cell of {table.heading(column)}, such as {example}, may be one "
            f"{pair.member} or several. If it is a list, give {pair.asking('lists')}, and if it "
            f"is one {pair.member}, {pair.asking('rows')}."
        )
    return None


def leaves(name: str, cells: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """Yield the fields of a column of records, at any depth, by their paths such as `input.id`."""
    if not pa.types.is_struct(cells.type):
        yield name, cells
        return
    for field, inner in zip(cells.type, cells.flatten(), strict=True):
        yield from leaves(f"{name}.{field.name}", inner)


def is_plural(name: str) -> bool:
    """Whether a heading names many things, as `items` and `top_10` do."""
    plain = plain_name(name)
    return bool(re.match(r"top[\dkn]", plain) or (_PLURAL.search(plain) and plain != "business"))


def singular(name: str) -> str:
    """Return `item_id` for `item_ids` or `item_id_list`, and any other heading as it is."""
    short = re.sub(r"(?i)[_ ]?(list|seq|sequence)(:\w+)?$|s$", "", re.sub(r"(?i)ies$", "y", name))
    return short if is_heading(short.rpartition(".")[2]) else name


def _decoder(first_cells: list[str], parse: Callable[[str], Any]) -> Decoder:
    """Return a decoder to the type that the first cells show."""
    values = []
    for cell in filter(None, first_cells):
        try:
            values.append(parse(cell))
        except ValueError:
            continue  # its line is reported if the column is read
    shape = nested_type(values or [[]], is_heading)

    def decode(cells: pa.Array) -> pa.Array:
        return nested_array(
            [cell and parse(cell) for cell in trimmed_text(cells).to_pylist()], shape
        )

    return decode
