"""Open each source with the reader of its format, which its first bytes tell."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from offchart._base.errors import InputError
from offchart._tables.delimited import Delimited
from offchart._tables.files import File
from offchart._tables.layout import IsHeading
from offchart._tables.output import Tabular, table_of
from offchart._tables.part import Loaded, Part
from offchart._tables.writing import to_arrow

_JSON = re.compile(rb'\s*(?:\{\s*["}]|(\[)\s*(?:[\[{]|\]\s*$))')
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_file(file: File, is_heading: IsHeading, separators: Sequence[str]) -> Part:
    """Return the reader of a file. Each format's library is imported only when it is needed."""
    with file.open() as stream:
        start = stream.read(4)
        members = zipfile.ZipFile(stream).namelist() if start == b"PK\x03\x04" else []
    if start == b"PAR1":
        from offchart._tables.parquet import Parquet

        return Parquet(file)
    if start == _OLD_EXCEL or {"[Content_Types].xml", "content.xml"} & set(members):
        from offchart._tables.workbook import read_workbook

        return read_workbook(file, is_heading)
    if json := _JSON.match(next(file.text(1 << 15))):
        from offchart._tables.records import read_records

        return read_records(file, array=bool(json[1]))
    return Delimited(file, is_heading, separators)


def open_frame(frame: Any, name: str) -> Part:
    """Return the reader of a data frame, a mapping of columns or one of our own tables."""
    if isinstance(frame, Tabular):
        return Loaded(name, to_arrow(table_of(frame)))
    if hasattr(frame, "collect") and hasattr(frame, "collect_schema"):  # a lazy polars frame
        frame = frame.collect()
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
