"""From lists and records, parsed or printed as text in a cell, to Arrow columns.

JSON is the common case. The rest is what `str` gives in Python, NumPy, Spark, Athena, Mahout and
PostgreSQL: `['a', 'b']`, `[1 2]`, `[{b, 0.9}]`, `[{item=b, score=0.9}]`, `[b:0.9]` and `{1,2}`.
Every plain value stays text, so that an id keeps its spelling.
"""

import json
import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from offchart._data.tables.layout import IsHeading

MAX_DEPTH = 64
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
_SAMPLE = 1000
_MOST_FIELDS = 100
_LONGEST_TUPLE = 4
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
        if text.count("[") + text.count("{") < MAX_DEPTH or _is_shallow(text):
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
        if depth > MAX_DEPTH:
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
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested over {MAX_DEPTH} deep, which is the limit")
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


def nested_type(
    values: Sequence[Any], is_heading: IsHeading, *, in_list: bool = False
) -> pa.DataType:
    """Return the type that fits some values.

    A dict is a record if its keys are names, and a map if they are ids. A short list inside a
    list, such as `["b", 0.9]`, is a record whose fields are numbered.
    """
    dicts = [value for value in values if isinstance(value, dict) and value]
    lists = [value for value in values if isinstance(value, list) and value]
    if dicts and _are_records(dicts, is_heading):
        keys = dict.fromkeys(chain.from_iterable(dicts))
        return pa.struct(
            {key: nested_type([d.get(key) for d in dicts], is_heading) for key in keys}
        )
    if dicts:
        inner = list(islice(chain.from_iterable(map(dict.values, dicts)), 100 * _SAMPLE))
        return pa.map_(pa.string(), nested_type(inner, is_heading, in_list=True))
    if lists and in_list and _are_tuples(lists):
        return pa.struct({str(at + 1): pa.string() for at in range(len(lists[0]))})
    if lists or [] in values:
        inner = list(islice(chain.from_iterable(lists), 100 * _SAMPLE))
        return pa.list_(nested_type(inner, is_heading, in_list=True))
    return pa.string()


def nested_array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Return values as an array of a type from `nested_type`, or raise ValueError."""
    if pa.types.is_struct(kind):
        fields = [[_field(value, field.name) for value in values] for field in kind]
        arrays = [nested_array(*each) for each in zip(fields, (f.type for f in kind), strict=True)]
        return pa.StructArray.from_arrays(arrays, fields=list(kind))
    if pa.types.is_map(kind):
        dicts = [value or {} for value in values]
        if not all(isinstance(each, dict) for each in dicts):
            raise ValueError("some entries have keys and some have none")
        keys = nested_array([*chain.from_iterable(dicts)], pa.string())
        inner = nested_array([*chain.from_iterable(map(dict.values, dicts))], kind.item_type)
        return pa.MapArray.from_arrays(_offsets(dicts), keys, inner)
    if pa.types.is_list(kind):
        lists = [each if isinstance(each, list) else [each] if each else [] for each in values]
        inner = nested_array([*chain.from_iterable(lists)], kind.value_type)
        return pa.ListArray.from_arrays(_offsets(lists), inner)
    try:
        return pa.array(values, pa.string())
    except pa.ArrowTypeError:
        return pa.array([*map(_text, values)], pa.string())


def is_list(kind: pa.DataType) -> bool:
    """Whether each cell of a type holds any number of entries."""
    return pa.types.is_nested(kind) and not (pa.types.is_struct(kind) or pa.types.is_union(kind))


def _are_records(dicts: list[dict[str, Any]], is_heading: IsHeading) -> bool:
    """Whether the dicts share a few keys, some of them headings or with unlike values."""
    keys = set(chain.from_iterable(dicts))
    if len(keys) > _MOST_FIELDS:
        return False
    usual = [key for key in keys if 2 * sum(key in each for each in dicts) >= len(dicts)]
    kinds = {isinstance(value, list | dict) for value in dicts[0].values() if value is not None}
    named = sum(is_heading(key) or key.startswith("$") for key in usual)
    return len(kinds) > 1 or 10 * named >= len(keys)


def _are_tuples(lists: list[list[Any]]) -> bool:
    sizes = set(map(len, lists))
    plain = not any(isinstance(entry, list | dict) for entry in lists[0])
    return plain and len(sizes) == 1 and 1 < sizes.pop() <= _LONGEST_TUPLE


def _field(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return value.get(name)
    if not value:
        return None
    if not name.isdecimal():
        raise ValueError("some entries are records and some are not")
    entries, at = value if isinstance(value, list) else [value], int(name) - 1
    return entries[at] if at < len(entries) else None


def _text(value: Any) -> str | None:
    if isinstance(value, list | dict) and value:
        raise ValueError("some entries are nested deeper than others")
    return str(value).lower() if isinstance(value, bool) else value or None


def _offsets(groups: Sequence[Any]) -> pa.Array:
    return pa.array(np.cumsum([0, *map(len, groups)]), pa.int32())
