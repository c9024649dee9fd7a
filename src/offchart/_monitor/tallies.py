"""All that is kept of a served log as it streams past.

Memory grows with the distinct users, and with the items that each period shows. It does not grow
with the rows, since only a sample of users is kept slot by slot.
"""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._base.words import sample
from offchart._monitor.periods import Calendar
from offchart._monitor.reading import Slots, is_user

MOST_ARMS = 20
MOST_PERIODS = 1000
SAMPLE_SLOTS = 2_000_000
# Within a period, users fall into this many buckets, which stand in for them in an interval.
BUCKETS = 4093


class Tally:
    """Sums in a sparse table with a row for each period, or with a single row."""

    def __init__(self, rows: int, width: int) -> None:
        self._shape = rows, width
        self._pieces: list[csr_array] = []

    def add(self, rows: NDArray[Any], columns: NDArray[Any], amounts: NDArray[Any]) -> None:
        """Add each amount at its row and column."""
        some = amounts != 0
        index = np.int32 if self._shape[1] < 2**31 else np.int64
        places = rows[some].astype(index), columns[some].astype(index)
        self._pieces.append(csr_array((amounts[some], places), self._shape))
        # Only pieces of like size merge, so that an entry is copied just a few times.
        while len(self._pieces) > 1 and 2 * self._pieces[-1].nnz >= self._pieces[-2].nnz:
            self._merge_last()

    def finish(self) -> None:
        """Join the pieces, after which any thread may read the sums."""
        while len(self._pieces) > 1:
            self._merge_last()

    def entries(self, row: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the columns of a row that are not 0, in order, and their sums, once finished."""
        [table] = self._pieces
        span = slice(*table.indptr[row : row + 2])
        return table.indices[span], table.data[span]

    def dense(self, row: int, width: int) -> NDArray[np.float64]:
        """Return the first `width` sums of a row, where it has no others."""
        columns, sums = self.entries(row)
        return np.bincount(columns, sums, width).astype(np.float64, copy=False)

    def _merge_last(self) -> None:
        self._pieces.append(self._pieces.pop() + self._pieces.pop())


class Tallies(NamedTuple):
    """One amount (slots, clicks or value) by period and item, by period and bucket, and by unit."""

    by_item: Tally
    by_bucket: Tally
    by_unit: Tally


class Sample:
    """Every slot of the users with the lowest hashes: a random sample, whatever the rows' order."""

    def __init__(self) -> None:
        self._pieces: list[list[NDArray[Any]]] = []
        self._slots = 0
        self._below = np.iinfo(np.int64).max

    def add(self, units: NDArray[np.int64], *columns: NDArray[Any]) -> None:
        """Take those of some slots whose users are in the sample so far."""
        keep = units < self._below
        self._pieces.append([each[keep] for each in (units, *columns)])
        self._slots += int(np.count_nonzero(keep))
        if self._slots > 1.5 * SAMPLE_SLOTS:
            self.columns()

    def columns(self) -> list[NDArray[Any]]:
        """Cut the sample to its size, and return its units and its other columns."""
        columns = [np.concatenate(each) for each in zip(*self._pieces, strict=True)]
        if len(columns[0]) > SAMPLE_SLOTS:
            self._below = np.partition(columns[0], SAMPLE_SLOTS)[SAMPLE_SLOTS]
            columns = [each[columns[0] < self._below] for each in columns]
        self._pieces, self._slots = [columns], len(columns[0])
        return columns


class ArmTally:
    """What one arm served.

    Attributes:
        rows: The row of each period in the tallies. A log with no times has one period, None.
        days: The days on which it served anything.
        amounts: "slots", and "clicks" and "values" if all of its files have them.
        sample: Units, items and the rows of periods.
    """

    def __init__(self, amounts: list[str]) -> None:
        self.rows: dict[int | None, int] = {}
        self.days: set[int] = set()
        self.amounts = {
            name: Tallies(
                Tally(MOST_PERIODS, 2**31 - 1), Tally(MOST_PERIODS, BUCKETS), Tally(1, 2**62)
            )
            for name in amounts
        }
        self.sample = Sample()
        self.anonymous_slots = 0

    @property
    def users(self) -> NDArray[np.int64]:
        """The hashes of its users, in order."""
        units, _ = self.amounts["slots"].by_unit.entries(0)
        return units[is_user(units)]

    def add(
        self,
        items: NDArray[np.int32],
        units: NDArray[np.int64],
        rows: NDArray[np.int16],
        amounts: dict[str, NDArray[Any]],
    ) -> None:
        """Count some slots."""
        self.amounts = {name: each for name, each in self.amounts.items() if name in amounts}
        buckets = units % BUCKETS
        for name, tallies in self.amounts.items():
            tallies.by_item.add(rows, items, amounts[name])
            tallies.by_bucket.add(rows, buckets, amounts[name])
            tallies.by_unit.add(np.zeros_like(rows), units, amounts[name])
        self.sample.add(units, items, rows)
        self.anonymous_slots += int(np.count_nonzero(~is_user(units)))

    def finish(self) -> None:
        """End the counting."""
        for tallies in self.amounts.values():
            for tally in tallies:
                tally.finish()

    def rows_of(self, days: NDArray[np.int64], calendar: Calendar) -> NDArray[np.int16]:
        """Note that some days were served, and return the row of each one's period."""
        distinct, places = np.unique(days, return_inverse=True)
        self.days.update(distinct.tolist())
        rows = [self.row_of(start) for start in calendar.starts(distinct).tolist()]
        return np.array(rows, np.int16)[places]

    def row_of(self, start: int | None) -> int:
        """Return the row of a period, which is new if the period is."""
        row = self.rows.setdefault(start, len(self.rows))
        if row >= MOST_PERIODS:
            raise InputError(
                f"The served log has over {MOST_PERIODS:,} periods. Choose longer ones with "
                f"{option('every')}, or check the time column."
            )
        return row


class Served:
    """The tallies of all arms, in the order in which they first came.

    Attributes:
        items: The number that the tallies use for each item id. A new id gets the next one.
    """

    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.items: dict[str, int] = defaultdict(count().__next__)
        self.arms: dict[str, ArmTally] = {}
        self._spellings: dict[str, str] = {}

    def add(self, slots: Slots, name: str) -> None:
        """Count a batch. `name` is its arm's, or goes before the names in its arm column."""
        numbers = map(self.items.__getitem__, slots.items.labels)
        items = np.fromiter(numbers, np.int32)[slots.items.codes]
        given = {"slots": np.ones(len(items), np.int32), "clicks": slots.clicks}
        amounts = {k: v for k, v in (given | {"values": slots.values}).items() if v is not None}
        days = None if slots.times is None else self.calendar.days(slots.times)
        for arm_name, some in self._split(slots, name):
            arm = self.arms.setdefault(arm_name, ArmTally(list(amounts)))
            if days is None:
                rows = np.full(len(items[some]), arm.row_of(None), np.int16)
            else:
                rows = arm.rows_of(days[some], self.calendar)
            arm.add(items[some], slots.units[some], rows, {k: v[some] for k, v in amounts.items()})

    def _split(self, slots: Slots, name: str) -> list[tuple[str, Any]]:
        """Return the name of each arm of a batch, with its rows. Letter case makes no new arm."""
        found: dict[str, Any] = {name: slice(None)} if slots.arms is None else {}
        if slots.arms is not None:
            codes, first_rows = np.unique(slots.arms.codes, return_index=True)
            for code in codes[np.argsort(first_rows)]:
                label = f"{name} {slots.arms.labels[code]}".strip()
                label = self._spellings.setdefault(normalize("NFKC", label).casefold(), label)
                found[label] = found.get(label, False) | (slots.arms.codes == code)
                if len(found) > MOST_ARMS:
                    break
        if len(names := self.arms | found) > MOST_ARMS:
            raise InputError(
                f"The served log has over {MOST_ARMS} arms, such as {sample(names)}. Choose the "
                f"column of arms with {option('arm_col')}, or give several files one name, as "
                "NAME=FILE, to read them as one arm."
            )
        return list(found.items())
