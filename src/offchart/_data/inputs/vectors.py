"""A table of vectors: an id, then a column for each dimension or one column of lists."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.reading import Source
from offchart._data.inputs.columns import is_frame_index, read_table
from offchart._data.inputs.headings import HEADINGS, ITEM, USER
from offchart._data.inputs.tracks import ARTIST_WORDS, TITLE_WORDS, TRACK_WORDS
from offchart._data.tables.table import OpenTable, plain_name

_LIST_WORDS = ("embedding", "embeddings", "vector", "features")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|-?\d\.\d+e[-+]?\d+", re.IGNORECASE)
_LIST = re.compile(r"[\[{']+\s*[-\d.][-+\d.eE]*[,\s][-+\d.eE,\s]+[\]}']+")
_SAMPLE = 5


class VectorRows(NamedTuple):
    """Vectors of shape (rows, dimensions) as they were given, with their ids if they have any."""

    labels: list[str] | None
    vectors: NDArray[Any]
    source: Source
    artists: Sequence[str | None] = ()
    notes: tuple[str, ...] = ()


def read_vector_table(source: Any) -> VectorRows:
    """Read a table of vectors. Its other columns of text are ignored, but for an artist."""
    words = (*TRACK_WORDS, *ARTIST_WORDS, *_LIST_WORDS)
    table = read_table(source, name="the embeddings", headings=words)
    first_cells = [cells[:_SAMPLE].to_pylist() for cells in next(table.rows(), ())]
    header = [str(cells[0] or "").strip() for cells in first_cells if cells]
    start = int(not table.has_header and _numbers_the_columns(header))
    if start:
        table.names, table.has_header = header, True
    lists = _list_column(first_cells)
    identity, artist = _id_column(table, lists), table.named(*ARTIST_WORDS)
    if lists is None:
        vectors, notes = _from_columns(table, {identity, artist, table.named(*TITLE_WORDS)})
    else:
        vectors, notes = _from_lists(table, lists), []
    artists = () if artist is None else table.strings(artist)[start:]
    labels: Any = None if identity is None else table.strings(identity)[start:]
    if labels and None in labels:
        where = table.where(start + labels.index(None))
        raise InputError(f"{where}: the vector has no id. Give it one.")
    return VectorRows(labels, vectors[start:], table.source, artists, (*table.notes, *notes))


def _numbers_the_columns(row: list[str]) -> bool:
    """Return whether a row is a header such as `id,0,1,2`, which pandas writes for a matrix."""
    numbers = [cell for cell in row if cell.isdecimal()]
    counts = any(numbers == [str(at + base) for at in range(len(numbers))] for base in (0, 1))
    # A short count could be a vector, unless a heading stands before it.
    named = any(plain_name(cell) in {"", "clip", *HEADINGS} for cell in row[:1])
    return counts and row[-2:] == numbers[-2:] and (named or len(numbers) > 3)


def _id_column(table: OpenTable, lists: int | None) -> int | None:
    """Return the column named as an id, or else the first, unless that holds a dimension."""
    if (named := table.named(*TRACK_WORDS)) is not None:
        return named
    others = [at for at in range(len(table.names)) if at != lists]
    plain = [at for at in others if not _has_fractions(table, at)]
    first = [at for at in others[:1] if at in plain]
    if first and not _is_index(table.names[first[0]]) and first[0] != table.named(*TITLE_WORDS):
        return first[0]
    # After pandas' row numbers or a title, a column that is headed as an item is the id.
    headed = [
        at for at in ITEM.candidates(table, plain) if len({*table.head(at)}) == len(table.head(at))
    ]
    indexed = first and _is_index(table.names[first[0]])
    texts = [at for at in others[1:2] if indexed and table.kind(at) == "text"]
    return next(iter(headed or texts or first), None)


def _has_fractions(table: OpenTable, column: int) -> bool:
    return any(_FRACTION.fullmatch(cell[:100]) for cell in table.head(column))


def _is_index(heading: str) -> bool:
    return heading == "index" or is_frame_index(heading)


def _is_dimension(table: OpenTable, column: int) -> bool:
    """Whether a column holds numbers that are neither row numbers nor ids, such as an album's."""
    heading = plain_name(table.names[column])
    is_id = heading.endswith("id") and (heading in ITEM.headings or heading in USER.headings)
    return table.kind(column) == "number" and not (is_id or _is_index(table.names[column]))


def _list_column(first_cells: list[list[Any]]) -> int | None:
    """Return the column that holds lists of numbers, as such or as text like `[0.1, 0.2]`."""
    for column, cells in enumerate(first_cells):
        if any(_LIST.fullmatch(str(cell)) for cell in cells):
            return column
    return None


def _from_columns(table: OpenTable, taken: set[int | None]) -> tuple[NDArray[Any], list[str]]:
    others = [at for at in range(len(table.names)) if at not in taken]
    columns = [at for at in others if _is_dimension(table, at)]
    if len(columns) < 2:
        raise InputError(
            f"{table.name} has no vectors: it has {table.headings()}. Give an id, then a column "
            "for each dimension or one column of lists."
        )
    table.load([(column, "numbers") for column in columns])
    vectors = np.stack([table.numbers(column).astype(np.float32) for column in columns], axis=1)
    ignored = sorted(set(others) - set(columns))
    return vectors, [f"{table.name}: ignored {table.headings(ignored)}."] if ignored else []


def _from_lists(table: OpenTable, column: int) -> NDArray[np.float32]:
    """Return a column of lists as a matrix, with NaN in the row of a missing list."""
    where = f"{table.name}: {table.heading(column)}"
    try:
        lists = pa.chunked_array([_as_lists(batch[column]) for batch in table.rows()])
    except pa.ArrowException as error:
        raise InputError(f"{where} must hold lists of numbers. {error}.") from error
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    width = lengths.max()
    if len(short := np.flatnonzero((lengths > 0) & (lengths < width))):
        raise InputError(
            f"{where} has {lengths[short[0]]} numbers in row {short[0] + 1}, and {width} in "
            "another. Give vectors of one length."
        )
    vectors = np.full((len(lengths), width), np.nan, np.float32)
    vectors[lengths > 0] = np.asarray(pc.list_flatten(lists)).reshape(-1, max(width, 1))
    return vectors


def _as_lists(cells: pa.Array) -> pa.Array:
    if not pa.types.is_nested(cells.type):
        text = pc.utf8_trim(cells.cast(pa.large_string()), "[]{} \r\n")
        cells = pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), r"[,\s]+")
    return cells.cast(pa.large_list(pa.float32()), safe=False)
