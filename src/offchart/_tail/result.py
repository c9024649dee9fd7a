"""The long tail of a catalogue."""

from typing import Any, Literal

from offchart._data.records import Record, columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.long_tail import LongTail
from offchart._report.document import Section, Summary
from offchart._report.result import Result

_FEW_ITEMS = 0.1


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
    concentrated: bool

    def summary(self) -> Summary:
        """Return the verdict and the main tables."""
        from offchart._tail.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the sections of the page."""
        from offchart._tail.sections import sections

        return sections(self)

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        tail = stored["long_tail"]
        return stored | {"concentrated": is_concentrated(tail["observed_n50"], tail["items"])}

    def _columns(self) -> Columns:
        return columns_of([self.long_tail])


def is_concentrated(observed_n50: int, items: int) -> bool:
    """Return whether few of the items hold half of all popularity."""
    return observed_n50 <= _FEW_ITEMS * items
