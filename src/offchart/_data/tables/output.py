"""A table that the product hands out: its columns, and how to write or convert them."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.errors import InputError
from offchart._base.files import PathLike

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow as pa


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's position among them or -1 for none.

    Attributes:
        original_type: For ids, the Arrow type that they had before they became text.
    """

    labels: NDArray[np.object_]
    codes: NDArray[Any]
    original_type: "pa.DataType | None" = None


Columns = dict[str, Coded | NDArray[Any] | list[Any]]


class Tabular(ABC):
    """Something with a main table to write or to convert."""

    @abstractmethod
    def _columns(self) -> Columns: ...

    def _other_table(self, name: str) -> Columns:
        raise InputError(f'{type(self).__name__} has one table, so leave "{name}" out.')

    def write(self, path: PathLike) -> None:
        """Write the table in the format of the extension: csv, tsv, parquet, jsonl or xlsx."""
        from offchart._data.tables.writing import write_table

        write_table(path, self._columns())

    def to_pandas(
        self, table: str | None = None, *, original_ids: bool = False
    ) -> "pandas.DataFrame":
        """Return a table as a pandas DataFrame.

        Args:
            table: For a result, "items", "groups" or "users". By default, the main table.
            original_ids: Whether ids get back the type that they came in. If not, they are text.
        """
        frame: pandas.DataFrame = self._arrow(table, original_ids).to_pandas()
        return frame

    def to_polars(
        self, table: str | None = None, *, original_ids: bool = False
    ) -> "polars.DataFrame":
        """Return a table as a polars DataFrame. The arguments are those of `to_pandas`."""
        import polars

        return polars.DataFrame(self._arrow(table, original_ids))

    def _arrow(self, name: str | None, original_ids: bool) -> "pa.Table":
        from offchart._data.tables.frames import with_original_ids
        from offchart._data.tables.writing import to_arrow

        columns = self._columns() if name is None else self._other_table(name)
        return to_arrow(with_original_ids(columns) if original_ids else columns)

    def _repr_html_(self) -> str:
        from offchart._data.tables.frames import preview_html

        return preview_html(repr(self), self._columns(), getattr(self, "notes", ()))


def table_of(source: Tabular) -> Columns:
    """Return the columns that `write` would write, with no copy."""
    return source._columns()  # noqa: SLF001
