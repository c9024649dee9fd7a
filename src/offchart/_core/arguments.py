"""What the public functions take: the types of their inputs, and the two names of the log."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

from offchart._base.files import PathLike
from offchart._tables.output import Tabular

Others = ParamSpec("Others")
Returned_co = TypeVar("Returned_co", covariant=True)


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


class TakesLog(Protocol[Others, Returned_co]):
    """A function whose first argument is the log, under either name."""

    @overload
    def __call__(
        self, log: LogLike, *args: Others.args, **kwargs: Others.kwargs
    ) -> Returned_co: ...
    @overload
    def __call__(
        self, train: LogLike, *args: Others.args, **kwargs: Others.kwargs
    ) -> Returned_co: ...


def log_or_train(
    function: Callable[Concatenate[LogLike, Others], Returned_co],
) -> TakesLog[Others, Returned_co]:
    """Let a function take its log as `log=` or as `train=`, whichever its signature says."""
    own = next(iter(inspect.signature(function).parameters))
    alias = "train" if own == "log" else "log"

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Returned_co:
        if alias in kwargs:
            if args or own in kwargs:
                raise TypeError(f"{function.__name__}() got the log twice: log= is train=.")
            kwargs[own] = kwargs.pop(alias)
        return function(*args, **kwargs)

    return cast(TakesLog[Others, Returned_co], call)
