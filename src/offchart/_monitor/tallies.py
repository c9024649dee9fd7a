"""All that is kept of a served log as it streams past.

Memory grows with the distinct users, and with the items that each period shows. It does not grow
with the rows, since only a sample of users is kept slot by slot.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offchart._base.errors import InputError, option
from offchart._monitor.batches import NONE, Batch
from offchart._monitor.periods import NO_DAY, Calendar

MOST_PERIODS = 1000
SAMPLE_SLOTS = 2_000_000
# Within a period, users fall into this many buckets, which stand in for them in an interval.
BUCKETS = 4093


class PeriodSums:
    """Sums in a sparse table with a row for each period."""

    def __init__(self, width: int) -> None:
        self._shape = MOST_PERIODS, width
        self._pieces = [csr_array(self._shape)]

    def add(self, rows: NDArray[Any], columns: NDArray[Any], amounts: NDArray[Any]) -> None:
        """Add each amount at its row and column."""
        some = amounts != 0
        places = rows[some].astype(np.int32), columns[some].astype(np.int32)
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


class Totals(NamedTuple):
    """The amounts of each key, such as a user, and its first and last day, in order of key."""

    keys: NDArray[np.int64]
    first: NDArray[np.int32]
    last: NDArray[np.int32]
    amounts: dict[str, NDArray[np.float64]]

    def only(self, some: Any) -> "Totals":
        """Return the totals of some of the keys."""
        amounts = {name: each[some] for name, each in self.amounts.items()}
        return Totals(self.keys[some], self.first[some], self.last[some], amounts)


class KeyedSums:
    """Adds up amounts by a key of 64 bits."""

    def __init__(self, amounts: Sequence[str]) -> None:
        days = np.zeros(0, np.int32)
        self._pieces = [
            Totals(np.zeros(0, np.int64), days, days, dict.fromkeys(amounts, np.zeros(0)))
        ]

    def add(self, keys: NDArray[np.int64], days: NDArray[np.int32], batch: Batch) -> None:
        """Add the amounts of a batch at their keys."""
        amounts = {name: batch[name] for name in self._pieces[0].amounts}
        self._pieces.append(_summed(Totals(keys, days, days, amounts), np.argsort(keys)))
        while len(self._pieces) > 1 and 2 * len(self._pieces[-1].keys) >= len(
            self._pieces[-2].keys
        ):
            self._merge_last()

    def totals(self) -> Totals:
        """Return the sums so far."""
        while len(self._pieces) > 1:
            self._merge_last()
        return self._pieces[0]

    def _merge_last(self) -> None:
        one, other = self._pieces.pop(), self._pieces.pop()
        amounts = {name: np.append(each, other.amounts[name]) for name, each in one.amounts.items()}
        days = np.append(one.first, other.first), np.append(one.last, other.last)
        both = Totals(np.append(one.keys, other.keys), *days, amounts)
        del one, other
        # A stable sort only merges two runs that are in order.
        self._pieces.append(_summed(both, np.argsort(both.keys, kind="stable")))


def _summed(rows: Totals, order: NDArray[np.intp]) -> Totals:
    if not len(order):
        return rows
    keys = rows.keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=NONE))
    return Totals(
        keys[starts],
        np.minimum.reduceat(rows.first[order], starts),
        np.maximum.reduceat(rows.last[order], starts),
        {name: np.add.reduceat(each[order], starts) for name, each in rows.amounts.items()},
    )


class SlotSample:
    """Every row of the users with the lowest hashes: a random sample, whatever the rows' order."""

    def __init__(self) -> None:
        self._pieces: list[Batch] = []
        self._slots = 0
        self._below = np.iinfo(np.int64).max

    def add(self, rows: Batch) -> None:
        """Take those of some rows whose "user" is in the sample so far."""
        keep = rows["user"] < self._below
        self._pieces.append({name: each[keep] for name, each in rows.items()})
        self._slots += int(self._pieces[-1]["slots"].sum())
        if self._slots > 1.5 * SAMPLE_SLOTS:
            self._pieces = [self.take()]
            self._slots = int(self._pieces[0]["slots"].sum())

    def take(self) -> Batch:
        """Cut the sample to its size, and hand it over."""
        pieces, self._pieces = self._pieces, []
        rows = {name: np.concatenate([each.pop(name) for each in pieces]) for name in [*pieces[0]]}
        if rows["slots"].sum() <= SAMPLE_SLOTS:
            return rows
        order = np.argsort(rows["user"])
        past = np.searchsorted(np.cumsum(rows["slots"][order]), SAMPLE_SLOTS, "right")
        self._below = rows["user"][order[past]]
        keep = rows["user"] < self._below
        return {name: each[keep] for name, each in rows.items()}


