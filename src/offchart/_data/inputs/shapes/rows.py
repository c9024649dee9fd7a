"""Decide which shape a table has, and return it with a row for each pair."""

import re
from collections import defaultdict
from collections.abc import Sequence

from offchart._base.errors import InputError
from offchart._base.notes import warning
from offchart._base.reading import Layout, Reading
from offchart._data.inputs.columns import is_frame_index, is_heading
from offchart._data.inputs.headings import SCORE, SIMILARITY, VALUE
from offchart._data.inputs.shapes.cells import decoders, marked_decoders
from offchart._data.inputs.shapes.grids import TOTAL_ROWS, unfold_lines, unfold_matrix, unfold_wide
from offchart._data.inputs.shapes.lists import unfold_lists
from offchart._data.inputs.shapes.pairs import (
    EXPORT,
    LOG,
    NETWORK,
    PairRoles,
    could_own,
    empty_texts,
    has_one_row_each,
    is_recommended,
)
from offchart._data.inputs.timestamps import is_unix_time
from offchart._data.tables.layout import is_numbered, kind
from offchart._data.tables.table import OpenTable, plain_name

__all__ = ["EXPORT", "LOG", "NETWORK", "as_rows"]

_ORDINALS = ["first", "second", "third", "fourth", "fifth"]
_ORDINALS += ["sixth", "seventh", "eighth", "ninth", "tenth"]
_NUMBERED = re.compile(rf"(\D*?)(?:(\d{{1,9}})(?:st|nd|rd|th)?|({'|'.join(_ORDINALS)}))(\D*)")
_PLACE = "place"  # the stem of headings that are bare ordinals
_WHOLE = re.compile(r"-?\d+(\.0)?:?")
_FEW_ROWS = 20
# With no header, so many columns of numbers are more likely a matrix than pairs with features.
_MANY_COLUMNS = 12


def as_rows(table: OpenTable, reading: Reading, pair: PairRoles) -> OpenTable:
    """Return a table as it is if it has a row for each pair, and otherwise unfolded into one."""
    if reading.layout == "rows":
        return table
    return _unfolded(table, pair.given(table, reading), reading.layout) or table


def _unfolded(table: OpenTable, pair: PairRoles, layout: Layout | None) -> OpenTable | None:
    found = decoders(table)
    if layout in (None, "lists") or table.has_header or found:
        lists = found or marked_decoders(table, pair, told=layout == "lists")
        if lists and (rows := unfold_lists(table, pair, lists)):
            return rows
        if lists or layout == "lists":
            return None
    if layout is None and pair.member_col in table.names:
        return None
    series = _series(table.names)
    if table.has_header and [len(table.names)] != [*map(len, series.values())]:
        return _under_headings(table, pair, layout, series)
    return _with_no_headings(table, pair, layout)


def _series(names: Sequence[str]) -> dict[str, dict[int, int]]:
    """Return the columns whose headings differ only in a number, by that number, for each stem."""
    found: dict[str, dict[int, int]] = defaultdict(dict)
    plain = [plain_name(name[:200]) for name in names]
    for at, name in enumerate(plain):
        if parts := _NUMBERED.fullmatch(name):
            number = int(parts[2]) if parts[2] else _ORDINALS.index(parts[3]) + 1
            found[parts[1] + parts[4] or _PLACE * bool(parts[3])][number] = at
    for stem, columns in found.items():  # as in `item,item2`, or pandas' `item,item.1`
        if stem and stem in plain:
            columns[min(columns) - 1] = plain.index(stem)
    return {stem: dict(sorted(each.items())) for stem, each in found.items() if len(each) > 1}


