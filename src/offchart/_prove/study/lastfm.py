"""A Last.fm user's most played artists, by the API's `user.getTopArtists`."""

import asyncio
import os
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
_NO_SUCH_USER = {6, 7}
_PRIVATE = 17
_TEMPORARY = {8, 11, 16, 29}  # failed, offline, try again, rate limit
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
        key = os.environ.get(KEY_VARIABLE, "").strip()
        return cls(key, os.environ.get(URL_VARIABLE) or _URL) if key else None

    async def top_artists(self, user: str) -> list[str]:
        """Return up to 20 names. An `InputError` carries a message for the participant."""
        names: list[str] = []
        headers = {"User-Agent": f"offchart/{__version__}"}
        async with httpx.AsyncClient(headers=headers, timeout=10) as client:
            for page in range(1, TOP + 1):
                found, pages = _read_page(await self._fetch(client, user, page))
                names += found
                if len(names) >= TOP or page >= pages or not found:
                    break
        return names[:TOP]

    async def _fetch(self, client: httpx.AsyncClient, user: str, page: int) -> dict[str, Any]:
        query = {"method": "user.gettopartists", "user": user, "period": "overall"}
        query |= {"limit": str(TOP), "page": str(page), "api_key": self._key, "format": "json"}
        for attempt in range(_ATTEMPTS):
            await self._take_turn()
            pause = self._backoff * 2**attempt
            try:
                response = await client.get(self._url, params=query)
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
                # The body decides: errors also come with status 200.
                body = dict(response.json())
                if "topartists" in body:
                    return body
                _raise_if_final(int(body["error"]))
            except InputError:
                raise
            except (httpx.HTTPError, ValueError, TypeError, KeyError):
                pass
            # The limit is on this server's address, so every participant's request backs off.
            self._next_turn = max(self._next_turn, time.monotonic() + pause)
        raise InputError(_UNAVAILABLE)

    async def _take_turn(self) -> None:
        while (wait := self._next_turn - time.monotonic()) > 0:
            if wait > _LONGEST_WAIT:
                raise InputError(_UNAVAILABLE)
            await asyncio.sleep(wait)
        self._next_turn = time.monotonic() + self._gap


def _raise_if_final(code: int) -> None:
    if code in _NO_SUCH_USER:
        raise InputError("Last.fm has no user of that name. Check its spelling.")
    if code == _PRIVATE:
        raise InputError("That Last.fm profile is private. Search by name instead.")
    if code not in _TEMPORARY:
        logger.warning(f"Last.fm refused a request with error {code}. Check {KEY_VARIABLE}.")
        raise InputError("This study cannot use Last.fm just now. Search by name instead.")


def _read_page(body: dict[str, Any]) -> tuple[list[str], int]:
    try:
        chart = body["topartists"]
        artists = chart.get("artist", [])
        # The JSON is made from XML, in which a list of one looks like a single object.
        listed = [artists] if isinstance(artists, dict) else artists
        pages = int(chart.get("@attr", {}).get("totalPages", 1))
        return [str(artist["name"]) for artist in listed], pages
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(_UNAVAILABLE) from error
