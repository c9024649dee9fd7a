"""JSON files: records on lines or in an array, which DuckDB reads, and whole documents.

A document may be an object keyed by id, a set of columns, or records in a wrapper.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from offchart._base.errors import InputError
from offchart._base.files import scratch_folder
from offchart._base.memory import check_memory
from offchart._base.notes import warning
from offchart._base.words import counted
from offchart._data.tables.database import connect, spell
from offchart._data.tables.dialect import matches, replace_all
from offchart._data.tables.files import File
from offchart._data.tables.layout import IsHeading
from offchart._data.tables.nested import DECODER, MAX_DEPTH, nested_array, nested_type
from offchart._data.tables.part import MAX_COLUMNS, Loaded

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_SPACE = re.compile(r"\S")
_FIRST_RECORD = re.compile(r"\s*(\[)?\s*(?=\{)")
# The keys under which programs put the table itself, beside other things.
_WRAPPERS = ["links", "edges", "data", "records", "rows", "results", "recommendations", "recs"]
_WRAPPERS += ["predictions", "interactions", "events", "users", "items"]
# DuckDB would respell these, so that the ids 1.10 and 1.1 became one.
_RESPELLED = r"(-?\d+(?:\.\d+0|(?:\.\d+)?[eE]\+?\d+))\b"
# No quote that opens a string, or stands inside one, follows such a character.
_END_OF_KEY = r'[^\\\s:,\[{]"\s*:\s*'
_START_OF_NUMBERS = rf"{_END_OF_KEY}\[[-+\d.eE,\s\[\]]*"
_KEYS = """
    SELECT json_keys(json) AS keys, count(*)
    FROM read_json_objects($path, format = $format, hive_partitioning = false) WITH ORDINALITY
    GROUP BY keys ORDER BY min(ordinality)
"""
_RECORDS = "FROM read_json_objects($path, format = $format, hive_partitioning = false)"
_CELLS = """
    FROM read_json(
        $path, format = $format, records = true, hive_partitioning = false, columns = $columns
    )
"""


class _Json(Loaded):
    """The rows of a JSON file as text, and how to read them again as they were written."""

    def __init__(self, file: File, table: pa.Table, records: Callable[[], list[str]]) -> None:
        super().__init__(str(file.path), table)
        self._records = records

    def records(self) -> list[str] | None:
        records = self._records()
        return records if len(records) == len(self._table) else None


def read_json(file: File, is_heading: IsHeading) -> Loaded:
    """Return a JSON file as a table of text. Within a record, a list or object stays JSON text."""
    start = next(_within_depth(file)).decode()
    try:
        if opening := _FIRST_RECORD.match(start):
            first = None
            with suppress(ValueError):  # a value that runs past the first block is a whole table
                first = DECODER.raw_decode(start, opening.end())[0]
            if _is_record(first, is_heading) or (opening[1] and first is not None):
                with suppress(duckdb.Error):  # Python's parser can say on which line JSON breaks
                    return _read_records(file, "array" if opening[1] else "unstructured")
        return _read_documents(file, is_heading)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.path}, line {error.lineno}: the JSON is broken ({error.msg}). Fix it."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{file.path} is JSON, but not a table: {str(error)[:120]}. Give one record for each "
            'row, such as {"user": "u1", "item": "a"}, on lines or in one array.'
        ) from error


def _read_records(file: File, layout: str) -> Loaded:
    with _copied(_with_exact_numbers(_within_depth(file))) as copy, connect() as database:
        where = {"path": spell(copy) or str(copy), "format": layout}
        key_sets = database.execute(_KEYS, where).fetchall()
        keys = dict.fromkeys((key for each, _ in key_sets for key in each or ()), "VARCHAR")
        if len(keys) > MAX_COLUMNS:
            raise InputError(
                f"{file.path} has {len(keys):,} keys, and the limit is {MAX_COLUMNS:,} columns. "
                "Give every record the same keys."
            )
        cells = len(keys) * sum(rows for _, rows in key_sets)
        file.check_unpacked(4 * cells)
        size = 2 * copy.stat().st_size + 4 * cells
        check_memory(size, f"Reading {file.path}", "Save it as Parquet or CSV.")
        table: pa.Table = database.sql(_CELLS, params=where | {"columns": keys}).to_arrow_table()
    table, notes = _without_failed_requests(table, str(file.path))
    part = _Json(file, table, partial(_records_as_written, file, layout))
    part.notes = notes
    return part


def _records_as_written(file: File, layout: str) -> list[str]:
    with _copied(file.text()) as copy, connect() as database:
        where = {"path": spell(copy) or str(copy), "format": layout}
        return [record for (record,) in database.execute(_RECORDS, where).fetchall()]


@contextmanager
def _copied(blocks: Iterator[bytes]) -> Iterator[Path]:
    """Yield a plain copy, since DuckDB may take the user's path for a pattern or an address."""
    with scratch_folder() as folder:
        with (copy := folder / "records.json").open("wb") as stream:
            stream.writelines(blocks)
        yield copy


