"""The periods of a backtest. Weeks start on Monday, and all dates are in UTC."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from typing import Literal, NamedTuple

from offchart._base.errors import InputError, option
from offchart._data.inputs.dated import DatedLog
from offchart._data.inputs.timestamps import spell_date

Every = Literal["week", "month"]

_DAY = 86_400
_DAYS = {"week": 7, "month": 365.25 / 12}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The log may end before its last period does. Half a period is still worth judging.
_LEAST_COVERED = 0.5


class Period(NamedTuple):
    """From `start` up to, but not at, `end`, in Unix seconds."""

    start: float
    end: float

    def __str__(self) -> str:
        return spell_date(self.start)


def calendar_periods(log: DatedLog, every: Every, count: int) -> list[Period]:
    """Return the log's last `count` weeks or months, or as many as have some rows before them."""
    first, last = log.times.min(), log.times.max()
    start, periods = _start_of(last, every), list[Period]()
    while start > first and len(periods) < count:
        period = Period(start, _one_later(start, every))
        if last + _DAY - start >= _LEAST_COVERED * (period.end - start):
            periods.insert(0, period)
        start = _start_of(start - 1, every)
    if len(periods) < 2:
        advice = f" Try {option('every')} week." if every == "month" else ""
        raise InputError(
            f"{log.read.source.name} runs from {spell_date(first)} to {spell_date(last)}. A "
            f"backtest needs three {every}s: to train on, to learn from and to serve.{advice}"
        )
    return periods


def export_periods(log: DatedLog, every: Every, dates: Sequence[float]) -> list[Period]:
    """Return the week or month after each date. It ends early if the next date comes sooner."""
    if len(dates) < 2:
        raise InputError(
            "A backtest needs exports of at least two dates. The first is only learnt from, since "
            "a fix is chosen by the rows that came after an earlier export."
        )
    for date in dates:
        log.check_cut(date)
    return [
        Period(date, min(_one_later(date, every), following))
        for date, following in zip_longest(dates, dates[1:], fillvalue=float("inf"))
    ]


def age_of(chosen: Period, served: Period, every: Every) -> int:
    """Return how many weeks or months old a policy is: 0 only in the period it was chosen for."""
    periods = (served.start - chosen.start) / (_DAYS[every] * _DAY)
    return max(round(periods), 1) if periods else 0


def _start_of(seconds: float, every: Every) -> float:
    day = _EPOCH + timedelta(days=seconds // _DAY)
    return (day - timedelta(days=day.weekday() if every == "week" else day.day - 1)).timestamp()


def _one_later(seconds: float, every: Every) -> float:
    """Return the same time of the next week or month."""
    moment = _EPOCH + timedelta(seconds=seconds)
    days = 7 if every == "week" else monthrange(moment.year, moment.month)[1]
    return seconds + days * _DAY
