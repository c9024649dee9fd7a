"""Lists and records inside cells: each entry becomes a row, and each field a column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.words import free_name, sample
from offchart._data.inputs.columns import is_heading
from offchart._data.inputs.headings import DISTANCE, KEY, NAME, RANK, SCORE, SIMILARITY, TIME, VALUE
from offchart._data.inputs.shapes.cells import Decoder, leaves, singular
from offchart._data.inputs.shapes.pairs import PairRoles, could_own, is_recommended
from offchart._data.tables.labels import as_text, take
from offchart._data.tables.layout import main_kind
from offchart._data.tables.nested import is_list
from offchart._data.tables.table import OpenTable, plain_name
from offchart._data.tables.unfolded import Cells, NewRows, unfolded

_MEASURES = (SCORE, SIMILARITY, VALUE, DISTANCE, TIME)
_PLACE = "\0place"  # the path of each entry's place in its list, which no field can have


class NestedField(NamedTuple):
    """A column of the table, or a field inside one, with its first cells."""

    column: int
    path: str
    cells: pa.Array

    @property
    def heading(self) -> str:
        """`userId` for the path `input.userId`, but `user.id` as it is."""
        steps = self.path.split(".")[1:]
        named = [step for step in steps if not step.startswith("$")] or steps
        pair = ".".join(map(singular, named[-2:]))
        return pair if len(named) > 1 and is_heading(pair) else named[-1]


FieldsOf = Callable[[Cells], list[NestedField]]


def unfold_lists(
    table: OpenTable, pair: PairRoles, decoders: dict[int, Decoder]
) -> OpenTable | None:
    """Make rows of a table's lists. Return None if its plain columns hold the pairs."""
    plain = [name for at, name in enumerate(table.names) if at not in decoders]
    wanted = pair.measure and any(is_recommended(table.names[at]) for at in decoders)
    if (not wanted and _has_pairs(plain, pair)) or (not table.has_header and min(decoders) > 1):
        return None

    def fields_of(cells: Cells) -> list[NestedField]:
        decoded = {at: decoders[at](c) if at in decoders else c for at, c in cells.items()}
        named = ((at, leaves(f"{at}.{table.names[at]}", each)) for at, each in decoded.items())
        return [NestedField(at, path, inner) for at, found in named for path, inner in found]

    fields = [each for at in range(len(table.names)) for each in _first(table, at, fields_of)]
    outer = [each for each in fields if not is_list(each.cells.type)]
    lists = [each for each in fields if is_list(each.cells.type)]
    if not lists or (not wanted and _has_pairs([each.heading for each in outer], pair)):
        return _unfold_records(table, outer, fields_of)
    main = _main_list(table, lists, pair)
    owner = _owner(table, outer, main, pair)
    # A number beside a list, such as its length, is no measure of its entries.
    outer = [owner] + [
        each
        for each in outer
        if each is not owner and not (_is_numeric(each.cells) and could_own(each.heading))
    ]
    beside = [each for each in lists if each is not main and _runs_beside(each, main)]
    paths = [each.path for each in (main, *beside)]
    place, *entries = _entries([main, *beside], paths)[0]
    own = [each for each in entries if f"{each.path}.".startswith(f"{main.path}.")]
    member = _member(main, own, pair)
    entries = [member, *(each for each in entries if each is not member)]
    header = [each.heading for each in outer] + _entry_headings(main, entries, pair)
    roles = {pair.owner: 0, pair.member: len(outer)}
    if (
        pair.measure
        and RANK.best_of(header[len(outer) :]) is None
        and not pa.types.is_map(main.cells.type)
    ):
        roles["rank"], entries, header = len(header), [*entries, place], [*header, "rank"]
    if not table.has_header and header[0].isdecimal():
        header[0] = pair.owner
    columns = [*outer, *entries]

    def unfold(cells: Cells, first: int) -> NewRows:
        found = fields_of(cells)
        inner, old_rows = _entries(found, paths)
        new = {each.path: each.cells for each in inner}
        new |= {f.path: take(f.cells, old_rows) for f in found if not is_list(f.cells.type)}
        return {at: new[c.path] for at, c in enumerate(columns) if c.path in new}, old_rows

    origins = [(main.column, each.column) for each in columns]
    note = f"made a row of each entry in {table.heading(main.column)}."
    return unfolded(table, _distinct(header), origins, unfold, roles=roles, note=note)


def _first(table: OpenTable, column: int, fields_of: FieldsOf) -> list[NestedField]:
    """Return the fields of a column's first cells. A bad cell is reported if it is read."""
    cells = table.first_cells(column)
    for rows in (len(cells), 1, 0):
        try:
            return fields_of({column: cells.slice(0, rows)})
        except ValueError:
            continue
    return []


def _has_pairs(names: list[str], pair: PairRoles) -> bool:
    owner, member = pair.find_owner(names), pair.find_member(names, strictly=True)
    return owner is not None and member is not None and owner != member


def _unfold_records(table: OpenTable, fields: list[NestedField], fields_of: FieldsOf) -> OpenTable:
    """Make a column of each field, where no list is needed."""

    def unfold(cells: Cells, first: int) -> NewRows:
        new = {each.path: each.cells for each in fields_of(cells)}
        found = {at: new[each.path] for at, each in enumerate(fields) if each.path in new}
        return found, np.arange(len(next(iter(cells.values()))))

    # The keys of a JSON object have no heading, and may only number its records.
    header = [f.heading if table.has_header or not f.heading.isdecimal() else "" for f in fields]
    origins = [(each.column,) for each in fields]
    note = "made a column of each field of its records."
    return unfolded(table, header, origins, unfold, roles={}, note=note)


