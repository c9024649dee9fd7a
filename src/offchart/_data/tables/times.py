"""Dates and times as files spell them, in Unix seconds. A time with no zone is taken as UTC."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from offchart._data.tables.labels import as_text
from offchart._data.tables.numbers import CellError, plain_numbers

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_DAY = 86_400
_SPREADSHEET_1970 = 25_569
_CLOCKS = ["", " %H:%M", " %I:%M %p", " %I:%M:%S %p"]
_CLOCKS += [f" %H:%M:%S{fraction}{zone}" for fraction in ("", ".%f") for zone in ("", " %z")]
_CLOCKS += [" %H:%M %z", " %I:%M %p %z", " %I:%M:%S %p %z"]
_YEAR_FIRST = ["%Y.%m.%d", "%Y-%m-%d", "%Y/%m/%d"]
_NAMED_MONTHS = [
    f"{weekday}{date}"
    for month in ("%b", "%B")
    for date in (
        f"%d {month} %y",
        f"%d {month} %Y",
        f"{month} %d %Y",
        f"%d-{month}-%y",
        f"%d-{month}-%Y",
    )
    for weekday in ("", "%a ", "%A ")
]
# As the Unix `date` command, C's ctime and Twitter write them.
_YEAR_LAST = [f"%a %b %d %H:%M:%S{zone} %Y" for zone in ("", " %z")]
_COMPACT = r"^(\d{4})(\d\d)(\d\d)[T ](\d\d):?(\d\d):?(\d\d)"
# Hours east of UTC, for the abbreviations that have one usual meaning. BST, CST and IST have more.
_ZONES = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
_ZONES |= {"EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ZONES |= {"NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7}
_ZONES |= {"PDT": -7, "PST": -8}
_ZONE = r":\d\d(?:\.\d+)?(?: ?[AaPp][Mm])? ?(?P<zone>[A-Za-z]{3,5}|Z|UT)(?: \d{4})?$"
_ADVICE = "Write dates as 2024-04-03"


def time_piece(cells: pa.Array) -> NDArray[np.float64] | None:
    """Return a batch of timestamps, Unix times or ISO dates, or None if it is not one."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(cells.type):
        ticks = cells.cast(pa.int64()).cast(pa.float64(), safe=False)
        return np.asarray(np.asarray(ticks) / _PER_SECOND[cells.type.unit])
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        cells = as_text(cells)
    for kind in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(kind, safe=False)  # a failing cast reads the whole batch, slowly
            cast = cells.cast(kind, safe=False)
            return _unix(np.asarray(cast)) if kind == pa.float64() else time_piece(cast)
    return None


def parse_times(texts: pa.Array) -> NDArray[np.float64]:
    """Read the distinct cells of a column. All of them decide whether day or month comes first."""
    numbers = np.asarray(plain_numbers(texts))
    if np.isfinite(numbers).all():
        return _counted(texts, numbers)
    texts = pc.replace_substring_regex(texts, r",? +(at )?", " ")
    texts = pc.replace_substring_regex(texts, r"[\x{a0}\x{202f}]", " ")
    texts = pc.replace_substring_regex(texts, r" (GMT|UTC)$", "")
    texts = _with_offsets(texts)
    texts = pc.replace_substring_regex(texts, r"^(\d{4})[-/](\d\d)$", r"\1-\2-01")
    texts = pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3 \4:\5:\6")
    dotted = pc.match_substring_regex(texts, r"^\d\d?\.\d\d?\.").true_count
    texts = pc.replace_substring_regex(texts, r"^(\d\d?)[-.](\d\d?)[-.](\d\d)", r"\1/\2/\3")
    slashed = np.asarray(pc.match_substring_regex(texts, r"^\d\d?/\d\d?/"))
    seconds = _strptime(texts, [*_YEAR_FIRST, *_NAMED_MONTHS], iso=True)
    if slashed.any():
        seconds[slashed] = _day_or_month_first(texts, slashed, day_first=bool(dotted))
    seconds = np.where(np.isnan(numbers), seconds, _scaled(numbers))
    if not np.isfinite(seconds).all():
        raise CellError(int(np.isfinite(seconds).argmin()), f"not a date. {_ADVICE}")
    return seconds