def _under_headings(
    table: OpenTable, pair: PairRoles, layout: Layout | None, series: dict[str, dict[int, int]]
) -> OpenTable | None:
    """Return the rows of a wide table or a matrix that has a header, or None if it is neither."""
    measures = [stem for stem in series if _is_measure(stem)]
    stem = next((each for each in series if each not in measures), None)
    numbers = {} if stem is None else series[stem]
    numbered = {at for each in series.values() for at in each.values()}
    rest = [at for at in range(len(table.names)) if at not in numbered]
    named = pair.find_owner([table.names[at] for at in rest])
    owner = 0 if named is None else rest[named]
    others = [at for at in range(len(table.names)) if at != owner]
    others = [at for at in others if could_own(table.names[at])]
    unknown = [at for at in others if not is_heading(table.names[at])]
    if owner in numbered or len(others) < 2 or (layout is None and _is_saved_frame(table)):
        return None
    # Among the titles above a matrix, a few may be headings by chance.
    mostly_unknown = len(unknown) >= 0.8 * len(others)
    plain = [table.names[at] for at in rest if at != owner]
    if not mostly_unknown and (not numbers or pair.find_member(plain) is not None):
        return None
    # Beside a column of items, numbered ones such as `user_feature_1` describe the row.
    describes = stem and pair.find_member([stem]) is None and not is_recommended(stem)
    if layout is None and describes and pair.input == "log" and pair.find_member(plain) is not None:
        return None
    members = [*numbers.values()] or others
    first_rows = [*zip(*map(table.head, [owner, *members]), strict=False)]
    lists = _first_lists(table, first_rows, members[0])
    in_order = bool(numbers) and min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)
    # In a log, bare numbers above numbers are the ids of items.
    is_wide = (
        in_order and _are_lists(lists) and bool(pair.measure or stem or not _are_numbers(lists))
    )
    if pair.input == "network" and len(members) == 2:  # `item1,item2` are the two ends of a link
        is_wide = is_wide and pair.find_member([stem or ""], strictly=True) == 0
    is_wide = is_wide or (in_order and (stem == _PLACE or is_recommended(stem or "")))
    if layout in ("wide", "adjacency") or (layout is None and is_wide):
        scores = [
            [*series[each].values()] for each in measures if len(series[each]) == len(members)
        ]
        outer = [owner, *(at for at in rest if at != owner and at not in members)]
        outer = [at for at in outer if at == owner or table.kind(at) != "number"]
        return unfold_wide(table, pair, outer, members, scores[0] if scores else ())
    if layout == "matrix":
        return unfold_matrix(table, pair, owner, others)
    cornered = named is not None or is_frame_index(table.names[0])
    if not (cornered and mostly_unknown and all(table.kind(at) != "text" for at in others)):
        return None
    if is_unix_time(table.head(others[-1])) or not has_one_row_each(table, owner):
        return None
    rows = [*zip(*map(table.head, others), strict=False)]
    if len(others) > 2 and (stem == "" or not _are_lists(rows)):
        return unfold_matrix(table, pair, owner, others)
    if stem == "" or {cell for row in rows for cell in row} <= {"", "0", "1"}:
        raise _may_be_a_matrix(table, pair)
    if named is not None and pair.measure:
        _doubt(table, pair)
    return None


def _is_saved_frame(table: OpenTable) -> bool:
    """Whether a few columns follow row numbers, as when pandas or R saves pairs with no names."""
    if len(table.names) > 5 or not is_frame_index(table.names[0]) or table.kind(0) != "number":
        return False
    return table.names[1] != "1" and is_numbered(["", *table.names[1:]])


def _with_no_headings(table: OpenTable, pair: PairRoles, layout: Layout | None) -> OpenTable | None:
    """Return the rows of lines that are lists, or a bare matrix, or None if rows are pairs."""
    columns = list(range(len(table.names)))
    if len(columns) == 1 and (layout == "matrix" or table.separator is None):
        return None
    if layout == "matrix":
        has_ids = table.kind(0) == "text"
        return unfold_matrix(table, pair, 0 if has_ids else None, columns[has_ids:])
    if layout is None and not _are_adjacency_lines(table, pair):
        if pair.owner_col is None and _is_like_a_matrix(table):
            raise _may_be_a_matrix(table, pair)
        return None
    if table.separator is not None:
        return unfold_lines(table, pair)
    return unfold_wide(table, pair, [0], columns[1:])


def _is_like_a_matrix(table: OpenTable) -> bool:
    """Whether bare rows of numbers are too long for pairs, or have no ids where pairs have them."""
    columns = range(len(table.names))
    if len(columns) < 5 or any(table.kind(at) not in ("number", "empty") for at in columns[1:]):
        return False
    second = table.head(1)
    are_ids = _are_numbers([second]) and 2 * sum(c in ("", "0", "0.0") for c in second) <= len(
        second
    )
    return len(second) > 1 and (len(columns) >= _MANY_COLUMNS or not are_ids)


