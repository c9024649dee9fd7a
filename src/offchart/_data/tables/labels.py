"""Turn a column of ids into its distinct labels and a code for each row.

Most logs have small whole numbers for ids. Those index a table directly, which is many times
faster than hashing their text.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._data.tables.output import Coded

_LARGEST_INDEX = 1 << 26
_LEAST_WAITING = 1 << 19


class Labelled(NamedTuple):
    """A column's distinct labels, and each row's position among them or -1 for none.

    Unlike `Coded`, it has no Python string for each label, which takes longer than all the rest.
    """

    labels: pa.Array
    codes: NDArray[np.int32]

    def coded(self, original_type: pa.DataType | None = None) -> Coded:
        """Return the same with Python's strings."""
        return Coded(self.labels.to_numpy(zero_copy_only=False), self.codes, original_type)

    def in_use(self) -> "Labelled":
        """Return the same without the labels that no row has."""
        used = np.zeros(len(self.labels) + 1, bool)
        used[self.codes] = True
        if used[:-1].all():
            return self
        positions = np.append(np.cumsum(used[:-1], dtype=np.int32) - 1, np.int32(-1))
        return Labelled(self.labels.filter(used[:-1]), positions.take(self.codes))


class LabelBatch(NamedTuple):
    """A batch, as small whole numbers with -1 for none, or else as text.

    Attributes:
        rows: Where `cells` are only the distinct ones, each row's position among them or -1.
    """

    cells: NDArray[np.int32] | pa.Array
    rows: NDArray[np.int32] | None = None


def as_text(cells: pa.Array) -> pa.Array:
    """Return cells of any plain type as text. A whole float is written as the integer it was."""
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices)
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
        integers = pc.if_else(whole, cells, None).cast(pa.int64(), safe=False)
        return pc.coalesce(integers.cast(pa.string()), cells.cast(pa.string()))
    if pa.types.is_decimal(cells.type) and cells.type.scale > 0:
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$|^(0)E-\d+$", r"\1")
    if cells.type == pa.uuid():
        return pa.array([cell and str(cell) for cell in cells.to_pylist()], pa.string())
    return cells.cast(pa.string())


def label_piece(cells: pa.Array) -> LabelBatch:
    """Return a batch in the form that is quickest to label."""
    if not pa.types.is_dictionary(cells.type):
        return LabelBatch(_numbers_or_text(cells))
    rows = np.asarray(cells.indices.cast(pa.int32()).fill_null(-1))
    distinct, rows = Labelled(as_text(cells.dictionary), rows).in_use()
    return LabelBatch(_numbers_or_text(distinct), rows)


def _numbers_or_text(cells: pa.Array) -> NDArray[np.int32] | pa.Array:
    if not pa.types.is_integer(cells.type):
        cells = as_text(cells)
        if not _plain_digits(cells):
            return cells
    try:
        numbers = (pc.if_else(pc.equal(cells, ""), None, cells) if _gaps(cells) else cells).cast(
            pa.int32()
        )
    except pa.ArrowInvalid:
        return cells.cast(pa.string())
    least, most = (each.as_py() or 0 for each in pc.min_max(numbers).values())
    if least < 0 or most >= _LARGEST_INDEX:
        return cells.cast(pa.string())
    return np.array(numbers.fill_null(-1) if numbers.null_count else numbers)


