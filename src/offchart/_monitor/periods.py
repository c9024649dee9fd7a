"""Days, weeks and months. A period is known by its first day, counted from 1 January 1970."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._base.errors import InputError, check_choice, option

Every = Literal["day", "week", "month"]

_DAY = 86_400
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

    def days(self, times: NDArray[np.float64]) -> NDArray[np.int64]:
        """Return the local day of each Unix time."""
        seconds = np.floor(times).astype(np.int64)
        if self.zone != "UTC":
            local = pc.local_timestamp(pa.array(seconds, pa.timestamp("s", self.zone)))
            seconds = np.asarray(local.cast(pa.int64()))
        return seconds // _DAY

    def starts(self, days: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the first day of each day's period."""
        if self.every == "month":
            return days.astype("M8[D]").astype("M8[M]").astype("M8[D]").astype(np.int64)
        return days - (days - _FIRST_MONDAY) % 7 if self.every == "week" else days

    def is_covered(self, start: int, first_day: int, last_day: int) -> bool:
        """Return whether the whole of a period lies from one day to another."""
        return first_day <= start < int(self.starts(np.array([last_day + 1]))[0])


def as_date(day: int) -> date:
    """Return the date of a day's number."""
    return date(1970, 1, 1) + timedelta(day)
