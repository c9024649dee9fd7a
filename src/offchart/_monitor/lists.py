"""Served logs with a row for each request: its list of shown items becomes a row for each slot."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, option
from offchart._base.words import free_name, sample
from offchart._data.inputs.headings import CLICK, KEY, LISTED, NAME
from offchart._data.inputs.shapes.cells import decoders, is_plural, leaves, singular
from offchart._data.tables.labels import take, trimmed_text
from offchart._data.tables.table import OpenTable, plain_name
from offchart._data.tables.unfolded import unfolded

_SHOWN = re.compile("inview|shown|impression|slate|served|displayed|recommend(?!er)|^recs|exposed")
_HISTORY = re.compile("hist|previous|^past|^last")
# The roles that a request may give as the ids that were clicked, bought or put in the cart.
_BY_ID = {"click": "click|selected", "purchases": "purchas|bought", "carts": "cart"}
_NO_OUTCOME = re.compile("time|date|revenue|value|price|amount|rate|prob|score|pos|rank|index")
_FLAGS = {"0", "1", "0.0", "1.0", "true", "false"}
_LABELLED = re.compile(r"\S+-[01](\s+\S+-[01])*")
_MARKS = "|", ";", ",", " "

Decoder = Callable[[pa.Array], pa.Array]


class Leaf(NamedTuple):
    """A column, or a field of the records in one. `path` is as `context.user.id`."""

    column: int
    path: str
    cells: pa.Array

    @property
    def is_list(self) -> bool:
        """Whether each cell holds any number of entries."""
        return bool(pa.types.is_nested(self.cells.type))

    @property
    def heading(self) -> str:
        """The last step of the path, with the one before it where that is only `id` or `name`."""
        *above, last = self.path.split(".")
        is_vague = above and last.lower() in ("id", "name", "type")
        return f"{singular(above[-1])}_{last}" if is_vague else last


class Unpacked(NamedTuple):
    """A table with no list or record left in it.

    Attributes:
        of_request: The columns that hold a whole request's figure in each of its slots. The
            column with the role "share" says how much of such a figure is the slot's.
        headings: The new heading of each old column, and of each path inside one.
        padding: An id that was found to fill the ends of lists.
    """

    table: OpenTable
    of_request: Collection[int] = ()
    headings: Mapping[str, str] = {}
    padding: str | None = None


def unpack(
    table: OpenTable,
    item: str | None,
    click: str | None,
    missing: Collection[str],
    *,
    as_lists: bool,
) -> Unpacked | None:
    """Return a table with a row for each slot, or None if it has no lists or records to unpack.

    Args:
        item: The heading or path that the user named for the items. `click` is that of clicks.
        missing: The ids that stand for no item.
        as_lists: Whether the user said that cells hold lists.
    """
    decode = _decoders(table, item, as_lists=as_lists)
    fields = _Fields(table.names, decode)
    first = [each for at in range(len(table.names)) for each in fields.first(table, at)]
    shown = _shown_list(table, first, item)
    plain = [each for each in first if not each.is_list]
    if shown is None:
        if all(each.path == table.names[each.column] for each in plain):
            return None
        return _flattened(table, plain, fields)
    entries = _entries(shown)
    own = _item_of(entries, item)
    padding = _padding(shown, own, missing)
    slots = _SlotMaker(fields, shown.path, own.path, [*missing, *filter(None, [padding])], {}, [])
    made = [(own.path, shown.column, "item"), ("\0position", shown.column, "position")]
    roles = {"item": 0, "position": 1}
    made += [(each.path, each.column, each.heading) for each in entries if each is not own]
    of_request = []
    for each in (each for each in first if each is not shown):
        role = _outcome_role(each, click)
        if role and role not in roles and _holds_ids(each, shown, own, slots.missing):
            slots.by_id[each.path], roles[role] = role, len(made)
        elif each.is_list and _runs_beside(each, shown):
            slots.beside.append(each.path)
            roles |= {role: len(made)} if role and role not in roles else {}
        elif each.is_list:
            if _is_named(each, click):
                raise InputError(f'{table.name}: "{each.path}" holds neither ids nor labels.')
            continue
        else:
            of_request.append(len(made))
        made.append(
            (each.path, each.column, singular(each.heading) if each.is_list else each.heading)
        )
    roles["share"] = len(made)
    made.append(("\0share", shown.column, "share"))
    paths = [path for path, _, _ in made]
    clicked = [each.column for each in first if slots.by_id.get(each.path) == "click"]
    origins = [(shown.column, column, *clicked) for _, column, _ in made]
    header = _distinct([heading for _, _, heading in made])

    def unfold(cells: dict[int, pa.Array], _: int) -> tuple[dict[int, pa.Array], NDArray[Any]]:
        found, rows = slots.columns(cells)
        return {at: found[path] for at, path in enumerate(paths) if path in found}, rows

    note = f"made a slot of each entry in {table.heading(shown.column)}."
    rows = unfolded(table, header, origins, unfold, roles=roles, note=note)
    return Unpacked(rows, of_request, dict(zip(paths, header, strict=True)), padding)


@dataclass(frozen=True)
class _Fields:
    """Turns the cells of a table into its plain fields and lists."""

    names: list[str]
    decode: dict[int, Decoder]

    def of(self, cells: Mapping[int, pa.Array]) -> list[Leaf]:
        return [
            Leaf(at, path, inner)
            for at, each in cells.items()
            for path, inner in leaves(self.names[at], self.decode.get(at, _same)(each))
        ]

    def first(self, table: OpenTable, column: int) -> list[Leaf]:
        """Return the fields of a column's first cells. A bad cell is reported if it is read."""
        cells = table.first_cells(column)
        for rows in len(cells), 1, 0:
            try:
                return self.of({column: cells.slice(0, rows)})
            except ValueError:
                continue
        return []


