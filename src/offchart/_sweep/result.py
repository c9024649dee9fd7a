"""One recommender under several fixes."""

from typing import Literal

from offchart._data.records import columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.records import DataSize, Setting
from offchart._report.result import Result

PLAIN = "none"  # What a report calls the lists with no fix.


class Sweep(Result):
    """What `sweep` returns. As a table, it has one row a fix, in the order given.

    Attributes:
        most_even: The position in `frontier` of the setting that spreads exposure most.
    """

    kind: Literal["sweep"] = "sweep"
    data: DataSize
    frontier: tuple[Setting, ...]
    most_even: int | None = None

    def _columns(self) -> Columns:
        return {"fix": [], **columns_of(self.frontier)}