class Labeller:
    """Gathers the pieces of a column. Text is hashed as it comes, so it is never all in memory."""

    def __init__(self) -> None:
        self._known = pa.array([], pa.string())
        self._pieces: list[Any] = []
        self._rows: list[NDArray[np.int32] | None] = []
        self._numbered: list[int] = []
        self._waiting: list[int] = []
        self._waiting_rows = 0

    def add(self, piece: LabelBatch) -> None:
        """Take the next batch."""
        numbered = isinstance(piece.cells, np.ndarray)
        (self._numbered if numbered else self._waiting).append(len(self._pieces))
        self._pieces.append(piece.cells)
        self._rows.append(piece.rows)
        self._waiting_rows += 0 if numbered else len(piece.cells)
        # Each round hashes the known labels again, so it waits for several times as many rows.
        if self._waiting_rows > max(_LEAST_WAITING, 4 * len(self._known)):
            self._encode_waiting()

    def finish(self) -> tuple[Labelled, bool]:
        """Return the column, with empty cells coded -1, and whether any label was trimmed."""
        self._encode_waiting()
        largest = max((self._pieces[at].max(initial=0) for at in self._numbered), default=0)
        present = np.zeros(largest + 2, bool)
        for at in self._numbered:
            present[self._pieces[at]] = True
        numbers = np.flatnonzero(present[:-1])
        labels = raw = pa.concat_arrays([self._known, pa.array(numbers).cast(pa.string())])
        final, trimmed = np.arange(len(raw), dtype=np.int32), raw
        if len(self._known):
            trimmed = pc.utf8_trim_whitespace(raw)
            filled = pc.if_else(pc.equal(trimmed, ""), None, trimmed)
            filled = spelled_alike(_written_out(filled))
            if filled.null_count or len(numbers) or not filled.equals(raw):
                merged = filled.dictionary_encode()
                labels, final = merged.dictionary, np.asarray(merged.indices.fill_null(-1))
        of_text = np.append(final[: len(self._known)], np.int32(-1))
        of_number = np.zeros(len(present), np.int32)
        of_number[numbers], of_number[-1] = final[len(self._known) :], -1
        return Labelled(labels, self._codes(of_text, of_number)), not trimmed.equals(raw)

    def _codes(self, of_text: NDArray[np.int32], of_number: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return every row's code, and free each piece as soon as it is done."""
        pairs = zip(self._pieces, self._rows, strict=True)
        sizes = [len(cells if rows is None else rows) for cells, rows in pairs]
        codes, numbered, end = np.empty(sum(sizes), np.int32), set(self._numbered), 0
        for at, size in enumerate(sizes):
            found, rows = (of_number if at in numbered else of_text), self._rows[at]
            found = found.take(np.asarray(self._pieces[at], np.int32))
            codes[end : end + size] = found if rows is None else np.append(found, -1).take(rows)
            self._pieces[at] = self._rows[at] = None
            end += size
        return codes

    def _encode_waiting(self) -> None:
        waiting = [at for at in self._waiting if len(self._pieces[at])]
        texts = pa.chunked_array([self._known, *(self._pieces[at] for at in waiting)])
        chunks = texts.dictionary_encode().chunks
        for at, chunk in zip(reversed(waiting), reversed(chunks), strict=False):
            self._pieces[at], self._known = np.array(chunk.indices.fill_null(-1)), chunk.dictionary
        self._waiting, self._waiting_rows = [], 0


def take(cells: pa.Array, rows: Any) -> pa.Array:
    """Return some rows. Arrow cannot take them from the views in which polars keeps text."""
    return (cells.cast(pa.string()) if cells.type == pa.string_view() else cells).take(rows)


def labelled_piece(piece: LabelBatch) -> Labelled:
    """Return one batch as a column of its own."""
    labeller = Labeller()
    labeller.add(piece)
    return labeller.finish()[0]


def trimmed_text(cells: pa.Array) -> pa.Array:
    """Return cells as trimmed text, with null for empty ones."""
    texts = pc.utf8_trim_whitespace(as_text(cells))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def spelled_alike(labels: pa.Array) -> pa.Array:
    """Drop the `.0` of ids that are mostly whole numbers, if only some of those have it.

    pandas writes `289.0` in a file or a column that has a gap, and `289` in one that has none.
    """
    if not pc.ends_with(labels, ".0").true_count:
        return labels
    whole, pointed, decimal = (
        pc.match_substring_regex(labels, rf"^-?\d+{ending}$").true_count
        for ending in ("", r"\.0", r"\.\d+")
    )
    is_mixed = whole and pointed == decimal and 2 * (whole + pointed) > len(labels)
    return without_point(labels) if is_mixed else labels


def without_point(labels: pa.Array) -> pa.Array:
    """Return text with `289` for `289.0`."""
    if not pc.ends_with(labels, ".0").true_count:
        return labels
    return pc.replace_substring_regex(labels, r"^(-?\d+)\.0$", r"\1")


def _written_out(labels: pa.Array) -> pa.Array:
    """Among whole numbers, respell those that R shortens, as it does 100000 to `1e+05`."""
    if not pc.match_substring(labels, "e+").true_count:
        return labels
    short = pc.match_substring_regex(labels, r"^[1-9](\.\d{1,4})?e\+(0[5-9]|1[0-4])$")
    whole = as_text(pc.if_else(short, labels, None).cast(pa.float64()))
    if pc.or_(short, pc.ascii_is_decimal(labels)).false_count:
        return labels
    return pc.coalesce(whole, labels)


def _offsets(cells: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _gaps(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string() and not np.diff(_offsets(cells)).all())


def _plain_digits(cells: pa.Array) -> bool:
    """Whether each cell is empty or digits with no leading zero, so that `007` stays apart."""
    offsets = _offsets(cells)
    if offsets[0] == offsets[-1]:
        return False
    text = np.frombuffer(cells.buffers()[2], np.uint8, offsets[-1])
    if text[offsets[0] :].min() < ord("0") or text[offsets[0] :].max() > ord("9"):
        return False
    firsts = text.take(offsets[:-1], mode="clip")
    return not ((firsts == ord("0")) & (np.diff(offsets) > 1)).any()
