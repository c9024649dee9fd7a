"""Days, weeks and months. A period is known by its first day, counted from 1 January 1970."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, option

Every = Literal["day", "week", "month"]

# The day, and the period, of a slot with no time. It is before any date that is read.
NO_DAY = -30_000

_DAY = 86_400
_LEAST_OF_A_USUAL_DAY = 0.1
_FIRST_MONDAY = 4


@dataclass(frozen=True)
class Calendar:
    """How times fall into periods. A week starts on Monday."""

    every: Every
    zone: str

    def __post_init__(self) -> None:
        check_choice("every", self.every, get_args(Every))
        try:
            self.days(np.zeros(1))
        except (pa.ArrowException, TypeError) as error:
            raise InputError(
                f'"{self.zone}" is not a time zone. Give {option("zone")} a name such as '
                "Asia/Tokyo, or an offset such as +09:00."
            ) from error

    def days(self, times: NDArray[np.float64]) -> NDArray[np.int32]:
        """Return the local day of each Unix time, or NO_DAY for NaN."""
        seconds = np.floor(np.nan_to_num(times)).astype(np.int64)
        if self.zone != "UTC":
            local = pc.local_timestamp(pa.array(seconds, pa.timestamp("s", self.zone)))
            seconds = np.asarray(local.cast(pa.int64()))
        return np.where(np.isnan(times), NO_DAY, seconds // _DAY).astype(np.int32)

    def starts(self, days: NDArray[Any]) -> NDArray[np.int64]:
        """Return the first day of each day's period."""
        starts = days - (days - _FIRST_MONDAY) % 7 if self.every == "week" else days
        if self.every == "month":
            starts = days.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64)
        return np.where(days == NO_DAY, NO_DAY, starts)

    def is_covered(self, start: int, first_day: int, last_day: int) -> bool:
        """Return whether the whole of a period lies from one day to another."""
        return first_day <= start < int(self.starts(np.array([last_day + 1]))[0])


def as_date(day: int) -> date:
    """Return the date of a day's number."""
    return date(1970, 1, 1) + timedelta(day)


def day_in_words(start: date) -> str:
    """Return "3 Apr 2024"."""
    return f"{start.day} {start:%b %Y}"


def busy_days(slots: Mapping[int, float]) -> set[int]:
    """Return the days on which an arm really ran, without those of a few late or misdated rows."""
    sizes = np.sort([size for day, size in slots.items() if day != NO_DAY])
    if not sizes.any():
        return set()
    # The day that the middle slot is in, since stray days may be more than the real ones.
    usual = sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    return {day for day, size in slots.items() if size >= _LEAST_OF_A_USUAL_DAY * usual} - {NO_DAY}