def _with_offsets(texts: pa.Array) -> pa.Array:
    """Respell each zone's abbreviation as its offset. Left to guess, DuckDB puts BST in Dhaka."""
    zones = pc.struct_field(pc.extract_regex(texts, _ZONE), "zone")
    for zone in zones.drop_null().unique().to_pylist():
        if zone.upper() not in _ZONES:
            fault = f"and {zone} may stand for several time zones. Write its offset, such as +01:00"
            raise CellError(pc.index(zones, zone).as_py(), fault)
        texts = pc.replace_substring_regex(
            texts, rf"(\d|[AaPp][Mm]) ?{zone}( \d{{4}}|)$", rf"\1 {_ZONES[zone.upper()]:+03}00\2"
        )
    return texts


def _day_or_month_first(
    texts: pa.Array, slashed: NDArray[np.bool_], *, day_first: bool
) -> NDArray[np.float64]:
    days, months = (
        _strptime(texts.filter(slashed), [f"{order}/%y", f"{order}/%Y"])
        for order in ("%d/%m", "%m/%d")
    )
    if day_first or np.isnan(days).sum() != np.isnan(months).sum() or np.isnan(days).any():
        return days if day_first or np.isnan(days).sum() < np.isnan(months).sum() else months
    if (days != months).any():
        raise CellError(
            int(np.flatnonzero(slashed)[(days != months).argmax()]),
            f"and no row shows whether the day or the month comes first. {_ADVICE}",
        )
    return days


def _strptime(texts: pa.Array, dates: list[str], *, iso: bool = False) -> NDArray[np.float64]:
    from offchart._data.tables.database import connect

    formats = [date + clock for date in dates for clock in _CLOCKS] + _YEAR_LAST * iso
    parsed = "try_strptime(text, $formats)"
    if iso:
        year_first = r"regexp_matches(text, '^\d{4}[-/]')"
        tight = r"regexp_replace(text, ' ([-+]\d\d(:?\d\d)?)$', '\1')"
        parsed = f"coalesce(if({year_first}, try_cast({tight} AS TIMESTAMPTZ), NULL), {parsed})"
    with connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        database.register("cells", pa.table({"text": texts}))
        query = f"SELECT epoch({parsed}) FROM cells"
        seconds: pa.Table = database.sql(query, params={"formats": formats}).to_arrow_table()
    return np.array(seconds[0])


def _unix(numbers: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Return Unix times, or None for numbers that the whole column must explain."""
    sizes = np.abs(numbers)
    odd = (sizes < 1e8) | ((sizes > 1.9e13) & (sizes < 2.2e13)) | np.isinf(sizes)
    return None if odd.any() else _scaled(numbers)


def _scaled(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Read seconds, or milli-, micro- or nanoseconds, whichever falls before the year 5000."""
    if not (np.abs(numbers) >= 1e11).any():
        return numbers.copy()
    return np.asarray(numbers / 1e3 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(numbers)))


def _counted(texts: pa.Array, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Read a column of numbers: as 20240403 or a year, as a spreadsheet's days, or as Unix time."""
    for pattern, spelling in (("", "%Y"), (r"\d{4}", "%Y%m%d"), (r"\d{10}", "%Y%m%d%H%M%S")):
        if not pc.match_substring_regex(texts, rf"^(19|20)\d\d{pattern}$").false_count:
            dates = pc.strptime(texts, spelling, "s", error_is_null=True)
            if not dates.null_count:
                return np.asarray(dates.cast(pa.int64()), np.float64)
    if ((numbers > _SPREADSHEET_1970) & (numbers < 3 * _SPREADSHEET_1970)).all():
        return np.round((numbers - _SPREADSHEET_1970) * _DAY)
    return _scaled(numbers)