@dataclass(frozen=True)
class _SlotMaker:
    """Makes the slots of some requests.

    Attributes:
        by_id: The role of each field that holds the ids of what was clicked or bought.
        beside: The lists that have an entry for each slot.
    """

    fields: _Fields
    shown: str
    item: str
    missing: list[str]
    by_id: dict[str, str]
    beside: list[str]

    def columns(self, cells: dict[int, pa.Array]) -> tuple[dict[str, pa.Array], NDArray[Any]]:
        """Return the slots' columns by their paths, and the row that each slot comes from."""
        fields = {each.path: each for each in self.fields.of(cells)}
        shown = fields.pop(self.shown)
        sizes = _sizes(shown)
        rows = np.repeat(np.arange(len(sizes)), sizes)
        found = {each.path: each.cells for each in _entries(shown)}
        found["\0position"] = pa.array(1 + np.arange(len(rows)) - (sizes.cumsum() - sizes)[rows])
        items = found[self.item] = _ids(found[self.item])
        is_slot = np.asarray(items.is_valid()) & ~np.asarray(
            pc.is_in(items, pa.array(self.missing))
        )
        weights = is_slot.astype(np.float64)
        for path, field in fields.items():
            if path in self.by_id:
                hit = _matched(items, rows, field) & is_slot
                found[path] = pa.array(hit.astype(np.int8))
                if self.by_id[path] == "click":  # what a request earned goes to its clicks
                    weights = np.where(np.bincount(rows, hit)[rows] > 0, hit, weights)
            elif path in self.beside:
                own = _sizes(field)
                if ((own != sizes) & (own > 0)).any():
                    raise ValueError(f'"{path}" and "{self.shown}" differ in length')
                places = pa.array(np.cumsum(own[rows] > 0) - 1, mask=own[rows] == 0)
                found[path] = take(_entries(field)[0].cells, places)
            elif not field.is_list:
                found[path] = take(field.cells, rows)
        found["\0share"] = pa.array(weights / np.maximum(np.bincount(rows, weights), 1)[rows])
        kept = np.flatnonzero(is_slot)
        return {path: take(each, kept) for path, each in found.items()}, rows[kept]


def _decoders(table: OpenTable, item: str | None, *, as_lists: bool) -> dict[int, Decoder]:
    """Return what makes lists of a column, with brackets or as `a|b` or `N3-1 N4-0`."""
    found = dict(decoders(table))
    mark = None
    for at, name in enumerate(table.names):
        cells = [] if at in found else [cell for cell in table.head(at) if cell]
        own = next((each for each in _MARKS if any(each in cell for cell in cells)), None)
        is_given = item is not None and plain_name(item) == plain_name(name)
        if own is None or table.kind(at) == "date" or (item is not None and not is_given):
            continue
        is_shown = bool(_SHOWN.search(plain_name(name))) and LISTED.best_of([name]) is None
        is_list = is_plural(name) and (is_shown or LISTED.best_of([singular(name)]) is not None)
        # Names hold spaces and commas too, and ids nearly always a digit.
        has_ids = all(re.search(r"\d", each) for cell in cells for each in cell.split(own))
        has_marks = own in "|;" and (is_list or is_shown)
        is_plain_list = (is_list and (has_ids or is_shown)) or (is_shown and has_ids and own == " ")
        if all(map(_LABELLED.fullmatch, cells)):
            found[at] = _labelled
        elif has_marks or is_plain_list or (as_lists and (is_given or is_list or is_shown)):
            found[at], mark = partial(_split, mark=own), own
    for at, name in enumerate(table.names):
        is_outcome = at not in found and _role_by_heading(name) and table.kind(at) != "date"
        if mark and is_outcome and not {*map(str.lower, table.head(at))} <= _FLAGS:
            found[at] = partial(_split, mark=mark)
    return found


