"""A Last.fm user's most played artists, by the API's `user.getTopArtists`."""

import asyncio
import re
import time
from typing import Any

import httpx

from offchart._base.errors import InputError
from offchart._base.lastfm import api_key, api_url, as_list, is_temporary, read_reply
from offchart._base.progress import logger
from offchart._base.web import HEADERS, RequestError

TOP = 20

# Error 6 stands for any bad parameter, so only its message can tell that the name is at fault.
_NO_SUCH_USER = re.compile(r"user not found|no user|invalid user|no such user", re.IGNORECASE)
_PRIVATE = 17
_ATTEMPTS = 3
_LONGEST_WAIT = 30
_UNAVAILABLE = "Last.fm is not answering just now. Try again in a minute, or search by name."


class LastFm:
    """A client that spaces its requests, to stay below the service's five a second."""

    def __init__(self, key: str, url: str, *, gap: float = 0.25, backoff: float = 1.0) -> None:
        self._key, self._url, self._gap, self._backoff = key, url, gap, backoff
        self._next_turn = 0.0

    @classmethod
    def from_environment(cls) -> "LastFm | None":
        """Return a client if an API key is set."""
        return cls(api_key(), api_url()) if api_key() else None

    async def check_key(self) -> None:
        """Make one request that needs no user, and log a warning if it fails."""
        try:
            async with _client() as client:
                await self._ask(client, {"method": "chart.gettopartists", "limit": "1"})
        except RequestError as failure:
            logger.warning(
                f"The Last.fm key did not work: {failure} The search by name still does."
            )

    async def top_artists(self, user: str) -> list[str]:
        """Return up to 20 names. An `InputError` carries a message for the participant."""
        names: list[str] = []
        async with _client() as client:
            for page in range(1, TOP + 1):
                found, pages = _read_page(await self._fetch(client, user, page))
                names += found
                if len(names) >= TOP or page >= pages or not found:
                    break
        return names[:TOP]

    async def _fetch(self, client: httpx.AsyncClient, user: str, page: int) -> dict[str, Any]:
        query = {"method": "user.gettopartists", "user": user, "period": "overall"}
        query |= {"limit": str(TOP), "page": str(page)}
        for attempt in range(_ATTEMPTS):
            await self._take_turn()
            try:
                return await self._ask(client, query)
            except RequestError as failure:
                last = failure
            if not is_temporary(last):
                raise _refusal(last, user)
            # The limit is on this server's address, so every participant's request backs off.
            pause = max(self._backoff * 2**attempt, last.retry_after)
            self._next_turn = max(self._next_turn, time.monotonic() + pause)
            if pause > _LONGEST_WAIT:
                break
        _log(last, user)
        raise InputError(_UNAVAILABLE)

    async def _ask(self, client: httpx.AsyncClient, query: dict[str, str]) -> dict[str, Any]:
        """Make one request. A `RequestError` says why it failed."""
        try:
            response = await client.get(
                self._url, params=query | {"api_key": self._key, "format": "json"}
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may hold the address, and so the key.
            raise RequestError(f"no answer ({type(error).__name__}).") from None
        return read_reply(response.status_code, response.headers, response.content, self._key)

    async def _take_turn(self) -> None:
        while (wait := self._next_turn - time.monotonic()) > 0:
            if wait > _LONGEST_WAIT:
                raise InputError(_UNAVAILABLE)
            await asyncio.sleep(wait)
        self._next_turn = time.monotonic() + self._gap


def _client() -> httpx.AsyncClient:
    return httpx.AsyncClient(headers=HEADERS, timeout=10)


def _refusal(failure: RequestError, user: str) -> InputError:
    """Return what to tell the participant. What they cannot mend is logged for the organiser."""
    if _NO_SUCH_USER.search(str(failure)):
        return InputError("Last.fm has no user of that name. Check its spelling.")
    if failure.code == _PRIVATE:
        return InputError("That Last.fm profile is private. Search by name instead.")
    _log(failure, user)
    return InputError("This study cannot use Last.fm just now. Search by name instead.")


def _log(failure: RequestError, user: str) -> None:
    """Log a failure without the participant's Last.fm name, which is never kept."""
    text = re.sub(rf"(?<!\w){re.escape(user)}(?!\w)", "[name]", str(failure), flags=re.IGNORECASE)
    logger.warning(f"A request to Last.fm failed: {text}")


def _read_page(body: dict[str, Any]) -> tuple[list[str], int]:
    try:
        chart = body["topartists"]
        listed = as_list(chart.get("artist", []))
        pages = int(chart.get("@attr", {}).get("totalPages", 1))
        return [str(artist["name"]) for artist in listed], pages
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        logger.warning("A request to Last.fm failed: its reply has no list of artists.")
        raise InputError(_UNAVAILABLE) from error
