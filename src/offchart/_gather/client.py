"""Requests to one service: one at a time, at a steady rate, and again after a passing failure."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple, TypeVar

import httpx

from offchart._base.errors import InputError
from offchart._base.progress import logger
from offchart._base.web import HEADERS, RequestError
from offchart._gather.answer import RefusedError
from offchart._gather.journal import Journal

T = TypeVar("T")

FIRST_PAUSE = 0.5  # seconds, doubled after each failure
LONGEST_PAUSE = 60
LONGEST_WAIT = 3600  # If the service asks for more, the run stops.
MOST_WAITS = 30  # for one request; they do not count as retries
REPLY_SECONDS = 30
MOST_BYTES = 16 << 20
_MOST_REDIRECTS = 5
_QUIET_WAIT = 5
_LATEST = 365 * 86400
_THIS_MACHINE = "127.0.0.1", "localhost", "[::1]"


class Reply(NamedTuple):
    """A whole HTTP reply."""

    status: int
    headers: Mapping[str, str]
    content: bytes


class Client:
    """Makes the requests. A wait that the service asks for is saved, so a restart keeps to it."""

    def __init__(self, http: httpx.Client, journal: Journal, *, rate: float, retries: int) -> None:
        self._http, self._journal, self._gap, self._retries = http, journal, 1 / rate, retries
        self._next_turn = time.monotonic() + journal.not_before - time.time()
        self.requests = 0

    def get(self, address: str, read: Callable[[Reply], T]) -> T:
        """Return what `read` makes of the reply, asking again while it raises `RequestError`."""
        failures = waits = 0
        while True:
            try:
                return read(self._follow(address))
            except RefusedError:
                raise
            except RequestError as failure:
                if failure.retry_after:
                    waits += 1
                    pause = min(failure.retry_after, _LATEST)
                    self._journal.wait_until(time.time() + pause)
                else:
                    pause = min(FIRST_PAUSE * 2 ** min(failures, 20), LONGEST_PAUSE)
                    failures += 1
                if failures > self._retries:
                    raise
                self._next_turn = max(self._next_turn, time.monotonic() + pause)
                if waits > MOST_WAITS:
                    raise

    def _follow(self, address: str) -> Reply:
        """Send a request, and follow redirects that stay with the service."""
        try:
            request = self._http.build_request("GET", address)
        except httpx.InvalidURL:
            raise RefusedError("an id too long for an address.") from None
        home = request.url.scheme, request.url.netloc
        for _ in range(_MOST_REDIRECTS + 1):
            reply, onward = self._send(request)
            if onward is None:
                return reply
            if (onward.url.scheme, onward.url.netloc) != home:
                place = f"{onward.url.scheme}://{onward.url.netloc.decode()}"
                raise RefusedError(f"a redirect to {place}, which is not the address you gave.")
            request = onward
        raise RefusedError(f"more than {_MOST_REDIRECTS} redirects.")

    def _send(self, request: httpx.Request) -> tuple[Reply, httpx.Request | None]:
        self._take_turn()
        self.requests += 1
        try:
            response = self._http.send(request, stream=True)
            try:
                reply = Reply(response.status_code, response.headers, _content(response))
            finally:
                response.close()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may hold the address, and so the key.
            raise RequestError(f"no answer ({type(error).__name__}).") from None
        return reply, response.next_request

    def _take_turn(self) -> None:
        wait = self._next_turn - time.monotonic()
        if wait > max(LONGEST_WAIT, self._gap):
            until = datetime.fromtimestamp(time.time() + wait)
            raise InputError(f"The service asks for no requests until {until:%Y-%m-%d %H:%M}.")
        if wait > max(_QUIET_WAIT, self._gap):
            logger.info(f"Waiting {wait:.0f} seconds for the service.")
        time.sleep(max(wait, 0))
        self._next_turn = time.monotonic() + self._gap


def _content(response: httpx.Response) -> bytes:
    content, deadline = bytearray(), time.monotonic() + REPLY_SECONDS
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MOST_BYTES:
            raise RefusedError(f"a reply of more than {MOST_BYTES >> 20} MB.")
        if time.monotonic() > deadline:
            raise RequestError(f"a reply that took more than {REPLY_SECONDS} seconds.")
    return bytes(content)


@contextmanager
def connection(host: str, headers: Mapping[str, str]) -> Iterator[httpx.Client]:
    """Yield an HTTP client for a host. It logs nothing, as httpx would log each key."""
    thread = threading.get_ident()

    def from_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    # A proxy named in the environment cannot reach a service on this machine.
    local = host in _THIS_MACHINE or host.rpartition(":")[0] in _THIS_MACHINE
    httpx_log = logging.getLogger("httpx")
    httpx_log.addFilter(from_another_thread)
    try:
        with httpx.Client(headers=HEADERS, timeout=REPLY_SECONDS, trust_env=not local) as http:
            http.headers.update(headers)
            yield http
    finally:
        httpx_log.removeFilter(from_another_thread)
