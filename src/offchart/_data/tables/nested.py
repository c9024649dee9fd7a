"""From the lists and dicts of parsed JSON to Arrow columns, in which every plain value is text."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from offchart._data.tables import limits
from offchart._data.tables.layout import IsHeading

_SAMPLE = 1000
_MOST_FIELDS = 100
_LONGEST_TUPLE = 4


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
    if len(keys) > min(_MOST_FIELDS, limits.COLUMNS):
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
