"""One recommender under several fixes."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from offchart._data.records import columns_of
from offchart._data.tables.output import Columns
from offchart._evaluate.records import DataSize, Setting
from offchart._report.document import Section, Summary
from offchart._report.result import Result

Split = Literal["given", "time", "random"]

PLAIN = "none"  # What a report calls the lists with no fix.


class Sweep(Result):
    """What `sweep` returns. As a table, it has one row a fix, in the order given.

    Attributes:
        split: Where the test data is from: "given", or split off by "time" or at "random".
        leak: How the recommender shows that it has seen the test data, if it does.
        most_even: The position in `frontier` of the setting that spreads exposure most.
    """

    kind: Literal["sweep"] = "sweep"
    data: DataSize
    split: Split | None
    leak: str | None = None
    frontier: tuple[Setting, ...]
    most_even: int

    def summary(self) -> Summary:
        """Return the verdict, the findings and the main tables, as plain data."""
        from offchart._sweep.summary import summary

        return summary(self)

    def sections(self) -> list[Section]:
        """Return the body of the report, as plain data."""
        from offchart._sweep.sections import sections

        return sections(self)

    def _columns(self) -> Columns:
        return {"fix": [], **columns_of(self.frontier)}

    @classmethod
    def _upgrade(cls, stored: dict[str, Any]) -> dict[str, Any]:
        if stored.get("most_even") is None:
            stored["most_even"] = most_even(list(map(Setting.model_validate, stored["frontier"])))
        return stored | {"split": stored_split(stored, stored["frontier"])}


def most_even(settings: Sequence[Setting]) -> int:
    """Return the position of the most even setting. Among equals, the SPECs decide."""
    keys = [(-(each.evenness or 0), each.fix or "") for each in settings]
    return keys.index(min(keys))


def stored_split(stored: dict[str, Any], records: Iterable[dict[str, Any]]) -> Split | None:
    """Return where the test data of a version 1 result is from. Those only split at random."""
    if "test" in stored["provenance"]["inputs"]:
        return "given"
    return "random" if any(each["precision"] is not None for each in records) else None