def _main_list(table: OpenTable, lists: list[NestedField], pair: PairRoles) -> NestedField:
    """Return the list that holds the members."""

    def fit(field: NestedField) -> tuple[bool, ...]:
        name = field.heading
        given = pair.member_col is not None and plain_name(pair.member_col) == plain_name(name)
        recommended = is_recommended(name) == bool(pair.measure)
        named = pair.find_member([singular(name)]) is not None
        return given, not _is_measure(name), recommended, named

    best = [each for each in lists if fit(each) == max(map(fit, lists))]
    if len(best) > 1 and table.has_header:
        raise InputError(
            f"{table.name}: several lists could hold the {pair.member}s: "
            f"{sample((each.heading for each in best), 20)}. "
            f"Name one with {option(f'{pair.member}_col')}."
        )
    return best[0]


def _owner(
    table: OpenTable, outer: list[NestedField], main: NestedField, pair: PairRoles
) -> NestedField:
    """Return the field that says whose each list is."""
    names = [each.heading for each in outer]
    if (at := pair.find_owner(names)) is not None:
        return outer[at]
    filled = [each for each in outer if each.cells.null_count < len(each.cells)]
    could = [each for each in filled if could_own(each.heading)] or filled[:1]
    could = [each for each in could if not _is_length(each, main)] or could
    key = KEY.best_of([each.heading for each in could])
    if could and (key is not None or len(could) == 1 or not table.has_header):
        return could[key or 0]
    raise InputError(
        f"{table.name} has lists in {table.heading(main.column)}, and no single column that is "
        f"plainly the {pair.owner} of each. It has {table.headings()}. "
        f"Name one with {option(f'{pair.owner}_col')}."
    )


def _is_length(field: NestedField, main: NestedField) -> bool:
    """Whether a field is one number throughout, or the length of each list."""
    texts, sizes = _first_texts(field.cells), [*map(str, _sizes(main.cells))]
    return _is_numeric(field.cells) and (len(set(texts)) == 1 or texts == sizes)


def _runs_beside(field: NestedField, main: NestedField) -> bool:
    """Whether a column's lists are as long as the members', as their scores are."""
    sizes = [_sizes(each.cells) for each in (field, main)]
    if len(sizes[0]) != len(sizes[1]):
        return False
    return _is_measure(field.heading) or bool(sizes[0].any() and (sizes[0] == sizes[1]).all())


def _entries(fields: list[NestedField], paths: list[str]) -> tuple[list[NestedField], NDArray[Any]]:
    """Return each entry's place and fields, from the lists at some paths, and its old row."""
    lists = {each.path: each for each in fields}
    sizes = _sizes(lists[paths[0]].cells)
    old_rows = np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(old_rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    found = [NestedField(lists[paths[0]].column, _PLACE, pa.array(places + 1))]
    for field in (lists[path] for path in paths if path in lists):
        own = _sizes(field.cells)
        entries = pc.list_flatten(_as_list(field.cells))
        if field.path != paths[0]:  # where a list beside the members is short, its cells are empty
            whole = np.repeat(own == sizes, sizes)
            rows = np.repeat(np.cumsum(own) - own, sizes) + places
            entries = take(entries, pa.array(rows, mask=~whole))
        found += [NestedField(field.column, *each) for each in leaves(field.path, entries)]
    return found, old_rows


def _member(main: NestedField, fields: list[NestedField], pair: PairRoles) -> NestedField:
    """Return the field of the entries that is the item or the target."""
    if not fields:
        raise InputError(f'The entries of "{main.heading}" are empty. Export them again.')
    if pa.types.is_map(main.cells.type) or len(fields) == 1:
        return fields[0]
    names = [each.heading for each in fields]
    for at in (pair.find_member(names), KEY.best_of(names), NAME.best_of(names)):
        if at is not None:
            return fields[at]
    ids = (f for f in fields if not _is_measure(f.heading) and not _has_fractions(f.cells))
    return next(ids, fields[0])


def _entry_headings(main: NestedField, entries: list[NestedField], pair: PairRoles) -> list[str]:
    """Return the headings of the member and the other fields. One unnamed number is the measure."""
    is_map, header = pa.types.is_map(main.cells.type), [pair.member]
    for field in entries[1:]:
        name = field.heading.rpartition(".")[2]
        unnamed = name.lstrip("_").isdecimal() or (is_map and field.path == f"{main.path}.value")
        if unnamed and _is_numeric(field.cells):
            name = pair.measure if pair.measure and pair.measure not in header else "number"
        header.append(singular(name))
    return header


def _distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for name in header:
        names.append(free_name(name, names))
    return names


def _as_list(cells: pa.Array) -> pa.Array:
    if not pa.types.is_map(cells.type):
        return cells
    entry = pa.struct(
        [cells.type.key_field.with_name("key"), cells.type.item_field.with_name("value")]
    )
    return cells.cast(pa.list_(entry))


def _sizes(cells: pa.Array) -> NDArray[np.int64]:
    return np.asarray(pc.list_value_length(_as_list(cells)).fill_null(0), np.int64)


def _is_measure(name: str) -> bool:
    return any(role.best_of([singular(name)]) is not None for role in _MEASURES) and not (
        is_recommended(name)
    )


def _first_texts(cells: pa.Array) -> list[str]:
    try:
        return list(as_text(cells.slice(0, 200)).drop_null().to_pylist())
    except pa.ArrowException:
        return []


def _is_numeric(cells: pa.Array) -> bool:
    return main_kind(_first_texts(cells)) == "number"


def _has_fractions(cells: pa.Array) -> bool:
    return _is_numeric(cells) and any("." in text for text in _first_texts(cells))
