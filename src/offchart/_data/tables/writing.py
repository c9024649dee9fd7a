"""Write a table in the format of its file's extension."""

import csv
import gzip
import io
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from traceback import clear_frames
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from offchart._base.errors import InputError
from offchart._base.files import PathLike, atomic, scratch_folder, will_write, write_errors
from offchart._data.tables.output import Coded, Columns

_TEXT_FORMATS = {
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
    ".json": "FORMAT json, ARRAY true",
}
EXTENSIONS = (*_TEXT_FORMATS, *(f"{each}.gz" for each in _TEXT_FORMATS), ".parquet", ".xlsx")
_SHEET_ROWS = 1_048_575
_BATCH_ROWS = 1 << 17


def extension(path: PathLike) -> str:
    """Return the table extension that a file name ends in, or "" for none."""
    return next((each for each in EXTENSIONS if os.fspath(path).lower().endswith(each)), "")


def check_output(path: PathLike) -> None:
    """Refuse a path that no table can be written to. Call it before long work."""
    check_file(path)
    if not extension(path):
        raise InputError(
            f"Cannot tell the format of {path} from its extension. "
            "End it in .csv, .tsv, .parquet, .jsonl or .xlsx."
        )


def check_file(path: PathLike) -> None:
    """Refuse a file that cannot be written, or that is an input. Call it before long work."""
    will_write(path)
    file = Path(path)
    check_folder(file.parent)
    with write_errors(path):
        with suppress(FileNotFoundError):
            file.lstat()  # raises for a name that is too long, which `is_dir` may hide
        if file.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if file.is_symlink() and file.is_file():
            check_folder(file.resolve().parent)


def check_folder(path: PathLike, *names: str) -> None:
    """Refuse a folder that cannot be made or written in. Call it before long work.

    Args:
        names: The files that will be written there. One that is an input is refused.
    """
    folder = Path(path)
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    with write_errors(folder):
        if not nearest.is_dir():
            raise InputError(
                f"Cannot write in {folder}: {nearest} is a file. Choose another folder."
            )
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {folder}: permission denied. Choose another folder.")
    for name in names:
        check_file(folder / name)


def to_arrow(columns: Columns) -> pa.Table:
    """Return the columns as an Arrow table, with plain text for ids and null for NaN."""
    table = _coded_table(columns)
    return table.cast(_plain(table.schema))


def write_table(path: PathLike, columns: Columns) -> None:
    """Write the columns, completely or not at all."""
    check_output(path)
    table = _coded_table(columns)
    # Ids become text a batch at a time, so the whole table never exists as text.
    schema = _plain(table.schema)
    batches = (batch.cast(schema) for batch in table.to_batches(_BATCH_ROWS))
    with atomic(path) as draft:
        write_batches(draft, pa.RecordBatchReader.from_batches(schema, batches), len(table))


def write_batches(
    path: Path,
    batches: pa.RecordBatchReader,
    rows: int,
    *,
    header: bool = True,
    semicolons: bool = False,
) -> None:
    """Write a stream of `rows` rows. Only delimited text and workbooks can leave the header out."""
    kind = extension(path)
    if kind == ".parquet":
        _write_parquet(path, batches)
    elif kind == ".xlsx":
        _write_workbook(path, batches, rows, header)
    else:
        _write_text(path, batches, header, semicolons)


def _coded_table(columns: Columns) -> pa.Table:
    return pa.table({name: _array(column) for name, column in columns.items()})


def _array(column: Any) -> pa.Array:
    if not isinstance(column, Coded):
        return pa.array(column, from_pandas=True)
    codes = pa.array(column.codes.astype(np.int32, copy=False), mask=column.codes < 0)
    return pa.DictionaryArray.from_arrays(codes, pa.array(column.labels, pa.large_string()))


def _plain(schema: pa.Schema) -> pa.Schema:
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in schema
    )


