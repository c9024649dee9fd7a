"""Numbers as files spell them. The whole column decides what a comma or a point means."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._data.tables.labels import as_text

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_DECORATION = r"[$€£¥]"
_GROUPING = r"(\d)[ '\x{2019}\x{a0}\x{202f}](\d{3})"
# PostgreSQL writes t and f.
_FLAGS = {"true|t|yes|y": "1", "false|f|no|n": "0"}


class CellError(Exception):
    """A cell that cannot be read: its position among the distinct cells, and what is wrong."""

    def __init__(self, at: int, fault: str) -> None:
        self.at, self.fault = at, fault


def number_piece(cells: pa.Array, separator: str | None) -> NDArray[Any] | None:
    """Return a batch of plain numbers, in float32 where that is exact, or None if it is not one."""
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        cells = cells if pa.types.is_boolean(cells.type) else as_text(cells)
        # Files with semicolons come from where 1.234 may be a thousand and more.
        if separator == ";" and pc.match_substring(cells, ".").true_count:
            return None
    try:
        numbers = np.asarray(cells.cast(pa.float64(), safe=False))
    except pa.ArrowInvalid:
        return None
    if cells.type == pa.string() and np.isnan(numbers).sum() > cells.null_count:
        return None
    with np.errstate(over="ignore"):
        narrow = numbers.astype(np.float32)
    return narrow if (narrow == numbers).all() or cells.type == pa.float32() else numbers.copy()


def plain_numbers(texts: pa.Array) -> pa.Array:
    """Return the cells that are numbers as programs write them, and null for the rest."""
    return pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, None).cast(pa.float64())


def parse_numbers(texts: pa.Array, separator: str | None) -> NDArray[np.float64]:
    """Read the distinct cells of a column as a spreadsheet may have formatted them, or NaN."""
    texts = pc.utf8_lower(texts)
    missing = np.asarray(pc.is_in(texts, pa.array(["nan", "-nan"])))
    return np.where(missing, np.nan, _parse_filled(pc.if_else(missing, "0", texts), separator))


def _parse_filled(texts: pa.Array, separator: str | None) -> NDArray[np.float64]:
    for pattern, replacement in [
        (_DECORATION, ""),
        (_GROUPING, r"\1\2"),
        (_GROUPING, r"\1\2"),
        (r"^\s+|[\s\x{a0}]+$", ""),
        (r"^\x{2212}", "-"),
        (r"^\((.*)\)$", r"-\1"),
        (r"^([^e]*\d)[\s\x{a0}]?%$", r"\1e-2"),
        *((f"^({word})$", digit) for word, digit in _FLAGS.items()),
    ]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    with_point, with_comma = _read(texts, ".", ","), _read(texts, ",", ".")
    unread = np.isnan(with_point), np.isnan(with_comma)
    if unread[0].any() and unread[1].any():
        raise CellError(int(min(unread, key=np.sum).argmax()), "not a number")
    if unread[0].any() or unread[1].any():
        return with_comma if unread[0].any() else with_point
    # Every mark has three digits after it. Take it as the file's own dialect would, or ask.
    marked = np.flatnonzero(with_point != with_comma)
    if not len(marked) or separator == "," or ("." in str(texts[marked[0]])) == (separator != ";"):
        return with_comma if separator == ";" else with_point
    raise CellError(int(marked[0]), "which may be a decimal or have a mark between its thousands")


def _read(texts: pa.Array, decimal: str, thousands: str) -> NDArray[np.float64]:
    """Read with the given marks. What does not fit them is NaN."""
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(\{thousands}\d{{2,3}})*\{thousands}\d{{3}}(\{decimal}\d*)?$"
    fits = pc.or_(
        pc.match_substring_regex(texts, grouped), pc.invert(pc.match_substring(texts, thousands))
    )
    plain = pc.replace_substring(pc.replace_substring(texts, thousands, ""), decimal, ".")
    return np.asarray(plain_numbers(pc.if_else(fits, plain, None)))
