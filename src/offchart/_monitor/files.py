"""The files of one run: which arms and outcomes they hold, and their rows as one stream."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from offchart._base.errors import InputError, option
from offchart._base.reading import Reading, Source
from offchart._base.words import free_name
from offchart._data.arguments import LogLike, TableLike
from offchart._data.inputs.columns import headings_in, is_split_by, read_table
from offchart._data.interactions import Interactions
from offchart._monitor.batches import Batch, Numbering
from offchart._monitor.columns import ServedColumns
from offchart._monitor.joining import joined
from offchart._monitor.reading import ServedLog

_SHARED = "user_col", "item_col", "time_col", "value_col", "session_col", "price_col", "event_col"


def reading_of_log(log: LogLike | None, reading: Reading) -> tuple[Reading, list[str]]:
    """Return the options of the log of interactions, and those of the given that fit it."""
    own = replace(
        reading, **dict.fromkeys((*_SHARED, "events", "source_col", "sep", "layout", "encoding"))
    )
    own = replace(own, fallback_encoding=reading.fallback_encoding or reading.encoding)
    given = {key: getattr(reading, key) for key in _SHARED if headings_in([getattr(reading, key)])}
    if log is None or isinstance(log, Interactions) or issparse(log):
        return own, []
    if is_split_by(log, reading):
        own = replace(own, sep=reading.sep)
    if given:
        table = read_table(log, own, name="the log", headings=given.values())
        given = {key: heading for key, heading in given.items() if table.named(heading) is not None}
    given |= {"sep": own.sep} if own.sep else {}
    return replace(own, **given), list(given)


class ServedFiles:
    """The served logs, and any files of the clicks and purchases that followed.

    Args:
        entries: Each served log, after the name of its arm if the user gave one.
        followed: The tables of "clicks" and "purchases", or None.

    Attributes:
        outcomes: What any of the files logs beside slots, clicks and value first.
        has_events: Whether a served log has a column of events.
    """

    def __init__(
        self,
        entries: Sequence[tuple[str | None, TableLike]],
        followed: Mapping[str, TableLike | None],
        reading: Reading,
        columns: ServedColumns,
    ) -> None:
        self.numbering, self._most_items = Numbering(), reading.max_user_items
        self._logs: dict[str, tuple[ServedLog, str]] = {}
        self._join_notes: list[str] = []
        names = [name for name, _ in entries if name]
        for name, source in entries:
            log = ServedLog(source, reading, columns, name=name)
            stem = free_name(_stem(source), names)
            is_own_arm = not name and log.has_slots and not log.has("arm")
            names += [stem] * is_own_arm
            role = "served" if len(entries) == 1 else f"served {name or stem}"
            self._logs[free_name(role, self._logs)] = log, stem if is_own_arm else name or ""
        self._served = [log for log, _ in self._logs.values() if log.has_slots]
        if not entries:
            raise InputError("Give at least one log of what was served.")
        if not self._served:
            raise InputError(
                "The served log has clicks or purchases, and no impressions. Give the file of "
                f"impressions too, or name their event first in {option('events')}."
            )
        self.has_events = any(log.has("event") for log in self._served)
        for outcome, table in followed.items():
            if table is not None:
                self._logs[outcome] = ServedLog(table, reading, columns, outcome=outcome), ""
        logged = {name for log, _ in self._logs.values() for name in log.outcomes}
        self.outcomes = sorted(logged, key=lambda name: (name != "clicks", name != "value", name))

    @property
    def arm_heading(self) -> str | None:
        """The heading of the column that the arms come from, or None if they are files."""
        return self._served[0].arm_heading or None

    @property
    def sources(self) -> dict[str, Source]:
        """The files by their role, as provenance lists them."""
        return {role: log.table.source for role, (log, _) in self._logs.items()}

    @property
    def notes(self) -> list[str]:
        """How the files were read, and what was skipped."""
        return [*(note for log, _ in self._logs.values() for note in log.notes), *self._join_notes]

    @contextmanager
    def rows(self, *, within: float) -> Iterator[Callable[[], Iterator[Batch]]]:
        """Yield a way to read all rows, as often as needed. Most logs need no step before that."""
        logs = [log for log, _ in self._logs.values()]
        if self._most_items is None and not any(
            log.has_events or log.has("event id") for log in logs
        ):
            yield self._batches
            return
        with joined(
            self._batches(), self.outcomes, within=within, max_user_items=self._most_items
        ) as (read, notes):
            self._join_notes = notes
            yield read

    def arms_in_order(self, numbers: Collection[int]) -> dict[str, int]:
        """Return the number of each arm by its name. Files keep their order; rows have none."""
        if not numbers:
            raise InputError(f"No slot is left to count. {' '.join(self.notes)}")
        name = self.numbering.arm_name
        ordered = (
            each
            for log in self._served
            for each in sorted(log.arms, key=lambda n: name(n).casefold())
        )
        return {name(number): number for number in ordered if number in numbers}

    def outcomes_of(self, arm: int) -> list[str]:
        """Return what is logged for an arm. A log of events that has none of a kind has 0 of it."""
        logs = [log for log, _ in self._logs.values()]
        of_events = {name for log in logs if log.has_events for name in log.outcomes}
        own = [log.outcomes for log in self._served if arm in log.arms]
        return [
            name for name in self.outcomes if name in of_events or all(name in each for each in own)
        ]

    def _batches(self) -> Iterator[Batch]:
        for log, arm in self._logs.values():
            yield from log.batches(self.numbering, arm, self.outcomes)


def _stem(source: Any) -> str:
    name = Path(source).name.partition(".")[0] if isinstance(source, str | os.PathLike) else ""
    return name.strip("*?") or "served"
