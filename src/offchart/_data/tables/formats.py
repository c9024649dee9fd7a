"""Open each source with the reader of its format, which its first bytes tell."""

import os
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from offchart._base.errors import InputError
from offchart._base.reading import Reading
from offchart._data.tables.delimited import Delimited
from offchart._data.tables.files import ZIP_START, File, find_files
from offchart._data.tables.layout import IsHeading
from offchart._data.tables.output import Tabular, table_of
from offchart._data.tables.part import Loaded, Part
from offchart._data.tables.partitions import with_partitions
from offchart._data.tables.table import OpenTable
from offchart._data.tables.writing import to_arrow

_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:[\[{]|\]\s*$))')
# A text file may start with "ORC" too, but then no control byte follows.
_COLUMNAR = re.compile(rb"PAR1|ORC.*[\0-\x08\x0e-\x1f]|ARROW1\0|\xff{4}", re.S)
_UNREAD: dict[str, bytes | tuple[bytes, ...]] = {
    "an Avro file": b"Obj\x01",
    "a Python pickle": (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    "a NumPy array, with no ids": b"\x93NUMPY",
    "an SQLite database": b"SQLite format 3\0",
    "an HDF5 file": b"\x89HDF",
    "a Feather file of version 1": b"FEA1",
}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_file(file: File, is_heading: IsHeading, separators: Sequence[str]) -> Part:
    """Return the reader of a file. Each format's library is imported only when it is needed."""
    with file.open() as stream:
        start = stream.read(64)
        members = zipfile.ZipFile(stream).namelist() if start.startswith(ZIP_START) else []
    if _COLUMNAR.match(start):
        from offchart._data.tables import columnar

        if start.startswith(b"PAR1"):
            return columnar.Parquet(file)
        if start.startswith(b"ORC"):
            return columnar.read_orc(file)
        return columnar.read_feather(file, is_stream=not start.startswith(b"ARROW1"))
    if start.startswith(_OLD_EXCEL) or {"[Content_Types].xml", "content.xml"} & set(members):
        from offchart._data.tables.workbook import read_workbook

        return read_workbook(file, is_heading)
    if other := next((name for name, mark in _UNREAD.items() if start.startswith(mark)), None):
        raise InputError(f"{file.path} is {other}, which is not read. Save it as Parquet or CSV.")
    if _JSON.match(next(file.text(1 << 15))):
        from offchart._data.tables.json_file import read_json

        return read_json(file, is_heading)
    return Delimited(file, is_heading, separators)


def is_table(source: object) -> bool:
    """Whether something is a path, a data frame or a mapping of columns."""
    marks = "collect_schema", "columns", "__arrow_c_stream__"
    is_ours = isinstance(source, str | os.PathLike | Mapping | Tabular)
    return is_ours or any(hasattr(source, mark) for mark in marks)


def open_frame(frame: Any, name: str) -> Part:
    """Return the reader of a data frame, a mapping of columns or one of our own tables."""
    if isinstance(frame, Tabular):
        return Loaded(name, to_arrow(table_of(frame)))
    if hasattr(frame, "collect") and hasattr(frame, "collect_schema"):  # a lazy polars frame
        frame = frame.collect()
    if hasattr(frame, "collect_schema"):  # Arrow has no type for polars' widest integers
        frame = frame.cast(
            {k: str for k, kind in frame.schema.items() if str(kind)[-6:] == "Int128"}
        )
    if hasattr(frame, "reset_index") and any(frame.index.names):  # pandas, as groupby leaves it
        frame = frame.reset_index(allow_duplicates=True)
    if isinstance(frame, Mapping) or (hasattr(frame, "iloc") and frame.ndim == 2):
        names, columns = zip(*frame.items(), strict=True) if len(frame.keys()) else ((), ())
        if not all(hasattr(each, "__len__") for each in columns) or len({*map(len, columns)}) > 1:
            raise InputError(f"The columns of {name} must be sequences of one length.")
        part = Loaded(name, pa.table([*map(_array, columns)], [*map(str, names)]))
        if names == tuple(range(len(names))):
            part.header = None
        return part
    if hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "dtype"):
        return Loaded(name, pa.table(frame))
    raise InputError(
        f"Cannot read {name} from a {type(frame).__name__}. Give a path, a pandas or polars "
        "DataFrame, or an Arrow table."
    )


def _array(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types, or ones that Arrow lacks
        empty = column.isna() if hasattr(column, "isna") else [cell is None for cell in column]
        return pa.array([*map(str, column)], mask=np.asarray(empty))


def open_table(
    source: Any,
    *,
    name: str,
    is_heading: IsHeading,
    separators: Sequence[str],
    reading: Reading,
) -> OpenTable:
    """Open a path, a folder, a pattern or a data frame, which messages call `name`.

    Args:
        separators: Those that delimited text may have.
    """
    if not isinstance(source, str | os.PathLike):
        return OpenTable(name, [open_frame(source, name)], [], reading)
    files = find_files(source, reading)
    parts = [open_file(file, is_heading, separators) for file in files]
    parts = with_partitions(parts, [file.partition for file in files], is_heading)
    return OpenTable(os.fspath(source), parts, files, reading)
