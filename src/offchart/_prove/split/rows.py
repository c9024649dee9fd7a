"""Split a log's own rows between two files, with all their columns."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import atomic
from offchart._core.holdout import SplitBy, held_out
from offchart._core.interactions import Interactions
from offchart._core.sparse import entry_rows
from offchart._inputs.log import LogFlags, read_rows
from offchart._tables.table import Table
from offchart._tables.writing import extension, write_batches

_TRAIN, _TEST, _SKIPPED = range(3)


def split_rows(
    source: str, folder: Path, flags: LogFlags, *, by: SplitBy, test_share: float, seed: int
) -> tuple[Interactions, dict[Path, int]]:
    """Write the train and the test file. Return the log, and each file with its number of rows."""
    table = flags.open(source)
    kind = extension(source) or (".tsv" if table.separator == "\t" else ".csv")
    paths = folder / f"train{kind}", folder / f"test{kind}"
    for path in paths:
        if (
            path.resolve() == Path(source).resolve()
            or Path(source).resolve() in path.resolve().parents
        ):
            raise InputError(f"Writing {path} would change the log itself. Choose another folder.")
    read = read_rows(table, flags)
    width = len(read.item_ids)
    keys = read.rows.users.astype(np.int64) * width + read.rows.items
    log = read.summed()
    held = held_out(log, by=by, test_share=test_share, seed=seed)
    pairs = entry_rows(log.matrix.indptr).astype(np.int64) * width + log.matrix.indices
    sides = np.full(len(keys) if read.kept is None else len(read.kept), _SKIPPED, np.int8)
    sides[slice(None) if read.kept is None else read.kept] = held[pairs.searchsorted(keys)]
    with atomic(paths[_TRAIN]) as train, atomic(paths[_TEST]) as test:
        sizes = [_write(table, sides == _TRAIN, train), _write(table, sides == _TEST, test)]
    return log, dict(zip(paths, sizes, strict=True))


def _write(table: Table, wanted: NDArray[np.bool_], path: Path) -> int:
    batches = _batches(table, wanted, flatten=extension(path) != ".parquet")
    first, rows = next(batches), int(wanted.sum())
    cast = (batch.cast(first.schema) for batch in chain([first], batches))
    reader = pa.RecordBatchReader.from_batches(first.schema, cast)
    # Semicolons stay, because they say what a comma in a number means.
    write_batches(path, reader, rows, header=table.has_header, semicolons=table.separator == ";")
    return rows


def _batches(table: Table, wanted: NDArray[np.bool_], *, flatten: bool) -> Iterator[pa.RecordBatch]:
    done = 0
    for columns in table.rows():
        if flatten:  # the reader wraps the text of a nested JSON value in a list
            columns = [each.flatten() if pa.types.is_list(each.type) else each for each in columns]
        batch = pa.record_batch(columns, names=table.names)
        yield batch.filter(wanted[done : done + len(batch)])
        done += len(batch)
