"""What every client of a web service shares: how it names itself, and how a request fails."""

import re
import time
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

from offchart._base.version import __version__

HEADERS = {"User-Agent": f"offchart/{__version__}", "Accept": "application/json"}
_LONGEST_QUOTE = 200


class RequestError(Exception):
    """A request that failed. Its text holds no key.

    Attributes:
        code: The service's own error code, if it gave one.
        retry_after: The seconds that the service asked to be left alone.
    """

    def __init__(self, text: str, code: int | None = None, retry_after: float = 0) -> None:
        super().__init__(text)
        self.code, self.retry_after = code, retry_after


def retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that a Retry-After header asks for, as a number or a date, or else 0."""
    asked = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        return float(asked)
    # The service's own clock, where it shows it, since this machine's may differ.
    now = _unix_time(headers.get("Date", "")) or time.time()
    return max(_unix_time(asked) - now, 0)


def _unix_time(date: str) -> float:
    """Return the moment that an HTTP date names, or 0 for anything else."""
    try:
        parts = parsedate_tz(date)
        return mktime_tz(parts) if parts else 0
    except (ValueError, OverflowError):
        return 0


def quoted(message: object, keys: Iterable[str]) -> str:
    """Return a service's message as one short line, without any key that it repeats."""
    text = str(message)
    for key in sorted(filter(None, keys), key=len, reverse=True):
        text = text.replace(key, "[key]").replace(quote(key, safe=""), "[key]")
    return " ".join(text.split())[:_LONGEST_QUOTE]
