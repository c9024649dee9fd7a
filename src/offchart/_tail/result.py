"""The long tail of a catalogue."""

from typing import Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.long_tail import LongTail
from offchart._report.result import Result


class PopularItem(Record):
    """One of the most popular items."""

    item: str
    name: str
    count: float
    share: float


class Tail(Result):
    """What `tail` returns. As a table, it is the one row of its model.

    Attributes:
        concentrated: Whether at most a tenth of the items hold half of all popularity.
    """

    kind: Literal["tail"] = "tail"
    long_tail: LongTail
    most_popular: tuple[PopularItem, ...]
    concentrated: bool | None = None

    def _columns(self) -> Columns:
        return columns_of([self.long_tail])
