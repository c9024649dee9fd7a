"""JSON: records on lines or in an array, which DuckDB reads, and other shapes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from offchart._base.errors import InputError
from offchart._base.files import scratch_folder
from offchart._base.memory import check_memory
from offchart._data.tables import limits
from offchart._data.tables.cells import DECODER
from offchart._data.tables.database import connect, spell
from offchart._data.tables.documents import is_record, table_of_documents
from offchart._data.tables.files import File
from offchart._data.tables.layout import IsHeading
from offchart._data.tables.part import Loaded

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_SPACE = re.compile(r"\S")
_FIRST_RECORD = re.compile(r"\s*(\[)?\s*(?=\{)")
_KEYS = """
    SELECT json_keys(json) AS keys, count(*)
    FROM read_json_objects($path, format = $format, hive_partitioning = false) WITH ORDINALITY
    GROUP BY keys ORDER BY min(ordinality)
"""
_CELLS = """
    FROM read_json(
        $path, format = $format, records = true, hive_partitioning = false, columns = $columns
    )
"""


def read_json(file: File, is_heading: IsHeading) -> Loaded:
    """Return a JSON file as a table of text. Within a record, a list or object stays JSON text."""
    start = next(_within_depth(file)).decode()
    try:
        if opening := _FIRST_RECORD.match(start):
            first = None
            with suppress(ValueError):  # a value that runs past the first block is a whole table
                first = DECODER.raw_decode(start, opening.end())[0]
            if is_record(first, is_heading) or (opening[1] and first is not None):
                with suppress(duckdb.Error):  # Python's parser can say on which line JSON breaks
                    return _read_records(file, "array" if opening[1] else "unstructured")
        return table_of_documents(str(file.path), _documents(file), is_heading)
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
    # DuckDB reads a plain copy, so it never takes the user's path for a pattern or an address.
    with scratch_folder() as folder, connect() as database:
        copy = Path(folder, "records.json")
        with copy.open("wb") as stream:
            stream.writelines(_within_depth(file))
        where = {"path": spell(copy) or str(copy), "format": layout}
        key_sets = database.execute(_KEYS, where).fetchall()
        keys = dict.fromkeys((key for each, _ in key_sets for key in each or ()), "VARCHAR")
        if len(keys) > limits.COLUMNS:
            raise InputError(
                f"{file.path} has {len(keys):,} keys, and the limit is {limits.COLUMNS:,} columns. "
                "Give every record the same keys."
            )
        cells = len(keys) * sum(rows for _, rows in key_sets)
        file.check_unpacked(4 * cells)
        size = 2 * copy.stat().st_size + 4 * cells
        check_memory(size, f"Reading {file.path}", "Save it as Parquet or CSV.")
        table: pa.Table = database.sql(_CELLS, params=where | {"columns": keys}).to_arrow_table()
    return Loaded(str(file.path), table)


def _documents(file: File) -> list[Any]:
    """Return the JSON values of a file, which may follow one another."""
    stored = b"".join(_within_depth(file))
    check_memory(15 * len(stored), f"Reading {file.path}", "Save it as Parquet or CSV.")
    text, found, at = stored.decode(), [], 0
    while start := _NOT_SPACE.search(text, at):
        value, at = DECODER.raw_decode(text, start.start())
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
        if depths.max(initial=0) > limits.JSON_DEPTH:
            raise InputError(
                f"{file.path} nests its JSON over {limits.JSON_DEPTH} deep, which is the "
                "limit. Give one flat record for each row."
            )
        quotes, depth = quotes + is_quote.sum(), depths[-1] if len(depths) else depth
        yield text