def _shown_list(table: OpenTable, fields: list[Leaf], item: str | None) -> Leaf | None:
    """Return the list of slots. A single item beside it is the page that it was on."""
    lists = [each for each in fields if each.is_list]
    if item is not None:
        if any(_is_named(each, item) for each in fields if not each.is_list):
            return None
        named = (each for each in lists if any(_is_named(e, item) for e in [each, *_entries(each)]))
        if found := next(named, None):
            return found

    def fit(field: Leaf) -> int:
        name = plain_name(field.heading)
        if any(each.heading == "click" for each in _entries(field)[1:]):
            return 3
        if _role_by_heading(name) or _HISTORY.search(name):
            return 0
        if _SHOWN.search(name) and not _NO_OUTCOME.search(name):
            return 3
        return 1 + (LISTED.best_of([singular(field.heading)]) is not None)

    plain = [each for each in fields if not each.is_list]
    single = LISTED.best_of([each.heading for each in plain])
    most = max(map(fit, lists), default=0)
    best = [each for each in lists if fit(each) == most > (single is not None)]
    if best and single is not None and _is_among(plain[single], best[0]):
        return None  # a row for each slot, with its whole list beside it
    if len(best) > 1:
        raise InputError(
            f"{table.name}: several lists could hold what was shown: "
            f"{sample((each.path for each in best), 20)}. Name one with {option('item_col')}."
        )
    return next(iter(best), None)


def _is_among(single: Leaf, shown: Leaf) -> bool:
    lists = _texts(shown, _item_of(_entries(shown), None))
    return all(own in items for (own,), items in zip(_texts(single, single), lists, strict=False))


def _flattened(table: OpenTable, plain: list[Leaf], fields: _Fields) -> Unpacked:
    """Return a table of records with a column for each of their fields."""
    paths, header = [each.path for each in plain], _distinct([each.heading for each in plain])

    def unfold(cells: dict[int, pa.Array], _: int) -> tuple[dict[int, pa.Array], NDArray[Any]]:
        found = {each.path: each.cells for each in fields.of(cells)}
        rows = np.arange(len(next(iter(cells.values()))))
        return {at: found[path] for at, path in enumerate(paths) if path in found}, rows

    origins = [(each.column,) for each in plain]
    note = "made a column of each field of its records."
    rows = unfolded(table, header, origins, unfold, roles={}, note=note)
    return Unpacked(rows, headings=dict(zip(paths, header, strict=True)))


def _item_of(entries: list[Leaf], item: str | None) -> Leaf:
    """Return the field of a list's entries that is the item."""
    names = [each.path.rpartition(".")[2] for each in entries]
    places = (role.best_of(names) for role in (LISTED, KEY, NAME))
    usual = entries[next((at for at in places if at is not None), 0)]
    return next((each for each in entries if _is_named(each, item)), usual)


def _padding(shown: Leaf, own: Leaf, missing: Collection[str]) -> str | None:
    """Return the one id that fills the last two places of many lists, as no real item does."""
    lists = [each for each in _texts(shown, own) if len(each) > 1]
    ends = [each[-1] for each in lists if each[-1] == each[-2] and each[-1] not in (None, *missing)]
    is_many = len(ends) >= max(2, len(lists) / 10)
    # A hit can come twice in a row too, but then it also comes before other items.
    if not is_many or len(set(ends)) > 1:
        return None
    is_last = all(
        set(each[each.index(ends[0]) :]) == {ends[0]} for each in lists if ends[0] in each
    )
    return ends[0] if is_last else None


def _outcome_role(field: Leaf, click: str | None) -> str | None:
    if _is_named(field, click):
        return "click"
    role = _role_by_heading(field.heading)
    return None if role == "click" and click is not None else role


