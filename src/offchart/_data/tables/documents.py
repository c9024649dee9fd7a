"""JSON that is no series of records: objects keyed by id, columns, or records in a wrapper."""

from itertools import chain
from typing import Any

import pyarrow as pa

from offchart._data.tables.layout import IsHeading
from offchart._data.tables.nested import nested_array, nested_type
from offchart._data.tables.part import Loaded

# The keys under which programs put the table itself, beside other things.
_WRAPPERS = ["links", "edges", "data", "records", "rows", "results", "recommendations", "recs"]
_WRAPPERS += ["predictions", "interactions", "events", "users", "items"]


def is_record(value: Any, is_heading: IsHeading) -> bool:
    """Whether the first JSON value of a file is one row of a table, and not a whole table."""
    if not isinstance(value, dict):
        return False
    if _has_id_key(value) or _is_request(value):
        return True
    plain = [each for each in value.values() if not isinstance(each, list | dict | None)]
    return bool(plain) and _wrapped(value) is None and not _is_columns(value, is_heading)


def table_of_documents(name: str, documents: list[Any], is_heading: IsHeading) -> Loaded:
    """Return the table in the JSON values of a file, or raise ValueError."""
    first = documents[0]
    if all(isinstance(each, list) for each in documents):
        whole = len(documents) == 1 and any(isinstance(each, list | dict) for each in first)
        return _of_rows(name, first if whole else documents, is_heading)
    if not all(isinstance(each, dict) for each in documents):
        raise ValueError("its values are of several kinds")
    if len(documents) > 1:
        shared = any(is_heading(key) and key in documents[1] for key in first)
        keyed = not shared and list(first) != list(documents[1])
        return (_of_keys if keyed else _of_rows)(name, documents, is_heading)
    if isinstance(first.get("columns"), list) and isinstance(first.get("data"), list):
        rows = [
            dict(zip(map(str, first["columns"]), r, strict=True)) for r in _lists(first["data"])
        ]
        return _of_rows(name, rows, is_heading)
    if _is_columns(first, is_heading):
        columns = {k: [*v.values()] if isinstance(v, dict) else v for k, v in first.items()}
        return _of_columns(name, columns, is_heading)
    if (inner := _wrapped(first)) is not None:
        return table_of_documents(name, [inner], is_heading)
    return _of_keys(name, documents, is_heading)


def _has_id_key(value: dict[str, Any]) -> bool:
    """Whether an object says whose row it is, as `{"user": "u1", "items": [...]}` does."""
    words = ("user", "customer", "item", "source", "query", "session", "product")
    plain = (key.lower() for key, each in value.items() if isinstance(each, str))
    return any(key.startswith(words) or key in ("id", "uid") for key in plain)


def _is_request(value: dict[str, Any]) -> bool:
    """Whether an object is a line of a batch job, as Amazon Personalize writes them."""
    return {"input", "output"} <= set(value)


def _wrapped(value: dict[str, Any]) -> Any:
    """Return the table that an object holds under a usual key, or None."""
    for key in _WRAPPERS:
        inner = value.get(key)
        entries = inner.values() if isinstance(inner, dict) else inner
        if isinstance(inner, list | dict) and any(
            isinstance(e, list | dict) for e in entries or ()
        ):
            return inner
    return None


def _is_columns(value: dict[str, Any], is_heading: IsHeading) -> bool:
    """Whether each key heads a column, as pandas' `to_json` and `to_dict("list")` write them."""
    columns = list(value.values())
    if not all(isinstance(each, list | dict) for each in columns) or len({*map(len, columns)}) != 1:
        return False
    keys = {tuple(each) if isinstance(each, dict) else () for each in columns}
    return len(keys) == 1 and 2 * sum(map(is_heading, value)) >= len(value) > 1


def _lists(rows: list[Any]) -> list[list[Any]]:
    return [row if isinstance(row, list) else [row] for row in rows]


def _of_rows(name: str, rows: list[Any], is_heading: IsHeading) -> Loaded:
    """Return a table of records, or of rows with no names."""
    named = all(isinstance(row, dict) for row in rows)
    if not named:
        rows = [dict(enumerate(row)) for row in _lists(rows)]
    keys = dict.fromkeys(chain.from_iterable(rows))
    if len(keys) * len(rows) > 100 * sum(map(len, rows)) + 10_000:
        raise ValueError("its rows have few keys in common")
    part = _of_columns(name, {str(k): [row.get(k) for row in rows] for k in keys}, is_heading)
    part.header = part.header if named else None
    return part


def _of_keys(name: str, documents: list[dict[str, Any]], is_heading: IsHeading) -> Loaded:
    """Return a table with a row for each key. It has no header, since the keys are ids."""
    keys, values = [*chain(*documents)], [*chain.from_iterable(map(dict.values, documents))]
    part = _of_columns(name, {"key": keys, "value": values}, is_heading)
    part.header = None
    return part


def _of_columns(name: str, columns: dict[str, list[Any]], is_heading: IsHeading) -> Loaded:
    arrays = [nested_array(cells, nested_type(cells, is_heading)) for cells in columns.values()]
    return Loaded(name, pa.table(arrays, list(columns)))
