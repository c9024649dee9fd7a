"""What the public functions take: the types of their inputs."""

from typing import Protocol, TypeAlias

from offchart._base.files import PathLike
from offchart._data.tables.output import Tabular


class Frame(Protocol):
    """A pandas or polars data frame, or an Arrow table."""

    @property
    def columns(self) -> object: ...


class SparseMatrix(Protocol):
    """A SciPy sparse matrix or array."""

    def tocoo(self) -> object: ...


# A file, a folder or a glob of parts; a data frame; or a table that offchart returned.
TableLike: TypeAlias = PathLike | Frame | Tabular
LogLike: TypeAlias = TableLike | SparseMatrix
# A column, by its heading or by its number from 1.
ColumnName: TypeAlias = str | int
