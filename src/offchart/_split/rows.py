"""Split a log's own rows between two files, with all their columns."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._data.tables.table import OpenTable
from offchart._data.tables.writing import check_folder, extension, write_batches, write_records


def output_paths(table: OpenTable, source: Path, folder: Path) -> tuple[Path, Path]:
    """Return where the training rows and the test rows go, unless that would change the log."""
    kind = extension(source) or (".tsv" if table.separator == "\t" else ".csv")
    train, test = folder / f"train{kind}", folder / f"test{kind}"
    check_folder(folder, train.name, test.name)
    if source.resolve() in train.resolve().parents:
        raise InputError(f"Writing {train} would change the log itself. Choose another folder.")
    return train, test


def write_sides(
    table: OpenTable,
    kept: NDArray[np.bool_] | None,
    held: NDArray[np.bool_],
    train: Path,
    test: Path,
) -> None:
    """Write both files, or neither.

    Args:
        kept: Which rows of the table were read, or None for all.
        held: Which of those go to the test file.
    """
    records = table.records() if "json" in extension(train) else None
    with ExitStack() as drafts:
        for path, side in (train, ~held), (test, held):
            wanted = side if kept is None else kept.copy()
            if kept is not None:
                wanted[kept] = side
            draft = drafts.enter_context(atomic(path))
            # Records that hold lists became several rows each, which may go to either side.
            if records is None or table.roles:
                _write(table, wanted, draft)
            else:
                write_records(draft, [*compress(records, wanted)])


def _write(table: OpenTable, wanted: NDArray[np.bool_], path: Path) -> None:
    batches = _batches(table, wanted, path)
    first, rows = next(batches), int(wanted.sum())
    cast = (batch.cast(first.schema) for batch in chain([first], batches))
    reader = pa.RecordBatchReader.from_batches(first.schema, cast)
    # Semicolons stay, because they say what a comma in a number means.
    write_batches(path, reader, rows, header=table.has_header, semicolons=table.separator == ";")


def _batches(table: OpenTable, wanted: NDArray[np.bool_], path: Path) -> Iterator[pa.RecordBatch]:
    done, is_text = 0, extension(path) != ".parquet"
    for columns in table.typed_rows():
        batch = pa.record_batch(
            [*map(_null_if_empty, columns)] if is_text else columns, names=table.names
        )
        yield batch.filter(wanted[done : done + len(batch)])
        done += len(batch)


def _null_if_empty(cells: pa.Array) -> pa.Array:
    """Return null for empty text, which would be written as `""`."""
    return pc.if_else(pc.equal(cells, ""), None, cells) if cells.type == pa.string() else cells
