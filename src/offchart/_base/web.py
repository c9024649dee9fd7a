"""The one HTTP client: a steady rate, one rule for retries, and no address in a log or an error.

An address may hold a key or a person's name.
"""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import NamedTuple, TypeVar
from urllib.parse import quote

import httpx

from offchart._base.notes import logger
from offchart._base.version import __version__

T = TypeVar("T")

HEADERS = {"User-Agent": f"offchart/{__version__}", "Accept": "application/json"}
FIRST_PAUSE = 0.5  # seconds, doubled after each failure
_LONGEST_PAUSE = 60
_LONGEST_WAIT = 3600
_MOST_WAITS = 30  # for one request; they do not count as retries
_REPLY_SECONDS = 30
_MOST_BYTES = 16 << 20
_MOST_REDIRECTS = 5
_QUIET_WAIT = 5
_YEAR = 365 * 86400
_LONGEST_QUOTE = 200
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_THIS_MACHINE = "127.0.0.1", "localhost", "::1"
_SENDER = "offchart request"
_LOGGERS = "httpx", *(f"httpcore.{each}" for each in ("connection", "http11", "proxy", "socks"))


class RequestError(Exception):
    """A request that failed. Its text holds no key.

    Attributes:
        code: The service's own error code, if it gave one.
        retry_after: The seconds that the service asked to be left alone.
    """

    def __init__(self, text: str, code: int | None = None, retry_after: float = 0) -> None:
        super().__init__(text)
        self.code, self.retry_after = code, retry_after


class RefusedError(RequestError):
    """A failure that asking again now would not mend."""


class LongWaitError(RefusedError):
    """The service wants no requests for longer than the caller can wait."""


class Reply(NamedTuple):
    """A whole HTTP reply."""

    status: int
    headers: Mapping[str, str]
    content: bytes