def _with_exact_numbers(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Put quotes around the values, and the entries of lists, that DuckDB would respell."""

    def quoted(text: bytes) -> bytes:
        if matches(text, _END_OF_KEY + _RESPELLED):
            text = replace_all(text, f"({_END_OF_KEY}){_RESPELLED}", r'\1"\2"')
        if matches(text, _START_OF_NUMBERS + _RESPELLED):
            entry = re.compile(rf"(?<=[\[,\s]){_RESPELLED}".encode())
            text = re.sub(_START_OF_NUMBERS.encode(), lambda m: entry.sub(rb'"\1"', m[0]), text)
        return text

    held = b""
    for block in blocks:
        held += block
        end = max(held.rfind(b",", 0, max(held.rfind(b'"'), 0)), 0)  # not inside a list of numbers
        yield quoted(held[:end])
        held = held[end:]
    yield quoted(held)


def _without_failed_requests(table: pa.Table, name: str) -> tuple[pa.Table, list[str]]:
    """Leave out the lines for which a batch job, such as Amazon Personalize's, gives an error."""
    if not {"input", "error"} <= set(table.column_names):
        return table, []
    has_failed = pc.not_equal(table["error"], "").fill_null(False)
    if not len(failed := table.filter(has_failed)):
        return table, []
    error = failed["error"][0].as_py()[:200]
    for user in re.findall(r':\s*"?([^",{}]+)', failed["input"][0].as_py() or ""):
        error = re.sub(rf"(?<!\w){re.escape(user)}(?!\w)", "...", error)  # no note names a user
    lines = f"{counted(len(failed), 'line')} of {len(table):,}"
    text = f'{lines} with an error in place of a list. The first is "{error}".'
    if len(failed) == len(table):
        raise InputError(f"{name} has {text} Run the job again.")
    return table.filter(pc.invert(has_failed)), [warning(f"skipped {text}", name)]


def _read_documents(file: File, is_heading: IsHeading) -> Loaded:
    columns, has_header = _columns_of(_documents(file, DECODER), is_heading)
    arrays = [nested_array(cells, nested_type(cells, is_heading)) for cells in columns.values()]
    part = _Json(file, pa.table(arrays, [*columns]), partial(_as_records, file, is_heading))
    part.header = part.header if has_header else None
    return part


def _as_records(file: File, is_heading: IsHeading) -> list[str]:
    """Return the rows of a document as JSON, in which a number stays one if that keeps its text."""
    decoder = json.JSONDecoder(
        parse_float=lambda text: float(text) if repr(float(text)) == text else text, strict=False
    )
    columns, has_header = _columns_of(_documents(file, decoder), is_heading)
    rows = zip(*columns.values(), strict=True)
    return [json.dumps(dict(zip(columns, row, strict=True)) if has_header else row) for row in rows]


def _documents(file: File, decoder: json.JSONDecoder) -> list[Any]:
    """Return the JSON values of a file, which may follow one another."""
    stored = b"".join(_within_depth(file))
    check_memory(15 * len(stored), f"Reading {file.path}", "Save it as Parquet or CSV.")
    text, found, at = stored.decode(), [], 0
    while start := _NOT_SPACE.search(text, at):
        value, at = decoder.raw_decode(text, start.start())
        found.append(value)
    return found


def _within_depth(file: File) -> Iterator[bytes]:
    """Yield the blocks of a file, each once it is known to nest no deeper than the limit."""
    quotes, depth, escape = 0, 0, b""
    for text in file.text():
        plain = (escape + text).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" * plain.endswith(b"\\")
        marks = np.frombuffer(plain.translate(None, _NOT_MARKS), np.uint8)
        is_quote = marks == ord('"')
        brackets = marks[~is_quote & ((np.cumsum(is_quote) + quotes) % 2 == 0)]
        depths = depth + np.cumsum(np.where(np.isin(brackets, list(b"[{")), 1, -1))
        if depths.max(initial=0) > MAX_DEPTH:
            raise InputError(
                f"{file.path} nests its JSON over {MAX_DEPTH} deep, which is the "
                "limit. Give one flat record for each row."
            )
        quotes, depth = quotes + is_quote.sum(), depths[-1] if len(depths) else depth
        yield text


def _is_record(value: Any, is_heading: IsHeading) -> bool:
    """Whether the first JSON value of a file is one row of a table, and not a whole table."""
    if not isinstance(value, dict):
        return False
    if _has_id_key(value) or _is_request(value):
        return True
    plain = [each for each in value.values() if not isinstance(each, list | dict | None)]
    return bool(plain) and _wrapped(value) is None and not _is_columns(value, is_heading)


def _columns_of(documents: list[Any], is_heading: IsHeading) -> tuple[dict[str, list[Any]], bool]:
    """Return the columns in some JSON values and whether they have names, or raise ValueError."""
    first = documents[0]
    if all(isinstance(each, list) for each in documents):
        whole = len(documents) == 1 and any(isinstance(each, list | dict) for each in first)
        return _of_rows(first if whole else documents)
    if not all(isinstance(each, dict) for each in documents):
        raise ValueError("its values are of several kinds")
    if len(documents) > 1:
        shared = any(is_heading(key) and key in documents[1] for key in first)
        keyed = not shared and list(first) != list(documents[1])
        return (_of_keys if keyed else _of_rows)(documents)
    if isinstance(first.get("columns"), list) and isinstance(first.get("data"), list):
        rows = [
            dict(zip(map(str, first["columns"]), r, strict=True)) for r in _lists(first["data"])
        ]
        return _of_rows(rows)
    if _is_columns(first, is_heading):
        columns = {k: [*v.values()] if isinstance(v, dict) else v for k, v in first.items()}
        return columns, True
    if (inner := _wrapped(first)) is not None:
        return _columns_of([inner], is_heading)
    return _of_keys(documents)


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


def _of_rows(rows: list[Any]) -> tuple[dict[str, list[Any]], bool]:
    """Return the columns of records, or of rows with no names."""
    named = all(isinstance(row, dict) for row in rows)
    if not named:
        rows = [dict(enumerate(row)) for row in _lists(rows)]
    keys = dict.fromkeys(chain.from_iterable(rows))
    if len(keys) * len(rows) > 100 * sum(map(len, rows)) + 10_000:
        raise ValueError("its rows have few keys in common")
    return {str(key): [row.get(key) for row in rows] for key in keys}, named


def _of_keys(documents: list[dict[str, Any]]) -> tuple[dict[str, list[Any]], bool]:
    """Return a column of keys and one of values. They have no names, since the keys are ids."""
    keys, values = [*chain(*documents)], [*chain.from_iterable(map(dict.values, documents))]
    return {"key": keys, "value": values}, False
