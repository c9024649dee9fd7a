"""Tables that say more about items, or about users: names, artists, genres."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import option
from offchart._base.notes import remark, warning
from offchart._base.reading import Reading, Source, with_keywords
from offchart._base.words import counted
from offchart._data.ids import Ids, match
from offchart._data.inputs.columns import ColumnRoles, is_heading, read_table
from offchart._data.inputs.headings import ITEM, KEY, NAME, RANK, USER
from offchart._data.mismatch import check_uncut
from offchart._data.tables.table import OpenTable, plain_name

_EXACT = "item", "itemid"
_LEAST_DISTINCT = 0.9
_MOST_RIVALS = 8
_WORTH_A_WARNING = 0.05
_HEADER_BYTES = 200
_NO_SEPARATOR = "\x1e"


class ItemTable:
    """A table with a row for each id. An id with several is in the groups of them all.

    `read_items` makes one.

    Attributes:
        notes: What was assumed or skipped in reading.
        source: Where the table came from.
    """

    def __init__(self, table: OpenTable) -> None:
        self._table = table
        self._key_by(id_column(table, ColumnRoles(table, "").free))
        self._settled = plain_name(table.names[self._key]) in _EXACT
        self.source: Source = table.source

    @property
    def columns(self) -> list[str]:
        """The heading of each column."""
        return list(self._table.names)

    def names_for(self, ids: Ids) -> list[str]:
        """Return the name of each id, or the id itself where it has none."""
        if self._name is None:
            return list(ids)
        names = self._cells(self._name, self._ids.find(ids))
        return [name or label for name, label in zip(names, ids, strict=True)]

    def column_for(self, column: str | int, ids: Ids) -> list[str | None]:
        """Return each id's cell in a column, given by its heading or its number from 1."""
        at = self._table.find(column, "the option")
        self._choose_id_column(ids)
        found, _ = match(self._ids, ids, noun="id", names=(self._table.name, "the log"))
        return self._cells(at, found)

    def check(self, ids: Ids, name: str) -> list[str]:
        """Refuse a table that has none of the ids of the input `name`, and return notes on it."""
        guess = self._key
        self._choose_id_column(ids)
        found, notes = match(self._ids, ids, noun="id", names=(self._table.name, name))
        if self._key != guess:
            better, worse = map(self._table.heading, (self._key, guess))
            text = f"{better} has more of the ids of {name} than {worse} has"
            notes.append(remark(f"{text}, and was taken as the id.", self._table.name))
        if missing := np.count_nonzero(found < 0):
            text = f"{self._table.name} lacks {counted(missing, 'id')} of {name}."
            notes.append(warning(text) if missing >= _WORTH_A_WARNING * len(ids) else text)
        return notes

    def _key_by(self, column: int) -> None:
        choice = ColumnRoles(self._table, "")
        choice.taken["id"] = self._key = column
        if (name := _name_column(choice)) is not None:
            choice.taken["name"] = name
        place = f"{self._table.name}: {self._table.heading(column)}"
        labels, codes, _ = ids = self._table.text(column)
        self._ids, self._name = Ids(labels), name
        self._codes = codes
        self._rows = np.unique(codes, return_index=True)[1][-len(labels) or len(codes) :]
        self._columns: dict[int, NDArray[np.object_]] = {}
        self.notes: tuple[str, ...] = (*choice.notes(), *check_uncut(ids, "id", place))
        if repeats := np.count_nonzero(codes >= 0) - len(labels):
            text = f"an id comes again in {counted(repeats, 'row')}. Its first name counts."
            self.notes += (remark(text, self._table.name),)

    def _choose_id_column(self, ids: Ids) -> None:
        """Use the column that best matches these ids as the id column. Runs once."""
        if self._settled:
            return
        self._settled, table = True, self._table
        most = np.count_nonzero(self._ids.find(ids) >= 0)
        headings = [*map(plain_name, table.names)]
        rivals = [
            at
            for at, heading in enumerate(headings)
            if at == 0 or heading in ITEM.headings or heading.endswith(("id", "code"))
        ]
        for at in rivals[:_MOST_RIVALS]:
            if at != self._key and most < len(ids) and any(table.head(at)):
                labels, codes, _ = table.text(at, any_length=True)
                found = np.count_nonzero(Ids(labels).find(ids) >= 0)
                # Row numbers hold small ids by chance, and so must do far better than a heading.
                needed = most if headings[at] in ITEM.headings else 2 * most
                if found > needed and len(labels) > _LEAST_DISTINCT * len(codes):
                    most = found
                    self._key_by(at)

    def _cells(self, column: int, positions: NDArray[np.int32]) -> list[str | None]:
        if column not in self._columns:
            cells = np.array(self._table.strings(column), object)
            self._columns[column] = np.array([*cells[self._rows], None], object)
        return list(self._columns[column][positions])

    def _cells_in_all_rows(
        self, column: str | int, ids: Ids
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], list[str]]:
        at = self._table.find(column, option("by"))
        self._choose_id_column(ids)
        found, _ = match(self._ids, ids, noun="id", names=(self._table.name, "the log"))
        owners = np.full(len(self._ids) + 1, -1, np.int32)
        owners[found[found >= 0]] = np.flatnonzero(found >= 0)
        labels, cells = _texts_or_lists(self._table, at)
        rows = (owners[self._codes] >= 0) & (cells >= 0)
        return owners[self._codes[rows]], cells[rows], labels