class WebClient:
    """Requests to one service. Threads may share it, and then share its rate and its pauses.

    Args:
        home: Any address of the service.
        rate: The most requests a second, retries included.
        not_before: The Unix time until which the service has asked for no requests.
        on_wait: Is given that time whenever the service names a new one.
    """

    def __init__(
        self,
        home: str,
        *,
        rate: float,
        retries: int,
        headers: Mapping[str, str] | None = None,
        not_before: float = 0,
        on_wait: Callable[[float], None] = lambda moment: None,
    ) -> None:
        self._gap, self._retries, self._on_wait = 1 / rate, retries, on_wait
        self._next_turn = time.monotonic() + not_before - time.time()
        self._lock = threading.Lock()
        # A proxy named in the environment cannot reach a service on this machine.
        self._http = httpx.Client(headers=HEADERS, trust_env=not _is_local(home))
        self._http.headers.update(headers or {})
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_is_not_ours)

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def get(
        self,
        address: str,
        read: Callable[[Reply], T],
        *,
        retries: int | None = None,
        seconds: float = math.inf,
    ) -> T:
        """Return what `read` makes of the reply, asking again while it raises `RequestError`.

        Args:
            read: It raises `RefusedError` for a failure that is not worth a retry.
            retries: In place of the client's own number. With 0 there is one try.
            seconds: The most that the call may take, with its retries and pauses.
        """
        retries = self._retries if retries is None else retries
        deadline, failures, waits = time.monotonic() + seconds, 0, 0
        while True:
            try:
                return read(self._follow(address, deadline))
            except RefusedError:
                raise
            except RequestError as failure:
                if failure.retry_after:
                    waits += 1
                    pause = min(failure.retry_after, _YEAR)
                    self._on_wait(time.time() + pause)
                else:
                    pause = min(FIRST_PAUSE * 2 ** min(failures, 20), _LONGEST_PAUSE)
                    failures += 1
                    if failures > retries:
                        raise
                with self._lock:
                    self._next_turn = max(self._next_turn, time.monotonic() + pause)
                if waits > _MOST_WAITS or self._next_turn >= deadline or not retries:
                    raise

    def _follow(self, address: str, deadline: float) -> Reply:
        """Send a request, and follow redirects that stay with the service."""
        try:
            request = self._http.build_request("GET", address)
        except httpx.InvalidURL:
            raise RefusedError("an address that is too long, or is not valid.") from None
        home = request.url.scheme, request.url.netloc
        for _ in range(_MOST_REDIRECTS + 1):
            self._take_turn(deadline)
            reply, onward = self._send(request, min(deadline - time.monotonic(), _REPLY_SECONDS))
            if onward is None:
                return reply
            if (onward.url.scheme, onward.url.netloc) != home:
                place = f"{onward.url.scheme}://{onward.url.netloc.decode()}"
                raise RefusedError(f"a redirect to {place}, which is not the address you gave.")
            request = onward
        raise RefusedError(f"more than {_MOST_REDIRECTS} redirects.")

    def _take_turn(self, deadline: float) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                wait = self._next_turn - now
                if wait <= 0:
                    self._next_turn = now + self._gap
                    return
            if now + wait > deadline or wait > max(_LONGEST_WAIT, self._gap):
                until = datetime.fromtimestamp(time.time() + wait)
                raise LongWaitError(f"The service takes no requests until {until:%Y-%m-%d %H:%M}.")
            if wait > max(_QUIET_WAIT, self._gap):
                logger.info(f"Waiting {wait:.0f} seconds for the service.")
            time.sleep(wait)

    def _send(self, request: httpx.Request, seconds: float) -> tuple[Reply, httpx.Request | None]:
        """Send from another thread, since httpx's timeouts start again with each byte."""
        seconds = max(seconds, 0.001)
        request.extensions["timeout"] = httpx.Timeout(seconds).as_dict()
        outcome: Future[tuple[Reply, httpx.Request | None]] = Future()

        def send() -> None:
            try:
                response = self._http.send(request, stream=True)
                try:
                    reply = Reply(response.status_code, response.headers, _body(response, seconds))
                finally:
                    response.close()
                outcome.set_result((reply, response.next_request))
            except Exception as error:  # the caller's thread raises it
                outcome.set_exception(error)

        threading.Thread(target=send, name=_SENDER, daemon=True).start()
        try:
            return outcome.result(seconds)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # The error's own text may hold the address.
            raise RequestError(f"no answer ({type(error).__name__}).") from None


def _is_local(address: str) -> bool:
    try:
        return httpx.URL(address).host in _THIS_MACHINE
    except (httpx.InvalidURL, UnicodeError):
        return False


def _is_not_ours(record: logging.LogRecord) -> bool:
    """Drop what httpx logs of our requests, and keep what it logs of the host program's."""
    return threading.current_thread().name != _SENDER


def _body(response: httpx.Response, seconds: float) -> bytes:
    content, deadline = bytearray(), time.monotonic() + seconds
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > _MOST_BYTES:
            raise RefusedError(f"a reply of more than {_MOST_BYTES >> 20} MB.")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(content)


def asked_wait(status: int, headers: Mapping[str, str]) -> float:
    """Return the seconds that a reply asks for, in Retry-After or X-RateLimit-Reset, or else 0."""
    # The service's own clock, where it shows it, since this machine's may differ.
    now = _unix_time(headers.get("Date", "")) or time.time()
    if asked := headers.get("Retry-After", "").strip():
        return float(asked) if _SECONDS.fullmatch(asked) else max(_unix_time(asked) - now, 0)
    reset = headers.get("X-RateLimit-Reset", "").strip()
    # Some services put the header on every reply, a plain refusal included.
    is_spent = headers.get("X-RateLimit-Remaining", "0").strip() == "0"
    is_refusal = status in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
    if not (is_refusal and is_spent and _SECONDS.fullmatch(reset)):
        return 0
    # It is a number of seconds to wait, or a Unix time in seconds or in milliseconds.
    number = float(reset) / (1000 if float(reset) > 1e11 else 1)
    return max(number - now if number > _YEAR else number, FIRST_PAUSE)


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
