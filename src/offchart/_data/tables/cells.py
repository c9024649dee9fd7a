"""Lists and records that are written as text in one cell, as programs print them.

JSON is the common case. The rest is what `str` gives in Python, NumPy, Spark, Athena, Mahout and
PostgreSQL: `['a', 'b']`, `[1 2]`, `[{b, 0.9}]`, `[{item=b, score=0.9}]`, `[b:0.9]` and `{1,2}`.
Every number stays text, so that an id keeps its spelling.
"""

import json
import re
from ast import literal_eval
from contextlib import suppress
from typing import Any

from offchart._data.tables import limits

DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)

_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_WRAPPER = r"(?:np\.\w+|numpy\.\w+|array|tensor|Row|WrappedArray|List|Decimal)(?=\()"
_OPENER = re.compile(rf"({_WRAPPER})?([\[{{(])")
_QUOTED = re.compile(r"""[ub]?("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')(?=\s|[,:\]})]|$)""", re.S)
_KEY_MARK = re.compile(r"\s*(?::|=|->)\s*")
_FIELD_NAME = re.compile(r"([\w.-]{1,200}?)(?:=|: | -> )\s*")
_GAP = re.compile(r"[\s,]*")
_SCORED = re.compile(r"(.+):(-?\d*\.\d+(?:[eE][-+]?\d+)?)")
_BARE = {
    (closer, spaces): re.compile(rf"[^,\{closer}" + r"\s" * spaces + "]*")
    for closer in _CLOSERS.values()
    for spaces in (False, True)
}
_COLLECTIONS = ("Row", "WrappedArray", "List")
_NOTHING = ("None", "null", "NULL")


def is_bracketed(text: str) -> bool:
    """Whether a cell starts and ends as a list or a record does."""
    opener = _OPENER.match(text)
    return opener is not None and text.endswith(_CLOSERS[opener[2]])


def parse_cell(text: str, *, spaces: bool) -> Any:
    """Return the lists, dicts and texts in a cell, or raise ValueError.

    Args:
        spaces: Whether spaces separate entries, as in NumPy's `[1 2]`, or may stand inside one.
    """
    with suppress(ValueError, RecursionError):
        if text.count("[") + text.count("{") < limits.JSON_DEPTH or _is_shallow(text):
            return DECODER.decode(text)
    if not is_bracketed(text):
        return [text]
    value, end = _value(text, 0, "]", spaces, 0)
    if end < len(text):
        raise ValueError("something follows its end")
    return value


def split_cell(text: str, mark: str) -> list[Any]:
    """Return the entries of a list with no brackets, such as `a b`, `a|b` or `a:0.9 b:0.1`."""
    entries = (entry.strip() for entry in text.split(None if mark == " " else mark))
    return [_plain(entry) for entry in entries if entry]


def _is_shallow(text: str) -> bool:
    depth = 0
    for bracket in re.findall(r"[\[\]{}]", text):
        depth += 1 if bracket in "[{" else -1
        if depth > limits.JSON_DEPTH:
            return False
    return True


def _value(text: str, at: int, closer: str, spaces: bool, depth: int) -> tuple[Any, int]:
    """Return the value that starts at a position, and the position after it."""
    if opener := _OPENER.match(text, at):
        value, end = _group(text, opener.end(), _CLOSERS[opener[2]], spaces, depth + 1)
        if opener[1] and opener[1] not in _COLLECTIONS and isinstance(value, list) and value:
            return value[0], end  # as in `np.int64(3)` and `array([1, 2], dtype=int32)`
        return value, end
    if quoted := _QUOTED.match(text, at):
        try:
            return literal_eval(quoted[1]) if "\\" in quoted[1] else quoted[1][1:-1], quoted.end()
        except SyntaxError as error:
            raise ValueError("a quoted entry is broken") from error
    end = _after(_BARE[closer, spaces], text, at)
    word = text[at:end].strip()
    if word == "...":
        raise ValueError('"..." stands for entries that were left out in printing it')
    return None if word in _NOTHING else _plain(word), end


def _group(text: str, at: int, closer: str, spaces: bool, depth: int) -> tuple[Any, int]:
    """Return the entries up to a closing bracket: a dict if they all have keys, or else a list."""
    if depth > limits.JSON_DEPTH:
        raise ValueError(f"it is nested over {limits.JSON_DEPTH} deep, which is the limit")
    keys, values = [], []
    while not text.startswith(closer, at := _after(_GAP, text, at)):
        if at == len(text):
            raise ValueError("a bracket is not closed")
        if closer != "]" and (name := _FIELD_NAME.match(text, at)):
            keys.append(name[1])
            at = name.end()
        value, at = _value(text, at, closer, spaces, depth)
        if closer == "}" and _KEY_MARK.match(text, at):
            keys.append(str(value))
            value, at = _value(text, _after(_KEY_MARK, text, at), closer, spaces, depth)
        values.append(value)
    return dict(zip(keys, values, strict=True)) if 0 < len(keys) == len(values) else values, at + 1


def _after(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _plain(word: str) -> Any:
    scored = _SCORED.fullmatch(word) if ":" in word else None
    return list(scored.groups()) if scored else word