def _may_be_a_matrix(table: OpenTable, pair: PairRoles) -> InputError:
    return InputError(
        f"{table.name} may be a matrix, with a column for each {pair.member}. If so, give "
        f"{pair.asking('matrix')}, and if it has a row for each pair, {pair.asking('rows')}."
    )


def _first_lists(table: OpenTable, rows: Sequence[Sequence[str]], column: int) -> list[list[str]]:
    """Return what follows the owner in each row but one of totals, with "" for what is no id.

    Args:
        column: One that holds members.
    """
    empty = empty_texts(table, column)
    lists = (row[1:] for row in rows if row[0].lower() not in TOTAL_ROWS)
    return [["" if cell in empty else cell for cell in each] for each in lists]


def _are_adjacency_lines(table: OpenTable, pair: PairRoles) -> bool:
    """Whether each line is a list: no two start alike, and the rest are ids of one kind."""
    lines = table.first_rows()
    if len(table.names) == 1 and table.separator:
        lines = [" ".join(line).split() or [""] for line in lines]
        if not all(re.search(r"\d", line[0]) for line in lines):
            return False
    longest = max(map(len, lines), default=0)
    if longest < 3 or len({line[0] for line in lines}) < len(lines):
        return False
    lists = _first_lists(table, lines, min(1, len(table.names) - 1))
    if not _are_lists(lists) or any(is_unix_time(each[-1:]) for each in lists if any(each[-1:])):
        return False
    sizes = {sum(map(bool, each)) if longest > 3 else len(each) for each in lists} - {0}
    if len(sizes) > 1 or len(table.names) == 1:
        # Many lines of two or three cells are more likely pairs, some of which lack a value.
        return longest > 3 or len(lines) < _FEW_ROWS
    # Lines of one length may be pairs with numbers after them, unless they are too long for that.
    least = 5 if not pair.measure else 4 if _are_numbers(lists) else 3
    if longest < least - 1 or not has_one_row_each(table, 0):
        return False
    if longest >= least and not all(each[1:2] in (["0"], ["1"]) for each in lists):
        return True
    _doubt(table, pair)
    return False


def _doubt(table: OpenTable, pair: PairRoles) -> None:
    """Refuse rows that may be short lists. A few lines of a log or a network get a warning."""
    text = (
        f"each {pair.owner} has one row, and the numbers after its {pair.member} may be more "
        f"{pair.member}s. If each row is a list, give {pair.asking('wide')}"
    )
    last = table.head(len(table.names) - 1)
    if len(set(last)) == 1 < len(last) or not _are_numbers([last]):
        return  # no list ends in a fraction, and not all in one item
    if pair.input == "recs" or len(last) >= _FEW_ROWS:
        raise InputError(f"{table.name}: {text}, and if not, {pair.asking('rows')}.")
    table.notes.append(warning(f"{text}.", table.name))


def _are_lists(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows hold ids alone, all whole numbers or all not, with no gaps and few repeats."""
    lists = [[cell for cell in row if cell not in ("", "-1", "-1.0")] for row in rows]
    if any("" in row[: len(ids)] for row, ids in zip(rows, lists, strict=True)):
        return False
    cells = [cell for ids in lists for cell in ids[:50]]
    if any(kind(cell) != "text" and not _WHOLE.fullmatch(cell) for cell in cells):
        return False
    # Some ids of one kind may be all digits, as ISBNs are, but then not those of just one column.
    places = [[ids[at] for ids in lists if at < len(ids)] for at in range(3)]
    if len({_are_numbers([each]) for each in places if each}) > 1:
        return False
    return sum(len(set(ids)) for ids in lists) >= 0.9 * sum(map(len, lists)) > 0


def _are_numbers(rows: Sequence[Sequence[str]]) -> bool:
    return all(_WHOLE.fullmatch(cell) for row in rows for cell in row if cell)


def _is_measure(stem: str) -> bool:
    named = any(role.best_of([stem]) is not None for role in (SCORE, SIMILARITY, VALUE))
    return stem.endswith("score") or (named and not stem.startswith("pred"))
