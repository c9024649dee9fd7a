"""A Last.fm user's most played artists, by the API's `user.getTopArtists`."""

import asyncio
import os
import re
import time
from typing import Any

import httpx

from offchart._base.errors import InputError
from offchart._base.progress import logger
from offchart._base.version import __version__

KEY_VARIABLE = "LASTFM_API_KEY"
URL_VARIABLE = "LASTFM_API_URL"
TOP = 20

_URL = "https://ws.audioscrobbler.com/2.0/"
# Error 6 stands for any bad parameter, so only its message can tell that the name is at fault.
_NO_SUCH_USER = re.compile(r"user not found|no user|invalid user|no such user", re.IGNORECASE)
_PRIVATE = 17
_TEMPORARY = {8, 11, 16, 29}  # failed, offline, try again, rate limit
_ATTEMPTS = 3
_LONGEST_WAIT = 30
_WRONG_REQUEST = f"The request was wrong. Check {URL_VARIABLE}, if it is set."
_NEEDS_NO_LOGIN = f"This call should need no login. Check {URL_VARIABLE}, and the key's account."
_ADVICE = {
    **dict.fromkeys((2, 3, 5, 6, 7), _WRONG_REQUEST),
    **dict.fromkeys((4, 9, 13), _NEEDS_NO_LOGIN),
    **dict.fromkeys((8, 11, 16), "The fault is at Last.fm, and should pass."),
    10: f"The key is wrong. Check {KEY_VARIABLE}.",
    26: "The key is suspended. Ask Last.fm about it, or get another.",
    29: "This address has made too many requests. The limit should pass.",
}
_UNAVAILABLE = "Last.fm is not answering just now. Try again in a minute, or search by name."


class _FailedError(Exception):
    """A request that failed. Its text is for the organiser, and `code` is Last.fm's, if any."""

    def __init__(self, text: str, code: int | None = None, retry_after: int = 0) -> None:
        super().__init__(text)
        self.code, self.retry_after = code, retry_after


class LastFm:
    """A client that spaces its requests, to stay below the service's five a second."""

    def __init__(self, key: str, url: str, *, gap: float = 0.25, backoff: float = 1.0) -> None:
        self._key, self._url, self._gap, self._backoff = key, url, gap, backoff
        self._next_turn = 0.0

    @classmethod
    def from_environment(cls) -> "LastFm | None":
        """Return a client if an API key is set."""
        key = os.environ.get(KEY_VARIABLE, "").strip()
        return cls(key, os.environ.get(URL_VARIABLE) or _URL) if key else None

    async def check_key(self) -> None:
        """Make one request that needs no user, and log a warning if it fails."""
        try:
            async with _client() as client:
                await self._ask(client, {"method": "chart.gettopartists", "limit": "1"})
        except _FailedError as failure:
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
            except _FailedError as failure:
                last = failure
            if last.code is not None and last.code not in _TEMPORARY:
                raise _refusal(last, user)
            # The limit is on this server's address, so every participant's request backs off.
            pause = max(self._backoff * 2**attempt, last.retry_after)
            self._next_turn = max(self._next_turn, time.monotonic() + pause)
            if pause > _LONGEST_WAIT:
                break
        _log(last, user)
        raise InputError(_UNAVAILABLE)

    async def _ask(self, client: httpx.AsyncClient, query: dict[str, str]) -> dict[str, Any]:
        """Make one request. The body decides whether it failed: errors also have status 200."""
        try:
            response = await client.get(
                self._url, params=query | {"api_key": self._key, "format": "json"}
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's own text may hold the address, and so the key.
            raise _FailedError(f"no answer ({type(error).__name__}).") from None
        asked = response.headers.get("Retry-After", "")
        retry_after = int(asked) if asked.isdecimal() else 0
        try:
            body = dict(response.json())
            if response.is_success and "error" not in body:
                return body
            code = int(body["error"])
        except (ValueError, TypeError, KeyError):
            text = f"HTTP status {response.status_code}, with a reply that is not the API's."
            raise _FailedError(text, None, retry_after) from None
        message = " ".join(str(body.get("message", "")).replace(self._key, "[key]").split())[:200]
        text = f'error {code}, "{message}". {_ADVICE.get(code, "")}'
        raise _FailedError(text.strip(), code, retry_after)

    async def _take_turn(self) -> None:
        while (wait := self._next_turn - time.monotonic()) > 0:
            if wait > _LONGEST_WAIT:
                raise InputError(_UNAVAILABLE)
            await asyncio.sleep(wait)
        self._next_turn = time.monotonic() + self._gap


def _client() -> httpx.AsyncClient:
    return httpx.AsyncClient(headers={"User-Agent": f"offchart/{__version__}"}, timeout=10)


def _refusal(failure: _FailedError, user: str) -> InputError:
    """Return what to tell the participant. What they cannot mend is logged for the organiser."""
    if _NO_SUCH_USER.search(str(failure)):
        return InputError("Last.fm has no user of that name. Check its spelling.")
    if failure.code == _PRIVATE:
        return InputError("That Last.fm profile is private. Search by name instead.")
    _log(failure, user)
    return InputError("This study cannot use Last.fm just now. Search by name instead.")


def _log(failure: _FailedError, user: str) -> None:
    """Log a failure without the participant's Last.fm name, which is never kept."""
    text = re.sub(rf"(?<!\w){re.escape(user)}(?!\w)", "[name]", str(failure), flags=re.IGNORECASE)
    logger.warning(f"A request to Last.fm failed: {text}")


def _read_page(body: dict[str, Any]) -> tuple[list[str], int]:
    try:
        chart = body["topartists"]
        artists = chart.get("artist", [])
        # The JSON is made from XML, in which a list of one looks like a single object.
        listed = [artists] if isinstance(artists, dict) else artists
        pages = int(chart.get("@attr", {}).get("totalPages", 1))
        return [str(artist["name"]) for artist in listed], pages
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        logger.warning("A request to Last.fm failed: its reply has no list of artists.")
        raise InputError(_UNAVAILABLE) from error