def _role_by_heading(heading: str) -> str | None:
    name = plain_name(heading)
    if _HISTORY.search(name) or _NO_OUTCOME.search(name):
        return None
    if CLICK.best_of([heading.removesuffix("s")]) is not None:
        return "click"
    return next((role for role, words in _BY_ID.items() if re.search(words, name)), None)


def _holds_ids(field: Leaf, shown: Leaf, own: Leaf, missing: Collection[str]) -> bool:
    """Whether a field names some of the shown items, and is no label or count for them."""
    given = _texts(field, _item_of(_entries(field), None))
    values = {each.lower() for row in given for each in row if each}
    if values and values <= _FLAGS and (not field.is_list or _runs_beside(field, shown)):
        return False
    if field.is_list or not values:
        return True
    pairs = zip(given, _texts(shown, own), strict=False)
    found = [row[0] in items for row, items in pairs if row[0] not in (None, "0", *missing)]
    return 2 * sum(found) >= len(found)


def _runs_beside(field: Leaf, shown: Leaf) -> bool:
    own, sizes = _sizes(field), _sizes(shown)
    return len(own) == len(sizes) and bool(own.any() and ((own == sizes) | (own == 0)).all())


def _matched(items: pa.Array, rows: NDArray[Any], field: Leaf) -> NDArray[np.bool_]:
    """Return whether each slot is the first of its request with an id that the field names."""
    named = _ids(_item_of(_entries(field), None).cells)
    coded = pa.concat_arrays([items, named]).dictionary_encode()
    codes = np.asarray(coded.indices.fill_null(-1), np.int64)
    sizes = _sizes(field)
    keys = np.r_[rows, np.repeat(np.arange(len(sizes)), sizes)] * (len(codes) + 1) + codes
    distinct, firsts = np.unique(keys[: len(items)], return_index=True)
    found = np.zeros(len(items), bool)
    found[firsts[np.isin(distinct, keys[len(items) :])]] = True
    return found


def _entries(field: Leaf) -> list[Leaf]:
    """Return the fields of a list's entries, end to end. A plain field is a list of one."""
    if not field.is_list:
        return [field]
    inner = leaves(field.path, pc.list_flatten(_as_list(field.cells)))
    found = [Leaf(field.column, path, cells) for path, cells in inner]
    return [each for each in found if not each.is_list] or found


def _as_list(cells: pa.Array) -> pa.Array:
    if not pa.types.is_map(cells.type):
        return cells
    return cells.cast(
        pa.list_(pa.struct([cells.type.key_field, cells.type.item_field.with_name("score")]))
    )


def _sizes(field: Leaf) -> NDArray[np.int64]:
    if not field.is_list:
        return np.ones(len(field.cells), np.int64)
    return np.asarray(pc.list_value_length(_as_list(field.cells)).fill_null(0), np.int64)


def _texts(field: Leaf, entry: Leaf) -> list[list[str | None]]:
    """Return one field of the entries of each row, as text."""
    texts, ends = _ids(entry.cells).to_pylist(), _sizes(field).cumsum().tolist()
    return [texts[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _ids(cells: pa.Array) -> pa.Array:
    """Return ids as text. A column of clicked ids with gaps is often saved as `11.0`."""
    return pc.replace_substring_regex(trimmed_text(cells), r"^(-?\d+)\.0$", r"\1")


def _is_named(field: Leaf, given: str | None) -> bool:
    names = field.path, field.heading, field.path.rpartition(".")[2]
    return given is not None and plain_name(given) in map(plain_name, names)


def _split(cells: pa.Array, mark: str) -> pa.Array:
    texts = trimmed_text(cells)
    return pc.utf8_split_whitespace(texts) if mark == " " else pc.split_pattern(texts, mark)


def _labelled(cells: pa.Array) -> pa.Array:
    """Read cells such as `N3-1 N4-0`, as Microsoft's news data has them."""
    lists = _split(cells, " ")
    entries = pc.extract_regex(lists.flatten(), r"^(?P<item>.+)-(?P<click>[01])$")
    if entries.null_count:
        raise ValueError('an entry does not end in "-0" or "-1"')
    sizes = np.asarray(pc.list_value_length(lists).fill_null(0))
    return pa.ListArray.from_arrays(pa.array(np.r_[0, sizes.cumsum()], pa.int32()), entries)


def _same(cells: pa.Array) -> pa.Array:
    return cells


def _distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for name in header:
        names.append(free_name(name, names))
    return names
