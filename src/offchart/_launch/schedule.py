"""When each new item gets its slots, and what it has had."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from offchart._launch.releases import Releases
from offchart._launch.result import Launch, LaunchStatus

Counts = NDArray[np.int64]


class LaunchSchedule:
    """What each item of a launch file has had, and is due on one date. See `Launcher`."""

    def __init__(
        self, releases: Releases, at: float, days: int | None, earlier: Sequence[Launch]
    ) -> None:
        self.releases, self.item_ids = releases, releases.item_ids
        self._today, self._days = _day_of(at), days
        self._earlier = {each.item: each for each in earlier}
        self._before = [self._earlier.get(item) for item in self.item_ids]
        self.is_out = ~(releases.dates > at)
        self.had = np.array([each.slots if each else 0 for each in self._before], np.int64)

    @cached_property
    def due(self) -> Counts:
        """An equal part for each day since an item's first slot, so a missed day is made up."""
        days = self._days or 1
        starts = [(each and each.started) or self._today for each in self._before]
        passed = np.array([(self._today - start).days + 1 for start in starts], np.int64)
        by_now = -(-self.releases.promised * passed.clip(1, days) // days)
        return np.asarray(np.maximum(by_now - self.had, 0) * self.is_out)

    def windows(self, users: int) -> Counts | None:
        """Return each item's share of the users for today, so that other days reach others."""
        if self._days is None:
            return None
        promised = np.maximum(self.releases.promised, 1)
        turns = np.array([crc32(item.encode()) for item in self.item_ids], np.int64)
        first, last = (users * each // promised for each in (self.had, self.had + self.due))
        return np.column_stack([(turns / 2**32 * users).astype(np.int64) + first, last - first])

    def records(
        self, reasons: NDArray[np.object_], positions: NDArray[np.int32], slots: Counts
    ) -> tuple[Launch, ...]:
        """Return `launches[]`. An item that has left the file keeps its last record."""
        # A graduate's slots are the recommender's own, and no part of its launch.
        today, records = np.minimum(slots[positions], self.due).tolist(), []
        for at, (item, before) in enumerate(zip(self.item_ids, self._before, strict=True)):
            promised, had = int(self.releases.promised[at]), int(self.had[at]) + today[at]
            reason = (reasons[at] or "the lists have no room") if today[at] < self.due[at] else None
            status: LaunchStatus = "graduated" if had >= promised else "launching"
            status = status if self._days else "placed"
            started = (before and before.started) or (self._today if today[at] else None)
            released = self.releases.dates[at]
            record = Launch(
                item=item,
                promised=promised,
                slots=had,
                status="held up" if reason else status if self.is_out[at] else "not released",
                reason=reason,
                released=None if np.isnan(released) else _day_of(released),
                started=started if self._days else None,
            )
            records.append(record)
        gone = (each for item, each in self._earlier.items() if item not in self.item_ids)
        return (*records, *gone)


def _day_of(seconds: float) -> date:
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(seconds))).date()