def read_items(source: Any, reading: Reading | None = None) -> ItemTable:
    """Read a table of ids with their names and other columns. One that is read passes through."""
    if isinstance(source, ItemTable):
        return source
    return ItemTable(read_table(source, reading, name="the items"))


def ids_in(table: ItemTable) -> Ids:
    """Return all the ids of a table."""
    return table._ids  # noqa: SLF001


def cells_for(
    table: ItemTable, column: str | int, ids: Ids
) -> tuple[NDArray[np.int32], NDArray[np.int32], list[str]]:
    """Return the filled cells of a column in all the rows of some ids.

    Returns:
        For each such cell, its id's position in `ids` and its own among the column's distinct
        cells; and those cells.
    """
    return table._cells_in_all_rows(column, ids)  # noqa: SLF001


def _texts_or_lists(table: OpenTable, column: int) -> tuple[list[str], NDArray[np.int32]]:
    """Return a column's distinct cells and each row's code. A stored list is printed as JSON."""
    if not pa.types.is_nested(table.first_cells(column).type):
        labels, codes, _ = table.text(column, any_length=True)
        return labels.tolist(), codes
    lists = [cell for (cells,) in table.rows([column]) for cell in cells.to_pylist()]
    printed, codes = Ids.encode(
        json.dumps(each or [], ensure_ascii=False, default=str) for each in lists
    )
    return list(printed), codes


def lists_nothing(source: Any) -> bool:
    """Return whether a source is a file with no bytes, or only blank lines and a header."""
    if not isinstance(source, str | Path) or not (path := Path(source)).is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES + 1)
    text = start.decode("utf-8-sig", errors="replace").strip()
    cells = re.split(r"[,;\t]", text)
    is_header = "\n" not in text and all(is_heading(cell.strip('"')) for cell in cells)
    return len(start) <= _HEADER_BYTES and (is_header or text in ("", '""', "[]"))


def read_id_list(source: Any, reading: Reading | None = None) -> list[str]:
    """Return the distinct ids in a list of them, or in the id column of a table, in its order."""
    table = read_table(source, reading, name="the ids", spaces=False)
    if table.separator and not table.has_header and len(table.names) > 1:
        # A pipe cannot be read twice.
        if Path(source).is_file() and table.kind(0) == "text":
            lines = read_table(source, with_keywords(reading, sep=_NO_SEPARATOR), name="the ids")
            if not all(table.separator in line for line in lines.head(0)):
                table = lines  # names, of which some hold a comma
        if len(table.head(0)) == 1:
            across = (table.head(at)[0].strip('[]" ') for at in range(len(table.names)))
            return list(dict.fromkeys(filter(None, across)))
    cells = table.strings(id_column(table, ColumnRoles(table, "").free))
    return list(dict.fromkeys(filter(None, cells)))


def id_column(table: OpenTable, columns: list[int]) -> int:
    """Return the column headed `item` or `id`, else the first that names an item or a user."""
    exact = [at for at in columns if plain_name(table.names[at]) in _EXACT]
    keys = KEY.candidates(table, columns)
    named = sorted(ITEM.candidates(table, columns) + USER.candidates(table, columns))
    columns = [at for at in columns if not RANK.candidates(table, [at])] or columns or [0]
    # An id comes before the name, so `code,title` is keyed by its code, but `genre,artist` is not.
    ids = [at for at in named if at == columns[0] or plain_name(table.names[at]).endswith("id")]
    finer = [at for at in named if len({*table.head(at)}) > 2 * len({*table.head(columns[0])})]
    return (exact or keys or ids or finer or columns)[0]


def _name_column(choice: ColumnRoles) -> int | None:
    """Return the column headed `name` or `title`, or like `track_name`, or the first text."""
    table, free = choice.table, choice.free
    plain = {at: plain_name(table.names[at]) for at in free}
    stem = plain_name(table.names[choice.taken["id"]]).removesuffix("id")
    own = [at for at in free if plain[at] in (stem, stem + "name", stem + "title")]
    like = [at for at in free if plain[at].endswith(("name", "title"))]
    texts = choice.of_kind("text")
    if table.has_header:  # a genre or a seller is no name
        texts = [at for at in texts if plain[at] in ITEM.headings or len(free) == 1]
        texts = [
            at for at in texts if not plain[at].endswith(("id", "genre", "category", "seller"))
        ]
    return next(iter(own or NAME.candidates(table, free) or like or texts), None)