def _write_parquet(path: Path, batches: pa.RecordBatchReader) -> None:
    from pyarrow.parquet import ParquetWriter

    with path.open("wb") as file, ParquetWriter(file, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_text(path: Path, batches: pa.RecordBatchReader, header: bool, semicolons: bool) -> None:
    import duckdb

    from offchart._data.tables.database import connect, disk_error, spell

    kind = extension(path)
    options = _TEXT_FORMATS[kind.removesuffix(".gz")]
    options += ", COMPRESSION gzip" * kind.endswith(".gz")
    if "json" not in kind:
        delimiter = "\t" if "tsv" in kind else ";" if semicolons else ","
        # DuckDB would rename an empty heading, such as that of pandas' index, or a repeated one.
        names = [name.lower() for name in batches.schema.names]
        is_renamed = "" in names or len(set(names)) < len(names)
        options += f", DELIMITER '{delimiter}', HEADER {header and not is_renamed}"
        if header and is_renamed:
            csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(batches.schema.names)
            text = line.getvalue().removesuffix("\r\n").replace("'", "''")
            options += f", PREFIX '{text}\n', SUFFIX '\n'"
    else:
        batches = pa.RecordBatchReader.from_batches(batches.schema, map(_finite, batches))
    with ExitStack() as stack:
        target = spell(path)
        spare = None if target else stack.enter_context(scratch_folder()) / "table"
        database = stack.enter_context(connect())
        database.register("batches", batches)
        try:
            database.execute(f"COPY batches TO ? ({options})", [target or str(spare)])
        except duckdb.IOException as error:
            raise disk_error(error) from error
        if spare:
            shutil.copyfile(spare, path)


def _finite(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Return a batch with null for infinity and NaN, which JSON cannot hold."""
    columns = [
        pc.if_else(pc.is_finite(cells), cells, None) if pa.types.is_floating(cells.type) else cells
        for cells in batch.columns
    ]
    return pa.record_batch(columns, batch.schema)


def write_records(path: Path, records: list[str]) -> None:
    """Write JSON objects as they are, on lines or, for `.json`, in an array."""
    is_array = extension(path).removesuffix(".gz") == ".json"
    opener = gzip.open if extension(path).endswith(".gz") else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        if is_array:
            file.write("[\n" + ",\n".join(records) + "\n]\n")
        else:
            file.writelines(record.replace("\n", " ") + "\n" for record in records)


def _write_workbook(path: Path, batches: pa.RecordBatchReader, rows: int, header: bool) -> None:
    from xlsxwriter.exceptions import FileCreateError

    if rows > _SHEET_ROWS:
        raise InputError(
            f"{path.name} would have {rows:,} rows, and a sheet holds {_SHEET_ROWS:,}. "
            "Write .csv or .parquet instead."
        )
    # The library leaves its archive open if the disk fails. One in memory can always be closed.
    archive = io.BytesIO()
    try:
        _fill_workbook(archive, path.parent, batches, header)
    except FileCreateError as error:
        (cause,) = error.args
        clear_frames(cause.__traceback__)
        raise cause from None
    path.write_bytes(archive.getbuffer())


def _fill_workbook(
    archive: io.BytesIO, scratch: Path, batches: pa.RecordBatchReader, header: bool
) -> None:
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": scratch}
    options |= {"default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with Workbook(archive, options) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library turns text such as =1+1 or {=A1} into a formula.
        sheet.add_write_handler(str, type(sheet).write_string)
        if header:
            sheet.write_row(0, 0, batches.schema.names)
            sheet.freeze_panes(1, 0)
        cells = (row for batch in batches for row in zip(*map(_cells, batch.columns), strict=True))
        for number, row in enumerate(cells, header):
            sheet.write_row(number, 0, row)


def _cells(column: pa.Array) -> Any:
    if pa.types.is_float32(column.type):  # so that 0.1 does not show as 0.100000001490116
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()
