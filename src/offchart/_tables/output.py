"""What every table that the product hands out can do."""

# The functions here are the declared way into the private members of the classes here.
# ruff: noqa: SLF001

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offchart._base.files import PathLike

if TYPE_CHECKING:
    import pandas
    import polars


class Coded(NamedTuple):
    """A text column as its distinct labels, and each row's position among them or -1 for none."""

    labels: NDArray[np.object_]
    codes: NDArray[Any]


Columns = dict[str, Coded | NDArray[Any] | list[Any]]


class Tabular(ABC):
    """Something with one table to write or to convert."""

    @abstractmethod
    def _columns(self) -> Columns: ...

    def write(self, path: PathLike) -> None:
        """Write the table in the format of the extension: csv, tsv, parquet, jsonl or xlsx."""
        from offchart._tables.writing import write_table

        write_table(path, self._columns())

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the table as a pandas DataFrame."""
        from offchart._tables.writing import to_arrow

        frame: pandas.DataFrame = to_arrow(self._columns()).to_pandas()
        return frame

    def to_polars(self) -> "polars.DataFrame":
        """Return the table as a polars DataFrame."""
        import polars

        from offchart._tables.writing import to_arrow

        return polars.DataFrame(to_arrow(self._columns()))


def table_of(source: Tabular) -> Columns:
    """Return the columns that `write` would write, with no copy."""
    return source._columns()
