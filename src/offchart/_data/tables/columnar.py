"""Parquet, ORC and Feather, read a batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from offchart._base.errors import InputError
from offchart._data.tables.files import File
from offchart._data.tables.part import BATCH_ROWS, MAX_ID_CHARACTERS, Batch, Loaded, Part

# A run of equal values is stored in a few bytes, and takes at least this many a value once read.
_BYTES_A_VALUE = 8
# Spark's INT96 times reach the year 9999, and nanoseconds only 2262.
_open_parquet = partial(ParquetFile, coerce_int96_timestamp_unit="us")


class Parquet(Part):
    """A Parquet file."""

    def __init__(self, file: File) -> None:
        self.name, self._file = str(file.path), file
        with _opened(file, "Parquet") as stream:
            parquet = _open_parquet(stream)
            self._schema, self._metadata = parquet.schema_arrow, parquet.metadata
            self.header, self.width = self._schema.names, len(self._schema)
            groups = [*map(self._metadata.row_group, range(parquet.num_row_groups))]
            file.check_unpacked(sum(group.total_byte_size for group in groups))
            file.check_unpacked(_BYTES_A_VALUE * sum(map(_longest_column, groups)))
        self.rows = self._metadata.num_rows
        self._groups = range(self._metadata.num_row_groups)
        self._keeps_dictionaries = False

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        for cells in self._read(columns, BATCH_ROWS):
            yield partial(self._spelled_out, cells, columns)

    def head(self, column: int, rows: int) -> pa.Array:
        cells = next(self._read([column], rows), [pa.array([], self._schema.types[column])])
        return self._spelled_out(cells, [column])[0]

    def sections(self) -> list[Part]:
        return [*map(self._section, self._groups)]

    def _section(self, group: int) -> Part:
        section = copy(self)
        section._groups, section._keeps_dictionaries = range(group, group + 1), True  # noqa: SLF001
        section.rows = self._metadata.row_group(group).num_rows
        return section

    def _read(self, columns: Sequence[int], rows: int) -> Iterator[list[pa.Array]]:
        names = [self._schema.names[column] for column in columns]
        texts = [self._schema.names[at] for at in columns if _is_text(self._schema.types[at])]
        with _opened(self._file, "Parquet") as stream:
            parquet = _open_parquet(stream, metadata=self._metadata, read_dictionary=texts)
            # One reader for the whole file would keep every row group that it has read.
            for group in self._groups:
                size = min(rows, self._rows_in_a_batch(group))
                for batch in parquet.iter_batches(size, [group], names, use_threads=False):
                    batch.validate()
                    yield [batch.column(batch.schema.names.index(name)) for name in names]

    def _rows_in_a_batch(self, group: int) -> int:
        """Return fewer rows where each holds a list, so that a batch has as many values."""
        found = self._metadata.row_group(group)
        return int(max(1, BATCH_ROWS * found.num_rows // max(_longest_column(found), 1)))

    def _spelled_out(self, batch: list[pa.Array], columns: Sequence[int]) -> list[pa.Array]:
        """Copy the distinct texts of a batch to each row, once that is known to be safe."""
        found = []
        for cells, column in zip(batch, columns, strict=True):
            kind = self._schema.types[column]
            if pa.types.is_dictionary(cells.type):
                with _decoding(self._file, "Parquet"):
                    cells.validate(full=True)
            if pa.types.is_dictionary(cells.type) and _is_text(cells.type.value_type):
                lengths = pc.binary_length(cells.dictionary)
                if (pc.max(lengths).as_py() or 0) > MAX_ID_CHARACTERS:
                    self._file.check_unpacked(pc.sum(lengths.take(cells.indices)).as_py() or 0)
                if _is_text(kind) and not self._keeps_dictionaries:
                    cells = cells.dictionary.cast(kind).take(cells.indices)
            found.append(cells)
        return found


def read_orc(file: File) -> Loaded:
    """Return the table in an ORC file."""
    from pyarrow.orc import ORCFile

    with _opened(file, "ORC") as stream:
        orc = ORCFile(stream)
        file.check_unpacked(_BYTES_A_VALUE * orc.nrows)
        return _gathered(file, orc.schema, map(orc.read_stripe, range(orc.nstripes)))


def read_feather(file: File, *, is_stream: bool) -> Loaded:
    """Return the table in a Feather file or an Arrow stream."""
    with _opened(file, "Feather") as stream:
        if is_stream:
            reader = pa.ipc.open_stream(stream)
            return _gathered(file, reader.schema, reader)
        reader = pa.ipc.open_file(stream)
        batches = map(reader.get_batch, range(reader.num_record_batches))
        return _gathered(file, reader.schema, batches)


def _gathered(file: File, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Loaded:
    found, size = [], 0
    for batch in batches:
        batch.validate(full=True)
        size += batch.nbytes
        file.check_unpacked(size)
        found.append(batch)
    return Loaded(str(file.path), pa.Table.from_batches(found, schema))


def _longest_column(group: Any) -> int:
    """Return the most values in a column of a row group: its rows, or its lists' entries."""
    return int(max((group.column(at).num_values for at in range(group.num_columns)), default=0))


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


@contextmanager
def _opened(file: File, format_name: str) -> Iterator[Any]:
    with file.open() as stream, _decoding(file, format_name):
        yield stream


@contextmanager
def _decoding(file: File, format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            f"Cannot read {file.path}: the {format_name} file is damaged or cut short. "
            "Export it again."
        ) from error
