"""Turn a column of ids into its distinct labels and a code for each row.

Most logs have small whole numbers for ids. Those index a table directly, which is many times
faster than hashing their text.
"""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._tables.output import Coded

_LARGEST_INDEX = 1 << 26
_LEAST_WAITING = 1 << 19

Piece: TypeAlias = NDArray[np.int32] | pa.Array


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


def label_piece(cells: pa.Array) -> Piece:
    """Return a batch as small whole numbers, with -1 for none, or else as text."""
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
        self._numbered: list[int] = []
        self._waiting: list[int] = []
        self._waiting_rows = 0

    def add(self, piece: Piece) -> None:
        """Take the next batch."""
        numbered = isinstance(piece, np.ndarray)
        (self._numbered if numbered else self._waiting).append(len(self._pieces))
        self._pieces.append(piece)
        self._waiting_rows += 0 if numbered else len(piece)
        # Each round hashes the known labels again, so it waits for several times as many rows.
        if self._waiting_rows > max(_LEAST_WAITING, 4 * len(self._known)):
            self._encode_waiting()

    def finish(self) -> tuple[Coded, bool]:
        """Return the column, with empty cells coded -1, and whether any label was trimmed."""
        self._encode_waiting()
        largest = max((self._pieces[at].max(initial=0) for at in self._numbered), default=0)
        present = np.zeros(largest + 2, bool)
        for at in self._numbered:
            present[self._pieces[at]] = True
        numbers = np.flatnonzero(present[:-1])
        raw = pa.concat_arrays([self._known, pa.array(numbers).cast(pa.string())])
        trimmed = pc.utf8_trim_whitespace(raw)
        merged = _written_out(pc.if_else(pc.equal(trimmed, ""), None, trimmed)).dictionary_encode()
        final = np.asarray(merged.indices.fill_null(-1))
        of_text = np.append(final[: len(self._known)], np.int32(-1))
        of_number = np.zeros(len(present), np.int32)
        of_number[numbers], of_number[-1] = final[len(self._known) :], -1
        codes, end = np.empty(sum(map(len, self._pieces)), np.int32), 0
        numbered = set(self._numbered)
        for at, piece in enumerate(self._pieces):
            self._pieces[at], start, end = None, end, end + len(piece)
            codes[start:end] = (of_number if at in numbered else of_text).take(piece)
        labels = np.array(merged.dictionary.to_pylist(), object)
        return Coded(labels, codes), not trimmed.equals(raw)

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


def coded_piece(piece: Piece) -> Coded:
    """Return one batch as a column of its own."""
    labeller = Labeller()
    labeller.add(piece)
    return labeller.finish()[0]


def trimmed_text(cells: pa.Array) -> pa.Array:
    """Return cells as trimmed text, with null for empty ones."""
    texts = pc.utf8_trim_whitespace(as_text(cells))
    return pc.if_else(pc.equal(texts, ""), None, texts)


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
