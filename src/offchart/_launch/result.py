"""What each new item was promised and got, and the section of a report that says so."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, TypeAlias

from offchart._base.words import counted
from offchart._data.records import Record
from offchart._report.document import Column, Section, Table

LaunchStatus: TypeAlias = Literal["placed", "not released", "launching", "graduated", "held up"]

_MOST_ROWS = 500


class Launch(Record):
    """One new item.

    Attributes:
        promised: The slots that it is to get. None where `monitor` was not told.
        slots: The slots that it has had.
        status: "placed", "not released" or "held up". In a series of runs, a placed item is
            "launching", and "graduated" once it has had its slots.
        reason: Why it is held up.
        started: The date of its first slots, under `run`.
        doing_well: Whether `monitor` finds its clicks to be good.
    """

    item: str
    promised: int | None
    slots: int
    clicks: int | None = None
    status: LaunchStatus | None = None
    reason: str | None = None
    released: date | None = None
    started: date | None = None
    doing_well: bool | None = None


def launch_finding(launches: Sequence[Launch]) -> str:
    """Return one sentence on all launches."""
    had, shown = sum(each.slots for each in launches), sum(each.slots > 0 for each in launches)
    text = f"{shown:,} of {counted(len(launches), 'new item')} got {counted(had, 'slot')}"
    if all(each.promised is not None for each in launches):
        text += f", of {sum(each.promised or 0 for each in launches):,} promised"
    counts = {
        "not yet released": sum(each.status == "not released" for each in launches),
        "held up": sum(each.status == "held up" for each in launches),
        "doing well": sum(bool(each.doing_well) for each in launches),
    }
    more = [f"{n:,} {'is' if n == 1 else 'are'} {state}." for state, n in counts.items() if n]
    return " ".join([f"{text}.", *more])


def launch_sections(launches: Sequence[Launch], *remarks: str) -> list[Section]:
    """Return the section on launches, if there are any. `remarks` are further paragraphs."""
    if not launches:
        return []
    # Those that need a decision come first.
    shown = sorted(launches, key=lambda x: (x.status != "held up", not x.doing_well))[:_MOST_ROWS]
    cells = {
        Column("Item", numeric=False): [x.item for x in shown],
        Column("Released", numeric=False): [str(x.released or "") for x in shown],
        Column("Promised", "The slots that it is to get."): [_count(x.promised) for x in shown],
        Column("Slots", "The slots that it has had."): [_count(x.slots) for x in shown],
        Column("Clicks", "The clicks on those slots."): [_count(x.clicks) for x in shown],
        Column("Status", numeric=False): [_status(x) for x in shown],
    }
    cells = {column: texts for column, texts in cells.items() if any(texts)}
    marked = [at for at, each in enumerate(shown) if each.doing_well]
    table = Table("Each new item", list(cells), list(zip(*cells.values(), strict=True)), marked)
    cut = [f"The table has {_MOST_ROWS} of them. The JSON has all."] * (len(shown) < len(launches))
    return [Section("Launches", [launch_finding(launches), *remarks, table, *cut])]


def _count(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def _status(launch: Launch) -> str:
    status = ": ".join(filter(None, [launch.status, launch.reason]))
    return ", ".join(filter(None, [status, "doing well" if launch.doing_well else ""]))