class ArmTally:
    """What one arm served. Only the sums by item and by link hold the slots that have no user.

    Attributes:
        rows: The row of each period in the sums. Slots with no time are in the period NO_DAY.
        days: The slots of each day.
        squares: For each outcome and period, the sum of the squares of the slots' amounts.
        links: Slots by the page that they were on, times 2**31, plus their item.
        start: The time of its first row.
    """

    def __init__(self, outcomes: Sequence[str]) -> None:
        amounts = "slots", *outcomes
        self.rows: dict[int, int] = {}
        self.days: Counter[int] = Counter()
        self.by_item = {name: PeriodSums(2**31 - 1) for name in amounts}
        self.by_bucket = {name: PeriodSums(BUCKETS) for name in amounts}
        self.squares = {name: np.zeros(MOST_PERIODS) for name in outcomes}
        self.by_user, self.links = KeyedSums(amounts), KeyedSums(["slots"])
        self.sample = SlotSample()
        self.start = np.inf

    def add(self, batch: Batch, calendar: Calendar) -> None:
        """Count some rows."""
        days, slots = batch["day"], batch["slots"]
        distinct, places = _distinct_days(days)
        self.days.update(
            dict(zip(distinct.tolist(), np.bincount(places, slots).tolist(), strict=True))
        )
        rows = np.array([*map(self._row_of, calendar.starts(distinct).tolist())], np.int16)[places]
        self.start = np.fmin(self.start, np.fmin.reduce(batch["time"]))
        for name, sums in self.by_item.items():
            sums.add(rows, batch["item"], batch[name])
        # What a row of many slots earned is taken to come in equal parts from its clicks.
        earners = np.clip(batch.get("clicks", 1), 1, np.maximum(slots, 1))
        for name, squares in self.squares.items():
            squares += np.bincount(rows, batch[name] ** 2 / earners, MOST_PERIODS)
        if (on_a_page := batch["source"] != NONE).any():
            links = batch["source"].astype(np.int64) << 31 | batch["item"]
            self.links.add(links[on_a_page], days[on_a_page], {"slots": slots[on_a_page]})
        if not (has_user := batch["user"] != NONE).all():
            batch, rows = _some(batch, has_user), rows[has_user]
        buckets = batch["user"] % BUCKETS
        for name, sums in self.by_bucket.items():
            sums.add(rows, buckets, batch[name])
        self.by_user.add(batch["user"], batch["day"], batch)
        earned = np.zeros(len(rows), bool)
        for name in self.squares:
            earned |= batch[name] > 0
        kept = {name: batch[name] for name in ("user", "item", "day", "slots")}
        self.sample.add(kept | {"earned": earned})

    def _row_of(self, start: int) -> int:
        row = self.rows.setdefault(start, len(self.rows))
        if row >= MOST_PERIODS:
            raise InputError(
                f"The served log has over {MOST_PERIODS:,} periods. Choose longer ones with "
                f"{option('every')}, or check the time column."
            )
        return row


def tally_arms(
    batches: Iterable[Batch], outcomes: Sequence[str], calendar: Calendar
) -> dict[int, ArmTally]:
    """Count all rows. Return the tally of each arm that has slots, by its number."""
    arms: dict[int, ArmTally] = defaultdict(lambda: ArmTally(outcomes))
    for number, batch in _by_arm(batches, calendar):
        arms[number].add(batch, calendar)
    for arm in arms.values():
        for sums in (*arm.by_item.values(), *arm.by_bucket.values()):
            sums.finish()
    return {number: arm for number, arm in arms.items() if arm.days.total()}


def tally_stretches(
    batches: Iterable[Batch], outcomes: Sequence[str], calendar: Calendar, cuts: Sequence[int]
) -> dict[int, list[Totals]]:
    """Return each arm's totals by user, in each stretch of days. `cuts` start all but the first."""
    arms: dict[int, list[KeyedSums]] = defaultdict(
        lambda: [KeyedSums(["slots", *outcomes]) for _ in range(len(cuts) + 1)]
    )
    for number, batch in _by_arm(batches, calendar):
        stretches = np.where(batch["user"] == NONE, NONE, np.digitize(batch["day"], cuts))
        for at, sums in enumerate(arms[number]):
            some = _some(batch, stretches == at)
            sums.add(some["user"], some["day"], some)
    return {number: [each.totals() for each in sums] for number, sums in arms.items()}


def _by_arm(batches: Iterable[Batch], calendar: Calendar) -> Iterator[tuple[int, Batch]]:
    for batch in batches:
        needed = {key: batch[key] for key in batch if key not in ("event", "request", "kind")}
        arms, needed["day"] = needed.pop("arm"), calendar.days(batch["time"])
        numbers = np.flatnonzero(np.bincount(arms)).tolist()
        for number in numbers:
            yield number, _some(needed, arms == number) if numbers[1:] else needed


def _some(batch: Batch, rows: NDArray[np.bool_]) -> Batch:
    places = np.flatnonzero(rows)
    return {name: each.take(places) for name, each in batch.items()}


def _distinct_days(days: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Return the days that occur, and each row's place among them, with no sort."""
    offsets = days - NO_DAY
    occurs = np.bincount(offsets) > 0
    return np.flatnonzero(occurs) + NO_DAY, (np.cumsum(occurs) - 1)[offsets]
